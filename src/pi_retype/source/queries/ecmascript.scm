; What JavaScript and TypeScript have in common.
;; misreads: \b(?:assert|with) *\{ *type\b|\bimport (?:defer|source) |\busing *\(|\bexport \w+ from\b|\s(?:in|return|instanceof|default)=[{"]
;; misreads: (?:=["'][^"'\n]{0,300}|>[^<>{}\n]{0,300}|^[\w ,.]{1,300})&(?!&)

[(function_declaration name: (_) @name) (generator_function_declaration name: (_) @name)] @function
(method_definition name: (string) @title) @function
(method_definition name: (_) @name) @function
(class_declaration name: (_) @name) @class
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)]) @function
(variable_declarator name: (identifier) @name value: (class)) @class
(variable_declarator name: (identifier) @name) @value
(pair key: (string) @title value: [(arrow_function) (function_expression) (generator_function)]) @function
(pair key: (_) @name value: [(arrow_function) (function_expression) (generator_function)]) @function
((expression_statement (assignment_expression left: [(identifier) (member_expression)] @name
   right: [(arrow_function) (function_expression) (generator_function)])) @function
  (#set! strip "^(?:module\\.)?exports\\.|^this\\.|\\.prototype\\b"))
((expression_statement (assignment_expression left: (_) @name right: (assignment_expression))) @value @uncertain
  (#match? @name "^[\\w$.]+$") (#set! strip "^(?:module\\.)?exports\\.|\\.prototype\\b"))
((expression_statement (assignment_expression left: (_) @name)) @value
  (#match? @name "^[\\w$.]+$") (#set! strip "^(?:module\\.)?exports\\.|\\.prototype\\b"))
(return_statement [(function_expression name: (_) @name) (class name: (_) @name)]) @function @uncertain
[(function_expression name: (_) @name) (class name: (_) @name)] @function @uncertain
((expression_statement (call_expression function: (_) @_test arguments: (arguments . [(string) (template_string)] @title . (_)))) @function
  (#match? @_test "^(describe|context|suite|it|test)(\\.(describe|only|skip|todo|concurrent|sequential|serial|failing|fails|step))*$"))

[(export_statement) (lexical_declaration) (variable_declaration)] @wrapper
(decorator) @decorator
(object) @list
[(if_statement consequence: (_) @uncertain) (else_clause (_) @uncertain) (for_statement body: (_) @uncertain)
 (for_in_statement body: (_) @uncertain) (while_statement body: (_) @uncertain)]
[(arrow_function) (function_expression) (class_static_block) (if_statement) (for_statement) (for_in_statement)
 (while_statement) (try_statement) (switch_statement)] @local
[(comment) (hash_bang_line)] @comment
[(string) (template_string) (regex)] @string
