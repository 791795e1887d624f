;;; lsp-llm-diff.el --- A model's edits, as a diff and as a change  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; A draft holds LSP edits to a buffer, and follows their text while the rest of
;; the buffer changes.  Its diff is made here, since Windows has no diff program.

;;; Code:

(require 'cl-lib)
(require 'eglot)

(cl-defstruct (lsp-llm-draft (:constructor lsp-llm-draft--make) (:copier nil))
  "Edits to some whole lines of a buffer."
  (start nil :documentation "A marker at the start of the lines.")
  (old nil :documentation "Their text when the edits were made for it.")
  (edits nil :documentation "A list of (FROM TO TEXT) in order, with offsets in `old'."))

(defun lsp-llm-draft-create (range edits)
  "Return a draft of EDITS to the current buffer.
They are LSP TextEdits in order, within RANGE, the code that the model rewrote."
  (save-excursion
    (without-restriction
      (let* ((regions (seq-map (lambda (edit) (eglot-range-region (plist-get edit :range))) edits))
             (whole (eglot-range-region range))
             (start (progn (goto-char (car whole)) (pos-bol)))
             (end (progn (goto-char (cdr whole)) (pos-bol 2))))
        (lsp-llm-draft--make
         :start (copy-marker start t)
         :old (buffer-substring-no-properties start end)
         :edits (seq-mapn (lambda (region edit)
                            (list (- (car region) start) (- (cdr region) start)
                                  (string-replace "\r\n" "\n" (plist-get edit :newText))))
                          regions edits))))))

(defun lsp-llm-draft-apply (draft)
  "Make DRAFT's edits as one undo step, and return their buffer.
If the lines have changed, do nothing and return nil."
  (when-let* ((buffer (marker-buffer (lsp-llm-draft-start draft))))
    (with-current-buffer buffer
      (without-restriction
        (let* ((start (marker-position (lsp-llm-draft-start draft)))
               (old (lsp-llm-draft-old draft))
               (end (+ start (length old))))
          (when (and (<= end (point-max))
                     (equal old (buffer-substring-no-properties start end))
                     (save-excursion (goto-char start) (bolp)))
            (undo-boundary)
            (save-excursion
              (atomic-change-group
                (pcase-dolist (`(,from ,to ,text) (reverse (lsp-llm-draft-edits draft)))
                  (goto-char (+ start from))
                  (delete-char (- to from))
                  (insert text))))
            (undo-boundary)
            buffer))))))

(defun lsp-llm-draft--new (draft)
  "Return the text of DRAFT's lines after its edits."
  (let ((text (lsp-llm-draft-old draft)))
    (pcase-dolist (`(,from ,to ,new) (reverse (lsp-llm-draft-edits draft)))
      (setq text (concat (substring text 0 from) new (substring text to))))
    text))

(defun lsp-llm-diff--lines (text)
  "Return the lines of TEXT."
  (and (not (string-empty-p text))
       (split-string (string-remove-suffix "\n" text) "\n")))

(defun lsp-llm-diff--marked (old new)
  "Return the lines of OLD and NEW, each after a space, a minus or a plus.
They meet again at the first old line that is not blank and is still to come."
  (let (marked)
    (while (or old new)
      (let ((ahead (and old (not (string-blank-p (car old))) (member (car old) new))))
        (push (cond ((and old new (equal (car old) (car new))) (pop new) (concat " " (pop old)))
                    ((or ahead (not old)) (concat "+" (pop new)))
                    (t (concat "-" (pop old))))
              marked)))
    (nreverse marked)))

(defun lsp-llm-draft-diff (draft)
  "Return DRAFT as a unified diff."
  (with-current-buffer (marker-buffer (lsp-llm-draft-start draft))
    (let ((name (file-name-nondirectory buffer-file-name))
          (line (line-number-at-pos (lsp-llm-draft-start draft) t))
          (old (lsp-llm-diff--lines (lsp-llm-draft-old draft)))
          (new (lsp-llm-diff--lines (lsp-llm-draft--new draft))))
      (format "--- %s\n+++ %s\n@@ -%d,%d +%d,%d @@\n%s\n"
              name name line (length old) line (length new)
              (string-join (lsp-llm-diff--marked old new) "\n")))))

(provide 'lsp-llm-diff)
;;; lsp-llm-diff.el ends here
