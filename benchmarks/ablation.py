"""Replays typing with one technique at a time taken out of lsp-llm.

    python -m benchmarks.ablation [--holes N] [TECHNIQUE ...]

The product has no switches for these, so the server is started with a patch applied.
"""

import argparse
import json
import subprocess
import sys

from benchmarks.patched import PATCHES

SETTINGS = {
    "nothing": {},
    "confidence-cut": {"completion": {"confidence": 0, "max_lines": 1}},
    "workspace": {"context": {"workspace": False}},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("techniques", nargs="*", default=[*SETTINGS, *PATCHES])
    parser.add_argument("--holes", type=int, default=6)
    options = parser.parse_args()
    replay = [sys.executable, "-m", "benchmarks.typing_replay", "--set", "tuning"]
    for technique in options.techniques:
        name = f"without {technique}"
        arguments = [f"timed={options.holes}", "--name", name, "--systems", name]
        if technique in PATCHES:
            arguments += ["--command", f"'{sys.executable}' -m benchmarks.patched {technique}"]
        else:
            arguments += ["--settings", json.dumps(SETTINGS[technique])]
        subprocess.run([*replay, *arguments], stdout=subprocess.DEVNULL, check=True)
    subprocess.run([*replay, "--print-only"], check=True)


if __name__ == "__main__":
    main()
