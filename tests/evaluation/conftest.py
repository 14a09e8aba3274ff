from tests.model.conftest import server

__all__ = ["server"]
