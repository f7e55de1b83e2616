"""Fixtures for tests that need a back end. MAREY_REQUIRE_ALL=1 makes a missing OpenGL driver a failure, not a skip."""

import os
import signal

import av
import numpy as np
import pytest

import marey


def pytest_configure():
    # A shell starts a background job with Ctrl-C ignored, and the processes that tests interrupt would inherit that.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def opengl():
    """The name of the OpenGL back end, where it works."""
    try:
        marey.Renderer((1, 1), backend="opengl")
    except (ImportError, RuntimeError) as error:
        (pytest.fail if os.environ.get("MAREY_REQUIRE_ALL") == "1" else pytest.skip)(str(error))
    return "opengl"


@pytest.fixture(scope="session", params=["software", "opengl"])
def backend(request):
    """The name of each back end in turn."""
    return request.getfixturevalue("opengl") if request.param == "opengl" else request.param


@pytest.fixture
def decode():
    """Read a video's frames as RGB, with the matrix and range that its stream is tagged with."""

    def read(path):
        with av.open(str(path)) as container:
            return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])

    return read
