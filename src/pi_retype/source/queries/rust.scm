;; grammar: tree_sitter_rust
;; files: .rs
; The grammar does not know constant traits, and can lose the rest of a file over one.
;; ignore: (?<=pub )const (?=(?:unsafe )?trait )|\[const\] |~const 
;; ignore: ^[ \t]*(?:unsafe )?impl(?:<.*>)? (const )
;; misreads: \bmacro \w|\bsafe (?:fn|static)|\b(?:const|auto) (?:unsafe )?(?:trait|impl)\b|\bimpl\b.*\bconst [A-Z]|~const|\[const\]
;; misreads: [(,=]\s*#\[|\bsuper let\b|\btrait \w+(?:<.*>)? = |\bmacro_rules!|\$\w

([(function_item name: (_) @name) (function_signature_item name: (_) @name) (macro_definition name: (_) @name)] @function
  (#set! strip "^r#"))
[(struct_item name: (_) @name) (enum_item name: (_) @name) (union_item name: (_) @name) (trait_item name: (_) @name)
 (type_item name: (_) @name) (associated_type name: (_) @name)] @class
; `impl Trait for &'a path::Type<T>` goes by `Type`.
((impl_item type: (_) @name) @class
  (#set! strip "<[^<>]*>|->|\\w+::|'\\w+|[&*]|\\b(?:dyn|mut|const)\\b|\\+[^<>]*$"))
(mod_item name: (_) @name body: (_)) @namespace
[(const_item name: (_) @name) (static_item name: (_) @name) (field_declaration name: (_) @name)] @value

(attribute_item) @decorator
(field_declaration_list) @list
[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (char_literal)] @string
