;; grammar: tree_sitter_json
;; files: .json .jsonc .ipynb .webmanifest .code-workspace .babelrc .swcrc
;; traits: data
; The grammar allows comments, but no comma after the last member.
;; ignore: ,(?=(?:\s|//.*+|/\*(?:[^*]|\*(?!/)){0,400}+\*/)*+[]}])

(pair key: (_) @title) @key
(array [(object) (array)] @key)
((array [(string) (number) (true) (false) (null)] @key) (#set! alone))

[(object) (array)] @list
(comment) @comment
(string) @string
