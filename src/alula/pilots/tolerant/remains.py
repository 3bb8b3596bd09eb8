"""What an airframe can still do without each of its rotors.

As in its statics, a rotor's force is linear in its *shares*, and vectors are in the thrust frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from alula.airframes.schema import GRAVITY, Airframe
from alula.airframes.signals import newtons
from alula.airframes.statics import LEAST_HEADROOM, analyse
from alula.core.errors import InputError
from alula.core.spatial import Scalar, Vec, total
from alula.pilots.allocation import WIDE_REACH

IDLE_SHARE = 0.15  # of the mean thrust: a rotor with less in hover can push one way only


class Remains(NamedTuple):
    """Without one rotor."""

    mix: Float[np.ndarray, "shares 6"]  # on fixed rotors, its yaw column changes nothing but the yaw
    yaw: Vec  # that comes unasked with a unit of roll, pitch and lift
    lean: Vec  # the level direction to lean the force in, so that an idle rotor has work; or zero

    @staticmethod
    def chosen(each: Sequence[Remains], dead: Sequence[Scalar]) -> Remains:
        """All zero if no rotor is dead."""
        return jax.tree.map(lambda *options: total(map(jnp.multiply, options, dead)), *each)


def vectors_thrust(airframe: Airframe) -> bool:
    return analyse(airframe).reach > WIDE_REACH


def must_spin(airframe: Airframe) -> bool:
    """Three fixed rotors cannot cancel each other's torque and also balance the frame."""
    return len(airframe.rotor) <= 4 and not vectors_thrust(airframe)


def remains_of(airframe: Airframe) -> tuple[Remains, ...]:
    """For each rotor, or an `InputError` if the frame cannot fly without one of them."""
    statics, count, vectoring = analyse(airframe), len(airframe.rotor), vectors_thrust(airframe)
    pack, tilting = airframe.battery, [index for index, rotor in enumerate(airframe.rotor) if rotor.tilt_axis]
    most = newtons(airframe, [1.0], pack.empty - pack.resistance * pack.hover_current if pack else None)
    owners, effect = np.array([*range(count), *tilting]), statics.effect
    lifts = np.hypot(*effect[:2, :count]) < effect[2, :count]
    usable = vectoring | np.r_[lifts & (statics.trim[:count] > 0), [False] * len(tilting)].astype(bool)

    def without(dead: int) -> Remains:
        weights, rows = np.sqrt(most[owners]) * (usable & (owners != dead)), [*range(6)] if vectoring else [2, 3, 4]
        mix, yaw = np.zeros((len(owners), 6)), np.zeros(3)
        mix[:, rows] = _inverse(effect[rows], weights)
        balanced = np.allclose(np.diag(effect[rows] @ mix[:, rows]), 1, atol=1e-3)
        if not vectoring and not must_spin(airframe):
            mix[:, 5], yaw = _inverse(effect[2:], weights)[:, 3], effect[5] @ mix[:, [3, 4, 2]]
        hover = mix[:, 2] * GRAVITY
        thrusts = np.sqrt(np.bincount(owners, hover * hover))
        headroom = 1 / (thrusts / most).max() if balanced and hover[:count].min() > -0.2 * hover.max() else 0.0
        if headroom < LEAST_HEADROOM:
            why = f"the others lift {headroom:.2f} times its weight" if headroom else "the others cannot balance it"
            raise InputError(
                f"{airframe.name} cannot fly on without rotor[{dead + 1}]: {why}; try hexa, beetle or racer"
            )
        idle = int(np.where((np.arange(count) == dead) | ~usable[:count], np.inf, thrusts).argmin())
        lean = np.zeros(3)
        if thrusts[idle] < IDLE_SHARE * thrusts.mean():
            if vectoring and idle in tilting:  # along its sideways push
                lean = effect[:3, count + tilting.index(idle)]
            elif must_spin(airframe):  # so that its torque is that which a spinning body needs
                lean = np.cross([0, 0, 1], effect[3:, idle])
        lean = lean * [1, 1, 0] / (np.hypot(*lean[:2]) or 1)
        return Remains(mix, Vec(*yaw), Vec(*lean))

    return tuple(map(without, range(count)))


def _inverse(effect: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scale = 1 / np.linalg.norm(effect, axis=1)
    return weights[:, None] * np.linalg.pinv(effect * weights * scale[:, None], rcond=1e-4) * scale
