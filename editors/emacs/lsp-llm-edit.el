;;; lsp-llm-edit.el --- Edit by instruction, with a diff to keep  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; `lsp-llm-edit' and lsp-llm's code actions open one window.  It says that the
;; model is at work, and then shows the diff, to keep, discard or refine.

;;; Code:

(require 'cl-lib)
(require 'diff-mode)
(require 'eglot)
(require 'lsp-llm-diff)
(require 'lsp-llm-eglot)
(require 'map)

(defconst lsp-llm-edit--command "lsp-llm.action")
(defconst lsp-llm-edit--buffer "*lsp-llm edit*")
(defconst lsp-llm-edit--cancelled -32800 "LSP's code for a request that was stopped.")
(defconst lsp-llm-edit--changed "the code has changed since the model read it")

(cl-defstruct (lsp-llm-edit--action (:copier nil))
  "What the model was asked, and what came of it."
  server title argument
  (regions nil :documentation "Pairs of markers: the code, and then each diagnostic.")
  (request nil :documentation "The request's id, while the model is at work.")
  (text nil :documentation "The whole proposal.")
  draft objection)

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
  ;; Not `diff-mode' itself, whose keys would apply a diff that was refused.
  (setq-local font-lock-defaults '((("^\\(?:--- \\|\\+\\+\\+ \\|@@ \\).*" . 'diff-header)
                                    ("^-.*\n" . 'diff-removed)
                                    ("^\\+.*\n" . 'diff-added)
                                    ("\\`Refused: .*" . 'warning))
                                   t))
  (add-hook 'kill-buffer-hook #'lsp-llm-edit--drop nil t))

(defun lsp-llm-edit--draw (action)
  "Show how ACTION stands, and return the buffer."
  (pcase-let (((cl-struct lsp-llm-edit--action title request draft objection) action)
              (inhibit-read-only t))
    (with-current-buffer (get-buffer-create lsp-llm-edit--buffer)
      (lsp-llm-edit-mode)
      (erase-buffer)
      (save-excursion
        (when objection (insert (format "Refused: %s.\n\n" objection)))
        (when draft (insert (lsp-llm-draft-diff draft))))
      (setq header-line-format
            (concat " " (string-replace "%" "%%" title) ": "
                    (substitute-command-keys
                     (if request
                         "working… \\[lsp-llm-edit-discard] stops"
                       (concat (unless objection "\\[lsp-llm-edit-keep] keeps, ")
                               "\\[lsp-llm-edit-discard] discards, \\[lsp-llm-edit-refine] refines")))))
      (current-buffer))))

(defun lsp-llm-edit--show (action)
  "Show ACTION's result in a window, from its objection or its first change."
  (with-current-buffer (lsp-llm-edit--draw action)
    (when-let* ((window (display-buffer (current-buffer)))
                ((not (lsp-llm-edit--action-objection action)))
                ((re-search-forward "^@@" nil t))
                ((re-search-forward "^[-+]" nil t)))
      (set-window-point window (pos-bol)))))

(defun lsp-llm-edit--drop ()
  "Forget the action, and stop it if it is at work."
  (remove-hook 'post-command-hook #'lsp-llm-edit--send-changes)
  (when-let* ((action (cl-shiftf lsp-llm-edit--action nil))
              (request (lsp-llm-edit--action-request action))
              (server (lsp-llm-edit--action-server action))
              ((jsonrpc-running-p server)))
    (lsp-llm-eglot-cancel-request server request)))

;;;; Asking

(defun lsp-llm-edit--send-changes ()
  "Keep the server's text current, since its edits will be for that text."
  (when (eglot-managed-p)
    (lsp-llm-eglot-send-changes)))

(defun lsp-llm-edit--draft (result)
  "Return RESULT's edits as a draft, unless they are for a text that has gone."
  (pcase-let (((map :uri :version :range :edits) result))
    ;; A missing folder is made when the tests are kept.
    (with-current-buffer (find-file-noselect (eglot-uri-to-path uri) t)
      (when (if version (equal version (lsp-llm-eglot-version)) (not (buffer-modified-p)))
        (lsp-llm-draft-create range edits)))))

