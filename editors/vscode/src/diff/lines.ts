/** The changes to whole lines that the server computes, and where they lie. */

/** Changes that are more lines than this from each other may not be seen together. */
const NEAR = 15;

/** From `line` on, `removed` lines give way to those in `added`. */
export interface LineChange {
  line: number;
  removed: number;
  added: string[];
}

export function withChanges(text: string, changes: LineChange[]): string {
  let lines = text.split(/\r\n?|\n/);
  for (const { line, removed, added } of changes.toReversed()) {
    lines = [...lines.slice(0, line), ...added, ...lines.slice(line + removed)];
  }
  return lines.join("\n");
}

/** Where the changes at the line `anchor` begin, and the lines of those that are far from there. */
export function survey(changes: LineChange[], anchor: number): { top: number; far: number[] } {
  const lines = changes.map(({ line }) => line);
  const [nearest = anchor] = lines.toSorted((a, b) => Math.abs(a - anchor) - Math.abs(b - anchor));
  const isNear = (line: number) => Math.abs(line - nearest) <= NEAR;
  return { top: lines.find(isNear) ?? anchor, far: lines.filter((line) => !isNear(line)) };
}
