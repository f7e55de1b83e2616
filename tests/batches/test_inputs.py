"""A rerun notices everything that a load consulted, and a data set has everything that its model should."""

import ast
import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from batches.helpers import SMALL, data_set, failure, run
from PIL import Image
from platforms import HAS_SYMLINKS, needs_symlinks

import marey

pytestmark = [pytest.mark.usefixtures("inline"), pytest.mark.filterwarnings("ignore::marey.LoadWarning")]

XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
LINK = '<link name="a"><visual><geometry>{}</geometry></visual></link>'
BOX = LINK.format('<box size="1 1 1"/>')


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def package(folder):
    write(f"{folder}/package.xml", "<package><name>parts</name></package>")
    write(f"{folder}/part.obj", Path("meshes/arm.obj").read_text())
    return str(Path(folder).absolute())


def textured():
    write("meshes/arm.obj", "mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    write("meshes/a.mtl", "newmtl a\nmap_Kd skin.png\n")


def check_noticed(model, change):
    jobs = [marey.VideoJob(model, "out/a.gif", duration=0.05, **SMALL)]
    assert marey.batch(jobs).made
    for unrelated in "notes.txt", "meshes/notes.txt", "new/notes.txt", Path(model).with_name("notes.txt"):
        write(unrelated, "")
    assert marey.batch(jobs).kept
    change()
    assert marey.batch(jobs).made and marey.batch(jobs).kept


def test_a_sidecar_appears():
    np.save("j.npy", np.random.default_rng(0).random((2, 5, 3)))
    check_noticed("j.npy", lambda: np.save("j.parents.npy", [-1, 0, 1, 2, 3]))


@pytest.mark.parametrize("name", ["skin.png", "SKIN.PNG"])
def test_a_texture_appears(name):
    textured()
    check_noticed("arm.urdf", lambda: Image.new("RGB", (1, 1), "red").save(f"meshes/{name}"))


@pytest.mark.parametrize(("text", "before"), [("$(optenv SIDE 1)", None), ("$(env SIDE)", "1.23456")])
def test_a_variable_changes(monkeypatch, text, before):
    write("r.xacro", XACRO.format(LINK.format(f'<box size="{text} 1 1"/>')))
    monkeypatch.setenv("SIDE", before) if before else monkeypatch.delenv("SIDE", raising=False)
    check_noticed("r.xacro", lambda: monkeypatch.setenv("SIDE", "2.34567"))
    assert "2.34567" not in Path("out/.marey/a.gif.json").read_text()


@pytest.mark.parametrize("include", ['filename="parts/*.xacro"', 'filename="parts/b.xacro" optional="true"'])
def test_an_include_gains_a_file(include):
    write("parts/a.xacro", XACRO.format(""))
    write("r.xacro", XACRO.format(f"<xacro:include {include}/>{BOX}"))
    check_noticed("r.xacro", lambda: write("parts/b.xacro", XACRO.format("")))


@pytest.mark.parametrize("how", ["variable", "workspace", pytest.param("link", marks=needs_symlinks)])
def test_a_package_is_found_elsewhere(monkeypatch, how):
    write("a/b/c/r.urdf", XACRO.format(LINK.format('<mesh filename="package://parts/part.obj"/>')))
    old, new = package("x/y/old"), package("x/y/new")
    for file in Path("x").rglob("*.*"):
        os.utime(file, (1, 1))
    Path("current").symlink_to(old) if HAS_SYMLINKS else Path(old).rename("current")
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(Path("current").absolute()))
    changes = {
        "variable": lambda: monkeypatch.setenv("ROS_PACKAGE_PATH", new),
        "workspace": lambda: package("a/b/vendor/kit"),
        "link": lambda: (Path("current").unlink(), Path("current").symlink_to(new)),
    }
    check_noticed("a/b/c/r.urdf", changes[how])


def test_readers_ask_only_through_inputs():
    """Or a rerun would not know to ask again."""
    direct = {"environ", "getenv", "cwd", "getcwd", "exists", "lexists", "is_file", "isfile", "is_dir", "isdir"}
    direct |= {"iterdir", "listdir", "scandir", "glob", "iglob", "rglob", "realpath", "read_bytes", "read_text"}
    found = [
        f"{file.name}:{node.lineno}: use marey.inputs or formats.resources, not {ast.unparse(node)}"
        for file in Path(marey.__file__).with_name("formats").rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and node.attr in direct and file.name != "resources.py"
        if ast.unparse(node.value) not in ("inputs", "resources")
    ]
    assert not found


def test_a_data_set_refuses_a_missing_texture_until_it_is_there():
    textured()
    marey.batch([marey.VideoJob("arm.urdf", "a.gif", duration=0.05, **SMALL)])  # so the worker holds the model
    for _ in range(2):
        assert "skin.png" in failure(data_set(1)) and not Path("set").exists()
    assert "1 made" in run("arm.urdf --format dataset -o grey --allow-incomplete")
    assert "skin.png" in run("arm.urdf --format dataset -o grey", code=1)
    Image.new("RGB", (1, 1), "red").save("meshes/skin.png")
    assert marey.batch(data_set(1)).made
    Path("meshes/skin.png").write_text("not a picture")
    assert "skin.png" in failure(data_set(1))
    Path("meshes/a.mtl").unlink()
    assert "a.mtl" in failure(data_set(1))


def test_a_data_set_accepts_a_note():
    write("r.xacro", XACRO.format(BOX))
    with pytest.warns(marey.LoadWarning, match="does not use"):
        assert marey.batch([marey.DatasetJob("r.xacro", "set", load_options={"arguments": {"a": 1}}, **SMALL)]).made


def test_the_labels_locate_a_moving_base_and_every_link():
    half = np.sqrt(0.5)
    rows = f"0,0,0,0,0,0,1,0\n2,3,4,0,0,{half},{half},{np.pi / 2}\n"
    write("walk.csv", "base_x,base_y,base_z,base_qx,base_qy,base_qz,base_qw,elbow\n" + rows)
    run("arm.urdf --motion walk.csv --format dataset -o sets")
    assert json.loads(Path("sets/walk/labels.json").read_text())["link_names"] == ["base", "arm"]
    saved = cv2.FileStorage("sets/walk/cameras/000001.json", cv2.FILE_STORAGE_READ)
    base = [[0, -1, 0, 2], [1, 0, 0, 3], [0, 0, 1, 4], [0, 0, 0, 1]]
    arm = [[-1, 0, 0, 2], [0, -1, 0, 3], [0, 0, 1, 5], [0, 0, 0, 1]]
    np.testing.assert_allclose(saved.getNode("world_from_base").mat(), base, atol=1e-6)
    np.testing.assert_allclose([saved.getNode("world_from_links").at(n).mat() for n in (0, 1)], [base, arm], atol=1e-6)
