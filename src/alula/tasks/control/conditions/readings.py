"""Sensors that drift, or lie."""

from pydantic import Field

from alula.core.chance import Dice
from alula.core.settings import NonNegative
from alula.core.spatial import Scalar
from alula.physics.vehicle import Vehicle
from alula.sensors.estimate import Errors, Estimate
from alula.tasks.control.conditions.condition import NEVER, Condition, Effect, Moment, draw_one

Sizes = tuple[NonNegative, NonNegative, NonNegative, NonNegative]


class Misreading(Effect):
    errors: Errors
    seconds: Scalar  # in which they grow
    lasts: Scalar

    def estimate(self, estimate: Estimate, now: Moment) -> Estimate:
        return self._errors(now).added_to(estimate)

    def hidden(self, now: Moment) -> list[Scalar]:
        return [value for error in self._errors(now) for value in error]

    def _errors(self, now: Moment) -> Errors:
        return self.errors.times(self.progress(now, self.seconds) * (now.time < self.onset + self.lasts))


class SensorDrift(Condition):
    """Every reading drifts off steadily, each its own way, and stays off."""

    errors: Sizes = (0.03, 0.2, 0.05, 0.2)
    """Of position, velocity, attitude and rates in the end, in m, m/s, rad and rad/s."""
    seconds: NonNegative = 5.0
    """In which they grow."""

    def draw(self, vehicle: Vehicle, dice: Dice) -> Misreading:
        errors = Errors(*(dice.direction() * size for size in self.errors))
        return Misreading(self.draw_onset(dice), errors, self.seconds, NEVER)


class FalseReadings(Condition):
    """One reading jumps away from the truth, by between half of its error and all of it."""

    errors: Sizes = (2.0, 3.0, 0.6, 3.0)
    """Of position, velocity, attitude and rates, in m, m/s, rad and rad/s."""
    lasts: float = Field(2.0, gt=0)
    """Seconds until it is true again."""

    def draw(self, vehicle: Vehicle, dice: Dice) -> Misreading:
        error, chosen = dice.direction() * dice.uniform(0.5, 1.0), draw_one(len(self.errors), dice)
        errors = Errors(*(error * (size * each) for size, each in zip(self.errors, chosen, strict=True)))
        return Misreading(self.draw_onset(dice), errors, 0.0, self.lasts)
