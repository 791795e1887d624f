"""`install.py` as a user runs it, against an index on loopback and with the compiler hidden."""

import io
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.install.engine_index import EngineIndex
from tests.install.first_use import assert_works

ROOT = Path(__file__).parents[2]
NO_COMPILER = {"CC": "false", "CXX": "false", "LSP_LLM_ENGINE_INDEX": "none"}

# Stands in for the engine's source package, which `make test` compiles for real.
BUILD_BACKEND = """
import os, shutil
def build_wheel(folder, *_, **__):
    if "-DLLAVA_BUILD=OFF" not in os.environ["CMAKE_ARGS"]:
        raise SystemExit("a.cpp:1: error: the options did not arrive")
    return os.path.basename(shutil.copy(os.environ["WHEEL"], folder))
"""


def install(*arguments, folder=ROOT, python=sys.executable, **variables):
    return subprocess.run(
        [python, folder / "install.py", *arguments],
        env=os.environ | NO_COMPILER | variables,
        capture_output=True,
        text=True,
    )


def environments(prefix):
    return set(prefix.glob("lib/lsp-llm/env-*"))


def output_of(prefix, *arguments):
    return subprocess.run(
        [prefix / "bin/lsp-llm", *arguments], capture_output=True, text=True
    ).stdout


def without_its_library(wheel):
    with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(content := io.BytesIO(), "w") as broken:
        for name in whole.namelist():
            broken.writestr(name, b"not a library" if ".so" in name else whole.read(name))
    return content.getvalue()


@pytest.fixture(scope="module")
def engine(compiled_engine):
    return next(compiled_engine.glob("*.whl"))


@pytest.fixture(scope="module")
def index(engine, tmp_path_factory):
    with closing(EngineIndex(tmp_path_factory.mktemp("index"))) as index:
        index.offer("cu124", engine.name, without_its_library(engine))
        index.offer("cpu", engine.name, engine.read_bytes())
        yield index


@pytest.fixture(scope="module")
def first(index, repository, tmp_path_factory):
    """An installation from sources, on a machine whose CUDA engine does not load."""
    home, programs = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("programs")
    (programs / "nvidia-smi").write_text(
        '#!/bin/sh\ncase "$1" in *name) echo RTX 4060;; *compute_cap) echo 8.9;;'
        '*) echo "| Driver Version: 550.54 CUDA Version: 12.4 |";; esac'
    )
    (programs / "nvidia-smi").chmod(0o755)
    prefix = tmp_path_factory.mktemp("prefix") / "Zoë's programs"
    result = install(
        *("--prefix", prefix, "--engine-index", index.url),
        folder=repository,
        PATH=f"{programs}{os.pathsep}{os.environ['PATH']}",
        XDG_CACHE_HOME=str(home),
        XDG_DATA_HOME=str(home),
    )
    assert result.returncode == 0, result.stderr
    assert not list(home.iterdir()) and not list(repository.rglob("__pycache__"))
    return prefix, result


def test_it_steps_down_to_an_engine_that_loads(first, index, model_path):
    prefix, result = first
    assert result.stdout == f"{prefix / 'bin/lsp-llm'}\n"
    assert "Back end: cuda, for the RTX 4060." in result.stderr
    assert "It does not run. RuntimeError: Failed to load shared library" in result.stderr
    assert "Installed lsp-llm with the CPU engine, prebuilt." in result.stderr
    assert "The RTX 4060 is unused, so models run on the CPU." in result.stderr
    assert (
        f"--backend cuda --engine-index none --prefix {shlex.quote(str(prefix))}" in result.stderr
    )
    assert all("llama-cpp-python" in path or "llama_cpp_python" in path for path in index.requests)
    assert_works(prefix, model_path)


def test_a_failure_names_the_compiler_and_leaves_the_old_installation(first):
    prefix, _ = first
    before = environments(prefix)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        result = install("--prefix", prefix, "--engine-index", url)
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.count(f"{url} is out of reach") == 1
    assert "No engine could be installed. Install a C++ compiler (" in result.stderr
    assert environments(prefix) == before
    assert output_of(prefix, "--version").startswith("lsp-llm")


