"""Links and joints, as SDF and URDF have them, lumped into one rigid body with rotors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np
from scipy.spatial.transform import Rotation

from alula.airframes.importers.draft import Draft, shared_by_rotors
from alula.airframes.schema import GRAVITY
from alula.core.errors import InputError

MODEL = "__model__"
TENSOR = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
ROTOR_NAME = re.compile(r"(?<![a-z])(rotor|prop|propeller|thrust|thruster)(?![a-z])", re.IGNORECASE)
NOT_A_ROTOR = re.compile("guard|mount|arm|holder|duct", re.IGNORECASE)


class Link(NamedTuple):
    mass: float
    centre: np.ndarray  # the 4×4 pose of its inertial frame, in its own
    tensor: np.ndarray


class Hinge(NamedTuple):
    axis: np.ndarray
    frame: str  # in which the axis is given
    low: float = -np.inf
    high: float = np.inf


@dataclass
class Multibody:
    """At joint angles of zero."""

    name: str
    frames: dict[str, tuple[str, np.ndarray]] = field(default_factory=dict)  # each one's parent, and its pose there
    links: dict[str, Link] = field(default_factory=dict)
    joints: dict[str, tuple[str, Hinge | None]] = field(default_factory=dict)  # by child link: its parent
    motors: list[tuple[str, Element]] = field(default_factory=list)  # each motor plugin, with its link
    missing: list[str] = field(default_factory=list)  # includes that were not found

    def pose(self, frame: str) -> np.ndarray:
        """In the model's frame."""
        pose = np.eye(4)
        for _ in range(len(self.frames) + 1):
            if frame == MODEL:
                return pose
            if frame not in self.frames:
                raise InputError(self.lacks(f"'{frame}' is named, but there is no such link or frame"))
            frame, step = self.frames[frame]
            pose = step @ pose
        raise InputError(f"the pose of '{frame}' depends on itself")

    def hinges(self, link: str) -> Iterator[tuple[np.ndarray, Hinge]]:
        """Those that move the link, from the nearest, each with its direction in the model's frame."""
        for _ in self.joints:
            link, hinge = self.joints.get(link, ("", None))
            if hinge and hinge.low < hinge.high and hinge.axis.any():
                yield self.pose(hinge.frame)[:3, :3] @ hinge.axis / np.linalg.norm(hinge.axis), hinge

    def add_motors(self, parent: Element, scope: str = "") -> None:
        """Gazebo's MulticopterMotorModel, and the RotorS and PX4 plugins that it descends from."""
        for plugin in parent.findall("plugin[motorConstant]"):
            self.motors.append((scope + plugin.findtext("linkName", "").strip(), plugin))

    def lacks(self, problem: str) -> str:
        if not self.missing:
            return problem
        return f"it includes {', '.join(self.missing)}, not found beside it or on GZ_SIM_RESOURCE_PATH"


def parse_xml(path: Path, text: str) -> Element:
    # Without namespaces, because Gazebo's own files use prefixes that they do not declare.
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"{path}: not valid XML: {error}") from None
    root = builder.close()
    if any(element.tag.startswith("xacro:") for element in root.iter()):
        raise InputError(f"{path}: holds xacro macros; expand them first: xacro {path.name} > vehicle.urdf")
    return root


def numbers(text: str | None, what: str, *default: float) -> np.ndarray:
    """As many as the default has, which stands in for no text. They may be infinite only if it is."""
    try:
        values = np.array((text or "").split() or default, float)
    except ValueError:
        values = np.zeros(0)
    if len(values) != len(default) or not (np.abs(values) <= max(1e20, abs(default[0]))).all():
        raise InputError(f"{what} should be {len(default)} number{'s' * (len(default) > 1)}, not {text!r:.60}")
    return values


def number(text: str | None, what: str, default: float = np.nan) -> float:
    return float(numbers(text, what, default)[0])


def transform(position: np.ndarray, rotation: Rotation) -> np.ndarray:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.as_matrix(), position
    return pose


def lumped(body: Multibody) -> Draft:
    mass, centre, inertia = _mass_properties(body)
    draft = Draft({"name": body.name} | ({"mass": mass} if mass else {}))
    if body.missing:
        draft.doubts["mass"] = body.lacks("")
    if np.linalg.eigvalsh(inertia)[0] > 0:
        moments = np.diag(inertia)
        principal = np.abs(inertia - np.diag(moments)).max() < 0.01 * moments.min()
        draft.table["inertia"] = (moments if principal else inertia).tolist()

    motors = sorted(body.motors, key=lambda motor: _number_of(motor[1]))
    links = [link for link, _ in motors] or _named_rotors(body)
    if not links:
        raise InputError(body.lacks("no rotors: there is no motor plugin, and no link is named rotor, prop or thrust"))
    rotors, ranges = [], []
    for link in links:
        rotor, limits = _rotor(body, link, centre, by_name=not motors)
        rotors.append(rotor)
        ranges += limits
    if ranges:
        lows, highs = np.clip(ranges, -4 * np.pi, 4 * np.pi).T.tolist()
        draft.table["servo"] = {"range": [max(lows), min(highs)]}
    if motors:
        _add_motor_plugins(draft, rotors, [plugin for _, plugin in motors])
    else:
        draft.notes.append(f"The rotors are the links {', '.join(links)}, in that order.")
    draft.table |= {"motor": shared_by_rotors(rotors, ("thrust", "lag", "torque_ratio")), "rotor": rotors}
    return draft


