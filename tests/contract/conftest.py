from functools import partial

import pytest

import marey


@pytest.fixture
def render(backend):
    return partial(marey.render, backend=backend)
