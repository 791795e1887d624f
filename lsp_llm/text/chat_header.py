"""What marks a document as a chat."""

import re

SUFFIX = ".chat.md"
MARKER = re.compile(r"\ufeff?\s*<!-- lsp-llm chat (\d{1,9}) -->")


def is_chat(uri: str, text: str) -> bool:
    return uri.endswith(SUFFIX) or MARKER.match(text) is not None
