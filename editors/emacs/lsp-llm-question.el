;;; lsp-llm-question.el --- Questions that do not interrupt typing  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Eglot asks a server's question in the minibuffer at once, where it takes the keys
;; that were meant for the file.  One of lsp-llm's only shows in the echo area and the
;; mode line, and its reply waits for `lsp-llm-answer'.

;;; Code:

(require 'cl-lib)
(require 'eglot)
(require 'map)

(defvar lsp-llm-question--open nil
  "A list of (SERVER ID MESSAGE TITLES), the newest first.")

;; The next key clears the echo area.
(add-to-list 'mode-line-misc-info '(lsp-llm-question--open " [M-x lsp-llm-answer] "))

(cl-defmethod jsonrpc-convert-from-endpoint :around ((_server eglot-lsp-server) _message)
  "Turn a question of ours into a notification, which needs no reply at once.
Behind rass, only the start of its text tells whose it is."
  (let ((message (cl-call-next-method)))
    (pcase-let (((map :id :method :params) message))
      (if (and (equal method "window/showMessageRequest")
               (string-prefix-p "lsp-llm" (plist-get params :message)))
          `(:method "lsp-llm/question" :params (:id ,id ,@params))
        message))))

(cl-defmethod eglot-handle-notification
  (server (_method (eql lsp-llm/question)) &key id message actions &allow-other-keys)
  "Show MESSAGE, and keep SERVER's request with ID until one of ACTIONS is chosen."
  (if-let* ((titles (seq-map (lambda (action) (plist-get action :title)) actions)))
      (progn
        (push (list server id message titles) lsp-llm-question--open)
        (force-mode-line-update t)
        (message "%s  %s chooses: %s." message
                 (substitute-command-keys "\\[lsp-llm-answer]") (string-join titles ", ")))
    (message "%s" message)
    (jsonrpc-connection-send server :id id :result nil)))

(cl-defmethod eglot-handle-notification :around
  (_server (_method (eql window/showMessage)) &key message &allow-other-keys)
  "Show a MESSAGE of ours without Eglot's \"Server reports (type=3)\"."
  (if (string-prefix-p "lsp-llm" message) (message "%s" message) (cl-call-next-method)))

;;;###autoload
(defun lsp-llm-answer ()
  "Answer the newest open question of lsp-llm."
  (interactive)
  (setq lsp-llm-question--open
        (seq-filter (lambda (each) (jsonrpc-running-p (car each))) lsp-llm-question--open))
  (pcase-let* ((question (or (car lsp-llm-question--open)
                             (user-error "There is no question to answer")))
               (`(,server ,id ,message ,titles) question)
               (title (completing-read (format "%s\nYour answer (%s): "
                                               message (string-join titles ", "))
                                       titles nil t)))
    (setq lsp-llm-question--open (delq question lsp-llm-question--open))
    (jsonrpc-connection-send server :id id :result (and (member title titles) `(:title ,title)))))

(provide 'lsp-llm-question)
;;; lsp-llm-question.el ends here
