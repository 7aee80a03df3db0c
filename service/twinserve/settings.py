"""Every setting of the server. Each is a flag of `twinserve serve` and a TWINSERVE_* variable."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
)

from twinserve_models.errors import TwinserveError

DEFAULT_PORT = 8000


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


_CommaSeparated = BeforeValidator(_split_commas)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    host: str = Field("127.0.0.1", min_length=1, description="Address to listen on.")
    port: int = Field(DEFAULT_PORT, ge=0, le=65535, description="Port; 0 picks a free one.")

    only: Literal["generation", "translation"] | None = Field(
        None, description="generation or translation; by default both."
    )
    model: str | None = Field(
        None, description="Hugging Face name or folder; by default gpt2, and gpt2-large on CUDA."
    )
    revision: str | None = Field(None, description="Branch, tag or commit of the model.")
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N.")
    precision: Literal["auto", "float32", "bfloat16", "float16", "int8"] = Field(
        "auto",
        description="auto, float32, bfloat16, float16 or int8. auto is int8 on most CPUs.",
    )
    heads: Annotated[list[Path], _CommaSeparated] = Field(
        [], description="Folder of attribute heads, or a folder of such folders. Repeatable."
    )
    enforce: Annotated[list[str], _CommaSeparated] = Field(
        [], description="NAME=STRENGTH for every generation, which none can weaken. Repeatable."
    )
    translator: Annotated[list[str], _CommaSeparated] = Field(
        [], description="Hugging Face name or folder. Repeatable: the first with a pair takes it."
    )
    translator_bytes: int = Field(
        4 << 30, ge=1, description="Weights of a hub's translators that are loaded at one time."
    )
    glossary: Path | None = Field(
        None, description="Table of terms with a column for each language; SIGHUP reads it again."
    )
    memory: Annotated[list[Path], _CommaSeparated] = Field(
        [], description="Reviewed translations to reuse; SIGHUP reads them again. Repeatable."
    )
    cache_tokens: int | None = Field(
        None, ge=1, description="Tokens that the KV cache holds; by default sized for the device."
    )
    cache_share: float | None = Field(
        None, gt=0, le=0.95, description="Or its share of a GPU's free memory; by default 0.7."
    )
    prefix_cache: bool = Field(True, description="Read what a key's prompts begin with only once.")
    fast_path: bool = Field(True, description="On a GPU, run the backbone from captured graphs.")

    api_key: Annotated[list[SecretStr], _CommaSeparated] = Field(
        [], description="Bearer token to require on routes that run a model. Repeatable."
    )
    api_key_file: Path | None = Field(
        None, description="File of lines `name key`, with any limits; SIGHUP reads it again."
    )
    cors_origin: Annotated[list[str], _CommaSeparated] = Field(
        [], description="Origin whose pages may call the server, or *. Repeatable."
    )
    trusted_proxy: Annotated[list[str], _CommaSeparated] = Field(
        [],
        description="Address or network whose X-Forwarded-Proto is believed, or *; by default "
        "loopback. Repeatable.",
    )

    max_queued_requests: int | None = Field(
        None, ge=1, description="Open requests, for each endpoint; by default sized for the device."
    )
    max_queued_tokens: int | None = Field(
        None,
        ge=1,
        description="Unfinished work, for each endpoint; by default sized for the device.",
    )
    max_request_tokens: int = Field(32768, ge=1, description="Work in one request, in tokens.")
    max_body_bytes: int = Field(1 << 20, ge=1, description="Size of a request's body.")
    max_file_bytes: int = Field(5 << 20, ge=1, description="Size of a body that uploads a file.")
    max_file_entries: int = Field(
        10_000, ge=1, description="Messages, paragraphs or cues in one file."
    )
    max_file_tokens: int = Field(1_000_000, ge=1, description="Work in one file, in tokens.")
    max_download_bytes: int = Field(
        64 << 20, ge=1, description="Size of all translated files that wait to be downloaded."
    )
    max_json_depth: int = Field(8, ge=1, le=100, description="Nesting of a request's body.")
    max_json_values: int = Field(40000, ge=1, description="Values in a request's body.")
    max_text_chars: int = Field(20000, ge=1, description="Characters in one text.")
    max_items: int = Field(128, ge=1, description="Texts or prompts in one request.")
    max_choices: int = Field(16, ge=1, description="Largest n.")

    request_timeout: float = Field(300, gt=0, description="Seconds until a request gets 504.")
    client_timeout: float = Field(
        30, gt=0, description="Seconds for a client to send its body, or to go on reading."
    )
    # Longer than most load balancers' own, or they would reuse a connection that we have closed.
    keep_alive: int = Field(75, ge=1, description="Seconds that an idle connection stays open.")
    download_seconds: float = Field(
        600, gt=0, description="Seconds that a translated file waits to be downloaded."
    )
    step_timeout: float = Field(
        60, gt=0, description="Seconds in one step after which the worker counts as stuck."
    )
    shutdown_grace: float = Field(
        60, ge=0, description="Seconds that accepted requests get after SIGTERM."
    )

    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="debug, info, warning or error. debug may quote a request in an error."
    )
    log_format: Literal["auto", "json", "text"] = Field(
        "auto", description="auto, json or text. auto is text on a terminal, and else JSON."
    )

    @property
    def requires_key(self) -> bool:
        return bool(self.api_key or self.api_key_file)

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        # Kubernetes sets TWINSERVE_PORT=tcp://… in every pod beside a Service named twinserve.
        return DEFAULT_PORT if isinstance(port, str) and port.startswith("tcp://") else port

    @field_validator("api_key")
    @classmethod
    def _require_sendable_keys(cls, keys: list[SecretStr]) -> list[SecretStr]:
        if not all(re.fullmatch(r"[!-~]+", key.get_secret_value()) for key in keys):
            raise ValueError("a key is one or more ASCII characters, with no spaces")
        return keys

    @field_validator("cors_origin")
    @classmethod
    def _require_bare_origins(cls, origins: list[str]) -> list[str]:
        bare = [origin.lower().removesuffix("/") for origin in origins]
        if not all(re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/*\s]+", origin) for origin in bare):
            raise ValueError("an origin has a scheme and no path, such as https://app.example.org")
        return bare

    @field_validator("trusted_proxy")
    @classmethod
    def _require_networks(cls, proxies: list[str]) -> list[str]:
        return [each if each == "*" else str(ipaddress.ip_network(each, False)) for each in proxies]


def read_settings(**flags: Any) -> Settings:
    """A flag that is None takes its variable. An error names the flag, never its value."""
    variables = {name.upper(): value for name, value in os.environ.items() if value}
    given: dict[str, Any]
    given = {name: variables.get(f"TWINSERVE_{name.upper()}") for name in Settings.model_fields}
    given |= {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        reason = problem["msg"].removeprefix("Value error, ")
        raise TwinserveError(
            f"--{name.replace('_', '-')} (TWINSERVE_{name.upper()}): {reason}."
        ) from None
