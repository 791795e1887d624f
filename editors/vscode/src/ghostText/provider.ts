import * as vscode from "vscode";
import { name, publisher } from "../../package.json";
import { DOCUMENTS } from "../client";

/**
 * Registers a provider of ghost text, and makes VS Code ask it again.
 *
 * VS Code keeps an answer for as long as the text, the cursor and the set of providers stay the
 * same. Only the last can be changed without hiding what is shown.
 */
export class RenewableProvider {
  private registration?: vscode.Disposable;

  constructor(
    private readonly provide: vscode.InlineCompletionItemProvider["provideInlineCompletionItems"],
  ) {
    this.renew();
  }

  /** The next request will reach the provider, even if it repeats the last. */
  renew(): void {
    const old = this.registration;
    this.registration = vscode.languages.registerInlineCompletionItemProvider(DOCUMENTS, {
      provideInlineCompletionItems: this.provide,
    });
    old?.dispose();
  }

  /** Replaces the ghost text once the answer is there. An explicit trigger would keep it first. */
  async refresh(): Promise<void> {
    this.renew();
    await vscode.commands.executeCommand("editor.action.inlineSuggest.trigger", {
      explicit: false,
      providerId: `${publisher}.${name}:*`,
    });
  }

  dispose(): void {
    this.registration?.dispose();
  }
}
