;; grammar: tree_sitter_c
;; files: .c
; Conditionals are left out, so that the parser reads every branch. If each branch opens a block, it reads the first.
;; ignore: \{[ \t]*(?:/\*.*\*/)?\r?\n([ \t]*#[ \t]*el.*\n(?:(?![ \t]*#[ \t]*(?:if|endif)).*\n)*)
;; ignore: ^[ \t]*#[ \t]*(?:if|el|endif)(?:[^\n/*\\]|\\\r?\n|/\*.*?\*/|/(?![/*])|\*(?!/))*
; A macro on a line of its own, unless it is the return type or the header of what follows.
;; ignore: ^(?<!\\\n)[ \t]*(?:[A-Z][A-Za-z]*_|_*)[A-Z][A-Z\d_]{2,}(?:\([^()\n;]*(?:\([^()\n;]*\)[^()\n;]*)*\))?(?=[ \t]*(?://.*)?\r?\n(?!\s*[-+*{()\],;:?|&=<>."]|[\w:]*[a-z]\w* ?\(.*[^;\s]\s*$))
;; modifiers: ^\w*(?:INLINE|EXPORT|_API|ATTR|DEPRECATED|FORCE|NODISCARD|NORETURN|CONSTEXPR|UNUSED)(?!\w*(?:BEGIN|END|PUSH|POP|WARNING))
; A macro among the words of a declaration: `API int f(`, `class API Box {` and `int CALL f(`.
;; ignore: \b(?<!define )(?:_*[A-Z][A-Z\d_]{2,}|__[a-z_]+\b(?<!__))(?= +(?:static\b|(?!const\b|volatile\b)[A-Za-z_][\w:]*(?:<.{0,200}>)?[\s*&]+(?!const\b)[A-Za-z_~]))
;; ignore: \b(?:class|struct) +((?:[A-Z][A-Z\d_]{2,}(?:\([^()\n]*\))? +)+)(?!final\b)\w+(?: final)?\s*(?:[{<]|:(?!:))
;; ignore: (?:\b(?:int|void|char|long|short|double|float|bool|\w+_t) +|\w ?\*+ ?)([A-Z][A-Z\d_]{2,}|__[a-z_]+)(?=\s+\**[A-Za-z_]\w* ?[(,)])
; A macro that is called, or that stands beside another word, may expand to anything.
;; misreads: (?:\b|_)(?!NULL\b)[A-Z][A-Z\d]{1,40}_?\b(?:\s*\(|\s+[\w"*&~]|[ \t]*\r?$)
;; misreads: [\w")>*&]\s+(?:[A-Za-z\d]{0,20}_\w{0,40})?(?<![a-z\d])(?!NULL\b)[A-Z][A-Z\d_]+\b
;; misreads: \b(?:_[_A-Z]\w+|va_arg|offsetof|container_of|typeof|asm|\w*for_?each\w*)\b|^[ \t]*#[ \t]*(?:el|define|pragma)|^[ \t]+#[ \t]*include|\\\r?$
;; misreads: \S \.\.\. \S|\bgoto \*|\w+inline\b|" *\(\w+\)

((function_definition declarator: (_) @declarator) @function
  (#set! strip "(?<!operator)(?<!operator<)(?<!operator )<[^<>]*>|(?<!operator)(?<!operator )\\(\\)[^(]*$"))
((type_definition type: (_ body: (_)) declarator: (_) @declarator) @class)
(type_definition declarator: (_) @declarator) @value
([(struct_specifier name: (_) @name body: (_)) (union_specifier name: (_) @name body: (_))
  (enum_specifier name: (_) @name body: (_))] @class (#set! strip "<[^<>]*>"))
[(preproc_def name: (_) @name) (preproc_function_def name: (_) @name) (enumerator name: (_) @name value: (_))] @value
(declaration declarator: (init_declarator) @declarator) @value

(linkage_specification body: [(function_definition) (declaration)]) @wrapper
(enumerator_list) @list
(comment) @comment
[(string_literal) (char_literal) (preproc_arg)] @string

; The grammar takes any name beside a string for a macro, even one with a word in lower case.
((concatenated_string (identifier) @error) (#match? @error "^(?!_).*[a-z]{3}|^[a-z]"))
; It takes `strct Box { int a; }` for a function with no parameter list.
(function_definition type: (type_identifier) @keyword declarator: (identifier) @error
  body: (compound_statement (declaration)) (#match? @keyword "^[a-z]+$"))
