from tests.explain.conftest import folder

__all__ = ["folder"]
