from alula.tasks.mission.survey.task import Survey

__all__ = ["Survey"]
