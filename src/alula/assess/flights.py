"""Flying a policy through given cases, on the full model, and keeping what happened."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.core import noise
from alula.core.chance import Dice
from alula.core.policy import Policy
from alula.core.rollout import Worlds, pack, rollout
from alula.core.task import Outcome, View, World
from alula.core.traces import stored_jit
from alula.tasks.control.cases import Case
from alula.tasks.control.pose import Pose

# One compiled program of this size serves any number of episodes, of any length.
LANES, STEPS = 128, 100
# Sets the check's random numbers apart from those of a training with the same seed.
STREAM = 1


class Trial(NamedTuple):
    case: Case
    seconds: float


class Track(NamedTuple):
    """One episode, with a row for each step."""

    failed: np.ndarray
    position_error: np.ndarray
    attitude_error: np.ndarray
    setpoint: np.ndarray
    position: np.ndarray
    attitude: np.ndarray
    joints: np.ndarray

    @staticmethod
    def of(rows: np.ndarray) -> "Track":
        return Track(rows[:, 0] > 0, rows[:, 1], rows[:, 2], rows[:, 3:6], rows[:, 6:9], rows[:, 9:13], rows[:, 13:])


def fly(task: Pose, policy: Policy, trials: Sequence[Trial], seed: int) -> Iterator[tuple[int, Track]]:
    """Each trial's index and track, the longest first. The same seed gives every policy the same episodes."""
    # So few worlds for so many steps fly sooner on a CPU than on a GPU, which is then free to train.
    task, policy = jax.device_put((task, policy), jax.local_devices(backend="cpu")[0])
    rng = np.random.default_rng([seed, STREAM])
    steps = [round(trial.seconds / float(task.vehicle.dt)) for trial in trials]
    order = sorted(range(len(trials)), key=lambda index: -steps[index])
    for first in range(0, len(order), LANES):
        batch = order[first : first + LANES]
        cases = [trials[index].case for index in np.resize(batch, LANES)]
        columns = np.array([[*case[:-1], *case.change] for case in cases], np.float32).T
        keys = rng.integers(2**32, size=(1 + -(-steps[batch[0]] // STEPS), 2), dtype=np.uint32)
        worlds, chunks = (
            _start(task, jax.tree.unflatten(jax.tree.structure(Case()), columns), keys[0], hidden=policy.hidden_size),
            [],
        )
        for key in keys[1:]:
            worlds, chunk = _advance(task, policy, worlds, key)
            chunks.append(chunk)
        rows = np.concatenate(chunks)
        for lane, index in enumerate(batch):
            yield index, Track.of(rows[: steps[index], :, lane])


@stored_jit
def _start(task: Pose, cases: Case, key: Array, *, hidden: int) -> Worlds:
    return pack(
        jax.vmap(lambda case, key: task.start(case, Dice(key)), out_axes=-1)(cases, jax.random.split(key, LANES)),
        hidden,
    )


@stored_jit
def _advance(task: Pose, policy: Policy, worlds: Worlds, key: Array) -> tuple[Worlds, Array]:
    def record(world: World, view: View, hidden: Array, outcome: Outcome) -> Array:
        (body, angles, goal), metrics = task.scene(world), outcome.metrics
        errors = metrics["position_error"], metrics["attitude_error"]
        return jnp.stack([outcome.failed, *errors, *goal, *body.position, *body.attitude, *angles])

    return rollout(task, policy, worlds, noise.normal(jax.random.split(key, LANES), STEPS, task.noise_size), record)
