"""Self Other-Modeling (Raileanu et al. 2018): the own policy as a model of another agent."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from madsim.errors import UsageError, unknown
from madsim.scenario.messages import CARRIED_ACTION
from madsim.scenario.scenario import Scenario
from madsim_agents.actors.actor import Actor
from madsim_agents.actors.layouts import Layout
from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition
from madsim_agents.learners.common.factory import Perceptron
from madsim_agents.learners.common.learner import Figures, about
from madsim_agents.learners.common.rollouts import Chances
from madsim_agents.learners.ppo import PPO, ActorCritic

_MAX_LOG_RATIO, _REMEMBERED = 10.0, 1000


class SOM(PPO):
    """PPO whose policy also reads an estimate of the other's goal, fitted to the actions seen."""

    goal: Annotated[str, Field(description="An observed signal with a 1 at the own goal.")] = "goal"
    channel: Annotated[str, Field(description="It carries the other's view and action.")] = "other"
    inference_steps: Annotated[int, about("On the estimate, for each action seen.", 0, 1000)] = 5
    inference_lr: Annotated[float, about("Their rate.")] = 0.5

    def __init__(self, arena: Arena) -> None:
        if len(arena.roles) > 1:
            raise UsageError("som takes others to be like itself, so it trains just one group")
        for name in self.encoding:
            raise UsageError(f"som plays its policy in the other's place, and so takes no {name}")
        super().__init__(arena)
        ((self.group, role),) = arena.roles.items()
        ascent = self.inference_steps, self.inference_lr
        self.modeller = Modeller(role, self.hidden, *ascent, **self._layout(arena, role))
        model = self.models[self.group] = ActorCritic(self, self.modeller.policy.role, Layout(0))
        self.modeller.policy, self.modeller.log_deviation = model.actor, model.log_deviation
        self.optimizers[self.group] = self.make_optimizer([model.to(arena.device)], self.lr)
        self.actors = {self.group: self.modeller}
        self.guesses = torch.zeros(0)
        """Whether the estimate was right, at the last step of the latest agents."""

    def learn(self, arena: Arena) -> Figures:
        return {**super().learn(arena), "goal_accuracy": self.guesses.mean().nan_to_num()}

    def step(self, arena: Arena) -> dict[str, Transition]:
        modeller, group, view = self.modeller, self.group, arena.views[self.group]
        seen, state = modeller.infer(
            view.observations, arena.memory(group, modeller.memory, "goal")
        )
        others = arena.senders(self.channel)[group][..., 0]
        goals = view.observations[..., modeller.goal].argmax(-1).gather(1, others.clamp(0))
        right = seen[..., -len(modeller.goal) :].argmax(-1) == goals
        # 1 if the latest estimate was right, −1 if it was wrong, and 0 before any.
        verdicts = (2.0 * right - 1).where(others >= 0, arena.memory(group, 1, "verdict")[..., 0])
        arena.remember(group, state, "goal")
        arena.remember(group, verdicts[..., None], "verdict")

        action, _ = self.models[group].sample(
            view._replace(observations=seen), arena.memory(group, 0)
        )
        step = arena.step({group: action})[group]
        last = verdicts[step.alive & ~step.goes_on].cpu()
        self.guesses = torch.cat([self.guesses.cpu(), last[last != 0].clamp(min=0)])[-_REMEMBERED:]
        after = modeller.infer(step.next_observations, state)[0]
        return {group: step._replace(observations=seen, next_observations=after)}

    def conclude(
        self, scenario: Scenario, seats: list[str], seed: int, folder: Path
    ) -> dict[str, Any]:
        return {"goal_accuracy": self.guesses.mean().item() if len(self.guesses) else None}

    def _layout(self, arena: Arena, role: Role) -> dict[str, Any]:
        """Where things lie in an observation."""

        def place(signal: str, why: str) -> list[int]:
            if not (found := arena.env.place_of(self.group, signal)):
                raise UsageError(f"for som, {self.group} must observe {signal}, {why}")
            return found

        channels = {name: each for name, each in arena.channels.items() if each.carries}
        if self.channel not in channels:
            problem = unknown("channel that `carries` signals", self.channel, channels)
            raise UsageError(f"learner.channel: {problem}")
        heard = iter(place(self.channel, "its channel"))
        parts = channels[self.channel].parts(arena.env.scenario.plan.world)
        theirs = {name: [next(heard) for _ in range(size)] for name, size in parts.items()}
        acted = {
            n: theirs.pop(CARRIED_ACTION + n) for n in role.actions if CARRIED_ACTION + n in parts
        }
        for name, action in role.actions.items():
            if name not in acted and not (action.optional and action.discrete):
                raise UsageError(f"for som, {self.channel} must carry {CARRIED_ACTION}{name}")
        return {
            "goal": place(self.goal, "its goal"),
            "own_view": [c for name in theirs for c in place(name, "as the other's is carried")],
            "other_view": [column for columns in theirs.values() for column in columns],
            "other_action": acted,
        }


