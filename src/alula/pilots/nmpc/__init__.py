"""Nonlinear model predictive control of any airframe."""

from alula.pilots.nmpc.pilot import Nmpc, nmpc_pilot
from alula.pilots.nmpc.settings import NmpcSettings

__all__ = ["Nmpc", "NmpcSettings", "nmpc_pilot"]
