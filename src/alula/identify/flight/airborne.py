"""Which part of a log is flight."""

import numpy as np
from scipy.ndimage import binary_opening, label, uniform_filter1d
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from alula.airframes.schema import Airframe
from alula.identify.flight.log import FlightLog

STILL_SPEED, STILL_ACCELERATION, STILL_RATE, STILL_TIME = 0.5, 1.5, 0.5, 0.3  # m/s, m/s², rad/s, s
WEAK = 0.75  # of the hover throttle: at less, only the ground can hold a vehicle still
IDLE = 0.25  # of the hover throttle
LEAST_HOVER = 0.05
PAD_RADIUS = 2.0  # m around a resting place, in which the ground is taken to be level


def airborne(log: FlightLog, airframe: Airframe) -> np.ndarray:
    """For each sample of position, whether the vehicle is clear of the ground."""
    time, position = log.position.time, log.position.values

    def samples(seconds: float) -> int:
        return 1 + round(seconds / log.position.period)

    throttle = log.throttles.at(time).mean(axis=1)
    landed = log.landed.at(time)[:, 0] > 0 if log.landed else np.zeros(len(time), bool)
    sustained = uniform_filter1d(np.where(landed, 0, throttle), samples(2.0))
    if sustained.max() < LEAST_HOVER or np.ptp(position, axis=0).max() < 0.02:
        return np.zeros(len(time), bool)
    hover = np.median(sustained[sustained > 0.6 * sustained.max()])

    velocity = uniform_filter1d(log.velocity.at(time), samples(0.2), axis=0)
    acceleration = uniform_filter1d(np.gradient(velocity, time, axis=0), samples(0.2), axis=0)
    still = (np.linalg.norm(velocity, axis=1) < STILL_SPEED) & (np.abs(acceleration[:, 2]) < STILL_ACCELERATION)
    resting = landed | binary_opening(still & (throttle < WEAK * hover), np.ones(samples(STILL_TIME)))
    if not airframe.joints:  # after a crash, the estimate of velocity is not to be trusted
        overturned = Rotation.from_quat(log.attitude.at(time), scalar_first=True).apply([0, 0, 1])[:, 2] < 0.3
        calm = np.linalg.norm(log.rates.at(time), axis=1) < STILL_RATE
        resting |= binary_opening(overturned & calm, np.ones(samples(3 * STILL_TIME)))
    if not resting.any():
        return ~resting

    # Near a resting place there is ground effect, and a bounce is not told from a manoeuvre.
    pad = np.array([PAD_RADIUS, PAD_RADIUS, max(0.1, 1.5 * airframe.arm)])
    edges = np.flatnonzero(np.diff(resting))
    near = KDTree(position[edges] / pad).query(position / pad, p=np.inf)[0] < 1
    spans, _ = label(resting | near | (throttle < IDLE * hover))
    return ~(near | np.isin(spans, spans[resting]))
