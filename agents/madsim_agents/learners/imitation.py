"""Learning from an expert: cloning, GAIL (Ho and Ermon 2016) and RAIL (Santara et al. 2018)."""

from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

from madsim_agents.actors.roles import Role
from madsim_agents.learners.common.arena import Arena, Transition
from madsim_agents.learners.common.demonstrations import Shown, demonstrations
from madsim_agents.learners.common.factory import Perceptron
from madsim_agents.learners.common.learner import Figures, Hidden, Learner, about
from madsim_agents.learners.common.networks import Layers, Normaliser
from madsim_agents.learners.common.optimizers import ClippedAdam
from madsim_agents.learners.common.rollouts import Chances
from madsim_agents.learners.ppo import PPO, Rollout

_LEAST_SPREAD = 0.1


class Imitator(Learner):
    imitates: ClassVar[bool] = True

    demonstrations: Annotated[
        Path | None,
        Field(description="A recorded run, a training run or a scenario; by default this one."),
    ] = None
    episodes: Annotated[int, about("The most of the expert's to use.", 1, 1e6)] = 25

    def expert(self, arena: Arena) -> Expert:
        shown = {
            g: demonstrations(arena, g, self.demonstrations, self.episodes) for g in arena.roles
        }
        return Expert(shown)


class Expert:
    """Each group's demonstrations. A checkpoint keeps none, since they are made again."""

    def __init__(self, shown: dict[str, Shown]) -> None:
        self.shown = shown

    def draw(self, group: str, size: int) -> Shown:
        shown = self.shown[group]
        picks = torch.randint(len(shown.actions), (size,), device=shown.actions.device)
        return Shown(*(part[picks] for part in shown))


class BC(Imitator):
    """Behaviour cloning. It never acts, so its steps are those of the expert's that it reads."""

    hidden: Hidden = (64, 64)
    lr: Annotated[float, about("Adam's rate at first. It falls to 0 with the budget.")] = 2e-3
    batch: Annotated[int, about("Steps in an update.", 1, 1e6)] = 64

    def __init__(self, arena: Arena) -> None:
        self.teacher = self.expert(arena)
        self.actors = {
            g: Perceptron(r, self.hidden).to(arena.device) for g, r in arena.roles.items()
        }
        for group, actor in self.actors.items():
            actor.normaliser.show(self.teacher.shown[group].observations)
        self.optimizer = ClippedAdam(list(self.actors.values()), self.lr, 10.0)

    def learn(self, arena: Arena) -> Figures:
        losses, size = [], int(min(self.batch, self.budget - arena.steps))
        for group, actor in self.actors.items():
            observations, allowed, actions = self.teacher.draw(group, size)
            deviation = actions.new_full((actor.role.numbers,), 0.3).log()
            allowed |= actions[:, : actor.role.options] > 0  # an expert may ignore a mask
            chances = Chances(actor.role, actor(observations), deviation, allowed)
            losses.append(-chances.judge(actions)[0].mean())
        self.optimizer.step(loss := torch.stack(losses).sum(), 1 - self.progress)
        arena.steps += size
        return {"loss": loss.detach()}


class GAIL(Imitator, PPO):
    """PPO on the cost log D, where D is a discriminator's belief that a step is the policy's."""

    judge_hidden: Hidden = (100, 100)
    judge_lr: Annotated[float, about("Adam's rate for the discriminator.")] = 3e-3
    judge_updates: Annotated[int, about("Its steps for each rollout.", 1)] = 10
    epochs = 2  # a policy that outruns its discriminator swings about

    def __init__(self, arena: Arena) -> None:
        super().__init__(arena)
        self.teacher, self.tracker = self.expert(arena), TrajectoryTracker()
        self.judges = {
            group: Discriminator(role, self.teacher.shown[group], self.judge_hidden).to(
                arena.device
            )
            for group, role in arena.roles.items()
        }
        self.judge_optimizers = {
            g: ClippedAdam([j], self.judge_lr, 10.0) for g, j in self.judges.items()
        }

    def enough(self, arena: Arena) -> bool:
        """Each copy must have a whole episode in the rollout."""
        return self.tracker.whole(arena.ended)

    def update(self, group: str, rollout: Rollout, penalties: Tensor | None = None) -> Figures:
        steps = rollout.steps
        judge, trajectories = self.judges[group], self.tracker.trajectories(group, steps)
        with torch.no_grad():
            costs = self.costs(group, steps)
            penalties, risk_weights = self.risk(costs, trajectories)
        paid = rollout._replace(steps=steps._replace(rewards=-costs))
        figures = super().update(group, paid, penalties)
        ours = (
            steps.observations[steps.alive],
            steps.actions[steps.alive],
            risk_weights[steps.alive],
        )
        deviations = pad(self.models[group].log_deviation.detach().exp(), (judge.role.options, 0))
        for _ in range(self.judge_updates if steps.alive.any() else 0):
            picks = torch.randint(len(ours[0]), (self.batch,), device=costs.device)
            observations, actions, weights = (part[picks] for part in ours)
            shown = self.teacher.draw(group, self.batch)
            # The policy's own noise, or that alone would give it away.
            noise = torch.randn_like(shown.actions) * deviations
            objective = (weights * logsigmoid(judge(observations, actions))).mean()
            objective = (
                objective + logsigmoid(-judge(shown.observations, shown.actions + noise)).mean()
            )
            self.judge_optimizers[group].step(-objective)
        return {**figures, "cost": costs[steps.alive].mean().nan_to_num()}

    def costs(self, group: str, steps: Transition) -> Tensor:
        return logsigmoid(self.judges[group](steps.observations, steps.actions))

    def risk(self, costs: Tensor, trajectories: Trajectories) -> tuple[Tensor, Tensor]:
        """For each step, what its advantage loses, and its weight for the discriminator."""
        return torch.zeros_like(costs), torch.ones_like(costs)


