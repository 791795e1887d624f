import * as vscode from "vscode";
import { DOCUMENTS } from "../client";
import { ContextKey } from "../contextKey";
import { DiffMarks } from "../diff/marks";
import { COMPARISON, Comparison } from "./comparison";
import type { Proposal } from "./proposal";

const CONTROL = process.platform === "darwin" && !vscode.env.remoteName ? "Cmd" : "Ctrl";
const STOP = { title: "Stop (Esc)", command: "lspLlm.discardEdit" };
const KEEP = { title: `$(check) Keep (${CONTROL}+Enter)`, command: "lspLlm.keepEdit" };
const DISCARD = { title: "Discard (Esc)", command: "lspLlm.discardEdit" };
const REFINE = { title: `Refine (${CONTROL}+I)`, command: "lspLlm.refineEdit" };
const COMPARE = { title: "Open Diff", command: "lspLlm.compareEdit" };
const NEWS = {
  working: "$(loading~spin) lsp-llm is writing",
  ready: "$(diff) Edit proposed",
  refused: "$(warning) Edit refused",
};

/** Shows a proposal: its diff, the buttons above it, and a sign in the status bar. */
export class Preview implements vscode.CodeLensProvider {
  private readonly marks = new DiffMarks();
  private readonly tint = new DiffMarks();
  private readonly comparison = new Comparison();
  private readonly state = new ContextKey<Proposal["state"]>("edit");
  private readonly sign = vscode.window.createStatusBarItem(
    "edit",
    vscode.StatusBarAlignment.Right,
  );
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.changed.event;
  private lenses?: vscode.Disposable;
  private shownLenses = "";
  private proposal?: Proposal;

  constructor() {
    this.sign.name = "lsp-llm's proposed edit";
  }

  async show(proposal: Proposal): Promise<void> {
    this.proposal = proposal;
    const { state, draft } = proposal;
    const active = vscode.window.activeTextEditor?.document.uri;
    const inFront = active?.scheme === COMPARISON || isSource(active, proposal);
    // No editor is active for a moment while the diff editor opens, when a key must not be lost.
    this.state.set(inFront || !active ? state : undefined);
    this.showButtons(proposal);
    if (draft) this.comparison.update(draft);
    const drawn = this.drawInPlace(proposal);
    if (drawn || !draft || !inFront || this.comparison.wasOpened) return;
    await this.comparison.open(draft, proposal.userTyped);
  }

  async compare(): Promise<void> {
    if (this.proposal?.draft) await this.comparison.open(this.proposal.draft, false);
  }

  async clear(): Promise<void> {
    this.proposal = undefined;
    this.state.set(undefined);
    this.marks.clear();
    this.tint.clear();
    this.sign.hide();
    this.lenses?.dispose();
    this.lenses = undefined;
    await this.comparison.close();
  }

  provideCodeLenses({ uri }: vscode.TextDocument): vscode.CodeLens[] {
    const { proposal } = this;
    if (!proposal || !isSource(uri, proposal)) return [];
    const line = topOf(proposal);
    const range = new vscode.Range(line, 0, line, 0);
    return buttonsOf(proposal).map((button) => new vscode.CodeLens(range, button));
  }

  dispose(): void {
    for (const part of [this.marks, this.tint, this.comparison, this.sign]) part.dispose();
    this.lenses?.dispose();
  }

  /** False if it takes the diff editor. */
  private drawInPlace(proposal: Proposal): boolean {
    const { draft, selected, state } = proposal;
    const editor = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
      (each) => isSource(each?.document.uri, proposal),
    );
    const { top, before } = draft ?? selected;
    if (editor && state === "working") {
      this.tint.showWaiting(editor, new vscode.Range(top, 0, top + before.length - 1, 0));
    } else this.tint.clear();
    if (editor && draft && isSource(draft.uri, proposal) && draft.fits(editor.document)) {
      return this.marks.showLines(editor, draft.top, draft.before, draft.after);
    }
    this.marks.clear();
    // The diff editor must not take the keys of a user who is typing in the proposal's lines.
    return !draft || isSource(draft.uri, proposal);
  }

  private showButtons(proposal: Proposal): void {
    const { state, objection } = proposal;
    const working = state === "working";
    this.sign.text = NEWS[state];
    this.sign.tooltip = working ? "Click to stop." : objection && `Not applied: ${objection}.`;
    this.sign.command = working ? STOP.command : COMPARE.command;
    this.sign.show();
    this.lenses ??= vscode.languages.registerCodeLensProvider(DOCUMENTS, this);
    // VS Code asks for lenses only after a pause in such events.
    const lenses = JSON.stringify([topOf(proposal), buttonsOf(proposal)]);
    if (lenses !== this.shownLenses) this.changed.fire();
    this.shownLenses = lenses;
  }
}

function isSource(uri: vscode.Uri | undefined, { source }: Proposal): boolean {
  return uri?.toString() === source.toString();
}

function topOf(proposal: Proposal): number {
  const { draft, selected } = proposal;
  return draft && isSource(draft.uri, proposal) ? draft.top : selected.top;
}

function buttonsOf({ state, objection }: Proposal): vscode.Command[] {
  if (state === "working") return [{ title: NEWS.working, command: "" }, STOP];
  if (!objection) return [KEEP, DISCARD, REFINE, COMPARE];
  return [DISCARD, REFINE, COMPARE, { title: `$(warning) Not applied: ${objection}`, command: "" }];
}
