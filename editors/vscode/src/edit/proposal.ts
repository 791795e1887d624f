import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { type LineChange, survey } from "../diff/lines";
import { editIn } from "../editing";
import { rangeFrom } from "../place";
import { isCancellation, type Server } from "../server";

/** The argument of `lsp-llm.action` (docs/protocol.md). */
export interface ActionRequest {
  action?: string;
  uri: string;
  range: lsp.Range;
  version?: number;
  instruction?: string;
  answer?: string;
}

interface Diff {
  /** Null for a file that the server does not have open. */
  version: number | null;
  hunks: LineChange[];
}

/** The server sends it again after each change of the document. */
export interface ProposedEdit extends Diff {
  id: string;
  uri: string;
  create?: boolean;
  range: lsp.Range;
  edits: lsp.TextEdit[];
  objection: string | null;
}

/** The result of an action whose answer belongs in a chat. */
export interface Question {
  question: string;
  send: boolean;
}

export type Outcome = Question | "edit" | "none" | "stopped";

const NO_DIFF: Diff = { version: null, hunks: [] };

/** One action: its edit as it arrives, and as it is refined. */
export class Proposal {
  /** It outlasts a refinement that fails or is stopped. */
  result?: ProposedEdit;
  /** The document that the edit is for: the source, or a file of tests unless that is new. */
  target?: vscode.TextDocument;
  private work?: { diff: Diff; cancellation: vscode.CancellationTokenSource };
  private readonly firstVersion: number;

  constructor(
    private readonly server: Server,
    readonly request: ActionRequest,
    readonly source: vscode.TextDocument,
  ) {
    this.target = source;
    this.firstVersion = source.version;
  }

  /** "doubted" can be kept in spite of its objection, and "refused" cannot. */
  get state(): "working" | "ready" | "doubted" | "refused" {
    if (this.work || !this.result) return "working";
    if (this.result.edits.length === 0) return "refused";
    return this.result.objection ? "doubted" : "ready";
  }

  get uri(): vscode.Uri {
    return this.result ? vscode.Uri.parse(this.result.uri) : this.source.uri;
  }

  /** Undefined until the server has caught up with the user's typing. */
  get hunks(): LineChange[] | undefined {
    const { version, hunks } = this.work?.diff ?? this.result ?? NO_DIFF;
    return version === null || version === this.target?.version ? hunks : undefined;
  }

  /** Where in the source its buttons belong, and the lines of changes that are far from there. */
  get place(): { top: number; far: number[] } {
    const { result, request } = this;
    if (!result || this.target !== this.source) return { top: request.range.start.line, far: [] };
    return survey(result.hunks, (result.hunks.length > 0 ? request : result).range.start.line);
  }

  /** Whether the user has gone on typing since they asked. */
  get userTyped(): boolean {
    return this.source.version !== this.firstVersion;
  }

  /** Ends when the model is done, or when it is stopped. */
  async run(argument: object, onChange: () => void): Promise<Outcome> {
    const work = { diff: NO_DIFF, cancellation: new vscode.CancellationTokenSource() };
    this.work = work;
    onChange();
    try {
      const result = await this.server.stream<ProposedEdit | Question>(
        "action",
        { ...argument, preview: true },
        work.cancellation.token,
        (piece) => {
          work.diff = piece as Diff;
          onChange();
        },
      );
      if (this.work !== work) return "stopped";
      if ("question" in result) return result;
      this.result = result;
      this.target = result.create ? undefined : await vscode.workspace.openTextDocument(this.uri);
      return result.edits.length === 0 && !result.objection ? "none" : "edit";
    } catch (error) {
      if (isCancellation(error)) return "stopped";
      throw error;
    } finally {
      if (this.work === work) this.work = undefined;
    }
  }

  /** Whether the model was at work. */
  stop(): boolean {
    const { work } = this;
    this.work = undefined;
    work?.cancellation.cancel();
    return work !== undefined;
  }

  update(newer: ProposedEdit): void {
    if (newer.id === this.result?.id) this.result = newer;
  }

  /** Makes the edit, as one undo step. */
  async keep({ id }: ProposedEdit): Promise<void> {
    // VS Code closes a document after some minutes in which no editor shows it.
    this.target &&= await vscode.workspace.openTextDocument(this.uri);
    const editor = this.target && (await show(this.target));
    const newest = await this.server.command<ProposedEdit>("proposal", { id });
    const { edits, version, objection } = newest;
    if (edits.length === 0) throw new Error(`Not applied: ${objection ?? "there is no change"}.`);
    if (!editor) {
      await create(this.uri, edits.map(({ newText }) => newText).join(""));
      return;
    }
    const { top } = survey(newest.hunks, this.place.top);
    const applied =
      (version === null ? !editor.document.isDirty : version === editor.document.version) &&
      (await editIn(editor, (builder) => {
        for (const { range, newText } of edits) builder.replace(rangeFrom(range), newText);
      }));
    if (!applied) throw new Error("Not applied: the code changed meanwhile.");
    editor.revealRange(new vscode.Range(top, 0, top, 0));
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
