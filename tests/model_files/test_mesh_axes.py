"""A robot's glTF and COLLADA meshes lie as in RViz, unless the robot shows that they were meant otherwise."""

import numpy as np
import pytest
from model_files.samples import CUBE, CUBE_FACES, binary_stl, dae, glb, joint, robot
from numpy.testing import assert_allclose

from marey.formats.errors import LoadNote

pytestmark = pytest.mark.filterwarnings("error")
ROD = (CUBE - (0.5, 0.5, 0)) * (0.1, 0.1, 1)
"""Up from the origin along Z."""
Y_UP_ROD = ROD[:, [0, 2, 1]] * (1, 1, -1)
FILES = {
    "z.glb": glb(ROD[CUBE_FACES].reshape(-1, 3)),
    "y.glb": glb(Y_UP_ROD[CUBE_FACES].reshape(-1, 3)),
    "z.dae": dae(ROD, asset="<up_axis>Y_UP</up_axis>"),
    "y.dae": dae(Y_UP_ROD, asset="<up_axis>Y_UP</up_axis>"),
    "z.stl": binary_stl(ROD[CUBE_FACES]),
}
BOX = '<origin xyz="0 0 0.5"/><geometry><box size="0.12 0.12 0.9"/></geometry>'
UNUSUAL = ("z.glb", "y.dae")


def mesh(name):
    return f'<geometry><mesh filename="{name}"/></geometry>'


def tower(*storeys):
    """Rods on end, each given as its visual and its collision shape."""
    links = [
        f'<link name="l{n}"><visual>{visual}</visual>{solid and f"<collision>{solid}</collision>"}</link>'
        for n, (visual, solid) in enumerate(storeys)
    ]
    joints = [joint(f"j{n}", "fixed", f"l{n - 1}", f"l{n}", '<origin xyz="0 0 1"/>') for n in range(1, len(links))]
    return robot(*links, *joints)


@pytest.fixture
def stands(load, write):
    for name, content in FILES.items():
        write(name, content)
        write(f"{name}.d/{name}", content)

    def stands(text, height, noted, **options):
        if noted:
            with pytest.warns(LoadNote, match="meshes are read as [YZ]-up") as caught:
                model = load("r.urdf", text, **options)
            assert len(caught) == 1
        else:
            model = load("r.urdf", text, **options)
        assert_allclose(model.bounds(), [(-0.05, -0.05, 0), (0.05, 0.05, height)], atol=1e-6)

    return stands


@pytest.mark.parametrize("solid", [BOX, mesh("z.stl")], ids=["box", "stl"])
@pytest.mark.parametrize("name", ["z.glb", "y.glb", "z.dae", "y.dae"])
def test_one_collision_shape_settles_it(stands, name, solid):
    stands(tower((mesh(name), solid)), 1, name in UNUSUAL)


@pytest.mark.parametrize("solid", ["same", "absent.stl", ""])
@pytest.mark.parametrize("name", ["z.glb", "y.glb", "z.dae", "y.dae"])
def test_joints_settle_it_where_collision_shapes_cannot(stands, name, solid):
    stands(tower(*[(mesh(name), solid and mesh(name if solid == "same" else solid))] * 4), 4, name in UNUSUAL)


def test_visuals_settle_collision_meshes(stands):
    stands(tower((BOX, mesh("z.glb"))), 1, True, collision=True)


def test_an_arm_and_a_hand_from_different_makers(stands):
    stands(tower(*[(mesh(f"{name}.d/{name}"), BOX) for name in ("y.glb", "y.glb", "z.glb", "z.glb")]), 4, True)


def test_without_evidence_rviz_holds_and_mesh_up_overrules_everything(load, write):
    write("z.glb", FILES["z.glb"])
    for text, options in (tower((mesh("z.glb"), "")), {}), (tower((mesh("z.glb"), BOX)), {"mesh_up": "y"}):
        assert_allclose(np.ptp(load("r.urdf", text, **options).bounds(), axis=0), (0.1, 1, 0.1), atol=1e-6)


def test_a_close_fit_settles_a_link_that_looks_much_the_same_either_way(load, write):
    write("m.glb", glb(((CUBE - 0.5) * (1, 0.3, 0.45))[CUBE_FACES].reshape(-1, 3)))
    with pytest.warns(LoadNote, match="Z-up"):
        model = load("r.urdf", tower((mesh("m.glb"), '<geometry><box size="1 0.31 0.44"/></geometry>')))
    assert_allclose(model.bounds()[1], (0.5, 0.15, 0.225), atol=1e-6)
