import * as vscode from "vscode";
import { type Difference, differenceInLine, differenceOf } from "./difference";
import type { LineChange } from "./lines";

const REMOVED = highlight("diffEditor.removedText");
const ADDED = highlight("diffEditor.insertedText");
const GAP_COLUMNS = 2;
/** About what a laptop shows. VS Code does not tell how wide an editor is. */
const VISIBLE_COLUMNS = 120;

const STYLES = {
  struck: { textDecoration: "line-through", backgroundColor: REMOVED.backgroundColor },
  struckBlank: { ...REMOVED, isWholeLine: true },
  added: { after: { ...ADDED, color: new vscode.ThemeColor("editor.foreground") } },
  waiting: { ...highlight("editor.rangeHighlight"), isWholeLine: true },
  ruleAbove: rule("1px 0 0 0"),
  ruleBelow: rule("0 0 1px 0"),
  hint: {
    after: {
      color: new vscode.ThemeColor("editorInlayHint.foreground"),
      backgroundColor: new vscode.ThemeColor("editorInlayHint.background"),
      margin: `0 0 0 ${GAP_COLUMNS}ch`,
    },
  },
} satisfies Record<string, vscode.DecorationRenderOptions>;

type Mark = vscode.DecorationOptions;
type Marks = Partial<Record<keyof typeof STYLES, Mark[]>>;
type Hunk = Difference<string[]>;

/** Draws an edit in its place, or a hint at one, with decorations: stable API has nothing else. */
export class DiffMarks {
  private readonly types = Object.entries(STYLES).map(([name, style]) => ({
    name: name as keyof Marks,
    type: vscode.window.createTextEditorDecorationType(style),
  }));
  private drawnIn?: vscode.TextEditor;

  showEdit(editor: vscode.TextEditor, range: vscode.Range, text: string, note?: string): void {
    const { document } = editor;
    const first = document.lineAt(range.start).text;
    const last = document.lineAt(range.end).text;
    const around = (middle: string) =>
      (first.slice(0, range.start.character) + middle + last.slice(range.end.character)).split(
        /\r?\n/,
      );
    const { start, removed, added } = differenceOf(around(document.getText(range)), around(text));
    const mark = removed.length === added.length ? marksInLines : marksBesideLines;
    const marks = mark(editor, range.start.line + start, removed, added);
    this.draw(editor, { ...marks, hint: note ? [hintAt(editor, range.start, note)] : [] });
  }

  /** False, with nothing drawn, if the changes are whole and have no room. */
  showLines(editor: vscode.TextEditor, changes: LineChange[], areWhole: boolean): boolean {
    const hunks = apart(changes, editor.document);
    if (areWhole && !hunks.every((hunk) => hasRoom(editor, hunk))) {
      this.clear();
      return false;
    }
    const marks: Marks = {};
    for (const { start, removed, added } of hunks) {
      const mark = removed.length === added.length ? marksInLines : marksBesideLines;
      for (const [name, more] of Object.entries(mark(editor, start, removed, added))) {
        (marks[name as keyof Marks] ??= []).push(...more);
      }
    }
    this.draw(editor, marks);
    return true;
  }

  /** Tints the code for which an edit is awaited. */
  showWaiting(editor: vscode.TextEditor, range: vscode.Range): void {
    this.draw(editor, { waiting: [{ range }] });
  }

  showHint(editor: vscode.TextEditor, hint: string): void {
    this.draw(editor, { hint: [hintAt(editor, editor.selection.active, hint)] });
  }

  clear(): void {
    for (const { type } of this.types) this.drawnIn?.setDecorations(type, []);
    this.drawnIn = undefined;
  }

  dispose(): void {
    for (const { type } of this.types) type.dispose();
  }

  private draw(editor: vscode.TextEditor, marks: Marks): void {
    if (editor !== this.drawnIn) this.clear();
    this.drawnIn = editor;
    for (const { name, type } of this.types) editor.setDecorations(type, marks[name] ?? []);
  }
}

/** Joins a hunk to the one above if that one's new lines would stand beside it. */
function apart(changes: LineChange[], document: vscode.TextDocument): Hunk[] {
  const lines = (from: number, to: number) =>
    Array.from({ length: to - from }, (_, index) => document.lineAt(from + index).text);
  const joined: Hunk[] = [];
  for (const { line, removed, added } of changes) {
    const above = joined.at(-1);
    if (above && above.start + above.added.length > line) {
      above.added = [...above.added, ...lines(above.start + above.removed.length, line), ...added];
      above.removed = lines(above.start, line + removed);
    } else joined.push({ start: line, removed: lines(line, line + removed), added });
  }
  return joined;
}

