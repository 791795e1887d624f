"""What the Neovim plugin adds to Neovim's own client."""

import json
import shutil
import subprocess

from harness import COMMAND
from harness.editors.drivers import NEOVIM_PLUGIN, Neovim
from harness.editors.terminal import program
from tests.editors.steps import CALLS, load_model, saved, type_until_shown


def headless(*commands):
    arguments = [argument for command in (*commands, "quitall!") for argument in ("-c", command)]
    nvim = [program("nvim", "nvim"), "--clean", "--headless", *arguments]
    return subprocess.run(nvim, capture_output=True, text=True, check=True).stderr


def test_keys_and_commands(start, project):
    path = project / "calls.txt"
    path.write_bytes(CALLS.encode())
    editor = start(Neovim, path.name)
    editor.insert_at_end()
    load_model(editor, "h")
    type_until_shown(editor, "4, alpha", lambda text: text.startswith("bet_soup)"))

    editor.type("b")
    editor.see("4, alphabet_soup")
    editor.accept("M-Right")
    assert saved(editor, path, lambda text: text != CALLS) == CALLS[:-2] + "habet_soup\r\n"

    editor.press("A", "M-\\")
    editor.see(r"4, alphabet_soup\)")
    editor.until(lambda: not editor.shown_after("4, alphabet_soup"), lambda: editor.press("C-]"))

    editor.command("LspLlm toggle")
    editor.see("paused")
    editor.press("A", "Tab")
    assert saved(editor, path, lambda text: "\t" in text).endswith("alphabet_soup\t\r\n")

    editor.command("LspLlm status")
    editor.see(r"paused, small, \d+ of \d+ accepted")
    editor.command("checkhealth lsp-llm")
    editor.see(r"(?s)Command: .*lsp-llm.*OK Server")


def test_only_the_users_settings_and_the_resting_cursor_are_sent(start, project, tmp_path):
    (project / "calls.txt").write_bytes(CALLS.encode())
    sent = tmp_path / "sent"
    sent.touch()
    command = ", ".join(map(json.dumps, ["sh", "-c", 'tee "$0" | "$1"', str(sent), COMMAND]))
    config = f"""
        vim.opt.runtimepath:append({json.dumps(str(NEOVIM_PLUGIN))})
        local settings = {{ completion = {{ max_lines = 2 }} }}
        require('lsp-llm').setup({{ cmd = {{ {command} }}, settings = settings }})
    """
    editor = start(Neovim, "calls.txt", config=config)
    editor.until(lambda: "didOpen" in sent.read_text())
    editor.press("G")
    editor.until(lambda: '"line":4' in sent.read_text() and sent.read_text().endswith("}"))

    bodies = [part.split("\n\n")[1] for part in sent.read_text().split("Content-Length")[1:]]
    params = {message.get("method"): message.get("params") for message in map(json.loads, bodies)}
    assert params["lsp-llm/cursor"]["position"] == {"line": 4, "character": 0}
    assert params["workspace/didChangeConfiguration"]["settings"] == {
        "lsp-llm": {"completion": {"max_lines": 2, "popup": False}}
    }
    assert params["initialize"]["capabilities"]["experimental"] == {
        "lsp-llm": {"suggestionReady": True, "nextEdit": True, "proposals": True, "relay": True}
    }


def test_a_key_keeps_its_earlier_mapping():
    assert "mine" in headless(
        f"set runtimepath+={NEOVIM_PLUGIN}",
        "inoremap <Tab> mine",
        "lua for _ = 1, 2 do require('lsp-llm').setup({ keys = { accept = '<Tab>' } }) end",
        r'call feedkeys("i\<Tab>", "tx") | echo getline(1)',
    )


def test_a_missing_server_is_explained():
    assert "Cannot find /no/lsp-llm" in headless(
        f"set runtimepath+={NEOVIM_PLUGIN}",
        "lua require('lsp-llm').setup({ cmd = { '/no/lsp-llm' } })",
    )


def test_vim_pack_installs_it_from_a_subfolder(tmp_path):
    repository = tmp_path / "lsp-llm"
    shutil.copytree(NEOVIM_PLUGIN, repository / "editors/neovim")
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Add the plugin"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)

    output = headless(
        "lua vim.opt.packpath:append(vim.fn.stdpath('data') .. '/site')",
        f"lua vim.pack.add({{ '{repository.as_uri()}' }}, {{ confirm = false }})",
        "lua vim.opt.runtimepath:append(vim.pack.get({ 'lsp-llm' })[1].path .. '/editors/neovim')",
        f"lua require('lsp-llm').setup({{ cmd = {{ '{COMMAND}' }} }})",
        "help :LspLlm",
        "echo expand('%:t') exists(':LspLlm') v:errmsg",
    )
    assert output.rstrip().endswith("lsp-llm.txt 2")


def test_the_help_tags_are_current(tmp_path):
    """Most plugin managers do not write tags for a plugin in a subfolder."""
    shutil.copy(NEOVIM_PLUGIN / "doc/lsp-llm.txt", tmp_path)
    headless(f"helptags {tmp_path}")
    assert (tmp_path / "tags").read_text() == (NEOVIM_PLUGIN / "doc/tags").read_text()


def test_a_search_fills_the_quickfix_list_and_why_answers(launch, service, project):
    (project / "jar $1.py").write_text("import os\n\n\ndef verify_cookie_signature():\n    pass\n")
    (project / "key.pem").write_text("1234\n")
    editor = launch(Neovim, "key.pem", beside_pylsp=False)
    editor.command("set filetype=text")
    editor.wait_for_server()
    editor.command("LspLlm why")
    editor.see("lsp-llm: .*excluded")
    editor.command("LspLlm search zebra stripes")
    editor.see('No code was found for "zebra stripes"')
    editor.command("LspLlm search where is a cookie's signature verified")
    editor.see(r"jar \$1\.py\|4\| def verify_cookie_signature")
    editor.press("Enter")
    editor.see(r"jar \$1\.py +4,1")
