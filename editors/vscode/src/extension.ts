/** Wires the parts together. Our commands are `lspLlm.*`, because `lsp-llm.*` are the server's. */

import * as vscode from "vscode";
import { ChatView } from "./chat/view";
import { watchCursor } from "./cursor";
import { Edits } from "./edit/edits";
import type { ActionRequest } from "./edit/proposal";
import { GhostText } from "./ghostText/ghostText";
import { Installation } from "./install";
import { chooseModel } from "./models";
import { NextEdits } from "./nextEdit/nextEdits";
import { showingErrors } from "./notifications";
import { chooseProgram } from "./programSetting";
import { searchCode } from "./search";
import { previewHere } from "./sent";
import { Server } from "./server";
import { PROGRAM, SECTION, userValue } from "./settings";
import { StatusBar } from "./statusBar";
import { tellOfTraining } from "./training";
import { tellWhy } from "./why";

let current: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const { extensionUri, subscriptions } = context;
  const server: Server = new Server(context.workspaceState, (action) =>
    showingErrors(() => edits.run(action as ActionRequest)),
  );
  current = server;
  const edits: Edits = new Edits(server, ({ question, send }) => chat.discuss(question, send));
  const chat = new ChatView(context, server, (code) => edits.apply(code));
  const ghostText = new GhostText(server);
  const nextEdits = new NextEdits(server, ghostText);
  const statusBar = new StatusBar(server, ghostText.activity);
  const installation = new Installation(extensionUri, server.output);
  let startedWith: unknown;
  const start = async () => {
    startedWith = userValue(PROGRAM);
    if (!(await server.start()) && (await installation.offer())) await start();
  };
  const commands: Record<string, () => unknown> = {
    menu: () => showMenu(server, statusBar.summary),
    toggle: () => server.command("toggle"),
    suggest: () => ghostText.invoke(),
    why: () => tellWhy(server),
    dismissSuggestion: () => ghostText.dismiss(),
    acceptNextEdit: () => nextEdits.advance(),
    dismissNextEdit: () => nextEdits.dismiss(),
    edit: () => edits.instruct(),
    keepEdit: () => edits.keep(),
    keepEditAnyway: () => edits.keep(),
    discardEdit: () => edits.discard(),
    refineEdit: () => edits.refine(),
    compareEdit: () => edits.compare(),
    openChat: () => chat.show(),
    newChat: () => chat.begin(),
    reopenChat: () => chat.reopen(),
    showChatDocument: () => chat.showDocument(),
    search: () => searchCode(server),
    chooseModel: () => chooseModel(server.status),
    retrain: () => server.command("retrain"),
    rollback: () => server.command("rollback", {}),
    stop: () => server.command("stop"),
    preview: () => previewHere(server, () => edits.instructed("Preview the edit")),
    showLog: () => showLog(server),
    chooseProgram,
    restart: start,
  };
  subscriptions.push(
    installation,
    server.output,
    ghostText,
    nextEdits,
    edits,
    chat,
    statusBar,
    server.onTrained((trained) => showingErrors(() => tellOfTraining(server, trained))),
    watchCursor((params) => server.notify("lsp-llm/cursor", params)),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (!change.affectsConfiguration(SECTION)) return;
      if (userValue(PROGRAM) !== startedWith) await showingErrors(start);
      else await server.notify("workspace/didChangeConfiguration", { settings: null });
      await statusBar.refresh();
    }),
    ...Object.entries(commands).map(([name, run]) =>
      vscode.commands.registerCommand(`lspLlm.${name}`, () => showingErrors(run)),
    ),
  );
  void showingErrors(start);
}

export async function deactivate(): Promise<void> {
  await current?.stop();
}

async function showMenu({ status }: Server, summary: string): Promise<void> {
  const toggle = status.enabled === false ? "$(play) Resume" : "$(debug-pause) Pause";
  const picked = await vscode.window.showQuickPick(
    [
      { label: `${toggle} Suggestions`, command: "toggle" },
      { label: "$(question) Why Was Nothing Suggested?", command: "why" },
      { label: "$(comment-discussion) Open Chat", command: "openChat" },
      { label: "$(search) Search the Code", command: "search" },
      { label: "$(package) Choose Model", command: "chooseModel" },
      { label: "$(mortar-board) Retrain on Accepted Suggestions", command: "retrain" },
      { label: "$(discard) Undo the Last Retrain", command: "rollback" },
      { label: "$(debug-stop) Stop Answering or Training", command: "stop" },
      { label: "$(output) Show Log", command: "showLog" },
      { label: "$(debug-restart) Restart Server", command: "restart" },
    ],
    { title: "lsp-llm", placeHolder: summary },
  );
  if (picked) await vscode.commands.executeCommand(`lspLlm.${picked.command}`);
}

/** A server that could not start has no log of its own, only what it printed. */
async function showLog({ status, output }: Server): Promise<void> {
  if (status.log_file) await vscode.window.showTextDocument(vscode.Uri.file(status.log_file));
  else output.show();
}
