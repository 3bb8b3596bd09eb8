"""A safety filter for any pilot: control barrier functions, and a classical pilot that stands by."""

from alula.pilots.safety.pilot import Guarded, bare
from alula.pilots.safety.settings import SafetySettings

__all__ = ["Guarded", "SafetySettings", "bare"]
