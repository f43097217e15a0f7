;; grammar: tree_sitter_ruby
;; files: .rb .rake .gemspec Rakefile Gemfile
;; shebang: ruby

(singleton_method object: [(constant) (identifier)] @owner name: (_) @name) @function
[(method name: (_) @name) (singleton_method name: (_) @name)] @function
(class name: (_) @name) @class
(module name: (_) @name) @namespace
(assignment left: [(constant) (scope_resolution)] @name) @value
(program (assignment left: (identifier) @name) @value)
((call method: (identifier) @_test arguments: (argument_list . (string) @title) block: (_)) @function
  (#any-of? @_test "describe" "context" "it" "test"))

; As in `private def total`.
(call !receiver arguments: (argument_list . [(method) (singleton_method)] .) @wrapper) @wrapper
(heredoc_body) @trailer @string
(comment) @comment
[(string) (regex) (string_array) (symbol_array) (subshell) (character) (delimited_symbol) (uninterpreted)] @string

; The grammar takes a spare `end` for a variable.
([(program (identifier) @error) (body_statement (identifier) @error) (then (identifier) @error)]
  (#any-of? @error "end" "else" "elsif" "when" "rescue" "ensure"))
