import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { MessageType } from "vscode-languageclient/node";
import { DOCUMENTS } from "../client";
import { showingErrors, showMessage } from "../notifications";
import type { Server } from "../server";
import { Preview, warningOf } from "./preview";
import { type ActionRequest, type Outcome, Proposal, type Question } from "./proposal";

const CHAT_ACTIONS = ["explain", "ask"];

/** Runs edits by instruction and code actions, one at a time, and lets the user decide on each. */
export class Edits {
  private readonly preview = new Preview();
  private readonly listeners: vscode.Disposable;
  private proposal?: Proposal;
  /** Offered again, so that a stopped or failed request need not be typed twice. */
  private lastInstruction = "";
  private keeping = false;

  constructor(
    private readonly server: Server,
    private readonly onQuestion: (question: Question) => Promise<void>,
  ) {
    const redraw = () => void showingErrors(() => this.redraw());
    this.listeners = vscode.Disposable.from(
      server.onProposal((newer) => {
        this.proposal?.update(newer);
        redraw();
      }),
      server.onStatus(({ state }) => {
        if (state === "starting") void this.turnTo(undefined); // A new server does not know it.
      }),
      vscode.workspace.onDidCloseTextDocument((document) => {
        if (document.isClosed && document === this.proposal?.source) void this.turnTo(undefined);
      }),
      vscode.window.onDidChangeActiveTextEditor(redraw),
      vscode.window.onDidChangeVisibleTextEditors(redraw),
    );
  }

  /** Asks what should become of the selection, or of the function at the cursor. */
  async instructed(title: string): Promise<ActionRequest | undefined> {
    const editor = activeEditor();
    const instruction = await this.ask(title, this.lastInstruction);
    return instruction ? { ...selectionOf(editor), instruction } : undefined;
  }

  async instruct(): Promise<void> {
    const request = await this.instructed("Edit with lsp-llm");
    if (request) await this.run(request);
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
    if (!instruction || proposal !== this.proposal) return;
    proposal.stop();
    await this.propose(proposal, { refine: { id: proposal.result.id }, instruction });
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
    const proposal = new Proposal(this.server, request, document);
    hideSelection(document);
    await this.turnTo(proposal);
    await this.propose(proposal, request);
  }

  async keep(): Promise<void> {
    const { proposal } = this;
    if (this.keeping || !proposal?.result || proposal.state === "working") return;
    this.keeping = true;
    try {
      await proposal.keep(proposal.result);
      this.lastInstruction = "";
      await this.turnTo(undefined, "kept");
    } finally {
      this.keeping = false;
      await this.redraw();
    }
  }

  /** Also stops the model. A refinement that is stopped gives way to what it began with. */
  async discard(): Promise<void> {
    if (this.proposal?.stop() && this.proposal.result) await this.redraw();
    else await this.turnTo(undefined);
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

  private async propose(proposal: Proposal, argument: object): Promise<void> {
    let outcome: Outcome | undefined;
    try {
      outcome = await proposal.run(argument, () => void showingErrors(() => this.redraw()));
    } finally {
      const isOver = outcome === "none" || !proposal.result;
      await (isOver && proposal === this.proposal ? this.turnTo(undefined) : this.redraw());
    }
    if (typeof outcome === "object") await this.onQuestion(outcome);
    else if (outcome === "none") tell(MessageType.Info, "The model proposes no change.");
    else if (outcome === "edit" && proposal === this.proposal) {
      const warning = warningOf(proposal); // The diff editor has no room for it.
      if (warning) tell(MessageType.Warning, warning);
      reveal(proposal);
    }
  }

  /** `outcome` is that of the proposal that it replaces. */
  private async turnTo(
    proposal: Proposal | undefined,
    outcome: "kept" | "discarded" = "discarded",
  ): Promise<void> {
    const last = this.proposal;
    this.proposal = proposal;
    last?.stop();
    if (last?.result) void this.server.endProposal(last.result.id, outcome);
    await this.preview.clear();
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
function hideSelection(document: vscode.TextDocument): void {
  const editor = vscode.window.activeTextEditor;
  if (editor?.document !== document || editor.selection.isEmpty) return;
  editor.selection = new vscode.Selection(editor.selection.start, editor.selection.start);
}

/** A block from the chat may belong far from the cursor. */
function reveal({ request, source, place: { top } }: Proposal): void {
  const editor = vscode.window.activeTextEditor;
  if (!request.answer || editor?.document !== source) return;
  const lines = new vscode.Range(top, 0, top, 0);
  editor.revealRange(lines, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}

function tell(type: MessageType, message: string): void {
  showMessage({ type, message });
}
