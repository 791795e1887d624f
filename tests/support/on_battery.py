"""lsp-llm's command, on a machine whose battery says that it is unplugged. Run it as a script."""

from types import SimpleNamespace

import psutil

from lsp_llm.__main__ import main

if __name__ == "__main__":
    psutil.sensors_battery = lambda: SimpleNamespace(percent=80, power_plugged=False)
    main()
