from alula.tasks.perception.aerobatics.task import Aerobatics

__all__ = ["Aerobatics"]
