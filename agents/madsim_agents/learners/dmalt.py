"""Training against adversaries: D-MALT (Parvate 2020), and RARL (Pinto et al. 2017)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from madsim.errors import UsageError, unknown
from madsim.scenario.scenario import Scenario
from madsim_agents.actors.actor import Actor
from madsim_agents.actors.layouts import Layout
from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition, View
from madsim_agents.learners.common.factory import Perceptron
from madsim_agents.learners.common.idle import without_numbers
from madsim_agents.learners.common.learner import Figures, Idle, about
from madsim_agents.learners.common.worst import survey
from madsim_agents.learners.ppo import PPO, ActorCritic, Rollout

_KEPT_ACTIONS = 60


class Adversarial(PPO):
    """PPO for the protagonist, if it learns, and for adversaries of whom each episode has one."""

    last_is_best: ClassVar[bool] = True

    adversary: Annotated[str, Field(description="The group that the adversaries play.")] = (
        "adversary"
    )
    protagonist: Annotated[
        str | None,
        Field(description="Whose return they aim at; by default the other group that learns."),
    ] = None
    adversary_lr: Annotated[float | None, about("By default `lr`.")] = None
    adversary_gamma: Annotated[float | None, about("By default `gamma`.", 0, 1)] = None
    adversary_noise: Annotated[float, about("As `noise`, for them.", 1e-4)] = 0.37
    adversary_last_noise: Annotated[
        float | None, about("As `last_noise`, for them; by default it is learned.", 1e-4)
    ] = None
    own_reward: Annotated[float, about("The weight of their group's reward, such as a fine.")] = 0.0

    @classmethod
    def opponents(cls, settings: Mapping[str, Any]) -> list[str]:
        return [settings["adversary"]]

    def goals(self) -> list[float | None]:
        """Each adversary's goal, from the mildest to the harshest."""
        raise NotImplementedError

    def pay(self, tracker: EpisodeTracker, ended: Tensor) -> Tensor:
        """For each copy, the reward of its adversary in the last step."""
        raise NotImplementedError

    def learns(self, group: str) -> bool:
        """Whether the group learns from the rollout that has just been made."""
        return True

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        role, size = arena.roles[self.adversary], len(self.goals())
        self.tracker = EpisodeTracker(arena, self._protagonist_in(arena), size, role)
        del self.models[self.adversary], self.optimizers[self.adversary]
        panel = Panel(role, self.hidden, size, **self.encoding)
        self.members = [f"{self.adversary}.{name}" for name in panel.tasks]
        noises = self.adversary_noise, self.adversary_last_noise
        lr = self.lr if self.adversary_lr is None else self.adversary_lr
        for number, name in enumerate(self.members):
            model = self.models[name] = ActorCritic(
                self, role, Layout(EpisodeTracker.STATE), noises
            ).to(arena.device)
            model.gamma = self.gamma if self.adversary_gamma is None else self.adversary_gamma
            self.optimizers[name] = self.make_optimizer([model], lr)
            panel.members[number] = model.actor
        self.actors = {**self.actors, self.adversary: panel}
        self.samples = [torch.zeros(0, role.width) for _ in self.members]
        """Some of each adversary's latest actions."""

    def idle_settings(self, arena: Arena) -> Idle:
        others = [role for group, role in arena.roles.items() if group != self.adversary]
        for name in ("noise", "last_noise") if not others else ():
            yield name, f"only the adversaries learn: set learner.adversary_{name}"
        for name in ("lr", "gamma") if not others else ():
            if getattr(self, f"adversary_{name}") is not None:
                yield name, f"only the adversaries learn: set learner.adversary_{name}"
        yield from super().idle_settings(arena)
        yield from without_numbers(others, "noise", "last_noise")
        own = [arena.roles[self.adversary]]
        yield from without_numbers(own, "adversary_noise", "adversary_last_noise")
        if self.tracker.once:
            yield "adversary_gamma", "an adversary acts once, and earns its whole episode's reward"
        if not arena.env.scenario.plan.groups[self.adversary].reward:
            yield "own_reward", f"there is no groups.{self.adversary}.reward"

    def log_deviations(self, group: str) -> list[Tensor]:
        names = self.members if group == self.adversary else [group]
        return [self.models[name].log_deviation for name in names]

    def step(self, arena: Arena) -> dict[str, Transition]:
        tracker, view = self.tracker, arena.views[self.adversary]
        actions = {
            group: self.explore(arena, group) for group in arena.roles if group in self.models
        }
        memory = arena.memory(self.adversary, self.gru).clone()
        chosen = view.observations.new_zeros(*view.alive.shape, arena.roles[self.adversary].width)
        acting = tracker.ages == 0 if tracker.once else tracker.ages >= 0
        for number in sorted(set(tracker.drawn[acting].tolist())):
            mine = acting & (tracker.drawn == number)
            own, model = View(*(part[mine] for part in view)), self.models[self.members[number]]
            chosen[mine], memory[mine] = model.sample(own, memory[mine])
        arena.remember(self.adversary, memory)
        steps = arena.step(actions | {self.adversary: chosen})
        tracker.follow(arena, acting)
        step = steps[self.adversary]
        rewards = self.pay(tracker, arena.ended)[:, None] + self.own_reward * step.rewards
        tracker.renew(arena.ended)
        return steps | {self.adversary: step._replace(rewards=rewards)}

    def update(self, group: str, rollout: Rollout, penalties: Tensor | None = None) -> Figures:
        if group != self.adversary:
            return super().update(group, rollout) if self.learns(group) else {}
        (players, *known), figures = self.tracker.account(), dict[str, Any]()
        steps = whole_episodes(rollout.steps) if self.tracker.once else rollout.steps
        for number, name in enumerate(self.members):
            mine = steps._replace(alive=steps.alive & (players == number)[..., None])
            if len(actions := mine.actions[mine.alive].clamp(-1, 1).cpu()):
                self.samples[number] = actions[:: -(-len(actions) // _KEPT_ACTIONS)].clone()
            if self.learns(group):
                figures |= super().update(name, Rollout(mine, rollout.memory, *known))
        return figures

    def conclude(
        self, scenario: Scenario, seats: list[str], seed: int, folder: Path
    ) -> dict[str, Any]:
        names = Panel.names(len(self.members))
        sides = self.adversary, names, self.tracker.protagonist
        found = survey(scenario, seats, seed, folder, *sides, self.own_reward)
        for each, goal, actions in zip(found["adversaries"], self.goals(), self.samples):
            each |= {"goal": goal, "actions": actions.double().round(decimals=3).tolist()}
        return found

    def _protagonist_in(self, arena: Arena) -> str:
        others = [group for group in arena.roles if group != self.adversary]
        groups = [group for group in arena.env.scenario.plan.groups if group != self.adversary]
        if self.protagonist is None and len(others or groups) > 1:
            raise UsageError(f"set learner.protagonist to one of {', '.join(others or groups)}")
        if (name := self.protagonist or next(iter(others or groups), "")) not in groups:
            raise UsageError(f"learner.protagonist: {unknown('group', name, groups)}")
        return name


class DMALT(Adversarial):
    """Each adversary is paid for holding the protagonist's return at its own goal."""

    adversaries: Annotated[int, about("How many.", 1, 100)] = 5
    low: Annotated[float | None, Field(description="Their goals lie above this return.")] = None
    high: Annotated[float | None, Field(description="The mildest one's goal.")] = None

    def __init__(self, arena: Arena) -> None:
        if self.low is None or self.high is None or self.low >= self.high:
            told = "learner.low and a greater learner.high, between which its goals lie"
            raise UsageError(f"dmalt needs {told}: a poor and a good return of the protagonist")
        if arena.env.scenario.plan.steps is None:
            raise UsageError("dmalt spreads each goal over an episode, so set the scenario's steps")
        self.top, self.span = self.high, self.high - self.low
        super().__init__(arena)

    def step(self, arena: Arena) -> dict[str, Transition]:
        """A goal is for one episode, so nothing is worth anything past its time limit."""
        steps = super().step(arena)
        own = steps[self.adversary]
        return steps | {self.adversary: own._replace(next_alive=own.goes_on)}

    def goals(self) -> list[float | None]:
        return [self.top - self.span * n / self.adversaries for n in range(self.adversaries)]

    def pay(self, tracker: EpisodeTracker, ended: Tensor) -> Tensor:
        """A step pays for bringing the return nearer to the share of the goal that is due by then.

        At an episode's end all of it is due, so the sum depends on the final return alone.
        """
        goals = self.top - self.span * tracker.drawn / self.adversaries

        def nearness(ages: Tensor, returns: Tensor) -> Tensor:
            return -(goals * ages / tracker.length - returns).abs() / self.span

        now = nearness(tracker.ages.where(~ended, tracker.length), tracker.returns)
        return now - nearness(tracker.ages - 1, tracker.before)


class RARL(Adversarial):
    """One adversary, which earns what the protagonist loses. They learn by turns."""

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        self.turn = 0

    def goals(self) -> list[float | None]:
        return [None]

    def pay(self, tracker: EpisodeTracker, ended: Tensor) -> Tensor:
        return tracker.before - tracker.returns

    def learn(self, arena: Arena) -> Figures:
        self.turn += 1
        return super().learn(arena)

    def learns(self, group: str) -> bool:
        return len(self.actors) == 1 or (group == self.adversary) == (self.turn % 2 == 0)


class EpisodeTracker:
    """The episodes under way, by copy. A checkpoint keeps none of it, since they begin anew."""

    STATE = 2
    """An adversary's critic also knows the episode's age and the return so far."""

    def __init__(self, arena: Arena, protagonist: str, size: int, role: Role) -> None:
        plan = arena.env.scenario.plan
        self.protagonist, self.size = protagonist, size
        self.length = -(-(plan.steps or 0) // plan.repeat)
        self.once = all(action.once for action in role.actions.values())
        """The world reads only an adversary's first action."""
        self.drawn = torch.randint(size, (arena.copies,), device=arena.device)
        self.ages = torch.zeros_like(self.drawn)
        self.before = self.returns = torch.zeros(arena.copies, device=arena.device)
        self._noted: list[tuple[Tensor, ...]] = []

    def follow(self, arena: Arena, acted: Tensor) -> None:
        started = torch.stack([self.ages.float(), self.returns], -1)
        self.ages = self.ages + 1
        self.before, self.returns = self.returns, arena.returns(self.protagonist)
        reached = torch.stack([self.ages.float(), self.returns], -1)
        self._noted.append((self.drawn.where(acted, -1), started, reached))

    def renew(self, ended: Tensor) -> None:
        self.drawn = self.drawn.where(~ended, torch.randint_like(self.drawn, self.size))
        self.ages, self.returns = self.ages * ~ended, self.returns * ~ended

    def account(self) -> list[Tensor]:
        """Of each step since the last call: who acted, or −1, and the state before and after."""
        noted, self._noted = self._noted, []
        return list(map(torch.stack, zip(*noted)))


class Panel(Actor):
    """Several actors, of which a checkpoint's `task` picks one."""

    def __init__(self, role: Role, hidden: Sequence[int], size: int, **encoding: Any) -> None:
        super().__init__(role, hidden=list(hidden), size=size, **encoding)
        members = [Perceptron(role, hidden, **encoding) for _ in range(size)]
        self.members, self.tasks = nn.ModuleList(members), self.names(size)
        self.memory, self.takes_sets = members[0].memory, members[0].takes_sets

    @staticmethod
    def names(size: int) -> list[str]:
        return [str(number + 1) for number in range(size)]

    def act(self, observations: Tensor, allowed: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        member = self.members[self.role.selector.task if self.role.selector else -1]
        assert isinstance(member, Perceptron)
        return member.act(observations, allowed, state)


def whole_episodes(steps: Transition) -> Transition:
    """Each step as the last, with all the rewards that follow it. Those with no end in sight go."""
    rewards, ends = steps.rewards.clone(), ~steps.goes_on
    for time in reversed(range(len(rewards) - 1)):
        rewards[time] += rewards[time + 1] * steps.goes_on[time]
        ends[time] |= ends[time + 1]
    never = torch.zeros_like(ends)
    return steps._replace(
        alive=steps.alive & ends, rewards=rewards, next_alive=never, goes_on=never
    )
