;; grammar: tree_sitter_bash
;; files: .sh .bash .bashrc .bash_profile .profile
;; shebang: sh bash dash
; The grammar misreads many tests and patterns, so it gets `[ ]` for `[[ … ]]` and `[ … ]`, and no `@(a|b)`.
;; ignore: (?<=(?<![^\s;&|(!])\[)\[ (?:[^"'\n;]|"[^"\n]*"|'[^'\n]*')*? \](?=\](?![^\s;&|)]))
;; ignore: (?<=(?<![^\s;&|(!])\[) (?:[^"'\n;]|"[^"\n]*"|'[^'\n]*')*?(?= \](?![^\s;&|)]))
;; ignore: (?<=[@?])\((?:[^()"'\s]|\([^()"'\s]*\))+\)[^\s|()"';]*
;; traits: unpaired
;; misreads: \$\{[^}\n]*[/@#%:]|\d#\$|<>|\}[<>]|<<.*[;|&]|=~|[@+!?*]\(

(function_definition name: (_) @name) @function
(program [(variable_assignment name: (variable_name) @name)
          (declaration_command (variable_assignment name: (variable_name) @name))] @value)

(redirected_statement body: (function_definition)) @wrapper
[(list (function_definition) @uncertain) (pipeline (function_definition) @uncertain)]
(comment) @comment
[(string) (raw_string) (ansi_c_string) (heredoc_redirect)] @string

; The grammar takes a keyword that is out of place for a command.
((command_name) @error (#any-of? @error "then" "elif" "else" "fi" "do" "done" "esac" "}"))
