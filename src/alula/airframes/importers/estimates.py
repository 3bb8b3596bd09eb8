"""From a draft to a whole airframe: what a scale and a ruler can tell is asked for, and the rest is estimated."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.polynomial import polynomial
from pydantic import BeforeValidator, Field
from scipy.spatial.distance import pdist

from alula.airframes.importers.draft import Draft
from alula.airframes.schema import GRAVITY, MAX_ROTORS, Airframe, Direction, Motor, Throttle, Vector, unit
from alula.airframes.signals import GRID, convert
from alula.core.errors import InputError
from alula.core.settings import Positive, Settings

OUTBOARD_MASS = 0.35  # the share that sits at the rotors; with the next, it suits the presets
CORE_GYRATION = 0.25  # the rest's radius of gyration, in arms
PROPELLER_RADIUS = 0.4  # of the distance between neighbouring rotors
TORQUE_RATIO = 0.14  # of the propeller's radius
EXPO = 0.65  # the share of full thrust that goes with the square of the ESC's command
MOST_LOADING = 1500.0  # kg over the arm squared; the presets have 15 to 190
LATENCY = 0.01  # s
SERVO = {"natural_frequency": 35.0, "damping": 0.9, "rate_limit": 5.0}  # a digital hobby servo under load


def _words(spins: Any) -> Any:
    return spins.lower().strip("[]").replace(",", " ").split() if isinstance(spins, str) else spins


class Measures(Settings):
    """What a user can say of a vehicle, besides the airframe file's own keys."""

    arm: float | None = Field(None, ge=0.005, le=5)
    """Metres from the centre to a rotor's shaft, seen from above; the mean, if they differ."""
    hover_throttle: float | None = Field(None, ge=0.05, le=0.9)
    """The throttle in hover, from 0 to 1."""
    spins: Annotated[tuple[Literal["cw", "ccw"], ...], BeforeValidator(_words)] | None = None
    """Each rotor's, in order, seen from above: ccw,ccw,cw,cw."""


class Placed(Motor):
    position: Vector
    """[x, y, z] in m from the centre of mass: forward, left, up."""
    spin: Any = None
    axis: Direction = (0.0, 0.0, 1.0)
    tilt_axis: Any = None


class Outline(Settings):
    """The keys that estimates are made from, checked before they are."""

    mass: Positive | None = None
    """In kg, ready to fly."""
    throttle: Throttle | None = None
    motor: Motor = Motor()
    servo: dict[str, Any] = Field(default_factory=dict)
    estimates: tuple[str, ...] = ()
    rotor: tuple[Placed, ...] = Field(min_length=1, max_length=MAX_ROTORS)
    """A [[rotor]] table for each rotor, with its position and spin."""

    @classmethod
    def of(cls, table: dict[str, Any], source: str) -> Self:
        # Unknown keys stay in, to be refused by name.
        others = Airframe.model_fields.keys() - cls.model_fields.keys()
        return cls.parse({key: value for key, value in table.items() if key not in others}, source)

    def lacks(self, key: str) -> bool:
        return getattr(self.motor, key) is None and any(getattr(rotor, key) is None for rotor in self.rotor)


