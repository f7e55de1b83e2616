import math

import numpy as np
import pytest
from model_files.samples import (
    CUBE,
    CUBE_FACES,
    binary_stl,
    dae,
    effect,
    glb,
    joint,
    link,
    meshes,
    png,
    robot,
    words,
)
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import marey
from marey.formats.errors import LoadWarning

pytestmark = pytest.mark.filterwarnings("error")
RED = '<material name="red"><color rgba="1 0 0 1"/></material>'


def showing(filename, scale="1 1 1", more=""):
    return robot(link("base", f'<mesh filename="{filename}" scale="{scale}"/>', more))


def pair(kind, more=""):
    return robot(link("a"), link("b"), joint("j", kind, "a", "b", more))


def manifest(name):
    return f"<package><name> {name} </name></package>"


@pytest.mark.parametrize("seed", range(5))
def test_a_random_tree_in_any_order_is_posed_as_scipy_calculates(load, seed):
    random = np.random.default_rng(seed)
    parts, values, expected = [link("l0")], {}, {"l0": np.eye(4)}
    for index in range(1, 12):
        parent, kind = f"l{random.integers(index)}", random.choice(["revolute", "continuous", "prismatic", "fixed"])
        xyz, rpy, axis = random.normal(size=(3, 3))
        more = f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/><axis xyz="{words(axis)}"/>'
        parts += [link(f"l{index}"), joint(f"j{index}", kind, parent, f"l{index}", more)]
        origin, motion = np.eye(4), np.eye(4)
        origin[:3] = np.column_stack([Rotation.from_euler("xyz", rpy).as_matrix(), xyz])
        if kind != "fixed":
            step = values.setdefault(f"j{index}", random.normal()) * axis / np.linalg.norm(axis)
            if kind == "prismatic":
                motion[:3, 3] = step
            else:
                motion[:3, :3] = Rotation.from_rotvec(step).as_matrix()
        expected[f"l{index}"] = expected[parent] @ origin @ motion
    random.shuffle(parts)
    model = load("r.urdf", robot(*parts))
    model.set_joints(values)
    assert model.joint_names == [name for part in parts if (name := part.split('"')[1]) in values]
    for name, matrix in expected.items():
        assert_allclose(model.find(name).world_matrix, matrix, atol=1e-12)


def test_a_mimic_joint_follows_its_leader(load):
    tie = '<mimic joint="lead" multiplier="-1" offset="0.01"/>'
    joints = joint("follow", "prismatic", "a", "c", tie), joint("lead", "prismatic", "a", "b")
    model = load("r.urdf", robot(*map(link, "abc"), *joints))
    model.set_joints([0.02])
    assert model.joint_names == ["lead"]
    assert_allclose(model.find("c").position, (-0.01, 0, 0))


def test_a_joint_with_no_axis_moves_along_x(load):
    model = load("r.urdf", pair("prismatic", '<limit lower="-1.79e308" upper="0.25"/>'))
    model.set_joints({"j": 0.5})
    assert_allclose(model.find("b").world_position, (0.5, 0, 0))
    assert model.joint_limits.tolist() == [[-1.79e308, 0.25]]


def test_a_continuous_joint_turns_freely_whatever_its_limit(load):
    model = load("r.urdf", pair("continuous", '<axis xyz="0 0 1"/><limit lower="0" upper="0"/>'))
    model.set_joints([2.5 * math.pi])
    assert_allclose(model.find("b").forward, (0, 1, 0), atol=1e-12)
    assert model.joint_limits.tolist() == [[-math.inf, math.inf]]


