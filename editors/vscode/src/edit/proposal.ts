import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { isCancellation, type Server } from "../server";
import { Draft, linesOf } from "./draft";

/** The argument of `lsp-llm.action` (docs/protocol.md). */
export interface ActionRequest {
  action?: string;
  uri: string;
  range: lsp.Range;
  version?: number;
  faults?: lsp.Range[];
  instruction?: string;
  refine?: { text: string; instruction: string };
  answer?: string;
}

interface Piece {
  range: lsp.Range;
  text: string;
}

interface ProposedEdit extends Piece {
  uri: string;
  version: number | null;
  create?: boolean;
  title: string;
  edits: lsp.TextEdit[];
  objection: string | null;
}

/** The result of an action whose answer belongs in a chat. */
export interface Question {
  question: string;
  send: boolean;
}

export type Outcome = Question | "edit" | "none" | "stopped";

/** In the server's words. */
const CHANGED = "the code changed meanwhile";

/** One run of an action: the edit as it arrives, and whether it can still be kept. */
export class Proposal {
  readonly source: vscode.Uri;
  /** The code that was selected, which is followed until the server says what it rewrites. */
  readonly selected: Draft;
  draft?: Draft;
  result?: ProposedEdit;
  private readonly cancellation = new vscode.CancellationTokenSource();
  private readonly lines: string[];
  private readonly changes: vscode.TextDocumentContentChangeEvent[] = [];
  /** The document that the edit is for: the source, or a file of tests. */
  private target?: vscode.TextDocument;

  constructor(
    readonly request: ActionRequest,
    document: vscode.TextDocument,
  ) {
    this.source = document.uri;
    this.target = document;
    this.lines = linesOf(document.getText());
    this.selected = new Draft(this.source, this.lines, request.range, "");
  }

  get state(): "working" | "ready" | "refused" {
    if (!this.result) return "working";
    return this.objection ? "refused" : "ready";
  }

  get objection(): string | undefined {
    return this.result?.objection ?? (this.isStale ? CHANGED : undefined);
  }

  /** Whether the code is no longer what the model was shown. */
  get isStale(): boolean {
    const { result, draft, target } = this;
    if (result?.objection === CHANGED) return true;
    return !!target && !!draft && !draft.fits(target);
  }

  /** Whether the user has gone on typing while the model ran. */
  get userTyped(): boolean {
    return this.changes.length > 0;
  }

  /** Ends when the model is done, or when it is stopped. */
  async run(server: Server, onPiece: () => void): Promise<Outcome> {
    const { token } = this.cancellation;
    try {
      const request = { ...this.request, preview: true };
      const result = await server.stream<ProposedEdit | Question>(
        "action",
        request,
        token,
        (piece) => {
          const { range, text } = piece as Piece;
          this.draft = this.caughtUp(Draft.unfinished(this.source, this.lines, range, text));
          onPiece();
        },
      );
      if (token.isCancellationRequested) return "stopped";
      if ("question" in result) return result;
      if (result.edits.length === 0 && !result.objection) return "none";
      await this.finish(result);
      return "edit";
    } catch (error) {
      if (isCancellation(error)) return "stopped";
      throw error;
    }
  }

  stop(): void {
    this.cancellation.cancel();
  }

  follow({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const uri = document.uri.toString();
    for (const change of contentChanges) {
      if (uri === this.draft?.uri.toString()) this.draft.follow(change);
      if (uri !== this.source.toString()) continue;
      this.selected.follow(change);
      if (!this.result) this.changes.push(change);
    }
  }

  /** Makes the edit, as one undo step. */
  async keep(): Promise<void> {
    const { result, draft, target } = this;
    if (!result || !draft) return;
    if (!target) {
      await create(draft.uri, draft.texts.after);
      return;
    }
    // VS Code closes a document after some minutes in which no editor shows it.
    this.target = await vscode.workspace.openTextDocument(draft.uri);
    const editor = await show(this.target);
    // VS Code refuses the edit if a key that we have not yet heard of has changed the text.
    const applied =
      !this.objection &&
      (await editor.edit((builder) => {
        for (const { range, newText } of result.edits) builder.replace(draft.moved(range), newText);
      }));
    if (!applied) throw new Error(`Not applied: ${this.objection ?? CHANGED}.`);
    const [first] = result.edits;
    if (first) editor.revealRange(draft.moved(first.range));
  }

  private async finish(result: ProposedEdit): Promise<void> {
    const uri = vscode.Uri.parse(result.uri);
    const target = result.create ? undefined : await vscode.workspace.openTextDocument(uri);
    const moved = target && result.version !== null && result.version !== target.version;
    this.draft = new Draft(uri, linesOf(target?.getText() ?? ""), result.range, result.text);
    this.result = moved ? { ...result, objection: result.objection ?? CHANGED } : result;
    this.target = target;
  }

  private caughtUp(draft: Draft): Draft {
    for (const change of this.changes) draft.follow(change);
    return draft;
  }
}

/** In the editor that already shows it, if one does. */
async function show(document: vscode.TextDocument): Promise<vscode.TextEditor> {
  const shown = vscode.window.visibleTextEditors.find((editor) => editor.document === document);
  if (shown && shown === vscode.window.activeTextEditor) return shown;
  return vscode.window.showTextDocument(document, {
    viewColumn: shown?.viewColumn,
    preview: false,
  });
}

async function create(uri: vscode.Uri, text: string): Promise<void> {
  const edit = new vscode.WorkspaceEdit();
  edit.createFile(uri, { overwrite: false, contents: Buffer.from(text) });
  if (!(await vscode.workspace.applyEdit(edit))) {
    throw new Error(`Cannot create ${vscode.workspace.asRelativePath(uri)}. It may exist by now.`);
  }
  await vscode.window.showTextDocument(uri, { preview: false });
}
