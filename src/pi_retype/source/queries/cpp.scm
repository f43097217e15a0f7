;; grammar: tree_sitter_cpp
;; files: .cc .cpp .cxx .h .hh .hpp .hxx .inl .cu
;; extends: c
;; misreads: = *\{[^{};\n]*(?:\}[,)]|,\r?$)|= \w+\*? ?\(\*\)|[*&] = |\w\.\.\.\)|->\*|::\*|<<<|\(this \w|\b(?:typeid|using typename|operator|slots|signals|emit|restrict|(?:export|import) (?:module )?[\w.]+;|template (?:class|struct))
;; unchecked: ^@(?:interface|protocol|class)\b|^#import 

((class_specifier name: (_) @name body: (_)) @class (#set! strip "<[^<>]*>"))
((namespace_definition name: (_) @name) @namespace (#set! unqualified))
[(alias_declaration name: (_) @name) (concept_definition name: (_) @name)] @value
; A method is listed where its class declares it, too.
((field_declaration declarator: [(function_declarator declarator: [(field_identifier) (operator_name)])
   (pointer_declarator (function_declarator)) (reference_declarator (function_declarator))] @declarator) @function)
((field_declaration_list [(declaration declarator: [(function_declarator) (operator_cast)] @declarator) @function
   (template_declaration (declaration declarator: [(function_declarator) (_ (function_declarator))] @declarator) @function)])
  (#set! strip "(?<=.)(?<!operator)\\((?s:.*)"))
(field_declaration declarator: (_) @declarator default_value: (_)) @value

[(template_declaration) (friend_declaration)] @wrapper
(lambda_expression) @local
(raw_string_literal) @string

; The grammar takes `clas Box { int a; }` for a function with no parameter list.
(function_definition type: (type_identifier) @keyword declarator: [(identifier) (field_identifier) (template_function)] @error
  body: (compound_statement [(declaration) (labeled_statement) (function_definition) (alias_declaration)])
  (#match? @keyword "^[a-z]+$"))
