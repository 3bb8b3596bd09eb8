"""The functions that every target is written from, over plain vectors in the order of the C structs."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from alula.airframes.schema import Airframe
from alula.airframes.statics import analyse
from alula.core.spatial import Quat, Vec, at_least
from alula.export.program import Program
from alula.export.tracing import trace
from alula.pilots.actuators import Actuators
from alula.pilots.pilot import Pilot, Setpoint
from alula.sensors.estimate import Estimate

SETPOINT = {"position": 3, "velocity": 3, "acceleration": 3, "attitude": 4, "rates": 3}


def state_fields(airframe: Airframe) -> dict[str, int]:
    return {"position": 3, "velocity": 3, "attitude": 4, "rates": 3, "joints": airframe.joints, "voltage": 1}


def fresh_memory(pilot: Pilot) -> np.ndarray:
    return np.concatenate([np.zeros(0), *map(np.ravel, jax.tree.leaves(pilot.reset()))]).astype(np.float32)


def trace_step(pilot: Pilot, airframe: Airframe) -> Program:
    """From `memory`, `state` and `setpoint` to the next `memory`, `throttle`, `joints` and `status`."""
    leaves, structure = jax.tree.flatten(pilot.reset())

    def step(memory: Array, state: Array, setpoint: Array) -> dict[str, Any]:
        values = iter(jnp.unstack(memory))
        kept = [
            jnp.stack([next(values) for _ in leaf.flat]).reshape(leaf.shape) if leaf.shape else next(values)
            for leaf in leaves
        ]
        after, command, sound = pilot.step(
            jax.tree.unflatten(structure, kept), _estimate(state, airframe), Setpoint(**_fields(setpoint, SETPOINT))
        )
        return {"memory": after, **command._asdict(), "status": ~sound}

    inputs = {"memory": len(fresh_memory(pilot)), "state": sum(state_fields(airframe).values())}
    return trace(step, inputs | {"setpoint": sum(SETPOINT.values())})


def trace_thrust(airframe: Airframe) -> Program:
    """From `throttle` and `voltage` to the `thrust` in newtons at which each rotor would settle."""
    actuators = Actuators.of(airframe, analyse(airframe), dt=1.0)  # no step's length enters a settled thrust

    def thrust(throttle: Array, voltage: Array) -> dict[str, Any]:
        _, joints = actuators.hovering()
        blank = Estimate._make([None] * len(Estimate._fields))
        drives = actuators.predict(jnp.unstack(throttle), joints, blank._replace(joints=joints, voltage=voltage[0]))
        return {"thrust": [at_least(drive.thrust, 0.0) for drive in drives]}

    return trace(thrust, {"throttle": len(airframe.rotor), "voltage": 1})


def _estimate(state: Array, airframe: Airframe) -> Estimate:
    return Estimate(**_fields(state, state_fields(airframe)))


def _fields(vector: Array, sizes: dict[str, int]) -> dict[str, Any]:
    values = iter(jnp.unstack(vector))
    kinds = {
        "attitude": lambda w, *axis: Quat(w, Vec(*axis)),
        "joints": lambda *angles: angles,
        "voltage": lambda volts: volts,
    }
    return {name: kinds.get(name, Vec)(*(next(values) for _ in range(size))) for name, size in sizes.items()}
