;; grammar: tree_sitter_c_sharp
;; files: .cs .csx
; The grammar skips what follows `#else`. Where each branch is complete by itself, it is made to read them all.
;; ignore: (?:[;}]|#if\b.*)\s*\n[ \t]*(#el(?:se|if)\b.*)

[(method_declaration name: (_) @name) (constructor_declaration name: (_) @name) (destructor_declaration name: (_) @name)
 (local_function_statement name: (_) @name) (indexer_declaration "this" @name)
 (operator_declaration operator: _ @name) (conversion_operator_declaration type: (_) @name)] @function
[(class_declaration name: (_) @name) (struct_declaration name: (_) @name) (interface_declaration name: (_) @name)
 (enum_declaration name: (_) @name) (record_declaration name: (_) @name) (delegate_declaration name: (_) @name)] @class
((namespace_declaration name: (_) @name) @namespace (#set! unqualified))
[(property_declaration name: (_) @name) (event_declaration name: (_) @name)
 (field_declaration (variable_declaration (variable_declarator name: (_) @name)))
 (event_field_declaration (variable_declaration (variable_declarator name: (_) @name)))] @value

[(comment) (documentation_comment)] @comment
[(string_literal) (verbatim_string_literal) (raw_string_literal) (interpolated_string_expression) (character_literal)] @string

; The grammar takes `f(a b)` for a declaration.
((argument_list (argument (declaration_expression)) @error) (#not-match? @error "\\b(?:out|ref)\\b"))
