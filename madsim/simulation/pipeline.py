"""How a learner controls a seat: what it observes, and how its actions last over several ticks."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from madsim.arrays import Array, Floats, Ints, kernel
from madsim.quantities import Action, Entities
from madsim.scenario.references import Reference
from madsim.simulation.commands import Commands
from madsim.simulation.state import State
from madsim.simulation.terms import TermTable, gather
from madsim.worlds.interface import World

Decide = Callable[[Ints, Array, Array], Mapping[str, Floats]]
"""Takes rows, their observations and their masks, and gives each action for those rows."""


class Pipeline:
    """The one path between a group's signals and commands and somebody who acts in steps.

    Env callers, remote clients, checkpoints and demonstrations all use it. A step is `repeat`
    ticks. At its start the agent observes: the `observe` terms, and then `history` past steps,
    newest first, each as observation, action and reward. Its actions then hold for the whole step,
    apart from momentary ones. What it keeps for each row is in `state`.
    """

    def __init__(
        self, world: World, commands: Commands, state: State, observe: Sequence[Reference],
        actions: Mapping[str, Action], history: int, repeat: int,
        reward: Mapping[str, Reference] | None = None,
    ) -> None:  # fmt: skip
        """`reward` is for `play` to sum. In an env, the group's statistics do that."""
        self.world, self.commands, self.state = world, commands, state
        self.agents = agents = commands.agents
        self.actions, self.history, self.repeat = actions, history, repeat

        direct = () if agents.misperceives else world.direct_signals
        self.terms = TermTable(agents, observe, vectors=True, unwatched=direct)
        self._direct = [
            (t.kind, s) for t, s in self.terms.spans if not t.target and t.kind in direct
        ]
        written = {part for _, span in self._direct for part in span}
        self.present = len(self.terms.columns)
        """The numbers in an observation before its history."""
        self._parts = np.array([j for j in range(self.present) if j not in written], np.int64)
        masks = TermTable(agents, [Reference(a.mask) for a in actions.values() if a.mask])
        self.mask_columns, self._mask_parts = masks.columns, np.arange(len(masks.columns))
        self._reward = TermTable(agents, (reward or {}).values())
        self._weights = [dict(term.options)["weight"] for term in (reward or {}).values()]

        self.acted = np.array([c for name in actions for c in commands.columns[name]], np.int64)
        """The columns of the actions."""
        self._momentary = np.zeros(commands.width, np.bool_)
        for name, action in actions.items():
            self._momentary[commands.columns[name]] = action.momentary
        step = self.present + len(self.acted) + 1
        self.width = self.present + history * step
        state.add("held_commands", np.nan, commands.width)
        state.add("rewards", 0.0)
        if history:
            state.add("past", np.float32(0), history, step)
            state.add("latest", np.float32(0), step)

    def entities(self) -> list[Entities]:
        """The sets in an observation. Those of each past step are sets of their own."""
        step, signals = self.present + len(self.acted) + 1, self.agents.kind.signals
        starts = [0, *range(self.present, self.width, step)]
        return [
            each.placed(f"{term.kind}.{each.name}" + f"[-{age}]" * bool(age), start + span.start)
            for age, start in enumerate(starts)
            for term, span in self.terms.spans
            for each in (() if term.target else signals[term.kind].entities)
        ]

    def blank(self, size: int) -> tuple[Array, Floats, Array]:
        """Room for the observations, rewards and masks of so many agents."""
        masks = np.empty((size, len(self.mask_columns)), np.int8)
        return np.empty((size, self.width), np.float32), np.empty(size), masks

    def observe(
        self,
        rows: Ints,
        acted: int,
        places: Ints,
        observations: Array,
        rewards: Floats,
        masks: Array,
    ) -> None:
        """Fill these `places` for `rows`, of which the first `acted` have just ended a step.

        Their rewards are taken, so that each is given once. With `acted` 0, nothing changes.
        """
        true, perceived, terms = self.agents.true, self.agents.perceived, self.terms
        offset = true.offset
        extras = terms.evaluate(perceived, rows) if terms.functions else terms.extras
        _observe(
            observations, rewards, masks, places, rows, acted, self.state["rewards"],
            self._parts, perceived.table, perceived.offset, extras,
            terms.columns, self._mask_parts, true.table, offset, self.mask_columns,
        )  # fmt: skip
        for signal, span in self._direct:
            in_frame = rows + offset if offset else rows
            self.world.observe(signal, in_frame, observations, places, span)
        if self.history:
            past, latest, old = self.state["past"], self.state["latest"], rows[:acted]
            latest[old, -1] = rewards[places[:acted]]
            past[old] = np.concatenate([latest[old, None], past[old, :-1]], axis=1)
            latest[rows, : self.present] = observations[places, : self.present]
            observations[places, self.present :] = past[rows].reshape(
                len(rows), self.width - self.present
            )

    def act(self, actions: Mapping[str, Floats], rows: Ints, items: Ints) -> None:
        """Check and keep these `items` of each action's flat array, one for each of `rows`."""
        commands, held = self.commands, self.state["held_commands"]
        for name, values in actions.items():
            commands.write(held, name, values, rows, items, True)
        if self.history:
            given = held[rows].clip(commands.lows, commands.highs)
            self.state["latest"][rows, self.present : -1] = given[:, self.acted]

    def apply(self, rows: Ints, table: Floats, offset: int) -> None:
        """Write this tick's commands of `rows` to a table of [column, row]."""
        held = self.state["held_commands"]
        _apply(held, rows, self.commands.used, self._momentary, table, offset)

    def is_due(self, ticks: Array) -> Array:
        """Whether a step starts at these ticks, for a seat that no env steps."""
        return ticks % self.repeat == 0

    def play(self, rows: Ints, decide: Decide) -> dict[str, Floats]:
        """One tick for a behaviour: every row's actions. A newcomer does not wait for a step."""
        agents, decided = self.agents, self.state.add("decided", False)
        ongoing = rows[decided[rows]]
        if self._weights:
            extras = self._reward.evaluate(agents.true, ongoing)
            for weight, column in zip(self._weights, self._reward.columns.tolist()):
                values = agents.values[:, column] if column >= 0 else extras[-1 - column]
                self.state["rewards"][ongoing] += weight * values[ongoing]
        ending = ongoing[self.is_due(agents.episodes.ticks[ongoing % agents.copies])]
        if len(due := np.concatenate([ending, rows[~decided[rows]]])):
            places, (observations, _, masks) = np.arange(len(due)), (blank := self.blank(len(due)))
            self.observe(due, len(ending), places, *blank)
            chosen = decide(due, observations, masks)
            self.act(
                {name: np.ravel(each).astype(float) for name, each in chosen.items()}, due, places
            )
            decided[due] = True
        table = np.empty((self.commands.width, agents.size))
        self.apply(rows, table, 0)
        return {name: table[self.commands.columns[name]].T for name in self.actions}


