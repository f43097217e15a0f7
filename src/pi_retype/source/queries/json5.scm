;; grammar: tree_sitter_javascript
;; files: .json5
;; traits: data

(pair key: (_) @title) @key
(array [(object) (array)] @key)
((array [(string) (number) (unary_expression) (true) (false) (null)] @key) (#set! alone))

[(object) (array)] @list
(comment) @comment
(string) @string
