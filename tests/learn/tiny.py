"""Tasks small enough that the best policy is known."""

from dataclasses import replace
from typing import ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp

from alula import Actions, Outcome, Policy, Task, View, World


class Tiny(Task):
    """Its action is a number, or with `discrete` a choice between -1 and 1."""

    differentiable: ClassVar[bool] = True
    discrete: bool = False

    @property
    def actions(self):
        return Actions(choices=(2,)) if self.discrete else Actions(1)

    def lean(self, action):
        return 2 * action[0] - 1 if self.discrete else action[0]


class Aim(Tiny):
    """Match a number that is shown in large units, for a reward in small ones."""

    def reset(self, key):
        return World(jax.random.uniform(key, minval=-0.8, maxval=0.8), ())

    def observe(self, world, noise):
        return View({"actor": jnp.array([5000 + 1000 * world.episode])})

    def step(self, world, context, action, noise):
        miss = jnp.abs(self.lean(action) - (jnp.sign(world.episode) if self.discrete else world.episode))
        return (), Outcome({"aim": -1e-3 * miss**2}, True, False, {"miss": miss})


class Patience(Tiny):
    """Leaning right takes 3 and ends the episode. Leaning left earns 1, and is worth 10 at a discount of 0.9.

    Every episode is cut after one step. So left is best only if a time limit is followed by the value of the final
    observation, which is not that of the next episode: nine in ten start poor, and earn nothing whatever they do.
    With `fatal`, the same ending is a failure, and right is best.
    """

    fatal: bool = False

    def reset(self, key):
        return World((), jax.random.uniform(key) < 0.1)

    def observe(self, world, noise):
        return View({"actor": world.state[None].astype(float)})

    def step(self, world, context, action, noise):
        takes = self.lean(action) > 2 * jax.scipy.special.ndtr(noise[0]) - 1
        reward = jnp.where(world.state, jnp.where(takes, 3.0, 1.0), 0.0)
        return world.state, Outcome({"pay": reward}, takes | self.fatal, True, {})

    @property
    def noise_size(self):
        return 1


class Recall(Tiny):
    """A sign is shown at the first step, and asked for at the fourth. A teacher sees it throughout."""

    def reset(self, key):
        return World(jnp.sign(jax.random.normal(key)), 0)

    def observe(self, world, noise):
        sign, clock = world.episode, world.state / 3
        return View({"actor": jnp.array([sign * (clock == 0), clock]), "teacher": jnp.array([sign, clock])})

    def step(self, world, context, action, noise):
        asked, agreement = world.state == 3, self.lean(action) * world.episode
        return world.state + 1, Outcome({"answer": asked * agreement}, asked, False, {"success": agreement > 0})


class Doors(Task):
    """Two steps, each through one of four doors. The higher pays more, but some are locked, and those pay most."""

    @property
    def actions(self):
        return Actions(choices=(4,))

    def reset(self, key):
        return World((jax.random.uniform(key, (2, 4)) < 0.5).at[:, 0].set(True), 0)

    def observe(self, world, noise):
        return View({"actor": jnp.array([1.0 * world.state])}, mask=world.episode[world.state])

    def step(self, world, context, action, noise):
        door, unlocked = action[0].astype(int), world.episode[world.state]
        metrics = {"success": door == (jnp.arange(4) * unlocked).max(), "trespass": ~unlocked[door]}
        pay = jnp.where(unlocked[door], door, 100.0)
        return world.state + 1, Outcome({"pay": pay}, world.state == 1, False, metrics)


class Mixed(Task):
    """A number and two choices, each with its own right answer."""

    @property
    def actions(self):
        return Actions(1, (2, 3))

    def reset(self, key):
        return World((), 0)

    def observe(self, world, noise):
        return View({"actor": jnp.ones(1)})

    def step(self, world, context, action, noise):
        miss = jnp.abs(action - jnp.array([0.5, 1, 2]))
        return world.state, Outcome({"aim": -(miss**2).sum()}, True, False, {"miss": miss.max()})


class Fuse(Tiny):
    """Leaning right pays until the time limit, and would cost after it."""

    def reset(self, key):
        return World((), 0)

    def observe(self, world, noise):
        return View({"actor": jnp.ones(1)})

    def step(self, world, context, action, noise):
        rewards = {"pay": jnp.where(world.state < 2, 1, -1) * action[0], "one": True, "two": True}
        return world.state + 1, Outcome(rewards, False, world.state >= 1, {})

    def baselines(self):
        return {"greedy": Policy(lambda seen: 10 * seen)}


