;; grammar: tree_sitter_javascript
;; files: .js .jsx .mjs .cjs
;; shebang: node
;; extends: ecmascript
;; unchecked: @flow\b|^import type(?:of)? 

(field_definition property: (_) @name value: [(arrow_function) (function_expression)]) @function
(field_definition property: (_) @name) @value
(jsx_text) @string
