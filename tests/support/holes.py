"""A hole in a function that only the code after it can fill."""

NAMES = ("perimeter", "fence_length")
_BEFORE = "def rectangle(width, height):\n    area = width * height\n    "


def fill(client, folder, name):
    """What is suggested where the variable that the next line returns should be defined."""
    uri = client.open(folder / "shapes.py", f"{_BEFORE}\n    return area, {name}\n")
    items = client.inline(uri, len(_BEFORE))
    client.close_document(uri)
    return "".join(item["insertText"] for item in items).strip()
