/** Draws one turn of the conversation. */

import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";
import type { CodeUse, Reference, Turn } from "../src/chat/messages";
import { create, extension } from "./page";

const COPIED_MS = 1500;
const UNFINISHED = "This answer is unfinished.";
/** VS Code's language ids that highlight.js knows by another name. */
const LANGUAGES = new Map([
  ["typescriptreact", "tsx"],
  ["javascriptreact", "jsx"],
  ["shellscript", "bash"],
]);
const USES: [CodeUse, label: string, tooltip: string][] = [
  ["apply", "Apply", "Preview this as a change to the selection, or to the code at the cursor"],
  ["insert", "Insert", "Insert at the cursor, or below the selection"],
  ["copy", "Copy", "Copy to the clipboard"],
];

// A model's answer is not trusted: HTML stays text, and an image could call any server.
const markdown = new MarkdownIt({ html: false, breaks: true, highlight }).disable("image");
// A table's cells are aligned by a `style`, which the page's content security policy forbids.
markdown.core.ruler.push("align", ({ tokens }) => {
  for (const token of tokens) {
    const side = /^text-align:(\w+)$/.exec(String(token.attrGet("style")))?.[1];
    if (side) token.attrs = [["align", side]];
  }
});

export function render(turn: Turn): HTMLElement {
  const { role, content, given = [], unfinished, caveats = unfinished ? [UNFINISHED] : [] } = turn;
  const article = create("article", { className: role });
  if (role !== "assistant") {
    article.append(...asTyped(content));
    return article;
  }
  const answer = create("div", { className: "answer", innerHTML: markdown.render(content) });
  const blocks = [...answer.querySelectorAll("pre")];
  const halfWritten = endsWithinCode(turn) ? blocks.at(-1) : undefined;
  for (const block of blocks) {
    const uses = USES.filter(([use]) => block !== halfWritten || use === "copy");
    block.after(buttonsFor(block.textContent.replace(/\n$/, ""), uses));
  }
  if (given.length > 0) {
    article.append(create("p", { className: "given" }, "Given to the model:", ...given.map(link)));
  }
  article.append(answer, ...caveats.map((text) => create("p", { className: "caveat" }, text)));
  return article;
}

/** Markdown closes a block that the text leaves open, and only its count of lines tells. */
function endsWithinCode({ content, unfinished = false }: Turn): boolean {
  const last = markdown.parse(`${content.trimEnd()}\n`, {}).findLast(({ nesting }) => !nesting);
  if (last?.type !== "fence" || !last.map) return unfinished && last?.type === "code_block";
  const [start, end] = last.map;
  return end - start === last.content.split("\n").length;
}

/** The user's `__init__` and `*args` are not Markdown. Only their code blocks are drawn as such. */
function asTyped(text: string): HTMLElement[] {
  const lines = text.split(/\r\n?|\n/);
  const parts: HTMLElement[] = [];
  let next = 0;
  const addProseUpTo = (end: number) => {
    const prose = lines.slice(next, end).join("\n");
    if (prose.trim()) parts.push(create("p", {}, prose.replace(/^\n+|\s+$/g, "")));
  };
  for (const token of markdown.parse(text, {})) {
    if (token.type !== "fence" || token.level > 0 || !token.map) continue;
    addProseUpTo(token.map[0]);
    parts.push(
      create("div", { innerHTML: markdown.renderer.render([token], markdown.options, {}) }),
    );
    next = token.map[1];
  }
  addProseUpTo(lines.length);
  return parts;
}

/** An empty result leaves the code plain. */
function highlight(code: string, name: string): string {
  const language = LANGUAGES.get(name) ?? name;
  return hljs.getLanguage(language) ? hljs.highlight(code, { language }).value : "";
}

function buttonsFor(code: string, uses: typeof USES): HTMLElement {
  const buttons = uses.map(([use, label, title]) => {
    const onclick = () => {
      extension.postMessage({ type: "code", use, code });
      if (use !== "copy") return;
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = label), COPIED_MS);
    };
    const button = create("button", { title, onclick }, label);
    return button;
  });
  return create("div", { className: "uses" }, ...buttons);
}

function link(reference: Reference): HTMLElement {
  const onclick = () => {
    extension.postMessage({ type: "open", reference });
  };
  return create("button", { role: "link", onclick }, reference.label);
}
