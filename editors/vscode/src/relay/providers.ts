/** Asks VS Code's providers what an LSP request asks, and gives their answer in LSP's shape. */

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

/** VS Code resolves only the first so many items of a list, and each one takes time. */
const MOST_RESOLVED = 20;
/** Words from the open files are of the kind Text. */
const NOT_FROM_A_SERVER = [vscode.CompletionItemKind.Text, vscode.CompletionItemKind.Snippet];

/** In a completion item's `data`: how to find the item again. */
export interface Origin {
  params: lsp.CompletionParams;
  index: number;
}

export class Providers {
  constructor(private readonly client: lsp.BaseLanguageClient) {}

  async locations(
    kind: "Definition" | "TypeDefinition" | "Reference",
    params: lsp.TextDocumentPositionParams,
  ): Promise<lsp.Location[]> {
    const found = await this.at<(vscode.Location | vscode.LocationLink)[]>(kind, params);
    return (found ?? []).map((each) =>
      this.toLsp.asLocation(
        "uri" in each
          ? each
          : new vscode.Location(each.targetUri, each.targetSelectionRange ?? each.targetRange),
      ),
    );
  }

  /** Other extensions than a language's add hovers too, and nothing says whose each is. */
  async hover(params: lsp.HoverParams): Promise<lsp.Hover | undefined> {
    const hovers = (await this.at<vscode.Hover[]>("Hover", params)) ?? [];
    const value = hovers.flatMap(({ contents }) => contents.map(textOf)).join("\n\n");
    if (!value.trim()) return undefined;
    const range = hovers[0]?.range && this.toLsp.asRange(hovers[0].range);
    return { contents: { kind: "markdown", value }, range };
  }

  async signatureHelp(params: lsp.SignatureHelpParams): Promise<lsp.SignatureHelp | undefined> {
    const trigger = params.context?.triggerCharacter;
    const help = await this.at<vscode.SignatureHelp>("SignatureHelp", params, trigger);
    if (!help?.signatures.length) return undefined;
    const signatures = help.signatures.map((signature) => ({
      ...documented(signature),
      parameters: signature.parameters.map(documented),
      activeParameter: signature.activeParameter,
    }));
    const { activeSignature, activeParameter } = help;
    return { signatures, activeSignature, activeParameter };
  }

  async completion(
    params: lsp.CompletionParams,
    resolved = 0,
  ): Promise<lsp.CompletionList | undefined> {
    const trigger = params.context?.triggerCharacter;
    const list = await this.at<vscode.CompletionList>("CompletionItem", params, trigger, resolved);
    const items = (list?.items ?? []).flatMap((item, index) =>
      isFromOtherServer(item) ? { ...this.asItem(item), data: { params, index } } : [],
    );
    return items.length > 0 ? { isIncomplete: list?.isIncomplete ?? false, items } : undefined;
  }

  async resolveCompletion(item: lsp.CompletionItem): Promise<lsp.CompletionItem> {
    const { params, index } = item.data as Origin;
    const list = index < MOST_RESOLVED ? await this.completion(params, index + 1) : undefined;
    const again = list?.items.find(({ data }) => (data as Origin).index === index);
    return again?.label === item.label ? again : item;
  }

  /** They come resolved. VS Code gives each provider the diagnostics in the range by itself. */
  async codeActions(params: lsp.CodeActionParams): Promise<lsp.CodeAction[]> {
    const range = this.toCode.asRange(params.range);
    const found = await Promise.all(
      (params.context.only ?? [undefined]).map((kind) =>
        this.execute<vscode.CodeAction[]>("CodeAction", params, range, kind, MOST_RESOLVED),
      ),
    );
    return found
      .flatMap((actions) => actions ?? [])
      .filter(({ kind, command }) => kind && !command?.command.startsWith("lsp-llm."))
      .map(({ title, kind, isPreferred, edit }) => ({
        title,
        kind: kind?.value,
        isPreferred,
        edit: edit && this.asEdit(edit),
      }));
  }

  private get toLsp(): lsp.Code2ProtocolConverter {
    return this.client.code2ProtocolConverter;
  }

  private get toCode(): lsp.Protocol2CodeConverter {
    return this.client.protocol2CodeConverter;
  }

  private at<Result>(kind: string, params: lsp.TextDocumentPositionParams, ...more: unknown[]) {
    return this.execute<Result>(kind, params, this.toCode.asPosition(params.position), ...more);
  }

  private execute<Result>(
    kind: string,
    { textDocument }: { textDocument: lsp.TextDocumentIdentifier },
    ...more: unknown[]
  ): Thenable<Result | undefined> {
    const uri = this.toCode.asUri(textDocument.uri);
    return vscode.commands.executeCommand(`vscode.execute${kind}Provider`, uri, ...more);
  }

  /** Without its command, whose arguments are the other extension's own objects. */
  private asItem(item: vscode.CompletionItem): lsp.CompletionItem {
    const plain = this.toLsp.asCompletionItem(item, true);
    const range = item.range && "inserting" in item.range ? item.range.inserting : item.range;
    const newText = plain.insertText ?? plain.label;
    return {
      ...plain,
      documentation: item.documentation && textOf(item.documentation),
      textEdit: range && { range: this.toLsp.asRange(range), newText },
      command: undefined,
    };
  }

  private asEdit(edit: vscode.WorkspaceEdit): lsp.WorkspaceEdit {
    const changes: Record<string, lsp.TextEdit[]> = {};
    for (const [uri, edits] of edit.entries()) {
      changes[this.toLsp.asUri(uri)] = edits.map((each) => this.toLsp.asTextEdit(each));
    }
    return { changes };
  }
}

function isFromOtherServer({ kind, detail }: vscode.CompletionItem): boolean {
  return detail !== "lsp-llm" && !NOT_FROM_A_SERVER.some((each) => each === kind);
}

function textOf(text: string | { value: string }): string {
  return typeof text === "string" ? text : text.value;
}

function documented<Label>(part: { label: Label; documentation?: string | { value: string } }) {
  return { label: part.label, documentation: part.documentation && textOf(part.documentation) };
}
