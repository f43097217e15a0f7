;; grammar: tree_sitter_scala
;; files: .scala .sc .sbt

([(function_definition name: (_) @name) (function_declaration name: (_) @name)] @function (#set! strip "`"))
((call_expression function: (call_expression function: (identifier) @runner arguments: (arguments . (string) @title))) @function
  (#any-of? @runner "test" "describe" "it"))
[(class_definition name: (_) @name) (object_definition name: (_) @name) (trait_definition name: (_) @name)
 (enum_definition name: (_) @name) (type_definition name: (_) @name) (package_object name: (_) @name)] @class
[(val_definition pattern: (identifier) @name) (var_definition pattern: (identifier) @name)
 (val_declaration name: (_) @name) (var_declaration name: (_) @name) (given_definition name: (_) @name)] @value

; An extension may not be empty, so it goes with its only method.
(extension_definition (parameters) . (function_definition) .) @wrapper
[(block) (indented_block) (case_block)] @local
[(comment) (block_comment)] @comment
[(string) (interpolated_string) (character_literal)] @string

; The grammar takes `df size: Int` for an expression with a type, which has no use as a member.
(template_body (ascription_expression [(infix_expression) (postfix_expression)]) @error)
