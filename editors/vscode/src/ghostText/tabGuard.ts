import type * as vscode from "vscode";
import { ContextKey } from "../contextKey";

/** About the time in which a person can see a change and stop a finger. */
const REACTION_MS = 250;

/** Keeps Tab's meaning for a moment after ghost text has changed by itself. */
export class TabGuard {
  /** What was shown before the change, while the guard is up. */
  earlier?: vscode.InlineCompletionItem;
  private readonly tabTakes = new ContextKey<"earlier" | "nothing">("tabTakes");
  private timer?: NodeJS.Timeout;

  /** After changes in quick succession, the user has seen only what preceded the first. */
  raise(earlier: vscode.InlineCompletionItem | undefined): void {
    if (!this.timer) {
      this.earlier = earlier;
      this.tabTakes.set(earlier ? "earlier" : "nothing");
    }
    clearTimeout(this.timer);
    this.timer = setTimeout(this.lower.bind(this), REACTION_MS);
  }

  lower(): void {
    clearTimeout(this.timer);
    this.timer = this.earlier = undefined;
    this.tabTakes.set(undefined);
  }
}
