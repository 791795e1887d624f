/** The language client, which brings ghost text, code actions and progress by itself. */

import { homedir } from "node:os";
import type { LogOutputChannel } from "vscode";
import { LanguageClient, ShowMessageNotification } from "vscode-languageclient/node";
import { showMessage } from "./notifications";
import { serverSettings } from "./settings";

export const DOCUMENTS = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme }));

export function createClient(command: string, outputChannel: LogOutputChannel): LanguageClient {
  const client = new LanguageClient(
    "lsp-llm",
    "lsp-llm",
    { command, options: { cwd: homedir() } },
    {
      documentSelector: DOCUMENTS,
      outputChannel,
      initializationOptions: { completion: { popup: false } },
      middleware: { workspace: { configuration: ({ items }) => items.map(serverSettings) } },
    },
  );
  client.onNotification(ShowMessageNotification.type, showMessage);
  return client;
}
