"""Formats are told apart by their contents, and take only their own options."""

import io

import numpy as np
import pytest
from model_files.samples import TRIANGLE, binary_stl, dae, glb, link, robot, text_stl
from numpy.testing import assert_array_equal

import marey
from marey.cli.options import Loading
from marey.cli.staging import load_models


def saved(save, *arrays, **named):
    buffer = io.BytesIO()
    save(buffer, *arrays, **named)
    return buffer.getvalue()


BOX = robot(link("a", '<box size="1 2 3"/>'))
FILES = {
    "plain.urdf": BOX,
    "commented.urdf": f'<?xml version="1.0"?>\n<!-- not <mujoco> -->\n<!DOCTYPE robot>\n{BOX}'.encode("utf-16"),
    "macro.xacro": robot('<xacro:property name="r" value="2"/>', link("a", '<sphere radius="${r}"/>')),
    "m.glb": glb(TRIANGLE),
    "m.gltf": glb(TRIANGLE)[20:],
    "m.dae": dae(),
    "m.obj": "# a title\r\n\r\no part\r\nv 0 0 0\r\nv 1 0 0\r\nv 0 2 0\r\nf 1 2 3\r\n",
    "m.ply": "ply\nformat ascii 1.0\nelement vertex 1\nproperty int x\nproperty int y\nproperty int z\n"
    "end_header\n1 2 3",
    "text.stl": text_stl(),
    "binary.stl": binary_stl(header=b"solid"),
    "m.bvh": "HIERARCHY\nROOT a { OFFSET 0 0 0 CHANNELS 1 Xrotation End Site { OFFSET 0 1 0 } }\n"
    "MOTION\nFrames: 1\nFrame Time: 1\n0\n",
    "m.npz": saved(np.savez, joints=np.array([TRIANGLE] * 2), parents=[-1, 0, 1]),
}


@pytest.mark.parametrize("other", ["m", "m.xml", "m.vrm", "M.STL", "m.obj", "m.dae"])
@pytest.mark.parametrize("name", FILES)
def test_a_file_loads_the_same_under_any_name(load, name, other):
    assert_array_equal(load(other, FILES[name]).bounds(), load(name, FILES[name]).bounds())


def test_a_robots_mesh_is_turned_by_its_format_and_not_by_its_name(load, write):
    write("part.mesh", glb(TRIANGLE))
    assert load("r.urdf", robot(link("a", '<mesh filename="part.mesh"/>'))).bounds()[1].tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.urdf", "<sdf><model/></sdf>", "it is SDFormat"),
        ("package.xml", "<package/>", "not XML whose root element is <package>"),
        ("drive.bag", "#ROSBAG V2.0", "it is a log, .* --motion"),
        ("demos.HDF5", "", "it is a log, .* --motion"),
        ("notes", "v is for vertex", "not one without a suffix"),
    ],
)
def test_another_format_is_named(load, name, content, message):
    with pytest.raises(marey.LoadError, match=message):
        load(name, content)


@pytest.mark.parametrize("option", [{"collision": True}, {"mesh_up": "z"}, {"packages": {"a": "."}}], ids=str)
def test_an_option_of_another_format_is_refused_by_name(load, option):
    with pytest.raises(marey.LoadError, match=f"'{next(iter(option))}' is for URDF.* this is STL"):
        load("m.stl", binary_stl(), **option)


def test_a_flag_goes_to_the_files_that_take_it(write):
    mesh, arm = str(write("m.stl", binary_stl())), str(write("r.urdf", BOX))
    assert [each.triangle_count for each in load_models((mesh, arm), Loading(collision=True))] == [1, 0]
    with pytest.raises(marey.LoadError, match="'collision'"):
        load_models((mesh, mesh), Loading(collision=True))
