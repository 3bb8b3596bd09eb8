"""Tasks of several agents behind PettingZoo's parallel API."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.utils import EzPickle
from pettingzoo import ParallelEnv

from alula.adapters.spaces import action_rows, action_space, task_of, unbounded
from alula.airframes.schema import Airframe
from alula.core.episodes import observation_sizes
from alula.core.errors import InputError
from alula.core.stepping import Seen, Stepper
from alula.runs.resolving import Name, resolve

ByAgent = dict[str, Any]


class TeamEnv(ParallelEnv, EzPickle):
    """Its arguments are those of `alula.train`. Each agent's `info` holds the metrics and its own reward terms."""

    metadata: dict[str, Any] = {"name": "alula_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(
        self,
        task: Name = "swarm",
        airframe: str | Path | Airframe | None = None,
        interface: Name | None = None,
        settings: Mapping[str, Any] | None = None,
        scenario: str | Path | None = None,
    ) -> None:
        EzPickle.__init__(self, task, airframe, interface, settings, scenario)
        self.recipe = resolve(task, airframe, interface, settings=settings, scenario=scenario)
        built = task_of(self.recipe)
        self._actions, sizes = built.actions, observation_sizes(built)
        if not self._actions.agents:
            raise InputError(f"{self.recipe.task.label} has one agent; use it through Gymnasium")
        self._numbers = {f"agent_{number}": number for number in range(self._actions.agents)}
        self.possible_agents, self.agents = list(self._numbers), list[str]()
        self.observation_spaces = {name: unbounded(sizes["actor"]) for name in self._numbers}
        self.action_spaces = {name: action_space(self._actions) for name in self._numbers}
        self.state_space = unbounded(self._actions.agents, sizes.get("critic", sizes["actor"]))
        self._stepper, self._rng = Stepper(built, 1, "never"), np.random.default_rng()

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self.agents = list(self._numbers)
        return self._shown(self._stepper.reset(self._rng, np.ones(1, bool)), {})

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise InputError("no episode is under way; call reset")
        rows = np.zeros((1, self._actions.crowd, self._actions.size), np.float32)
        for name in self.agents:
            if name not in actions:
                raise InputError(f"{name} has no action")
            rows[:, self._numbers[name]] = action_rows(self._actions, self.action_spaces[name], actions[name], 1)
        step = self._stepper.step(rows)
        observations, infos = self._shown(step.seen, step.figures)
        lost = step.failed if step.seen.alive is None else step.failed | ~step.seen.alive
        rewards, terminated, truncated = map(self._by_agent, (step.reward, lost, step.timed_out & ~lost))
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return observations, rewards, terminated, truncated, infos

    def state(self) -> np.ndarray:
        """A row for each agent, of what its central critic sees."""
        return self._central

    def render(self) -> None:
        return None

    def _by_agent(self, values: np.ndarray) -> ByAgent:
        each = np.broadcast_to(values[..., 0], self._actions.axes).tolist()
        return {name: each[self._numbers[name]] for name in self.agents}

    def _shown(self, seen: Seen, figures: dict[str, np.ndarray]) -> tuple[ByAgent, ByAgent]:
        self._central, table = seen.central[..., 0], {key: self._by_agent(values) for key, values in figures.items()}
        if seen.mask is not None:
            table["action_mask"] = {
                name: seen.mask[number, :, 0].astype(np.int8) for name, number in self._numbers.items()
            }
        observations = {name: seen.observation[self._numbers[name], :, 0] for name in self.agents}
        return observations, {name: {key: each[name] for key, each in table.items()} for name in self.agents}


parallel_env = TeamEnv
