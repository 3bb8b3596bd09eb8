"""A family of multirotors: one layout of rotors, at every size, power and quickness."""

from __future__ import annotations

from functools import lru_cache
from typing import Annotated, NamedTuple

import jax
import numpy as np
from pydantic import AfterValidator, Field, field_validator

from alula.airframes.schema import GRAVITY, Airframe
from alula.core.batch import tabled
from alula.core.settings import Positive, Settings
from alula.physics.vehicle import Vehicle
from alula.pilots.geometric import Geometric
from alula.pilots.pilot import Interface

LEAST_THRUST = 1.25


def _ascending(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("give the least first")
    return span


Span = Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]


class Family(Settings):
    """Each span is [least, most], and is drawn evenly in its logarithm."""

    size: int = Field(500, ge=0, le=10_000)
    """Vehicles to train on, and as many others to check on. With 0, the airframe alone is flown."""
    mass: Span = (0.03, 2.5)
    """kg; the arms and the inertia follow, with some scatter."""
    thrust: Span = (1.5, 5.0)
    """Over weight."""
    lag: Span = (0.02, 0.12)
    """Seconds, of a rotor that speeds up. It slows up to twice as gently."""
    latency: Span = (0.002, 0.02)
    """Seconds."""

    @field_validator("thrust")
    @classmethod
    def _lifts(cls, span: tuple[float, float]) -> tuple[float, float]:
        if span[0] < LEAST_THRUST:
            raise ValueError(f"under {LEAST_THRUST} times its weight, a vehicle has too little left to steer with")
        return span

    def draw(self, layout: Airframe, rng: np.random.Generator) -> Airframe:
        """A vehicle with the rotors of `layout`, in the same order and at much the same bearings."""

        def between(least: float, most: float) -> float:
            return float(np.exp(rng.uniform(np.log(least), np.log(most))))

        mass, rise, count = between(*self.mass), between(*self.lag), len(layout.rotor)
        arm = 0.19 * mass**0.42 * rng.uniform(0.75, 1.3)  # through the presets, from the Crazyflie to the X500
        x, y, z = mass * arm**2 * between(0.08, 0.3) * rng.uniform([0.8, 0.8, 0.05], [1.2, 1.2, 0.3])
        full, linear = between(*self.thrust) * mass * GRAVITY / count, rng.uniform(0, 0.4)
        stretch = np.exp(rng.uniform(-0.15, 0.15) * np.array([1, -1, 0])) * arm / layout.arm
        return Airframe.parse(
            {
                "name": f"{mass:.3g} kg",
                "mass": mass,
                "inertia": [y + z, x + z, x + y],
                "latency": between(*self.latency),
                "drag": [mass * rng.uniform(0.02, 0.5)] * 3,
                "motor": {
                    "thrust": [0.0, full * linear, full * (1 - linear)],
                    "torque_ratio": arm * between(0.05, 0.16),
                    "lag": [rise, rise * between(1, 2)],
                },
                "rotor": [{"position": (stretch * r.position).tolist(), "spin": r.spin} for r in layout.rotor],
            },
            "task.family",
        )

    def least_able(self, layout: Airframe) -> Airframe:
        """A vehicle at the heavy, weak and slow end of every span."""
        ends = {"mass": self.mass[1], "thrust": self.thrust[0], "lag": self.lag[1], "latency": self.latency[1]}
        corner = self.model_copy(update={name: (end, end) for name, end in ends.items()})
        return corner.draw(layout, np.random.default_rng(0))


class Member(NamedTuple):
    vehicle: Vehicle
    controller: Geometric  # sized for it


@lru_cache(4)
def members(family: Family, layout: Airframe, dt: float, seed: int) -> Member:
    """With a row for each."""
    rng = np.random.default_rng(seed)
    airframes = (family.draw(layout, rng) for _ in range(family.size))
    return tabled(*(Member(Vehicle.of(airframe, dt), Geometric.of(airframe, dt)) for airframe in airframes))


def sized(interface: Interface, controller: Geometric | None) -> Interface:
    """With a member's controller in place of any that it has."""

    def is_controller(part: object) -> bool:
        return isinstance(part, Geometric)

    if controller is None:
        return interface
    return jax.tree.map(lambda part: controller if is_controller(part) else part, interface, is_leaf=is_controller)
