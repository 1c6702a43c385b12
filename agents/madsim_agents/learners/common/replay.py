"""The memory of off-policy learners."""

from collections.abc import Callable, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor

from madsim_agents.learners.common.arena import Transition

_CANDIDATES = 4


class Sample(NamedTuple):
    """Rows from a `Replay`, each of which spans some steps."""

    steps: dict[str, Transition]
    """By group, as [row, slot, ...]. The rewards are discounted sums over the span."""
    discounts: Tensor
    """[row, 1], on what follows the span."""
    extras: dict[str, Tensor]
    length: int
    """The rows are sequences of so many steps, as a flattened [step, sequence]."""


class Replay:
    """A ring of [time, copy], in which all groups' agents of one step stay together."""

    def __init__(self, steps: int, copies: int) -> None:
        self.length, self.copies = max(steps // copies, 2), copies
        self.clear()

    def __len__(self) -> int:
        return min(self.written, self.length) * self.copies

    def clear(self) -> None:
        self.written, self.tables, self._ages = 0, dict[str, Tensor](), dict[str, Tensor]()

    def add(
        self,
        transitions: Mapping[str, Transition],
        ended: Tensor,
        extras: Mapping[str, Tensor] | None = None,
    ) -> None:
        """`extras` are of [copy, ...] too. One named `next_...` is read at a span's end."""
        self.written += 1
        row = {f"{g}.{k}": v for g, t in transitions.items() for k, v in t._asdict().items()}
        for name, values in {**row, "ended": ended, **(extras or {})}.items():
            self._put(name, values)

    def add_returns(
        self, group: str, step: Transition, gamma: float, future: Callable[[], Tensor]
    ) -> None:
        """After `add`, fills in the discounted returns of the agents whose episode is over.

        Until then they are NaN. `future` is the worth of what a time limit cuts off.
        """
        returns = self._put(f"{group}.returns", torch.full_like(step.rewards, torch.nan))
        ages = self._ages[group] = (self._ages.get(group, 0) + 1) * step.alive
        over = step.alive & ~step.goes_on
        rest = future() if (over & step.next_alive).any() else torch.zeros_like(step.rewards)
        for copy, slot in over.nonzero().tolist():
            age, ages[copy, slot] = min(int(ages[copy, slot]), self.length), 0
            rows = torch.arange(self.written - 1, self.written - 1 - age, -1) % self.length
            rewards = self.tables[f"{group}.rewards"][rows, copy, slot].tolist()
            sums = accumulate(rewards, lambda g, r: r + gamma * g, initial=float(rest[copy, slot]))
            returns[rows, copy, slot] = returns.new_tensor([*sums][1:])

    def newest(self, name: str) -> Tensor:
        return self.tables[name][(self.written - 1) % self.length]

    def sample(
        self, size: int, gamma: float, reach: int = 1, favour: float = 0, length: int = 1
    ) -> Sample:
        """About `size` random `spans`, in sequences of `length` steps."""
        length = min(length, len(self) // self.copies)
        times, copies = self.draw(max(size // length, 1), favour, length)
        if length > 1:
            times = (times + torch.arange(length, device=times.device)[:, None]).flatten()
        return self.spans(times, copies.repeat(length), gamma, reach)._replace(length=length)

    def draw(self, size: int, favour: float = 0, length: int = 1) -> tuple[Tensor, Tensor]:
        """Random times and copies, from each of which there are `length` steps.

        A step in which an agent has more options than usual is 1 + `favour` times as likely.
        """
        device, drawn = self.tables["ended"].device, size * (_CANDIDATES if favour else 1)
        ages = torch.randint(length, len(self) // self.copies + 1, (drawn,), device=device)
        times, copies = self.written - ages, torch.randint(self.copies, (drawn,), device=device)
        if not favour:
            return times, copies
        rows = times % self.length * self.copies + copies
        masks = (name for name in self.tables if name.endswith(".allowed"))
        counts = torch.cat([self._take(name, rows).sum(-1) for name in masks], -1)
        rare = (counts > counts.float().mean(0)).any(-1)
        kept = torch.multinomial(1.0 + favour * rare, size)
        return times[kept], copies[kept]

    def spans(self, times: Tensor, copies: Tensor, gamma: float, reach: int) -> Sample:
        """Over up to `reach` steps. A span stops at its episode's end, and at the newest step."""
        ahead = torch.arange(reach, device=times.device)[:, None]
        rows = (times + ahead).clamp(max=self.written - 1) % self.length * self.copies + copies
        inside = _unbroken(~self._take("ended", rows)) & (times + ahead < self.written)
        lengths = inside.sum(0, keepdim=True)
        first, last = rows[0], rows.gather(0, lengths - 1)[0]
        found = {
            name: self._take(name, last if name.rpartition(".")[2].startswith("next_") else first)
            for name in self.tables
        }
        steps = {}
        for group in [name.removesuffix(".alive") for name in found if name.endswith(".alive")]:
            fields = {field: found.pop(f"{group}.{field}") for field in Transition._fields}
            if reach > 1:
                stays = _unbroken(self._take(f"{group}.goes_on", rows))
                weights = (gamma**ahead * inside)[..., None] * stays
                fields["rewards"] = (weights * self._take(f"{group}.rewards", rows)).sum(0)
                # A slot that its agent has left may hold a newcomer by the span's end.
                fields["next_alive"] &= (stays | ~inside[..., None]).all(0) | ~fields["alive"]
            steps[group] = Transition(**fields)
        return Sample(steps, gamma ** lengths[0, :, None], found, 1)

    def state_dict(self) -> dict[str, Any]:
        filled = {name: table[: self.written] for name, table in self.tables.items()}
        return {"written": self.written, "tables": filled}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.written, self.tables = state["written"], {}
        for name, filled in state["tables"].items():
            self.tables[name] = filled.new_empty(self.length, *filled.shape[1:])
            self.tables[name][: len(filled)] = filled
        if self.written:  # a resumed run starts new episodes, which no span may reach into
            self.tables["ended"][(self.written - 1) % self.length] = True

    def _put(self, name: str, values: Tensor) -> Tensor:
        """Write a table's newest row, and return the table."""
        if name not in self.tables:
            self.tables[name] = values.new_empty(self.length, *values.shape)
        self.tables[name][(self.written - 1) % self.length] = values
        return self.tables[name]

    def _take(self, name: str, rows: Tensor) -> Tensor:
        table = self.tables[name].flatten(0, 1)
        return table.index_select(0, rows) if rows.dim() == 1 else table[rows]


def _unbroken(goes_on: Tensor) -> Tensor:
    """Along the first axis, whether every earlier flag is true."""
    return torch.cat([torch.ones_like(goes_on[:1]), goes_on[:-1].cummin(0).values])
