"""madsim doctor"""

import json
import sys
from typing import Any

import typer

from madsim.cli import options


def command(as_json: options.Json = False) -> None:
    """Say which simulators work here, and how to mend those that do not."""
    from madsim import plugins

    findings = {}
    for name in plugins.registered("world"):
        print(f"trying {name}, which may have to compile first", file=sys.stderr)
        finding = findings[name] = _examine(name)
        versions = ", ".join(f"{part} {number}" for part, number in finding["versions"].items())
        if not as_json:
            print(f"{name}: {finding['problem'] or f'works ({versions})'}", flush=True)
    if as_json:
        print(json.dumps(findings))
    if not any(finding["works"] for finding in findings.values()):
        raise typer.Exit(1)


def _examine(world: str) -> dict[str, Any]:
    from madsim.cli.check import trial
    from madsim.errors import MadsimError, describe
    from madsim.runs.result import versions
    from madsim.scenario.loading import load

    try:
        scenario = load({"world": world, "steps": 10})
        scenario.isolated = True  # a broken simulator may crash
        found = versions(scenario.plan.world)
        trial(scenario)
    except Exception as error:
        problem = str(error) if isinstance(error, MadsimError) else describe(error)
        return {"works": False, "versions": {}, "problem": problem}
    return {"works": True, "versions": found, "problem": None}
