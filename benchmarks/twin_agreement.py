"""How closely SUMO's twin agrees with SUMO, as Markdown tables.

python benchmarks/twin_agreement.py [steps] [scenarios] [cities]
"""

import math
import os
import sys
from pathlib import Path

from parts import run

import madsim
from madsim.scenario.loading import load

ROOT = Path(__file__).parents[1]
SEED = 5000  # the engine was developed on seeds below 2000
METRICS = "arrived", "mean_trip_duration", "mean_speed", "fuel_per_km"
INFLOWS = "inflow", "ramp_inflow", "cross_inflow"
CITIES = {
    "networks/i210": {"steps": 1500},
    "networks/ingolstadt1": {},
    "resco/cologne1": {},
    "resco/cologne8": {},
    "resco/ingolstadt7": {},
    "networks/a10kw": {"steps": 1500},
    "networks/fkk_in": {"steps": 3000},
}


def steps():
    sys.path.insert(0, str(ROOT / "tests/worlds/traffic"))
    from test_twin_steps import DRIVERS, ROADS, agreement

    for road in ROADS:
        for drivers in DRIVERS:
            speeds, requests, _, count = agreement(road, *drivers, range(SEED, SEED + 20))
            print(f"| {road} | {drivers} | {speeds:.2%} | {requests:.2%} of {count:,} |")


def cell(metric, bound):
    """Bold where it is past the bound and outside the seeds' interval."""
    if not math.isfinite(relative := metric.relative.value):
        return ""
    text = f"{100 * relative:+.1f} ± {100 * metric.relative.margin:.1f}".replace("-", "−")
    missed = abs(relative) > bound and abs(metric.difference.value) > metric.real.margin
    return f"**{text}**" if missed else text


def show(name, scenario, overrides, bound):
    metrics = madsim.compare(scenario, SEED, 20, overrides=overrides).metrics
    print("|", name, "|", " | ".join(cell(metrics[each], bound) for each in METRICS), "|")


def demand(plan, factor):
    """Scaled inflows, or on a closed road the number of human drivers."""
    flows = {key: getattr(plan.world.network, key, 0) for key in INFLOWS}
    if hasattr(plan.world.network, "placement"):
        name, group = max(plan.groups.items(), key=lambda item: item[1].count)
        return {f"groups.{name}.count": round(group.count * factor)}
    return {f"world.network.{key}": flow * factor for key, flow in flows.items() if flow}


def scenarios():
    for file in sorted((ROOT / "scenarios/traffic").glob("*.yaml")):
        try:
            plan = load(file.stem, None, {"world.kind": "traffic"}).plan
        except madsim.ScenarioError as error:
            print(error)
            continue
        show(f"`{file.stem}`", file.stem, {}, 0.05)
        for factor in (0.5, 1.5) if demand(plan, 1) else ():
            show(f"× {factor}", file.stem, demand(plan, factor), 0.05)


def cities():
    for folder, overrides in CITIES.items():
        path = Path(os.environ["MADSIM_REFERENCE"], "traffic", folder)
        show(f"`{path.name}`", path / f"{path.name}.sumocfg", overrides, 0.1)


if __name__ == "__main__":
    run(steps, scenarios, cities)