(defun lsp-llm-edit--finish (action result)
  "Show RESULT, which is the server's answer to ACTION."
  (pcase-let (((map :question :text :edits :objection) result))
    (cond
     (question
      (lsp-llm-edit-discard)
      (jsonrpc-async-request
       (lsp-llm-edit--action-server action) :workspace/executeCommand
       `(:command ,lsp-llm-edit--command :arguments [,(lsp-llm-edit--action-argument action)])))
     ((and (seq-empty-p edits) (not objection))
      (lsp-llm-edit-discard)
      (message "lsp-llm: The model proposes no change."))
     (t
      (let ((draft (and (not (seq-empty-p edits)) (lsp-llm-edit--draft result))))
        (setf (lsp-llm-edit--action-text action) text
              (lsp-llm-edit--action-draft action) draft
              (lsp-llm-edit--action-objection action)
              (or objection (and (not draft) lsp-llm-edit--changed)))
        (lsp-llm-edit--show action))))))

(defun lsp-llm-edit--fail (_action failure)
  "Close the window, and tell the user of FAILURE."
  (lsp-llm-edit-discard)
  (unless (eql (plist-get failure :code) lsp-llm-edit--cancelled)
    (message "lsp-llm: %s" (plist-get failure :message))))

(defun lsp-llm-edit--begin (server title argument)
  "Have SERVER run the action with ARGUMENT on the current buffer, under TITLE."
  (lsp-llm-edit--drop)
  (lsp-llm-eglot-send-changes)
  (let ((action (make-lsp-llm-edit--action
                 :server server :title title :argument argument
                 :regions (seq-map (lambda (range) (eglot-range-region range 'markers))
                                   (vconcat (list (plist-get argument :range))
                                            (plist-get argument :faults))))))
    (cl-flet ((then (handle)
                (lambda (reply)
                  (when (eq action lsp-llm-edit--action)
                    (remove-hook 'post-command-hook #'lsp-llm-edit--send-changes)
                    (setf (lsp-llm-edit--action-request action) nil)
                    (funcall handle action reply)))))
      (setf lsp-llm-edit--action action
            (lsp-llm-edit--action-request action)
            (lsp-llm-eglot-start-request
             server :workspace/executeCommand
             `(:command ,lsp-llm-edit--command :arguments [(:preview t ,@argument)])
             (then #'lsp-llm-edit--finish) (then #'lsp-llm-edit--fail))))
    (add-hook 'post-command-hook #'lsp-llm-edit--send-changes)
    (deactivate-mark)
    (pop-to-buffer (lsp-llm-edit--draw action))))

(defun lsp-llm-edit--execute (execute server command)
  "Preview COMMAND on SERVER if it is an edit of ours, or else call EXECUTE."
  (let ((argument (and (equal (plist-get command :command) lsp-llm-edit--command)
                       (seq-find #'consp (plist-get command :arguments)))))
    (if (or (not argument) (member (plist-get argument :action) '("explain" "ask")))
        (funcall execute server command)
      (lsp-llm-edit--begin
       server (string-remove-prefix "lsp-llm: " (or (plist-get command :title) "Edit")) argument))))

(defun lsp-llm-edit--range (region)
  "Return REGION, a pair of positions, as an LSP range."
  (list :start (lsp-llm-eglot-lsp-position (car region))
        :end (lsp-llm-eglot-lsp-position (cdr region))))

(defun lsp-llm-edit--read (prompt)
  "Ask for an instruction with PROMPT."
  (let ((instruction (read-string prompt nil 'lsp-llm-edit-history)))
    (if (string-blank-p instruction) (user-error "Say what to change") instruction)))

;;;; Commands

;;;###autoload
(defun lsp-llm-edit (start end instruction)
  "Have the model change the code from START to END as INSTRUCTION says.
That is the region, or else the function at point.  You get a diff to keep."
  (interactive
   (if (and (eglot-managed-p)
            (seq-contains-p (eglot-server-capable :executeCommandProvider :commands)
                            lsp-llm-edit--command))
       (list (or (use-region-beginning) (point)) (or (use-region-end) (point))
             (lsp-llm-edit--read "Edit: "))
     (user-error "lsp-llm is not running in this buffer.  Run M-x eglot")))
  (lsp-llm-edit--begin
   (eglot-current-server) "Edit"
   `(:action "rewrite" ,@(lsp-llm-eglot-document)
             :range ,(lsp-llm-edit--range (cons start end)) :instruction ,instruction)))

(defun lsp-llm-edit--current ()
  "Return the action whose diff is on show."
  (cond ((not lsp-llm-edit--action) (user-error "There is no diff"))
        ((lsp-llm-edit--action-request lsp-llm-edit--action) (user-error "The model is at work"))
        (t lsp-llm-edit--action)))

(defun lsp-llm-edit-discard ()
  "Stop the action, or drop its diff."
  (interactive)
  (when-let* ((buffer (get-buffer lsp-llm-edit--buffer)))
    (quit-windows-on buffer)
    (kill-buffer buffer)))

(defun lsp-llm-edit-keep ()
  "Apply the diff, as one undo step."
  (interactive)
  (pcase-let (((cl-struct lsp-llm-edit--action draft objection) (lsp-llm-edit--current)))
    (when objection
      (user-error "Refused: %s" objection))
    (let ((buffer (or (lsp-llm-draft-apply draft)
                      (user-error "Not applied: %s" lsp-llm-edit--changed))))
      (lsp-llm-edit-discard)
      (pop-to-buffer buffer)
      (unless (file-exists-p buffer-file-name)
        (make-directory (file-name-directory buffer-file-name) t)))))

(defun lsp-llm-edit-refine (instruction)
  "Have the model change its proposal as INSTRUCTION says."
  (interactive (and (lsp-llm-edit--current) (list (lsp-llm-edit--read "Refine: "))))
  (pcase-let (((cl-struct lsp-llm-edit--action server title argument regions text)
               (lsp-llm-edit--current)))
    (with-current-buffer (or (marker-buffer (caar regions)) (user-error "The file was closed"))
      (let ((ranges (mapcar #'lsp-llm-edit--range regions)))
        (lsp-llm-edit--begin
         server title
         (map-merge 'plist argument
                    (list :range (car ranges) :faults (vconcat (cdr ranges)) :version nil
                          :instruction instruction
                          :refine (list :text text
                                        :instruction (or (plist-get argument :instruction) "")))))))))

(provide 'lsp-llm-edit)
;;; lsp-llm-edit.el ends here
