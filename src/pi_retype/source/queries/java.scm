;; grammar: tree_sitter_java
;; files: .java
;; misreads: \bimport module |@\w+ *\.\.\.|\b(?:instanceof|case) \w+\.[\w.]+\(

[(method_declaration name: (_) @name) (constructor_declaration name: (_) @name)
 (compact_constructor_declaration name: (_) @name) (annotation_type_element_declaration name: (_) @name)] @function
[(class_declaration name: (_) @name) (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)
 (record_declaration name: (_) @name) (annotation_type_declaration name: (_) @name)] @class
[(field_declaration declarator: (variable_declarator name: (_) @name))
 (constant_declaration declarator: (variable_declarator name: (_) @name))] @value

[(line_comment) (block_comment)] @comment
[(string_literal) (character_literal)] @string
