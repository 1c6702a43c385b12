from typing import Any

import numpy as np

import madsim


class Pilot(madsim.GroupBehaviour):
    """Steers for its berth across the current, and away from the nearest boat."""

    margin: float = 9.0
    """How near a boat comes before it gives way, m."""

    def act(self, boats: Any) -> dict[str, np.ndarray]:
        berth, nearest = boats.berth @ [1, 1j], boats.nearest @ [1, 1j]
        threat = np.maximum(1 - abs(nearest) / self.margin, 0) * (nearest != 0)
        # Both boats veer to starboard, so that they do not mirror each other.
        course = np.exp(1j * np.angle(berth)) - (3 + 1j) * threat * np.exp(1j * np.angle(nearest))
        error = np.angle((course * boats.top_speed - boats.current) / np.exp(1j * boats.heading))
        return {"throttle": np.cos(error), "turn": 2 * error}
