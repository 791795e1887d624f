import type { Mention } from "../src/chat/messages";
import { create, extension } from "./page";

const BEING_TYPED = /(?<=^|[\s(])@(\S*)$/;

/** Completes the `@` before the caret to a file or a symbol of the workspace. */
export class MentionList {
  private found: Mention[] = [];
  private chosen = 0;

  constructor(
    private readonly input: HTMLTextAreaElement,
    private readonly list: HTMLElement,
  ) {
    input.addEventListener("input", () => {
      const query = this.query();
      if (query === undefined) this.draw([]);
      else extension.postMessage({ type: "mention", query });
    });
    for (const leaving of ["blur", "click"]) {
      input.addEventListener(leaving, () => {
        this.draw([]);
      });
    }
  }

  offer(query: string, found: Mention[]): void {
    if (query === this.query()) this.draw(found);
  }

  /** Whether the key was meant for the list. */
  takes({ key, shiftKey }: KeyboardEvent): boolean {
    const { found, chosen } = this;
    const mention = found[chosen];
    if (!mention || shiftKey || this.query() === undefined) return false;
    if (key === "ArrowDown") this.draw(found, (chosen + 1) % found.length);
    else if (key === "ArrowUp") this.draw(found, (chosen || found.length) - 1);
    else if (key === "Enter" || key === "Tab") this.complete(mention);
    else if (key === "Escape") this.draw([]);
    else return false;
    return true;
  }

  private query(): string | undefined {
    return BEING_TYPED.exec(this.input.value.slice(0, this.input.selectionStart))?.[1];
  }

  private complete({ insert }: Mention): void {
    const end = this.input.selectionStart;
    const start = end - `@${this.query() ?? ""}`.length;
    this.input.setRangeText(`${insert} `, start, end, "end");
    this.input.dispatchEvent(new Event("input"));
  }

  private draw(found: Mention[], chosen = 0): void {
    Object.assign(this, { found, chosen });
    const rows = found.map((mention, index) => {
      const onmousedown = (event: MouseEvent) => {
        event.preventDefault(); // The box keeps the focus.
        this.complete(mention);
      };
      const ariaSelected = String(index === chosen);
      const row = { id: `mention-${index}`, role: "option", ariaSelected, onmousedown };
      return create("li", row, mention.label, " ", create("small", {}, mention.detail));
    });
    this.list.replaceChildren(...rows);
    this.input.setAttribute("aria-activedescendant", rows[chosen]?.id ?? "");
    rows[chosen]?.scrollIntoView({ block: "nearest" });
  }
}
