"""The keys that a user presses in each editor, configured by `lsp-llm setup` alone."""

import json
import os
import re
import subprocess
from pathlib import Path

from harness import COMMAND
from harness.editors.terminal import Terminal, program

NEOVIM_PLUGIN = Path(__file__).parents[2] / "editors/neovim"


def lsp_llm(*arguments):
    return subprocess.check_output([COMMAND, *arguments], encoding="utf-8")


def write_config(name, text):
    path = Path(os.environ["XDG_CONFIG_HOME"]) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def neovim_config(server, keys=""):
    """An init.lua that runs another command line as the server."""
    command = ", ".join(json.dumps(str(word)) for word in server)
    return f"""
        vim.opt.runtimepath:append({json.dumps(str(NEOVIM_PLUGIN))})
        require('lsp-llm').setup({{ cmd = {{ {command} }}, keys = {{ {keys} }} }})
    """


def in_popup(screen, line):
    """The rest of the popup's item for the word that ends `line`."""
    word = re.split(r"\W", line)[-1]
    found = re.search(rf"{re.escape(line)}(?: .*)?\n(?:.*\n)?.*?\b{word}(\S+(?: …)?)", screen)
    return found and found[1]


class Neovim(Terminal):
    package = "nvim"
    pylsp = """
        vim.lsp.config('pylsp', { cmd = { 'pylsp' }, filetypes = { 'python' } })
        vim.lsp.enable('pylsp')
    """

    def __init__(self, project, file, environment, config=None, beside_pylsp=True, **size):
        config = (config or lsp_llm("setup", "neovim")) + "\nvim.o.signcolumn = 'no'"
        write_config("nvim/init.lua", config + (self.pylsp if beside_pylsp else ""))
        super().__init__([program(self.package, "nvim"), "-n", file], project, environment, **size)
        self.see(rf"{file} .*1,[01]")

    @staticmethod
    def config_for(server):
        return neovim_config([server], "edit = '<M-e>'")

    def command(self, text):
        self.press("C-\\", "C-n")
        self.type(f":{text}\r")

    def open(self, file):
        self.command(f"edit {file}")
        self.see(rf"{file} .*\d,\d")

    def wait_for_server(self):
        attached = "#vim.lsp.get_clients({ name = 'lsp-llm', bufnr = 0 }) > 0"
        self.command(f"lua vim.wait(60000, function() return {attached} end) print(6 * 7)")
        self.see(r"(?m)^42\b")

    def struck_out(self):
        return [run.text for row in self.runs() for run in row if run.struck and run.text.strip()]

    def insert_at_end(self):
        self.press("G", "A")

    def shown_after(self, line):
        found = re.search(rf"(?s).*{re.escape(line)}(.*?)\n~", self.screen())
        return found and found[1]

    def accept(self, key="Tab"):
        before = self.cursor()
        self.press(key)
        self.until(lambda: self.cursor() != before)

    def save(self):
        self.command("update")

    def see_diagnostic(self, text):
        self.see(text, lambda: self.command("echo v:lua.vim.diagnostic.get(0)[0].message"))

    def act(self, title):
        self.press("C-\\", "C-n")
        self.type("ggV")
        self.act_here(title)

    def act_here(self, title):
        self.type("gra")
        self.type(self.see(rf"(\d+): {title}")[1] + "\r")

    def instruct(self, instruction):
        self.press("M-e")
        self.see("(?m)^(Edit|Refine):")
        self.type(f"{instruction}\r")

    def keep(self):
        self.see("Tab: keep")
        self.press("Tab")

    def open_chat(self):
        self.command("LspLlm chat")

    def ask(self, question):
        self.type(f"GA{question}")
        self.command("LspLlm chat")

    def retrain(self):
        self.command("LspLlm retrain")

    def answer(self, title):
        """Chooses among the answers to the server's question."""
        self.command("LspLlm answer")
        self.type(self.see(rf"(\d+): {title}")[1] + "\r")


class OldNeovim(Neovim):
    package = "nvim-0.11"

    def shown_after(self, line):
        return in_popup(self.screen(), line)