@kernel(lazy=True, allocates=False)
def _observe(
    observations: Array, rewards: Floats, masks: Array, places: Ints, rows: Ints, acted: int,
    earned: Floats, parts: Ints, perceived: Floats, perceived_offset: int, extras: Floats,
    columns: Ints, mask_parts: Ints, table: Floats, offset: int, mask_columns: Ints,
) -> None:  # fmt: skip
    gather(observations, places, parts, perceived, perceived_offset, extras, columns, rows)
    gather(masks, places, mask_parts, table, offset, extras, mask_columns, rows)
    for i in range(len(rows)):
        place, row = np.uint64(places[i]), np.uint64(rows[i])
        rewards[place] = earned[row] if i < acted else 0.0
        earned[row] = 0.0 if i < acted else earned[row]


@kernel("void(f8[:, ::1], i8[::1], i8[::1], b1[::1], f8[:, ::1], i8)", allocates=False)
def _apply(
    held: Floats, rows: Ints, columns: Ints, momentary: Array, table: Floats, offset: int
) -> None:
    for column in columns:
        commands = table[column, offset:]
        for row in rows:
            commands[np.uint64(row)] = held[np.uint64(row), np.uint64(column)]
        for i in range(len(rows) if momentary[column] else 0):
            held[rows[i], column] *= 0  # NaN, for no command, stays NaN
