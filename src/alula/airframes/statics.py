"""What a layout of rotors can do at rest, and the refusal of one that cannot fly.

A rotor's force is linear in its *shares*: thrust along its axis and, if it tilts, thrust across it. The
shares are ordered as all rotors, then all joints.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from alula.airframes.schema import GRAVITY, Airframe, Rotor, unit
from alula.core.errors import InputError

LEAST_HEADROOM = 1.1  # lift over weight that leaves something to steer with
LEAST_REACH = 0.2  # rad: a frame that cannot hold this tilt flies by leaning, like any multirotor
LEAST_TRAVEL = 0.1  # rad each way: joints with less cannot steer, and are held at zero
LEAST_AUTHORITY = (0.5, 0.5, 0.02)  # rad/s² of roll, pitch and yaw


@dataclass(frozen=True)
class Statics:
    """In the thrust frame, whose z axis is the way that the rotors push in hover."""

    mount: np.ndarray | None  # quaternion from thrust frame to body frame, if they differ
    effect: np.ndarray  # from shares in N to linear and angular acceleration
    mix: np.ndarray  # its weighted inverse
    trim: np.ndarray  # the shares in hover
    headroom: float  # the most lift over weight, with no torque and an empty battery
    authority: np.ndarray  # rad/s² to spare about each axis in hover
    reach: float  # rad: the tilt that can be held in every direction; 0 for a frame that leans


def analyse(airframe: Airframe) -> Statics:
    """The airframe's statics, or an `InputError` that says why it cannot fly."""
    require_wingless(airframe)
    low, high = _thrust_range(airframe)
    _check_scale(airframe, low, high)
    effect, tilting, count = _effect(airframe), _tilting(airframe), len(airframe.rotor)
    travel = min(-airframe.servo.range[0], airframe.servo.range[1]) if airframe.servo else 0.0
    weights = np.concatenate([high, high[tilting] * (travel >= LEAST_TRAVEL)])

    mount, mix = None, _inverse(effect, weights)
    reach = _reach(mix, tilting, high, travel) if tilting and _solves(effect, mix) else 0.0
    if reach < LEAST_REACH:
        reach = 0.0
        mount, effect, mix = _leaning(effect, weights, count)

    trim = mix[:, 2] * GRAVITY
    load = _thrusts(trim, tilting)
    headroom = float(1 / (load / high).max())
    if headroom < LEAST_HEADROOM:
        raise InputError(
            f"too little thrust to hover: rotor[{(load / high).argmax() + 1}] would need {1 / headroom:.0%} of its "
            f"thrust to balance the frame, and {1 / LEAST_HEADROOM:.0%} is the limit; check mass, positions and spins"
        )
    along = np.minimum(load - low, high - load)
    across = np.minimum(load * np.tan(min(travel, 0.8)), np.sqrt(high**2 - load**2))[tilting]
    usage = np.abs(mix[:, 3:]) / np.maximum(np.concatenate([along, across]), 1e-9)[:, None]
    authority = 1 / _thrusts(usage, tilting).max(axis=0)
    for axis, has, needs in zip(("roll", "pitch", "yaw"), authority, LEAST_AUTHORITY, strict=True):
        if has < needs:
            raise InputError(
                f"{axis} is all but uncontrollable ({has:.2g} rad/s² to spare in hover); "
                "check the rotors' positions and spins, motor.torque_ratio and inertia"
            )
    return Statics(mount, effect, mix, trim, headroom, authority, reach)


def require_wingless(airframe: Airframe) -> None:
    if airframe.wing:
        raise InputError(f"{airframe.name} has a wing, and this is for multirotors; wings fly attitude and transition")


def hover_mix(airframe: Airframe) -> np.ndarray:
    """A winged airframe's shares, for a unit of acceleration forward, up, and about each axis."""
    high, tilting, effect = _thrust_range(airframe)[1], _tilting(airframe), _effect(airframe)[[0, 2, 3, 4, 5]]
    mix = _inverse(effect, np.concatenate([high, high[tilting]]))
    load = _thrusts(mix[:, 1] * GRAVITY, tilting) / high
    if not _solves(effect, mix) or load.min() < -0.01:
        raise InputError(f"{airframe.name} cannot hover: its rotors must lift, and turn it every way; try tiltrotor")
    if load.max() > 1 / LEAST_HEADROOM:
        raise InputError(
            f"too little thrust to hover: rotor[{load.argmax() + 1}] would need {load.max():.0%} of its own"
        )
    return mix


