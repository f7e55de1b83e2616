import pytest

import marey


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / "home" / "work" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(write):
    """Write a file and load it."""
    return lambda name, content, **options: marey.load(write(name, content), **options)
