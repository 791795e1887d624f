;;; lsp-llm.el --- Code completion and chat from a local model  -*- lexical-binding: t -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "30.1"))
;; Keywords: convenience, languages
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; `lsp-llm-mode' adds lsp-llm to every server that Eglot starts.  Suggestions and next
;; edits are drawn in the text, and TAB takes them.  Actions come through
;; `eglot-code-actions', and `lsp-llm-edit' changes code as you say.  No command waits
;; for the model.

;;; Code:

(require 'cl-lib)
(require 'eglot)
(require 'lsp-llm-edit)
(require 'lsp-llm-eglot)
(require 'lsp-llm-ghost)
(require 'lsp-llm-next-edit)
(require 'lsp-llm-question)
(require 'lsp-llm-screen)
(require 'lsp-llm-search)
(require 'lsp-llm-server)

(defconst lsp-llm--rest-seconds 0.3
  "How long point must rest before the model reads the code around it.")

;;;; Fitting Eglot

(defun lsp-llm--uri-to-path (convert uri)
  "Return the path that CONVERT gives for URI, as characters.
Emacs 30's Eglot leaves it as bytes, and so loses files with accented names.
On Windows it gives no path at all for those, nor for a file that is new."
  (let ((path (funcall convert uri)))
    (when (string-empty-p path)
      (setq path (url-unhex-string (replace-regexp-in-string "\\`:?file:/+" "" (format "%s" uri)))))
    (decode-coding-string (encode-coding-string path 'utf-8-unix) 'utf-8-unix)))

(cl-defmethod eglot-client-capabilities :around ((server eglot-lsp-server))
  "Tell SERVER, if it is ours, what this package can show."
  (let ((capabilities (cl-call-next-method)))
    (cl-flet ((drawn (option) (if (and option (lsp-llm--reachable-p server)) t :json-false)))
      (if (lsp-llm--ours-p server)
          (plist-put capabilities :experimental
                     `(:lsp-llm ( :proposals t
                                  :suggestionReady ,(drawn lsp-llm-ghost-text)
                                  :nextEdit ,(drawn lsp-llm-draw-next-edits))))
        capabilities))))

(defun lsp-llm--attach ()
  "Set the current buffer up as Eglot begins or ends managing it."
  (let ((server (and (bound-and-true-p lsp-llm-mode) (eglot-managed-p) (eglot-current-server))))
    (when (lsp-llm--ours-p server)
      ;; rass calls the merged list of completions complete if the other server's part is.
      (setq-local eglot-cache-session-completions nil))
    (lsp-llm-screen-mode (if (lsp-llm--reachable-p server) 1 -1))
    (lsp-llm-ghost-mode (if (and lsp-llm-screen-mode lsp-llm-ghost-text) 1 -1))
    (lsp-llm-next-edit-mode (if (and lsp-llm-screen-mode lsp-llm-draw-next-edits) 1 -1))))

(defun lsp-llm--skip-resolve (request server method params &rest options)
  "Call REQUEST with SERVER, METHOD, PARAMS and OPTIONS, unless it is needless.
Our items are whole, yet rass has Eglot resolve them.  A key pressed meanwhile
would leave the item's label in the buffer in place of its text."
  (if (and (eq method :completionItem/resolve) (equal (plist-get params :detail) "lsp-llm"))
      params
    (apply request server method params options)))

(defun lsp-llm--send-once (send &rest arguments)
  "Call SEND with ARGUMENTS, and let no key interrupt it.
A key ends the completion preview's request.  Changes that Eglot had sent but
not yet forgotten would be sent again, and would garble the server's text."
  (let ((inhibit-quit t))
    (apply send arguments)))

;;;; The resting cursor

(defvar lsp-llm--rest-timer nil)

(defun lsp-llm--send-cursor ()
  "Tell the server where point rests, so that the model can read ahead."
  (when (and (eglot-managed-p) (lsp-llm--ours-p (eglot-current-server)))
    (lsp-llm-eglot-send-changes)
    (jsonrpc-notify (eglot-current-server) :lsp-llm/cursor (lsp-llm-eglot-position))))

;;;; The mode

;;;###autoload
(define-minor-mode lsp-llm-mode
  "Add lsp-llm to the servers that Eglot starts from now on."
  :global t
  :group 'lsp-llm
  (when lsp-llm--rest-timer
    (cancel-timer lsp-llm--rest-timer))
  (setq lsp-llm--rest-timer
        (and lsp-llm-mode (run-with-idle-timer lsp-llm--rest-seconds t #'lsp-llm--send-cursor)))
  (cond (lsp-llm-mode
         (add-hook 'eglot-managed-mode-hook #'lsp-llm--attach)
         (advice-add lsp-llm-eglot-guess-function :around #'lsp-llm--guess-contact)
         (advice-add lsp-llm-eglot-request-function :around #'lsp-llm--skip-resolve)
         (advice-add lsp-llm-eglot-changes-function :around #'lsp-llm--send-once)
         (advice-add 'eglot-execute :around #'lsp-llm-edit--execute)
         (advice-add 'eglot-uri-to-path :around #'lsp-llm--uri-to-path))
        (t
         (remove-hook 'eglot-managed-mode-hook #'lsp-llm--attach)
         (dolist (buffer (match-buffers (lambda (each) (buffer-local-value 'lsp-llm-screen-mode each))))
           (with-current-buffer buffer
             (lsp-llm--attach)))
         (advice-remove lsp-llm-eglot-guess-function #'lsp-llm--guess-contact)
         (advice-remove lsp-llm-eglot-request-function #'lsp-llm--skip-resolve)
         (advice-remove lsp-llm-eglot-changes-function #'lsp-llm--send-once)
         (advice-remove 'eglot-execute #'lsp-llm-edit--execute)
         (advice-remove 'eglot-uri-to-path #'lsp-llm--uri-to-path))))

;;;; Commands

(defvar-local lsp-llm--keys-when-sent nil
  "The value of `num-input-keys' when this chat's last question was sent.")

;;;###autoload
(defun lsp-llm-chat ()
  "Open a chat.  In a chat, send the last question."
  (interactive)
  (if (not (derived-mode-p 'lsp-llm-chat-mode))
      (lsp-llm--execute "lsp-llm.chat")
    (lsp-llm--manage-chat (lsp-llm--server))
    (setq lsp-llm--keys-when-sent num-input-keys)
    (add-hook 'after-change-functions #'lsp-llm--follow-answer nil t)
    (lsp-llm--execute "lsp-llm.chat" (lsp-llm-eglot-document))))

;;;###autoload
(defun lsp-llm-stop ()
  "End the running chat answer, action or training."
  (interactive)
  (lsp-llm--execute "lsp-llm.stop"))

;;;###autoload
(defun lsp-llm-retrain ()
  "Learn from the suggestions that you accepted.  A message gives the result."
  (interactive)
  (lsp-llm--execute "lsp-llm.retrain"))

;;;###autoload
(defun lsp-llm-rollback ()
  "Undo the last training."
  (interactive)
  (lsp-llm--execute "lsp-llm.rollback"))

;;;###autoload
(defun lsp-llm-toggle ()
  "Pause or resume suggestions."
  (interactive)
  (lsp-llm--execute "lsp-llm.toggle"))

;;;###autoload
(defun lsp-llm-preview ()
  "Show what is sent to the model from point, or why nothing is.
With a region, show what `lsp-llm-edit' would send."
  (interactive)
  (lsp-llm--execute
   "lsp-llm.preview"
   (if (use-region-p)
       (list :action (lsp-llm-edit-argument (region-beginning) (region-end)
                                            (lsp-llm-edit-read "Preview the edit: ")))
     `(,@(lsp-llm-eglot-document) :position ,(lsp-llm-eglot-lsp-position (point))))
   (lambda (result)
     (with-help-window "*lsp-llm preview*"
       (princ (plist-get result :text))))))

;;;###autoload
(defun lsp-llm-why ()
  "Say why the last request for a suggestion in this buffer showed what it did."
  (interactive)
  (unless (and (eglot-managed-p) (lsp-llm--ours-p (eglot-current-server)))
    (user-error "This buffer has no lsp-llm server.  Run M-x eglot"))
  (lsp-llm--execute
   "lsp-llm.why" (lsp-llm-eglot-document)
   (lambda (result)
     (display-message-or-buffer (concat "lsp-llm: " (plist-get result :message)) "*lsp-llm why*"))))

;;;###autoload
(defun lsp-llm-status ()
  "Say what the model is doing."
  (interactive)
  (lsp-llm--execute
   "lsp-llm.status" nil
   (jsonrpc-lambda (&key state enabled message model info counters &allow-other-keys)
     (message "lsp-llm: %s, %s, %d of %d accepted"
              (if (eq enabled t) state "paused")
              (if (equal state "error")
                  message
                (file-name-nondirectory (or (plist-get info :name) model)))
              (plist-get counters :accepted)
              (plist-get counters :shown)))))

;;;; Chats

(defconst lsp-llm--chat-file-regexp "\\.chat\\.md\\'")

(defvar-keymap lsp-llm-chat-mode-map
  "C-c C-c" #'lsp-llm-chat
  "C-c C-k" #'lsp-llm-stop)

;;;###autoload
(define-derived-mode lsp-llm-chat-mode text-mode "Chat"
  "Major mode for a chat with lsp-llm."
  (setq header-line-format
        (substitute-command-keys " \\[lsp-llm-chat] sends, \\[lsp-llm-stop] stops"))
  ;; Behind rass, the language's own server reads the chat too, and finds fault with it.
  (setq-local eglot-stay-out-of '(flymake eldoc))
  (setq-local eglot-ignored-server-capabilities
              '(:inlayHintProvider :documentOnTypeFormattingProvider))
  (font-lock-add-keywords nil '(("^## .*" . 'bold) ("^```.*" . 'shadow)))
  (visual-line-mode))

(add-to-list 'auto-mode-alist (cons lsp-llm--chat-file-regexp #'lsp-llm-chat-mode))

(defun lsp-llm--follow-answer (&rest _)
  "Put point below the answer, unless a key has come since the question."
  (when (eql lsp-llm--keys-when-sent num-input-keys)
    ;; Eglot restores point once it has made the edit.
    (run-at-time 0 nil
                 (lambda (buffer)
                   (when-let* ((window (get-buffer-window buffer)))
                     (with-selected-window window (goto-char (point-max)))))
                 (current-buffer))))

(defun lsp-llm--manage-chat (server)
  "Hand the current buffer to SERVER, whatever its project and language."
  (unless (eglot-managed-p)
    (unless (derived-mode-p 'lsp-llm-chat-mode)
      (lsp-llm-chat-mode))
    (lsp-llm-eglot-manage server "markdown")))

(cl-defmethod eglot-handle-request :after
  (server (_method (eql window/showDocument)) &key uri &allow-other-keys)
  "Let SERVER write into the chat at URI, which it has just opened."
  (when (and (lsp-llm--ours-p server) (string-match-p lsp-llm--chat-file-regexp uri))
    ;; A timer, because Eglot binds the current server while it handles a request.
    (run-with-timer 0 nil (lambda ()
                            (with-current-buffer (find-file-noselect (eglot-uri-to-path uri))
                              (lsp-llm--manage-chat server))))))

;;;; Commit messages

;;;###autoload
(define-derived-mode lsp-llm-commit-mode text-mode "Commit"
  "Major mode for a commit message, which \\[completion-at-point] drafts.
A mode of its own, so that Eglot leaves the project's other text files alone."
  (setq-local comment-start "#")
  (font-lock-add-keywords nil '(("^#.*" . 'font-lock-comment-face)))
  (when lsp-llm-mode
    (eglot-ensure)))

(put 'lsp-llm-commit-mode 'eglot-language-id "git-commit")
;; At the end, so that a mode of the user's comes first.
(add-to-list 'auto-mode-alist '("/COMMIT_EDITMSG\\'" . lsp-llm-commit-mode) 'append)

(provide 'lsp-llm)
;;; lsp-llm.el ends here
