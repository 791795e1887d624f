import * as vscode from "vscode";

/** Tells the `when` clauses of package.json what our keys should do now. */
export class ContextKey<Value extends string | boolean> {
  private value: Value | undefined;

  constructor(private readonly name: string) {}

  set(value: Value | undefined): void {
    if (value === this.value) return;
    this.value = value;
    void vscode.commands.executeCommand("setContext", `lspLlm.${this.name}`, value);
  }
}