def _mass_properties(body: Multibody) -> tuple[float, np.ndarray, np.ndarray]:
    """The mass, its centre, and the inertia about that."""
    parts = [(link, body.pose(name) @ link.centre) for name, link in body.links.items() if link.mass > 0]
    mass = sum(link.mass for link, _ in parts)
    centre = sum((link.mass / mass * pose[:3, 3] for link, pose in parts), np.zeros(3))
    inertia = np.zeros((3, 3))
    for link, pose in parts:
        turn, offset = pose[:3, :3], pose[:3, 3] - centre
        inertia += turn @ link.tensor @ turn.T + link.mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    return mass, centre, inertia * any(link.tensor.any() for link, _ in parts)


def _named_rotors(body: Multibody) -> list[str]:
    named = [name for name in body.links if ROTOR_NAME.search(name) and not NOT_A_ROTOR.search(name)]
    carriers = {body.joints[name][0] for name in named if name in body.joints}
    return [name for name in named if name not in carriers]


def _rotor(body: Multibody, link: str, centre: np.ndarray, by_name: bool) -> tuple[dict[str, Any], list[list[float]]]:
    """Its keys, and the range of the joint that tilts it, if one does. Thrust is along the link's z axis."""
    pose = body.pose(link)
    position, axis = (pose @ body.links[link].centre if link in body.links else pose)[:3, 3], pose[:3, 2]
    hinges = list(body.hinges(link))
    if by_name and hinges and hinges[0][1].high > 100 and abs(hinges[0][0][2]) > 0.5:
        axis = hinges[0][0] * np.sign(hinges[0][0][2])  # the shaft; a CAD export's link axes point anywhere
    rotor: dict[str, Any] = {"position": (position - centre).round(6).tolist(), "axis": axis.round(6).tolist()}
    if spin := re.search("(?<![a-z])c?cw(?![a-z])", link.lower()):
        rotor["spin"] = spin[0]
    # The joint that the rotor spins on has no stops, and need not be drawn along its thrust.
    tilts = [(direction, hinge) for direction, hinge in hinges if abs(direction @ axis) < 0.95]
    tilts = [(direction, hinge) for direction, hinge in tilts if hinge is not hinges[0][1] or hinge.high < 100]
    if len(tilts) > 1:
        raise InputError(f"'{link}' tilts on {len(tilts)} joints, and a rotor can have only one; make the others fixed")
    if tilts:
        rotor["tilt_axis"] = tilts[0][0].round(6).tolist()
    return rotor, [[hinge.low, hinge.high] for _, hinge in tilts]


def _number_of(plugin: Element) -> float:
    return number(plugin.findtext("actuator_number") or plugin.findtext("motorNumber"), "motorNumber", 0)


def _add_motor_plugins(draft: Draft, rotors: list[dict[str, Any]], plugins: list[Element]) -> None:
    """Thrust is motorConstant·ω², and drag across the disc is rotorDragCoefficient·ω."""

    def values(tag: str, default: float = np.nan) -> np.ndarray:
        return np.array([number(plugin.findtext(tag), tag, default) for plugin in plugins])

    def stated(*tags: str) -> bool:
        return all(plugin.findtext(tag) for plugin in plugins for tag in tags)

    constants, columns = np.abs(values("motorConstant")), {}
    if stated("maxRotVelocity"):
        tops = values("maxRotVelocity")
        columns["thrust"] = np.outer(constants * tops**2, [0, 0, 1]).tolist()
        draft.table["throttle"] = {"signal": "speed"} | ({} if np.ptp(tops) else {"ends": [0, tops[0]]})
    if stated("timeConstantUp", "timeConstantDown"):
        columns["lag"] = np.transpose([values("timeConstantUp"), values("timeConstantDown")]).tolist()
    if stated("momentConstant"):
        columns["torque_ratio"] = values("momentConstant").tolist()
    if stated("turningDirection"):
        columns["spin"] = [plugin.findtext("turningDirection") for plugin in plugins]
    for index, rotor in enumerate(rotors):
        rotor |= {key: column[index] for key, column in columns.items()}
    if constants.any() and (drag := np.median(values("rotorDragCoefficient", 0))):
        hover_speed = np.sqrt(draft.table.get("mass", 0) * GRAVITY / (len(rotors) * np.median(constants)))
        draft.table["aero"] = {"rotor_drag": float(drag * hover_speed)}
