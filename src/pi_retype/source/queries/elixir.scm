;; grammar: tree_sitter_elixir
;; files: .ex .exs
;; shebang: elixir

; Every definition is a call of a macro.
((call target: (identifier) @macro (arguments .
  [(identifier) @name
   (call target: (identifier) @name (arguments) @parameters)
   (binary_operator
     left: [(identifier) @name (call target: (identifier) @name (arguments) @parameters) (binary_operator operator: _ @name)]
     operator: "when")])) @function
  (#match? @macro "^def(p|macrop?|guardp?|delegate|np?)?$")
  (#set! clauses))
((call target: (identifier) @macro (arguments . [(binary_operator operator: _ @name) (unary_operator operator: _ @name)])) @function
  (#match? @macro "^def(p|macrop?)?$")
  (#not-eq? @name "when")
  (#set! clauses))
((call target: (identifier) @macro (arguments . (string) @title)) @function
  (#any-of? @macro "describe" "test" "property"))
((call target: (identifier) @macro (arguments . (alias) @name)) @class
  (#any-of? @macro "defmodule" "defprotocol" "defimpl"))
((call target: (identifier) @name) @value (#any-of? @name "defstruct" "defexception"))
((unary_operator operator: "@" operand: (call target: (identifier) @attribute (arguments . (binary_operator left:
  [(identifier) @name (call target: (identifier) @name)])))) @value
  (#any-of? @attribute "type" "typep" "opaque" "callback" "macrocallback"))
((unary_operator operator: "@" operand: (call target: (identifier) @name)) @value
  (#not-match? @name "^((module|type|short)?doc|spec|impl|deprecated|(module|describe)?tag|derive|enforce_keys|typep?|opaque|(macro)?callback)$"))

; These describe the next definition, and would pass to another if they stayed behind.
((unary_operator operator: "@" operand: (call target: (identifier) @attribute)) @decorator
  (#any-of? @attribute "doc" "typedoc" "spec" "impl" "deprecated" "tag" "derive" "enforce_keys"))
((call target: (identifier) @macro) @decorator (#any-of? @macro "attr" "slot"))
; A clause of `case` may not be empty.
(stab_clause right: (body . (call) @uncertain .))
(comment) @comment
[(string) (charlist) (sigil)] @string
