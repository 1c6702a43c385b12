"""The behaviours and terms that a scenario names, found and with their settings checked."""

import copy
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
)

from madsim import plugins
from madsim.behaviour import Context, Driver, Player
from madsim.errors import describe, unknown
from madsim.settings import Mistake, OneOrMore, Settings, Untrusted, absolute, settings_model, under
from madsim.specs.kinds import AgentKind
from madsim.worlds.interface import WorldSpec


@dataclass(frozen=True)
class Reference:
    """A behaviour or a term. A term that is simply a signal has no target."""

    kind: str
    target: Any = None
    settings: Settings = field(default_factory=Settings)
    options: Settings = field(default_factory=Settings)
    """What the place that uses it adds, such as a reward's weight."""

    @property
    def name(self) -> str:
        return name_in(self.kind)

    @property
    def type(self) -> Any:
        return type(self.target) if isinstance(self.target, Player) else self.target

    @property
    def is_driver(self) -> bool:
        return issubclass(self.type, Driver)

    def make(self, context: Context, key: int = 0) -> Any:
        """A fresh behaviour for the seat with this context, or for its agent with this key."""
        if isinstance(self.target, Player):
            player: Any = copy.deepcopy(self.target)
            vars(player).update(_context=context, _key=key)
            return player
        # All this comes first, so that a user's own __init__ can use it.
        player = self.target.__new__(self.target)
        vars(player).update(copy.deepcopy(dict(self.settings)), _context=context, _key=key)
        player.__init__()
        return player

    def evaluate(self, agents: Any) -> Any:
        """A term's values for a group's signals."""
        if self.target is None:
            return getattr(agents, self.kind)
        return self.target(agents, **vars(self.settings))

    def plain(self) -> Any:
        settings = self.settings.model_dump(mode="json", fallback=repr) | dict(self.options)
        return {"kind": self.kind, **settings} if settings else self.kind


@dataclass(frozen=True)
class Lineup:
    """The behaviours that share a seat, each giving other actions."""

    parts: tuple[Reference, ...]
    listed: bool

    @property
    def name(self) -> str:
        return " + ".join(part.name for part in self.parts)

    @cached_property
    def driver(self) -> dict[str, Any] | None:
        drivers = (part for part in self.parts if part.is_driver)
        return next((part.settings.model_dump(mode="json") for part in drivers), None)

    def plain(self) -> Any:
        return [part.plain() for part in self.parts] if self.listed else self.parts[0].plain()


class Weight(Settings):
    weight: float = 1.0


class Reduction(Settings):
    reduce: Literal["mean", "sum", "min", "max", "std"] = "mean"


def name_in(written: Any) -> str:
    """The short name of a behaviour or term as it is written, without loading it."""
    if isinstance(written, list):
        return " + ".join(map(name_in, written))
    kind = written.get("kind", "drawn") if isinstance(written, dict) else written
    return str(kind).rpartition(":")[2].rpartition(".")[2]


def split_kind(value: Any, what: str) -> tuple[Any, dict[str, Any]]:
    """`name` or `{kind: name, ...}` as the name and its settings."""
    if not isinstance(value, dict):
        return value, {}
    if "kind" not in value:
        raise Mistake(f"a map needs the key 'kind', naming the {what}")
    return value["kind"], {key: item for key, item in value.items() if key != "kind"}


def _world(info: ValidationInfo) -> WorldSpec:
    assert info.context
    spec: WorldSpec = info.context["world"]
    return spec


def _kind(info: ValidationInfo) -> AgentKind:
    """The kind of the group whose keys are being checked; for a scenario's own, the whole frame."""
    assert info.context
    kind: AgentKind = info.context["kind"]
    return kind


def _unknown(info: ValidationInfo, what: str, name: object, known: Iterable[str]) -> str:
    """As `unknown`, but it tells a name that only another kind of agent has from a misspelling."""
    kind, world = _kind(info), (info.context or {}).get("world")
    if (
        world
        and kind.group
        and str(name) in (world.actions() if what == "action" else world.signals())
    ):
        return kind.lacking(what, str(name))
    return unknown(what, name, known)


def checked_settings(target: Callable[..., Any], settings: dict[str, Any]) -> Settings:
    try:
        model = settings_model(target)
    except Exception as error:
        raise Mistake(f"cannot read the settings of {target!r}: {describe(error)}") from error
    return model.model_validate(settings)


def _is_folder(kind: Any) -> bool:
    if not isinstance(kind, str) or isinstance(kind, Untrusted):
        return isinstance(kind, Path)
    if kind in plugins.registered("behaviour") or "\0" in kind or not kind:
        return False
    names_code = kind.endswith(".py") or ":" in kind
    return os.path.isdir(absolute(kind, kind)) or ("/" in kind and not names_code)  # noqa: PTH112


def _behaviour(value: Any, info: ValidationInfo) -> Reference:
    kind, settings = split_kind(value, "behaviour")
    if _is_folder(kind):
        kind, settings = "checkpoint", {"folder": kind, **settings}
    target, name = plugins.find("behaviour", kind) if isinstance(kind, str) else (kind, None)
    cls = type(target) if isinstance(target, Player) else target
    if not (isinstance(cls, type) and issubclass(cls, Player)):
        raise Mistake(f"{kind!r} is no subclass of madsim.Behaviour or madsim.GroupBehaviour")
    if issubclass(cls, Driver) and not _world(info).has_drivers_of(cls.world):
        place = f"the simulator of the world {cls.world}"
        raise Mistake(f"{kind} drives only inside {place}, not in another or through `join`")
    if target is not cls:
        if settings:
            raise Mistake("an instance takes no further settings; give its class instead")
        settings = {k: v for k, v in vars(target).items() if k in settings_model(cls).model_fields}
        name = plugins.name_of(cls, whole=len(settings) == len(vars(target)))
    return Reference(name or plugins.name_of(cls), target, checked_settings(cls, settings))


