from tests.report.conftest import week  # noqa: F401 - a fixture
