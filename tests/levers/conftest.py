from tests.tune.conftest import lever, say, settings, tune  # noqa: F401 - fixtures
