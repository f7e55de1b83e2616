import pytest
from gltf.building import Builder


@pytest.fixture
def file(tmp_path):
    return Builder(tmp_path)
