"""One SUMO simulation as a world: its steps, and the vehicles that come, go and crash."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from madsim.arrays import Ints
from madsim.errors import ScenarioError, SimulatorError, UsageError
from madsim.worlds.frame import RUNNING, TIME, TRUNCATED, Frame
from madsim.worlds.interface import Setup, World
from madsim.worlds.roster import Roster
from madsim.worlds.scene import Scene
from madsim.worlds.traffic import scenery
from madsim.worlds.traffic.catalogue import COLUMN, OF_DRIVING
from madsim.worlds.traffic.loops import ROUTE, Loop, route_ticks
from madsim.worlds.traffic.poses import line_of
from madsim.worlds.traffic.settings import TrafficSettings
from madsim.worlds.traffic.sumo.controls import Controls
from madsim.worlds.traffic.sumo.fleet import Fleet
from madsim.worlds.traffic.sumo.incidents import Incidents
from madsim.worlds.traffic.sumo.launch import Launcher
from madsim.worlds.traffic.sumo.lights import Lights
from madsim.worlds.traffic.sumo.membership import Membership
from madsim.worlds.traffic.sumo.sensors import Sensors
from madsim.worlds.traffic.values import boolean

_EVENTS = [COLUMN[name] for name in ("departed", "collided", "at_fault", "teleported")]
_MISHAPS = [COLUMN["collided"], COLUMN["teleported"]]
_STOPPED = [COLUMN[name] for name in OF_DRIVING]


class SumoWorld(World):
    def __init__(self, frame: Frame, spec: TrafficSettings) -> None:
        super().__init__(frame)
        self.launcher = Launcher(spec)
        self.sumo = self.launcher.sumo
        self.sensors = Sensors(frame)

    def reset(self, copies: Ints, seeds: Ints, setups: Sequence[Setup]) -> None:
        (setup,), seed = setups, int(seeds[0])
        self.spec: TrafficSettings = setup.spec
        try:
            self.launcher.start(setup, seed)
            self._begin(setup, seed)
        except self.sumo.errors as error:
            raise self._failure("load", error) from None

    def step(self, recycle: bool) -> None:
        try:
            self._step(recycle)
        except self.sumo.errors as error:
            raise self._failure("go on with", error) from None

    def remove(self, rows: Ints) -> None:
        if len(names := self.roster.names_at(rows)) < len(rows):
            raise UsageError("a traffic light cannot leave, so its group can have no `end`")
        self._remove(names)

    def watch(self, signal: str) -> None:
        self.sensors.watch(signal)

    def gauges(self, copy: int) -> dict[str, dict[str, float]]:
        taken = Counter(self.roster.serials)
        for name in self.simulation.getPendingVehicles():
            taken[self.membership.group_of(name, taken)] += 1
        return {name: {"backlog": taken[name] - had} for name, had in self.roster.serials.items()}

    def scene(self) -> Scene:
        lane, junction = self.sumo.lane, self.sumo.junction
        outlines = (line_of(junction.getShape(name)) for name in junction.getIDList())
        lanes = {
            name: (line_of(lane.getShape(name)), lane.getWidth(name)) for name in lane.getIDList()
        }
        return scenery.scene(self.spec, outlines, lanes)

    def close(self) -> None:
        self.launcher.close()

    def _begin(self, setup: Setup, seed: int) -> None:
        frame, spec, vehicle = self.frame, self.spec, self.sumo.vehicle
        self.simulation = simulation = self.sumo.simulation
        frame.dt, frame.status[:] = simulation.getDeltaT(), RUNNING
        self.roster, self.fleet = Roster(frame), Fleet()
        groups, lit = spec.vehicles_among(setup.groups), spec.light_group
        self.lights = Lights(frame, self.sumo, lit, setup.groups[lit]) if lit else None
        self.membership = Membership(spec, groups, seed, vehicle.getTypeID)
        self.controls = Controls(
            frame, vehicle, self.fleet, setup, self.roster.group_of, self._on_takeover
        )
        self.sensors.start(self.sumo, self.fleet, spec)
        self.ticks = 0
        self.mesoscopic = boolean(simulation.getOption("mesosim"))
        self.open_ended, self.end_time = setup.ticks is None, simulation.getEndTime()
        self.removes_crashed = spec.removes_crashed
        self.incidents = Incidents(simulation, self.roster)
        self.has_events = False
        """Whether any of the `_EVENTS` is set in the frame, and so must be cleared."""

        looped = isinstance(spec.network, Loop)
        self.route_ticks = looped and route_ticks(spec.top_speed * frame.dt)
        if placed := {
            name: each.count or 0 for name, each in groups.items() if looped or each.start
        }:
            simulation.step()
            for group, count in placed.items():
                for serial in range(count):
                    self._enter(f"{group}_{serial}", group)
            self._admit(simulation.getDepartedIDList())
        else:
            self._admit([*vehicle.getIDList(), *vehicle.getTeleportingIDList()])  # a saved state's
            for name, row in self.roster.row_of.items():
                frame.values[row, COLUMN["departed"]] = 0
                frame.values[row, COLUMN["trip_time"]] = (
                    simulation.getTime() - frame.dt - vehicle.getDeparture(name)
                )
        self._follow([])
        self._read()
        self.has_events = False  # so that the first tick still shows these as departed

    def _step(self, recycle: bool) -> None:
        frame, simulation = self.frame, self.simulation
        self.roster.begin_tick(recycle)
        if self.has_events:
            frame.values[self.fleet.rows[:, None], _EVENTS] = 0
            self.has_events = False
        self.controls.apply()
        if self.lights:
            self.lights.apply()
        if self.route_ticks and (self.ticks + 1) % self.route_ticks == 0:
            for name in self.fleet.names:
                self.sumo.vehicle.setRouteID(name, ROUTE)

        simulation.step()
        self.ticks += 1
        self.has_events = self.ticks == 1
        departed, arrived = simulation.getDepartedIDList(), simulation.getArrivedIDList()
        self._admit(departed, arrived)
        gone = [name for name in arrived if name in self.roster.row_of] if arrived else ()
        endings = self.launcher.trips.endings() if gone and self.launcher.trips else {}
        crashed = self.incidents.note_collisions()
        if self.incidents.note_teleports(crashed, gone, endings) or crashed:
            self.has_events = True
        if departed or gone:
            self._note_exits(gone, endings)
        self._read()
        if crashed and self.removes_crashed:
            self._remove(crashed)
        if self.incidents.too_many or (self.open_ended and self._is_over()):
            frame.status[:] = TRUNCATED

    def _on_takeover(self) -> None:
        if self.mesoscopic:
            raise ScenarioError(f"{self.spec.title()}: in SUMO's mesosim, nobody can be taken over")
        self.sensors.watch("lane")  # for lane changes and lane_overridden

    def _read(self) -> None:
        frame, time = self.frame, self.ticks * self.frame.dt
        self.sensors.read(time, frame.dt)
        if self.lights:
            self.lights.read(time, frame.values[self.fleet.rows[:1], COLUMN["mean_speed"]].sum())

    def _admit(self, names: Iterable[str], gone: Sequence[str] = ()) -> None:
        for name in names:
            if name not in self.roster.row_of:
                known = name not in gone  # SUMO has forgotten one that came and went in one step
                self._enter(name, self.membership.group_of(name, self.roster.serials, known))

    def _enter(self, name: str, group: str) -> None:
        row = self.roster.enter(name, group)
        self.frame.values[row, COLUMN["departed"]] = self.has_events = True
        self.frame.values[row, COLUMN["plate"]] = sum(self.roster.serials.values())

    def _note_exits(self, gone: Sequence[str], endings: Mapping[str, str]) -> None:
        """SUMO has dropped these vehicles, so they keep the signals of the tick before."""
        for name, row in zip(gone, self._leave(gone)):
            values = self.frame.values[row]
            mishap = values[_MISHAPS].any() or not values[COLUMN["on_road"]]
            removed = bool(endings.get(name, mishap))
            values[_STOPPED], values[TIME] = 0, self.ticks * self.frame.dt
            values[COLUMN["arrived"]], values[COLUMN["removed"]] = not removed, removed
            values[COLUMN["trip_time"]] += self.frame.dt

    def _remove(self, names: Sequence[str]) -> None:
        present = [name for name in names if name in self.roster.row_of]
        for name in present:
            self.sumo.vehicle.remove(name)
        self.frame.values[self._leave(present), COLUMN["removed"]] = 1

    def _leave(self, names: Sequence[str]) -> list[int]:
        known = self.fleet.names  # without those that came and went in one step
        indices = sorted(known.index(name) for name in names if name in known)
        rows = [self.roster.leave(name) for name in names]
        for name in names:
            self.controls.forget(name)
        self._follow(indices)
        return rows

    def _follow(self, left: list[int]) -> None:
        """Bring the fleet up to date with the roster."""
        stayed = len(self.fleet.names) - len(left)
        self.fleet.follow(self.roster.row_of, left)
        for i in range(stayed, len(self.fleet.names)):
            self.sensors.read_type(i)

    def _is_over(self) -> bool:
        """As plain SUMO: at its end time, or without one when nobody is left to come."""
        if self.end_time >= 0:
            return bool(self.simulation.getTime() >= self.end_time)
        return not self.simulation.getMinExpectedNumber()

    def _failure(self, doing: str, error: Exception) -> SimulatorError:
        """The outputs so far are delivered, since a log among them may say more."""
        if "iostream error" in str(error):  # from a compressed file, which SUMO cannot even close
            return SimulatorError("cannot write SUMO's output, as on a full disk")
        with suppress(UsageError, *self.sumo.errors):
            self.launcher.stop()
        reason = "" if str(error) in ("", "Process Error") else f": {str(error).strip()}"
        return SimulatorError(f"SUMO could not {doing} {self.spec.title()}{reason}")
