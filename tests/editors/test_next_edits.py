"""A rename goes on in each terminal editor, from the real server and beside pylsp."""

import pytest

from harness.editors.drivers import Emacs, Helix, Neovim
from tests.editors.steps import saved

SHOP = (
    "def total(rows):\r\n    return sum(rows)\r\n\r\n\r\n"
    'print("😀", total([1]))\r\nprint(total([2]))\r\n'
)
REPORT = "from shop import total\n"


@pytest.fixture
def shop(project, service):
    service.pieces = []
    (project / "shop.py").write_bytes(SHOP.encode())
    (project / "report.py").write_text(REPORT)
    return project / "shop.py"


def renamed(times):
    return SHOP.replace("total", "total_cost", times)


def test_neovim_follows_it_into_another_file(launch, shop):
    report = shop.with_name("report.py")
    editor = launch(Neovim, shop.name)
    editor.wait_for_server()
    editor.type("wea_cost")
    editor.press("Escape")
    for shown in (r"total_cost\(\[1", r"total_cost\(\[2", "in report.py, line 1", "import total"):
        editor.see(rf"{shown}.*(\[Tab)?\]")
        editor.press("Tab")
    assert saved(editor, report, lambda text: text != REPORT) == "from shop import total_cost\n"
    editor.open(shop.name)
    assert saved(editor, shop, lambda text: text != SHOP) == renamed(3)


def test_helix_takes_it_by_key_and_by_quick_fix_and_dismisses_it(launch, shop):
    editor = launch(Helix, shop.name)
    editor.see("no next edit", lambda: editor.press("C-y"))
    editor.type("eea_cost")
    editor.normal_mode()
    editor.see("total → total_cost")
    editor.type("]d a")
    editor.see("lsp-llm: total → total_cost")
    editor.press("Enter")
    editor.see(r"total_cost\(\[1")
    editor.press("C-y")
    editor.see(r"total_cost\(\[2")
    editor.see("total_cost in report.py")
    editor.press("M-y")
    editor.until(lambda: "report.py" not in editor.screen())
    assert saved(editor, shop, lambda text: text != SHOP) == renamed(3)


def test_emacs_follows_it_into_another_file_behind_rass(launch, shop):
    report = shop.with_name("report.py")
    editor = launch(Emacs, shop.name)
    editor.press("M-f", "M-f")
    editor.type("_cost")
    for shown in (r"total_cost\(\[1", r"total_cost\(\[2", "in report.py, line 1", "import total"):
        editor.see(rf"{shown}.*(\[TAB)?\]")
        editor.press("Tab")
    assert saved(editor, report, lambda text: text != REPORT) == "from shop import total_cost\n"
    editor.open(shop.name)
    assert saved(editor, shop, lambda text: text != SHOP) == renamed(3)


def test_emacs_takes_a_flymake_note_by_key_and_by_quick_fix(launch, shop):
    editor = launch(Emacs, shop.name, config="(setq lsp-llm-draw-next-edits nil)")
    editor.press("M-f", "M-f")
    editor.type("_cost")
    editor.command("flymake-show-buffer-diagnostics")
    editor.see("total → total_cost")
    editor.see("undefined name")
    editor.command("flymake-goto-next-error")
    editor.command("eglot-code-action-quickfix")
    editor.see("default lsp-llm: total → total_cost")
    editor.press("Enter")
    editor.see(r"total_cost\(\[1")
    editor.press("C-c", "y")
    editor.see(r"total_cost\(\[2")
    editor.see("total_cost in report.py")
    editor.press("C-c", "n")
    editor.until(lambda: "report.py" not in editor.screen())
    assert saved(editor, shop, lambda text: text != SHOP) == renamed(3)


@pytest.mark.parametrize("kind", [Helix, Neovim, Emacs])
def test_a_stray_carriage_return_does_not_move_an_edit(kind, launch, shop):
    text = 'def total(rows):\n    return "a\rb"\n\n\nprint(total([1]))\n'
    shop.write_bytes(text.encode())
    shop.with_name("report.py").unlink()
    editor = launch(kind, shop.name)
    if kind is Emacs:
        editor.press("M-f", "M-f")
        editor.type("_cost")
    elif kind is Neovim:
        editor.wait_for_server()
        editor.type("wea_cost")
        editor.press("Escape")
    else:
        editor.see("no next edit", lambda: editor.press("C-y"))
        editor.type("eea_cost")
        editor.normal_mode()
    editor.see(r"total → total_cost|total_cost\(\[1")
    editor.press("C-y" if kind is Helix else "Tab")
    wanted = text.replace("total", "total_cost")
    assert saved(editor, shop, lambda text: text.count("cost") == 2) == wanted
