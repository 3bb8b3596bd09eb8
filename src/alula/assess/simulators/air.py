"""What the air does to a vehicle. Vectors are in the body frame."""

import numpy as np


def drag(
    terms: dict[str, np.ndarray], airspeed: np.ndarray, rates: np.ndarray, discs: np.ndarray, speeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Force and torque. `discs` are the rotors' directions, and `speeds` their speeds over those of hover."""
    force, torque = np.zeros_like(airspeed), np.zeros_like(rates)
    if "drag" in terms:
        force -= terms["drag"] * airspeed
    if "body_drag" in terms:
        force -= terms["body_drag"] * airspeed * np.linalg.norm(airspeed, axis=1, keepdims=True)
    if "rate_damping" in terms:
        torque -= terms["rate_damping"] * rates
    if "rotor_drag" in terms:
        across = airspeed[:, None] - discs * (discs @ airspeed[..., None])
        force -= terms["rotor_drag"][:, None] * _weighted(across, speeds)
    if "flapping" in terms:
        torque += terms["flapping"][:, None] * np.cross(airspeed, _weighted(discs, speeds))
    return force, torque


def flywheels(momenta: np.ndarray, growth: np.ndarray, rates: np.ndarray, discs: np.ndarray) -> np.ndarray:
    """The torque of rotors with these angular momenta along their thrust, which grow at this rate."""
    return -_weighted(discs, growth) - np.cross(rates, _weighted(discs, momenta))


def cushion(radii: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Thrust near the ground over that in free air, after Cheeseman and Bennett."""
    return 1 / (1 - (radii / np.maximum(4 * heights, 2 * radii + 1e-9)) ** 2)


def _weighted(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("nrk,nr->nk", vectors, weights)
