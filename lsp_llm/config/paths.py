"""Where our files live. The XDG variables win on every platform."""

import os
from pathlib import Path

import platformdirs

APP = "lsp-llm"


def _folder(variable: str, platform_default: Path) -> Path:
    base = Path(os.environ.get(variable, ""))
    return base / APP if base.is_absolute() else platform_default


def config_file() -> Path:
    return _folder("XDG_CONFIG_HOME", platformdirs.user_config_path(APP, False)) / "config.toml"


def data_dir() -> Path:
    return _folder("XDG_DATA_HOME", platformdirs.user_data_path(APP, False))


def state_dir() -> Path:
    return _folder("XDG_STATE_HOME", platformdirs.user_state_path(APP, False))


def cache_dir() -> Path:
    return _folder("XDG_CACHE_HOME", platformdirs.user_cache_path(APP, False))
