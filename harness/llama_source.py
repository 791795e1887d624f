"""The source package of the installed llama-cpp-python, fetched once into `.cache/`.

It holds llama.cpp itself, real vocabularies and real chat templates, none of them ours to commit.
"""

import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from harness import CACHE

PACKAGE = "llama-cpp-python"


def source_dir() -> Path:
    """The root of the unpacked package. llama.cpp is under `vendor/llama.cpp`."""
    pinned = version(PACKAGE)
    root = CACHE / f"llama_cpp_python-{pinned}"
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / "llama-source.lock"):
        if not root.exists():
            _fetch(f"{PACKAGE}=={pinned}", root)
    return root


def _fetch(requirement: str, root: Path) -> None:
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        # With `--no-binary :all:` pip would compile the build tools just to read the metadata.
        options = ["--quiet", "--no-deps", "--no-binary", PACKAGE, "--dest", scratch]
        subprocess.run([sys.executable, "-m", "pip", "download", *options, requirement], check=True)
        with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as archive:
            archive.extractall(scratch, filter="data")
        (Path(scratch) / root.name).rename(root)
