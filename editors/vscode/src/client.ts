/** The language client, which brings code actions, progress and the syncing of text by itself. */

import { homedir } from "node:os";
import type { LogOutputChannel } from "vscode";
import * as lsp from "vscode-languageclient/node";
import { showMessage } from "./notifications";
import { serverSettings } from "./settings";

export const DOCUMENTS = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme }));

/** Tells the server that we show next edits and retrains, and ask again for a grown suggestion. */
const OWN_CAPABILITIES: lsp.StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = {
      "lsp-llm": { suggestionReady: true, nextEdit: true, trained: true },
    };
  },
  getState: () => ({ kind: "static" }),
  initialize: () => undefined,
  clear: () => undefined,
};

export function createClient(
  command: string,
  outputChannel: LogOutputChannel,
  onAction: (argument: object) => Promise<void>,
): lsp.LanguageClient {
  const client = new lsp.LanguageClient(
    "lsp-llm",
    "lsp-llm",
    { command, options: { cwd: homedir() } },
    {
      documentSelector: DOCUMENTS,
      outputChannel,
      initializationOptions: { completion: { popup: false } },
      middleware: {
        workspace: { configuration: ({ items }) => items.map(serverSettings) },
        provideInlineCompletionItems: () => [], // GhostText has a provider of its own.
        executeCommand(name, args, next): unknown {
          const [argument] = args as (object | undefined)[];
          return name === "lsp-llm.action" && argument ? onAction(argument) : next(name, args);
        },
      },
    },
  );
  client.registerFeature(OWN_CAPABILITIES);
  client.onNotification(lsp.ShowMessageNotification.type, showMessage);
  return client;
}
