"""A task of your own: land a rocket softly, on little fuel, with an engine that is on or off.

alula train examples/own_task.py:Lander --algo dqn --set gravity=1.6
"""

import jax
import jax.numpy as jnp

import alula
from alula import Actions, Outcome, Policy, Task, View, World

DT, SOFT = 0.1, 1.5  # s, m/s


class Lander(Task):
    gravity: float = 3.7
    thrust: float = 6.0

    @property
    def actions(self) -> Actions:
        return Actions(choices=(2,))

    def reset(self, key):
        height, speed = jax.random.uniform(key, (2,), minval=jnp.array([5, -3]), maxval=jnp.array([15, 0]))
        return World(episode=(), state=(height, speed, 0))

    def observe(self, world, noise):
        height, speed, _ = world.state
        return View({"actor": jnp.array([height, speed])})

    def step(self, world, context, action, noise):
        height, speed, steps = world.state
        speed += DT * (self.thrust * action[0] - self.gravity)
        height += DT * speed
        down = height <= 0
        rewards = {"fuel": -0.05 * action[0], "time": -0.02, "landing": down * (5 - 2 * jnp.maximum(-speed - 1, 0))}
        outcome = Outcome(rewards, failed=down, timed_out=steps >= 150, metrics={"success": down & (speed > -SOFT)})
        return (height, speed, steps + 1), outcome

    def baselines(self):
        def brake_late(seen):
            height, speed = seen
            allowed = jnp.sqrt(0.7 + 1.6 * (self.thrust - self.gravity) * jnp.maximum(height + 2 * DT * speed, 0))
            return jnp.array([allowed, -speed])  # preferences for off and on

        return {"late braking": Policy(brake_late)}


if __name__ == "__main__":
    alula.configure()
    run = alula.train(Lander, settings={"check.success": 0.95})
    print(run.evaluation.verdict)
    raise SystemExit(not run.passed)
