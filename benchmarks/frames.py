"""Random plausible airframes: 30 g to 25 kg, 4 to 8 rotors, asymmetric, and some with tilt joints."""

import numpy as np

from alula.airframes.schema import GRAVITY


def random_frame(seed):
    """An airframe table. No draw is ever rejected."""
    rng = np.random.default_rng(seed)

    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    mass, count, thrust_ratio = between(0.03, 25), int(rng.integers(4, 9)), between(1.5, 5)
    arm = 0.19 * mass**0.42 * rng.uniform(0.75, 1.3)
    x, y, z = mass * arm**2 * between(0.06, 0.2) * rng.uniform([0.7, 0.7, 0.05], [1.3, 1.3, 0.3])
    idle, linear = rng.uniform(0, 0.03), rng.uniform(0, 0.4)
    rise = between(0.005, 0.15)
    frame = {
        "name": f"random-{seed}",
        "mass": mass,
        "inertia": [y + z, x + z, x + y],
        "latency": rng.uniform(0, 0.03),
        "motor": {
            "thrust": [thrust_ratio * mass * GRAVITY / count * c for c in (idle, linear, 1 - idle - linear)],
            "torque_ratio": arm * between(0.04, 0.16),
            "lag": [rise, min(0.15, rise * rng.choice([1, rng.uniform(1, 3)]))],
        },
        "rotor": [],
    }
    if rng.random() < 0.5:
        frame["drag"] = (mass * rng.uniform(0.05, 0.5) * rng.uniform(0.8, 1.2, 3)).tolist()
    tilting = rng.choice([0, 1, 2], p=[0.6, 0.3, 0.1])  # no rotor, every rotor, or every second one
    if tilting:
        travel = float(rng.choice([0.6, 0.8, 1.57, 3.14, 3.93]))
        frame["servo"] = {
            "natural_frequency": between(20, 70),
            "damping": rng.uniform(0.6, 1.1),
            "rate_limit": between(4, 12),
            "range": [-travel, travel],
        }
    stretch, centre = rng.uniform(0.85, 1.15), rng.uniform(-0.04, 0.04, 2)
    for index in range(count):
        angle = 2 * np.pi * (index + 0.5) / count + rng.uniform(-0.08, 0.08)
        outward = np.array([np.cos(angle), np.sin(angle)])
        position = arm * (outward * [stretch, 1 / stretch] * rng.uniform(0.93, 1.07) - centre)
        rotor = {"position": [*position.tolist(), arm * rng.uniform(0, 0.15)], "spin": ["ccw", "cw"][index % 2]}
        if tilting and index % tilting == 0:
            rotor["tilt_axis"] = [*outward.tolist(), 0.0]
        frame["rotor"].append(rotor)
    return frame
