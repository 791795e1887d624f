"""lsp-llm's command, on a machine whose battery says that it is unplugged. Run it as a script."""

import os
from types import SimpleNamespace

import psutil

from lsp_llm.__main__ import main

if __name__ == "__main__":
    os.environ.pop("LSP_LLM_POWER", None)
    psutil.sensors_battery = lambda: SimpleNamespace(percent=80, power_plugged=False)
    main()
