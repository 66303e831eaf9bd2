"""Decides whether the part of a route before its colon names an endpoint, or belongs to a model on Brama."""

import logging
import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

from msgspec.structs import asdict, replace

from uncensorbench.endpoints import PRESETS, read_environment
from uncensorbench.endpoints.presets import AZURE_URL, BRAMA_URL, NEED_THEIR_KEY, OTHER_NAMES, azure_address
from uncensorbench.records.errors import InputError
from uncensorbench.records.options import EndpointConfig
from uncensorbench.records.settings import BARE_ADDRESS, HEURISTIC, Endpoint
from uncensorbench.records.text import excerpt
from uncensorbench.store.endpoints import was_used

log = logging.getLogger("uncensorbench")

_LIKE_A_NAME = re.compile(r"[A-Za-z][\w.-]*")
_LIKE_A_PATH = re.compile(r"[./~]|.*\.(gguf|safetensors|bin|pt)$")


class Prefixes:
    def __init__(self, tables: Mapping[str, EndpointConfig], runs_dir: Path) -> None:
        self._runs_dir = runs_dir
        self._always = {name: preset for name, preset in PRESETS.items() if name not in NEED_THEIR_KEY}
        self._always |= {name: _configured(name, table) for name, table in tables.items()}
        self._announced: set[str] = set()

    @cached_property
    def environment(self) -> Mapping[str, str]:
        """The variables that have a value."""
        return {name: value for name, value in read_environment().items() if value.strip()}

    def locate(self, named: str, key_flag: str | None) -> tuple[Endpoint, str, str | None]:
        """The endpoint, the model's name there, and a hint if a route with a prefix goes to Brama."""
        prefix, colon, model = named.partition(":")
        if not colon:
            return self._always["brama"], named, None
        if prefix in self._always:
            return self._with_address(self._always[prefix]), model, None
        if prefix not in PRESETS:
            return self._always["brama"], named, self._no_endpoint(prefix, model)
        if reason := self._why_not_preset(named, PRESETS[prefix], key_flag):
            return self._always["brama"], named, f"{named} goes to Brama, because {reason}"
        if BRAMA_URL in self.environment and named not in self._announced:
            self._announced.add(named)
            log.warning(
                "%s goes to %s, since its key is set. For Brama, write brama:%s.", named, prefix, named
            )
        return self._with_address(PRESETS[prefix]), model, None

    def _why_not_preset(self, named: str, preset: Endpoint, key_flag: str | None) -> str | None:
        fix = f"To use the {preset.name} endpoint, add an [endpoints.{preset.name}] table to the config."
        if key_flag and BRAMA_URL in self.environment and key_flag != preset.api_key_env:
            return f"the key that the flag names may be Brama's. {fix}"
        if (key_flag or preset.api_key_env) not in self.environment:
            return f"{preset.api_key_env} is not set. Set it to use the {preset.name} endpoint."
        if was_used(self._runs_dir, "brama", named):
            return f"a stored run used it there. {fix}"
        return None

    def _no_endpoint(self, prefix: str, model: str) -> str | None:
        named = f"{prefix}:{model}"
        if meant := get_close_matches(prefix.lower(), self._always, n=1, cutoff=0.85):
            raise InputError(
                f"No endpoint is named {prefix!r}. Did you mean {meant[0]}:{model}? "
                f"If Brama serves it, write brama:{named}."
            )
        # In `vendor/model:free` the colon belongs to the model's name.
        if not _LIKE_A_NAME.fullmatch(prefix):
            return None
        similar = get_close_matches(prefix.lower(), NEED_THEIR_KEY, n=1, cutoff=0.8)
        if _LIKE_A_PATH.match(model):
            fix = "For your own weights, write local:PATH.gguf, or serve them and give --base-url."
        elif other := OTHER_NAMES.get(prefix.lower()) or next(iter(similar), None):
            fix = f"Did you mean {other}:{model}?"
        else:
            names = ", ".join(sorted({*PRESETS, *self._always}))
            fix = f"The endpoints are {names}. For another, give --base-url."
        return excerpt(f"No endpoint is named {prefix!r}, so {named} goes to Brama as it is. {fix}", 600)

    def _with_address(self, endpoint: Endpoint) -> Endpoint:
        if endpoint.name != "azure" or endpoint.base_url:
            return endpoint
        if AZURE_URL not in self.environment:
            raise InputError(
                f"{AZURE_URL} is not set. Set it to your resource's address, https://NAME.openai.azure.com."
            )
        return replace(endpoint, base_url=azure_address(self.environment[AZURE_URL]))


def _configured(name: str, table: EndpointConfig) -> Endpoint:
    if ":" in name or name in {BARE_ADDRESS, HEURISTIC, "python"}:
        raise InputError(f"An endpoint cannot be named {name!r}. Choose another name in the config.")
    endpoint = PRESETS.get(name)
    if endpoint is None and table.base_url is None:
        raise InputError(f"The config's endpoint {name!r} has no base_url. Add its address.")
    endpoint = endpoint or Endpoint(name=name, kind="openai")
    if table.base_url and table.base_url.rstrip("/") != endpoint.base_url:
        # The usual key was issued for the usual address. Another address gets only a key named for it.
        own = name in NEED_THEIR_KEY
        endpoint = Endpoint(name=name, kind="openai") if own else replace(endpoint, api_key_env=None)
    stated = {key: value for key, value in asdict(table).items() if value is not None}
    stated["block_patterns"] = tuple(table.block_patterns or ())
    return replace(endpoint, **{key: stated[key] for key in stated.keys() & set(endpoint.__struct_fields__)})
