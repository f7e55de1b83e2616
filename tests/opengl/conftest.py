import pytest


@pytest.fixture(autouse=True)
def _needs_a_driver(opengl):
    pass
