;; grammar: tree_sitter_python
;; files: .py .pyi .pyw .bzl
;; shebang: python
; The grammar crashes at about 500 levels.
;; refuse: ^[ \t]{400}\S
; After each comment the grammar scans all the comments that follow, which takes quadratic time.
;; join: ^[ \t]*#.*+(?:\n\s*+#.*+){20,}

(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(type_alias_statement left: (type [(identifier) @name (generic_type (identifier) @name)])) @class
(expression_statement (assignment left: [(identifier) (attribute)] @name right: (assignment))) @value @uncertain
(expression_statement (assignment left: [(identifier) (attribute)] @name)) @value

(function_definition body: (block (expression_statement (ellipsis)))) @signature
(decorated_definition) @wrapper
[(if_statement) (for_statement) (while_statement) (try_statement) (with_statement) (match_statement)] @local
(comment) @comment
(string) @string
(expression_statement . (string) @docstring .)
