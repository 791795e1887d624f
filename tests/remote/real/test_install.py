"""The installation for remote models alone, as docs/remote.md gives it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
# Read before the fixtures clear them: the installer may need a proxy.
PROXIES = {name: value for name, value in os.environ.items() if name.upper().endswith("_PROXY")}


def test_it_installs_and_completes_with_nothing_compiled(service, tmp_path):
    uv = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    assert uv, "uv is missing. Install it with `pip install uv`."
    (tmp_path / "without.txt").write_text("llama-cpp-python\n")
    folders = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    environment = os.environ | folders | {"UV_NATIVE_TLS": "1", "CC": "false", "CXX": "false"}
    install = [uv, "tool", "install", "--python", sys.executable, "--excludes", "without.txt", ROOT]
    subprocess.run(install, cwd=tmp_path, env=PROXIES | environment, check=True)
    assert not list((tmp_path / "tools").rglob("llama_cpp"))

    (tmp_path / "config.toml").write_text(
        f'[models.team]\nprovider = "openai"\nendpoint = "{service.url}"\n'
    )
    for command, expected in ((["complete", "-"], "a + b"), (["doctor"], "only remote models")):
        output = subprocess.check_output(
            [tmp_path / "bin" / "lsp-llm", *command, "--config", "config.toml", "--model", "team"],
            input="def add(a, b):\n    return ",
            cwd=tmp_path,
            text=True,
        )
        assert expected in output
