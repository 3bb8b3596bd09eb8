"""The conditions that a task's settings can name."""

from typing import Any

from pydantic import field_validator

from alula.core.errors import InputError
from alula.core.settings import Settings
from alula.physics.vehicle import Vehicle
from alula.pilots.handling import Handling
from alula.tasks.control.conditions.air import Downwash, StrongWind
from alula.tasks.control.conditions.condition import Condition
from alula.tasks.control.conditions.frame import Cargo, Morphing, StuckServo, WeakRotor
from alula.tasks.control.conditions.readings import FalseReadings, SensorDrift


class Conditions(Settings):
    """Each is off unless it is `true`, or one of its keys is set."""

    wind: StrongWind | None = None
    downwash: Downwash | None = None
    cargo: Cargo | None = None
    weak_rotor: WeakRotor | None = None
    stuck_servo: StuckServo | None = None
    morphing: Morphing | None = None
    sensor_drift: SensorDrift | None = None
    false_readings: FalseReadings | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _switched(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value

    def on(self, name: str, vehicle: Vehicle, handling: Handling) -> dict[str, Condition]:
        """Those that are on, all of which must apply to the vehicle of this name."""
        chosen = {key: condition for key, condition in self if condition is not None}
        for key, condition in chosen.items():
            if objection := condition.objection(vehicle, handling):
                raise InputError(f"task.conditions.{key}: {name} {objection}")
        return chosen
