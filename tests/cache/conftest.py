from tests.load.conftest import server, spec  # noqa: F401
