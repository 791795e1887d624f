/** The list of earlier conversations. */

import * as vscode from "vscode";
import { withoutIcons } from "../notifications";
import type { Server } from "../server";

interface SavedChat {
  uri: string;
  title: string;
  /** In seconds since 1970. */
  modified: number;
}

/** The URI of the chat document that the user picks. */
export async function pickChat(server: Server, current?: string): Promise<string | undefined> {
  const chats = await server.command<SavedChat[]>("chats", {});
  if (chats.length === 0) {
    void vscode.window.showInformationMessage("There are no earlier chats in this workspace.");
    return undefined;
  }
  const style = { dateStyle: "medium", timeStyle: "short" } as const;
  const items = chats.map(({ uri, title, modified }) => {
    const time = new Date(modified * 1000).toLocaleString(vscode.env.language, style);
    const label = withoutIcons(title);
    return { uri, label, description: uri === current ? `${time}, open now` : time };
  });
  return (await vscode.window.showQuickPick(items, { title: "Reopen a chat" }))?.uri;
}
