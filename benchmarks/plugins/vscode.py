"""The keys of VS Code that are timed, and what each must bring to the page."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from playwright.sync_api import Locator, expect

from harness import COMMAND
from harness.editors.workbench import PATIENCE_SECONDS, Workbench, workbench

# Runs in the page, so that the time holds none of the browser driver's. It ends when the page has
# changed, which is just before the browser paints it.
STOPWATCH = r"""(body, [selector, pattern, patience]) => {
  const label = (e) => (e.matches("[class*='ced-']") ? getComputedStyle(e, "::after").content : "");
  const text = (e) => (e.textContent + label(e)).replaceAll("\u00a0", " ");
  const shown = () => [...body.querySelectorAll(selector)].some((e) => text(e).match(pattern));
  if (shown()) throw new Error(`Already shown: ${pattern}`);
  let pressed;
  const keys = new AbortController();
  const listening = { capture: true, signal: keys.signal };
  addEventListener("keydown", (event) => (pressed = event.timeStamp), listening);
  window.stopwatch = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`Gave up waiting for ${pattern}`)), 1000 * patience);
    new MutationObserver((_, observer) => {
      if (!shown()) return;
      resolve((performance.now() - pressed) / 1000);
      observer.disconnect();
      keys.abort();
    }).observe(body, { childList: true, characterData: true, attributes: true, subtree: true });
  });
}"""
LINE = ".monaco-editor.focused .view-line"
GHOST = "[class*='ghost-text']"


class TimedVsCode:
    title = "VS Code"
    missing: tuple[str, ...] = ()

    def __init__(self, editor: Workbench) -> None:
        self._editor, self._page, self._press = editor, editor.page, editor.keyboard.press

    @classmethod
    @contextmanager
    def started(cls, home: Path, file: Path, plugin: bool) -> Iterator[Self]:
        (home / ".local/bin").mkdir(parents=True)
        (home / ".local/bin/lsp-llm").symlink_to(COMMAND)
        with workbench(home, {}, extension=plugin) as editor:
            editor.open(file.name, file.read_text("utf-8"))
            yield cls(editor)

    def type(self, text: str) -> None:
        self._editor.keyboard.type(text)

    def add_line(self) -> None:
        self._press("Control+End")
        self._press("Enter")

    def go_to(self, line: int, column: int) -> None:
        self._press("Control+G")
        self._editor.pick("Go to line", typed=f":{line}:{column + 1}")

    def echo(self, key: str, line: str) -> float:
        return self._seconds_until(key, LINE, re.escape(line))

    suggestion = echo

    def take(self, text: str) -> float:
        return self._seconds_until("Tab", f"{LINE}:not(:has({GHOST}))", re.escape(text))

    def menu(self) -> float:
        row = ".action-widget .monaco-list-row"
        taken = self._seconds_until("Control+.", row, "Explain")
        self._dismiss(self._page.locator(row))
        return taken

    def preview(self, instruction: str, code: str) -> float:
        self._press("Control+I")
        self._editor.fill_prompt("Edit with lsp-llm", instruction)
        taken = self._seconds_until("Enter", f"{LINE} [class*='ced-']", code.partition("(")[0])
        expect(keep := self._editor.lens("Keep")).to_be_visible()
        self._dismiss(keep)
        return taken

    def search(self, question: str, hit: str) -> float:
        self._editor.run("lsp-llm: Search the Code")
        self._editor.fill_prompt("Search the code", question)
        taken = self._seconds_until("Enter", ".quick-input-list .monaco-list-row", hit)
        self._dismiss(self._page.locator(".quick-input-widget"))
        return taken

    def next_edit(self, key: str, name: str) -> float:
        return self._seconds_until(key, f"{LINE} [class*='ced-']", name)

    def open_chat(self) -> None:
        self._editor.new_chat()

    def write_question(self, question: str) -> None:
        self._editor.chat.get_by_label("Message").fill(question)

    def send(self, word: str) -> float:
        return self._seconds_until("Enter", ".answer", word, self._editor.chat.locator("body"))

    def _dismiss(self, shown: Locator) -> None:
        self._press("Escape")
        expect(shown.first).to_be_hidden()

    def _seconds_until(
        self, key: str, selector: str, pattern: str, body: Locator | None = None
    ) -> float:
        body = body or self._page.locator("body")
        body.evaluate(STOPWATCH, [selector, pattern, PATIENCE_SECONDS])
        self._press(key)
        return body.evaluate("() => window.stopwatch")
