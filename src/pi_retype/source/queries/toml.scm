;; grammar: tree_sitter_toml
;; files: .toml
;; traits: data

([(table . (_) @name) (table_array_element . (_) @name)] @heading (#set! level "1"))

(comment) @comment
(string) @string
