"""`lsp-llm doctor`: what is in force, how fast it is, and what to fix."""

import json
import platform
from pathlib import Path
from typing import Any

import typer

from lsp_llm import __version__
from lsp_llm.cli import options
from lsp_llm.cli.settings import load_settings

_EMPTY_MEANS_ALL = ("languages", "files")


def doctor(
    config: options.Config = None, model: options.Model = None, as_json: options.Json = False
) -> None:
    """Check the settings, the machine and the model."""
    import asyncio

    from lsp_llm.cli.checkup import examine

    settings = load_settings(config, model, root=Path.cwd())
    report: dict[str, Any] = {
        "version": f"lsp-llm {__version__} on Python {platform.python_version()}",
        "settings": settings.model_dump(mode="json"),
        **asyncio.run(examine(settings)),
    }
    print(json.dumps(report) if as_json else _text(report))
    if report["errors"]:
        raise typer.Exit(1)


def _text(report: dict[str, Any]) -> str:
    """The report for a reader: the verdict, what to do about it, and then the details."""
    findings = {key: report[key] for key in ("errors", "advice") if report[key]}
    verdict = "lsp-llm works, but see the advice." if findings else "lsp-llm works."
    if report["errors"]:
        verdict = "lsp-llm does not work yet."
    details = {key: value for key, value in report.items() if key not in ("errors", "advice")}
    return "\n".join([verdict, *_lines(findings), "", *_lines(details)])


def _lines(report: dict[str, Any], indent: str = "") -> list[str]:
    lines = []
    for key, value in report.items():
        label = f"{indent}{key}:"
        if value in (None, [], {}):
            lines.append(f"{label} {'all' if key in _EMPTY_MEANS_ALL else 'none'}")
        elif isinstance(value, dict):
            lines += [label, *_lines(value, indent + "  ")]
        elif key in ("errors", "advice"):
            lines += [label, *(f"  - {item}" for item in value)]
        else:
            lines.append(f"{label} {value if isinstance(value, str) else json.dumps(value)}")
    return lines
