from tests.stages.conftest import python, stages, typescript

__all__ = ["python", "stages", "typescript"]