class Helix(Terminal):
    def __init__(self, project, file, environment, config="", set_up=True):
        printed = lsp_llm("setup", "helix") if set_up else ""
        write_config("helix/languages.toml", printed + config)
        write_config("helix/config.toml", "\n".join(re.findall(r"(?m)^#   (.*)", printed)))
        super().__init__([program("helix", "hx"), file], project, environment)
        self.see(f"NOR .*{file}")

    def normal_mode(self):
        """A key that follows Escape too closely is read as Alt and that key."""
        self.press("Escape")
        self.see(" NOR ", lambda: self.press("Escape"))

    def command(self, text):
        if " NOR " not in self.screen():
            self.normal_mode()
        self.type(f":{text}\r")

    def open(self, file):
        self.command(f"open {file}")
        self.see(f"NOR .*{file}")

    def insert_at_end(self):
        self.type("geA")

    def shown_after(self, line):
        return in_popup(self.screen(), line)

    def accept(self):
        self.press("C-n", "Enter")

    def save(self):
        self.command("write")

    def see_diagnostic(self, text):
        self.see(text, lambda: self.type("[D"))

    def act(self, title):
        self.type("ggx")
        self.act_here(title)

    def act_here(self, title):
        def open_menu():
            """It is empty until the server has started."""
            if "No code actions" in self.screen():
                self.type(" a")

        self.type(" a")
        menu = self.see(rf"(?s)lsp-llm: .*?{title}|{title}", open_menu)[0]
        self.press(*["C-n"] * menu.count("\n"), "Enter")

    def open_chat(self):
        self.command("lsp-workspace-command lsp-llm.chat")

    def write_question(self, question):
        """Stops at the menu, where Enter sends it."""
        self.type(f"geA{question}")
        self.see(re.escape(question))
        self.normal_mode()
        self.type(" a")
        self.see("lsp-llm: Send")

    def ask(self, question):
        self.write_question(question)
        self.press("Enter")

    def retrain(self):
        self.command("lsp-workspace-command lsp-llm.retrain")


class Emacs(Terminal):
    def __init__(self, project, file, environment, config="", set_up=True):
        self._project = project
        config += "(setq flymake-autoresize-margins nil split-width-threshold nil)"
        printed = lsp_llm("setup", "emacs") if set_up else ""
        init = write_config("emacs/init.el", printed + config)
        # The compilers that Emacs starts in the background would outlive it.
        no_jit = ["--eval", "(setq native-comp-jit-compilation nil)"]
        command = [program("emacs", "emacs"), "-nw", "-Q", *no_jit, "-l", init, file]
        super().__init__(command, project, environment)
        self.see(f"{Path(file).name} .*" + (r"\[eglot:" if set_up else r"L1\b"))

    @staticmethod
    def config_for(server):
        return f'(setq lsp-llm-program "{server}")'

    def command(self, name):
        self.press("M-x")
        self.type(f"{name}\r")

    def open(self, file):
        self.press("C-x", "C-f")
        self.type(f"{self._project / file}\r")
        self.see(rf"{file} .*\[eglot:")

    def insert_at_end(self):
        self.press("M->", "C-b")

    def shown_after(self, line):
        found = re.search(rf"(?s).*{re.escape(line)}(.*?)\s*\n-UU", self.screen())
        return found and found[1]

    def struck_out(self):
        return [run.text for row in self.runs() for run in row if run.struck and run.text.strip()]

    def accept(self):
        self.press("Tab")

    def save(self):
        self.press("C-x", "C-s")

    def see_diagnostic(self, text):
        self.see(text, lambda: self.command("flymake-goto-next-error"))

    def act(self, title):
        self.press("M-<", "C-Space", "C-e")
        self.act_here(title)

    def act_here(self, title):
        self.command("eglot-code-actions")
        self.see("Pick an action")
        self.type(f"{title}\r")

    def instruct(self, instruction):
        self.press("C-c", "e")
        self.see("(?m)^Edit:")
        self.type(f"{instruction}\r")

    def keep(self):
        self.see("C-c C-c keeps")
        self.press("C-c", "C-c")

    def open_chat(self):
        self.command("lsp-llm-chat")

    def ask(self, question):
        self.press("M->")
        self.type(question)
        self.press("C-c", "C-c")

    def retrain(self):
        self.command("lsp-llm-retrain")

    def answer(self, title):
        """Chooses among the answers to the server's question."""
        self.command("lsp-llm-answer")
        self.see("Your answer")
        self.type(f"{title}\r")
