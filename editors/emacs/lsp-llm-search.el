;;; lsp-llm-search.el --- Find the code that a question is about  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Shows the server's hits in xref's list.

;;; Code:

(require 'lsp-llm-screen)
(require 'lsp-llm-server)
(require 'map)
(require 'xref)

(defvar lsp-llm-search-history nil "The questions that were asked.")

(defun lsp-llm-search--xref (hit)
  "Return the server's HIT as an item of xref."
  (pcase-let (((map :uri :line :text) hit))
    (xref-make text (xref-make-file-location (eglot-uri-to-path uri) line 0))))

(defun lsp-llm-search--show (hits place)
  "List HITS.  Unless the user is still at PLACE, the list takes no keys."
  (let ((fetcher (lambda () (seq-map #'lsp-llm-search--xref hits))))
    (with-current-buffer (window-buffer)
      (if (lsp-llm-screen-at-p place)
          (xref-show-xrefs fetcher nil)
        ;; The user's own function may read from the minibuffer.
        (let ((xref-show-xrefs-function
               (eval (car (get 'xref-show-xrefs-function 'standard-value)) t))
              (xref-auto-jump-to-first-xref nil))
          (save-selected-window
            (xref-show-xrefs fetcher nil)))))))

;;;###autoload
(defun lsp-llm-search (question)
  "List the project's code that QUESTION, in plain words, is about."
  (interactive (list (read-string "Search the project: " nil 'lsp-llm-search-history)))
  (when (string-blank-p question)
    (user-error "Say what to look for"))
  (let ((place (lsp-llm-screen-place)))
    (lsp-llm--execute "lsp-llm.search" `(:query ,question)
                      (lambda (hits)
                        (if (seq-empty-p hits)
                            (message "lsp-llm: Nothing was found.")
                          (lsp-llm-search--show hits place))))))

(provide 'lsp-llm-search)
;;; lsp-llm-search.el ends here