function hasRoom(editor: vscode.TextEditor, { start: top, removed, added }: Hunk): boolean {
  const { document } = editor;
  if (Math.max(removed.length, added.length) > linesFrom(editor, top)) return false;
  if (added.length === 0) return true;
  const width = (text: string) => printable(text, editor).length;
  if (removed.length === added.length) {
    return removed.every(
      (line, index) =>
        width(line + differenceInLine(line, added[index] ?? "").added) <= VISIBLE_COLUMNS,
    );
  }
  const beside = added.map((_, index) => document.lineAt(top + index).text);
  const rows = dedented(added, document.lineAt(top).text);
  return Math.max(...beside.map(width)) + Math.max(...rows.map(width)) <= VISIBLE_COLUMNS;
}

/** How many lines there are from `top` on, up to a fold on the screen or the end of the file. */
function linesFrom({ document, visibleRanges }: vscode.TextEditor, top: number): number {
  const aboveFold = visibleRanges.find((_, i) => top < (visibleRanges[i + 1]?.start.line ?? 0));
  return Math.max(0, (aboveFold ? aboveFold.end.line + 1 : document.lineCount) - top);
}

/** Where each line stays a line, the new words follow the struck ones. */
function marksInLines(
  editor: vscode.TextEditor,
  top: number,
  before: string[],
  after: string[],
): Marks {
  const marks = { struck: [], added: [] } as Required<Pick<Marks, "struck" | "added">>;
  before.forEach((line, index) => {
    const { start, removed, added } = differenceInLine(line, after[index] ?? "");
    const range = new vscode.Range(top + index, start, top + index, start + removed.length);
    if (removed) marks.struck.push({ range });
    if (added) marks.added.push(label(range.end, printable(added, editor)));
  });
  return marks;
}

/** A decoration cannot add a line, so new lines stand to the right of the place where they go. */
function marksBesideLines(
  editor: vscode.TextEditor,
  top: number,
  removed: string[],
  added: string[],
): Marks {
  const { document } = editor;
  const first = document.lineAt(Math.min(top, document.lineCount - 1));
  const marks = { added: column(editor, first.lineNumber, dedented(added, first.text)) };
  if (removed.length === 0) {
    const side = top === first.lineNumber ? "ruleAbove" : "ruleBelow";
    return { ...marks, [side]: [{ range: first.range }] };
  }
  const lines = removed.map((_, index) => document.lineAt(top + index));
  return {
    ...marks,
    struck: lines.map(({ range, firstNonWhitespaceCharacterIndex: character }) => ({
      range: range.with(range.start.with({ character })),
    })),
    struckBlank: lines.filter((line) => line.isEmptyOrWhitespace).map(({ range }) => ({ range })),
  };
}

/** Saves width: leaves out the indentation that the lines share with their neighbour. */
function dedented(lines: string[], neighbour: string): string[] {
  const indents = [neighbour, ...lines].map((line) => line.search(/\S/));
  const shared = Math.min(...indents.filter((indent) => indent >= 0));
  return lines.map((line) => line.slice(shared));
}

/** One row beside each line from `top` on. The last that can be seen takes all that are left. */
function column(editor: vscode.TextEditor, top: number, texts: string[]): Mark[] {
  const rows = texts.map((text) => printable(`+ ${text} `, editor));
  const room = Math.max(1, linesFrom(editor, top));
  if (rows.length > room) rows.push(rows.splice(room - 1).join("⏎\u00a0"));
  const cells = rows.map((row, index) => {
    const line = editor.document.lineAt(top + index);
    return { row, end: line.range.end, indent: printable(line.text, editor).length };
  });
  const left = Math.max(...cells.map(({ indent }) => indent)) + GAP_COLUMNS;
  const width = Math.max(...rows.map(({ length }) => length));
  return cells.map(({ row, end, indent }) =>
    label(end, row.padEnd(width, "\u00a0"), `0 0 0 ${left - indent}ch`),
  );
}

function hintAt(editor: vscode.TextEditor, line: vscode.Position, text: string): Mark {
  return label(editor.document.lineAt(line).range.end, printable(` ${text} `, editor));
}

function label(at: vscode.Position, contentText: string, margin?: string): Mark {
  return { range: new vscode.Range(at, at), renderOptions: { after: { contentText, margin } } };
}

/** The text goes into a CSS string, which would collapse spaces and end at a control character. */
function printable(text: string, { options }: vscode.TextEditor): string {
  return text
    .replaceAll("\t", " ".repeat(Number(options.tabSize)))
    .replaceAll(" ", "\u00a0")
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, "\ufffd");
}

/** High contrast themes have none of these backgrounds, and only they have the borders. */
function highlight(colour: string) {
  return {
    backgroundColor: new vscode.ThemeColor(`${colour}Background`),
    border: "1px dashed",
    borderColor: new vscode.ThemeColor(`${colour}Border`),
  };
}

/** Marks the gap between two lines where new ones go. */
function rule(borderWidth: string): vscode.DecorationRenderOptions {
  const borderColor = new vscode.ThemeColor("editorGutter.addedBackground");
  return { isWholeLine: true, borderStyle: "solid", borderWidth, borderColor };
}