class RAIL(GAIL):
    """GAIL that also lowers the CVaR of a trajectory's cost C = Σ γᵗ log D."""

    risk_weight: Annotated[float, about("λ. At 0 this is GAIL.")] = 0.25
    level: Annotated[float, Field(description="α, the CVaR's.", gt=0, lt=1)] = 0.9

    def risk(self, costs: Tensor, trajectories: Trajectories) -> tuple[Tensor, Tensor]:
        """The gradients of λ (ν + E[(C − ν)⁺] / (1 − α)), with ν at its minimum, the α-quantile."""
        penalties, risk_weights = super().risk(costs, trajectories)
        if trajectories.whole.any():
            numbers = torch.unique(trajectories.numbers[trajectories.whole], return_inverse=True)[1]
            discounts = self.gamma ** trajectories.ages[trajectories.whole]
            totals = numbers.bincount(discounts * costs[trajectories.whole]).float()
            excess = totals - totals.quantile(self.level, interpolation="lower")
            scale, beyond = self.risk_weight / (1 - self.level), excess.clamp(min=0)
            penalties[trajectories.whole] = scale * (beyond - beyond.mean())[numbers]
            risk_weights[trajectories.whole] += (
                scale * (excess > 0)[numbers] * discounts / discounts.mean()
            )
        return penalties, risk_weights


class Discriminator(nn.Module):
    """Gives the logit of D. Both sides' steps are scaled alike, by the expert's."""

    def __init__(self, role: Role, shown: Shown, hidden: tuple[int, ...]) -> None:
        super().__init__()
        self.role, self.normaliser = role, Normaliser(role.observations + role.width)
        self.normaliser.show(self._joined(shown.observations, shown.actions).cpu())
        self.normaliser.variance[role.observations :] += _LEAST_SPREAD**2
        self.layers = Layers([role.observations + role.width, *hidden, 1], last_gain=0.1)

    def forward(self, observations: Tensor, actions: Tensor) -> Tensor:
        return self.layers(self.normaliser(self._joined(observations, actions)))[..., 0]

    def _joined(self, observations: Tensor, actions: Tensor) -> Tensor:
        taken, numbers = self.role.halves(actions)
        return torch.cat(
            [observations, taken, numbers.clamp(-1, 1) * self.role.in_use(actions)], -1
        )


class Trajectories(NamedTuple):
    """For each step of a rollout, of the agent's trajectory that it is in."""

    numbers: Tensor
    ages: Tensor
    whole: Tensor
    """The trajectory both begins and ends in the rollout."""


class TrajectoryTracker:
    """Follows trajectories from one rollout into the next. A resumed run starts without it."""

    def __init__(self) -> None:
        self.went_on: dict[str, Tensor] = {}
        self.begun: Tensor | bool = True
        self.finished: Tensor | bool = False
        self.ended: Tensor | bool = True

    def whole(self, ended: Tensor) -> bool:
        self.finished, self.begun = self.finished | (self.begun & ended), self.begun | ended
        self.ended = ended
        return bool(torch.as_tensor(self.finished).all())

    def trajectories(self, group: str, steps: Transition) -> Trajectories:
        before = self.went_on.get(group, torch.zeros_like(steps.alive[0]))
        self.went_on[group], self.begun, self.finished = steps.goes_on[-1], self.ended, False
        starts = steps.alive & ~torch.cat([before[None], steps.goes_on[:-1]])
        ends_ahead = (steps.alive & ~steps.goes_on).flip(0).cumsum(0).flip(0) > 0
        times = torch.arange(len(starts), device=starts.device)[:, None, None]
        began = (starts * times).cummax(0).values
        places = torch.arange(starts[0].numel(), device=starts.device).view_as(starts[0])
        whole = steps.alive & (starts.cumsum(0) > 0) & ends_ahead
        return Trajectories(places * len(starts) + began, times - began, whole)
