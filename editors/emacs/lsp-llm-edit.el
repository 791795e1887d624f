;;; lsp-llm-edit.el --- Edit by instruction, with a diff to keep  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; `lsp-llm-edit' and lsp-llm's code actions open one window.  It says that the
;; model is at work, and then shows the diff, to keep, discard or refine.  The
;; server makes the diff, and sends it again whenever the file changes.

;;; Code:

(require 'cl-lib)
(require 'diff-mode)
(require 'eglot)
(require 'lsp-llm-eglot)
(require 'map)

(defconst lsp-llm-edit--command "lsp-llm.action")
(defconst lsp-llm-edit--buffer "*lsp-llm edit*")
(defconst lsp-llm-edit--cancelled -32800 "LSP's code for a request that was stopped.")
(defconst lsp-llm-edit--context 3 "How many lines to show around a change.")

(cl-defstruct (lsp-llm-edit--action (:copier nil))
  "What the model was asked, and what came of it."
  server title
  (request nil :documentation "The request's id, while the model is at work.")
  (proposal nil :documentation "As the server sent it.  It outlasts a failed refinement."))

(defvar lsp-llm-edit--action nil "The one action that is at work, or whose diff is on show.")
(defvar lsp-llm-edit-history nil "The instructions that were given.")

;;;; The window

(defvar-keymap lsp-llm-edit-mode-map
  "C-c C-c" #'lsp-llm-edit-keep
  "C-c C-k" #'lsp-llm-edit-discard
  "C-c C-r" #'lsp-llm-edit-refine)

(define-derived-mode lsp-llm-edit-mode special-mode "Edit"
  "Major mode for the diff that lsp-llm proposes."
  :interactive nil
  ;; Not `diff-mode' itself, whose keys would apply the diff behind the server's back.
  (setq-local font-lock-defaults '((("^\\(?:--- \\|\\+\\+\\+ \\|@@ \\).*" . 'diff-header)
                                    ("^-.*\n" . 'diff-removed)
                                    ("^\\+.*\n" . 'diff-added)
                                    ("\\`\\(?:Warning\\|Cannot be kept\\): .*" . 'warning))
                                   t))
  (add-hook 'kill-buffer-hook #'lsp-llm-edit--drop nil t))

(defun lsp-llm-edit--target (proposal)
  "Return the buffer that PROPOSAL is for, if it still has that text."
  (pcase-let (((map :uri :version) proposal))
    ;; A missing folder is made when the tests are kept.
    (with-current-buffer (find-file-noselect (eglot-uri-to-path uri) t)
      (and (if version (equal version (lsp-llm-eglot-version)) (not (buffer-modified-p)))
           (current-buffer)))))

(defun lsp-llm-edit--diff (hunks)
  "Return HUNKS, among the lines of the current buffer, in the manner of a diff."
  (let ((lines (without-restriction
                 (vconcat (string-lines (buffer-substring-no-properties (point-min) (point-max))))))
        (name (file-name-nondirectory buffer-file-name))
        shown)
    (cl-flet ((marked (mark strings) (mapconcat (lambda (each) (concat mark each "\n")) strings))
              (between (from to) (seq-subseq lines (min from (length lines)) (min to (length lines)))))
      (cl-loop
       for (hunk next) on (append hunks nil)
       for line = (plist-get hunk :line)
       for end = (+ line (plist-get hunk :removed))
       for from = (max (or shown 0) (- line lsp-llm-edit--context))
       for to = (min (+ end lsp-llm-edit--context) (or (plist-get next :line) most-positive-fixnum))
       concat (concat (unless shown (format "--- %s\n+++ %s\n" name name))
                      (unless (eql from shown) (format "@@ line %d @@\n" (1+ from)))
                      (marked " " (between from line))
                      (marked "-" (between line end))
                      (marked "+" (plist-get hunk :added))
                      (marked " " (between end to)))
       do (setq shown to)))))

(defun lsp-llm-edit--draw (action)
  "Show how ACTION stands, and return the buffer.
A proposal for an older text is not drawn, since its successor is on its way."
  (pcase-let* (((cl-struct lsp-llm-edit--action title request proposal) action)
               ((map :objection :hunks) proposal)
               (target (and proposal (not request) (lsp-llm-edit--target proposal)))
               (diff (and target (with-current-buffer target (lsp-llm-edit--diff hunks))))
               (inhibit-read-only t))
    (with-current-buffer (get-buffer-create lsp-llm-edit--buffer)
      (lsp-llm-edit-mode)
      (when (or request target)
        (erase-buffer))
      (when target
        (when objection
          (insert (if (seq-empty-p hunks) "Cannot be kept" "Warning") ": " objection ".\n\n"))
        (insert diff)
        (goto-char (point-min)))
      (setq header-line-format
            (concat " " (string-replace "%" "%%" title) ": "
                    (substitute-command-keys
                     (if request
                         "working… \\[lsp-llm-edit-discard] stops"
                       (concat (cond ((seq-empty-p hunks) nil)
                                     (objection "\\[lsp-llm-edit-keep] keeps anyway, ")
                                     (t "\\[lsp-llm-edit-keep] keeps, "))
                               "\\[lsp-llm-edit-discard] discards, \\[lsp-llm-edit-refine] refines")))))
      (current-buffer))))

