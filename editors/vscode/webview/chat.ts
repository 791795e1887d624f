/** The chat view's page. It only draws: the conversation lives in the extension. */

import MarkdownIt from "markdown-it";
import type { FromPage, ToPage, Turn } from "../src/chat/messages";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

const extension = acquireVsCodeApi();
// A model's answer is not trusted: HTML stays text, and an image could call any server.
const markdown = new MarkdownIt({ html: false, breaks: true }).disable("image");

const log = find("#turns", HTMLElement);
const error = find("#error", HTMLElement);
const selection = find("#selection", HTMLElement);
const withSelection = find("#selection input", HTMLInputElement);
const form = find("form", HTMLFormElement);
const input = find("textarea", HTMLTextAreaElement);
const send = find("#send", HTMLButtonElement);
const stop = find("#stop", HTMLButtonElement);

let drawn: Turn[] = [];

function find<T>(selector: string, kind: new () => T): T {
  const element = document.querySelector(selector);
  if (element instanceof kind) return element;
  throw new Error(`chat.html has no ${selector}`);
}

function draw(turns: Turn[]): void {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  // Unchanged turns keep their elements, so that text can be selected while an answer streams.
  const changed = drawn.findIndex((turn, index) => turn.content !== turns[index]?.content);
  const kept = changed < 0 ? drawn.length : changed;
  while (log.children.length > kept) log.lastElementChild?.remove();
  log.append(...turns.slice(kept).map(render));
  if (atEnd || turns.length > drawn.length) log.scrollTop = log.scrollHeight;
  drawn = turns;
}

function render(turn: Turn): HTMLElement {
  const article = document.createElement("article");
  article.className = turn.role;
  article.innerHTML = markdown.render(turn.content);
  if (turn.role === "assistant") {
    for (const block of article.querySelectorAll("pre")) {
      block.after(insertButton(block.textContent.replace(/\n$/, "")));
    }
  }
  return article;
}

function insertButton(code: string): HTMLElement {
  const button = document.createElement("button");
  button.textContent = "Insert at cursor";
  button.addEventListener("click", () => {
    extension.postMessage({ type: "insert", code });
  });
  return button;
}

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  switch (data.type) {
    case "conversation":
      draw(data.turns);
      log.ariaBusy = String(data.busy);
      error.textContent = "";
      send.hidden = data.busy;
      stop.hidden = !data.busy;
      break;
    case "failed":
      error.textContent = data.error;
      input.value ||= data.question;
      break;
    case "selection":
      selection.hidden = !data.label;
      find("#selection span", HTMLElement).textContent = `Send ${data.label ?? ""}`;
  }
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (send.hidden || !input.value.trim()) return;
  extension.postMessage({
    type: "ask",
    question: input.value,
    withSelection: !selection.hidden && withSelection.checked,
  });
  input.value = "";
});

input.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
});

stop.addEventListener("click", () => {
  extension.postMessage({ type: "stop" });
});

extension.postMessage({ type: "ready" });
if (document.hasFocus()) input.focus();
window.addEventListener("focus", () => {
  if (document.activeElement === document.body) input.focus();
});
