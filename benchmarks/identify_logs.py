"""Flight logs with a known answer, from a simulator that shares no dynamics with Alula's.

It integrates by Runge-Kutta at 500 Hz, under a controller that sees the same noisy state as the log holds.
"""

import numpy as np
from numpy.polynomial.polynomial import polyval

from alula.airframes.schema import GRAVITY, unit
from alula.airframes.statics import analyse

RATE, SUBSTEPS = 100, 5
NOISE = np.array([0.002, 0.02, 0.005, 0.02, 0.005])  # m, m/s, rad, rad/s, and rad of a joint
UP = np.array([0.0, 0.0, 1.0])
NEXT, LAST = [1, 2, 0], [2, 0, 1]


def cross(a, b):
    return a[..., NEXT] * b[..., LAST] - a[..., LAST] * b[..., NEXT]


def rotate(q, v):
    twice = 2 * cross(q[..., 1:], v)
    return v + q[..., :1] * twice + cross(q[..., 1:], twice)


def unrotate(q, v):
    return rotate(q * [1, -1, -1, -1], v)


def turning(q, rates):
    return np.concatenate([-(q[:, 1:] * rates).sum(1, keepdims=True), q[:, :1] * rates + cross(q[:, 1:], rates)], 1) / 2


class Simulator:
    """Several flights of one airframe at once. Its battery, if it has one, stays at the reference voltage."""

    def __init__(self, airframe):
        rotors = airframe.rotors
        self.airframe, self.count, self.inertia = airframe, len(rotors), airframe.inertia_matrix
        self.inverse = np.linalg.inv(self.inertia)
        self.curves, self.lags = np.array([r.thrust for r in rotors]).T, np.array([r.lag for r in rotors]).T
        self.places, self.axes = np.array([r.position for r in rotors]), np.array([unit(r.axis) for r in rotors])
        self.reactions = np.array([[r.reaction] for r in rotors])
        self.across = cross(np.array([unit(r.tilt_axis) for r in rotors]), self.axes) if airframe.joints else None
        self.mix, self.grid = analyse(airframe).mix, np.linspace(0, 1, 200)
        self.thrusts = polyval(self.grid, self.curves.mean(axis=1))
        self.cuts = np.cumsum([3, 3, 4, 3, self.count, airframe.joints])

    def parts(self, state):
        return [state[:, a:b] for a, b in zip([0, *self.cuts], [*self.cuts, None], strict=True)]

    def slope(self, state, command):
        frame, aero, servo = self.airframe, self.airframe.aero, self.airframe.servo
        _, velocity, q, rates, spools, angles, speeds = self.parts(state)
        thrust, directions = polyval(spools, self.curves, tensor=False)[..., None], self.axes
        moving = accelerating = angles
        if frame.joints:
            directions = self.axes * np.cos(angles)[..., None] + self.across * np.sin(angles)[..., None]
            pace, moving = servo.natural_frequency, speeds.clip(-servo.rate_limit, servo.rate_limit)
            accelerating = pace**2 * (command[:, self.count :] - angles) - 2 * servo.damping * pace * speeds
        forces, air = thrust * directions, unrotate(q, velocity)
        force = forces.sum(1) - air * (frame.drag or 0)
        torque = (cross(self.places, forces) + self.reactions * forces).sum(1) - cross(rates, rates @ self.inertia)
        if aero:
            discs = (directions * np.sqrt(thrust.clip(0) * self.count / (frame.mass * GRAVITY))).sum(1)
            torque += cross(air, discs) * (aero.flapping or 0) - rates * (aero.rate_damping or 0)
        gap = command[:, : self.count] - spools
        acceleration = rotate(q, force) / frame.mass - GRAVITY * UP
        spooling = gap / np.where(gap > 0, *self.lags)
        return np.hstack(
            [velocity, acceleration, turning(q, rates), torque @ self.inverse, spooling, moving, accelerating]
        )

    def step(self, state, command, dt):
        a = self.slope(state, command)
        b = self.slope(state + a * dt / 2, command)
        state = state + (a + 4 * b + self.slope(state + (2 * b - a) * dt, command)) * dt / 6
        state[:, 6:10] /= np.linalg.norm(state[:, 6:10], axis=1, keepdims=True)
        if servo := self.airframe.servo:
            state[:, self.cuts[-1] :] = state[:, self.cuts[-1] :].clip(-servo.rate_limit, servo.rate_limit)
        return state

    def control(self, position, velocity, q, rates, goal, dither):
        """Towards a goal of position and heading, at a pace that the lags allow."""
        pace = 0.3 / (self.lags.max() + self.airframe.latency + 0.02)
        pull = (pace / 3) ** 2 * (goal[:, :3] - position) - 0.5 * pace * velocity
        wanted = unrotate(q, pull.clip(-5, 5) + GRAVITY * UP)
        nose = unrotate(q, np.stack([np.cos(goal[:, 3]), np.sin(goal[:, 3]), 0 * goal[:, 3]], 1))
        turn = (
            cross(UP, wanted / np.linalg.norm(wanted, axis=1, keepdims=True))
            + 0.3 * nose[:, 1:2] * UP
            + 0.3 * dither[:, :3]
        )
        spin = (2 * pace**2 * turn - 2.5 * pace * rates) * [1, 1, 0.5]
        shares = np.hstack([wanted * [0.3, 0.3, 1] + dither[:, 3:] * [1.5, 1.5, 1], spin]) @ self.mix.T
        along, across = shares[:, : self.count], shares[:, self.count :]
        return np.hstack([np.interp(along, self.thrusts, self.grid), np.arctan2(across, along[:, : across.shape[1]])])