@pytest.mark.parametrize(
    ("kind", "values", "position", "rpy"),
    [
        ("planar", {"j.x": 1, "j.y": 2, "j.yaw": 0.3}, (1, 2, 1), (0, 0, 0.3)),
        ("floating", {"j.x": 1, "j.z": 2, "j.roll": 0.1, "j.yaw": 0.3}, (1, 0, 3), (0.1, 0, 0.3)),
        ("spherical", {"j.roll": 0.1, "j.pitch": 0.2, "j.yaw": 0.3}, (0, 0, 1), (0.1, 0.2, 0.3)),
    ],
)
def test_joints_with_several_values(load, kind, values, position, rpy):
    model = load("r.urdf", pair(kind, '<origin xyz="0 0 1"/><axis xyz="0 0 1"/>'))
    model.set_joints(values)
    assert_allclose(model.find("b").world_position, position, atol=1e-12)
    assert_allclose(model.find("b").world_matrix[:3, :3], Rotation.from_euler("xyz", rpy).as_matrix(), atol=1e-12)


@pytest.mark.parametrize(
    ("shape", "half"),
    [
        ('<box size="2 4 6"/>', (1, 2, 3)),
        ('<cylinder radius="1" length="6"/>', (1, 1, 3)),
        ('<sphere radius="2"/>', (2, 2, 2)),
        ('<capsule radius="1" length="2"/>', (1, 1, 2)),
        ('<drake:ellipsoid a="1" b="2" c="3"/>', (1, 2, 3)),
    ],
)
def test_primitives_are_centred_on_their_origin(load, shape, half):
    model = load("r.urdf", robot(link("a", shape, '<origin xyz="0 0 5"/>')))
    assert_allclose(model.bounds() - (0, 0, 5), [np.negative(half), half], atol=1e-6)


def test_collision_shapes_are_shown_only_on_request(load):
    shapes = '<visual><geometry><box size="1 1 1"/></geometry></visual>'
    shapes += '<collision><geometry><box size="4 4 4"/></geometry></collision>'
    text = robot(f'<link name="a">{shapes}</link>')
    assert load("r.urdf", text).bounds().max() == 0.5
    assert load("r.urdf", text, collision=True).bounds().max() == 2
    assert load("r.urdf", text.replace('box size="4 4 4"', 'mesh filename="absent.stl"')).bounds().max() == 0.5


def test_materials_are_found_by_name_wherever_they_are_defined(load, write):
    write("wood.png", png("blue"))
    uses = {
        "a": '<material name="red"/>',
        "b": '<material name="later"/>',
        "c": '<material name="later"><color rgba="0 255 0 0.5"/></material>',
        "d": '<material name="red"><color rgba="0 0 1 1"/></material>',
        "e": '<material name="wood"><texture filename="wood.png"/></material>',
        "f": '<material name="Gazebo/Unknown"/>',
    }
    links = [link(name, '<sphere radius="1"/>', use) for name, use in uses.items()]
    model = load("r.urdf", robot(*links, *(joint(f"j{name}", "fixed", "a", name) for name in "bcdef"), RED))
    found = [model.find(name).children[0].material for name in uses]
    assert [each.color for each in found[:4]] == [(1, 0, 0, 1), (0, 1, 0, 0.5), (0, 1, 0, 0.5), (1, 0, 0, 1)]
    assert found[4].texture.image.pixels[0, 0].tolist() == [0, 0, 255, 255]
    assert found[5].color == marey.Material().color


def test_a_robots_material_covers_only_surfaces_that_have_none(load, write):
    write("plain.stl", binary_stl())
    write("plain.dae", dae())
    write("plain.glb", glb(np.eye(3)))
    write("green.dae", dae(more=effect("<diffuse><color>0 1 0 1</color></diffuse>")))
    for name, color in {
        "plain.stl": (1, 0, 0),
        "plain.dae": (1, 0, 0),
        "plain.glb": (1, 0, 0),
        "green.dae": (0, 1, 0),
    }.items():
        assert meshes(load("r.urdf", showing(name, more=RED)))[0].material.color[:3] == color


def test_a_texture_colours_a_mesh_that_has_no_texture_coordinates(load, write):
    write("m.stl", binary_stl())
    write("paint.png", png((51, 0, 255)))
    (mesh,) = meshes(load("r.urdf", showing("m.stl", more='<material><texture filename="paint.png"/></material>')))
    assert mesh.material.color == (0.2, 0, 1)


