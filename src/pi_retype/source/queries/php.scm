;; grammar: tree_sitter_php.language_php
;; files: .php .phtml
;; shebang: php
;; misreads: <\?=.*,

[(function_definition name: (_) @name) (method_declaration name: (_) @name)] @function
(expression_statement
  (assignment_expression left: (variable_name (name) @name) right: [(anonymous_function) (arrow_function)])) @function
[(class_declaration name: (_) @name) (interface_declaration name: (_) @name) (trait_declaration name: (_) @name)
 (enum_declaration name: (_) @name)] @class
((namespace_definition name: (_) @name body: (_)) @namespace (#set! unqualified))
[(const_declaration (const_element . (name) @name)) (enum_case name: (_) @name)
 (property_declaration (property_element name: (variable_name (name) @name)))] @value

(comment) @comment
[(string) (encapsed_string) (heredoc) (nowdoc) (text)] @string
