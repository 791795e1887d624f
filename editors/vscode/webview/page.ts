/** What all parts of the page need: its elements, and the line to the extension. */

import type { FromPage } from "../src/chat/messages";

/** What VS Code keeps for the page through a reload. */
interface Kept {
  draft: string;
}

declare function acquireVsCodeApi(): {
  postMessage(message: FromPage): void;
  getState(): Kept | undefined;
  setState(state: Kept): void;
};

export const extension = acquireVsCodeApi();

export function find<T>(selector: string, kind: new () => T): T {
  const element = document.querySelector(selector);
  if (element instanceof kind) return element;
  throw new Error(`chat.html has no ${selector}`);
}

/** Strings among the children stay text. */
export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}