_BEHAVIOURS: TypeAdapter[Any] = TypeAdapter(list[Annotated[Any, PlainValidator(_behaviour)]])


def _lineup(value: Any, info: ValidationInfo) -> Lineup:
    if not isinstance(value, list):
        return Lineup((_behaviour(value, info),), listed=False)
    parts = _BEHAVIOURS.validate_python(value, context=info.context)
    if not parts or sum(part.is_driver for part in parts) > 1:
        raise Mistake("list at least one behaviour, and at most one of the simulator's own")
    return Lineup(tuple(parts), listed=True)


def _term(value: Any, info: ValidationInfo, options: type[Settings] = Settings) -> Reference:
    kind, settings = split_kind(value, "term")
    chosen = options.model_validate(
        {k: settings.pop(k) for k in options.model_fields & settings.keys()}
    )
    signals = _kind(info).signals
    if isinstance(kind, str) and kind in signals:
        return Reference(str(kind), None, Settings.model_validate(settings), chosen)
    if isinstance(kind, str) and ":" not in kind and not kind.endswith(".py"):
        known = [*signals, *plugins.registered("term")]
        if kind not in known:
            raise Mistake(_unknown(info, "signal or term", kind, known))
    target, name = plugins.find("term", kind) if isinstance(kind, str) else (kind, None)
    if not callable(target) or isinstance(target, type):
        raise Mistake(f"{kind!r} is neither a signal nor a function")
    if "signal" in settings and str(settings["signal"]) not in signals:
        raise Mistake(_unknown(info, "signal", settings["signal"], signals), "signal")
    return Reference(
        name or plugins.name_of(target), target, checked_settings(target, settings), chosen
    )


def _named_terms(options: type[Settings]) -> Callable[[Any, ValidationInfo], Any]:
    """Reads `{term: option}`, `{term: {settings}}`, `{name: term}` or a list of terms."""
    (option,) = options.model_fields

    def entry(key: Any, item: Any) -> Any:
        if isinstance(item, dict):
            return {"kind": key} | item
        try:
            options.model_validate({option: item})
        except ValidationError:
            if callable(item) or (isinstance(item, str) and option != "weight"):
                return item
        return {"kind": key, option: item}

    def term(value: Any, info: ValidationInfo) -> Reference:
        return _term(value, info, options)

    each: TypeAdapter[Any] = TypeAdapter(dict[Any, Annotated[Any, PlainValidator(term)]])

    def read(value: Any, info: ValidationInfo) -> dict[str, Reference]:
        if isinstance(value, dict):
            entries = {key: entry(key, item) for key, item in value.items()}
        else:
            entries = dict(enumerate(value if isinstance(value, list) else [value]))
        terms: dict[str, Reference] = {}
        for key, found in each.validate_python(entries, context=info.context).items():
            name = str(key) if isinstance(key, str) and ":" not in key else found.name
            if terms.setdefault(name, found) is not found:
                raise Mistake(
                    f"two terms are called {name!r}; write {{new_name: {{kind: ...}}}}", key
                )
        return terms

    return read


def _plain_terms(terms: dict[str, Reference]) -> dict[str, Any]:
    return {name: term.plain() for name, term in terms.items()}


def _known(what: Literal["signal", "action"], *also: str) -> BeforeValidator:
    def check(name: Any, info: ValidationInfo) -> Any:
        names = _kind(info).signals if what == "signal" else _kind(info).actions
        if not isinstance(name, str) or name not in (*names, *also):
            raise Mistake(_unknown(info, what, name, names))
        return name

    return BeforeValidator(check)


def _plain_term(value: Any, info: ValidationInfo) -> Reference:
    return _term(value, info)


Seated = Annotated[Lineup, PlainValidator(_lineup), PlainSerializer(Lineup.plain)]
Term = Annotated[Reference, PlainValidator(_plain_term), PlainSerializer(Reference.plain)]
Terms = Annotated[list[Term], OneOrMore]
Rewards = Annotated[
    dict[str, Reference], PlainValidator(_named_terms(Weight)), PlainSerializer(_plain_terms)
]
Measures = Annotated[
    dict[str, Reference], PlainValidator(_named_terms(Reduction)), PlainSerializer(_plain_terms)
]
SignalName = Annotated[str, _known("signal")]
SignalOrAll = Annotated[str, _known("signal", "all")]
ActionName = Annotated[str, _known("action")]

_TERMS: TypeAdapter[tuple[Terms, Rewards]] = TypeAdapter(tuple[Terms, Rewards])


def terms_for(
    kind: AgentKind, observe: Any, rewards: Any
) -> tuple[list[Reference], dict[str, Reference]]:
    """Check `observe` and `reward`, as a scenario writes them, for a seat of this kind.

    Raises a `Mistake`.
    """
    with under():
        return _TERMS.validate_python((observe, rewards), context={"kind": kind})
