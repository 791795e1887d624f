"""From a document snapshot to a prompt, and from the model's text to a suggestion."""
