"""Reads the settings from `config.yaml` in the state folder. The environment overrides them."""

import difflib
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from llmcache.errors import ConfigError, Unparsable
from llmcache.syntax.languages import LANGUAGES
from llmcache.text import decode
from llmcache_protocol.endpoint import state_folder

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e9)]

OVERRIDES = {
    "LLMCACHE_DB": "db",
    "LLMCACHE_LOG_DIR": "log_dir",
    "LLMCACHE_SUMMARY_MODEL": "summary_model",
    "LLMCACHE_DAILY_BUDGET": "daily_budget",
    "LLMCACHE_TEAM_URL": "team_url",
}
VARIABLES = {*OVERRIDES, "LLMCACHE_HOME", "LLMCACHE_API_KEY", "LLMCACHE_SERVE_TOKEN"}


class Config(msgspec.Struct, frozen=True):
    """The settings, which `docs/configuration.md` describes."""

    db: str = "db"
    log_dir: str = "logs"
    idle_seconds: Amount = 300
    watch: bool = True
    exclude: list[str] = []
    extensions: dict[str, str] = {}
    index_megabytes: Amount = 1024
    read_hook_tokens: Amount = 4000
    summary_model: str | None = None
    daily_budget: Amount | None = None
    summary_wait_seconds: Amount = 5
    summary_quiet_seconds: Amount = 60
    team_url: str | None = None

    @property
    def home(self) -> Path:
        return Path(state_folder())

    @property
    def db_folder(self) -> Path:
        return self.home / os.path.expanduser(self.db)

    @property
    def log_file(self) -> Path:
        return self.home / os.path.expanduser(self.log_dir) / "daemon.log"


def config_file() -> Path:
    return Path(state_folder(), "config.yaml")


def load_config() -> Config:
    """Reads and checks the settings. The daemon inherits no variable that sets what spends or sends."""
    settings = _read_file(config_file())
    for variable, value in os.environ.items():
        if variable.startswith("LLMCACHE_") and variable not in VARIABLES:
            raise ConfigError(f"The environment sets {_unknown(variable, VARIABLES)}")
        if variable in OVERRIDES and value:
            _convert({OVERRIDES[variable]: value}, variable)
            settings[OVERRIDES[variable]] = value
    return _convert(settings, str(config_file()))


def _read_file(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    import yaml

    try:
        settings = yaml.safe_load(decode(path.read_bytes())) or {}
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ConfigError(f"{path}, line {line}, is not valid YAML: {error.problem}.") from None
    except (OSError, ValueError, RecursionError, Unparsable, yaml.YAMLError) as error:
        raise ConfigError(f"Cannot read {path}: {error}") from None
    if not isinstance(settings, dict):
        raise ConfigError(f"{path} must hold lines of `name: value`.")
    for name in settings:
        if name not in Config.__struct_fields__:
            raise ConfigError(f"{path} sets {_unknown(str(name), Config.__struct_fields__)}")
    return {name: value for name, value in settings.items() if value is not None}


def _convert(settings: Mapping[str, Any], origin: str) -> Config:
    try:
        config = msgspec.convert(settings, Config, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(f"{origin} has a wrong value: {str(error).replace('$.', '')}.") from None
    extensions = {f".{key.lstrip('*.')}".lower(): name.lower() for key, name in config.extensions.items()}
    for extension, language in extensions.items():
        if language not in LANGUAGES:
            raise ConfigError(f"{origin} maps {extension} to {_unknown(language, LANGUAGES)}")
    return msgspec.structs.replace(config, extensions=extensions)


def _unknown(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name.lower(), [each.lower() for each in known], 1, 0.7)
    meant = [each for each in known if each.lower() in close]
    advice = f"Did you mean {meant[0]}?" if meant else f"It knows {', '.join(sorted(known))}."
    return f"{name}, which llmcache does not know. {advice}"
