import re
import subprocess
import tomllib

from tests.editors.drivers import lsp_llm, write_config
from tests.editors.terminal import program


def servers(language):
    health = subprocess.check_output([program("helix", "hx"), "--health", language], text=True)
    listed = re.sub(r"\x1b[^m]*m", "", health).partition("Configured debug")[0]
    return re.findall(r"^  \S ([\w.-]+):", listed, re.MULTILINE)


def test_every_language_keeps_its_usual_servers():
    config = lsp_llm("setup", "helix")
    languages = [language["name"] for language in tomllib.loads(config)["language"]]
    expected = {language: [*servers(language), "lsp-llm"] for language in languages}
    assert "pylsp" in expected["python"]

    write_config("helix/languages.toml", config)
    assert {language: servers(language) for language in languages} == expected
