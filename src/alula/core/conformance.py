"""Whether a user's task keeps to the protocol, told in words before a compiler stumbles over it."""

from typing import Any

import jax
import jax.numpy as jnp

from alula.core.errors import InputError
from alula.core.task import Actions, Outcome, Task, View, World


def require_protocol(task: Task) -> None:
    def require(holds: Any, rule: str) -> None:
        if not holds:
            raise InputError(f"{type(task).__name__}: {rule}")

    def trace() -> None:
        noise, world = jnp.zeros(task.noise_size), task.reset(jnp.zeros(2, jnp.uint32))
        require(isinstance(world, World), "reset must return a World(episode, state)")
        world = jax.tree.map(jnp.asarray, world)
        view = task.observe(world, noise)
        require(isinstance(view, View) and "actor" in view.observations, "observe must return a View({'actor': …})")
        for group, values in view.observations.items():
            require(jnp.ndim(values) == 1, f"the '{group}' observation must be a vector, not {jnp.shape(values)}")
        options = sum(actions.choices)
        require(view.mask is None or view.mask.shape == (options,), f"the mask must have {options} flags")
        state, outcome = task.step(world, view.context, jnp.zeros(actions.size), noise)
        require(isinstance(outcome, Outcome), "step must return the state and an Outcome")
        require(isinstance(outcome.rewards, dict) and outcome.rewards, "rewards must be a dict of named terms")
        for path, value in jax.tree.leaves_with_path(outcome):
            require(jnp.ndim(value) == 0, f"outcome{jax.tree_util.keystr(path)} must be one number")
        before, after = (
            jax.tree.map(lambda leaf: f"{jnp.result_type(leaf)}{list(jnp.shape(leaf))}", each)
            for each in (world.state, state)
        )
        require(before == after, f"step must keep the state's types and shapes, but turns {before} into {after}")

    actions = task.actions
    require(isinstance(actions, Actions) and actions.outputs, "actions must be an Actions(continuous, choices)")
    require(actions.agents is None, "no learner serves several agents")
    jax.eval_shape(trace)
