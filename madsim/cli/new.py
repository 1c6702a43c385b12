"""madsim new"""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from madsim.errors import UsageError

SCENARIO = """\
description: My driver among 21 human ones.
world:
  kind: sumo
  network: {{kind: ring, length: 260}}  # or the path of a .sumocfg
steps: 3000
control: [av]  # the seats that an env hands to its caller
groups:
  human:
    count: 21
    behaviour: {{kind: idm, noise: 0.2}}
  av:
    count: 1
    behaviour: {{kind: {behaviour}, headway: 2.0}}
    reward:
      mean_speed: 1.0
      {term}: -0.1
"""

BEHAVIOUR = '''\
"""`madsim list signals` shows all that a behaviour or a term can read."""

import madsim


class Cautious(madsim.Behaviour):
    headway: float = 2.0  # a setting, which the scenario can change

    def act(self, me):
        """An acceleration, in m/s^2."""
        closing = max(0.0, me.speed - me.leader_speed)
        safe_gap = 2.0 + self.headway * me.speed + closing**2 / 4
        return 1.0 if me.leader_gap > safe_gap else -3.0


def discomfort(cars):
    """A term: arrays in and out, with a row for each car of the group."""
    return cars.acceleration**2
'''


def command(name: Annotated[str, typer.Argument(help="Writes NAME.yaml and NAME.py.")]) -> None:
    """Start a scenario, with a behaviour beside it."""
    stem = name.removesuffix(".yaml")
    if not Path(stem).name or stem.endswith(("/", "..")):
        raise UsageError(f"{name!r} is no name for a file")
    scenario, code = Path(f"{stem}.yaml"), Path(f"{stem}.py")
    behaviour, term = (
        json.dumps(f"{code.name}:{n}", ensure_ascii=False) for n in ("Cautious", "discomfort")
    )
    texts = {scenario: SCENARIO.format(behaviour=behaviour, term=term), code: BEHAVIOUR}
    try:
        for file in texts:
            if file.exists():
                raise UsageError(f"{file} exists already; choose another name")
        scenario.parent.mkdir(parents=True, exist_ok=True)
        for file, text in texts.items():
            file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {scenario}: {error.strerror}") from None
    print(f"Wrote {scenario} and {code}. Run them with: madsim run {shlex.quote(str(scenario))}")
