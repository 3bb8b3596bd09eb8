"""A vehicle as MuJoCo's bodies: a hull with four feet, and a pod on a hinge for each rotor that tilts."""

from itertools import product

import mujoco
import numpy as np
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from alula.assess.simulators.fleet import GRAVITY, Vehicles

# An airframe file does not say how heavy its pods are. These are the Beetle's, from its URDF.
POD_MASS, POD_GYRATION = 0.21, 0.08  # of the vehicle's mass, all together; and of an arm
MOST_INERTIA = 0.6  # the share of any moment that the pods may take
GEARING = 10.0  # a servo's own inertia, seen through its gears, over its pod's
FOOT, FRICTION = 0.05, 0.8  # a foot's radius over the gear's span


def assemble(vehicles: Vehicles, timestep: float) -> Batch:
    """Its controls are each rotor's thrust, then each joint's target. The hull's origin is the centre of mass."""
    count, tilting = len(vehicles.mass), list(vehicles.hinges)
    fixed = [rotor for rotor in range(vehicles.positions.shape[1]) if rotor not in tilting]
    batch = Batch(mujoco.MjModel.from_xml_string(_outline(vehicles, timestep)), count)
    pod, spin = _pods(vehicles)
    _hull(batch, vehicles, pod, spin)
    span, height = vehicles.gear.T
    for index, (x, y) in enumerate(product((span, -span), repeat=2)):
        batch.geom(f"foot{index}").pos = np.stack([x, y, FOOT * span.min() - height], axis=1)
    for rotor in fixed:
        batch.site(f"rotor{rotor}").pos = vehicles.positions[:, rotor]
    for rotor in tilting:
        body = batch.body(f"pod{rotor}")
        body.pos, body.mass, body.inertia = vehicles.positions[:, rotor], pod[:, None], spin[:, None]
    gear = np.dstack([vehicles.axes, vehicles.axes * vehicles.reactions[..., None]])
    batch.expand("actuator_gear")[:, : gear.shape[1]] = gear
    if tilting:
        _servos(batch, vehicles, spin[:, None])
    batch.set_const()
    x, y, z = vehicles.ground.T
    batch.mocap_quat[:, 0] = np.stack([1 + z, -y, x, 0 * z], axis=1) / np.sqrt(2 + 2 * z)[:, None]
    return batch


def _outline(vehicles: Vehicles, timestep: float) -> str:
    """What all the vehicles share. Its masses and places are only askew, so that MuJoCo takes no short cut."""
    radius, rotors = FOOT * vehicles.gear[:, 0].min(), range(vehicles.positions.shape[1])

    def rotor(index: int) -> str:
        if index not in vehicles.hinges:
            return f'<site name="rotor{index}" pos="1 1 1"/>'
        x, y, z = vehicles.hinges[index]
        return f"""<body name="pod{index}" pos="1 1 1"><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
            <joint name="hinge{index}" axis="{x} {y} {z}" range="-1 1" damping="1"/>
            <site name="rotor{index}"/></body>"""

    parts = [f'<geom name="foot{i}" size="{radius}" pos="1 2 3"/>' for i in range(4)] + list(map(rotor, rotors))
    pairs = [f'<pair geom1="ground" geom2="foot{i}" friction="{FRICTION} {FRICTION} 0 0 0"/>' for i in range(4)]
    actuators = [f'<motor site="rotor{index}"/>' for index in rotors]
    actuators += [f'<position joint="hinge{index}" forcerange="-1 1"/>' for index in vehicles.hinges]
    return f"""<mujoco><compiler angle="radian"/><default><geom contype="0" conaffinity="0"/></default>
        <option timestep="{timestep}" gravity="0 0 {-GRAVITY}" integrator="implicitfast" cone="elliptic" impratio="10"/>
        <worldbody><body mocap="true"><geom name="ground" type="plane" size="0 0 1"/></body>
        <body name="hull"><freejoint/><inertial pos="1 1 1" euler="1 1 1" mass="1" diaginertia="2 3 4"/>
        {"".join(parts)}</body></worldbody>
        <contact>{"".join(pairs)}</contact><actuator>{"".join(actuators)}</actuator></mujoco>"""


def _pods(vehicles: Vehicles) -> tuple[np.ndarray, np.ndarray]:
    """One pod's mass, and its moment about any axis through its hinge."""
    places = vehicles.positions[:, list(vehicles.hinges)]
    if not places.size:
        return 0 * vehicles.mass, 0 * vehicles.mass
    gyration = POD_GYRATION * np.linalg.norm(vehicles.positions, axis=2).mean(axis=1)
    per_kilogram = _about_origin(places).sum(axis=1) + np.eye(3) * (places.shape[1] * gyration**2)[:, None, None]
    share = np.linalg.eigvals(np.linalg.solve(vehicles.inertia, per_kilogram)).real.max(axis=1)
    mass = np.minimum(POD_MASS * vehicles.mass / vehicles.positions.shape[1], MOST_INERTIA / share)
    return mass, mass * gyration**2


def _hull(batch: Batch, vehicles: Vehicles, pod: np.ndarray, spin: np.ndarray) -> None:
    """What is left when the pods are taken away."""
    places = vehicles.positions[:, list(vehicles.hinges)]
    mass = vehicles.mass - pod * places.shape[1]
    centre = -places.sum(axis=1) * (pod / mass)[:, None]
    inertia = vehicles.inertia - _about_origin(places).sum(axis=1) * pod[:, None, None]
    inertia -= np.eye(3) * (spin * places.shape[1])[:, None, None] + _about_origin(centre) * mass[:, None, None]
    moments, axes = np.linalg.eigh(inertia)
    hull, turn = batch.body("hull"), Rotation.from_matrix(axes * np.linalg.det(axes)[:, None, None])
    hull.mass, hull.ipos, hull.inertia, hull.iquat = mass[:, None], centre, moments, turn.as_quat(scalar_first=True)


def _servos(batch: Batch, vehicles: Vehicles, spin: np.ndarray) -> None:
    """A geared motor under position control. Its friction and its greatest torque set its top speed."""
    servo, first = {key: value[:, None] for key, value in vehicles.servo.items()}, vehicles.positions.shape[1]
    inertia = (1 + GEARING) * spin
    stiffness = inertia * servo["natural_frequency"] ** 2
    friction = 2 * servo["damping"] * servo["natural_frequency"] * inertia
    batch.expand("dof_armature")[:, 6:] = GEARING * spin
    batch.expand("dof_damping")[:, 6:] = friction
    batch.expand("jnt_range")[:, 1:] = np.dstack([servo["low"], servo["high"]])
    batch.expand("actuator_gainprm")[:, first:, 0] = stiffness
    batch.expand("actuator_biasprm")[:, first:, 1] = -stiffness
    batch.expand("actuator_forcerange")[:, first:] = (friction * servo["rate_limit"])[..., None] * [-1, 1]


def _about_origin(places: np.ndarray) -> np.ndarray:
    """The inertia of a kilogram at each."""
    return np.eye(3) * (places * places).sum(axis=-1)[..., None, None] - places[..., :, None] * places[..., None, :]
