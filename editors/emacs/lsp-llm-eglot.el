;;; lsp-llm-eglot.el --- What lsp-llm needs of Eglot's insides  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Every use of a private member of Eglot or jsonrpc, so that a new Emacs can
;; break only this file.

;;; Code:

(require 'eglot)
(require 'track-changes)

(defconst lsp-llm-eglot-guess-function 'eglot--guess-contact
  "The function that picks the server to start.
It returns a list: the modes, the project, the class, the contact and more.")

(defconst lsp-llm-eglot-request-function 'eglot--request
  "The function that sends a server a method and parameters, and waits.")

(defconst lsp-llm-eglot-changes-function 'eglot--signal-textDocument/didChange
  "The function that sends the changes that Eglot holds, and then forgets them.")

(defun lsp-llm-eglot-servers ()
  "Return the servers of all projects."
  (apply #'append (hash-table-values eglot--servers-by-project)))

(defun lsp-llm-eglot-command-line (server)
  "Return the program and arguments that SERVER was started with."
  (process-command (jsonrpc--process server)))

(defun lsp-llm-eglot-send-changes ()
  "Tell the current buffer's server of the edits that are still unsent.
As in Eglot, they wait while an input method is half-way through a character."
  (unless (track-changes-inconsistent-state-p)
    (funcall lsp-llm-eglot-changes-function)))

(defun lsp-llm-eglot-document ()
  "Return the current buffer as an LSP TextDocumentIdentifier."
  (eglot--TextDocumentIdentifier))

(defun lsp-llm-eglot-position ()
  "Return point as LSP TextDocumentPositionParams."
  (eglot--TextDocumentPositionParams))

(defun lsp-llm-eglot-lsp-position (position)
  "Return POSITION in the current buffer as an LSP Position."
  (eglot--pos-to-lsp-position position))

(defun lsp-llm-eglot-point (position)
  "Return the LSP POSITION as a position in the current buffer."
  (eglot--lsp-position-to-point position))

(defun lsp-llm-eglot-version ()
  "Return the version of the current buffer's text, after sending its edits."
  (when (eglot-managed-p)
    (lsp-llm-eglot-send-changes)
    (plist-get (eglot--VersionedTextDocumentIdentifier) :version)))

(defun lsp-llm-eglot-apply-edits (edits)
  "Make EDITS, which are LSP TextEdits, in the current buffer as one undo step."
  (undo-boundary)
  (without-restriction
    (eglot--apply-text-edits
     (seq-map (lambda (edit)
                `(:range ,(plist-get edit :range)
                         :newText ,(string-replace "\r\n" "\n" (plist-get edit :newText))))
              edits)
     nil 'silent))
  (undo-boundary))

(defun lsp-llm-eglot-start-request (server method params on-result on-error)
  "Send SERVER a request for METHOD with PARAMS, and return its id.
ON-RESULT or ON-ERROR gets the reply, however late."
  (car (jsonrpc--async-request-1 server method params
                                 :success-fn on-result :error-fn on-error :timeout nil)))

(defun lsp-llm-eglot-cancel-request (server id)
  "Cancel SERVER's request with ID, and stop waiting: rass passes no reply on."
  (jsonrpc-notify server :$/cancelRequest (list :id id))
  (jsonrpc--remove server id))

(defun lsp-llm-eglot-manage (server language)
  "Hand the current buffer to SERVER, as a document in LANGUAGE."
  (setf (alist-get major-mode (eglot--languages server)) language)
  (setq eglot--cached-server server)
  (eglot--maybe-activate-editing-mode))

(provide 'lsp-llm-eglot)
;;; lsp-llm-eglot.el ends here
