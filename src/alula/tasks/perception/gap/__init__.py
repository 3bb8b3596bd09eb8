from alula.tasks.perception.gap.task import Gap

__all__ = ["Gap"]
