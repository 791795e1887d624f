/** The language client, which brings code actions, progress and the syncing of text by itself. */

import { homedir } from "node:os";
import { languages, type LogOutputChannel, type TextDocument } from "vscode";
import * as lsp from "vscode-languageclient/node";
import { askUser, messageOf, showMessage, withoutLinks } from "./notifications";
import { Relay } from "./relay/relay";
import { serverSettings } from "./settings";

export const DOCUMENTS = ["file", "untitled", "vscode-notebook-cell"].map((scheme) => ({ scheme }));

/**
 * In a remote window, VS Code's own settings are a file. It edits that to store a setting, which
 * the server would take for typing, and so load the model that the setting is about to replace.
 */
function isSettingsFile(document: TextDocument): boolean {
  return languages.match({ pattern: "**/{Machine,User}/settings.json" }, document) > 0;
}

const NO_FEATURE: lsp.StaticFeature = {
  fillClientCapabilities: () => undefined,
  getState: () => ({ kind: "static" }),
  initialize: () => undefined,
  clear: () => undefined,
};

/** What we support beyond LSP (docs/protocol.md). */
const OWN_CAPABILITIES: lsp.StaticFeature = {
  ...NO_FEATURE,
  fillClientCapabilities(capabilities) {
    capabilities.experimental = {
      "lsp-llm": {
        ownSettings: true,
        suggestionReady: true,
        nextEdit: true,
        proposals: true,
        trained: true,
        relay: true,
      },
    };
  },
};

/**
 * The library starts a program five times that never answers, with notifications for each, and
 * cannot stop one that is still starting. This one is quiet unless a running server fails.
 */
class Client extends lsp.LanguageClient {
  private stage: "new" | "serving" | "dropped" = "new";

  /**
   * Fails the start of a dropped client before it registers the server's commands. The library may
   * never remove them, and then no later server can start in this window.
   */
  readonly lateStartGuard: lsp.StaticFeature = {
    ...NO_FEATURE,
    preInitialize: () => {
      if (this.stage === "dropped") throw new Error("Another server has replaced this one.");
    },
  };

  override async start(): Promise<void> {
    await super.start();
    if (this.stage === "new") this.stage = "serving";
  }

  override dispose(): Promise<void> {
    this.stage = "dropped";
    return super.dispose();
  }

  override error(message: string, data?: unknown, show: boolean | "force" = true): void {
    const detail = show && data ? withoutLinks(messageOf(data)) : data;
    if (this.stage === "serving") super.error(message, detail, show);
    // The library's other complaints would scroll what the program said out of view.
    else if (message.startsWith("Server process exited")) super.error(message, data, false);
  }

  override createDefaultErrorHandler(maxRestartCount?: number): lsp.ErrorHandler {
    const usual = super.createDefaultErrorHandler(maxRestartCount);
    const giveUp = { action: lsp.CloseAction.DoNotRestart };
    return {
      error: usual.error.bind(usual),
      closed: () => (this.stage === "serving" ? usual.closed() : giveUp),
    };
  }
}

export function createClient(
  command: string,
  outputChannel: LogOutputChannel,
  onAction: (argument: object) => Promise<void>,
): lsp.LanguageClient {
  const client = new Client(
    "lsp-llm",
    "lsp-llm",
    { command, options: { cwd: homedir() } },
    {
      documentSelector: DOCUMENTS,
      outputChannel,
      initializationOptions: { completion: { popup: false } },
      initializationFailedHandler: () => false,
      middleware: {
        workspace: { configuration: ({ items }) => items.map(serverSettings) },
        provideInlineCompletionItems: () => [], // GhostText has a provider of its own.
        provideCompletionItem: (document, position, context, token, next) =>
          relay.isEcho(document.uri, position, context.triggerCharacter)
            ? []
            : next(document, position, context, token),
        provideCodeActions: (document, range, context, token, next) =>
          relay.isEcho(document.uri, range, context.only?.value)
            ? []
            : next(document, range, context, token),
        async didOpen(document, next) {
          if (isSettingsFile(document)) return;
          await next(document);
          relay.opened(document.uri);
        },
        async didChange(change, next) {
          if (!isSettingsFile(change.document)) await next(change);
        },
        async didSave(document, next) {
          if (!isSettingsFile(document)) await next(document);
        },
        async didClose(document, next) {
          if (!isSettingsFile(document)) await next(document);
        },
        executeCommand(name, args, next): unknown {
          const [argument] = args as (object | undefined)[];
          return name === "lsp-llm.action" && argument ? onAction(argument) : next(name, args);
        },
      },
    },
  );
  const relay: Relay = new Relay(client);
  client.registerFeatures([client.lateStartGuard, OWN_CAPABILITIES, relay]);
  client.onNotification(lsp.ShowMessageNotification.type, showMessage);
  client.onRequest(lsp.ShowMessageRequest.type, askUser);
  return client;
}
