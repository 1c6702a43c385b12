"""The traffic results that the docs quote."""

import madsim

for name in "ring-waves", "ring-smoothing":
    metrics = madsim.run(name).metrics
    print(
        name, *(f"{key} {metrics[key]:.3f}" for key in ("mean_speed", "speed_std", "fuel_per_km"))
    )