class Modeller(Actor):
    """SOM's actor. Its state is the estimate's logits, and the last observation."""

    def __init__(
        self, role: Role, hidden: Sequence[int], steps: int, rate: float, goal: list[int],
        own_view: list[int], other_view: list[int], other_action: dict[str, list[int]],
    ) -> None:  # fmt: skip
        views = {"own_view": own_view, "other_view": other_view, "other_action": other_action}
        super().__init__(role, hidden=list(hidden), steps=steps, rate=rate, goal=goal, **views)
        self.steps, self.rate, self.goal, self.other_action = steps, rate, goal, other_action
        self.memory, self.other_view = len(goal) + role.observations, other_view
        self.policy = Perceptron(Role(self.memory, role.slots, role.actions), hidden)
        self.log_deviation = nn.Parameter(torch.zeros(role.numbers))
        self.swapped = list(range(role.observations))
        for own, other in zip(own_view, other_view):
            self.swapped[own], self.swapped[other] = other, own

    def act(self, observations: Tensor, allowed: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        seen, state = self.infer(observations, state)
        return self.policy(seen), state

    @torch.no_grad()
    def infer(self, observations: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """What the policy reads, and the new state. The weights learn nothing from this.

        The steps ascend the expected log chance of the action, which the paper samples.
        """
        logits, before = torch.split(state, [len(self.goal), self.role.observations], -1)
        watched = before[..., self.other_view].any(-1) & observations[..., self.other_view].any(-1)
        fits = self._fits(before, observations) * watched[..., None]
        for _ in range(self.steps):
            chances = logits.softmax(-1)
            logits = logits + self.rate * chances * (fits - (chances * fits).sum(-1, keepdim=True))
        seen = observations.clone()  # the other could not be shown my action in its place
        seen[..., [column for each in self.other_action.values() for column in each]] = 0
        return torch.cat([seen, logits.softmax(-1)], -1), torch.cat([logits, seen], -1)

    def _fits(self, before: Tensor, now: Tensor) -> Tensor:
        """For each goal, the log chance that I would have acted so in the other's place."""
        role, count = self.role, len(self.goal)
        seen = torch.cat([before[..., self.swapped], before[..., self.goal]], -1)
        seen = seen.expand(count, *seen.shape).clone()
        seen[..., self.goal] = torch.eye(count).to(seen)[:, None, None]
        given = {name: now[..., place].flatten(0, 1) for name, place in self.other_action.items()}
        vectors = role.encoding.encode(
            {name: values.cpu().numpy() for name, values in given.items()}
        )
        actions = torch.from_numpy(vectors).to(seen).view(*now.shape[:2], -1)
        allowed = seen.new_ones(role.options, dtype=torch.bool)
        chances = Chances(role, self.policy(seen), self.log_deviation, allowed)
        fits = chances.judge(actions)[0].movedim(0, -1)
        return (fits - fits.amax(-1, keepdim=True)).clamp(min=-_MAX_LOG_RATIO)
