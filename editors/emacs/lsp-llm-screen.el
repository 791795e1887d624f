;;; lsp-llm-screen.el --- What is drawn in the text, and its keys  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; One thing is on show at a time: a completion popup, or else ghost text, or else a
;; next edit.  Its keys are bound only meanwhile.  Everything is erased before a command
;; and drawn again after it, so that no command meets our overlays.

;;; Code:

(require 'cl-lib)
(require 'lsp-llm-eglot)
(require 'lsp-llm-server)

(defface lsp-llm-note '((t :inherit font-lock-comment-face))
  "Face for notes at the end of a line, such as [2/3]."
  :group 'lsp-llm)

(defcustom lsp-llm-inhibit-functions nil
  "While one of these functions returns non-nil, nothing is drawn in the text."
  :type 'hook
  :group 'lsp-llm)

(defconst lsp-llm-screen--retry-seconds 0.01)
(defconst lsp-llm-screen--popup-hooks
  '(completion-in-region-mode-hook company-completion-started-hook company-after-completion-hook)
  "The hooks that run as a popup opens or closes.  Corfu runs the first.")

(defvar-local lsp-llm-screen-draw-functions nil
  "Tried in order, until one draws something and returns the keymap for it.")

(defvar lsp-llm-screen--overlays nil)
(defvar lsp-llm-screen--buffer nil "The buffer that something is drawn in.")
(defvar-local lsp-llm-screen--keys nil "An entry of `emulation-mode-map-alists'.")

;;;; Places

(defun lsp-llm-screen-place ()
  "Return a value that stays `equal' while point and the text stay as they are."
  (list (current-buffer) (buffer-chars-modified-tick) (point)))

(defun lsp-llm-screen-at-p (place)
  "Return non-nil if the user is still at PLACE."
  (with-current-buffer (window-buffer)
    (equal place (lsp-llm-screen-place))))

;;;; Drawing

(defun lsp-llm-screen-overlay (start end &rest properties)
  "Draw from START to END with PROPERTIES, in the selected window."
  (let ((overlay (make-overlay start end)))
    (cl-loop for (name value) on `(window ,(selected-window) ,@properties) by #'cddr
             do (overlay-put overlay name value))
    (push overlay lsp-llm-screen--overlays)))

(defun lsp-llm-screen--string (position property string)
  "Draw STRING at POSITION as an overlay's PROPERTY, after a cursor that is there."
  (let ((string (concat (and (string-prefix-p "\n" string) " ") string)))
    (unless (seq-some (lambda (each)
                        (and (eql (overlay-start each) position)
                             (not (seq-empty-p (overlay-get each 'after-string)))))
                      lsp-llm-screen--overlays)
      (put-text-property 0 (min 1 (length string)) 'cursor t string))
    (lsp-llm-screen-overlay position position property string)))

(defun lsp-llm-screen-text (position text face)
  "Draw TEXT in FACE as if it were inserted at POSITION."
  (lsp-llm-screen--string position 'after-string (propertize text 'face face)))

(defun lsp-llm-screen-note (position text)
  "Draw TEXT in brackets at the end of POSITION's line."
  (lsp-llm-screen--string
   (save-excursion (goto-char position) (pos-eol))
   'before-string ; Emacs draws it after the `after-string's of the same place.
   (propertize (format " [%s]" (replace-regexp-in-string "[[:cntrl:]]+" " " text))
               'face 'lsp-llm-note)))

(defun lsp-llm-screen-erase (&rest _)
  "Take what is on show off the screen, and give its keys back."
  (mapc #'delete-overlay (cl-shiftf lsp-llm-screen--overlays nil))
  (when (buffer-live-p lsp-llm-screen--buffer)
    (with-current-buffer (cl-shiftf lsp-llm-screen--buffer nil)
      (setq lsp-llm-screen--keys nil))))

(defun lsp-llm-screen--has-room-p ()
  "Return non-nil unless something else needs the keys, or the text cannot change."
  (not (or buffer-read-only isearch-mode defining-kbd-macro executing-kbd-macro
           completion-in-region-mode
           (bound-and-true-p company-candidates)
           (and (fboundp 'yas-active-snippets) (yas-active-snippets))
           (run-hook-with-args-until-success 'lsp-llm-inhibit-functions))))

(defun lsp-llm-screen-redraw (&rest _)
  "Draw what there is to show in the selected window."
  (lsp-llm-screen-erase)
  (with-current-buffer (window-buffer)
    (when-let* ((lsp-llm-screen-draw-functions)
                ((lsp-llm-screen--has-room-p))
                (keymap (run-hook-with-args-until-success 'lsp-llm-screen-draw-functions)))
      (setq lsp-llm-screen--buffer (current-buffer)
            lsp-llm-screen--keys `((t . ,keymap)))
      (lsp-llm-screen--hide-preview))))

(defun lsp-llm-screen--hide-preview ()
  "Hide the text of `completion-preview-mode' while TAB would take ours."
  (when (and lsp-llm-screen--keys
             (bound-and-true-p completion-preview-active-mode)
             (fboundp 'completion-preview-active-mode))
    (completion-preview-active-mode -1)))

;;;; Replies

(defun lsp-llm-screen-update (function)
  "Call FUNCTION and show the result, once no key is waiting.
Such a key was pressed for what is on the screen now."
  (if (input-pending-p)
      (run-with-timer lsp-llm-screen--retry-seconds nil #'lsp-llm-screen-update function)
    (funcall function)
    (lsp-llm-screen-redraw)
    (redisplay)))

(defun lsp-llm-screen-visit (server function)
  "Call FUNCTION in the user's buffer, if that is one of SERVER's."
  ;; A timer, because Eglot binds the current server while it handles a message.
  (run-with-timer 0 nil (lambda ()
                          (with-current-buffer (window-buffer)
                            (when (and (eglot-managed-p) (eq server (eglot-current-server)))
                              (funcall function))))))

(defun lsp-llm-screen-request (method params on-result)
  "Ask the server for METHOD at point, with further PARAMS.
ON-RESULT gets the result, or nil after an error, in this buffer."
  (let* ((buffer (current-buffer))
         (update (lambda (result)
                   (lsp-llm-screen-update (lambda ()
                                            (when (buffer-live-p buffer)
                                              (with-current-buffer buffer
                                                (funcall on-result result))))))))
    (lsp-llm-eglot-send-changes)
    (lsp-llm-eglot-start-request (eglot-current-server) method (append (lsp-llm-eglot-position) params)
                                 update (lambda (_) (funcall update nil)))))

(defun lsp-llm-screen--redraw-soon (&rest _)
  "Draw again once the redisplay that has scrolled a window is over."
  (run-with-timer 0 nil #'lsp-llm-screen-update #'ignore))

;;;; The mode

(defun lsp-llm-screen-hooks (on &rest entries)
  "Add ENTRIES to the buffer's hooks if ON is non-nil, and otherwise remove them.
Each is a list of a hook, a function and optionally a depth."
  (pcase-dolist (`(,hook ,function ,depth) entries)
    (if on (add-hook hook function depth t) (remove-hook hook function t))))

(define-minor-mode lsp-llm-screen-mode
  "Draw what lsp-llm proposes in this buffer."
  :interactive nil
  (lsp-llm-screen-erase)
  (apply #'lsp-llm-screen-hooks lsp-llm-screen-mode
         '(after-change-functions lsp-llm-screen-erase)
         ;; Early, since a later function may wait for completions.
         '(post-command-hook lsp-llm-screen-redraw -80)
         '(window-scroll-functions lsp-llm-screen--redraw-soon)
         '(completion-preview-active-mode-hook lsp-llm-screen--hide-preview)
         (mapcar (lambda (hook) (list hook #'lsp-llm-screen-redraw)) lsp-llm-screen--popup-hooks))
  (when lsp-llm-screen-mode
    ;; Not in the buffer's own hook, which a click in another window does not run.
    (add-hook 'pre-command-hook #'lsp-llm-screen-erase)
    (add-to-list 'emulation-mode-map-alists 'lsp-llm-screen--keys)))

(provide 'lsp-llm-screen)
;;; lsp-llm-screen.el ends here
