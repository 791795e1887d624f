;; lsp-llm for Emacs. Add this to init.el.  -*- lexical-binding: t -*-
(add-to-list 'load-path "/path/to/editors/emacs")
(require 'lsp-llm)
(setq lsp-llm-program "lsp-llm")
;; To run beside your usual servers it needs rass: pipx install rassumfrassum
(setq lsp-llm-multiplexer "rass")
(lsp-llm-mode)
;; Leave this out if you already start Eglot where you want it.
(add-hook 'prog-mode-hook #'eglot-ensure)
;; TAB takes the suggestion or the next edit on show, and C-g dismisses it.
;; Asks for a suggestion now, and again for another.
(keymap-set eglot-mode-map "C-c s" #'lsp-llm-suggest)
;; These take a next edit even if it is out of view, and dismiss it.
(keymap-set eglot-mode-map "C-c y" #'lsp-llm-next-edit)
(keymap-set eglot-mode-map "C-c n" #'lsp-llm-dismiss-edit)
;; Changes the region, or the function at point, as you say.
(keymap-set eglot-mode-map "C-c e" #'lsp-llm-edit)
