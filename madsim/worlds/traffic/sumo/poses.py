"""Works out positions and headings from lanes as SUMO does, which is far quicker than asking."""

import math

from madsim.arrays import Ints, kernel
from madsim.worlds.traffic.catalogue import COLUMN
from madsim.worlds.traffic.poses import point_on
from madsim.worlds.traffic.records import NONE, got, put
from madsim.worlds.traffic.sumo.fleet import LANE
from madsim.worlds.traffic.sumo.road import open_road

_X, _Y, _HEADING = COLUMN["x"], COLUMN["y"], COLUMN["heading"]
_POSITION, _LENGTH = COLUMN["lane_position"], COLUMN["length"]


@kernel("b1(i8[::1], i8[::1], i8[:, ::1])", allocates=False)
def place(addresses: Ints, rows: Ints, state: Ints) -> bool:
    """Returns whether any heading is NaN, since only SUMO knows which lane the back is on."""
    road, unsure = open_road(addresses), False
    for i in range(len(rows)):
        row, number = rows[i], state[i, LANE]
        if number == NONE:
            continue
        lane, front = road.lanes[number], got(road, row, _POSITION)
        x, y = point_on(road, number, front)
        back = front - got(road, row, _LENGTH)
        if back < 0 and lane.incoming_end - lane.incoming == 1:
            number = road.links[road.incoming[lane.incoming]].source
            back += road.points[road.lanes[number].points_end - 1].position
        back_x, back_y = point_on(road, number, back)
        put(road, row, _X, x)
        put(road, row, _Y, y)
        put(road, row, _HEADING, math.atan2(y - back_y, x - back_x) if back >= 0 else math.nan)
        unsure |= back < 0
    return unsure
