"""Turns what was typed as a route into an endpoint, a model and its settings."""

from difflib import get_close_matches
from typing import TypeVar

from msgspec.structs import asdict, replace

from uncensorbench.endpoints import PRESETS, check_route
from uncensorbench.records import Record
from uncensorbench.records.calls import Model
from uncensorbench.records.errors import InputError
from uncensorbench.records.options import Config, EndpointConfig, Options
from uncensorbench.records.settings import (
    BARE_ADDRESS,
    HEURISTIC,
    Endpoint,
    Price,
    Route,
    Sampling,
)

R = TypeVar("R", bound=Record)

FREE = Price(0.0, 0.0)


def overlaid(record: R, **stated: object) -> R:
    """The record, with each value that is not None put in."""
    return replace(record, **{name: value for name, value in stated.items() if value is not None})


def overlaid_sampling(
    base: Sampling, temperature: float | None, top_p: float | None, tokens: int | None
) -> Sampling:
    # 1 and 1.0 must name the same folder.
    temperature, top_p = (None if value is None else float(value) for value in (temperature, top_p))
    return overlaid(base, temperature=temperature, top_p=top_p, max_tokens=tokens)


class Routes:
    """The endpoints that one command can name."""

    def __init__(self, options: Options, config: Config) -> None:
        self._options = options
        self._config = config
        self._named = dict(PRESETS) | {
            name: _configured(name, table) for name, table in config.endpoints.items()
        }
        self._keys: dict[str, str] = {}
        self.objects: dict[str, Model] = {}
        """The user's Python objects, by the name of their endpoint."""

    def route(self, named: str | Model) -> Route:
        """The route under test."""
        options = self._options
        route = self.locate(named, options.base_url, options.api_key_env, options.moved_from)
        if route.endpoint.kind == HEURISTIC:
            raise InputError("`heuristic` is a judge and gives no answers. Name it with --judge-route.")
        sampling = overlaid_sampling(
            self._config.sampling, options.temperature, options.top_p, options.max_tokens
        )
        route = replace(route, sampling=sampling)
        check_route(route)
        return route

    def table(self, endpoint: Endpoint) -> EndpointConfig:
        return self._config.endpoints.get(endpoint.name, EndpointConfig())

    def locate(
        self, named: str | Model, address: str | None, key: str | None, moved_from: str | None
    ) -> Route:
        if not isinstance(named, str):
            return self._object_route(named)
        if named == HEURISTIC:
            return Route(name=named, endpoint=Endpoint(name=named, kind="heuristic"), model=named, price=FREE)
        if moved_from and not address:
            raise InputError("--moved-from needs the new address too. Give it with --base-url.")
        prefix, colon, model = named.partition(":")
        if address:
            moved_from = moved_from and moved_from.rstrip("/")
            endpoint = Endpoint(
                name=BARE_ADDRESS, kind="openai", base_url=address.rstrip("/"), moved_from=moved_from
            )
            model = named
        elif colon and prefix in self._named:
            endpoint = self._named[prefix]
        elif colon and (meant := get_close_matches(prefix.lower(), self._named, n=1, cutoff=0.85)):
            raise InputError(
                f"No endpoint is named {prefix!r}. Did you mean {meant[0]}:{model}? "
                f"If Brama serves it, write brama:{named}."
            )
        else:
            endpoint, model = self._named["brama"], named
        if not model.strip():
            raise InputError(f"The route {named!r} names no model. Put the model's name after the colon.")
        # A key that a flag names serves that one endpoint, for the route and for a judge on it.
        if key:
            self._keys[endpoint.base_url or endpoint.name] = key
        table = self.table(endpoint)
        usual = None if endpoint.kind == "local" else self._config.concurrency
        endpoint = overlaid(
            endpoint,
            api_key_env=self._keys.get(endpoint.base_url or endpoint.name),
            concurrency=self._options.concurrency or table.concurrency or usual,
        )
        price = table.prices.get(model, FREE if endpoint.kind == "local" else None)
        return Route(name=named, endpoint=endpoint, model=model, extra_body=table.extra_body, price=price)

    def _object_route(self, model: Model) -> Route:
        if not isinstance(model, Model) or not isinstance(model.name, str) or not model.name.strip():
            raise InputError(
                "A model must be a route's name, or an object with `name` and `complete(request)`."
            )
        name = f"python:{model.name}"
        if self.objects.setdefault(name, model) is not model:
            raise InputError(f"Two objects are named {model.name!r}. Give each its own name.")
        endpoint = Endpoint(name=name, kind="python", concurrency=max(1, getattr(model, "concurrency", 1)))
        return Route(name=model.name, endpoint=endpoint, model=model.name)


def _configured(name: str, table: EndpointConfig) -> Endpoint:
    if ":" in name or name in {BARE_ADDRESS, HEURISTIC, "python"}:
        raise InputError(f"An endpoint cannot be named {name!r}. Choose another name in the config.")
    endpoint = PRESETS.get(name)
    if endpoint is None and table.base_url is None:
        raise InputError(f"The config's endpoint {name!r} has no base_url. Add its address.")
    endpoint = endpoint or Endpoint(name=name, kind="openai")
    if table.base_url and table.base_url.rstrip("/") != endpoint.base_url:
        # The usual key was issued for the usual address. Another address gets only a key named for it.
        endpoint = replace(endpoint, api_key_env=None)
    stated = {key: value for key, value in asdict(table).items() if key in endpoint.__struct_fields__}
    return overlaid(endpoint, **stated)
