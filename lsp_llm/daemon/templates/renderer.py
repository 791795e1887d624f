"""The process that renders templates: a JSON line in, a JSON line out.

Jinja's sandbox bounds neither time nor memory, and `9 ** 9 ** 9` cannot be interrupted from
Python. So a template runs where it can be killed.
"""

import faulthandler
import json
import os
import signal
import sys
from pathlib import Path
from typing import Any

from lsp_llm.daemon.templates.render import render

MAX_MEMORY_BYTES = 512 << 20
MAX_ADDED_CHARACTERS = 100_000
MAX_REASON_CHARACTERS = 200


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    with Path(os.devnull).open("w") as nowhere:
        for line in sys.stdin.buffer:
            # This watchdog is a native thread, so it needs no turn from the interpreter.
            faulthandler.dump_traceback_later(float(sys.argv[1]), exit=True, file=nowhere)
            reply = _reply(json.loads(line), limit=2 * len(line) + MAX_ADDED_CHARACTERS)
            faulthandler.cancel_dump_traceback_later()
            print(json.dumps(reply), flush=True)


def _reply(request: dict[str, Any], limit: int) -> dict[str, str]:
    try:
        text = render(**request)
    except MemoryError:
        return {"failure": "it needs too much memory"}
    except Exception as error:
        reason = "".join(c if c.isprintable() else " " for c in str(error)[:MAX_REASON_CHARACTERS])
        return {"failure": reason or type(error).__name__}
    return {"text": text} if len(text) <= limit else {"failure": "it writes too much"}


if __name__ == "__main__":
    main()
