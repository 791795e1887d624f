import type * as vscode from "vscode";

/**
 * Makes one undo step. False if a key that we have not yet heard of has changed the text.
 *
 * A read-only editor ignores an edit, and VS Code still reports success.
 */
export async function editIn(
  editor: vscode.TextEditor,
  build: (builder: vscode.TextEditorEdit) => void,
): Promise<boolean> {
  const { version } = editor.document;
  if (!(await editor.edit(build))) return false;
  if (editor.document.version === version) throw new Error("Not applied: the editor is read-only.");
  return true;
}
