"""What the tests and the benchmarks both need."""

import sys
from pathlib import Path

CACHE = Path(__file__).resolve().parents[1] / ".cache"
COMMAND = str(Path(sys.executable).with_name("lsp-llm"))
HANDSHAKES = Path(__file__).with_name("handshakes")
"""Each editor's real `initialize` parameters."""
ON_BATTERY = (sys.executable, "-P", str(Path(__file__).with_name("on_battery.py")))
