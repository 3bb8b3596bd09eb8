"""The exported C in a simulator that we did not write: python -m benchmarks.l2f_flight"""

import json
import tempfile
from pathlib import Path

import l2f
import numpy as np

import alula
from benchmarks.c_pilot import HOLD, CPilot
from benchmarks.mc_raptor import Module

DT, EIGHT = 0.01, 5.5  # s


class Simulator:
    """l2f's default Crazyflie."""

    def __init__(self, seed):
        self.device, self.rng, self.world, self.parameters = (
            l2f.Device(),
            l2f.Rng(),
            l2f.Environment(),
            l2f.Parameters(),
        )
        self.state, self._next = l2f.State(), l2f.State()
        l2f.initialize_rng(self.device, self.rng, seed)
        l2f.initialize_environment(self.device, self.world)
        l2f.sample_initial_parameters(self.device, self.world, self.parameters, self.rng)

    def restart(self):
        l2f.sample_initial_state(self.device, self.world, self.parameters, self.state, self.rng)

    def step(self, throttle):
        action = (2 * np.asarray(throttle) - 1).tolist()
        l2f.step(self.device, self.world, self.parameters, self.state, action, self._next, self.rng)
        self.state.assign(self._next)

    def body(self):
        state = self.state
        return np.concatenate([state.position, state.linear_velocity, state.orientation, state.angular_velocity])

    def airframe(self):
        """The simulator's own parameters, as an airframe."""
        model = json.loads(l2f.parameters_to_json(self.device, self.world, self.parameters))["dynamics"]
        spins = ("ccw" if torque[2] < 0 else "cw" for torque in model["rotor_torque_directions"])
        return alula.Airframe(
            name="l2f-crazyflie",
            mass=model["mass"],
            inertia=(1 / np.diag(model["J_inv"])).tolist(),
            motor={
                "thrust": model["rotor_thrust_coefficients"][0],
                "torque_ratio": model["rotor_torque_constants"][0],
                "lag": [model["rotor_time_constants_rising"][0], model["rotor_time_constants_falling"][0]],
            },
            rotor=[{"position": at, "spin": spin} for at, spin in zip(model["rotor_positions"], spins, strict=True)],
        )


def eight(time, lap=EIGHT):
    """2 × 1 m."""
    size, pace = np.array([1, 0.5, 0]), 2 * np.pi / lap * np.array([1, 2, 0])
    offset = size * np.sin(pace * time)
    return np.concatenate([offset, size * pace * np.cos(pace * time), -offset * pace**2, HOLD[9:]])


def fly(simulator, pilot, path, seconds):
    """The distance from the setpoint at each step, from one of l2f's sampled starts."""
    simulator.restart()
    pilot.reset()
    errors = []
    for step in range(round(seconds / DT)):
        body, setpoint = simulator.body(), path(step * DT)
        errors.append(np.linalg.norm(body[:3] - setpoint[:3]))
        simulator.step(pilot.step([*body, 0.0], setpoint)[1])
    return np.array(errors)


def score(pilot, starts=100, seed=0):
    """A start is recovered if it is within 10 cm for the last of 6 s. The eight's second and third laps count."""
    simulator = Simulator(seed)
    held = np.array([fly(simulator, pilot, lambda _: HOLD, 6.0)[-100:] for _ in range(starts)])
    laps = np.array([fly(simulator, pilot, eight, 3 * EIGHT)[round(EIGHT / DT) :] for _ in range(starts // 10)])
    return {"recovered": int((held.max(axis=1) < 0.1).sum()), "hold": held.mean(), "eight": np.sqrt(np.mean(laps**2))}


def main():
    import foundation_policy

    alula.configure()
    with tempfile.TemporaryDirectory() as scratch:
        pilots = {"RAPTOR": Module(foundation_policy.Raptor())}
        for name, interface, settings in [
            ("geometric", "residual", {"updates": 0}),
            ("gains alone", "residual", {"bound": 0}),
            ("residual", "residual", {}),
            ("motors", "motors", {}),
        ]:
            folder = Path(scratch, name)
            run = alula.train("pose", Simulator(0).airframe(), interface=interface, settings=settings, out=folder)
            run.export("c", folder)
            pilots[name] = CPilot(folder)
        print("| Pilot | Starts recovered | Hold, cm | Figure-eight RMS, cm |\n|---|---|---|---|")
        for name, pilot in pilots.items():
            result = score(pilot, seed=1)
            print(f"| {name} | {result['recovered']} | {100 * result['hold']:.2f} | {100 * result['eight']:.2f} |")


if __name__ == "__main__":
    main()
