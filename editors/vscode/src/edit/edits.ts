import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { MessageType } from "vscode-languageclient/node";
import { DOCUMENTS } from "../client";
import { showingErrors, showMessage } from "../notifications";
import type { Server } from "../server";
import { Preview } from "./preview";
import { type ActionRequest, type Outcome, Proposal, type Question } from "./proposal";

const CHAT_ACTIONS = ["explain", "ask"];

/** Runs edits by instruction and code actions, one at a time, and lets the user decide on each. */
export class Edits {
  private readonly preview = new Preview();
  private readonly listeners: vscode.Disposable;
  private proposal?: Proposal;
  /** The proposal that is being refined, until the model is done. */
  private refined?: Proposal;
  /** Offered again, so that a stopped or failed request need not be typed twice. */
  private lastInstruction = "";
  private keeping = false;

  constructor(
    private readonly server: Server,
    private readonly onQuestion: (question: Question) => Promise<void>,
  ) {
    const redraw = () => void showingErrors(() => this.redraw());
    this.listeners = vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument((change) => {
        this.proposal?.follow(change);
        this.refined?.follow(change);
        redraw();
      }),
      vscode.workspace.onDidCloseTextDocument(({ uri, isClosed }) => {
        if (!isClosed || uri.toString() !== this.proposal?.source.toString()) return;
        void this.turnTo(undefined);
      }),
      vscode.window.onDidChangeActiveTextEditor(redraw),
      vscode.window.onDidChangeVisibleTextEditors(redraw),
    );
  }

  /** Asks what should become of the selection, or of the function at the cursor. */
  async instruct(): Promise<void> {
    const editor = activeEditor();
    const instruction = await this.ask("Edit with lsp-llm", this.lastInstruction);
    if (instruction) await this.run({ ...selectionOf(editor), instruction });
  }

  /** Proposes a code block from the chat for the selection. */
  async apply(answer: string): Promise<void> {
    const editor = activeEditor();
    await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
    await this.run({ ...selectionOf(editor), answer });
  }

  async refine(): Promise<void> {
    const { proposal } = this;
    if (!proposal?.result) return;
    const instruction = await this.ask("Refine the proposed edit", "");
    if (!instruction) return;
    const { request, result, selected, draft } = proposal;
    const document = await vscode.workspace.openTextDocument(proposal.source);
    // A proposal for code that has changed since would bring the old code back.
    const earlier = [request.refine?.instruction, request.instruction].filter(Boolean).join("\n");
    const refine = proposal.isStale ? undefined : { text: result.text, instruction: earlier };
    const faults = request.faults?.map((fault) => asRange(selected.moved(fault)));
    const range = asRange(
      request.answer && draft ? draft.moved(result.range) : selected.moved(request.range),
    );
    const renewed = { version: document.version, range, faults, answer: undefined };
    const refining = { ...request, ...renewed, instruction, refine };
    await this.propose(new Proposal(refining, document), proposal);
  }

  /** Takes the place of the command that a code action carries. */
  async run(request: ActionRequest): Promise<void> {
    if (CHAT_ACTIONS.includes(request.action ?? "")) {
      // They leave the selection, for Apply, and a proposal that is shown.
      const asked = { ...request, preview: true };
      await this.onQuestion(await this.server.command<Question>("action", asked));
      return;
    }
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(request.uri));
    await this.propose(new Proposal(request, document));
  }

  async keep(): Promise<void> {
    const { proposal } = this;
    if (this.keeping || !proposal?.result) return;
    if (proposal.objection) throw new Error(`Not applied: ${proposal.objection}.`);
    this.keeping = true;
    try {
      await proposal.keep();
      this.lastInstruction = "";
      await this.discard();
    } finally {
      this.keeping = false;
    }
  }

  /** Also stops the model. A refinement that is stopped gives way to what it began with. */
  async discard(): Promise<void> {
    await this.turnTo(this.refined);
  }

  async compare(): Promise<void> {
    await this.preview.compare();
  }

  dispose(): void {
    this.proposal?.stop();
    this.listeners.dispose();
    this.preview.dispose();
  }

  private async ask(title: string, value: string): Promise<string | undefined> {
    const placeHolder = "What should change?";
    const typed = await vscode.window.showInputBox({
      title,
      value,
      placeHolder,
      ignoreFocusOut: true,
    });
    if (typed?.trim()) this.lastInstruction = typed;
    return typed?.trim();
  }

  private async propose(proposal: Proposal, refined?: Proposal): Promise<void> {
    hideSelection(proposal.source);
    let outcome: Outcome | undefined;
    try {
      await this.turnTo(proposal, refined);
      outcome = await proposal.run(this.server, () => void showingErrors(() => this.redraw()));
    } finally {
      if (outcome !== "edit" && proposal === this.proposal) await this.discard();
    }
    if (typeof outcome === "object") await this.onQuestion(outcome);
    else if (outcome === "none") tell(MessageType.Info, "The model proposes no change.");
    else if (proposal === this.proposal) {
      this.refined = undefined;
      if (proposal.objection) tell(MessageType.Warning, `Not applied: ${proposal.objection}.`);
      reveal(proposal);
      await this.redraw();
    }
  }

  private async turnTo(proposal: Proposal | undefined, refined?: Proposal): Promise<void> {
    this.proposal?.stop();
    this.proposal = proposal;
    this.refined = refined;
    await this.preview.clear();
    await this.redraw();
  }

  private async redraw(): Promise<void> {
    if (this.proposal && !this.keeping) await this.preview.show(this.proposal);
  }
}

function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (editor && vscode.languages.match(DOCUMENTS, editor.document)) return editor;
  throw new Error("Open a file, and select the code to change.");
}

function selectionOf({ document, selection }: vscode.TextEditor): ActionRequest {
  return { uri: document.uri.toString(), version: document.version, range: asRange(selection) };
}

/** VS Code's own ranges turn into arrays in JSON. */
function asRange({ start, end }: vscode.Range): lsp.Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

/** Its colour would cover the diff's, and one stray key would replace it. */
function hideSelection(uri: vscode.Uri): void {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.toString() !== uri.toString() || editor.selection.isEmpty) return;
  editor.selection = new vscode.Selection(editor.selection.start, editor.selection.start);
}

/** A block from the chat may belong far from the cursor. */
function reveal({ request, draft }: Proposal): void {
  const editor = vscode.window.activeTextEditor;
  if (!request.answer || !draft || editor?.document.uri.toString() !== request.uri) return;
  const lines = new vscode.Range(draft.top, 0, draft.top + draft.before.length, 0);
  editor.revealRange(lines, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}

function tell(type: MessageType, message: string): void {
  showMessage({ type, message });
}
