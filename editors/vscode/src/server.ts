/** The language server's process, and what it last said of itself. */

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { createClient } from "./client";
import type { ProposedEdit } from "./edit/proposal";
import type { NextEdit } from "./nextEdit/edit";
import { messageOf } from "./notifications";
import type { PlaceParams } from "./place";
import { findServer } from "./programs";
import type { Trained } from "./training";

/** The notification `lsp-llm/status` (docs/protocol.md), and the states without a server. */
export interface Status {
  state: "starting" | "idle" | "downloading" | "converting" | "loading" | "ready" | "error";
  message?: string;
  enabled?: boolean;
  model?: string;
  chat?: { model: string; state: Status["state"]; message: string };
  info?: { name: string } | null;
  log_file?: string;
}

/** The key under which the workspace remembers that suggestions are paused. */
const PAUSED = "paused";

export function isCancellation(error: unknown): boolean {
  return error instanceof lsp.ResponseError && error.code === lsp.LSPErrorCodes.RequestCancelled;
}

/** The server's process, and the requests that the language client does not make by itself. */
export class Server {
  status: Status = { state: "starting" };
  readonly output = vscode.window.createOutputChannel("lsp-llm", { log: true });
  private readonly changed = new vscode.EventEmitter<Status>();
  readonly onStatus = this.changed.event;
  private readonly suggestionReady = new vscode.EventEmitter<PlaceParams>();
  readonly onSuggestionReady = this.suggestionReady.event;
  private readonly nextEditReady = new vscode.EventEmitter<void>();
  readonly onNextEditReady = this.nextEditReady.event;
  private readonly proposalChanged = new vscode.EventEmitter<ProposedEdit>();
  readonly onProposal = this.proposalChanged.event;
  private readonly trained = new vscode.EventEmitter<Trained>();
  readonly onTrained = this.trained.event;
  private client?: lsp.LanguageClient;
  private starting: Promise<unknown> = Promise.resolve();
  /** Ends the wait for a program that never answers, when another start is asked for. */
  private attempt?: AbortController;
  /** Whether suggestions are paused. A new server is told so before it is believed. */
  private pause: "none" | "held" | "owed";

  /** `onAction` takes the place of the command that the server's code actions carry. */
  constructor(
    private readonly state: vscode.Memento,
    private readonly onAction: (argument: object) => Promise<void>,
  ) {
    this.pause = state.get(PAUSED) ? "owed" : "none";
  }

  /** Starts it, or starts it again. False if the program is not installed. */
  start(): Promise<boolean> {
    this.attempt?.abort();
    const { signal } = (this.attempt = new AbortController());
    const started = this.starting.then(() => this.replaceClient(signal));
    this.starting = started.catch((error: unknown) => {
      this.report({ state: "error", message: messageOf(error) });
    });
    return started;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // A server that does not answer in time is killed, which is as good.
    await client?.dispose().catch(() => undefined);
  }

  async command<Result>(
    name: string,
    argument?: object,
    token?: vscode.CancellationToken,
  ): Promise<Result> {
    const client = await this.running();
    const params = { command: `lsp-llm.${name}`, arguments: argument ? [argument] : [] };
    return (await client.sendRequest(lsp.ExecuteCommandRequest.type, params, token)) as Result;
  }

  /** A command that sends pieces of its result ahead. */
  async stream<Result>(
    name: string,
    argument: object,
    token: vscode.CancellationToken,
    onPiece: (piece: Partial<Result>) => void,
  ): Promise<Result> {
    const client = await this.running();
    const partialResultToken = randomUUID();
    const pieces = new lsp.ProgressType<Partial<Result>>();
    const listener = client.onProgress(pieces, partialResultToken, onPiece);
    try {
      return await this.command<Result>(name, { ...argument, partialResultToken }, token);
    } finally {
      listener.dispose();
    }
  }

  /** Why a document gets no suggestions, if it gets none. */
  async whySilent(uri: vscode.Uri): Promise<string | undefined> {
    const status = await this.quietly(() =>
      this.command<{ silent: string | null }>("status", { uri: uri.toString() }),
    );
    return status?.silent ?? undefined;
  }

