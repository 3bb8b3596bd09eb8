"""How racing is practised: the costs that a gradient can follow, and starts from anywhere on the line."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from alula.airframes.schema import GRAVITY
from alula.core.chance import Dice
from alula.core.settings import NonNegative, Positive, Settings
from alula.core.spatial import UP, Quat, Scalar, Vec, at_least, total
from alula.core.trig import arctan2
from alula.physics.body import Body
from alula.pilots.perception.race.line import Line, Point, PointMass
from alula.pilots.perception.race.openings import crossing, frame_distance, rooms
from alula.pilots.perception.race.racing import SPOOLING
from alula.sensors.shapes import Gates
from alula.tasks.perception.race.sight import Sight

LEEWAY = 0.5  # m from the line that cost nothing
ATTEMPT = 1.0  # m beyond a gate's size, within which a crossing of its plane is taken as meant for it


class RaceRewards(Settings):
    """A second of progress along the line earns 1, and these are costs in the same unit."""

    gate: NonNegative = 4.0
    """For each metre of room that is lacking at a gate."""
    margin: NonNegative = 0.08
    """Room beyond the vehicle's radius, in m, at which that cost has half its slope. More is safer and slower."""
    softness: Positive = 0.035
    """Metres over which it sets in."""
    frame: NonNegative = 60.0
    """The same for each second near any gate's frame, with no margin."""
    ground: NonNegative = 10.0
    """The same for each second near the ground."""
    straying: NonNegative = 0.3
    """For each second and square metre, beyond 0.5 m from the line."""
    effort: NonNegative = 0.01
    """For each second of the network's largest correction."""
    gaze: NonNegative = 0.1
    """For each second that the camera points at right angles to the next gate."""


class Costs(NamedTuple):
    weights: dict[str, Scalar]  # by the keys of `RaceRewards`
    line: Line
    frames: Gates
    radius: Scalar

    def of(
        self, before: Body, body: Body, phase: Scalar, strayed: Array, action: Array, sight: Sight | None, dt: Scalar
    ) -> dict[str, Scalar]:
        """Of a step, as rewards for each second."""
        gate = self.line.gate_nearest(phase)
        crossed, share, place = crossing(gate, before.position, body.position)
        velocity = gate.attitude.unrotate(before.velocity + (body.velocity - before.velocity) * share)
        attempt = crossed & (place.norm() < at_least(gate.width, gate.height) + ATTEMPT)
        # The tube round a frame is wider than the frame, so it needs no margin.
        frames = frame_distance(self.frames, body.position) + self.weights["margin"]
        costs = {
            "gate": jnp.where(attempt, total(map(self._lacking, rooms(gate, place, velocity))) / dt, 0.0),
            "frame": self._lacking(frames).sum(),
            "ground": self._lacking(body.position.z),
            "straying": jnp.square(at_least(strayed - LEEWAY, 0.0)),
            "effort": jnp.square(action[1:]).sum(),
        }
        if sight:
            way = self.line.gate_ahead(phase)[0].centre - lax.stop_gradient(body.position)
            seen = (body.attitude @ sight.camera.mount).unrotate(way)
            costs["gaze"] = 1 - seen.x / seen.norm(1.0)
        return {name: -self.weights[name] * cost for name, cost in costs.items()}

    def _lacking(self, room: Scalar) -> Array:
        softness = self.weights["softness"]
        return softness * jax.nn.softplus((self.radius + self.weights["margin"] - room) / softness)


def under_way(vehicle: PointMass, point: Point, way: Vec, dice: Dice) -> Body:
    """Near a point of the line, with the nose about along the `way`."""
    force = vehicle.force(point)
    tilt, axis = force.tilt()
    lean = Quat.about(axis, tilt)
    way = lean.unrotate(way)
    attitude = lean @ Quat.about(UP, arctan2(way.y, way.x) + dice.uniform())
    rates = attitude.unrotate(force.cross(point.jerk) * (1 / force.dot(force))).limit(vehicle.turn_rate)
    # The rotors start as in hover, so it is given the speed that it will lose while they spin up.
    velocity = point.velocity + (force - force.unit() * GRAVITY) * (1 / (SPOOLING * vehicle.turn_rate))
    return Body(point.position + dice.cube() * 0.1, velocity * dice.factor(0.03), attitude, rates)