def test_a_dae_visual_keeps_its_unit_but_not_its_up_axis(load, write):
    for up in ("Y_UP", "Z_UP"):
        write("m.dae", dae(CUBE * (1, 2, 3), asset=f'<unit meter="0.0254"/><up_axis>{up}</up_axis>'))
        assert_allclose(load("r.urdf", showing("m.dae", "2 2 2")).bounds(), [(0, 0, 0), (0.0508, 0.1016, 0.1524)])


def test_a_gltf_visual_is_stood_upright_and_hides_no_link(load, write):
    write("rod.glb", glb([(0, 0, 0), (0.1, 0, 0), (0, 1, 0)]))
    model = load("r.urdf", showing("rod.glb", "1 1 3").replace("<visual>", '<visual name="base">'))
    assert_allclose(model.bounds(), [(0, 0, 0), (0.1, 0, 3)], atol=1e-7)
    assert model.find("base").parent is model
    assert len(model.find_all("base")) == 1


@pytest.mark.parametrize("name", ["cube.stl", "cube.dae"])
def test_mirrored_uses_of_one_mesh_look_alike(load, write, name):
    write(name, binary_stl((CUBE - 0.5)[CUBE_FACES]) if name.endswith("stl") else dae(CUBE - 0.5))
    scales = {"a": "1 1 1", "b": "1 -1 1", "c": "-1 -1 1"}
    links = [link(each, f'<mesh filename="{name}" scale="{scale}"/>') for each, scale in scales.items()]
    model = load("r.urdf", robot(link("root"), *links, *(joint(f"j{each}", "fixed", "root", each) for each in scales)))
    assert len({mesh.geometry for mesh in meshes(model)}) == 1
    pictures = []
    for shown in scales:
        for each in scales:
            model.find(each).visible = each == shown
        pictures.append(marey.render(model, size=(48, 48), shadows=False))
    assert pictures[0].ids.any()
    for picture in pictures[1:]:
        assert_allclose(picture.depth, pictures[0].depth, atol=1e-4)
        assert np.abs(picture.rgb.astype(int) - pictures[0].rgb).mean() < 0.5


@pytest.mark.parametrize(
    ("reference", "mesh", "manifests"),
    [
        ("package://my arm/meshes/Part.STL", "my arm/meshes/Part.STL", {}),
        ("package://arm_description/meshes/Part.STL", "my arm/meshes/Part.STL", {"my arm": "arm_description"}),
        ("package://arm_description/meshes/part.stl", "my arm/Meshes/PART.STL", {}),
        ("package://hand/m.stl", "hand/m.stl", {}),
        ("package://hand/m.stl", "other/hand-main/m.stl", {"my arm": "arm", "other/hand-main": "hand"}),
        ("model://my arm/a%20b.stl", "my arm/a b.stl", {}),
        ("..\\meshes\\m.stl", "my arm/meshes/m.stl", {}),
        ("meshes/m.stl", "my arm/meshes/m.stl", {}),
        ("file:///C:/Users/someone/arm/meshes/m.stl", "my arm/meshes/m.stl", {}),
        ("file://$(find hand)/m.stl", "hand/m.stl", {}),
    ],
)
def test_meshes_are_found_without_ros(load, write, reference, mesh, manifests):
    write(mesh, binary_stl())
    for folder, name in manifests.items():
        write(f"{folder}/package.xml", manifest(name))
    assert load("my arm/urdf/r.urdf", showing(reference)).triangle_count == 1


