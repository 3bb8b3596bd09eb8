"""Telling which rotor has died, from how the body turns.

Each rotor's death is a hypothesis, and so is that none has died. A rotor's evidence is a running sum of how much
better its death explains the roll and pitch accelerations than the best other hypothesis does, as in a CUSUM test.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from alula.core.spatial import ZERO, Scalar, Vec, at_least, at_most, clip, total
from alula.core.task import Flag
from alula.pilots.handling import Handling

CONVINCED, MOST_EVIDENCE = 1.0, 3.0  # a step of exactly a dead rotor's effect, in calm flight, adds about 1.3
NOISE = 0.04  # rad/s by which the change of the measured rates in a step may be wrong
DOUBT = 0.7  # of the modelled acceleration, that may be wrong in a manoeuvre
FADING = 0.1  # s in which a manoeuvre's doubt passes
LEVEL_AXES = Vec(1.0, 1.0, 0.0)


class Diagnosis(NamedTuple):
    evidence: tuple[Scalar, ...]
    effects: tuple[Vec, ...]  # each rotor's angular acceleration if it is sound, delayed by the latency
    unrest: Scalar = 0.0  # the recent peak of the modelled acceleration's square

    @staticmethod
    def clear(rotors: int) -> Diagnosis:
        return Diagnosis((0.0,) * rotors, (ZERO,) * rotors)

    @property
    def dead(self) -> tuple[Array, ...]:
        """1 for the rotor that is taken for dead, if any, and 0 for the others."""
        best = at_least(reduce(at_least, self.evidence), CONVINCED)
        return tuple(jnp.where(each >= best, 1.0, 0.0) for each in self.evidence)

    def update(self, measured: Vec, effects: Sequence[Vec], usable: Flag, handling: Handling) -> Diagnosis:
        """`measured` is the angular acceleration over the last step, and `effects` are the rotors' from now on."""
        dt = handling.dt
        blend = jnp.where(usable, dt / (1.5 * dt + handling.latency), 1.0)
        delayed = tuple(old + (new * LEVEL_AXES - old) * blend for old, new in zip(self.effects, effects, strict=True))
        modelled = total(effect * (1 - dead) for effect, dead in zip(delayed, self.dead, strict=True))
        unrest = at_least(self.unrest * (1 - dt / FADING), modelled.dot(modelled))

        level = measured * LEVEL_AXES
        surprise = level - total(delayed)
        misfits = [miss.dot(miss) for miss in (surprise, *(surprise + effect for effect in delayed))]
        # The ground keeps a body from turning whatever its rotors do, which must not pass for a rotor's death.
        still = jnp.where(total(self.dead) > 0, misfits[0], level.dot(level))
        spread = (NOISE / dt) ** 2 + DOUBT**2 * unrest + 0.75 * total(e.dot(e) for e in delayed) / len(delayed)
        evidence = []
        for index, held in enumerate(self.evidence, start=1):
            rival = reduce(at_most, misfits[:index] + misfits[index + 1 :], still)
            gained = jnp.where(usable, (rival - misfits[index]) / spread * (dt / 0.01), 0.0)
            evidence.append(clip(held + gained, 0.0, MOST_EVIDENCE))
        return Diagnosis(tuple(evidence), delayed, unrest)
