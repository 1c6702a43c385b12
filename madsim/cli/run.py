"""madsim run"""

import contextlib
import json
import sys

from madsim.cli import options


def command(
    scenario: options.ScenarioName,
    seed: options.Seed = None,
    episodes: options.Episodes = None,
    steps: options.Steps = None,
    sets: options.Sets = None,
    seats: options.Seats = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Run a scenario and print its metrics."""
    from madsim.cli.display import progress_bar, show_result
    from madsim.runs.running import run
    from madsim.scenario.loading import load

    overrides = options.assignments(
        scenario, "--set", sets, seed=seed, episodes=episodes, steps=steps
    )
    with contextlib.redirect_stdout(sys.stderr):  # a behaviour's prints are no result
        loaded = load(scenario, options.assignments(scenario, "--seat", seats), overrides)
        with progress_bar(loaded) as progress:
            result = run(loaded, out=out, progress=progress)
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    if as_json:
        print(json.dumps(result.summary()))
    else:
        show_result(loaded, result, out)
