import pytest
from motion_files import samples


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes, exactly as given, and returns the path."""

    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def leg():
    return samples.robot("hip", "knee")


@pytest.fixture
def arm():
    return samples.arm()
