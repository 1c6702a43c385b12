"""Car following by Krauss's model and by IDM: the speeds that are safe behind a vehicle or a line.

A gap here leaves out the follower's `min_gap`. Under the ballistic update, a negative speed means
that the vehicle comes to rest within the tick.
"""

import math

from madsim.arrays import kernel
from madsim.worlds.traffic.twin.records import SLACK, Type
from madsim.worlds.traffic.twin.state import Car, Sim

_EMERGENCY_MARGIN = 1.2
"""A driver who must brake harder than is comfortable adds this much to what is just enough."""
_FAR = 1e6


@kernel()
def fastest(sim: Sim, kind: Type, speed: float) -> float:
    return min(speed + kind.acceleration * sim.run.dt, kind.top_speed)


@kernel()
def braked(sim: Sim, speed: float, deceleration: float) -> float:
    speed -= deceleration * sim.run.dt
    return speed if sim.run.ballistic else max(speed, 0.0)


@kernel()
def slowest(sim: Sim, kind: Type, speed: float) -> float:
    """After a tick of comfortable braking."""
    least = min(kind.emergency, 1.5) if kind.idm else 0.0
    return braked(sim, speed, max(kind.deceleration, least))


@kernel()
def braking_distance(sim: Sim, speed: float, deceleration: float) -> float:
    if sim.run.ballistic:
        return max(speed, 0.0) ** 2 / (2 * deceleration)
    loss = deceleration * sim.run.dt
    ticks = math.trunc(speed / loss)
    return sim.run.dt * ticks * (speed - loss * (ticks + 1) / 2)


@kernel()
def stopping_distance(sim: Sim, kind: Type, speed: float) -> float:
    """With the way that the driver goes before reacting."""
    return braking_distance(sim, speed, kind.deceleration) + speed * kind.headway


@kernel()
def horizon_at(sim: Sim, kind: Type, speed: float) -> float:
    """Nothing that stands further off than this can keep a Krauss driver from `speed`."""
    return speed * (sim.run.dt + kind.headway + speed / (2 * kind.deceleration))


@kernel()
def speed_after(kind: Type, speed: float, distance: float) -> float:
    """At full acceleration."""
    return min(math.sqrt(speed * speed + 2 * kind.acceleration * distance), kind.top_speed)


@kernel(inline=False)
def speed_to_stop_in(
    sim: Sim, kind: Type, speed: float, gap: float, headway: float, at_once: bool
) -> float:
    """The fastest next speed from which a driver, reacting after `headway`, stops within `gap`.

    `at_once`, the vehicle has that speed from now, as when it departs.
    """
    dt, braking, gap = sim.run.dt, kind.deceleration, max(gap - SLACK, 0.0)
    if not sim.run.ballistic:
        # It sheds `loss` at each of so many whole ticks, and spreads the rest of the gap over them.
        loss, lead = braking * dt, headway / dt - 0.5
        ticks = float(math.floor(math.sqrt(lead * lead + 2 * gap / (loss * dt)) - lead))
        covered = ticks * loss * ((ticks - 1) * dt / 2 + headway)
        return ticks * loss + (gap - covered) / max(ticks * dt + headway, 1e-9)
    if at_once:
        return math.sqrt((braking * headway) ** 2 + 2 * braking * gap) - braking * headway
    headway, speed = headway or dt, max(speed, 0.0)
    if speed * headway >= 2 * gap:  # it must be at rest before the headway is over
        if gap == 0:
            return -kind.emergency * dt if speed > 0 else 0.0
        return speed - speed * speed / (2 * gap) * dt
    half = braking * headway / 2
    later = math.sqrt(half * half + braking * (2 * gap - headway * speed)) - half
    return speed + (later - speed) / headway * dt


@kernel()
def _eased(
    sim: Sim, kind: Type, safe: float, speed: float, gap: float, ahead: float, braking: float
) -> float:
    """Where `safe` takes more than comfortable braking: only as much as avoids the crash."""
    asked = (speed - safe) / sim.run.dt
    if asked <= kind.deceleration + SLACK or kind.deceleration == kind.emergency:
        return safe
    needed = kind.emergency
    if gap > 0:
        needed = speed * speed / (2 * gap + ahead * ahead / braking)
        if needed > braking:
            needed = (speed * speed - ahead * ahead) / (2 * gap)
    return braked(sim, speed, min(max(_EMERGENCY_MARGIN * needed, kind.deceleration), asked))


@kernel()
def krauss_speed(
    sim: Sim, kind: Type, speed: float, gap: float, ahead: float, braking: float, at_once: bool
) -> float:
    """Safe behind a leader at the speed `ahead`, even if it brakes to rest at `braking`."""
    if gap < 0:
        return braked(sim, speed, kind.emergency)
    room = gap + braking_distance(sim, ahead, max(kind.deceleration, braking))
    safe = speed_to_stop_in(sim, kind, speed, room, kind.headway, at_once)
    return safe if at_once else _eased(sim, kind, safe, speed, gap, ahead, braking)


@kernel()
def _idm_gap(kind: Type, speed: float, ahead: float) -> float:
    return max(0.0, speed * (kind.headway + (speed - ahead) * kind.closing))


