;;; lsp-llm-next-edit.el --- Next edits, drawn in place  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Asks for a next edit after each change.  One that is in view shows with the old text
;; struck out, and TAB takes it.  Any other shows as a note at point, and TAB goes to it.

;;; Code:

(require 'cl-lib)
(require 'delsel)
(require 'diff-mode)
(require 'lsp-llm-eglot)
(require 'lsp-llm-ghost)
(require 'lsp-llm-screen)
(require 'lsp-llm-server)
(require 'map)
(require 'track-changes)
(require 'xref)

(defcustom lsp-llm-draw-next-edits t
  "Whether a next edit is drawn in the text.  If nil, it is a Flymake note.
Set it before Eglot starts."
  :type 'boolean
  :group 'lsp-llm)

(defface lsp-llm-old '((t :inherit diff-removed :strike-through t :extend nil))
  "Face for the text that a next edit removes."
  :group 'lsp-llm)

(defface lsp-llm-new '((t :inherit diff-added :extend nil))
  "Face for the text that a next edit adds."
  :group 'lsp-llm)

(defvar-keymap lsp-llm-next-edit-map
  :doc "The keys while a next edit is on show."
  "<tab>" #'lsp-llm-go-or-take-edit
  "TAB" #'lsp-llm-go-or-take-edit
  "C-g" #'lsp-llm-dismiss-edit)

(defconst lsp-llm-next-edit--pause-seconds 0.2)

(cl-defstruct (lsp-llm-next-edit--proposal (:conc-name lsp-llm-next-edit--) (:copier nil))
  "A next edit, and the texts that it was made for."
  (edit nil :documentation "As the server sent it.")
  file
  (server (eglot-current-server))
  (move-to-column eglot-move-to-linepos-function :documentation "For the server's encoding.")
  (ticks nil :documentation "An alist of buffers and the states of their texts.")
  (in-place nil :documentation "Whether it was last drawn itself, and not as a note."))

(defvar lsp-llm-next-edit--pending nil)
(defvar lsp-llm-next-edit--request nil "Stands for the request whose answer is wanted.")
(defvar lsp-llm-next-edit--timer nil)
(defvar lsp-llm-next-edit--placeholder nil "The place of point while a placeholder is selected.")

;;;; The proposal

(defun lsp-llm-next-edit--region (proposal &optional range)
  "Return the start and end of RANGE, by default PROPOSAL's, in the current buffer."
  (let ((eglot-move-to-linepos-function (lsp-llm-next-edit--move-to-column proposal)))
    (eglot-range-region (or range (plist-get (lsp-llm-next-edit--edit proposal) :range)))))

(defun lsp-llm-next-edit--buffer (proposal)
  "Return the buffer that PROPOSAL is for, if its file is open."
  (let ((file (lsp-llm-next-edit--file proposal)))
    (or (get-file-buffer file) (find-buffer-visiting file))))

(defun lsp-llm-next-edit--jump-p (proposal)
  "Return non-nil if PROPOSAL only leads to a place, with no change."
  (pcase-let (((map :old :text) (lsp-llm-next-edit--edit proposal)))
    (equal old text)))

(defun lsp-llm-next-edit--fits-p (proposal)
  "Return non-nil if the texts are still those that PROPOSAL was made for."
  (and (jsonrpc-running-p (lsp-llm-next-edit--server proposal))
       (cl-loop for (buffer . tick) in (lsp-llm-next-edit--ticks proposal)
                always (and (buffer-live-p buffer) (= tick (buffer-chars-modified-tick buffer))))
       (if-let* ((buffer (lsp-llm-next-edit--buffer proposal)))
           (with-current-buffer buffer
             (pcase-let ((`(,start . ,end) (lsp-llm-next-edit--region proposal)))
               (equal (without-restriction (buffer-substring-no-properties start end))
                      (plist-get (lsp-llm-next-edit--edit proposal) :old))))
         t))) ; It is checked again once the user has gone there.

(defun lsp-llm-next-edit--current ()
  "Return the pending proposal, after dropping it if it no longer fits."
  (setq lsp-llm-next-edit--pending
        (and lsp-llm-next-edit--pending
             (lsp-llm-next-edit--fits-p lsp-llm-next-edit--pending)
             lsp-llm-next-edit--pending)))

(defun lsp-llm-next-edit--propose (edit)
  "Return a proposal of EDIT from this buffer, unless it is for an older text."
  (pcase-let* (((map :uri :version) (plist-get edit :textDocument))
               (proposal (make-lsp-llm-next-edit--proposal :edit edit :file (eglot-uri-to-path uri)))
               (target (lsp-llm-next-edit--buffer proposal)))
    (setf (lsp-llm-next-edit--ticks proposal)
          (mapcar (lambda (buffer) (cons buffer (buffer-chars-modified-tick buffer)))
                  (remq nil (list (current-buffer) target))))
    (and (or (not version)
             (and target (eql version (with-current-buffer target (lsp-llm-eglot-version)))))
         proposal)))

;;;; Drawing

(defun lsp-llm-next-edit--in-view-p (start end)
  "Return non-nil if the text from START to END is in view, or point is at it."
  (and (<= (point-min) start end (point-max))
       (or (= (point) start)
           (and (not (invisible-p start))
                (pos-visible-in-window-p start)
                (pos-visible-in-window-p end)))))

(defun lsp-llm-next-edit--draw-lines (start end text)
  "Strike out the lines from START to END that differ in TEXT, and draw the new."
  (let* ((from (save-excursion (goto-char start) (pos-bol)))
         (to (save-excursion (goto-char end) (pos-eol)))
         (old (split-string (buffer-substring-no-properties from to) "\n"))
         (new (split-string (concat (buffer-substring-no-properties from start) text
                                    (buffer-substring-no-properties end to))
                            "\n")))
    (while (and old new (equal (last old) (last new)))
      (cl-decf to (1+ (length (car (last old)))))
      (setq old (butlast old) new (butlast new)))
    (while (and old new (equal (car old) (car new)))
      (cl-incf from (1+ (length (pop old))))
      (pop new))
    (when old
      (lsp-llm-screen-overlay from to 'face 'lsp-llm-old))
    (when new
      ;; At the start of the next line, if there is one, so that they come after a note.
      (let ((lines (propertize (string-join new "\n") 'face 'lsp-llm-new)))
        (if (< to (point-max))
            (lsp-llm-screen-overlay (1+ to) (1+ to) 'after-string (concat lines "\n"))
          (lsp-llm-screen-text to (concat "\n" lines) 'lsp-llm-new))))))

(defun lsp-llm-next-edit--whereabouts (proposal)
  "Return the line of PROPOSAL, and its file if that is another."
  (let ((line (map-nested-elt (lsp-llm-next-edit--edit proposal) '(:range :start :line))))
    (concat (unless (eq (lsp-llm-next-edit--buffer proposal) (current-buffer))
              (concat (file-relative-name (lsp-llm-next-edit--file proposal)) ", "))
            (format "line %d" (1+ line)))))

(defun lsp-llm-next-edit--draw ()
  "Draw the pending proposal, and return its keymap if there is one."
  (when-let* ((proposal (lsp-llm-next-edit--current))
              ((eq (lsp-llm-next-edit--server proposal) (eglot-current-server)))
              ((or (not (use-region-p)) (lsp-llm-screen-at-p lsp-llm-next-edit--placeholder))))
    (pcase-let* (((map :old :text :message) (lsp-llm-next-edit--edit proposal))
                 (is-jump (lsp-llm-next-edit--jump-p proposal))
                 (`(,start . ,end) (and (eq (lsp-llm-next-edit--buffer proposal) (current-buffer))
                                        (lsp-llm-next-edit--region proposal)))
                 (in-place (and start (not is-jump) (lsp-llm-next-edit--in-view-p start end)))
                 (key (where-is-internal #'lsp-llm-go-or-take-edit (list lsp-llm-next-edit-map) t)))
      (setf (lsp-llm-next-edit--in-place proposal) in-place)
      (cond ((not in-place))
            ((string-search "\n" (concat old text)) (lsp-llm-next-edit--draw-lines start end text))
            (t (lsp-llm-screen-overlay start end 'face 'lsp-llm-old)
               (lsp-llm-screen-text end text 'lsp-llm-new)))
      (lsp-llm-screen-note
       (if in-place start (point))
       (concat (if key (key-description key) "M-x lsp-llm-next-edit")
               (unless in-place
                 (concat (if is-jump ": go to " ": next edit in ")
                         (lsp-llm-next-edit--whereabouts proposal)))
               (and message (concat " · " message)))))
    lsp-llm-next-edit-map))

;;;; Asking

(defun lsp-llm-next-edit--ask ()
  "Ask for the next edit from where the user is."
  (with-current-buffer (window-buffer)
    (when (bound-and-true-p lsp-llm-next-edit-mode)
      (let ((request (setq lsp-llm-next-edit--request (lsp-llm-screen-place))))
        (lsp-llm-screen-request
         :textDocument/copilotInlineEdit nil
         (lambda (result)
           (when (and (eq request lsp-llm-next-edit--request)
                      (equal (butlast request) (butlast (lsp-llm-screen-place))))
             (setq lsp-llm-next-edit--pending
                   (when-let* ((edit (seq-find #'consp (plist-get result :edits))))
                     (lsp-llm-next-edit--propose edit))))))))))

(defun lsp-llm-next-edit--ask-soon (&rest _)
  "Ask once the user pauses."
  (when lsp-llm-next-edit--timer
    (cancel-timer lsp-llm-next-edit--timer))
  (setq lsp-llm-next-edit--timer
        (run-with-timer lsp-llm-next-edit--pause-seconds nil
                        (lambda ()
                          ;; An input method is half-way through a character.
                          (if (with-current-buffer (window-buffer) (track-changes-inconsistent-state-p))
                              (lsp-llm-next-edit--ask-soon)
                            (lsp-llm-next-edit--ask))))))

(cl-defmethod eglot-handle-notification (server (_method (eql lsp-llm/nextEditReady)) &rest _)
  "Ask SERVER again, since it has heard of new errors."
  (lsp-llm-screen-visit server #'lsp-llm-next-edit--ask-soon))

(defun lsp-llm-next-edit--type-over-placeholder ()
  "Have typing replace a placeholder, even without `delete-selection-mode'."
  (when (lsp-llm-screen-at-p lsp-llm-next-edit--placeholder)
    (let ((delete-selection-mode t))
      (delete-selection-pre-hook))
    (unless (use-region-p)
      (setq lsp-llm-next-edit--placeholder nil))))

(define-minor-mode lsp-llm-next-edit-mode
  "Draw lsp-llm's next edits in this buffer."
  :interactive nil
  (lsp-llm-screen-hooks lsp-llm-next-edit-mode
                        '(after-change-functions lsp-llm-next-edit--ask-soon)
                        '(pre-command-hook lsp-llm-next-edit--type-over-placeholder)
                        '(lsp-llm-screen-draw-functions lsp-llm-next-edit--draw)))

;;;; Commands

(defun lsp-llm-next-edit--go (proposal)
  "Take point to PROPOSAL, so that \\[xref-go-back] leads back."
  (deactivate-mark)
  (xref-push-marker-stack)
  (pop-to-buffer (or (lsp-llm-next-edit--buffer proposal)
                     (find-file-noselect (lsp-llm-next-edit--file proposal)))
                 '((display-buffer-reuse-window display-buffer-same-window)))
  (unless (lsp-llm-next-edit--current)
    (user-error "The next edit no longer fits the text"))
  (pcase-let ((`(,start . ,end) (lsp-llm-next-edit--region proposal)))
    (unless (<= (point-min) start end (point-max))
      (widen))
    (goto-char start))
  (dolist (overlay (overlays-at (point)))
    (when-let* ((unfold (overlay-get overlay 'isearch-open-invisible)))
      (funcall unfold overlay)))
  (recenter))

(defun lsp-llm-next-edit--take (proposal)
  "Make PROPOSAL in the current buffer as one undo step, and ask for the next."
  (pcase-let (((and edit (map :text :selection)) (lsp-llm-next-edit--edit proposal))
              (`(,start . ,end) (lsp-llm-next-edit--region proposal)))
    (deactivate-mark)
    (unless (lsp-llm-next-edit--jump-p proposal)
      (atomic-change-group
        (goto-char start)
        (delete-region start end)
        (insert text)))
    (when selection
      (pcase-let ((`(,start . ,end) (lsp-llm-next-edit--region proposal selection)))
        (goto-char end)
        (push-mark start t)
        ;; As after a shifted motion, so that any other motion ends the selection.
        (setq-local transient-mark-mode (cons 'only transient-mark-mode))
        (activate-mark)
        (setq deactivate-mark nil
              lsp-llm-next-edit--placeholder (lsp-llm-screen-place))))
    (setq lsp-llm-next-edit--pending nil
          lsp-llm-next-edit--request nil)
    (lsp-llm--credit edit)
    (lsp-llm-dismiss) ; Ghost text would take the next TAB.
    (lsp-llm-next-edit--ask-soon)))

(defun lsp-llm-go-or-take-edit ()
  "Take the next edit if it is in view, and otherwise go to it."
  (interactive)
  (let ((proposal (or (lsp-llm-next-edit--current) (user-error "There is no next edit"))))
    (if (lsp-llm-next-edit--in-place proposal)
        (lsp-llm-next-edit--take proposal)
      (lsp-llm-next-edit--go proposal)
      (when (lsp-llm-next-edit--jump-p proposal)
        (lsp-llm-next-edit--take proposal)))))

;;;###autoload
(defun lsp-llm-next-edit ()
  "Make the next edit, wherever it is."
  (interactive)
  (if-let* ((proposal (lsp-llm-next-edit--current)))
      (progn (lsp-llm-next-edit--go proposal)
             (lsp-llm-next-edit--take proposal))
    (lsp-llm--execute "lsp-llm.nextEdit")))

;;;###autoload
(defun lsp-llm-dismiss-edit ()
  "Turn down the next edit, so that it does not come back."
  (interactive)
  (let ((proposal (cl-shiftf lsp-llm-next-edit--pending nil)))
    (setq lsp-llm-next-edit--request nil)
    (deactivate-mark)
    (lsp-llm--execute "lsp-llm.dismissEdit"
                      (and proposal `(:id ,(plist-get (lsp-llm-next-edit--edit proposal) :id))))))

(provide 'lsp-llm-next-edit)
;;; lsp-llm-next-edit.el ends here
