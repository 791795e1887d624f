"""Takes the README's picture: `python -m tests.editors.vscode.screenshot`."""

import json
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from harness import COMMAND
from harness.editors.workbench import ROOT, workbench, write

MODEL = "smollm2-360m"
PICTURE = ROOT / "docs/images/vscode.png"
LOOKS = {
    "breadcrumbs.enabled": False,
    "editor.minimap.enabled": False,
    "window.commandCenter": False,
    "workbench.colorTheme": "Dark Modern",
}


def main():
    model = subprocess.check_output([COMMAND, "pull", MODEL], text=True).splitlines()[-1]
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        write(home / ".config/lsp-llm/config.toml", f"completion.model = {json.dumps(model)}")
        write(home / "vscode/Machine/settings.json", json.dumps({"lsp-llm.server.path": COMMAND}))
        with workbench(home, LOOKS, viewport={"width": 820, "height": 460}) as editor:
            editor.run("View: Toggle Primary Side Bar Visibility")
            editor.open("inventory.py", (ROOT / "examples/inventory.py").read_text().rstrip())
            editor.keyboard.insert_text(" ")
            print(editor.suggest())
            expect(editor.status).to_contain_text("ready")
            editor.page.mouse.move(0, 0)
            editor.page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