def fly_logs(airframe, seconds, flights, seed, vigour=1.0):
    """The columns of each flight's plain log. Goals jump every second or so, and the demands are dithered."""
    rng, simulator, count, joints = (
        np.random.default_rng(seed),
        Simulator(airframe),
        len(airframe.rotor),
        airframe.joints,
    )
    state = np.zeros((flights, 13 + count + 2 * joints))
    state[:, 6], state[:, 13 : 13 + count] = (
        1,
        np.interp(airframe.mass * GRAVITY / count, simulator.thrusts, simulator.grid),
    )
    delay = round(airframe.latency * RATE * SUBSTEPS)
    sent, rows = [state[:, 13 : 13 + count + joints].copy()] * delay, []
    for tick in range(round(seconds * RATE)):
        if tick % 130 == 0:
            goal = vigour * rng.uniform(-1.5, 1.5, (flights, 4))
        if tick % 17 == 0:
            dither = vigour * rng.normal(size=(flights, 6))
        position, velocity, q, rates, _, angles, _ = simulator.parts(state)
        noise = [
            rng.normal(0, size, part.shape)
            for size, part in zip(NOISE, (position, position, position, rates, angles), strict=True)
        ]
        q = q + turning(q, noise[2])
        seen = position + noise[0], velocity + noise[1], q / np.linalg.norm(q, axis=1, keepdims=True), rates + noise[3]
        command = simulator.control(*seen, goal, dither)
        rows.append(np.hstack([np.full((flights, 1), tick / RATE), *seen, command, angles + noise[4]]))
        for _ in range(SUBSTEPS):
            sent.append(command)
            state = simulator.step(state, sent.pop(0), 1 / RATE / SUBSTEPS)
    names = ["t", "x", "y", "z", "vx", "vy", "vz", "qw", "qx", "qy", "qz", "wx", "wy", "wz"]
    names += [f"u{n + 1}" for n in range(count)] + [f"j{n + 1}{kind}" for kind in ("_cmd", "") for n in range(joints)]
    return [dict(zip(names, flight, strict=True)) for flight in np.transpose(rows, (1, 2, 0))]


def save_log(columns, path):
    np.savetxt(path, np.transpose(list(columns.values())), "%.6f", ",", header=",".join(columns), comments="")
    return path
