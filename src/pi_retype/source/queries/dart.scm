;; grammar: tree_sitter_dart
;; files: .dart

; A signature and its body are siblings. The last identifier is the name, also in `Cart.named(…)`.
([(function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)] @function
  . (comment)* . (function_body) @end)
((method_signature
  [(function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)
   (operator_signature "operator" . _ @name)
   (constructor_signature (identifier) @name . (formal_parameter_list))
   (factory_constructor_signature (identifier) @name . (formal_parameter_list))]) @function
  . (comment)* . (function_body) @end)
(declaration
  [(function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)
   (operator_signature "operator" . _ @name)
   (constructor_signature (identifier) @name . (formal_parameter_list))
   (constant_constructor_signature (identifier) @name . (formal_parameter_list))
   (factory_constructor_signature (identifier) @name . (formal_parameter_list))
   (redirecting_factory_constructor_signature (identifier) @name . (formal_parameter_list))]) @function
(program
  [(function_signature name: (_) @name) (getter_signature name: (_) @name) (setter_signature name: (_) @name)] @function
  . ";")
((expression_statement . (identifier) @runner . (selector (argument_part (arguments . (argument (string_literal) @title))))) @function
  (#any-of? @runner "group" "test" "testWidgets"))
[(class_definition name: (_) @name) (enum_declaration name: (_) @name) (extension_declaration name: (_) @name)
 (extension_type_declaration name: (_) @name) (mixin_declaration (identifier) @name)
 (class_definition (mixin_application_class . (identifier) @name))
 (type_alias (type_identifier) @name . (type_parameters)? . ["=" (formal_parameter_list)])] @class
(declaration
  [(initialized_identifier_list (initialized_identifier . (identifier) @name))
   (static_final_declaration_list (static_final_declaration . (identifier) @name))]) @value
(program
  [(initialized_identifier_list (initialized_identifier . (identifier) @name))
   (static_final_declaration_list (static_final_declaration . (identifier) @name))] @value)

(annotation) @decorator
; At the top level, no node holds a variable together with its modifiers and its type.
(program
  [(const_builtin) (final_builtin) (inferred_type) (type_identifier) (type_arguments) (nullable_type) (function_type)
   (record_type) "." "late" "external"] @decorator)
[(comment) (documentation_comment)] @comment
(string_literal) @string
