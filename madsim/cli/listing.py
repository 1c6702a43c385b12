"""madsim list"""

import inspect
import json
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from madsim.cli import options
from madsim.errors import UsageError, unknown

if TYPE_CHECKING:
    from madsim.worlds.interface import WorldSpec

Entries = dict[str, dict[str, Any]]
TOPICS = (
    "scenarios, studies, behaviours, terms, learners, worlds,"
    " kinds, signals, actions, metrics or choices"
)


def command(
    topic: Annotated[str, typer.Argument(help=f"One of {TOPICS}.")] = "scenarios",
    name: Annotated[
        str | None, typer.Argument(help="One entry; for the last five, the world. [default: sumo]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List scenarios, behaviours, signals and more."""
    from madsim.cli.display import show_table

    topic = topic.replace("behaviors", "behaviours")
    if topic in OF_A_WORLD:
        entries = OF_A_WORLD[topic](_world(name or "sumo"))
    elif topic in NAMED:
        entries = NAMED[topic]()
        if name is not None and name not in entries:
            raise UsageError(unknown(_singular(topic), name, entries))
        entries = entries if name is None else {name: entries[name]}
    else:
        raise UsageError(unknown("topic", topic, [*NAMED, *OF_A_WORLD]))
    if as_json:
        print(json.dumps(entries))
        return
    fields = [field for field in next(iter(entries.values()), {}) if field != "settings"]
    has_settings = any("settings" in entry for entry in entries.values())
    headers = [_singular(topic), *["default"] * has_settings, *fields]
    show_table(headers, (row for item in entries.items() for row in _rows(*item, fields)))


def _singular(topic: str) -> str:
    return topic.replace("ies", "ys")[:-1]


def _rows(name: str, entry: dict[str, Any], fields: list[str]) -> Iterator[list[str]]:
    yield [name, *[""] * ("settings" in entry), *(str(entry[field]) for field in fields)]
    for key, setting in entry.get("settings", {}).items():
        default = json.dumps(setting["default"]) if "default" in setting else "needed"
        yield [f"  {key}", default, setting["description"]]


def _world(name: str) -> WorldSpec:
    from madsim.scenario.loading import load

    return load({"world": name}).plan.world


def _scenarios() -> Entries:
    from madsim.scenario.loading import read_tree, shipped
    from madsim.scenario.references import name_in

    trees = {name: read_tree(name) for name in shipped()}  # unchecked: a world may be missing
    return {
        name: {"world": name_in(tree["world"]), "description": tree["description"]}
        for name, tree in trees.items()
    }


def _studies() -> Entries:
    from madsim.scenario.loading import shipped
    from madsim_agents.studies.loading import load

    return {
        name: {"description": load(name).study.description, "file": str(file)}
        for name, file in shipped(studies=True).items()
    }


def _plugins(what: str) -> Entries:
    from madsim import plugins
    from madsim.settings import Settings, settings_model
    from madsim.worlds.interface import WorldSpec

    entries = {}
    for name, point in plugins.registered(what).items():
        target = point.load()
        model = (
            target
            if isinstance(target, type) and issubclass(target, Settings)
            else settings_model(target)
        )
        model.model_rebuild()
        hidden = {"kind", *(model.unmodelled if issubclass(model, WorldSpec) else ())}
        settings = {
            key: _setting(field) for key, field in model.model_fields.items() if key not in hidden
        }
        entries[name] = {
            "description": (inspect.getdoc(target) or "").partition("\n")[0],
            "settings": settings,
        }
    return entries


def _setting(field: Any) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    setting = {"description": field.description or ""}
    if not field.is_required():
        default = field.get_default(call_default_factory=True, validated_data={})
        setting["default"] = to_jsonable_python(default, fallback=repr)
    return setting


def _described(world: WorldSpec, what: str, *fields: str) -> Entries:
    """A world's signals, actions or metrics. If it has several kinds, each says which have it."""
    kinds, entries = world.agent_kinds(), Entries()
    for kind in world.whole_kind(), *kinds:
        for name, quantity in getattr(kind, what).items():
            entry = {field: getattr(quantity, field) for field in ("unit", *fields, "description")}
            having = ", ".join(each.name for each in kinds if name in getattr(each, what))
            entries.setdefault(name, entry | {"kinds": having} if kinds[1:] else entry)
    return entries


def _kinds(world: WorldSpec) -> Entries:
    world.members.model_rebuild()
    fields = world.members.model_fields
    return {
        kind.name: {
            "description": kind.description,
            "actions": ", ".join(kind.actions),
            "settings": {key: _setting(fields[key]) for key in kind.settings},
        }
        for kind in world.agent_kinds()
    }


NAMED: dict[str, Callable[[], Entries]] = {
    "scenarios": _scenarios,
    "studies": _studies,
    "behaviours": lambda: _plugins("behaviour"),
    "terms": lambda: _plugins("term"),
    "learners": lambda: _plugins("learner"),
    "worlds": lambda: _plugins("world"),
}
OF_A_WORLD: dict[str, Callable[[WorldSpec], Entries]] = {
    "kinds": _kinds,
    "signals": lambda world: _described(world, "signals"),
    "actions": lambda world: _described(world, "actions", "low", "high"),
    "metrics": lambda world: _described(world, "metrics"),
    "choices": lambda world: {
        name: {"of": topic, "description": text}
        for topic, names in world.choices().items()
        for name, text in names.items()
    },
}
