import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";
import { hunksOf } from "../diff/difference";

export function linesOf(text: string): string[] {
  return text.split(/\r\n?|\n/);
}

/** What a proposal makes of some whole lines of a document, and where those lines are now. */
export class Draft {
  /** Where the lines were when the draft was made. */
  readonly firstTop: number;
  top: number;
  readonly before: string[];
  after: string[];

  /** `lines` are the document in which `range` gives way to `text`. */
  constructor(
    readonly uri: vscode.Uri,
    private readonly lines: string[],
    { start, end }: lsp.Range,
    text: string,
  ) {
    this.top = this.firstTop = start.line;
    this.before = lines.slice(start.line, end.line + 1);
    const head = this.before[0]?.slice(0, start.character) ?? "";
    const tail = this.before.at(-1)?.slice(end.character) ?? "";
    this.after = linesOf(head + text + tail);
    if (end.character === 0 && end.line > start.line && this.after.at(-1) === tail) {
      // The range only touches the next line, which the user may go on changing.
      this.before.pop();
      this.after.pop();
    }
  }

  /** The whole document without the proposal, and with it. */
  get texts(): { before: string; after: string } {
    const { lines, firstTop, before, after } = this;
    const changed = [
      ...lines.slice(0, firstTop),
      ...after,
      ...lines.slice(firstTop + before.length),
    ];
    return { before: lines.join("\n"), after: changed.join("\n") };
  }

  /** For a text that is still arriving: the lines that it has not reached stay as they are. */
  static unfinished(uri: vscode.Uri, lines: string[], range: lsp.Range, text: string): Draft {
    const draft = new Draft(uri, lines, range, "");
    const head = lines[range.start.line]?.slice(0, range.start.character) ?? "";
    const whole = linesOf(head + text).slice(0, -1);
    draft.after = [...whole, ...draft.before.slice(reached(draft.before, whole))];
    return draft;
  }

  /** Moves with a change above it. */
  follow({ range: { start, end }, text }: vscode.TextDocumentContentChangeEvent): void {
    const wholeLines = end.character === 0 && (text ? text.endsWith("\n") : start.character === 0);
    if (end.line < this.top || (end.line === this.top && wholeLines)) {
      this.top += linesOf(text).length - 1 - (end.line - start.line);
    }
  }

  /** Whether the document still has the lines that the proposal was made for. */
  fits(document: vscode.TextDocument): boolean {
    return (
      this.top + this.before.length <= document.lineCount &&
      this.before.every((line, index) => document.lineAt(this.top + index).text === line)
    );
  }

  /** Where a range of the document that the draft was made from is now. */
  moved({ start, end }: lsp.Range): vscode.Range {
    const down = this.top - this.firstTop;
    return new vscode.Range(start.line + down, start.character, end.line + down, end.character);
  }
}

/** How many of the old lines the new ones stand for. Each line after the last match takes one. */
function reached(before: string[], begun: string[]): number {
  const last = hunksOf(before, begun).at(-1);
  const atEnd = last && last.start + last.removed.length === before.length;
  return atEnd ? last.start + last.added.length : before.length;
}
