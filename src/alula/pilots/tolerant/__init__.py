"""A pilot that notices a dead rotor, and flies on without it."""

from alula.pilots.tolerant.pilot import Tolerant

__all__ = ["Tolerant"]
