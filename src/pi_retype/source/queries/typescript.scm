;; grammar: tree_sitter_typescript.language_typescript
;; files: .ts .mts .cts
;; shebang: deno bun tsx
;; extends: ecmascript
;; misreads: \bexport type \*|\baccessor \w|[<,] *(?:in|out) \w|\bimport\(["'].*\)(?:\.\w+[<.\[]|>)|\bkeyof readonly\b
;; misreads: ^[ \t]*<\w.*>\(|\b(?:abstract|in|instanceof)\w*\??:|\bexport default (?:abstract class \{|function ?\(.*;)

[(function_signature name: (_) @name) (method_signature name: (_) @name) (abstract_method_signature name: (_) @name)] @function
[(abstract_class_declaration name: (_) @name) (interface_declaration name: (_) @name) (enum_declaration name: (_) @name)
 (type_alias_declaration name: (_) @name)] @class
(module name: (string) @title) @namespace
[(module name: (_) @name) (internal_module name: (_) @name)] @namespace
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression)]) @function
[(public_field_definition name: (_) @name) (property_signature name: (_) @name) (enum_assignment name: (_) @name)] @value

(ambient_declaration) @wrapper
[(function_signature) (method_signature)] @signature
(enum_body) @list
(formal_parameters) @local
(template_literal_type) @string
