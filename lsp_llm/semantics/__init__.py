"""What is known of the code: from the editor's other language server, or where syntax proves it."""
