"""`lsp-llm doctor`: what is in force, how fast it is, and what to fix."""

import json
import platform
from pathlib import Path
from typing import Annotated, Any

import typer

from lsp_llm import __version__
from lsp_llm.cli import options
from lsp_llm.cli.settings import load_settings

_MORE = "`lsp-llm doctor --verbose` adds every setting and detail."
_EMPTY_MEANS_ALL = ("languages", "files")


def doctor(
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Add every setting and detail.")
    ] = False,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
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
    print(json.dumps(report) if as_json else _text(report, verbose=verbose))
    if report["errors"]:
        raise typer.Exit(1)


def _text(report: dict[str, Any], *, verbose: bool) -> str:
    """The report for a reader: the verdict, what to do about it, and then the details."""
    findings = {key: report[key] for key in ("errors", "advice") if report[key]}
    verdict = "lsp-llm works, but see the advice." if findings else "lsp-llm works."
    if report["errors"]:
        verdict = "lsp-llm does not work yet."
    details = {key: value for key, value in report.items() if key not in ("errors", "advice")}
    rest = _lines(details) if verbose else [*_summary(report), "", _MORE]
    return "\n".join([verdict, *_lines(findings), "", *rest])


def _summary(report: dict[str, Any]) -> list[str]:
    machine, settings = report["machine"], report["settings"]
    rows = {
        "version": report["version"],
        "completion": settings["completion"]["model"],
        "speed": _speed(report),
        "chat": settings["chat"]["model"] + (", which answers" if "chat" in report else ""),
        "edits": _edit_model(report),
        "machine": ", ".join(
            [
                f"{machine['cores']} core{'s' * (machine['cores'] != 1)}",
                f"{machine['free_memory_mb'] / 1024:.1f} GB free",
                *_gpus(report),
            ]
        ),
        "settings": report["files"]["settings"],
        "logs": report["files"]["logs"],
    }
    if model := report.get("model"):
        where = model["location"] if model["remote"] else Path(model["location"]).name
        named = "" if model["name"] == model["location"] else f"{model['name']}: "
        rows["completion"] = f"{named}{where}, on {model['device']}"
    return [f"{label:<11}{value}" for label, value in rows.items() if value]


def _speed(report: dict[str, Any]) -> str:
    if not (timed := report.get("completion")):
        return ""
    return (
        f"loaded in {report['model']['load_seconds']} s, "
        f"began to answer in {timed['prefill_ms']:.0f} ms, "
        f"wrote {timed['tokens_per_second']:.0f} tokens a second"
    )


def _edit_model(report: dict[str, Any]) -> str:
    name = report["settings"]["next_edit"]["model"] or ""
    return f"{name}, which {_speed(timed)}" if (timed := report.get("edit_model")) else name


def _gpus(report: dict[str, Any]) -> list[str]:
    names: list[str] = report.get("engine", {}).get("gpus") or report["machine"]["gpus"]
    is_unused = report.get("model", {}).get("device") == "CPU"
    return [name + " (unused)" * is_unused for name in names] or ["no GPU found"]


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
