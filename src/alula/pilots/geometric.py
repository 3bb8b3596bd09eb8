"""The classical baseline: a geometric controller with a disturbance observer and control allocation."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from alula.airframes.schema import GRAVITY, Airframe
from alula.airframes.statics import analyse
from alula.core.spatial import ZERO, Scalar, Vec, at_most, clip, select
from alula.physics.flight import Command
from alula.pilots.actuators import Acceleration, Actuators, Drive
from alula.pilots.allocation import Allocator
from alula.pilots.gains import Gains
from alula.pilots.grounding import Grounding
from alula.pilots.handling import Handling
from alula.pilots.loops import lean, level_drag, orient, position_loop, within_reach
from alula.pilots.observer import Observer
from alula.pilots.pilot import Setpoint
from alula.sensors.estimate import Estimate

IDLE = 0.4  # of hover throttle, while waiting on the ground
MOST_TILTING, MOST_YAWING = 1.2, 0.9  # of the authority in hover; roll and pitch may borrow from the lift
MOST_JERK = 30.0  # m/s³; a step in the setpoint's acceleration is not one to anticipate


class Memory(NamedTuple):
    observer: Observer
    grounding: Grounding
    acceleration: Vec  # the setpoint's, a step ago
    spools: tuple[Scalar, ...]
    targets: tuple[Scalar, ...]


class Errors(NamedTuple):
    """In the thrust frame. All are zero in steady flight on the setpoint."""

    position: Vec
    velocity: Vec
    force: Vec
    attitude: Vec
    rates: Vec
    angular_acceleration: Vec
    jerk: Vec


class Plan(NamedTuple):
    """What the loops ask for, before it is allocated."""

    wanted: Acceleration
    errors: Errors
    up: Vec
    rates: Vec
    drives: list[Drive]
    memory: Memory


class Geometric(NamedTuple):
    handling: Handling
    gains: Gains
    actuators: Actuators
    allocator: Allocator

    @staticmethod
    def of(airframe: Airframe, dt: float) -> Geometric:
        statics = analyse(airframe)
        handling = Handling.of(airframe, statics, dt)
        allocator = Allocator.of(airframe, statics)
        return Geometric(handling, Gains.of(handling), Actuators.of(airframe, statics, dt), allocator)

    def tuned(self, tuning: Array) -> Geometric:
        return self._replace(gains=self.gains.tuned(tuning))

    def reset(self) -> Memory:
        return Memory(Observer(), Grounding(), ZERO, *self.actuators.hovering())

    def coast(self, memory: Memory) -> tuple[Memory, Command]:
        """Hover throttle, with the joints where they are."""
        memory = memory._replace(observer=memory.observer._replace(running=0.0), spools=self.actuators.hover)
        return memory, Command(memory.spools, memory.targets)

    def plan(self, memory: Memory, estimate: Estimate, setpoint: Setpoint) -> Plan:
        handling, gains, grounding = self.handling, self.gains, memory.grounding
        if mount := handling.mount:
            estimate = estimate._replace(attitude=estimate.attitude @ mount, rates=mount.unrotate(estimate.rates))
        attitude, up = estimate.attitude, estimate.attitude.up()

        targets = select(memory.observer.running > 0, memory.targets, estimate.joints)
        drives = self.actuators.predict(memory.spools, targets, estimate)
        made = self.actuators.acceleration(drives)
        linear = attitude.rotate(made.linear).raised(-GRAVITY) - level_drag(estimate.velocity, gains)
        observer = memory.observer.update(estimate, made._replace(linear=linear), grounding, gains, handling)
        push, twist = observer.disturbance

        jerk = (setpoint.acceleration - memory.acceleration) * (memory.observer.running / handling.dt)
        jerk = jerk.limit(MOST_JERK)
        translation = position_loop(estimate, setpoint, jerk, push.raised(grounding.ease(up)), gains, handling)
        miss, slip, force, jerk = map(attitude.unrotate, (*translation, jerk))
        if handling.reach is None:
            rotation = lean(attitude, setpoint, force, jerk, gains, handling)
        else:
            rotation = orient(attitude, setpoint, translation.force, handling.reach, gains, handling)
            force = within_reach(force, handling.reach)

        angular = made.angular + twist
        rate_error = rotation.rates - estimate.rates - angular * gains.foresight
        # Levelling on a slope would start the vehicle rocking.
        angle, rate_error = select(grounding.perched(up), (ZERO, ZERO), (rotation.angle, rate_error))
        torque = rate_error * Vec(gains.tilt_rate, gains.tilt_rate, gains.yaw_rate) - twist

        errors = Errors(miss, slip, force - made.linear, angle, rate_error, angular, jerk)
        grounding = grounding.update(estimate, setpoint, rotation.rates, gains, handling)
        memory = Memory(observer, grounding, setpoint.acceleration, memory.spools, targets)
        return Plan(Acceleration(force, torque), errors, up, estimate.rates, drives, memory)

    def act(self, plan: Plan, wanted: Acceleration) -> tuple[Memory, Command]:
        """Allocate the plan's acceleration, or a corrected one."""
        roll, pitch, yaw = self.handling.authority
        torque, most_yaw = wanted.angular.limit_level(MOST_TILTING * at_most(roll, pitch)), MOST_YAWING * yaw
        wanted = Acceleration(wanted.linear, Vec(torque.x, torque.y, clip(torque.z, -most_yaw, most_yaw)))
        thrusts, targets = self.allocator.allocate(wanted, self.actuators.joints, plan.drives, plan.memory.targets)
        share = 1 - jnp.exp(-self.gains.spool * self.handling.dt)
        return self.send(plan, Command(self.actuators.throttle(plan.drives, thrusts, share), targets))

    def send(self, plan: Plan, command: Command) -> tuple[Memory, Command]:
        """The last stage of any interface: idle on the ground, and tell the rotor model what was sent."""
        throttle, joints = self.actuators.hovering()
        command = select(plan.memory.grounding.seated, Command(tuple(IDLE * u for u in throttle), joints), command)
        spools = self.actuators.spin(plan.drives, command.throttle)
        return plan.memory._replace(spools=spools, targets=command.joints), command
