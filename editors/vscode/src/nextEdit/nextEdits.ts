import * as vscode from "vscode";
import { DOCUMENTS } from "../client";
import { ContextKey } from "../contextKey";
import { DiffMarks } from "../diff/marks";
import { editIn } from "../editing";
import type { GhostText } from "../ghostText/ghostText";
import { Place, rangeFrom } from "../place";
import type { Server } from "../server";
import { fits, isIn, isJump, type NextEdit, rangeOf, uriOf } from "./edit";

const PAUSE_MS = 200;
/** For this long after an edit is taken, Tab is meant for the next one, and must not indent. */
const FOLLOW_UP_MS = 500;

/** Asks for the next edit after each change, shows it, and lets Tab go there and take it. */
export class NextEdits {
  private readonly view = new DiffMarks();
  private readonly state = new ContextKey<"shown" | "covered" | "coming">("nextEdit");
  private readonly listeners: vscode.Disposable;
  private pending?: NextEdit;
  private request?: vscode.CancellationTokenSource;
  private timer?: NodeJS.Timeout;
  /** Selected by the last edit. Tab goes on to the next one, and does not replace it. */
  private placeholder?: vscode.Selection;
  private advancing = false;

  constructor(
    private readonly server: Server,
    private readonly ghostText: GhostText,
  ) {
    const redraw = this.redraw.bind(this);
    this.listeners = vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument(this.textChanged.bind(this)),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        if (editor && !(this.pending && isIn(this.pending, editor.document))) this.drop();
        redraw();
      }),
      vscode.window.onDidChangeTextEditorSelection(redraw),
      vscode.window.onDidChangeTextEditorVisibleRanges(redraw),
      ghostText.onChange(redraw),
      server.onNextEditReady(() => this.ask()),
      server.onStatus(({ state, enabled }) => {
        if (state === "starting" || enabled === false) this.drop();
      }),
    );
  }

  /** Takes the edit if it is on the screen, and otherwise goes to it. */
  async advance(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const edit = this.pending;
    if (this.advancing || !editor) return;
    if (!edit || !this.hasRoom(editor)) {
      // The key came so soon after another that VS Code had not heard that the edit is gone.
      await vscode.commands.executeCommand("tab");
      return;
    }
    this.advancing = true;
    try {
      if (isDrawn(edit, editor)) await this.take(edit, editor);
      else if ((await this.goTo(edit)) && isJump(edit)) await this.goOn(edit);
    } finally {
      this.advancing = false;
      this.redraw();
    }
  }

  async dismiss(): Promise<void> {
    const edit = this.pending;
    this.drop();
    await this.ghostText.dismiss();
    if (edit) await this.server.command("dismissEdit", { id: edit.id });
  }

  dispose(): void {
    this.drop();
    this.listeners.dispose();
    this.view.dispose();
  }

  private textChanged({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.length === 0) return;
    this.placeholder = undefined;
    if (document === vscode.window.activeTextEditor?.document) {
      this.drop();
      this.timer = setTimeout(() => void this.ask(), PAUSE_MS);
    } else if (this.pending && isIn(this.pending, document)) this.drop();
  }

  /** An edit that is shown stays until the answer is there. */
  private async ask(): Promise<void> {
    clearTimeout(this.timer);
    this.request?.cancel();
    const editor = vscode.window.activeTextEditor;
    if (!editor || !vscode.languages.match(DOCUMENTS, editor.document)) return;
    const { token } = (this.request = new vscode.CancellationTokenSource());
    const place = Place.in(editor.document, editor.selection.active);
    const edits = await this.server.nextEdits(place.params, token);
    if (token.isCancellationRequested) return;
    this.pending = edits.find((edit) =>
      vscode.workspace.textDocuments.every((open) => !isIn(edit, open) || fits(edit, open)),
    );
    this.redraw();
  }

  private async goTo(edit: NextEdit): Promise<boolean> {
    const document = await vscode.workspace.openTextDocument(uriOf(edit)).then(null, () => null);
    if (!document || !fits(edit, document)) {
      this.drop();
      vscode.window.setStatusBarMessage("lsp-llm: that file has changed since.", 3000);
      return false;
    }
    const range = rangeOf(edit);
    const editor = await vscode.window.showTextDocument(document, {
      viewColumn: vscode.window.visibleTextEditors.find((e) => e.document === document)?.viewColumn,
      preview: false,
    });
    await this.select(editor, range.with({ end: range.start }));
    editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    return true;
  }

  private async take(edit: NextEdit, editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const range = rangeOf(edit);
    const charactersAfter = lengthOf(document) - document.offsetAt(range.end);
    const applied =
      fits(edit, document) &&
      (await editIn(editor, (builder) => {
        builder.replace(range, edit.text);
      }));
    if (!applied) {
      this.drop();
      return;
    }
    const end = document.positionAt(lengthOf(document) - charactersAfter);
    await this.select(editor, rangeFrom(edit.selection ?? { start: end, end }));
    await this.goOn(edit);
  }

  private async goOn(edit: NextEdit): Promise<void> {
    this.drop();
    await this.server.credit(edit.command);
    await Promise.race([this.ask(), new Promise((resolve) => setTimeout(resolve, FOLLOW_UP_MS))]);
  }

  /** Ghost text there would win the next Tab, which the user means for the edit. */
  private async select(editor: vscode.TextEditor, { start, end }: vscode.Range): Promise<void> {
    editor.selection = this.placeholder = new vscode.Selection(start, end);
    await this.ghostText.dismiss();
  }

  private drop(): void {
    clearTimeout(this.timer);
    this.request?.cancel();
    this.pending = undefined;
    this.redraw();
  }

  /** A selection of the user's keeps Tab for itself. */
  private hasRoom({ selection, selections }: vscode.TextEditor): boolean {
    return selections.length === 1 && (selection.isEmpty || !!this.placeholder?.isEqual(selection));
  }

  private redraw(): void {
    const editor = vscode.window.activeTextEditor;
    const edit = this.pending;
    if (!edit || !editor || !this.hasRoom(editor)) {
      this.view.clear();
      this.state.set(this.advancing ? "coming" : undefined);
    } else if (this.ghostText.isShown) {
      this.view.clear();
      this.state.set("covered");
    } else {
      const message = edit.message ?? undefined;
      const hint = [hintAt(edit, editor.document), message].filter(Boolean).join(" · ");
      if (isDrawn(edit, editor)) this.view.showEdit(editor, rangeOf(edit), edit.text, message);
      else this.view.showHint(editor, hint);
      this.state.set("shown");
    }
  }
}

/** Whether it is a change on the screen. A taller one counts once the cursor is at its start. */
function isDrawn(edit: NextEdit, editor: vscode.TextEditor): boolean {
  if (isJump(edit) || !isIn(edit, editor.document)) return false;
  const { start, end } = rangeOf(edit);
  if (editor.selection.active.isEqual(start)) return true;
  return editor.visibleRanges.some(
    (visible) => visible.start.line <= start.line && end.line <= visible.end.line,
  );
}

function hintAt(edit: NextEdit, document: vscode.TextDocument): string {
  const line = edit.range.start.line + 1;
  const [toLine, toFile] = isJump(edit) ? ["go to", "go to"] : ["next edit at", "next edit in"];
  if (isIn(edit, document)) return `Tab: ${toLine} line ${line}`;
  const uri = uriOf(edit);
  if (uri.scheme === "vscode-notebook-cell") return `Tab: ${toFile} another cell`;
  return `Tab: ${toFile} ${vscode.workspace.asRelativePath(uri)}:${line}`;
}

function lengthOf(document: vscode.TextDocument): number {
  return document.offsetAt(document.lineAt(document.lineCount - 1).range.end);
}
