"""Invented winged airframes that nothing was tuned on."""

import tomllib

from alula.airframes.files import PRESETS, parse_airframe


def conventional(name, mass, span, chord, inertia, thrust, pitch_speed, servo):
    """With two ailerons, two halves of an elevator, a rudder, and the derivatives of a light aircraft."""
    wing = {
        "area": span * chord,
        "span": span,
        "chord": chord,
        "lift": {"zero": 0.25, "alpha": 5.0, "q": 7.0},
        "drag": {"zero": 0.035, "induced": 0.055},
        "pitch": {"zero": 0.03, "alpha": -0.9, "q": -13.0},
        "side": {"beta": -0.4, "r": 0.2},
        "roll": {"beta": -0.08, "p": -0.48, "r": 0.12},
        "yaw": {"beta": 0.07, "p": -0.04, "r": -0.1},
        "stall": {"angle": 0.25, "pitch": -1.2},
    }
    surfaces = [{"roll": 0.1 * side, "yaw": -0.006 * side} for side in (1, -1)]
    surfaces += [*[{"lift": 0.15, "pitch": -0.5}] * 2, {"side": 0.15, "yaw": -0.06}]
    return {
        "name": name,
        "mass": mass,
        "inertia": inertia,
        "latency": 0.02,
        "wing": wing,
        "surface_servo": {"natural_frequency": servo, "damping": 0.8, "rate_limit": servo / 10, "range": [-0.4, 0.4]},
        "surface": surfaces,
        "motor": {"thrust": [0, 0, thrust], "pitch_speed": pitch_speed, "torque_ratio": 0.02, "lag": 0.1},
        "rotor": [{"position": [span / 4, 0, 0], "axis": [1, 0, 0], "spin": "cw"}],
    }


def quadplane():
    """Four fixed rotors lift it, and a fifth pushes."""
    table = conventional("quadplane", 12.0, 2.8, 0.33, [2.4, 1.9, 4.0], 70.0, 42.0, 40.0)
    lifting = tomllib.loads(PRESETS["tiltrotor"].read_text())["rotor"]
    table["rotor"] += [
        {"position": [1.5 * x for x in rotor["position"]], "spin": rotor["spin"], "thrust": [0, 0, 62.0]}
        | {"torque_ratio": 0.04}
        for rotor in lifting
    ]
    return table


FRAMES = {
    table["name"]: parse_airframe(table, table["name"])
    for table in (
        conventional("foam trainer", 0.6, 1.0, 0.17, [0.016, 0.02, 0.034], 5.0, 22.0, 60.0),
        conventional("surveyor", 25.0, 3.6, 0.4, [7.0, 6.0, 12.0], 120.0, 50.0, 30.0),
        quadplane(),
    )
}
