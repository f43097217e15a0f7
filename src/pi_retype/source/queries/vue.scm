;; files: .vue .svelte
;; extends: tsx
;; only: ^[ \t]*<script\b(?![^>\n]*json)(?:[^>"']|"[^"]*"|'[^']*'){0,400}+(?<!/)>((?s:.*?))(?:</script>|\Z)