def _tilting(airframe: Airframe) -> list[int]:
    return [index for index, rotor in enumerate(airframe.rotor) if rotor.tilt_axis]


def _effect(airframe: Airframe) -> np.ndarray:
    rotors = airframe.rotors
    columns = [_column(airframe, rotor, unit(rotor.axis)) for rotor in rotors]
    columns += [_column(airframe, r, np.cross(unit(r.tilt_axis), unit(r.axis))) for r in rotors if r.tilt_axis]
    return np.array(columns).T


def _thrust_range(airframe: Airframe) -> tuple[np.ndarray, np.ndarray]:
    """Each rotor's least and most thrust, on an empty battery that sags as in hover."""
    pack = airframe.battery
    excess = pack.empty - pack.resistance * pack.hover_current - pack.reference if pack else 0.0
    curves = [polynomial.polyval(excess, airframe.thrust_table(rotor)) for rotor in airframe.rotors]
    return np.array([max(curve[0], 0) for curve in curves]), np.array([curve.sum() for curve in curves])


def _check_scale(airframe: Airframe, low: np.ndarray, high: np.ndarray) -> None:
    """Catch values in the wrong unit by how they compare with each other."""
    mass, weight = airframe.mass, airframe.mass * GRAVITY
    ratio = high.sum() / weight
    if 1 < 1000 * ratio < 40:
        raise InputError(f"mass: {mass:g} kg is far more than the rotors lift; if that is grams, write {mass / 1000:g}")
    if ratio < LEAST_HEADROOM or high.min() <= 0:
        raise InputError(
            f"too little thrust to hover: {high.sum():.3g} N at full throttle"
            f"{' on an empty battery' if airframe.battery else ''}, for a weight of {weight:.3g} N; "
            f"it takes {LEAST_HEADROOM} times the weight, so check mass (kg) and motor.thrust (N for each rotor)"
        )
    if ratio > 40:
        raise InputError(f"motor.thrust: {ratio:.0f} times the weight is not plausible; give newtons, not grams")
    if low.sum() > 0.8 * weight:
        raise InputError("motor.thrust: zero throttle all but lifts the vehicle; give ascending powers, 1, u, u², …")
    moments = np.linalg.eigvalsh(airframe.inertia_matrix)
    gyration = np.sqrt(moments.mean() / mass)
    if not 0.05 * airframe.arm < gyration < 4 * airframe.arm:
        raise InputError(
            f"inertia: it puts the mass {gyration:.2g} m from the centre, with the rotors at {airframe.arm:.2g} m; "
            "give inertia in kg·m² and positions in m"
        )
    aero = airframe.aero
    slowing = {
        "drag": max(airframe.drag or [0]) / mass,
        "aero.rotor_drag": ((aero and aero.rotor_drag) or 0) * len(low) / mass,
        "aero.body_drag": max((aero and aero.body_drag) or [0]) * 10 / mass,
        "aero.rate_damping": max(np.divide((aero and aero.rate_damping) or 0, np.diag(airframe.inertia_matrix))),
    }
    for key, rate in slowing.items():
        if rate > 40:
            raise InputError(f"{key}: it would stop the vehicle in {1 / rate:.1g} s; check its unit")


def _column(airframe: Airframe, rotor: Rotor, direction: np.ndarray) -> np.ndarray:
    torque = np.cross(rotor.position, direction) + direction * rotor.reaction
    return np.concatenate([direction / airframe.mass, np.linalg.solve(airframe.inertia_matrix, torque)])


