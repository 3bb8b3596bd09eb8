from alula.tasks.traffic.separation.task import Separation

__all__ = ["Separation"]
