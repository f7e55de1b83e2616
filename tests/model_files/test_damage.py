"""A damaged file gives a sound model, or a `LoadError` that was raised on purpose."""

import random
import re

import numpy as np
import pytest
from fuzzing import CASES, SEED
from model_files.samples import (
    CUBE,
    CUBE_FACES,
    EASED,
    STACK,
    VERTEX,
    animation,
    binary_stl,
    dae,
    effect,
    joint,
    link,
    png,
    robot,
    skinned,
    source,
    text_stl,
)

import marey

PLY = """ply\nformat {} 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\nproperty uchar red
property uchar green\nproperty uchar blue\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n"""
SHAPES = link("a", '<box size="1 2 3"/>', '<material name="m"><color rgba="1 0 0 1"/></material>')
SHAPES += link("b", '<mesh filename="part.stl" scale="1 2 3"/>') + link("c", '<cylinder radius="1" length="2"/>')
JOINTS = joint("i", "revolute", "a", "b", '<origin xyz="1 2 3" rpy="0 1 0"/><axis xyz="0 0 1"/><limit upper="1"/>')
JOINTS += joint("j", "prismatic", "b", "c", '<mimic joint="i" multiplier="2"/>')
SAMPLES = {
    "r.urdf": robot(SHAPES, JOINTS),
    "r.xacro": robot(
        '<xacro:arg name="n" default="2"/><xacro:property name="p" value="${[1, 2][0] * pi}"/>',
        '<xacro:macro name="m" params="a b:=1"><xacro:if value="${a > b}">',
        link("l${a}", '<sphere radius="${p / 2}"/>'),
        '</xacro:if></xacro:macro><xacro:m a="$(arg n)"/>',
    ),
    "m.obj": "mtllib m.mtl\nv 0 0 0\nv 4 0 0\nv 1 1 0\nv 0 4 0\nvt 0 1\nvn 0 0 1\n"
    "g a\ns 1\nusemtl a\nf 2/1/1 3/1/1 4/1/1 1/1/1\nf -1 -2 -3\n",
    "m.mtl": "newmtl a\nKd 1 0 0\nKs 1 1 1\nNs 10\nd 0.5\nmap_Kd -s 2 2 a.png\n",
    "text.stl": text_stl(CUBE[CUBE_FACES[:2]]),
    "binary.stl": binary_stl(CUBE[CUBE_FACES[:2]]),
    "text.ply": PLY.format("ascii") + "0 0 0 1 2 3\n1 0 0 1 2 3\n1 1 0 1 2 3\n0 1 0 1 2 3\n3 0 1 2\n4 0 1 2 3\n",
    "binary.ply": PLY.format("binary_little_endian").encode()
    + bytes(60)
    + (b"\3" + np.arange(3, dtype="<i4").tobytes()) * 2,
    "skin.dae": skinned(STACK, more=animation("t.X", [[0], [8]], "BEZIER", **EASED)),
    "m.dae": dae(
        primitives=source("normals", [(0, 0, 1)]) + f'<polylist count="2" material="paint">{VERTEX}'
        '<input semantic="NORMAL" source="#normals" offset="1"/>'
        "<vcount>3 4</vcount><p>0 0 1 0 2 0 4 0 6 0 7 0 5 0</p></polylist>",
        nodes='<node><rotate>0 0 1 90</rotate><scale>1 2 3</scale><instance_geometry url="#shape"/></node>',
        more=effect("<diffuse><color>1 0 0 1</color></diffuse><shininess><float>9</float></shininess>"),
    ),
}
ODD_WORDS = [
    b"",
    b"0",
    b"-1",
    b"2",
    b"0.5",
    b"1e308",
    b"1e-320",
    b"nan",
    b"-inf",
    b"99999999999",
    b"9" * 30,
    b"x",
    b"\xff\0",
]


def damaged(data, chance):
    for _ in range(chance.randint(1, 3)):
        pattern = chance.choice([rb"[\d.]+", rb"[\d.]+", rb"\w+", rb"<[^<>]*/>|.*\n", rb"(?s).", rb"(?s).{1,40}\Z"])
        if found := list(re.finditer(pattern, data)):
            start, stop = chance.choice(found).span()
            data = data[:start] + chance.choice([chance.choice(found)[0], *chance.sample(ODD_WORDS, 2)]) + data[stop:]
    return data


@pytest.mark.filterwarnings("error", "ignore::marey.formats.errors.LoadWarning")
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(write, name):
    write("part.stl", binary_stl())
    write("a.png", png())
    path = write("m.obj", SAMPLES["m.obj"]) if name == "m.mtl" else write(name, SAMPLES[name])
    whole = write(name, SAMPLES[name]).read_bytes()
    assert marey.load(path).triangle_count
    for case in range(CASES):
        data = damaged(whole, random.Random(f"{SEED} {case}"))
        write(name, data)
        try:
            assert np.isfinite(marey.load(path).bounds()).all(), data
        except marey.LoadError as error:
            assert str(error).startswith(str(path))
            assert "it is malformed" not in str(error), data
