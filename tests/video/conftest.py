import av
import numpy as np
import pytest


@pytest.fixture
def decode():
    """Read a video's frames as RGB, with the matrix and range that its stream is tagged with."""

    def read(path):
        with av.open(str(path)) as container:
            return np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])

    return read