@kernel()
def _idm_speed(
    kind: Type, desired: float, speed: float, gap: float, ahead: float, least: float
) -> float:
    """`least` is the gap that it keeps at rest."""
    dt, gap, slowness = kind.substep, gap + least, 1 / max(desired, SLACK)
    for _ in range(kind.substeps):
        gap = max(gap, SLACK)
        crowding = (_idm_gap(kind, speed, ahead) + least) / gap
        free = (speed * slowness) ** 2
        speed = max(0.0, speed + kind.acceleration * dt * (1 - free * free - crowding * crowding))
        gap -= max(0.0, (speed - ahead) * dt)
    return speed


@kernel(inline=False)
def follow_speed(
    sim: Sim, car: Car, speed: float, gap: float, ahead: float, braking: float
) -> float:
    """The next speed of `car`, were it at `speed`, behind a leader at `ahead`."""
    kind = sim.types[car.type]
    if kind.idm:
        return _idm_speed(kind, car.limit, speed, gap, ahead, kind.min_gap)
    most = fastest(sim, kind, speed)
    spare = gap - most * (kind.headway + sim.run.dt) - SLACK
    if 2 * kind.deceleration * spare > most * most and not sim.run.ballistic:
        return most  # it could stop even behind a wall
    safe = min(krauss_speed(sim, kind, speed, gap, ahead, braking, False), most)
    return max(safe, braked(sim, speed, kind.emergency)) if sim.run.ballistic else safe


@kernel()
def speed_behind(sim: Sim, car: Car, leader: Car, gap: float) -> float:
    return follow_speed(sim, car, car.speed, gap, leader.speed, sim.types[leader.type].apparent)


@kernel(inline=False)
def stop_speed(sim: Sim, car: Car, gap: float) -> float:
    """The next speed with which `car` stops at a line."""
    kind, speed, dt = sim.types[car.type], car.speed, sim.run.dt
    if not kind.idm:
        safe = speed_to_stop_in(sim, kind, speed, gap, dt, False)
        return min(_eased(sim, kind, safe, speed, gap, 0.0, 1.0), fastest(sim, kind, speed))
    if gap < 0.01:
        return 0.0
    safe = _idm_speed(kind, car.limit, speed, gap, 0.0, 0.0)
    if max(speed, safe) < SLACK:  # IDM alone would never reach the line
        safe = speed_to_stop_in(sim, kind, speed, gap, dt, False)
    return min(safe, gap / dt)


@kernel(inline=False)
def approach_speed(sim: Sim, car: Car, distance: float, limit: float) -> float:
    """The next speed with which `car` is down to `limit` after `distance`."""
    kind, speed, dt = sim.types[car.type], car.speed, sim.run.dt
    if kind.idm:
        near = _idm_gap(kind, limit, 0.0)
        gap, ahead = (_FAR, limit) if speed <= limit else (max(distance, near), 0.0)
        safe = _idm_speed(kind, car.limit, speed, gap, ahead, 0.0)
        return min(safe, limit) if distance < near else safe
    loss = kind.deceleration * dt
    if sim.run.ballistic:
        room = 2 * (distance - SLACK) - speed * dt
        if room <= limit * dt:
            return limit
        return math.sqrt(loss * loss / 4 + kind.deceleration * room + limit * limit) - loss / 2
    if distance < limit * dt:
        return limit
    lead = limit / loss + 0.5
    exact = max(0.0, math.sqrt(lead * lead + 2 * distance / (loss * dt)) - lead)
    ticks = float(math.floor(exact))
    covered = dt * (ticks * (ticks + 1) * loss / 2 + (ticks + (exact > ticks)) * limit)
    return limit + ticks * loss + max(0.0, distance - covered) / ((ticks + 1) * dt)


@kernel()
def secure_gap(sim: Sim, kind: Type, speed: float, ahead: float, braking: float) -> float:
    """The gap that a driver needs, so as not to brake hard behind a leader at `ahead`."""
    if kind.idm:
        return _idm_gap(kind, speed, ahead)
    leaders = braking_distance(sim, ahead, max(kind.deceleration, braking))
    return max(0.0, stopping_distance(sim, kind, speed) - leaders)


@kernel()
def changing_gap(sim: Sim, car: Car, speed: float, ahead: float, braking: float) -> float:
    """The `secure_gap` in a change of lane. One who is already braking needs no time to react."""
    kind, slowing = sim.types[car.type], -car.speed_change / sim.run.dt
    secure = secure_gap(sim, kind, speed, ahead, braking)
    if kind.idm or slowing <= SLACK:
        return secure
    own = braking_distance(sim, speed, min(slowing, kind.deceleration))
    return min(
        secure, max(0.0, own - braking_distance(sim, ahead, max(kind.deceleration, braking)))
    )


@kernel()
def gap_needed(sim: Sim, follower: Car, leader: Car) -> float:
    braking = sim.types[leader.type].deceleration
    return secure_gap(sim, sim.types[follower.type], follower.speed, leader.speed, braking)


@kernel(inline=False)
def entry_speed(sim: Sim, car: Car, gap: float, ahead: float, braking: float) -> float:
    """The most of its speed that a departing vehicle can keep, behind a leader at `ahead`."""
    kind, speed = sim.types[car.type], car.speed
    if not kind.idm:
        return min(speed, krauss_speed(sim, kind, speed, gap, ahead, braking, True))
    while gap < _idm_gap(kind, speed, ahead):  # down to where IDM brakes by less than 1 m/s²
        speed = follow_speed(sim, car, speed, gap, ahead, braking)
        if speed - follow_speed(sim, car, speed, gap, ahead, braking) < sim.run.dt:
            break
    return min(speed, car.speed)
