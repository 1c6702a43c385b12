"""Many episodes of a scenario, for their metrics alone."""

from madsim.runs.result import Episode
from madsim.scenario.scenario import Scenario
from madsim.simulation.loop import Simulation, can_batch

BATCHED_EPISODES, SEPARATE_EPISODES = 32, 2


def usual_episodes(scenario: Scenario) -> int:
    return BATCHED_EPISODES if can_batch(scenario) else SEPARATE_EPISODES


def play(scenario: Scenario, seed: int, episodes: int) -> list[Episode]:
    """They run side by side where the world can."""
    copies = min(episodes, scenario.plan.world.max_copies) if can_batch(scenario) else 1
    played: list[Episode] = []
    with Simulation(scenario, range(copies)) as simulation:
        while len(played) < episodes:
            simulation.reset(None if played else seed)
            while not simulation.finished:
                simulation.tick()
            metrics = simulation.books(simulation.all_copies).values()
            played += map(Episode, simulation.seeds.tolist(), simulation.ticks.tolist(), metrics)
    return played[:episodes]
