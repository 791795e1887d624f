;;; lsp-llm-ghost.el --- Suggestions as ghost text  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Asks for a suggestion after each command that changes the text, and follows it while
;; the user types through it.  Moving point asks for none, so TAB then indents as usual.

;;; Code:

(require 'cl-lib)
(require 'lsp-llm-eglot)
(require 'lsp-llm-screen)
(require 'lsp-llm-server)

(defcustom lsp-llm-ghost-text t
  "Whether suggestions are drawn at point.  If nil, they are only completions.
Set it before Eglot starts."
  :type 'boolean
  :group 'lsp-llm)

(defface lsp-llm-ghost '((t :inherit shadow))
  "Face for a suggestion."
  :group 'lsp-llm)

(defvar-keymap lsp-llm-suggestion-map
  :doc "The keys while a suggestion is on show."
  "TAB" #'lsp-llm-accept
  "<tab>" #'lsp-llm-accept
  "M-<right>" #'lsp-llm-accept-word
  "M-<down>" #'lsp-llm-accept-line
  "M-n" #'lsp-llm-next-suggestion
  "M-p" #'lsp-llm-previous-suggestion
  "C-g" #'lsp-llm-dismiss)

(defvar-keymap lsp-llm-ghost--note-map "C-g" #'lsp-llm-dismiss)

(defconst lsp-llm-ghost--invoked 1 "LSP's trigger kind for a request that the user made.")
(defconst lsp-llm-ghost--automatic 2)
(defconst lsp-llm-ghost--invocations-for-all 2
  "The first invoked request gets one suggestion, and the second its alternatives.")

(cl-defstruct (lsp-llm-ghost--offer (:conc-name lsp-llm-ghost--) (:copier nil))
  "What is on offer at one place."
  (place (lsp-llm-screen-place))
  (start (point))
  (tail (buffer-substring-no-properties (point) (pos-eol)))
  (items nil :documentation "LSP's items, with the text that is left to insert.")
  (index 0 :documentation "Of the item on show.")
  (chosen nil :documentation "Whether the user asked for the items.")
  (invocations 0 :documentation "How many of the user's requests were answered here.")
  (state nil :documentation "`waiting' for such a request, or `quiet' after a dismissal."))

(defvar-local lsp-llm-ghost--offer nil)
(defvar-local lsp-llm-ghost--tick nil "The state of the text before the running command.")

;;;; The offer

(defun lsp-llm-ghost--text (item)
  "Return what is left to insert of ITEM."
  (plist-get item :insertText))

(defun lsp-llm-ghost--here ()
  "Return the offer, if it is for point and the text as they are."
  (and lsp-llm-ghost--offer
       (equal (lsp-llm-ghost--place lsp-llm-ghost--offer) (lsp-llm-screen-place))
       lsp-llm-ghost--offer))

(defun lsp-llm-ghost--shown (offer)
  "Return the item of OFFER that is on show."
  (and offer (nth (lsp-llm-ghost--index offer) (lsp-llm-ghost--items offer))))

(defun lsp-llm-ghost--followed (old)
  "Return an offer at point, with the rest of each item of OLD that was typed into."
  (let ((new (make-lsp-llm-ghost--offer)))
    (when (and old
               (< (1- (point-min)) (lsp-llm-ghost--start old) (point))
               (equal (lsp-llm-ghost--tail old) (lsp-llm-ghost--tail new)))
      (let ((typed (buffer-substring-no-properties (lsp-llm-ghost--start old) (point))))
        (dolist (item (lsp-llm-ghost--items old))
          (let ((text (lsp-llm-ghost--text item)))
            (when (and (string-prefix-p typed text) (not (equal typed text)))
              (when (eq item (lsp-llm-ghost--shown old))
                (setf (lsp-llm-ghost--index new) (length (lsp-llm-ghost--items new))
                      (lsp-llm-ghost--chosen new) (lsp-llm-ghost--chosen old)))
              (cl-callf append (lsp-llm-ghost--items new)
                `((:insertText ,(substring text (length typed)) :command ,(plist-get item :command)))))))))
    new))

(defun lsp-llm-ghost--renew (offer item)
  "Put the server's automatic answer ITEM in OFFER.  It may be longer, or nil.
The server does not know which alternative is on show, and says nothing while
it is set to suggest only on request."
  (cl-flet ((grown-p (known)
              (and item known (string-prefix-p (lsp-llm-ghost--text known) (lsp-llm-ghost--text item)))))
    (cond ((grown-p (lsp-llm-ghost--shown offer))
           (setf (nth (lsp-llm-ghost--index offer) (lsp-llm-ghost--items offer)) item))
          ((and (lsp-llm-ghost--chosen offer)
                (or (not item) (seq-some #'grown-p (lsp-llm-ghost--items offer)))))
          (t (setf (lsp-llm-ghost--items offer) (and item (list item))
                   (lsp-llm-ghost--index offer) 0
                   (lsp-llm-ghost--chosen offer) nil)))))

(defun lsp-llm-ghost--add (offer items)
  "Add the new ones of ITEMS to OFFER and show the first, or else return nil."
  (let* ((known (lsp-llm-ghost--items offer))
         (new (cl-remove-if (lambda (item)
                              (member (lsp-llm-ghost--text item) (mapcar #'lsp-llm-ghost--text known)))
                            items)))
    (setf (lsp-llm-ghost--chosen offer) t)
    (when new
      (setf (lsp-llm-ghost--items offer) (append known new)
            (lsp-llm-ghost--index offer) (length known)))))

;;;; Drawing

(defun lsp-llm-ghost--note (offer)
  "Return what to say of OFFER at the end of the line, if anything."
  (let ((count (length (lsp-llm-ghost--items offer)))
        (invocations (lsp-llm-ghost--invocations offer)))
    (cond ((eq (lsp-llm-ghost--state offer) 'waiting) "working…")
          ((> count 1) (format "%d/%d" (1+ (lsp-llm-ghost--index offer)) count))
          ((and (= count 0) (> invocations 0)) "no suggestion")
          ((>= invocations lsp-llm-ghost--invocations-for-all) "no other suggestion"))))

(defun lsp-llm-ghost--draw ()
  "Draw the offer, and return its keymap if there was anything to draw."
  (when-let* ((offer (lsp-llm-ghost--here))
              ((not (use-region-p))))
    (let ((item (lsp-llm-ghost--shown offer))
          (note (lsp-llm-ghost--note offer)))
      (when item
        (lsp-llm-screen-text (point) (lsp-llm-ghost--text item) 'lsp-llm-ghost))
      (when note
        (lsp-llm-screen-note (point) note))
      (cond (item lsp-llm-suggestion-map) (note lsp-llm-ghost--note-map)))))

;;;; Asking

(defun lsp-llm-ghost--ask (offer trigger on-items)
  "Ask with TRIGGER, and call ON-ITEMS with the answer if OFFER is still at point."
  (lsp-llm-screen-request :textDocument/inlineCompletion `(:context (:triggerKind ,trigger))
                          (lambda (items)
                            (when (eq offer (lsp-llm-ghost--here))
                              (funcall on-items (append items nil))))))

(defun lsp-llm-ghost--ask-automatically ()
  "Ask for the offer at point, unless that would drop a request of the user's."
  (when-let* ((offer (lsp-llm-ghost--here))
              ((not (lsp-llm-ghost--state offer))))
    (lsp-llm-ghost--ask offer lsp-llm-ghost--automatic
                        (lambda (items)
                          (unless (lsp-llm-ghost--state offer)
                            (lsp-llm-ghost--renew offer (car items)))))))

(defun lsp-llm-ghost--invoke (offer on-items)
  "Ask for OFFER as the user, and call ON-ITEMS with the answer."
  (unless (eq (cl-shiftf (lsp-llm-ghost--state offer) 'waiting) 'waiting)
    (lsp-llm-ghost--ask offer lsp-llm-ghost--invoked
                        (lambda (items)
                          (setf (lsp-llm-ghost--state offer) nil)
                          (cl-incf (lsp-llm-ghost--invocations offer))
                          (funcall on-items items)))))

(cl-defmethod eglot-handle-notification
  (server (_method (eql lsp-llm/suggestionReady)) &key position &allow-other-keys)
  "Ask SERVER again if its new or longer suggestion for POSITION may be for point."
  (lsp-llm-screen-visit server (lambda ()
                                 (when (= (point) (lsp-llm-eglot-point position))
                                   (lsp-llm-ghost--ask-automatically)))))

(defun lsp-llm-ghost--before-command ()
  "Note the state of the text."
  (setq lsp-llm-ghost--tick (buffer-chars-modified-tick)))

(defun lsp-llm-ghost--after-command ()
  "Bring the offer to point if the command has changed the text, or else leave it."
  (let ((tick (cl-shiftf lsp-llm-ghost--tick nil)))
    (cond ((lsp-llm-ghost--here))
          ((or (memq tick (list nil (buffer-chars-modified-tick)))
               (memq this-command '(undo undo-only undo-redo save-buffer))
               executing-kbd-macro)
           (setq lsp-llm-ghost--offer nil))
          (t (lsp-llm-ghost--arrive)))))

(defun lsp-llm-ghost--arrive ()
  "Bring the offer to point, and ask for what may be there."
  (setq lsp-llm-ghost--offer (lsp-llm-ghost--followed lsp-llm-ghost--offer))
  (lsp-llm-ghost--ask-automatically))

(define-minor-mode lsp-llm-ghost-mode
  "Draw lsp-llm's suggestions in this buffer."
  :interactive nil
  (setq lsp-llm-ghost--offer nil)
  (lsp-llm-screen-hooks lsp-llm-ghost-mode
                        '(pre-command-hook lsp-llm-ghost--before-command -90)
                        '(post-command-hook lsp-llm-ghost--after-command -90)
                        '(lsp-llm-screen-draw-functions lsp-llm-ghost--draw -10))
  ;; The user may have typed while the server started.
  (when (and lsp-llm-ghost-mode (eq last-command 'self-insert-command) (buffer-modified-p))
    (lsp-llm-ghost--arrive)))

;;;; Commands

(defun lsp-llm-ghost--offering ()
  "Return the offer at point, which must have a suggestion."
  (let ((offer (lsp-llm-ghost--here)))
    (if (lsp-llm-ghost--shown offer) offer (user-error "There is no suggestion"))))

(defun lsp-llm-ghost--take (regexp)
  "Insert the start of the suggestion that matches REGEXP, or else all of it."
  (let* ((item (lsp-llm-ghost--shown (lsp-llm-ghost--offering)))
         (text (lsp-llm-ghost--text item))
         (end (and regexp (string-match regexp text) (match-end 0))))
    (insert (substring text 0 end))
    (when (memql end (list nil (length text)))
      (lsp-llm--credit item))))

(defun lsp-llm-accept ()
  "Insert the suggestion."
  (interactive "*")
  (lsp-llm-ghost--take nil))

(defun lsp-llm-accept-word ()
  "Insert the next word of the suggestion, or its next run of punctuation."
  (interactive "*")
  (lsp-llm-ghost--take "\\`[ \t\n]*\\(?:[[:alnum:]_]+\\|[^[:alnum:]_ \t\n]+\\)"))

(defun lsp-llm-accept-line ()
  "Insert the next line of the suggestion."
  (interactive "*")
  (lsp-llm-ghost--take "\\`[ \t\n]*.*"))

(defun lsp-llm-dismiss ()
  "Show no suggestion here until you type or ask."
  (interactive)
  (setq lsp-llm-ghost--offer (make-lsp-llm-ghost--offer :state 'quiet)))

(defun lsp-llm-ghost--cycle (offer step)
  "Show the item of OFFER that is STEP further.  Past either end, ask for more."
  (let ((index (+ (lsp-llm-ghost--index offer) step))
        (count (length (lsp-llm-ghost--items offer))))
    (if (or (< -1 index count)
            (>= (lsp-llm-ghost--invocations offer) lsp-llm-ghost--invocations-for-all))
        (setf (lsp-llm-ghost--index offer) (mod index count))
      (lsp-llm-ghost--invoke offer (lambda (items)
                                     (unless (lsp-llm-ghost--add offer items)
                                       (lsp-llm-ghost--cycle offer step)))))))

(defun lsp-llm-next-suggestion ()
  "Show the next alternative."
  (interactive)
  (lsp-llm-ghost--cycle (lsp-llm-ghost--offering) 1))

(defun lsp-llm-previous-suggestion ()
  "Show the previous alternative."
  (interactive)
  (lsp-llm-ghost--cycle (lsp-llm-ghost--offering) -1))

;;;###autoload
(defun lsp-llm-suggest ()
  "Ask for a suggestion, which may be longer and comes even if the model is unsure.
Asked again, show an alternative."
  (interactive "*")
  (unless lsp-llm-ghost-mode
    (user-error "No suggestions are drawn in this buffer.  Run M-x eglot"))
  (completion-in-region-mode -1)
  (let ((offer (setq lsp-llm-ghost--offer (or (lsp-llm-ghost--here) (make-lsp-llm-ghost--offer)))))
    (if (and (lsp-llm-ghost--shown offer) (> (lsp-llm-ghost--invocations offer) 0))
        (lsp-llm-ghost--cycle offer 1)
      (lsp-llm-ghost--invoke offer (lambda (items)
                                     (when items
                                       (setf (lsp-llm-ghost--items offer) nil)
                                       (lsp-llm-ghost--add offer items)))))))

(provide 'lsp-llm-ghost)
;;; lsp-llm-ghost.el ends here