  async suggestions(
    document: vscode.TextDocument,
    position: vscode.Position,
    context: vscode.InlineCompletionContext,
    token: vscode.CancellationToken,
  ): Promise<vscode.InlineCompletionItem[]> {
    const found = await this.quietly(async (client) => {
      const params = client.code2ProtocolConverter.asInlineCompletionParams(
        document,
        position,
        context,
      );
      const result = await client.sendRequest(lsp.InlineCompletionRequest.type, params, token);
      return client.protocol2CodeConverter.asInlineCompletionResult(result);
    });
    return Array.isArray(found) ? found : (found?.items ?? []);
  }

  async nextEdits(place: PlaceParams, token: vscode.CancellationToken): Promise<NextEdit[]> {
    const found = await this.quietly((client) =>
      client.sendRequest<{ edits: NextEdit[] }>("textDocument/copilotInlineEdit", place, token),
    );
    return found?.edits ?? [];
  }

  /** Sends the command that came with a suggestion, to say that it was taken. */
  async credit({ command, arguments: args }: lsp.Command): Promise<void> {
    await this.quietly((client) =>
      client.sendRequest(lsp.ExecuteCommandRequest.type, { command, arguments: args }),
    );
  }

  /** Has the server stop following a proposed edit. */
  async endProposal(id: string, outcome: "kept" | "discarded"): Promise<void> {
    await this.quietly(() => this.command("proposal", { id, outcome }));
  }

  /** A hint, which a server that is not running does not need. */
  async notify(method: string, params: object): Promise<void> {
    if (this.client?.isRunning()) await this.client.sendNotification(method, params);
  }

  /** For requests made while the user types: a failure goes to the output, not into their way. */
  private async quietly<Result>(
    request: (client: lsp.LanguageClient) => Promise<Result>,
  ): Promise<Result | undefined> {
    await this.started();
    if (!this.client?.isRunning()) return undefined;
    try {
      return await request(this.client);
    } catch (error) {
      if (!isCancellation(error)) this.output.error(messageOf(error));
      return undefined;
    }
  }

  private async running(): Promise<lsp.LanguageClient> {
    await this.started();
    if (this.client?.isRunning()) return this.client;
    throw new Error('lsp-llm is not running. Run "lsp-llm: Restart Server".');
  }

  private async started(): Promise<void> {
    let awaited;
    while (awaited !== this.starting) await (awaited = this.starting);
  }

  private async replaceClient(superseded: AbortSignal): Promise<boolean> {
    await this.stop();
    if (superseded.aborted) return true;
    const command = findServer();
    if (!command) {
      const message = 'The lsp-llm program was not found. "Restart Server" offers to install it.';
      this.report({ state: "error", message });
      return false;
    }
    const client = (this.client = createClient(command, this.output, this.onAction));
    client.onNotification("lsp-llm/status", (status: Status) => {
      if (client !== this.client) return;
      if (this.pause !== "owed") this.pause = status.enabled === false ? "held" : "none";
      const paused = this.pause !== "none";
      if (paused !== this.state.get(PAUSED, false)) void this.state.update(PAUSED, paused);
      this.report({ ...status, enabled: !paused });
    });
    client.onNotification("lsp-llm/trained", (trained: Trained) => {
      this.trained.fire(trained);
    });
    client.onNotification("lsp-llm/suggestionReady", (place: PlaceParams) => {
      this.suggestionReady.fire(place);
    });
    client.onNotification("lsp-llm/nextEditReady", () => {
      this.nextEditReady.fire();
    });
    client.onNotification("lsp-llm/proposal", (proposal: ProposedEdit) => {
      this.proposalChanged.fire(proposal);
    });
    client.onDidChangeState(({ newState }) => {
      if (client !== this.client) return;
      if (newState === lsp.State.Starting) {
        if (this.pause === "held") this.pause = "owed";
        this.report({ state: "starting" });
      } else if (newState === lsp.State.Running) void this.pauseAgain();
      else this.report({ ...this.status, state: "error", message: "The server has stopped." });
    });
    try {
      await Promise.race([client.start(), once(superseded, "abort")]);
    } catch (cause) {
      this.output.error(`The server did not start: ${messageOf(cause)}`);
      throw new Error(`${command} did not start. "lsp-llm: Show Log" has what it said.`, { cause });
    }
    return true;
  }

  private async pauseAgain(): Promise<void> {
    if (this.pause !== "owed") return;
    if (await this.quietly(() => this.command("toggle", { enabled: false }))) this.pause = "held";
  }

  private report(status: Status): void {
    this.status = status;
    this.changed.fire(status);
  }
}