def complete(draft: Draft, measures: Measures, source: str) -> Airframe:
    """The airframe, with its estimates marked, or one error that asks for everything that is missing."""
    table = draft.table
    outline = Outline.of(table, source)
    hover = measures.hover_throttle or draft.hover_throttle
    if wanted := list(_questions(draft, outline, measures, hover)):
        raise InputError(f"{source}: the file lacks what these give; add {'; '.join(wanted)}")
    assert outline.mass
    positions = np.array([rotor.position for rotor in outline.rotor])
    arm = np.hypot(*positions.T[:2]).mean()
    if not arm:
        raise InputError(f"{source}: rotor: every position is at the centre; give each one's [x, y, z] in m")
    positions *= (measures.arm or arm) / arm
    if outline.mass > MOST_LOADING * (measures.arm or arm) ** 2:
        raise InputError(
            f"{source}: mass: {outline.mass:g} kg is far too much for arms of {measures.arm or arm:.2g} m; "
            f"if that is grams, write {outline.mass / 1000:g}"
        )
    for index, rotor in enumerate(table["rotor"]):
        rotor |= {"position": positions[index].tolist()} | ({"spin": measures.spins[index]} if measures.spins else {})
    if not measures.arm:
        draft.notes.append(f"The rotors are {arm:.3g} m from the centre. If a ruler disagrees, add --set arm=METRES.")

    spacings = pdist(positions[:, :2])
    radius = outline.motor.radius or PROPELLER_RADIUS * spacings[spacings > 0.3 * spacings.max(initial=0)].min(
        initial=5
    )
    # Small brushed motors are slow; among brushless ones, larger propellers take longer.
    guesses = {"lag": 0.07 if outline.mass < 0.1 else 0.03 + 0.15 * radius, "torque_ratio": TORQUE_RATIO * radius}
    motor: dict[str, Any] = {key: float(f"{value:.2g}") for key, value in guesses.items() if outline.lacks(key)}
    if hover and (outline.lacks("thrust") or measures.hover_throttle):
        motor["thrust"] = _thrust(outline, hover)
        draft.notes.append(
            f"Thrust is estimated from a hover at throttle {hover:.3g}; --set hover_throttle changes it."
        )
    tilts = any(rotor.tilt_axis for rotor in outline.rotor)
    servo = {key: value for key, value in SERVO.items() if tilts and key not in outline.servo}
    body = {"inertia": _inertia(outline.mass, positions), "latency": LATENCY}
    body = {key: value for key, value in body.items() if key not in table}

    marks = [*outline.estimates, *body, *(f"motor.{key}" for key in motor), *(f"servo.{key}" for key in servo)]
    table = table | body | {"motor": table.get("motor", {}) | motor, "estimates": list(dict.fromkeys(marks)) or None}
    return Airframe.parse(table | {"servo": outline.servo | servo or None}, source)


def _questions(draft: Draft, outline: Outline, measures: Measures, hover: float | None) -> Iterator[str]:
    if outline.mass is None or "mass" in draft.doubts:
        yield f"--set mass=KG ({draft.doubts.get('mass', 'weighed ready to fly')})"
    if "arm" in draft.doubts and not measures.arm:
        yield f"--set arm=METRES (from the centre to a rotor's shaft; {draft.doubts['arm']})"
    if outline.lacks("thrust") and not hover:
        yield "--set hover_throttle=FRACTION (0.5 if it has not flown yet; or give motor.thrust)"
    count = len(outline.rotor)
    if len(measures.spins) != count if measures.spins else not all(rotor.spin for rotor in outline.rotor):
        places = ", ".join("[{:.2g}, {:.2g}]".format(*rotor.position) for rotor in outline.rotor)
        yield f"--set spins=ccw,cw,… (seen from above, for the {count} rotors at [forward, left] = {places})"


def _inertia(mass: float, positions: np.ndarray) -> list[float]:
    x, y = (positions[:, :2] ** 2).mean(axis=0)
    moments = mass * (OUTBOARD_MASS * np.array([y, x, x + y]) + CORE_GYRATION**2 * (x + y))
    return [float(f"{moment:.3g}") for moment in moments]


def _thrust(outline: Outline, hover: float) -> list[float]:
    """A typical curve of the airframe's signal, scaled to carry the weight at the hover throttle."""
    assert outline.mass
    throttle = outline.throttle or Throttle(signal="pwm")
    if throttle.compensated:
        curve = np.array([0, 0, 1] if throttle.signal == "speed" else [0, 1])
    else:
        command = convert(GRID, throttle, Throttle(signal="pwm"))
        curve = polynomial.polyfit(GRID, EXPO * command**2 + (1 - EXPO) * command, [1, 2])
    lifting = sum(max(unit(rotor.axis)[2], 0) for rotor in outline.rotor) or 1
    return (curve * outline.mass * GRAVITY / lifting / polynomial.polyval(hover, curve)).tolist()
