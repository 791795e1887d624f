import * as vscode from "vscode";
import { DOCUMENTS } from "../client";
import { ContextKey } from "../contextKey";
import { DiffMarks } from "../diff/marks";
import type { GhostText } from "../ghostText/ghostText";
import { Place } from "../place";
import type { Server } from "../server";
import { fits, isIn, type NextEdit, rangeOf, uriOf } from "./edit";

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
    if (!edit) {
      // The key came so soon after another that VS Code had not heard that the edit is gone.
      await vscode.commands.executeCommand("tab");
      return;
    }
    this.advancing = true;
    try {
      await (isOnScreen(edit, editor) ? this.take(edit, editor) : this.goTo(edit));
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
    if (document === vscode.window.activeTextEditor?.document) {
      this.drop();
      this.timer = setTimeout(() => void this.ask(), PAUSE_MS);
    } else if (this.pending && isIn(this.pending, document)) this.drop();
  }

  private async ask(): Promise<void> {
    this.drop();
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

  private async goTo(edit: NextEdit): Promise<void> {
    const document = await vscode.workspace.openTextDocument(uriOf(edit)).then(null, () => null);
    if (!document || !fits(edit, document)) {
      this.drop();
      vscode.window.setStatusBarMessage("lsp-llm: that file has changed since.", 3000);
      return;
    }
    const range = rangeOf(edit);
    const editor = await vscode.window.showTextDocument(document, {
      viewColumn: vscode.window.visibleTextEditors.find((e) => e.document === document)?.viewColumn,
      preview: false,
    });
    await this.moveCursor(editor, range.start);
    editor.revealRange(range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  private async take(edit: NextEdit, editor: vscode.TextEditor): Promise<void> {
    const { document } = editor;
    const range = rangeOf(edit);
    const charactersAfter = lengthOf(document) - document.offsetAt(range.end);
    // VS Code refuses the edit if a key that we have not yet heard of has changed the text.
    const applied =
      fits(edit, document) &&
      (await editor.edit((builder) => {
        builder.replace(range, edit.text);
      }));
    if (!applied) {
      this.drop();
      return;
    }
    await this.moveCursor(editor, document.positionAt(lengthOf(document) - charactersAfter));
    await this.server.credit(edit.command);
    await Promise.race([this.ask(), new Promise((resolve) => setTimeout(resolve, FOLLOW_UP_MS))]);
  }

  /** Ghost text there would win the next Tab, which the user means for the edit. */
  private async moveCursor(editor: vscode.TextEditor, position: vscode.Position): Promise<void> {
    editor.selection = new vscode.Selection(position, position);
    await this.ghostText.dismiss();
  }

  private drop(): void {
    clearTimeout(this.timer);
    this.request?.cancel();
    this.pending = undefined;
    this.redraw();
  }

  private redraw(): void {
    const editor = vscode.window.activeTextEditor;
    const edit = this.pending;
    if (!edit || !editor?.selection.isEmpty || editor.selections.length > 1) {
      this.view.clear();
      this.state.set(this.advancing ? "coming" : undefined);
    } else if (this.ghostText.isShown) {
      this.view.clear();
      this.state.set("covered");
    } else {
      if (isOnScreen(edit, editor)) this.view.showEdit(editor, rangeOf(edit), edit.text);
      else this.view.showHint(editor, hintAt(edit, editor.document));
      this.state.set("shown");
    }
  }
}

/** An edit that is taller than the screen counts once the cursor is at its start. */
function isOnScreen(edit: NextEdit, editor: vscode.TextEditor): boolean {
  if (!isIn(edit, editor.document)) return false;
  const { start, end } = rangeOf(edit);
  if (editor.selection.active.isEqual(start)) return true;
  return editor.visibleRanges.some(
    (visible) => visible.start.line <= start.line && end.line <= visible.end.line,
  );
}

function hintAt(edit: NextEdit, document: vscode.TextDocument): string {
  const line = edit.range.start.line + 1;
  if (isIn(edit, document)) return `Tab: next edit at line ${line}`;
  const uri = uriOf(edit);
  if (uri.scheme === "vscode-notebook-cell") return "Tab: next edit in another cell";
  return `Tab: next edit in ${vscode.workspace.asRelativePath(uri)}:${line}`;
}

function lengthOf(document: vscode.TextDocument): number {
  return document.offsetAt(document.lineAt(document.lineCount - 1).range.end);
}
