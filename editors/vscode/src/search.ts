/** The "Search the Code" command. */

import * as vscode from "vscode";
import { withoutIcons, withoutLinks } from "./notifications";
import type { Server } from "./server";

/** An item of the result of `lsp-llm.search`. Lines count from 1. */
interface Hit {
  uri: string;
  path: string;
  line: number;
  text: string;
}

export async function searchCode(server: Server): Promise<void> {
  const typed = await vscode.window.showInputBox({
    title: "Search the code",
    placeHolder: "A question in plain words, such as: where is the password checked",
  });
  const query = typed?.trim();
  if (!query) return;
  const hits = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: "lsp-llm: Searching" },
    () => server.command<Hit[]>("search", { query }),
  );
  if (hits.length === 0) {
    void vscode.window.showInformationMessage(withoutLinks(`No code was found for "${query}".`));
    return;
  }
  const items = hits.map((hit) => ({
    hit,
    label: withoutIcons(hit.text.trim()),
    detail: withoutIcons(`${hit.path}:${hit.line}`),
  }));
  const picked = await vscode.window.showQuickPick(items, { title: query, matchOnDetail: true });
  if (!picked) return;
  const { uri, line } = picked.hit;
  const selection = new vscode.Range(line - 1, 0, line - 1, 0);
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), { selection });
}
