"""Refuses a training that would ignore a setting, leave agents without a slot, or lack a world."""

import numpy as np

from madsim.envs.control import controlled
from madsim.errors import ScenarioError, SimulatorError
from madsim.scenario.scenario import Scenario
from madsim.scenario.trees import Keys, split_key
from madsim.scenario.unused import covers, displacing, refuse_unused, undistorted
from madsim.settings import Located
from madsim.simulation.loop import Simulation
from madsim_agents.checkpoints.behaviour import Checkpoint
from madsim_agents.learners.common.setup import TrainingSetup, offering_real

MAX_TRIAL_TICKS = 10_000


def require_effect(setup: TrainingSetup) -> None:
    """Refuse any of the user's overrides that training would ignore."""
    scenario, trained = setup.scenario, [*setup.tasks.values()] or [setup.scenario]

    def why(keys: Keys) -> str | None:
        if setup.tasks and all(_replaces(scenario, task, keys) for task in setup.tasks):
            return (
                f"every task sets it too; change training.tasks.{next(iter(setup.tasks))}.overrides"
            )
        if not setup.learner.imitates and all(_learned(each, keys, setup) for each in trained):
            return "the learner takes that seat; set learner.KEY, or name other seats in `control`"
        reasons = [undistorted(each, keys, setup.seats) for each in trained]
        return reasons[0] if all(reasons) else None

    refuse_unused(scenario.overridden, why)
    # They are meant for the learner, and not for an expert that plays.
    scenario.overridden = setup.own.scenario.overridden = []


def require_both_worlds(setup: TrainingSetup) -> None:
    """Start the twin and the real world now, as the real one is next needed after the training."""
    if not setup.real:
        return
    real, twin = setup.real.scenario.plan.world.kind, setup.scenario.plan.world.kind
    try:
        _start(setup.real)
    except SimulatorError as error:
        raise SimulatorError(
            f"{error}\nThis scenario trains on {twin}, and is then evaluated on {real}."
            f" To do without {real}, add:",
            override=f"world.kind={twin}",
        ) from error
    with offering_real(setup.real.scenario):
        _start(setup)


def require_slots(scenario: Scenario) -> None:
    """Plays an episode with the scenario's own behaviours, where agents could outnumber slots."""
    needed = {
        name: 0
        for name, share in controlled(scenario, None).items()
        if share.only is None and scenario.capacity(name) < scenario.sizes[name]
    }
    if not needed:
        return
    with Simulation(scenario) as simulation:
        simulation.reset(0)
        while not simulation.finished and (tick := int(simulation.ticks[0])) < MAX_TRIAL_TICKS:
            for name, most in needed.items():
                needed[name] = (
                    int(np.flatnonzero(simulation.groups[name].alive).max(initial=most - 1)) + 1
                )
            simulation.tick(recycle=tick % scenario.plan.repeat == 0)
    for name, most in needed.items():
        if most > (capacity := scenario.capacity(name)):
            raise ScenarioError(
                f"{scenario.name}: {name} has up to {most} agents at a time but {capacity} slots,"
                f" so some would not learn; set groups.{name}.capacity to {most} or more"
            )


def _start(setup: TrainingSetup) -> None:
    for scenario in setup.tasks.values() or [setup.scenario]:
        with Simulation(scenario) as simulation:
            simulation.start(simulation.all_copies, np.zeros(1, np.int64), first=True)


def _replaces(scenario: Scenario, task: str, keys: Keys) -> bool:
    overrides: dict[Located, object] = scenario.tree["training"]["tasks"][task].get("overrides", {})
    return any(covers(split_key(dotted), keys) for dotted in overrides)


def _learned(scenario: Scenario, keys: Keys, setup: TrainingSetup) -> bool:
    """Whether the key is of a behaviour in whose place the learner plays."""
    plan = scenario.plan
    if keys[0] == "seats" and keys[1:] and keys[1] in setup.seats:
        seated = plan.seats.get(str(keys[1]))
        return bool(seated and seated.parts[0].type is not Checkpoint)  # learning starts from one
    if not displacing(scenario, keys, setup.seats):
        return False
    return plan.repeat == 1 or scenario.counts[str(keys[1])] is not None  # it plays newcomers
