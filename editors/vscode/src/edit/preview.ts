import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { DOCUMENTS } from "../client";
import { ContextKey } from "../contextKey";
import { DiffMarks } from "../diff/marks";
import { withoutIcons } from "../notifications";
import { COMPARISON, Comparison } from "./comparison";
import type { Proposal } from "./proposal";

const LOCAL_CONTROL = process.platform === "darwin" ? "Cmd" : "Ctrl";
/** A remote extension is not told which system the keyboard is on. */
const CONTROL = [undefined, "wsl"].includes(vscode.env.remoteName) ? LOCAL_CONTROL : "Ctrl/Cmd";
const STOP = { title: "Stop (Esc)", command: "lspLlm.discardEdit" };
const KEEP = { title: `$(check) Keep (${CONTROL}+Enter)`, command: "lspLlm.keepEdit" };
const KEEP_ANYWAY = { ...KEEP, title: `Keep anyway (${CONTROL}+Enter)` };
const DISCARD = { title: "Discard (Esc)", command: "lspLlm.discardEdit" };
const REFINE = { title: `Refine (${CONTROL}+I)`, command: "lspLlm.refineEdit" };
const COMPARE = { title: "Open Diff", command: "lspLlm.compareEdit" };
const NEWS = {
  working: "$(loading~spin) lsp-llm is writing",
  ready: "$(diff) Edit proposed",
  doubted: "$(warning) Edit proposed",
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
    const { state } = proposal;
    const active = vscode.window.activeTextEditor?.document.uri;
    const inFront = active?.scheme === COMPARISON || isSource(active, proposal);
    // No editor is active for a moment while the diff editor opens, when a key must not be lost.
    this.state.set(inFront || !active ? state : undefined);
    this.showButtons(proposal);
    this.comparison.update(proposal);
    const drawn = this.drawInPlace(proposal);
    if (drawn || !inFront || this.comparison.wasOpened) return;
    await this.comparison.open(proposal, proposal.userTyped);
  }

  async compare(): Promise<void> {
    if (this.proposal) await this.comparison.open(this.proposal, false);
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
    const { top } = proposal.place;
    const range = new vscode.Range(top, 0, top, 0);
    return buttonsOf(proposal).map((button) => new vscode.CodeLens(range, button));
  }

  dispose(): void {
    for (const part of [this.marks, this.tint, this.comparison, this.sign]) part.dispose();
    this.lenses?.dispose();
  }

  /** False if it takes the diff editor. What is drawn moves with the text until it is renewed. */
  private drawInPlace(proposal: Proposal): boolean {
    const { hunks, state, request, source, target } = proposal;
    const editor = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors].find(
      (each) => each?.document === source,
    );
    const isWhole = state !== "working";
    if (isWhole) this.tint.clear();
    else if (editor && !proposal.userTyped) this.tint.showWaiting(editor, linesOf(request.range));
    if (target !== source) {
      this.marks.clear();
      return !isWhole;
    }
    return !editor || !hunks || this.marks.showLines(editor, hunks, isWhole);
  }

  private showButtons(proposal: Proposal): void {
    const { state } = proposal;
    const working = state === "working";
    this.sign.text = NEWS[state];
    this.sign.tooltip = working ? "Click to stop." : warningOf(proposal);
    this.sign.command = working ? STOP.command : COMPARE.command;
    this.sign.show();
    this.lenses ??= vscode.languages.registerCodeLensProvider(DOCUMENTS, this);
    // VS Code asks for lenses only after a pause in such events.
    const lenses = JSON.stringify([proposal.place.top, buttonsOf(proposal)]);
    if (lenses !== this.shownLenses) this.changed.fire();
    this.shownLenses = lenses;
  }
}

function isSource(uri: vscode.Uri | undefined, { source }: Proposal): boolean {
  return uri?.toString() === source.uri.toString();
}

/** Without the line that a selection of whole lines only touches. */
function linesOf({ start, end }: lsp.Range): vscode.Range {
  const last = end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
  return new vscode.Range(start.line, 0, last, 0);
}

export function warningOf({ state, result }: Proposal): string | undefined {
  if (state === "working" || !result?.objection) return undefined;
  return `${state === "doubted" ? "Warning" : "Cannot be kept"}: ${result.objection}.`;
}

function buttonsOf(proposal: Proposal): vscode.Command[] {
  const { state, place } = proposal;
  if (state === "working") return [{ title: NEWS.working, command: "" }, STOP];
  const warning = warningOf(proposal);
  const notes = warning ? [{ title: `$(warning) ${withoutIcons(warning)}`, command: "" }] : [];
  if (state === "refused") return [DISCARD, REFINE, ...notes];
  const far = place.far.map((line) => line + 1).join(", ");
  const compare = far ? { ...COMPARE, title: `Open Diff (also changes line ${far})` } : COMPARE;
  return [warning ? KEEP_ANYWAY : KEEP, DISCARD, REFINE, compare, ...notes];
}
