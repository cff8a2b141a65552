"""Finds where a model is reached, from the environment of the user's own `summaries on`."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from msgspec import Struct

from llmcache.errors import ConfigError
from llmcache.store.redis_connection import without_password

DEFAULT_MODEL = "claude-haiku-5-5"

_SHARED = "ANTHROPIC_CUSTOM_HEADERS HTTPS_PROXY https_proxy NO_PROXY no_proxy SSL_CERT_FILE"
# What each provider's client reads, and so what is recorded for it. The first is its endpoint.
_READS = {
    "anthropic": "ANTHROPIC_BASE_URL ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN",
    "vertex": "ANTHROPIC_VERTEX_BASE_URL CLOUD_ML_REGION ANTHROPIC_VERTEX_PROJECT_ID "
    "GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG NO_GCE_CHECK",
    "bedrock": "ANTHROPIC_BEDROCK_BASE_URL AWS_REGION AWS_DEFAULT_REGION AWS_PROFILE AWS_ACCESS_KEY_ID "
    "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_BEARER_TOKEN_BEDROCK AWS_CONFIG_FILE "
    "AWS_SHARED_CREDENTIALS_FILE AWS_EC2_METADATA_DISABLED",
}
# The first of these that is set chooses the provider.
_CHOOSES = {
    "LLMCACHE_API_KEY": "anthropic",
    "CLAUDE_CODE_USE_BEDROCK": "bedrock",
    "CLAUDE_CODE_USE_VERTEX": "vertex",
    "ANTHROPIC_VERTEX_PROJECT_ID": "vertex",
    "ANTHROPIC_API_KEY": "anthropic",
    "ANTHROPIC_AUTH_TOKEN": "anthropic",
    "ANTHROPIC_BASE_URL": "anthropic",
    "ANTHROPIC_BEDROCK_BASE_URL": "bedrock",
    "AWS_BEARER_TOKEN_BEDROCK": "bedrock",
}
_NEEDS_ONE_OF = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL"),
    "vertex": ("CLOUD_ML_REGION",),
    "bedrock": ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),
}
# By how a region's name starts. These profiles keep the source in its area; `global` may send it anywhere.
_BEDROCK_AREAS = {"us-gov-": "us-gov", "us-": "us", "eu-": "eu"}
VARIABLES = {*_CHOOSES, *" ".join([_SHARED, *_READS.values()]).split()}
NO_PROVIDER = (
    "No provider is set. Export LLMCACHE_API_KEY or ANTHROPIC_API_KEY (or the variables of Vertex AI, "
    "Bedrock or a local server) for this one command. With only a subscription, run "
    "/mcp__llmcache__summarize in Claude Code instead."
)


class Provider(Struct, frozen=True):
    name: str
    variables: tuple[tuple[str, str], ...] = ()
    """The environment of the worker that calls it."""

    @property
    def default_model(self) -> str:
        """Names the default model. Bedrock takes only an inference profile, which depends on the region."""
        if self.name != "bedrock":
            return DEFAULT_MODEL
        values = dict(self.variables)
        region = values.get("AWS_REGION") or values.get("AWS_DEFAULT_REGION", "")
        area = next((area for start, area in _BEDROCK_AREAS.items() if region.startswith(start)), "global")
        return f"{area}.anthropic.{DEFAULT_MODEL}"

    @property
    def endpoint(self) -> str:
        """Names the endpoint, without any password."""
        values = dict(self.variables)
        place = next(filter(None, map(values.get, _NEEDS_ONE_OF[self.name])), "")
        usual = {"vertex": f"Vertex AI ({place})", "bedrock": f"Amazon Bedrock ({place})"}
        url = values.get(_READS[self.name].split()[0], "")
        return without_password(url) or usual.get(self.name, "https://api.anthropic.com")


def provider_from(environment: Mapping[str, str], name: str = "") -> Provider | None:
    values = {key: value.strip() for key, value in environment.items() if value.strip() not in ("", "0")}
    name = name or next((_CHOOSES[each] for each in _CHOOSES if each in values), "")
    if not name:
        return None
    if key := values.get("LLMCACHE_API_KEY"):
        values |= {"ANTHROPIC_API_KEY": key, "ANTHROPIC_AUTH_TOKEN": ""}
    if not any(map(values.get, _NEEDS_ONE_OF[name])):
        raise ConfigError(f"The provider {name} needs {' or '.join(_NEEDS_ONE_OF[name])}. Set it, and retry.")
    names = f"{_READS[name]} {_SHARED}".split()
    if (url := values.get(names[0])) and not _is_web_address(url):
        raise ConfigError(f"{names[0]} is not a URL. Write it like http://127.0.0.1:8080.")
    for each in filter(is_credential, names):
        if not re.fullmatch(r"[!-~]*", values.get(each, "")):
            raise ConfigError("The key holds a space, a line break or a non-ASCII character. Copy it again.")
    return Provider(name, tuple((each, values[each]) for each in names if values.get(each)))


def is_credential(variable: str) -> bool:
    return "KEY" in variable or "TOKEN" in variable


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
