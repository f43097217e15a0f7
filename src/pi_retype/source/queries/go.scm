;; grammar: tree_sitter_go
;; files: .go
;; misreads: \bnew\(|\b(?:make|new) *:?=

(function_declaration name: (_) @name) @function
((method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
  (#set! strip "[*()]|\\[.*\\]"))
(method_elem name: (_) @name) @function
(short_var_declaration left: (expression_list . (identifier) @name .) right: (expression_list . (func_literal) .)) @function
(type_spec name: (_) @name) @class
(type_alias name: (_) @name) @class
(const_spec name: (identifier) @name) @value
(var_spec name: (identifier) @name) @value

; A group in parentheses is not part of any one of its members.
((type_declaration) @wrapper (#not-match? @wrapper "^type\\s*[(]"))
((const_declaration) @wrapper (#not-match? @wrapper "^const\\s*[(]"))
(var_declaration (var_spec)) @wrapper
(func_literal) @local
(comment) @comment
[(raw_string_literal) (interpreted_string_literal) (rune_literal)] @string
