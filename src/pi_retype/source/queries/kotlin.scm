;; grammar: tree_sitter_kotlin
;; files: .kt .kts
; The grammar takes a name such as `data` for a modifier, so that loses a letter. It also misreads `actual constructor`
; on a line of its own, and the `$$` before a string.
;; ignore: ^[ \t]+(?=(?:actual|annotation|by|data|dynamic|enum|expect|external|final|inner|open|operator|value)(?:[.(?!]| =))\w
;; ignore: (?<=[(!])(?=dynamic\.|final\))\w
;; ignore: (?<=^internal )actual(?= constructor)|(?<=^private )actual(?= constructor)
;; ignore: (?<=[\s(])\$\$+(?=")
;; misreads: \b(?:class|object|interface)\b.*\{.*\}|\bcontext\(|\S if .*->

((function_declaration name: (_) @title) @function (#match? @title "^`"))
; An extension such as `fun List<Item>.cheapest()` goes by `List.cheapest`.
((function_declaration [(user_type) (nullable_type)] @owner . name: (_) @name) @function (#set! strip "<[^<>]*>|[?]"))
[(function_declaration name: (_) @name) (secondary_constructor "constructor" @name) (anonymous_initializer "init" @name)] @function
[(class_declaration name: (_) @name) (object_declaration name: (_) @name) (type_alias type: (_) @name)] @class
((companion_object "companion" @name) @class (#set! unqualified))
(property_declaration (variable_declaration (identifier) @name)) @value

; At the top level, the grammar often takes `@Name(arguments)` for an expression of its own.
(source_file (annotated_expression) @decorator)
[(block) (lambda_literal)] @local
[(line_comment) (block_comment)] @comment
[(string_literal) (multiline_string_literal) (character_literal)] @string

; The grammar takes `clas Box {` for an infix call.
(source_file (infix_expression . (identifier) . (identifier) . (lambda_literal [(function_declaration) (property_declaration)])) @error)
