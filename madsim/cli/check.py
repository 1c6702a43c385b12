"""madsim check"""

import contextlib
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from madsim.cli import options
from madsim.errors import MadsimError

if TYPE_CHECKING:
    from madsim.scenario.scenario import Scenario

TRIAL_TICKS = 100


def command(
    scenario: options.ScenarioName,
    sets: options.Sets = None,
    seats: options.Seats = None,
    world: Annotated[bool, typer.Option("--world", help="Put its world through the kit.")] = False,
) -> None:
    """Check a scenario, and try its first steps."""
    from madsim.scenario.loading import load, tasks_of

    seated = options.assignments(scenario, "--seat", seats)
    with contextlib.redirect_stdout(sys.stderr):
        overrides = options.assignments(scenario, "--set", sets)
        loaded = load(scenario, seated, overrides)
        tasks_of(load(scenario, seated, overrides, training=True))
        ticks = trial(loaded)
    if world and not _passes_the_kit(loaded):
        raise typer.Exit(1)
    print(
        f"{scenario} is fine: groups {', '.join(loaded.plan.groups)}; its first {ticks} steps ran"
    )


def _passes_the_kit(scenario: Scenario) -> bool:
    from madsim.kit import CHECKS

    passed = True
    for check in CHECKS:
        try:
            check(scenario)
            print(f"ok      {check.__name__}")
        except (AssertionError, MadsimError) as error:
            passed = False
            print(f"FAILED  {check.__name__}: {error}")
    return passed


def trial(scenario: Scenario) -> int:
    """Run every behaviour and term for a while, observations too. Returns the steps made."""
    from madsim.simulation.loop import Simulation
    from madsim.simulation.terms import TermTable

    with Simulation(scenario) as simulation:
        groups = simulation.groups.values()
        observed = [TermTable(group, group.settings.observe, vectors=True) for group in groups]
        simulation.reset(scenario.plan.seed or 0)
        while not simulation.finished and simulation.ticks[0] < TRIAL_TICKS:
            simulation.tick()
            for terms in observed:
                terms.evaluate(terms.agents.perceived)
        for warning in simulation.world.warnings():
            print(warning, file=sys.stderr)
        return int(simulation.ticks[0])
