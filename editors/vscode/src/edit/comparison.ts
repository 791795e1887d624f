import { posix } from "node:path";
import * as vscode from "vscode";
import { withChanges } from "../diff/lines";
import type { Proposal } from "./proposal";

export const COMPARISON = "lsp-llm-proposal";

/** Shows a proposal in VS Code's diff editor, for when there is no room to draw it in place. */
export class Comparison implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private readonly registration = vscode.workspace.registerTextDocumentContentProvider(
    COMPARISON,
    this,
  );
  private texts = { before: "", after: "" };
  private sides: vscode.Uri[] = [];
  /** VS Code holds on to a closed document's text, so each comparison has URIs of its own. */
  private count = 0;

  /** Also once the user has closed it, so that it does not come back unasked. */
  get wasOpened(): boolean {
    return this.sides.length > 0;
  }

  provideTextDocumentContent({ authority }: vscode.Uri): string {
    return this.texts[authority === "before" ? "before" : "after"];
  }

  /** Beside the active editor, it leaves the keyboard there. */
  async open(proposal: Proposal, beside: boolean): Promise<void> {
    const { uri, hunks } = proposal;
    const top = hunks?.[0]?.line ?? 0;
    // A cell has its notebook's name, for which VS Code would open the diff of two notebooks.
    const name = uri.scheme === "file" ? posix.basename(uri.path) : "code";
    const title = `${vscode.workspace.asRelativePath(uri)} (proposed)`;
    const sides = ["before", "after"].map((authority) =>
      vscode.Uri.from({ scheme: COMPARISON, authority, path: `/${this.count}/${name}` }),
    );
    this.sides = sides;
    this.update(proposal);
    const options: vscode.TextDocumentShowOptions = {
      preview: false,
      preserveFocus: beside,
      viewColumn: beside ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active,
      selection: new vscode.Range(top, 0, top, 0),
    };
    await vscode.commands.executeCommand("vscode.diff", ...sides, title, options);
    // The proposal may have been discarded while the editor opened.
    await (this.wasOpened ? colourLike(uri, sides) : this.close());
  }

  update({ target, hunks }: Proposal): void {
    if (!this.wasOpened || !hunks) return;
    const before = target?.getText() ?? "";
    const texts = { before: withChanges(before, []), after: withChanges(before, hunks) };
    if (texts.before === this.texts.before && texts.after === this.texts.after) return;
    this.texts = texts;
    for (const side of this.sides) this.changed.fire(side);
  }

  async close(): Promise<void> {
    this.sides = [];
    this.count++;
    const ours = vscode.window.tabGroups.all
      .flatMap(({ tabs }) => tabs)
      .filter(
        ({ input }) =>
          input instanceof vscode.TabInputTextDiff && input.modified.scheme === COMPARISON,
      );
    await vscode.window.tabGroups.close(ours);
  }

  dispose(): void {
    this.registration.dispose();
  }
}

async function colourLike(original: vscode.Uri, sides: vscode.Uri[]): Promise<void> {
  const opened = (uri: vscode.Uri) =>
    vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
  const language = opened(original)?.languageId;
  for (const side of sides.map(opened)) {
    if (side && language) await vscode.languages.setTextDocumentLanguage(side, language);
  }
}
