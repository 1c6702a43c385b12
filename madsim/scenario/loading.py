"""From a name, a file or a dict, with its overrides, to a `Scenario`."""

from collections.abc import Mapping
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from madsim import plugins
from madsim.errors import ScenarioError, unknown
from madsim.scenario.migration import migrated
from madsim.scenario.reading import MAX_DEPTH, locate, read_file
from madsim.scenario.scenario import Scenario
from madsim.scenario.schema import VERSION, find_world
from madsim.scenario.trees import Keys, error_at, merged, replaced, split_key
from madsim.scenario.unused import refuse_unused, replaced_later, unplayed
from madsim.settings import Located, Mistake, as_named
from madsim.worlds.interface import Pair

MAX_EXTENDS = 10

Source = str | Path | Mapping[str, Any] | Scenario
Changes = Mapping[str, Any] | None


@cache
def shipped(studies: bool = False) -> dict[str, Path]:
    found = sorted(Path(str(files("madsim_scenarios"))).glob("*/*.yaml"), key=lambda f: f.stem)
    return {file.stem: file for file in found if (file.parent.name == "studies") == studies}


def load(
    source: Source,
    seats: Changes = None,
    overrides: Changes = None,
    training: bool | str = False,
    strict: bool = True,
) -> Scenario:
    """For `training`, each file's `training.changes` apply before whatever builds on that file.

    If it is a learner's name, so do that learner's `training.changes_for`.
    A move to the world's twin is left in `training.changes`, for the training itself to make.
    With `strict`, an override that would change nothing is refused.
    """
    if isinstance(source, Scenario):
        if not (seats or overrides):
            return source
        name, tree = source.name, source.tree
    elif isinstance(source, Mapping):
        name = "scenario"
        tree = _extended(locate(dict(source), name), name, (), training)
    else:
        name = str(source)
        tree = read_tree(name, (), training)

    # A slip in a group's name must not add a group, unless there is none to slip from.
    closed = bool(tree.get("groups"))
    given = [(locate(key, f"{name}, overrides"), v) for key, v in (overrides or {}).items()]
    # A setting of a behaviour in `seats` applies once that behaviour is there.
    late = [item for item in given if _is_within(split_key(item[0]), seats or {})]
    early = [item for item in given if item[0] not in dict(late)]
    applied = [dotted for dotted, _ in early]
    for dotted, value in early:
        if dotted in ("world", "world.kind"):
            tree = _without_move(tree, value)
    for dotted, value in early:
        tree = _overridden(tree, dotted, value, closed)
    for who, behaviour in (seats or {}).items():
        seat = locate(who, f"{name}, seats")
        tree = replaced(tree, ("seats", seat), locate(behaviour, f"{name}, seats"))
        applied.append(Located.at(f"seats.{who}", getattr(seat, "place", name), Path.cwd()))
    for dotted, value in late:
        tree = _overridden(tree, dotted, value, closed)
        applied.append(dotted)
    check_version(tree, name)
    scenario = Scenario(name, migrated(tree))
    if strict:
        refuse_unused(applied, replaced_later(applied))
        refuse_unused(applied, partial(unplayed, scenario))
        scenario.overridden = [
            *(source.overridden if isinstance(source, Scenario) else ()),
            *applied,
        ]
    return scenario


def _is_within(keys: Keys, seats: Mapping[str, Any]) -> bool:
    return keys[0] == "seats" and len(keys) > 2 and keys[1] in seats


def tasks_of(scenario: Scenario) -> dict[str, Scenario]:
    """The variants that `training.tasks` lists."""
    variants = {}
    for name in scenario.plan.training.tasks:
        overrides = scenario.tree["training"]["tasks"][name].get("overrides", {})  # with places
        for key in overrides:
            if key.partition(".")[0] in ("training", "learner", "seed"):
                keys = "training", "tasks", name, "overrides", key
                raise error_at(scenario.tree, keys, "all tasks share this key", scenario.name)
        variants[name] = load(scenario, None, overrides, strict=False)
    return variants


def _overridden(tree: dict[str, Any], dotted: Located, value: Any, closed: bool) -> Any:
    keys = split_key(dotted)
    if len(keys) > MAX_DEPTH:
        raise ScenarioError(f"{dotted.place}: nested deeper than {MAX_DEPTH} levels")
    if keys[:2] in (("training", "changes"), ("training", "changes_for")):
        raise ScenarioError(f"{dotted.place}: {dotted}: set that key of the scenario itself")
    groups = tree.get("groups")
    if (
        keys[0] == "groups"
        and keys[2:]
        and closed
        and isinstance(groups, dict)
        and keys[1] not in groups
    ):
        problem = unknown("group", keys[1], map(str, groups))
        raise ScenarioError(
            f"{dotted.place}: {dotted}: {problem} (to add one, set groups.{keys[1]} to a whole map)"
        )
    try:
        return replaced(tree, keys, locate(value, dotted.place))
    except IndexError as error:
        raise ScenarioError(f"{dotted.place}: {dotted}: {error}") from None


def read_tree(
    name: str, chain: tuple[Path, ...] = (), training: bool | str = False
) -> dict[str, Any]:
    file, shown_as = find_file(name, chain)
    if reader := plugins.registered("format").get(file.suffix[1:].lower()):
        tree: dict[str, Any] = locate(reader.load()(file), str(name))
        return tree
    return _extended(read_file(file, shown_as), shown_as, (*chain, file), training)


