import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { messageOf } from "../notifications";
import { type Origin, Providers } from "./providers";

const PATIENCE_MS = 10_000;

type Request =
  | {
      method: `textDocument/${"definition" | "typeDefinition" | "references" | "hover"}`;
      params: lsp.TextDocumentPositionParams;
    }
  | { method: "textDocument/signatureHelp"; params: lsp.SignatureHelpParams }
  | { method: "textDocument/completion"; params: lsp.CompletionParams }
  | { method: "textDocument/codeAction"; params: lsp.CodeActionParams }
  | { method: "completionItem/resolve"; params: lsp.CompletionItem }
  | { method: "codeAction/resolve"; params: lsp.CodeAction };

/** Lets the server ask the other extensions about a document, and tells it their diagnostics. */
export class Relay implements lsp.StaticFeature {
  private readonly providers: Providers;
  /** The relayed requests that VS Code has yet to put to our own providers, as to all others. */
  private readonly echoes = new Set<{ key: string }>();
  private listener?: vscode.Disposable;

  constructor(private readonly client: lsp.BaseLanguageClient) {
    this.providers = new Providers(client);
    client.onRequest("lsp-llm/relay", this.answerInTime.bind(this));
    client.onDidChangeState(({ newState }) => {
      if (newState !== lsp.State.Running) return;
      for (const [uri] of vscode.languages.getDiagnostics()) this.opened(uri);
    });
  }

  readonly fillClientCapabilities = () => undefined;
  readonly getState = (): lsp.FeatureState => ({ kind: "static" });

  initialize(): void {
    this.listener = vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris) this.sendDiagnostics(uri);
    });
  }

  clear(): void {
    this.listener?.dispose();
  }

  /** Sends the diagnostics that a document had before the server heard of it. */
  opened(uri: vscode.Uri): void {
    if (othersIn(uri).length > 0) this.sendDiagnostics(uri);
  }

  /** Whether VS Code asks our provider only because the server asked. True once for each time. */
  isEcho(uri: vscode.Uri, place: lsp.Position | lsp.Range, detail: string | undefined): boolean {
    const key = keyOf(uri, place, detail);
    const echo = [...this.echoes].find((each) => each.key === key);
    return echo !== undefined && this.echoes.delete(echo);
  }

  /** VS Code cannot cancel a provider, but the server need not wait for one. */
  private async answerInTime(request: Request, token: lsp.CancellationToken): Promise<unknown> {
    let timer: NodeJS.Timeout | undefined;
    const givenUp = new Promise((resolve) => {
      timer = setTimeout(resolve, PATIENCE_MS);
      token.onCancellationRequested(resolve);
    }).then(() => null);
    try {
      const result = await Promise.race([this.answer(request), givenUp]);
      return Array.isArray(result) && result.length === 0 ? null : (result ?? null);
    } catch (error) {
      this.client.outputChannel.debug(`${request.method} was not relayed: ${messageOf(error)}`);
      return null;
    } finally {
      clearTimeout(timer);
    }
  }

  private async answer({ method, params }: Request): Promise<unknown> {
    const { providers } = this;
    switch (method) {
      case "textDocument/definition":
        return providers.locations("Definition", params);
      case "textDocument/typeDefinition":
        return providers.locations("TypeDefinition", params);
      case "textDocument/references":
        return providers.locations("Reference", params);
      case "textDocument/hover":
        return providers.hover(params);
      case "textDocument/signatureHelp":
        return providers.signatureHelp(params);
      case "textDocument/completion":
        return this.unheard([completionKey(params)], () => providers.completion(params));
      case "completionItem/resolve": {
        const key = completionKey((params.data as Origin).params);
        return this.unheard([key], () => providers.resolveCompletion(params));
      }
      case "textDocument/codeAction": {
        const { textDocument, range, context } = params;
        const uri = vscode.Uri.parse(textDocument.uri);
        const keys = (context.only ?? [undefined]).map((kind) => keyOf(uri, range, kind));
        return this.unheard(keys, () => providers.codeActions(params));
      }
      case "codeAction/resolve":
        return params;
    }
  }

  /** Runs `ask` so that what it asks does not come back to the server. */
  private async unheard(keys: string[], ask: () => Promise<unknown>): Promise<unknown> {
    const echoes = keys.map((key) => ({ key }));
    for (const echo of echoes) this.echoes.add(echo);
    try {
      return await ask();
    } finally {
      for (const echo of echoes) this.echoes.delete(echo);
    }
  }

  /** With no version: VS Code does not know which text a diagnostic was made for. */
  private sendDiagnostics(uri: vscode.Uri): void {
    if (!this.client.isRunning()) return;
    const converter = this.client.code2ProtocolConverter;
    const diagnostics = othersIn(uri).map((each) => ({
      ...converter.asDiagnostic(each),
      data: (each as { data?: unknown }).data, // Another extension's language client put it there.
    }));
    this.client
      .sendNotification("lsp-llm/diagnostics", { uri: converter.asUri(uri), diagnostics })
      .catch(() => undefined);
  }
}

function othersIn(uri: vscode.Uri): vscode.Diagnostic[] {
  return vscode.languages.getDiagnostics(uri).filter(({ source }) => source !== "lsp-llm");
}

function completionKey({ textDocument, position, context }: lsp.CompletionParams): string {
  return keyOf(vscode.Uri.parse(textDocument.uri), position, context?.triggerCharacter);
}

/** `detail` is the trigger character or the kind of action, which a user's request may not share. */
function keyOf(uri: vscode.Uri, place: lsp.Position | lsp.Range, detail?: string): string {
  const positions = "start" in place ? [place.start, place.end] : [place];
  const numbers = positions.flatMap(({ line, character }) => [line, character]);
  return JSON.stringify([uri.toString(), detail, numbers]);
}
