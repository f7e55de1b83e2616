"""Real files, where a folder of them lies beside the repository."""

from pathlib import Path

import pytest
from opengl.agreement import assert_backends_agree

import marey

CORPUS = Path(__file__).parents[3] / "shared" / "corpus"
SUFFIXES = {"gltf": {".glb", ".gltf"}, "bvh": {".bvh"}, "urdf": {".urdf"}, "mesh": {".stl", ".obj", ".ply", ".dae"}}
FILES = [
    path
    for folder, kinds in SUFFIXES.items()
    for path in sorted((CORPUS / folder).rglob("*"))
    if path.suffix.lower() in kinds
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(CORPUS).as_posix())
def test_a_file_looks_the_same_on_both_back_ends(path):
    model = marey.load(path)
    if model.clips:
        model.pose(0, model.clips[0].duration / 3)
    assert_backends_agree(model, size=(320, 240), outputs=("color", "depth", "ids"))
