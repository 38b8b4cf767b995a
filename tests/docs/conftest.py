from tests.plugins.conftest import register  # noqa: F401