class Diverges(Aim):
    """In training, one episode in 100 is huge, and then holds a NaN that its reward does not show."""

    sound: bool = True

    def for_training(self):
        return replace(self, sound=False)

    def reset(self, key):
        wild = (jax.random.uniform(jax.random.fold_in(key, 1)) < 0.01) & (not self.sound)
        return World(jnp.where(wild, 1e12, super().reset(key).episode), 0.0)

    def step(self, world, context, action, noise):
        return jnp.where(world.episode > 1, jnp.nan, 0.0), super().step(world, context, action, noise)[1]


class OwnNetwork(Fuse):
    def policy(self, rng):
        return Policy(eqx.nn.MLP(1, 1, 4, 1, key=jax.random.key(0)))


class Tightrope(Tiny):
    """Forty steps, each of which must lean against a gust that is shown. Only the last pays.

    With `broken`, a second rope has a break halfway along that nothing crosses.
    """

    broken: bool = False

    @property
    def goals(self):
        return 1 + self.broken

    def reset(self, key):
        return self.reset_near(key, 0, 1.0)

    def reset_near(self, key, goal, remoteness):
        gusts = jnp.sign(jax.random.normal(key, (41,)))
        return World((gusts, jnp.asarray(goal)), jnp.ceil(40 * remoteness).astype(int))

    def observe(self, world, noise):
        return View({"actor": world.episode[0][world.state][None]})

    def step(self, world, context, action, noise):
        (gusts, rope), left = world
        falls = (self.lean(action) * gusts[left] >= 0) | ((rope == 1) & (left == 21))
        across = ~falls & (left <= 1)
        return left - 1, Outcome({"across": across}, falls | across, False, {"success": across})

    def baselines(self):
        return {"walker": Policy(lambda gust: jnp.concatenate([gust, -gust]) if self.discrete else -gust)}


class TwoStep(Task):
    """Rashid et al.'s game. The first agent picks a sure 7, or a table in which only both choosing 1 pays 8."""

    @property
    def actions(self):
        return Actions(choices=(2,), agents=2)

    def reset(self, key):
        return World((), 0)

    def observe(self, world, noise):
        return View({"actor": jnp.hstack([jnp.eye(2), jnp.tile(jnp.eye(3)[world.state], (2, 1))])})

    def step(self, world, context, action, noise):
        first, second = action[:, 0].astype(int)
        pay = jnp.array([0.0, 7.0, jnp.array([[0.0, 1.0], [1.0, 8.0]])[first, second]])[world.state]
        return jnp.where(world.state == 0, 1 + first, 0), Outcome({"pay": pay}, world.state > 0, False, {})


class Duopoly(Task):
    """Cournot's: each makes an amount, at a price of 1 less their sum. Selfish, each makes 1/3; as a team, 1/4."""

    differentiable: ClassVar[bool] = True
    selfish: bool = True

    @property
    def actions(self):
        return Actions(1, agents=2)

    def reset(self, key):
        return World((), 0)

    def observe(self, world, noise):
        return View({"actor": jnp.ones((2, 1))})

    def step(self, world, context, action, noise):
        profits = action[:, 0] * (1 - action.sum())
        return 0, Outcome({"profit": profits if self.selfish else profits.mean()}, True, False, {"made": action.mean()})


class Chorus(Tiny):
    """Three agents play `Recall`, each with its own sign. The third is not alive, and would be paid for forgetting."""

    @property
    def actions(self):
        return super().actions._replace(agents=3)

    def reset(self, key):
        return World(jnp.sign(jax.random.normal(key, (3,))), 0)

    def observe(self, world, noise):
        clock = jnp.full(3, world.state / 3)
        return View({"actor": jnp.stack([world.episode * (clock == 0), clock], 1)}, alive=jnp.arange(3) < 2)

    def step(self, world, context, action, noise):
        asked, agreement = world.state == 3, self.lean(action.T) * world.episode
        pay = asked * agreement * jnp.array([1, 1, -5 * self.discrete])
        return world.state + 1, Outcome({"answer": pay}, asked, False, {"success": (agreement > 0).all()})


class Whim(Task):
    """Nothing pays. Its baseline finds three options 60%, 30% and 10% likely, and 0.4 the best number."""

    @property
    def actions(self):
        return Actions(1, (3,))

    def reset(self, key):
        return World((), 0)

    def observe(self, world, noise):
        return View({"actor": jnp.ones(1)})

    def step(self, world, context, action, noise):
        return 0, Outcome({"nothing": 0.0}, True, False, {})

    def baselines(self):
        return {"oracle": Policy(lambda seen: jnp.append(0.4, jnp.log(jnp.array([0.6, 0.3, 0.1]))))}