;;;; Asking

(defun lsp-llm-edit--send (action command argument &optional on-result)
  "Send ACTION's server COMMAND with ARGUMENT, and call ON-RESULT with the reply."
  (when (jsonrpc-running-p (lsp-llm-edit--action-server action))
    (lsp-llm-eglot-start-request
     (lsp-llm-edit--action-server action) :workspace/executeCommand
     `(:command ,command :arguments [,argument])
     (or on-result #'ignore)
     (lambda (failure)
       (when (and on-result (eq action lsp-llm-edit--action))
         (lsp-llm-edit--end-request action))
       (unless (eql (plist-get failure :code) lsp-llm-edit--cancelled)
         (message "lsp-llm: %s" (plist-get failure :message)))))))

(defun lsp-llm-edit--stop (action)
  "Stop the model, and return non-nil, if it is at work on ACTION."
  (when-let* ((request (cl-shiftf (lsp-llm-edit--action-request action) nil))
              (server (lsp-llm-edit--action-server action)))
    (when (jsonrpc-running-p server)
      (lsp-llm-eglot-cancel-request server request))
    t))

(defun lsp-llm-edit--drop (&optional outcome)
  "Forget the action, and tell the server its OUTCOME, by default \"discarded\"."
  (when-let* ((action (cl-shiftf lsp-llm-edit--action nil)))
    (lsp-llm-edit--stop action)
    (when-let* ((id (plist-get (lsp-llm-edit--action-proposal action) :id)))
      (lsp-llm-edit--send action "lsp-llm.proposal" `(:id ,id :outcome ,(or outcome "discarded"))))))

(defun lsp-llm-edit--close ()
  "Close the window, which drops the action."
  (when-let* ((buffer (get-buffer lsp-llm-edit--buffer)))
    (quit-windows-on buffer)
    (kill-buffer buffer)))

(defun lsp-llm-edit--end-request (action)
  "Go back to the proposal that ACTION's request was to refine, if there is one."
  (setf (lsp-llm-edit--action-request action) nil)
  (if (lsp-llm-edit--action-proposal action) (lsp-llm-edit--draw action) (lsp-llm-edit--close)))

