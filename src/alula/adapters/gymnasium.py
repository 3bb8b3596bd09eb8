"""Tasks as Gymnasium environments, with NumPy in and out."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from jax import Array

from alula.airframes.schema import Airframe
from alula.core.batch import Packed
from alula.core.episodes import Episodes, advance, begin, restart
from alula.core.errors import InputError
from alula.core.spatial import total
from alula.core.task import World
from alula.report.picture import draw
from alula.runs.recipe import resolve

LARGEST = np.finfo(np.float32).max
MOST_ENVS = 1_000_000


class _Step(NamedTuple):
    observation: Any
    reward: Any
    terminated: Any
    truncated: Any
    info: dict[str, Any]


class TaskVectorEnv(VectorEnv):
    """Every environment steps in one compiled program. The other arguments are those of `alula.train`.

    The observation and the action are the interface's. `info` holds the task's metrics and reward terms.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        num_envs: int = 1,
        task: str | Path = "pose",
        airframe: str | Path | Airframe | None = None,
        interface: str = "motors",
        settings: Mapping[str, Any] | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        if not 1 <= num_envs <= MOST_ENVS:
            raise InputError(f"num_envs: should be from 1 to {MOST_ENVS:,}, not {num_envs}")
        self.recipe = resolve(task, airframe, interface, settings=settings)
        self.num_envs, self.render_mode, self._mode = num_envs, render_mode, AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self._mode, "render_fps": self.recipe.task.settings.rate}
        self._task = self.recipe.build_task(self.recipe.build_interface()).for_training()
        self._restart, self._step = jax.jit(self._restarted), jax.jit(self._stepped, donate_argnums=0)
        shapes = jax.eval_shape(lambda key: begin(self._task, key, num_envs), np.zeros(2, np.uint32))
        self._blank = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
        self._carry: tuple[Episodes, Any, Any] | None = None

        size = jax.eval_shape(lambda episodes: episodes.view, shapes).observations["actor"].shape[:-1]
        self.single_observation_space = Box(-LARGEST, LARGEST, size)
        self.single_action_space = Box(-1.0, 1.0, (self._task.actions.continuous,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """`options["reset_mask"]` resets only some of the environments."""
        super().reset(seed=seed)
        episodes, ended, _ = self._carry or (self._blank, np.ones(self.num_envs, bool), None)
        chosen = np.asarray((options or {}).get("reset_mask", True), bool) | np.full(self.num_envs, not self._carry)
        key = self.np_random.integers(2**32, size=2, dtype=np.uint32)
        self._carry, observation = self._restart((episodes, ended, key), chosen)
        return np.array(observation), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if self._carry is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        actions = np.asarray(actions, np.float32)
        if actions.shape != self.action_space.shape:
            raise InputError(f"actions should have the shape {self.action_space.shape}, not {actions.shape}")
        self._carry, packed = self._step(self._carry, actions)
        step = packed.fetch()
        info = step.info | {f"_{key}": np.ones(self.num_envs, bool) for key in step.info}
        if "final_obs" in info:
            info["final_obs"], info["_final_obs"] = info["final_obs"].T, step.terminated | step.truncated
        return np.ascontiguousarray(step.observation.T), step.reward, step.terminated, step.truncated, info

    def render(self) -> Any:
        if self.render_mode is None or self._carry is None:
            return None
        episodes = self._carry[0]
        worlds = World(episodes.episode.fetch(), episodes.state.fetch())
        columns = (jax.tree.map(lambda leaf, index=index: leaf[..., index], worlds) for index in range(self.num_envs))
        return tuple(draw(self.recipe.airframe, *self._task.scene(world)) for world in columns)

    def _restarted(self, carry: tuple[Episodes, Array, Array], chosen: Array) -> tuple[Any, Array]:
        episodes, ended, key = carry
        key, start_key = jax.random.split(key)
        episodes = restart(self._task, episodes, chosen, start_key)
        return (episodes, ended & ~chosen, key), _observation(episodes).T

    def _stepped(self, carry: tuple[Episodes, Array, Array], actions: Array) -> tuple[Any, Packed[_Step]]:
        episodes, ended, key = carry
        key, noise_key, start_key = jax.random.split(key, 3)
        episodes, outcome = advance(self._task, episodes, jnp.clip(actions.T, -1, 1), noise_key)
        info = {**outcome.metrics, **{f"reward/{name}": term for name, term in outcome.rewards.items()}}
        # A world that is no longer finite has failed, and must not poison a learner with its last step.
        reward, info = jax.tree.map(_finite, (total(outcome.rewards.values()), info))
        step = _Step(None, reward, outcome.failed, outcome.timed_out & ~outcome.failed, info)
        if self._mode == AutoresetMode.NEXT_STEP:
            episodes = restart(self._task, episodes, ended, start_key)
            step = jax.tree.map(lambda values: jnp.where(ended, jnp.zeros_like(values), values), step)
        ended = step.terminated | step.truncated
        if self._mode == AutoresetMode.SAME_STEP:
            step.info["final_obs"] = _observation(episodes)
            episodes = restart(self._task, episodes, ended, start_key)
        return (episodes, ended, key), Packed.of(step._replace(observation=_observation(episodes)))


def _finite(values: Array) -> Array:
    return jnp.nan_to_num(values, posinf=0.0, neginf=0.0)


def _observation(episodes: Episodes) -> Array:
    return _finite(episodes.view.observations["actor"])


class TaskEnv(gymnasium.Env):
    """One environment, with the arguments of `TaskVectorEnv`."""

    metadata: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 100}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **arguments: Any) -> None:
        self._vector = TaskVectorEnv(autoreset_mode=AutoresetMode.DISABLED, render_mode=render_mode, **arguments)
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space
        self.render_mode = render_mode
        self.metadata = self.metadata | {"render_fps": self._vector.metadata["render_fps"]}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        return self._vector.reset()[0][0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self._vector.step(np.asarray(action)[None])
        info = {key: values.item() for key, values in info.items() if not key.startswith("_")}
        return observation[0], reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        frames = self._vector.render()
        return frames and frames[0]
