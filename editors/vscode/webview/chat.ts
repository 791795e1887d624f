/** The chat view's page. It only draws: the conversation lives in the extension. */

import type { ToPage, Turn } from "../src/chat/messages";
import { MentionList } from "./mentions";
import { extension, find } from "./page";
import { render } from "./turn";

const log = find("#turns", HTMLElement);
const error = find("#error", HTMLElement);
const selection = find("#selection", HTMLElement);
const selectionLabel = find("#selection span", HTMLElement);
const withSelection = find("#selection input", HTMLInputElement);
const form = find("form", HTMLFormElement);
const input = find("textarea", HTMLTextAreaElement);
const send = find("#send", HTMLButtonElement);
const preview = find("#preview", HTMLButtonElement);
const stop = find("#stop", HTMLButtonElement);
const mentions = new MentionList(input, find("#mentions", HTMLElement));

let drawn: string[] = [];
/** The question that was sent and has no answer yet, so that no chat document holds it. */
let unanswered = "";

function draw(turns: Turn[]): void {
  const atEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
  // Unchanged turns keep their elements, so that text can be selected while an answer streams.
  const wanted = turns.map((turn) => JSON.stringify(turn));
  const changed = drawn.findIndex((turn, index) => turn !== wanted[index]);
  const kept = changed < 0 ? drawn.length : changed;
  while (log.children.length > kept) log.lastElementChild?.remove();
  log.append(...turns.slice(kept).map(render));
  if (atEnd || turns.length > drawn.length) log.scrollTop = log.scrollHeight;
  drawn = wanted;
}

function post(type: "ask" | "preview"): void {
  const quoted = !selection.hidden && withSelection.checked;
  extension.postMessage({ type, question: input.value, withSelection: quoted });
}

function keepDraft(): void {
  extension.setState({ draft: joined(unanswered, input.value) });
}

function joined(earlier: string, later: string): string {
  return earlier && later ? `${earlier.trimEnd()}\n\n${later}` : earlier || later;
}

window.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  switch (data.type) {
    case "conversation":
      if (data.turns.length !== drawn.length) error.textContent = "";
      draw(data.turns);
      log.ariaBusy = String(data.busy);
      send.hidden = preview.hidden = data.busy;
      stop.hidden = !data.busy;
      if (data.busy && data.turns.at(-1)?.content) unanswered = "";
      keepDraft();
      break;
    case "draft":
      unanswered = "";
      input.value = joined(data.text, input.value);
      input.scrollTop = input.scrollHeight;
      if (document.hasFocus()) input.focus();
      keepDraft();
      break;
    case "focus":
      input.focus();
      break;
    case "failed":
      error.textContent = data.error;
      break;
    case "selection": {
      const label = `Send ${data.label ?? ""}${data.sent ? " again" : ""}`;
      if (label !== selectionLabel.textContent) withSelection.checked = !data.sent;
      selectionLabel.textContent = label;
      selection.hidden = !data.label;
      break;
    }
    case "mentions":
      mentions.offer(data.query, data.found);
  }
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (send.hidden || !input.value.trim()) return;
  unanswered = input.value;
  post("ask");
  if (selectionLabel.textContent.endsWith(" again")) withSelection.checked = false;
  input.value = error.textContent = "";
});

input.addEventListener("input", keepDraft);
input.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  if (mentions.takes(event)) event.preventDefault();
  else if (event.key === "Enter" && !event.shiftKey) {
    event.preventDefault();
    form.requestSubmit();
  }
});

preview.addEventListener("click", () => {
  error.textContent = input.value.trim() ? "" : "Type a question first.";
  if (input.value.trim()) post("preview");
});

stop.addEventListener("click", () => {
  extension.postMessage({ type: "stop" });
});

input.value = extension.getState()?.draft ?? "";
extension.postMessage({ type: "ready" });
if (document.hasFocus()) input.focus();
window.addEventListener("focus", () => {
  if (document.activeElement === document.body) input.focus();
});
