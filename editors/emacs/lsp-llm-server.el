;;; lsp-llm-server.el --- Start lsp-llm beside the usual server  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Eglot allows one server in a buffer, so lsp-llm and the usual one run behind the
;; multiplexer rass.  Where a language has no server installed, lsp-llm runs alone.

;;; Code:

(require 'cl-lib)
(require 'eglot)
(require 'lsp-llm-eglot)

(defgroup lsp-llm nil
  "Code completion and chat from a local model."
  :group 'eglot)

(defcustom lsp-llm-program "lsp-llm"
  "The server's program."
  :type 'string
  :risky t)

(defcustom lsp-llm-multiplexer "rass"
  "The program that runs lsp-llm beside another server."
  :type 'string
  :risky t)

;;;; Starting the server

(defconst lsp-llm--rass-preset
  (expand-file-name "rass_preset.py" (file-name-directory (or load-file-name buffer-file-name)))
  "A file that has rass wait for a slow start, and route lsp-llm's requests.")

(defun lsp-llm--presets ()
  "Return the preset in a list, if it is installed and the multiplexer is rass."
  (and (equal (file-name-base lsp-llm-multiplexer) "rass")
       (file-exists-p lsp-llm--rass-preset)
       (list lsp-llm--rass-preset)))

(defun lsp-llm--installed-p (program)
  "Return non-nil if PROGRAM can be run, and otherwise tell the user."
  (or (executable-find program)
      (ignore (display-warning
               'lsp-llm
               (format "Cannot find %s.  Run \"lsp-llm setup emacs\" to see what to set."
                       program)))))

(defun lsp-llm--usual-server (guess interactive)
  "Return what Eglot's GUESS gives for INTERACTIVE, if that server is installed."
  (if (and interactive current-prefix-arg)
      (funcall guess interactive)
    (when-let* ((found (ignore-errors (funcall guess)))
                (contact (nth 3 found)))
      (and (or (not (lsp-llm--command-p contact)) (executable-find (car contact)))
           found))))

(defun lsp-llm--command-p (contact)
  "Return non-nil if CONTACT is a program that speaks on its standard streams."
  (and (stringp (car-safe contact))
       (not (integerp (cadr contact)))
       (not (memq :autoport (flatten-tree contact)))))

(defun lsp-llm--join (contact)
  "Return CONTACT with lsp-llm beside it, or as it is if that cannot be done."
  (if (and (lsp-llm--command-p contact)
           (not (member lsp-llm-program contact))
           (lsp-llm--installed-p lsp-llm-multiplexer))
      (let ((options (cl-member-if #'keywordp contact)))
        ;; By default rass logs every message, and with it the user's text.
        `(,lsp-llm-multiplexer "--log-level" "warn" ,@(lsp-llm--presets)
                               "--" ,@(cl-ldiff contact options)
                               "--" ,lsp-llm-program ,@options))
    contact))

(defun lsp-llm--guess-contact (guess &optional interactive)
  "Add lsp-llm to the server that Eglot's GUESS picks for INTERACTIVE."
  (if (or (file-remote-p default-directory) (not (lsp-llm--installed-p lsp-llm-program)))
      (funcall guess interactive)
    (pcase (lsp-llm--usual-server guess interactive)
      (`(,modes ,project ,class ,contact . ,rest)
       `(,modes ,project ,class ,(lsp-llm--join contact) ,@rest))
      (_ (let ((eglot-server-programs `((,major-mode ,lsp-llm-program))))
           (funcall guess interactive))))))

;;;; Talking to it

(defun lsp-llm--ours-p (server)
  "Return non-nil if SERVER is running, and is or includes lsp-llm."
  (and server
       (jsonrpc-running-p server)
       (member lsp-llm-program (lsp-llm-eglot-command-line server))))

(defun lsp-llm--server ()
  "Return the current buffer's server if it includes lsp-llm, else any that does."
  (or (cl-find-if #'lsp-llm--ours-p (cons (eglot-current-server) (lsp-llm-eglot-servers)))
      (user-error "No lsp-llm server is running.  Open a file and run M-x eglot")))

(defun lsp-llm--reachable-p (server)
  "Return non-nil if any request to SERVER that is meant for lsp-llm gets there.
Without our preset, rass sends methods that it does not know to the other one."
  (and (lsp-llm--ours-p server)
       (let ((words (lsp-llm-eglot-command-line server)))
         (or (member lsp-llm--rass-preset words) (not (member "--" words))))))

(defun lsp-llm--execute (command &optional argument on-result)
  "Send COMMAND with ARGUMENT and return at once.  Call ON-RESULT with the reply."
  (let ((server (lsp-llm--server)))
    (when (eglot-managed-p)
      (lsp-llm-eglot-send-changes))
    (jsonrpc-async-request
     server :workspace/executeCommand
     `(:command ,command ,@(and argument `(:arguments [,argument])))
     :success-fn (or on-result #'ignore)
     :error-fn (lambda (failure) (message "lsp-llm: %s" (plist-get failure :message)))
     :timeout nil)))

(defun lsp-llm--credit (item)
  "Tell the server that ITEM, a suggestion or a next edit, was taken."
  (when-let* ((command (plist-get item :command)))
    (lsp-llm--execute (plist-get command :command) (seq-first (plist-get command :arguments)))))

(provide 'lsp-llm-server)
;;; lsp-llm-server.el ends here
