;; grammar: tree_sitter_yaml
;; files: .yml .yaml
;; traits: data unpaired
; The grammar crashes at about 250 levels.
;; refuse: ^(?: |[-?:] ){120}
; The actions of a Helm template.
;; ignore: ^[ \t]*\{\{(?:-| ?(?:if|else|end|range|with|define|include|toYaml)\b).*\}\}
; Templates, and more lines than the grammar can count.
;; unchecked: (?<![$"'])\{[{%]|\A(?:.*+\n){32767}
; Most parsers accept a string whose later lines are not indented.
;; misreads: : +(?:"[^"\n]*|'[^'\n]*)$

[(block_mapping_pair key: (_) @title) (flow_pair key: (_) @title)] @key
(block_sequence_item) @key
(flow_sequence (flow_node [(flow_mapping) (flow_sequence)]) @key)
((flow_sequence (flow_node) @key) (#set! alone))
((document [(block_node) (flow_node)] @key) (#set! several))

[(flow_mapping) (flow_sequence)] @list
((block_scalar) @padded (#match? @padded "^[|>]\\d?[+]"))
(comment) @comment
[(double_quote_scalar) (single_quote_scalar)] @string