def test_the_named_package_wins_over_a_nearer_file_of_the_same_name(load, write):
    write("arm/package.xml", manifest("arm"))
    write("arm/m.stl", binary_stl())
    with pytest.warns(LoadWarning, match="'hand' was not found, so 'arm' stands in"):
        assert load("arm/r.urdf", showing("package://hand/m.stl")).triangle_count == 1
    write("hand/m.stl", binary_stl(CUBE[CUBE_FACES]))
    assert load("arm/r.urdf", showing("package://hand/m.stl")).triangle_count == 12
    given = write("elsewhere/m.stl", binary_stl(CUBE[CUBE_FACES[:2]])).parent
    assert load("arm/r.urdf", showing("package://hand/m.stl"), packages={"hand": given}).triangle_count == 2


def test_a_sourced_ros_install_is_searched(load, write, monkeypatch):
    write("opt/a/b/share/tool/package.xml", manifest("tool"))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(write("opt/a/b/share/tool/m.stl", binary_stl()).parents[2]))
    assert load("x/y/z/r.urdf", showing("package://tool/m.stl")).triangle_count == 1


def test_a_missing_mesh_lists_where_it_was_sought(write):
    path = write("arm/urdf/r.urdf", showing("package://nowhere/meshes/m.stl"))
    with pytest.raises(marey.LoadError, match=r"r.urdf: line 2, link 'base'(?s:.*)--package nowhere=FOLDER") as caught:
        marey.load(path)
    assert str(path.parents[1] / "meshes" / "m.stl") in str(caught.value)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f'<?xml version="1.0" encoding="ISO-8859-1"?>{text}'.encode("latin-1"),
        lambda text: f'\n<!-- a -- b -->\n<?xml version="1.0" encoding="utf-16"?>{text}'.encode(),
        lambda text: text.replace("</robot>", "<gazebo><sensor:camera/><link name='x'/></gazebo></robot>").encode(),
        lambda text: text.replace("0.5 1 2", " 0.5,\t1,\n+2e0 ").encode(),
        lambda text: text.replace("0.5", "0,5").encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(load, save):
    text = robot(link("a"), link("épaule"), joint("j", "fixed", "a", "épaule", '<origin xyz="0.5 1 2"/>'))
    assert load("r.URDF", save(text)).find("épaule").position.tolist() == [0.5, 1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (pair("fixed")[:-12], "line 4: it is not whole, valid XML"),
        ("<launch/>", "<launch>, not <robot>"),
        (robot(), "no <link>"),
        (robot(link("a"), link("a")), "line 3, link 'a': another link has this name"),
        (robot(link("a"), link("b")), "one root.*'a', 'b'"),
        (robot(link("a"), link("hand"), joint("j", "fixed", "a", "hnd")), "line 4, joint 'j'.*did you mean 'hand'"),
        (robot(*map(link, "abc"), joint("i", "fixed", "b", "c"), joint("j", "fixed", "c", "b")), "joint '.'.*cycle"),
        (robot(link("a"), joint("j", "fixed", "a", "a")), "cycle"),
        (pair("hinge"), "line 4.*unknown type 'hinge'"),
        (pair("fixed", '<origin rpy="0 0 1" quat_xyzw="0 0 0 1"/>'), "both rpy and quat_xyzw"),
        (
            pair("fixed", '<origin xyz="0 1"/>'),
            "line 4, joint 'j': the xyz of <origin> needs 3 finite numbers, not '0 1'",
        ),
        (pair("fixed", '<origin rpy="0 nan 0"/>'), "rpy of <origin>"),
        (showing("https://robots.invalid/m.stl"), "never uses the network"),
        (showing("r.urdf"), "mesh 'r.urdf'.*a robot cannot be a part of another"),
        ('<!DOCTYPE r [<!ENTITY a "b"><!ENTITY c "&a;&a;">]><robot name="&c;"/>', "entities are refused"),
        ('<!DOCTYPE r [<!ENTITY a SYSTEM "other.txt">]><robot>&a;</robot>', "entities are refused"),
        ("<robot>" + "<a>" * 30_000, "nesting"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(load, text, message):
    with pytest.raises(marey.LoadError, match=f"r.urdf: .*{message}"):
        load("r.urdf", text)


def test_a_chain_may_be_deeper_than_pythons_stack(load):
    joints = (joint(f"j{n}", "fixed", f"l{n}", f"l{n + 1}", '<origin xyz="0 0 1"/>') for n in range(1500))
    model = load("r.urdf", robot(*(link(f"l{n}") for n in range(1501)), *joints))
    assert model.find("l1500").world_position.tolist() == [0, 0, 1500]


@pytest.mark.parametrize(("name", "top"), [("a.dae", (1, 0, 2)), ("a.stl", (1, 2, 3))])
def test_mesh_up_turns_only_formats_that_have_an_up_axis(load, write, name, top):
    write(name, dae(CUBE * (1, 2, 3)) if name == "a.dae" else binary_stl((CUBE * (1, 2, 3))[CUBE_FACES]))
    assert_allclose(load("r.urdf", showing(name), mesh_up="Y").bounds()[1], top)


def test_a_robot_without_visuals_shows_its_collision_shapes(load):
    text = robot(link("base", '<box size="2 4 6"/>')).replace("visual>", "collision>")
    assert_allclose(load("r.urdf", text).bounds()[1], (1, 2, 3))


def test_a_package_uri_that_names_no_package(load, write):
    write("cube.stl", binary_stl(CUBE[CUBE_FACES]))
    assert load("r.urdf", showing("package://cube.stl")).triangle_count == 12


def test_what_many_meshes_lack_is_one_warning_at_the_callers_line(write):
    for name in "abc":
        write(f"{name}.obj", "mtllib gone.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    links = [link(name, f'<mesh filename="{name}.obj"/>') for name in "abc"]
    path = write("r.urdf", robot(*links, joint("i", "fixed", "a", "b"), joint("j", "fixed", "a", "c")))
    with pytest.warns(LoadWarning, match="a.obj and 2 more") as caught:
        marey.load(path)
    assert [each.filename for each in caught] == [__file__]


def test_a_colour_that_cannot_be_read_costs_only_the_colour(load):
    with pytest.warns(LoadWarning, match="rgba .* not '1 0 0 0 1'"):
        model = load("r.urdf", robot(link("a", '<box size="1 1 1"/>', RED.replace("0 1", "0 0 1"))))
    assert_allclose(meshes(model)[0].material.color, marey.Material().color)


def test_meshes_that_name_one_picture_share_it_until_it_changes(load, write):
    write("skin.mtl", "newmtl m\nmap_Kd skin.png\n")
    for name in "ab":
        write(f"{name}.obj", "mtllib skin.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    text = robot(*(link(name, f'<mesh filename="{name}.obj"/>') for name in "ab"), joint("j", "fixed", "a", "b"))
    pictures = []
    for color in "red", "blue":
        write("skin.png", png(color))
        pictures += {mesh.material.texture.image for mesh in meshes(load("r.urdf", text))}
    assert [picture.pixels[0, 0, :3].tolist() for picture in pictures] == [[255, 0, 0], [0, 0, 255]]


@pytest.mark.parametrize(("xyzw", "forward"), [("0 0 0.7071 0.7071", (0, 1, 0)), ("0 0 0 0", (1, 0, 0))])
def test_an_origin_may_be_a_quaternion(load, xyzw, forward):
    turn = f'<origin xyz="1 2 3" quat_xyzw="{xyzw}"/>'
    model = load(
        "r.urdf", robot(link("a"), link("b", '<box size="1 1 1"/>', turn), joint("j", "fixed", "a", "b", turn))
    )
    for node in model.find("b"), meshes(model)[0]:
        assert_allclose(node.matrix[:3, [0, 3]].T, [forward, (1, 2, 3)], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "joints", "message"),
    [
        (pair("revolute", '<mimic joint="lost"/>'), ["j"], "does not mimic 'lost': there is no such joint"),
        (pair("revolute", '<mimic joint="j"/>'), ["j"], "circle"),
        (pair("planar", '<mimic joint="j"/>'), ["j.x", "j.y", "j.yaw"], "several values"),
        (pair("revolute", '<axis xyz="0 0 0"/>'), [], "axis of joint 'j' is zero"),
        (pair("revolute").replace("</robot>", joint("i", "prismatic", "a", "b") + "</robot>"), ["j"], "closes a loop"),
        (pair("revolute", "<xacro:paint_it/>"), ["j"], "leftover xacro.*paint_it"),
        (pair("revolute").replace("</robot>", '<xacro:include filename="$(find sim)/a"/></robot>'), ["j"], "leftover"),
        (robot(link("a", "<sphere/>")), [], "line 2.*<sphere> needs the attribute 'radius'; that shape is left out"),
        (robot(link("a", '<box size="1 1"/>')), [], "size of <box> needs 3"),
        (robot(link("a", '<mesh filename=""/>')), [], "filename of <mesh> is empty"),
    ],
    ids=lambda value: value if len(value) < 50 and isinstance(value, str) else "",
)
def test_what_urdfdom_lets_through_loads_and_is_named(load, text, joints, message):
    with pytest.warns(LoadWarning, match=message):
        assert load("r.urdf", text).joint_names == joints


def test_a_urdf_that_its_macros_build_is_never_loaded_without_them(load):
    with pytest.raises(marey.LoadError, match="paint_it"):
        load("r.urdf", robot(link("a"), f'<xacro:macro name="m">{link("b")}</xacro:macro><xacro:paint_it/>'))


def test_what_mimics_a_fixed_joint_stands_at_its_offset(load):
    joints = joint("i", "fixed", "a", "b"), joint("j", "prismatic", "b", "c", '<mimic joint="i" offset="0.5"/>')
    last = joint("k", "revolute", "c", "d", '<axis xyz="0 0 2"/><mimic joint="j" multiplier="2"/>')
    model = load("r.urdf", robot(*map(link, "abcd"), *joints, last))
    assert model.joint_names == []
    assert_allclose(model.find("d").world_matrix[:3, [0, 3]].T, [(math.cos(1), math.sin(1), 0), (0.5, 0, 0)])


def test_the_world_need_not_be_declared(load):
    joints = (joint(f"j{name}", "fixed", "world", name, '<origin xyz="0 0 1"/>') for name in "ab")
    assert load("r.urdf", robot(link("a"), link("b"), *joints)).find("b").world_position.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('" rpy', '"rpy'),
        ('name="r"', 'name="R&D <1>"'),
        ("</robot>", "</robot></robot> end"),
        ("</robot>", "&nbsp;</robot>"),
    ],
)
def test_xml_that_only_ros_parser_takes(load, old, new):
    text = pair("fixed", '<origin xyz="1 2 3" rpy="0 0 0"/>').replace(old, new)
    assert load("r.urdf", text).find("b").position.tolist() == [1, 2, 3]


@pytest.mark.parametrize(("name", "content"), [("m.stl", b"solid part".ljust(80)), ("m.stl", b""), ("m.obj", "# none")])
def test_an_empty_mesh_costs_only_its_link(load, write, name, content):
    write(name, content)
    text = robot(
        link("a", f'<mesh filename="{name}"/>'), link("b", '<box size="1 1 1"/>'), joint("j", "fixed", "a", "b")
    )
    with pytest.warns(LoadWarning, match=f"{name}: it is empty"):
        assert load("r.urdf", text).triangle_count == 12


@pytest.mark.parametrize("names", [("arm", "hand"), ("hand", "arm"), ("hand", "tool")])
def test_one_package_never_stands_in_for_two(load, write, names):
    write("arm/package.xml", manifest("arm"))
    write("arm/base.stl", binary_stl())
    links = [link(name, f'<mesh filename="package://{name}/base.stl"/>') for name in names]
    with pytest.raises(marey.LoadError, match="--package hand=FOLDER"):
        load("arm/r.urdf", robot(*links, joint("j", "fixed", *names)))