def test_one_installer_runs_at_a_time_and_can_be_stopped(first):
    prefix, _ = first
    before = environments(prefix)
    command = [sys.executable, ROOT / "install.py", "--prefix", prefix, "--backend", "none"]
    with subprocess.Popen(
        [*command, "--engine-index", "none"], stderr=subprocess.PIPE, text=True
    ) as running:
        assert any(line.startswith("Making an environment") for line in running.stderr)
        assert "Another installer is at work" in install("--prefix", prefix).stderr
        running.send_signal(signal.SIGTERM)
        assert "Stopped." in running.stderr.read()
    assert environments(prefix) == before


def test_a_wheel_with_the_wrong_digest_is_refused(first, engine, tmp_path):
    prefix, _ = first
    python = (prefix / "bin/lsp-llm").resolve().with_name("python")
    with closing(EngineIndex(tmp_path)) as index:
        index.offer("cpu", engine.name, engine.read_bytes(), digest="0" * 64)
        options = "--engine-only", "--prefix", prefix, "--engine-index", f"{index.url}/cpu/"
        result = install(*options, python=python)
    assert result.returncode == 1
    assert "DO NOT MATCH THE HASHES" in result.stderr


def test_an_upgrade_from_a_wheel_and_then_the_command_that_doctor_prints(
    first, wheel, engine, model_path, tmp_path
):
    prefix, _ = first
    [old], setup = environments(prefix), output_of(prefix, "setup", "neovim")
    (prefix / "lib/lsp-llm/env-abandoned").mkdir()
    shutil.copy(wheel, tmp_path)
    shutil.copy(ROOT / "install.py", tmp_path)
    shutil.copytree(ROOT / "installer", tmp_path / "installer")

    result = install("--prefix", prefix, "--backend", "none", folder=tmp_path)
    assert result.returncode == 0, result.stderr
    [new] = environments(prefix) - {old}
    assert (prefix / "bin/lsp-llm").resolve().is_relative_to(new) and old.exists()
    assert output_of(prefix, "setup", "neovim") == setup
    assert str(prefix / "lib/lsp-llm/editors/neovim") in setup
    assert (prefix / "lib/lsp-llm/editors/neovim/example.lua").is_file()

    report = output_of(prefix, "doctor", "--model", model_path)
    python, script, *options = shlex.split(report.partition("To install it: ")[2].split("\n")[0])
    paste = {"python": python, "folder": Path(script).parent}
    sources = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(source_package(engine, tmp_path))}
    subprocess.run([python, "-m", "pip", "install", "--quiet", "diskcache"], check=True)
    compiler = {"CXX": sys.executable, "WHEEL": str(engine)}
    compiled = install(*options, **paste, **sources, **compiler)
    assert "Installed the CPU engine, compiled for this machine." in compiled.stderr
    assert "Installed the CPU engine that was compiled here" in install(*options, **paste).stderr
    assert output_of(prefix, "doctor", "--model", model_path).startswith("lsp-llm works")


def source_package(engine, folder):
    name = "-".join(engine.name.split("-")[:2])
    (folder / name).mkdir()
    (folder / name / "backend.py").write_text(BUILD_BACKEND)
    (folder / name / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    )
    with tarfile.open(folder / f"{name}.tar.gz", "w:gz") as archive:
        archive.add(folder / name, name)
    return folder


def test_a_dry_run_changes_nothing(index, tmp_path):
    asked = len(index.requests)
    options = "--prefix", tmp_path / "new", "--backend", "vulkan", "--engine-index", index.url
    result = install("--dry-run", *options)
    assert result.stdout == f"{tmp_path / 'new/bin/lsp-llm'}\n"
    assert f"1. Would try the Vulkan engine, prebuilt: from {index.url}/vulkan" in result.stderr
    assert not list(tmp_path.iterdir()) and len(index.requests) == asked


def test_a_python_that_is_too_old_is_told_so():
    pretend = "import sys; sys.version_info = (3, 9, 6); exec(open('install.py').read())"
    result = subprocess.run(
        [sys.executable, "-c", pretend], cwd=ROOT, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert result.stderr.startswith("lsp-llm needs Python 3.11 or newer")


def test_a_python_newer_than_any_tested_is_warned_of_and_tried():
    pretend = (
        "import runpy, sys; sys.version_info = (3, 16, 0); "
        "runpy.run_path('install.py', run_name='__main__')"
    )
    command = [sys.executable, "-c", pretend, "--help"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.stdout.startswith("usage:") and "with Python 3.15" in result.stderr
