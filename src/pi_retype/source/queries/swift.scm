;; grammar: tree_sitter_swift
;; files: .swift
; The grammar misreads `#if` around cases and chained calls, `if let x = try? y {`, `~Type.self` and the value `()`.
;; ignore: ^[ \t]*#(?:if|elseif|else|endif)\b.*(?=\n\s*(?:case\b|default:|\.))
;; ignore: (?<== )(?:try[?!]? (?:await )?|await )
;; ignore: (?<=[\[( ])~(?=[A-Z])
;; ignore: (?<=\w\()\(\)(?=\))|(?<=return )\(\)
;; misreads: @_|\btry[?!]? await\b|[(:,] ?\(\)[,)]|^[ \t]*[*/] 

; The grammar also calls a return type `name`, so a name is what stands before the parameters.
([(function_declaration name: _ @name "(") (protocol_function_declaration name: _ @name "(")] @function (#set! strip "`"))
[(init_declaration "init" @name) (deinit_declaration "deinit" @name) (subscript_declaration "subscript" @name)] @function
([(class_declaration name: (_) @name) (protocol_declaration name: (_) @name)] @class (#set! strip "<[^<>]*>|`"))
[(typealias_declaration name: (type_identifier) @name) (associatedtype_declaration name: (type_identifier) @name)] @class
([(property_declaration name: (pattern bound_identifier: (_) @name))
  (protocol_property_declaration name: (pattern bound_identifier: (_) @name))
  (enum_entry name: (_) @name)] @value
  (#set! strip "`"))

(statements) @local
[(comment) (multiline_comment)] @comment
[(line_string_literal) (multi_line_string_literal) (raw_string_literal) (regex_literal)] @string
