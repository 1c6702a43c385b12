from collections.abc import Callable
from pathlib import Path

import pytest

import madsim
from madsim import kit

SCENARIO = str(Path(__file__).with_name("harbour.yaml"))


@pytest.mark.parametrize("check", kit.CHECKS)
def test_the_world(check: Callable[[str], None]) -> None:
    check(SCENARIO)


def test_the_pilot_berths_more_boats_than_random() -> None:
    def berthings(behaviour: str) -> float:
        seats = {"launch": behaviour, "dinghy": behaviour}
        return madsim.run(SCENARIO, episodes=5, seats=seats).metrics["berthings"]

    assert berthings("harbour-pilot") > berthings("random")
