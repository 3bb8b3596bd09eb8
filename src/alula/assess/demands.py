"""Where a path asks for more than an airframe can do, by its statics."""

import numpy as np
from scipy.spatial.transform import Rotation

from alula.airframes.schema import GRAVITY, Airframe
from alula.airframes.statics import analyse
from alula.assess.scripts import Script
from alula.pilots.handling import Handling

IGNORED_TILT = np.radians(1)


def excesses(path: Script, airframe: Airframe, dt: float) -> list[str]:
    """A sentence for each limit that the path oversteps, at its worst."""
    statics, turns = analyse(airframe), Rotation.from_quat(path.attitude, scalar_first=True)
    handling = Handling.of(airframe, statics, dt)
    force = path.acceleration + path.velocity * handling.drag + [0, 0, GRAVITY]
    size = np.linalg.norm(force, axis=1)
    direction = force / np.maximum(size, 1e-9)[:, None]

    def rate(values: np.ndarray) -> np.ndarray:
        return np.gradient(values, dt, axis=0)

    if statics.reach:
        torque = rate(path.rates)
        tilt = np.arccos(turns.inv().apply(direction)[:, 2].clip(-1, 1))
        tilting, yawing = np.linalg.norm(torque[:, :2], axis=1), np.abs(torque[:, 2])
        joints = airframe.servo.rate_limit if airframe.servo else np.inf
        own = [
            ("{:.0f}° between its thrust and its own z axis", np.degrees(tilt), np.degrees(statics.reach) + 1e-6),
            ("a turn of {:.3g} rad/s, which its joints must follow", np.linalg.norm(path.rates, axis=1), joints),
        ]
    else:
        tilting, yawing = np.linalg.norm(rate(rate(direction)), axis=1), np.abs(rate(turns.apply(path.rates)[:, 2]))
        own = [("{:.3g} m/s² downwards, without turning over", -path.acceleration[:, 2], GRAVITY)]
    limits = [
        ("a thrust of {:.3g} times its weight", size / GRAVITY, statics.headroom),
        *own,
        ("{:.3g} rad/s² of roll or pitch", tilting, statics.authority[:2].min()),
        ("{:.3g} rad/s² of yaw", yawing, statics.authority[2]),
    ]
    found = [
        f"At {asked.argmax() * dt:.1f} s the path asks {airframe.name} for {what.format(asked.max())}; "
        f"its limit is {most:.3g}."
        for what, asked, most in limits
        if asked.max() > most
    ]
    if not statics.reach and turns.apply([0, 0, 1])[:, 2].min() < np.cos(IGNORED_TILT):
        found.append(
            f"The path has roll or pitch, and {airframe.name} cannot hold a tilt: it follows only the heading."
        )
    return found