def find_file(name: str, chain: tuple[Path, ...], studies: bool = False) -> tuple[Path, str]:
    """A scenario's or a study's file, which those in `chain` extend, and what errors call it."""
    place = f"{name.place}: extends: " if isinstance(name, Located) else ""
    known, what = shipped(studies), "study" if studies else "scenario"
    try:
        file = known.get(name) or as_named(name, name)
        if not studies and (file / "scenario.yaml").is_file():
            file /= "scenario.yaml"
        found = file.is_file()
    except (OSError, ValueError, RuntimeError) as error:
        raise ScenarioError(f"{place}cannot open {name!r:.100}: {error}") from None
    if not found and studies and name in shipped():
        raise ScenarioError(f"{place}{name} is a scenario; a study lists it under `scenarios`")
    if not found:
        shown, folder = (Path(name), file) if file.is_dir() else (Path(name).parent, file.parent)
        nearby = [str(shown / each.name) for each in folder.glob("*") if _is_scenario(each)]
        raise ScenarioError(place + unknown(f"{what} or file", name, [*known, *nearby]))
    if file in chain or len(chain) > MAX_EXTENDS:
        raise ScenarioError(f"{place}{name} extends itself, or over {MAX_EXTENDS} other files")
    return file, f"{name}.yaml" if name in known else str(file if chain else name)


def _is_scenario(file: Path) -> bool:
    return file.suffix[1:] in ("yaml", "yml", *plugins.registered("format"))


def _extended(
    tree: Any, source: str, chain: tuple[Path, ...], training: bool | str
) -> dict[str, Any]:
    if not isinstance(tree, dict):
        found = "it is empty" if tree is None else "this is no map"
        raise ScenarioError(
            f"{source}: a scenario is a YAML map such as `world: sumo`, but {found}"
        )
    check_version(tree, source)
    if "extends" in tree:
        if not isinstance(tree["extends"], str):
            raise error_at(tree, ["extends"], "expected one scenario's name or file", source)
        own = {key: value for key, value in tree.items() if key != "extends"}
        base = read_tree(tree["extends"], chain, training)
        if not isinstance(own.get("world", {}), dict):  # a bare name or null replaces the settings
            base = {key: value for key, value in base.items() if key != "world"}
        if "world" in own and (not isinstance(own["world"], dict) or "kind" in own["world"]):
            base = _without_move(base, own["world"])
        tree = _changed(base, migrated(own, base))
    else:
        tree = migrated(tree)
    result: dict[str, Any] = _for_learner(_with_changes(tree), training) if training else tree
    return result


def _changed(tree: dict[str, Any], changes: dict[str, Any]) -> Any:
    """Merge the changes. A move between a real world and its twin keeps the world's settings."""
    old, new = tree.get("world"), changes.get("world")
    if isinstance(old, dict) and isinstance(new, dict) and new.get("kind") in (_pair_of(old) or ()):
        tree = tree | {"world": old | {"kind": new["kind"]}}
    return merged(tree, changes)


def _for_learner(tree: dict[str, Any], learner: bool | str) -> Any:
    """The learner's changes are used up, so that a file which extends this one goes over them."""
    offered = (
        tree["training"].get("changes_for") if isinstance(tree.get("training"), dict) else None
    )
    if not (isinstance(offered, dict) and isinstance(own := offered.get(learner), dict)):
        return tree
    return _changed(replaced(tree, ("training", "changes_for", learner), {}), own)


def _with_changes(tree: dict[str, Any]) -> Any:
    """A move to the twin stays in `changes`, so that the result can be confirmed."""
    if (changes := _changes_in(tree)) is None:
        return tree
    world, move = _as_map(changes.get("world")), {}
    pair = _pair_of(tree.get("world"))
    if pair and world.get("kind") in pair and find_world(tree.get("world"))[1] == pair.real:
        move = {"world": {"kind": world["kind"]}}
        changes = changes | {"world": world | {"kind": pair.real}}
    return replaced(_changed(tree, changes), ("training", "changes"), move)


def _without_move(tree: dict[str, Any], world: Any) -> Any:
    """Whoever names the world trains on it. The twin's `copies` would be too many for another."""
    twin = _as_map((_changes_in(tree) or {}).get("world")).get("kind")
    if twin is None:
        return tree
    if _as_map(world).get("kind") != twin:
        tree = replaced(tree, ("training", "copies"), None)
    return merged(tree, {"training": {"changes": {"world": None}}})


def _changes_in(tree: dict[str, Any]) -> dict[str, Any] | None:
    changes = tree["training"].get("changes") if isinstance(tree.get("training"), dict) else None
    return changes if isinstance(changes, dict) else None


def _as_map(world: Any) -> dict[str, Any]:
    return world if isinstance(world, dict) else {"kind": world}


def _pair_of(world: Any) -> Pair | None:
    try:
        return find_world(world)[0].pair
    except Mistake:
        return None  # checking the scenario reports it, with its file and line


def check_version(
    tree: dict[str, Any], source: str, what: str = "scenario", ours: int = VERSION
) -> None:
    version = tree.get("version", ours)
    if version not in range(1, ours + 1):
        message = f"this madsim reads {what} version {ours}, not {version!r:.20}"
        newer = isinstance(version, int) and version > ours
        raise error_at(tree, ["version"], message + "; upgrade madsim" * newer, source)