def _inverse(effect: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The least-squares mix, in which stronger rotors take larger shares and zero weights take none."""
    root = np.sqrt(weights)
    size = np.linalg.norm(effect * root, axis=1)
    scale = np.where(size > 1e-7 * size.max(), 1 / np.maximum(size, 1e-30), 0.0)
    return root[:, None] * np.linalg.pinv(effect * root * scale[:, None], rcond=1e-4) * scale


def _solves(effect: np.ndarray, mix: np.ndarray) -> bool:
    return bool(np.allclose(np.diag(effect @ mix), 1, atol=1e-3))


def _thrusts(shares: np.ndarray, tilting: list[int]) -> np.ndarray:
    count = len(shares) - len(tilting)
    thrusts = shares[:count].copy()
    thrusts[tilting] = np.hypot(thrusts[tilting], shares[count:])
    return thrusts


def _reach(mix: np.ndarray, tilting: list[int], high: np.ndarray, travel: float) -> float:
    """The widest cone of body directions in which the rotors can carry the weight with some to spare."""
    bearings, reach = np.linspace(0, 2 * np.pi, 48, endpoint=False), 0.0
    hover = (_thrusts(mix[:, 2] * GRAVITY, tilting) / high).max()
    for tilt in np.linspace(0, np.pi, 181):
        force = [np.sin(tilt) * np.cos(bearings), np.sin(tilt) * np.sin(bearings), np.full(48, np.cos(tilt))]
        shares = mix[:, :3] @ force * GRAVITY
        load = _thrusts(shares, tilting) / high[:, None]
        angles = np.abs(np.arctan2(shares[len(high) :], shares[tilting]))
        if load.min() < 0 or load.max() > 1 - 0.25 * (1 - hover) or angles.max() > 0.9 * travel:
            break
        reach = float(tilt)
    return reach


def _leaning(effect: np.ndarray, weights: np.ndarray, count: int) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """Mount, effect and mix of a frame that commands only thrust along one direction, and torque."""
    weights = weights.copy()
    while True:
        # Hover along the direction in which an even push, less its torque, goes.
        even = np.where(np.arange(len(weights)) < count, weights, 0)
        if (effect[2, :count] > 0.5 * np.linalg.norm(effect[:3, :count], axis=0)).any():
            even = even * np.maximum(effect[2], 0) / np.abs(effect[2]).max()  # pushers do not lift
        up = effect[:3] @ (even - _inverse(effect[3:], weights) @ effect[3:] @ even)
        length = np.linalg.norm(up)
        up = up / length if length > 1e-6 * np.linalg.norm(effect[:3] @ even) else np.array([0.0, 0.0, 1.0])
        mount, turn = _mount(up)
        turned = np.vstack([np.zeros((2, len(weights))), up @ effect[:3], turn.T @ effect[3:]])
        if not _solves(turned[2:5], _inverse(turned[2:5], weights)):
            raise InputError(
                "rotor: this layout leaves roll or pitch uncontrollable; the rotors must surround the centre of "
                "mass, from which their positions are measured, or tilt"
            )
        mix = _inverse(turned, weights)
        if not _solves(turned[2:], mix[:, 2:]):
            raise InputError(
                "rotor: these spins leave yaw uncontrollable; make neighbours spin opposite ways (cw, ccw, cw, …) "
                "with a motor.torque_ratio above zero, or let a rotor tilt"
            )
        # A rotor cannot pull. One that would have to, such as a pusher, is left idle.
        lift = np.where(weights[:count] > 0, mix[:count, 2] / np.maximum(weights[:count], 1e-30), np.inf)
        if lift.min() > 0.05 * lift[np.isfinite(lift)].max():
            return mount, turned, mix
        weights[lift.argmin()] = 0


def _mount(up: np.ndarray) -> tuple[np.ndarray | None, np.ndarray]:
    """The shortest turn from z to `up`, as a quaternion (`None` for no turn) and as a matrix."""
    if up[2] < -0.5:
        raise InputError("rotor: the thrust points down; the body frame has z up, so a lifting axis is [0, 0, 1]")
    if np.hypot(up[0], up[1]) < 1e-5:
        return None, np.eye(3)
    axis = np.array([-up[1], up[0], 0.0])
    cross = np.cross(np.eye(3), axis)
    quaternion = np.array([1 + up[2], *axis])
    return quaternion / np.linalg.norm(quaternion), np.eye(3) + cross + cross @ cross / (1 + up[2])
