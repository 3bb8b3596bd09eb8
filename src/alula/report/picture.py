"""One moment of a flight, as an image."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from alula.airframes.schema import Airframe, unit
from alula.core.spatial import Quat, Scalar, Vec
from alula.physics.body import Body
from alula.report.page import drawn_radius

WIDTH, HEIGHT, OVERSAMPLING = 480, 360, 2
# The camera looks along a fixed direction, without perspective, and follows the vehicle.
RIGHT, UPWARD = np.array([-0.64, 0.77, 0.0]), np.array([-0.3, -0.25, 0.92])
BACKGROUND, GRID, GOAL = "#f5f8fb", "#d8dfe8", "#1f9247"
FRAME, NOSE, DISC, THRUST = "#27303d", "#d1342a", "#1769c2", "#e8820c"


def draw(airframe: Airframe, body: Body, joints: Sequence[Scalar], goal: Vec) -> np.ndarray:
    """Rows of RGB pixels: the vehicle, a line to its goal, and a grid that is fixed in the world."""
    image = Image.new("RGB", (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING), BACKGROUND)
    pen, arm, centre = ImageDraw.Draw(image), airframe.arm, np.array([*body.position])

    def stroke(offsets: Sequence[Vec], colour: str, width: int, attitude: Quat | None = None) -> None:
        points = np.array([[*(attitude.rotate(offset) if attitude else offset)] for offset in offsets])
        pixels = points @ np.stack([RIGHT, -UPWARD], axis=1) * image.height / (5 * arm) + np.divide(image.size, 2)
        pen.line(np.nan_to_num(pixels).clip(-1e5, 1e5).ravel().tolist(), colour, width * OVERSAMPLING)

    (x, y, _), far = -(centre % arm), 8 * arm
    for tick in np.arange(-8, 9) * arm:
        stroke([Vec(x + tick, -far, -2 * arm), Vec(x + tick, far, -2 * arm)], GRID, 1)
        stroke([Vec(-far, y + tick, -2 * arm), Vec(far, y + tick, -2 * arm)], GRID, 1)
    origin, angles = Vec(0.0, 0.0, 0.0), iter(joints)
    stroke([origin, Vec(*(np.array([*goal]) - centre))], GOAL, 2)
    stroke([origin, Vec(arm / 2, 0.0, 0.0)], NOSE, 4, body.attitude)
    for rotor in airframe.rotors:
        hub, axis = Vec(*rotor.position), Vec(*unit(rotor.axis))
        if rotor.tilt_axis:
            axis = Vec(*map(float, axis.rotated(Vec(*unit(rotor.tilt_axis)), next(angles))))
        _, first, second = np.linalg.svd([[*axis]])[2] * drawn_radius(airframe, rotor)
        rim = [hub + Vec(*(first * np.cos(turn) + second * np.sin(turn))) for turn in np.linspace(0, 2 * np.pi, 25)]
        stroke([origin, hub], FRAME, 4, body.attitude)
        stroke(rim, DISC, 2, body.attitude)
        stroke([hub, hub + axis * (arm / 2)], THRUST, 2, body.attitude)
    return np.array(image.reduce(OVERSAMPLING))
