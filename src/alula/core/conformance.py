"""Whether a user's task keeps to the protocol, told in words before a compiler stumbles over it."""

from typing import Any

import jax
import jax.numpy as jnp

from alula.core.errors import InputError
from alula.core.policy import Policy
from alula.core.task import Actions, Outcome, Task, View, World

RESERVED = {"return", "length", "terminated", "reward", "failures", "non_finite"}


def require_protocol(task: Task, needs_success: bool = False) -> None:
    def require(holds: Any, rule: str) -> None:
        if not holds:
            raise InputError(f"{type(task).__name__}: {rule}")

    def observed(world: World, noise: Any) -> View:
        view, options = task.observe(world, noise), sum(actions.choices)
        require(isinstance(view, View) and "actor" in view.observations, "observe must return a View({'actor': …})")
        for group, values in view.observations.items():
            shape = jnp.shape(values)
            require(shape and shape[:-1] == axes, f"the '{group}' observation must be a vector{each}, not {shape}")
        require(view.mask is None or view.mask.shape == (*axes, options), f"the mask must have {options} flags{each}")
        require(view.alive is None or jnp.shape(view.alive) == axes, "alive must have a flag for each agent")
        require(
            view.advice is None or jnp.shape(view.advice) == (*axes, actions.size),
            f"advice must be a vector{each}, as an action is",
        )
        for name, baseline in task.baselines().items():
            require(isinstance(baseline, Policy), f"the baseline '{name}' must be a Policy(function)")
            _, outputs = baseline(jnp.zeros(baseline.hidden_size * actions.crowd), view.observations[baseline.sees])
            wanted = f"{actions.continuous} continuous values and a preference for each of {options} options"
            require(
                jnp.shape(outputs) == (*axes, actions.outputs),
                f"the baseline '{name}' must give one vector of {wanted}",
            )
        return view

    def trace() -> None:
        noise, world = jnp.zeros(task.noise_size), task.reset(jnp.zeros(2, jnp.uint32))
        require(isinstance(world, World), "reset must return a World(episode, state)")
        if task.goals:
            require(type(task).reset_near is not Task.reset_near, "a task with goals must have reset_near")
            near = task.reset_near(jnp.zeros(2, jnp.uint32), jnp.zeros((), int), jnp.zeros(()))
            require(_types(near) == _types(world), "reset_near must return a World of the same types as reset's")
        require("key<" not in str(_types(world)), "keep a key in a world as jax.random.key_data(key)")
        world = jax.tree.map(jnp.asarray, world)
        state, outcome = task.step(world, observed(world, noise).context, jnp.zeros((*axes, actions.size)), noise)
        require(isinstance(outcome, Outcome), "step must return the state and an Outcome")
        require(isinstance(outcome.rewards, dict) and outcome.rewards, "rewards must be a dict of named terms")
        for name, term in outcome.rewards.items():
            require(jnp.shape(term) in ((), axes), f"rewards['{name}'] must be one number{each and f', or one{each}'}")
        for path, value in jax.tree.leaves_with_path(outcome._replace(rewards={})):
            require(jnp.ndim(value) == 0, f"outcome{jax.tree_util.keystr(path)} must be one number")
        metrics = set(outcome.metrics or ())
        require(not metrics & RESERVED, f"rename the metric {', '.join(metrics & RESERVED)}: Alula has its own")
        require("success" in metrics or not needs_success, "check.success and curricula need a metric called 'success'")
        require("payoff" in metrics or not actions.sides, "a game needs a metric called 'payoff': what side 0 has won")
        before, after = _types(world.state), _types(state)
        require(before == after, f"step must keep the state's types and shapes, but turns {before} into {after}")

    actions = task.actions
    sound = isinstance(actions, Actions) and isinstance(actions.choices, tuple | list) and actions.outputs
    require(sound, "actions must be an Actions, such as Actions(continuous=2) or Actions(choices=(3,))")
    axes, each = actions.axes, " for each agent" if actions.agents else ""
    jax.eval_shape(trace)
    if actions.sides:
        require(
            len(actions.sides) == actions.agents and set(actions.sides) == {0, 1}, "sides must be 0 or 1 for each agent"
        )
        keys, noise = jax.random.split(jnp.zeros(2, jnp.uint32), 16), jnp.zeros(task.noise_size)
        seen = jax.jit(jax.vmap(lambda key: task.observe(task.reset(key), noise).observations["actor"]))(keys)
        coins = seen[..., 1:2]
        sound = (seen[..., 0] == jnp.array(actions.sides)).all() and coins.size and (abs(coins - 0.5) <= 0.5).all()
        require(sound and coins.std(0).all(), "in a game, an observation must begin with the side and a random coin")


def _types(tree: Any) -> Any:
    return jax.tree.map(lambda leaf: f"{jnp.asarray(leaf).dtype}{list(jnp.shape(leaf))}", tree)
