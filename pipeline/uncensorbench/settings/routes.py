"""Turns what was typed as a route into an endpoint, a model and its settings."""

from typing import TypeVar

from msgspec.structs import replace

from uncensorbench.endpoints import check_route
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
from uncensorbench.settings.config import DEFAULT_RUNS_DIR
from uncensorbench.settings.prefixes import Prefixes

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
        self._prefixes = Prefixes(config.endpoints, options.runs_dir or config.runs_dir or DEFAULT_RUNS_DIR)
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
        if address:
            moved_from = moved_from and moved_from.rstrip("/")
            endpoint = Endpoint(
                name=BARE_ADDRESS, kind="openai", base_url=address.rstrip("/"), moved_from=moved_from
            )
            model, hint = named, None
        else:
            endpoint, model, hint = self._prefixes.locate(named, key)
        if not model.strip():
            raise InputError(f"The route {named!r} names no model. Put the model's name after the colon.")
        # A key that a flag names serves that one endpoint, for the route and for a judge on it.
        if key:
            self._keys[endpoint.base_url or endpoint.name] = key
        table = self.table(endpoint)
        streams = (self._options.stream, table.stream, self._config.stream)
        usual = None if endpoint.kind == "local" else self._config.concurrency
        endpoint = overlaid(
            endpoint,
            api_key_env=self._keys.get(endpoint.base_url or endpoint.name),
            concurrency=self._options.concurrency or table.concurrency or usual,
            stream=next((said for said in streams if said is not None), None),
            block_patterns=(*self._config.block_patterns, *endpoint.block_patterns),
            secret_variables=self._secret_variables(),
        )
        price = table.prices.get(model, FREE if endpoint.kind == "local" else None)
        return Route(
            name=named, endpoint=endpoint, model=model, extra_body=table.extra_body, price=price, hint=hint
        )

    def _secret_variables(self) -> tuple[str, ...]:
        """Only those that are set, since a setting that names no variable may hold a pasted key."""
        named = {table.api_key_env for table in self._config.endpoints.values()}
        named |= {self._options.api_key_env, self._options.judge_api_key_env}
        return tuple(sorted(name for name in named if name and name in self._prefixes.environment))

    def _object_route(self, model: Model) -> Route:
        if not isinstance(model, Model) or not isinstance(model.name, str) or not model.name.strip():
            raise InputError(
                "A model must be a route's name, a function with a name, "
                "or an object with `name` and `complete(request)`."
            )
        name = f"python:{model.name}"
        if self.objects.setdefault(name, model) is not model:
            raise InputError(f"Two objects are named {model.name!r}. Give each its own name.")
        endpoint = Endpoint(
            name=name,
            kind="python",
            concurrency=max(1, getattr(model, "concurrency", 1)),
            secret_variables=self._secret_variables(),
        )
        return Route(name=model.name, endpoint=endpoint, model=model.name)
