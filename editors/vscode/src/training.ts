/** Tells the user what a retrain did, and lets them undo it. */

import * as vscode from "vscode";
import { withoutLinks } from "./notifications";
import type { Server } from "./server";

/** The notification `lsp-llm/trained`: the result of a retrain, whoever began it. */
export interface Trained {
  activated: boolean;
  message: string;
}

export async function tellOfTraining(server: Server, trained: Trained): Promise<void> {
  const buttons = trained.activated ? ["Undo"] : [];
  if (await vscode.window.showInformationMessage(withoutLinks(trained.message), ...buttons)) {
    await server.command("rollback", {});
  }
}
