;; grammar: tree_sitter_lua
;; files: .lua
;; shebang: lua luajit

(function_declaration name: (method_index_expression table: (_) @owner method: (_) @name)) @function
(function_declaration name: [(identifier) (dot_index_expression)] @name) @function
(assignment_statement (variable_list . (_) @name .) (expression_list . (function_definition) .)) @function
(field name: (identifier) @name value: (function_definition)) @function
(field name: (string) @title value: (function_definition)) @function
((function_call name: (identifier) @runner arguments: (arguments . (string) @title (function_definition))) @function
  (#any-of? @runner "describe" "context" "it" "test"))
(assignment_statement (variable_list [(identifier) (dot_index_expression)] @name)) @value

(variable_declaration) @wrapper
(block) @local
(comment) @comment
(string) @string
