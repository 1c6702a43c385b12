"""A traffic light that minds its queues."""

from typing import Annotated, Any

from madsim.arrays import Array
from madsim.behaviour import GroupBehaviour
from madsim_agents.scripted.settings import positive


class LongestQueue(GroupBehaviour):
    """Ends a green phase when more vehicles stand at red than are on their way to green."""

    longest: Annotated[float, positive("The most that it keeps anyone waiting for green, s.")] = 45

    def act(self, agents: Any) -> dict[str, Array]:
        overdue = (agents.phase_time >= self.longest) & (agents.red_queue > 0)
        return {"switch": (agents.red_queue > agents.green_traffic) | overdue}
