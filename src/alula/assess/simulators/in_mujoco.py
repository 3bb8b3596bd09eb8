"""Vehicles in MuJoCo, which has their bodies, joints, servos and contacts. Rotors and air act on them as forces."""

from math import ceil

import numpy as np

from alula.assess.simulators import air
from alula.assess.simulators.bodies import assemble
from alula.assess.simulators.fleet import Fleet, Outside, Start, Vehicles, Wire
from alula.assess.simulators.powertrain import Powertrain

LONGEST_SUBSTEP = 0.005  # s
SERVO_PHASE = 0.5  # rad of a servo's natural frequency in a substep, at most


class MujocoFleet(Fleet):
    def __init__(self, vehicles: Vehicles, start: Start, dt: float) -> None:
        quickest = vehicles.servo["natural_frequency"].max() if vehicles.servo else 1.0
        substeps = ceil(dt / min(LONGEST_SUBSTEP, SERVO_PHASE / quickest) - 1e-3)
        self._vehicles, self._dt, self._batch = vehicles, dt, assemble(vehicles, dt / substeps)
        self._wire = Wire(start, vehicles.latency, dt, substeps)
        self._powertrain = Powertrain(vehicles, start, dt / substeps)
        self._speeds: np.ndarray | None = None  # of the rotors, a step ago

        batch, (position, velocity, attitude, rates) = self._batch, np.hsplit(start.body, [3, 6, 10])
        buried = np.maximum(vehicles.gear[:, 1:] - (position * vehicles.ground).sum(axis=1, keepdims=True), 0)
        self._qpos, self._qvel, self._applied = batch.qpos, batch.qvel, batch.qfrc_applied
        self._qpos[:] = np.hstack([position + buried * vehicles.ground, attitude, start.joints])
        self._qvel[:, :6] = np.hstack([velocity, rates])
        self._sites = [batch.model.site(f"rotor{index}").id for index in range(start.spools.shape[1])]
        self._turn = batch.body("hull").xmat.reshape(-1, 3, 3)
        self._hubs, self._hub_turns = batch.site_xpos, batch.site_xmat
        batch.forward()

    def step(self, commands: np.ndarray, outside: Outside, flying: np.ndarray) -> None:
        vehicles, controls = self._vehicles, self._wire.carry(commands)
        thrusts, targets = np.split(controls, [len(self._sites)], axis=2)
        thrusts[:] = self._powertrain.run(thrusts) * outside.strengths[:, None]
        speeds = np.sqrt(np.maximum(thrusts.mean(axis=1), 0) / vehicles.hover_thrust[:, None])
        self._powertrain.draw(speeds, self._dt)
        heights = (self._hubs @ vehicles.ground[..., None])[:, self._sites, 0]
        thrusts *= air.cushion(vehicles.radii, heights)[:, None]
        if vehicles.servo:
            targets.clip(vehicles.servo["low"][:, None, None], vehicles.servo["high"][:, None, None], out=targets)
        self._qvel[:, 3:6] += outside.kick
        self._applied[:, :3] = outside.force
        if vehicles.aero:
            self._blow(outside.wind, speeds)
        self._batch.rollout(controls.shape[1], controls[flying], record=(), ids=flying)

    def _blow(self, wind: np.ndarray, speeds: np.ndarray) -> None:
        vehicles, turn, rates = self._vehicles, self._turn, self._qvel[:, 3:6]
        airspeed, discs = ((self._qvel[:, None, :3] - wind[:, None]) @ turn)[:, 0], vehicles.axes
        if vehicles.hinges and vehicles.aero.keys() & {"rotor_drag", "flapping", "rotor_momentum"}:
            discs = (self._hub_turns[:, self._sites].reshape(*discs.shape, 3) @ discs[..., None])[..., 0] @ turn
        force, torque = air.drag(vehicles.aero, airspeed, rates, discs, speeds)
        if "rotor_momentum" in vehicles.aero:
            in_hover = -np.sign(vehicles.reactions) * vehicles.aero["rotor_momentum"][:, None]
            growth = 0.0 if self._speeds is None else (speeds - self._speeds) / self._dt
            torque += air.flywheels(in_hover * speeds, in_hover * growth, rates, discs)
            self._speeds = speeds
        # A free joint takes its force in the world frame, and its torque in the body's.
        self._applied[:, :3] += (turn @ force[..., None])[..., 0]
        self._applied[:, 3:6] = torque

    def state(self) -> np.ndarray:
        qpos, qvel, powertrain = self._qpos, self._qvel, self._powertrain
        body = qpos[:, :3], qvel[:, :3], qpos[:, 3:7], qvel[:, 3:6]
        return np.concatenate([*body, powertrain.spools, qpos[:, 7:], powertrain.voltage[:, None]], axis=1)
