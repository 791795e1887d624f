"""VS Code with the packaged extension, as code-server in a headless Chromium."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
from playwright.sync_api import TimeoutError as BrowserTimeoutError
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
EXTENSION = ROOT / "editors/vscode"
CODE_SERVER = ROOT / ".cache/code-server/bin/code-server"
PATIENCE_SECONDS = 120

_QUIET_EDITOR = {
    "chat.disableAIFeatures": True,
    # At random it offers the very word being typed, and its widget then takes Tab and Escape.
    "editor.wordBasedSuggestions": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "files.autoSave": "off",
    "git.enabled": False,
    "json.schemaDownload.enable": False,
    "npm.fetchOnlinePackageInfo": False,
    "remote.autoForwardPorts": False,
    "telemetry.telemetryLevel": "off",  # Built-in extensions ignore --disable-telemetry.
    "typescript.disableAutomaticTypeAcquisition": True,
    "workbench.enableExperiments": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
_QUIET_BROWSER = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# What decorations show in the focused editor: the struck text, and each label from the top down.
_NEXT_EDIT = r"""() => {
  const lines = [...document.querySelectorAll(".monaco-editor.focused .view-line")];
  lines.sort((a, b) => a.offsetTop - b.offsetTop);
  const spans = lines.flatMap((line) => [...line.querySelectorAll("span[class*='ced-']")]);
  const struck = spans.filter((s) => getComputedStyle(s).textDecorationLine === "line-through");
  const labels = spans.map((span) => getComputedStyle(span, "::after").content);
  return [
    struck.map((span) => span.textContent).join(""),
    labels.filter((css) => css !== "none").map((css) => JSON.parse(css)),
  ];
}"""
# Presses Tab in the instant that a text appears, which is too soon for a key sent from outside.
_TAB_ON_SIGHT = r"""(text) => {
  const editor = document.querySelector(".monaco-editor.focused");
  const observer = new MutationObserver(() => {
    if (!editor.textContent.replaceAll("\u00a0", " ").includes(text)) return;
    observer.disconnect();
    const tab = { key: "Tab", code: "Tab", keyCode: 9, bubbles: true, cancelable: true };
    setTimeout(() => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", tab)));
  });
  observer.observe(editor, { childList: true, subtree: true });
}"""


def eventually(probe):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := probe()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.2)
    return value


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def environment(home):
    """A user whose PATH has no lsp-llm, as in an editor started from a desktop."""
    return {
        "HOME": str(home),
        "PATH": f"{home}/bin:{CODE_SERVER.parent}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "LSP_LLM_POWER": "mains",
        # An installer that runs in earnest must not go online.
        "LSP_LLM_ENGINE_INDEX": "none",
        "PIP_NO_INDEX": "1",
    }


def _plain(text):
    return text.replace("\N{NO-BREAK SPACE}", " ")


class Workbench:
    def __init__(self, page, home):
        self.page = page
        self.keyboard = page.keyboard
        self.home = home
        self.project = home / "project"
        self.user_settings = home / "vscode/User/settings.json"
        self.remote_settings = home / "vscode/Machine/settings.json"
        self.status = page.locator(".statusbar-item[id$='lsp-llm.status']")
        self.ghost = page.locator(".ghost-text-decoration, .ghost-text-decoration-preview")
        self.code = page.locator(".monaco-editor.focused .view-lines").first
        self.unsaved = page.locator(".tab.active.dirty")
        view = "iframe.webview[src*='webviewView']"
        self.chat = page.frame_locator(view).frame_locator("#active-frame")
        panel = page.frame_locator("iframe.webview:not([src*='webviewView'])")
        self.sent = panel.frame_locator("#active-frame").locator("pre")

    def run(self, command):
        self._from_palette(command, typed=f">{command}")

    def show(self, path):
        self._from_palette(path.name, typed=str(path))
        return path

    def pick(self, label, typed=None, timeout=None):
        self.page.locator(".quick-input-box input").fill(typed or label, timeout=timeout)
        rows = self.page.locator(".quick-input-list .monaco-list-row", has_text=label)
        rows.first.click(timeout=timeout)

    def _from_palette(self, label, typed):
        """The palette closes when an earlier command moves the focus, so it may take two tries."""

        def picked():
            self.keyboard.press("F1")
            with suppress(BrowserTimeoutError):
                self.pick(label, typed, timeout=10_000)
                return True

        eventually(picked)

    def open(self, name, text):
        """Creates a file and opens it, with the cursor at its end."""
        path = self.show(write(self.project / name, text))
        expect(self.page.locator(f".monaco-editor.focused[data-uri$='{name}']")).to_be_visible()
        self.keyboard.press("Control+End")
        return path

    def suggest(self):
        """Asks until there is ghost text: VS Code drops a request if the editor changes."""

        def ask():
            self.run("Trigger Inline Suggestion")
            with suppress(AssertionError):
                expect(self.ghost.first).to_be_visible(timeout=20_000)
                return True

        eventually(ask)
        return self.ghost_text()

    def ghost_text(self):
        later_lines = self.page.locator(".suggest-preview-text .view-line").all_inner_texts()
        lines = ["".join(self.ghost.all_inner_texts()), *later_lines]
        return _plain("\n".join(lines))

    def press_tab_on_sight_of(self, text):
        self.page.evaluate(_TAB_ON_SIGHT, text)

    def next_edit(self):
        struck, labels = self.page.evaluate(_NEXT_EDIT)
        return _plain(struck), [_plain(label).strip() for label in labels]

    def expect_next_edit(self, struck, labels):
        with suppress(AssertionError):
            eventually(lambda: self.next_edit() == (struck, labels))
            return
        raise AssertionError(f"{self.next_edit()} is shown, not {struck, labels}.")

    def expect_ghost_text(self, text):
        with suppress(AssertionError):
            eventually(lambda: self.ghost_text() == text)
            return
        raise AssertionError(f"{self.ghost_text()!r} is shown, not {text!r}.")

    def code_action(self, title):
        row = self.page.locator(".action-widget .monaco-list-row", has_text=title)

        def list_actions():
            self.keyboard.press("Escape")
            self.keyboard.press("Control+A")
            self.run("Quick Fix...")
            with suppress(AssertionError):
                expect(row).to_be_visible(timeout=10_000)
                return True

        eventually(list_actions)
        row.hover(force=True)  # The menu ignores clicks until the mouse has moved.
        row.click()

    def new_chat(self):
        self.run("lsp-llm: New Chat")
        expect(self.chat.get_by_label("Message")).to_be_focused()

    def reload(self):
        with self.page.expect_event("load"):
            self.run("Developer: Reload Window")
        expect(self.status).to_be_visible()

    def fill_prompt(self, title, text):
        expect(self.page.locator(".quick-input-title")).to_have_text(title)
        self.page.locator(".quick-input-box input").fill(text)

    def answer_prompt(self, title, text):
        self.fill_prompt(title, text)
        self.keyboard.press("Enter")

    def pick_file(self, title, path):
        """The dialog fills its box by itself until it has listed its first folder."""
        expect(self.page.locator(".quick-input-title")).to_have_text(title)
        expect(self.page.locator(".quick-input-list .monaco-list-row").first).to_contain_text("..")
        self.page.locator(".quick-input-box input").fill(str(path))
        expect(self.page.locator(".quick-input-list .focused")).to_contain_text(path.name)
        self.keyboard.press("Enter")

    def lens(self, text):
        return self.page.locator(".codelens-decoration", has_text=text)

    def ask(self, question):
        self.chat.get_by_label("Message").fill(question)
        self.chat.get_by_label("Message").press("Enter")

    def saved(self, path):
        """Saves the edited file and gives its text."""
        before = path.read_bytes()
        expect(self.unsaved).to_be_visible()  # The extension's edits land after their key.
        self.keyboard.press("Control+S")
        eventually(lambda: path.read_bytes() not in (before, b""))
        return path.read_bytes().decode()

    def notification(self, text):
        return self.page.locator(".notification-toast", has_text=text).first


@contextmanager
def workbench(home, settings, extension=True, **page_options):
    """Opens `home`/project. Everything that VS Code and the server write stays under `home`."""
    assert CODE_SERVER.exists(), "Run tests/editors/vscode/install.sh first."
    write(home / "vscode/User/settings.json", json.dumps(_QUIET_EDITOR | settings))
    (home / "project").mkdir(exist_ok=True)
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with _code_server(home, extension) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            chromium_sandbox=os.geteuid() != 0,
            args=_QUIET_BROWSER,
        )
        page = browser.new_page(**page_options)
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(url)
        editor = Workbench(page, home)
        ready = editor.status if extension else page.locator(".statusbar-item").first
        expect(ready).to_be_visible()
        yield editor


@cache
def _packaged():
    command = ["npm", "run", "--silent", "package"]
    env = {**os.environ, "PYTHON": sys.executable}
    subprocess.run(command, cwd=EXTENSION, env=env, stdout=subprocess.DEVNULL, check=True)
    return EXTENSION / "lsp-llm.vsix"


@contextmanager
def _code_server(home, extension):
    command = [CODE_SERVER, f"--user-data-dir={home}/vscode", f"--extensions-dir={home}/extensions"]
    env = environment(home) | {"EXTENSIONS_GALLERY": "{}"}
    if extension:
        install = [*command, "--install-extension", _packaged()]
        subprocess.run(install, env=env, stdout=subprocess.DEVNULL, check=True)
    command += ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-workspace-trust"]
    command += ["--disable-telemetry", "--disable-update-check", "--disable-proxy"]
    log = home / "code-server.log"
    with log.open("wb") as output:
        server = psutil.Popen([*command, home / "project"], env=env, stdout=output, stderr=output)
    try:
        yield eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+/", log.read_text()))[0]
    finally:
        for process in [server, *server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()
