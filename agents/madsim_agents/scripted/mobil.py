"""MOBIL lane changing (Kesting, Treiber and Helbing, 2007)."""

from typing import Annotated, Any

import numpy as np

from madsim.arrays import Array, Floats
from madsim_agents.scripted.following import IDMSettings
from madsim_agents.scripted.settings import non_negative, positive


class Mobil(IDMSettings):
    """Changes lanes where, by IDM, it gains more than it costs others. Gives no acceleration."""

    politeness: Annotated[float, non_negative("The weight of the two followers' gains.")] = 0.3
    threshold: Annotated[float, non_negative("The least gain worth a change, m/s².")] = 0.2
    safe_braking: Annotated[float, positive("The most that it makes anyone brake, m/s².")] = 3.0
    right_bias: Annotated[float, non_negative("A bonus for the right-hand lane, m/s².")] = 0.0
    pause: Annotated[float, non_negative("The wait after a change or a refusal, s.")] = 3.0

    def act(self, agents: Any) -> dict[str, Array]:
        waiting = self.memory("waiting")
        tried = (agents.lane_change != 0) | agents.lane_overridden
        waiting[:] = np.where(tried, self.pause, waiting - self.dt)

        speed, limit, gap, leader_speed = (
            agents.speed,
            agents.speed_limit,
            agents.leader_gap,
            agents.leader_speed,
        )
        behind, follower_speed = agents.follower_gap, agents.follower_speed
        staying = self.idm(speed, gap, leader_speed, limit)
        relief = self.idm(follower_speed, behind + agents.length + gap, leader_speed, limit)
        relief -= self.idm(follower_speed, behind, speed, limit)

        base = self.politeness * relief - staying
        left = base + self._prospect(agents, "left") - self.right_bias
        right = base + self._prospect(agents, "right") + self.right_bias
        worthwhile = (np.maximum(left, right) > self.threshold) & (waiting <= 0)
        return {"lane_change": np.where(left > right, 1, -1) * worthwhile}

    def _prospect(self, cars: Any, side: str) -> Floats:
        """Own acceleration in that lane, less the polite part of its follower's loss."""
        speed, limit = cars.speed, cars.speed_limit
        gap, leader_speed, behind, follower_speed = (
            getattr(cars, f"{side}_{signal}")
            for signal in ("leader_gap", "leader_speed", "follower_gap", "follower_speed")
        )
        own = self.idm(speed, gap, leader_speed, limit)
        follower_after = self.idm(follower_speed, behind, speed, limit)
        follower_before = self.idm(follower_speed, behind + cars.length + gap, leader_speed, limit)
        safe = (np.minimum(own, follower_after) > -self.safe_braking) & (
            np.minimum(gap, behind) > 0
        )
        prospect = own + self.politeness * (follower_after - follower_before)
        return np.where(safe & getattr(cars, f"has_{side}_lane"), prospect, -np.inf)
