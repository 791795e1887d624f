/** Narrows an edit to the lines and words that it changes, which are all that is worth marking. */

/** At `start`, the items `removed` give way to the items `added`. */
export interface Difference<Items> {
  start: number;
  removed: Items;
  added: Items;
}

export function differenceOf(before: string[], after: string[]): Difference<string[]> {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && before[start] === after[start]) start++;
  let kept = 0;
  while (start + kept < shorter && before.at(-1 - kept) === after.at(-1 - kept)) kept++;
  return {
    start,
    removed: before.slice(start, before.length - kept),
    added: after.slice(start, after.length - kept),
  };
}

/** Whole words, because `max_len` to `max_length` reads better than an added `gth`. */
export function differenceInLine(before: string, after: string): Difference<string> {
  const words = wordsOf(before);
  const { start, removed, added } = differenceOf(words, wordsOf(after));
  return {
    start: words.slice(0, start).join("").length,
    removed: removed.join(""),
    added: added.join(""),
  };
}

function wordsOf(line: string): string[] {
  return line.match(/[\p{L}\p{M}\p{N}_]+|./gsu) ?? [];
}
