"""The process that does jobs, here or on a cluster's node."""

import json
import os
import random
import socket
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from madsim.errors import MadsimError, UsageError, describe
from madsim.ipc.child import meet_parent
from madsim.ipc.framing import pack, unpack
from madsim.randomness import mix
from madsim.runs import folder as files
from madsim.runs import playing
from madsim.runs.inputs import worlds_of
from madsim.runs.result import versions
from madsim.scenario.loading import load
from madsim.scenario.reading import locate
from madsim.scenario.scenario import Scenario
from madsim_agents.checkpoints.store import TASK
from madsim_agents.studies.cells import VALIDATION, advising_for_a_study
from madsim_agents.studies.installed import Installed

Order = dict[str, Any]
_installed = cache(Installed)


def play(order: Order) -> dict[str, Any]:
    """Its result has the scenario that replays any of its episodes."""
    seed, episodes = order["seed"], order["episodes"]
    scenario = _seated(order, order["scenario"])
    played = playing.play(scenario, seed, episodes)
    metrics = _columns([episode.metrics for episode in played])
    for name, task in order.get("tasks", {}).items():
        variant = _seated(order, task["scenario"], name if order.get("cued") else None)
        values = (each.metrics[task["metric"]] for each in playing.play(variant, seed, episodes))
        metrics[TASK + name] = [value and value / task["best"] for value in values]
    replayed: Any = scenario.resolved() | {"seed": seed, "episodes": 1}
    for who in order["seats"] if order["checkpoint"] else ():  # so that the study can be moved
        replayed["seats"][who]["folder"] = f"../{Path(order['checkpoint']).name}"
    return {
        "metrics": metrics,
        "seeds": [episode.seed for episode in played],
        "versions": versions(scenario.plan.world),
        "scenario": replayed,
        "worlds": [world.model_dump(mode="json") for world in worlds_of(scenario)],
    }


def train(order: Order) -> dict[str, Any]:
    """Its metrics are those of each evaluation, on the validation episodes."""
    from madsim_agents import learners
    from madsim_agents.learners.common.evaluation import ValidationEpisodes

    seed, folder = order["seed"], Path(order["folder"])
    judged = _scenario(order, order["scenario"]), order["seats"]
    validation = ValidationEpisodes(
        *judged, mix(seed, VALIDATION), order["episodes"], order["score"]
    )
    expert = order["checkpoint"] and {"learner.demonstrations": order["checkpoint"]}
    taught = _scenario(order, order["taught"])
    with advising_for_a_study():
        outcome = learners.train(taught, folder, seed=seed, overrides=expert, validation=validation)
    summary = files.read_json(folder / files.SUMMARY)
    return {
        "metrics": _columns([each.metrics for each in outcome.evaluations]),
        "steps": [each.steps for each in outcome.evaluations],
        "best": outcome.evaluations.index(outcome.best),
        "tally": summary.get("training"),
        "adversaries": summary.get("adversaries"),
        "versions": json.loads((folder / files.VERSIONS).read_bytes()),
    }


def perform(order: Order) -> dict[str, Any]:
    began = time.monotonic()
    try:
        os.chdir(order["cwd"])
        sys.path += [root for root in order["roots"] if root not in sys.path]
        for name, digest in order["packages"].items():
            if _installed().package(name).digest != digest:
                where = f"on {socket.gethostname()} is not the one with which the study began"
                raise UsageError(f"the package {name} {where}")
        # A user's code may draw from these, and must not feel the jobs that came before.
        random.seed(order["seed"])
        np.random.seed(order["seed"] % 2**32)
        result = {"play": play, "train": train}[order["call"]](order)
    except MadsimError as error:
        return {"error": str(error)}
    except (Exception, SystemExit) as error:
        return {"error": describe(error)}
    return result | {"seconds": time.monotonic() - began}


def _scenario(order: Order, tree: dict[str, Any]) -> Scenario:
    return Scenario(order["name"], locate(tree, order["name"]))


def _seated(order: Order, tree: dict[str, Any], task: str | None = None) -> Scenario:
    trained = {"kind": "checkpoint", "folder": order["checkpoint"], "task": task}
    behaviour = trained if order["checkpoint"] else order["behaviour"]
    return load(_scenario(order, tree), behaviour and dict.fromkeys(order["seats"], behaviour))


def _columns(rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
    return {name: [row[name] for row in rows] for name in rows[0]}


def main() -> None:
    parent = meet_parent()
    while True:
        result = perform(json.loads(unpack(parent.recv())["order"]))
        parent.send(pack({"result": json.dumps(result)}))
