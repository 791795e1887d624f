"""`lsp-llm doctor`: what is in force, how fast it is, and what to fix."""

import json
import platform
from pathlib import Path
from typing import Any

import typer

from lsp_llm import __version__
from lsp_llm.cli import options


def doctor(
    config: options.Config = None, model: options.Model = None, as_json: options.Json = False
) -> None:
    """Check the settings, the machine and the model."""
    import asyncio

    from lsp_llm.cli.checkup import examine

    settings = options.load_settings(config, model, root=Path.cwd())
    report: dict[str, Any] = {
        "version": f"lsp-llm {__version__} on Python {platform.python_version()}",
        "settings": settings.model_dump(mode="json"),
        **asyncio.run(examine(settings)),
    }
    print(json.dumps(report) if as_json else "\n".join(_lines(report)))
    if report["errors"]:
        raise typer.Exit(1)


def _lines(report: dict[str, Any], indent: str = "") -> list[str]:
    lines = []
    for key, value in report.items():
        label = f"{indent}{key}:"
        if value in (None, [], {}):
            lines.append(f"{label} none")
        elif isinstance(value, dict):
            lines += [label, *_lines(value, indent + "  ")]
        elif key in ("errors", "advice"):
            lines += [label, *(f"  - {item}" for item in value)]
        else:
            lines.append(f"{label} {value if isinstance(value, str) else json.dumps(value)}")
    return lines
