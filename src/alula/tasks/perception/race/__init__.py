"""Racing through a list of gates."""

from alula.tasks.perception.race.task import Race

__all__ = ["Race"]
