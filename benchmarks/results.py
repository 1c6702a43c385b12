"""The traffic results that the docs quote."""

from statistics import mean, stdev

import madsim

for name in "ring-waves", "ring-smoothing":
    metrics = madsim.run(name).metrics
    print(
        name, *(f"{key} {metrics[key]:.3f}" for key in ("mean_speed", "speed_std", "fuel_per_km"))
    )

for share in 0, 0.1, 0.2, 0.3:
    runs = (
        madsim.run("highway-smoothing", seed, overrides={"groups.av.share": share})
        for seed in range(12)
    )
    mpg = [run.metrics["human.mpg"] for run in runs]
    print(
        f"highway-smoothing, {share:.0%} automated: humans' MPG {mean(mpg):.1f} ± {stdev(mpg):.1f}"
    )