(defun lsp-llm-edit--ask (action argument)
  "Have the model work on ACTION, with the command's ARGUMENT."
  (setf (lsp-llm-edit--action-request action)
        (lsp-llm-edit--send
         action lsp-llm-edit--command `(:preview t ,@argument)
         (pcase-lambda ((and result (map :question :hunks :objection)))
           (setf (lsp-llm-edit--action-request action) nil
                 (lsp-llm-edit--action-proposal action) result)
           (cond (question
                  (lsp-llm-edit--close)
                  (lsp-llm-edit--send action lsp-llm-edit--command argument))
                 ((and (seq-empty-p hunks) (not objection))
                  (lsp-llm-edit--close)
                  (message "lsp-llm: The model proposes no change."))
                 (t (display-buffer (lsp-llm-edit--draw action)))))))
  (pop-to-buffer (lsp-llm-edit--draw action)))

(defun lsp-llm-edit--update (proposal)
  "Show PROPOSAL if it is a newer state of the one on show."
  (when-let* ((action lsp-llm-edit--action)
              ((equal (plist-get proposal :id)
                      (plist-get (lsp-llm-edit--action-proposal action) :id))))
    (setf (lsp-llm-edit--action-proposal action) proposal)
    (lsp-llm-edit--draw action)))

(cl-defmethod eglot-handle-notification (_server (_method (eql lsp-llm/proposal)) &rest proposal)
  "Show PROPOSAL as it is after a change of its file."
  (lsp-llm-edit--update proposal))

(defun lsp-llm-edit--begin (server title argument)
  "Have SERVER run the action with ARGUMENT on the current buffer, under TITLE."
  (lsp-llm-edit--drop)
  (lsp-llm-eglot-send-changes)
  (deactivate-mark)
  (setq lsp-llm-edit--action (make-lsp-llm-edit--action :server server :title title))
  (lsp-llm-edit--ask lsp-llm-edit--action argument))

(defun lsp-llm-edit--execute (execute server command)
  "Preview COMMAND on SERVER if it is an edit of ours, or else call EXECUTE."
  (let ((argument (and (equal (plist-get command :command) lsp-llm-edit--command)
                       (seq-find #'consp (plist-get command :arguments)))))
    (if (or (not argument) (member (plist-get argument :action) '("explain" "ask")))
        (funcall execute server command)
      (lsp-llm-edit--begin
       server (string-remove-prefix "lsp-llm: " (or (plist-get command :title) "Edit")) argument))))

(defun lsp-llm-edit-argument (start end instruction)
  "Return the request to change the code from START to END by INSTRUCTION."
  `(,@(lsp-llm-eglot-document)
    :range (:start ,(lsp-llm-eglot-lsp-position start) :end ,(lsp-llm-eglot-lsp-position end))
    :instruction ,instruction))

(defun lsp-llm-edit-read (prompt)
  "Ask for an instruction with PROMPT."
  (let ((instruction (read-string prompt nil 'lsp-llm-edit-history)))
    (if (string-blank-p instruction) (user-error "Say what to change") instruction)))

;;;; Commands

;;;###autoload
(defun lsp-llm-edit (start end instruction)
  "Have the model change the code from START to END by INSTRUCTION.
That is the region, or else the function at point.  You get a diff to keep."
  (interactive
   (if (and (eglot-managed-p)
            (seq-contains-p (eglot-server-capable :executeCommandProvider :commands)
                            lsp-llm-edit--command))
       (list (or (use-region-beginning) (point)) (or (use-region-end) (point))
             (lsp-llm-edit-read "Edit: "))
     (user-error "This buffer has no lsp-llm server.  Run M-x eglot")))
  (lsp-llm-edit--begin (eglot-current-server) "Edit" (lsp-llm-edit-argument start end instruction)))

(defun lsp-llm-edit--current ()
  "Return the action whose diff is on show."
  (cond ((not lsp-llm-edit--action) (user-error "There is no diff"))
        ((lsp-llm-edit--action-request lsp-llm-edit--action) (user-error "The model is at work"))
        (t lsp-llm-edit--action)))

(defun lsp-llm-edit--newest (action)
  "Return ACTION's proposal for the file as it is now.
The server needs no model for that, so it is soon there."
  (let ((proposal (lsp-llm-edit--action-proposal action)))
    (unless (lsp-llm-edit--target proposal)
      (lsp-llm-edit--update
       (jsonrpc-request (lsp-llm-edit--action-server action) :workspace/executeCommand
                        `(:command "lsp-llm.proposal" :arguments [(:id ,(plist-get proposal :id))]))))
    (lsp-llm-edit--action-proposal action)))

(defun lsp-llm-edit-discard ()
  "Stop the model, or drop the diff."
  (interactive)
  (if (and lsp-llm-edit--action (lsp-llm-edit--stop lsp-llm-edit--action))
      (lsp-llm-edit--end-request lsp-llm-edit--action)
    (lsp-llm-edit--close)))

(defun lsp-llm-edit-keep ()
  "Apply the diff, as one undo step."
  (interactive)
  (pcase-let* (((and proposal (map :edits :objection)) (lsp-llm-edit--newest (lsp-llm-edit--current)))
               (buffer (or (lsp-llm-edit--target proposal)
                           (user-error "Not applied: the code changed meanwhile"))))
    (when (seq-empty-p edits)
      (user-error "Not applied: %s" (or objection "there is no change")))
    (with-current-buffer buffer
      (unless (file-exists-p buffer-file-name)
        (make-directory (file-name-directory buffer-file-name) t)
        (read-only-mode -1)) ; As it is while its folder is missing.
      (lsp-llm-eglot-apply-edits edits)
      (when (eglot-managed-p)
        (lsp-llm-eglot-send-changes)))
    (lsp-llm-edit--drop "kept")
    (lsp-llm-edit--close)
    (pop-to-buffer buffer)))

(defun lsp-llm-edit-refine (instruction)
  "Have the model change its proposal by INSTRUCTION."
  (interactive (and (lsp-llm-edit--current) (list (lsp-llm-edit-read "Refine: "))))
  (let* ((action (lsp-llm-edit--current))
         (id (plist-get (lsp-llm-edit--newest action) :id)))
    (lsp-llm-edit--ask action `(:refine (:id ,id) :instruction ,instruction))))

(provide 'lsp-llm-edit)
;;; lsp-llm-edit.el ends here
