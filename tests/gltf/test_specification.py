"""Fields that are easy to drop: each is honoured, or cannot matter, or is refused by name."""

import pytest
from gltf.building import SQUARE, TRIANGLE
from numpy.testing import assert_allclose

import marey
from marey.formats.errors import LoadNote
from marey.rendering.playback import Playback

pytestmark = pytest.mark.filterwarnings("error")

SLIDE = [0, 1], [[0, 0, 0], [0, 0, 2]]


def skinned_mesh(file, **fields):
    return file.mesh(JOINTS_0=file.accessor([[0] * 4] * 3, "uint8"), WEIGHTS_0=[[1, 0, 0, 0]] * 3, **fields)


def from_above(model):
    camera = marey.Camera.orthographic(4, position=(0, 0, 9))
    return marey.render(model, camera, size=(16, 16), outputs=("depth",), floor=False).depth


@pytest.mark.parametrize("holder", ["own", "parent"])
@pytest.mark.parametrize(
    "flaw",
    [{"scale": [0, 0, 0]}, {"scale": [1, 0, 1]}, {"scale": [-1, 1, 1]}, {"matrix": [0] * 15 + [1]}, "animated"],
)
def test_a_skinned_mesh_ignores_whatever_flattens_only_its_node(file, holder, flaw):
    joint = file.add("nodes", translation=[0, 0, 1])
    own = file.add("nodes", name="body", mesh=skinned_mesh(file), skin=file.add("skins", joints=[joint]))
    nodes = {"own": own, "parent": file.add("nodes", children=[own])}
    expected = from_above(file.load())
    if flaw == "animated":
        file.animation(nodes[holder], "scale", [0, 1], [[1, 1, 1], [0, 0, 0]])
    else:
        file.json["nodes"][nodes[holder]] |= flaw
    model = file.load()
    Playback(model).pose(1)
    assert expected.max() == 8
    assert_allclose(from_above(model), expected)
    assert_allclose(model.find("body").bounds(), [[0, 0, 1], [1, 1, 1]])


def test_a_skinned_mesh_vanishes_with_its_joints(file):
    joint = file.add("nodes")
    body = file.add("nodes", mesh=skinned_mesh(file), skin=file.add("skins", joints=[joint]))
    file.add("nodes", children=[joint, body], scale=[0, 0, 0])
    assert not from_above(file.load()).any()


def heights(model, names):
    Playback(model).pose(1)
    return [model.find(name).position[2] for name in names]


def test_each_object_plays_its_first_animation_by_default(file):
    cube, ball = (file.add("nodes", name=name, mesh=file.mesh()) for name in ("cube", "ball"))
    file.animation(cube, "translation", *SLIDE, name="CubeAction")
    file.animation(cube, "scale", *SLIDE, name="CubeAction.001")
    file.animation(ball, "translation", *SLIDE, name="BallAction")
    model = file.load()
    assert model.clips.names == ["CubeAction", "CubeAction.001", "BallAction"]
    assert heights(model.copy(), ["cube", "ball"]) == [2, 2]
    assert model.find("ball").position[2] == 0
    assert heights(model, ["cube", "ball"]) == [2, 2]
    assert_allclose(model.find("cube").scale, 1)
    model.clips = model.clips[2:]
    assert heights(model, ["cube", "ball"]) == [0, 2]


@pytest.mark.parametrize("link", ["skin", "clip"])
def test_clips_for_parts_of_one_body_are_alternatives(file, link):
    arm, leg = (file.add("nodes", name=name) for name in ("arm", "leg"))
    for joint in (arm, leg):
        file.animation(joint, "translation", *SLIDE)
    if link == "skin":
        file.add("nodes", mesh=skinned_mesh(file), skin=file.add("skins", joints=[arm, leg]))
    else:
        file.part()
        both = file.json["animations"][file.animation(arm, "translation", *SLIDE)]
        both["channels"].append({"sampler": 0, "target": {"node": leg, "path": "translation"}})
    assert heights(file.load(), ["arm", "leg"]) == [2, 0]


def pointing(file, pointer):
    file.animation(0, "pointer", *SLIDE)
    (animation,) = file.json["animations"]
    extensions = {"KHR_animation_pointer": {"pointer": pointer}}
    animation["channels"][0]["target"] = {"path": "pointer", "extensions": extensions}
    file.json["extensionsUsed"] = ["KHR_animation_pointer"]


def test_a_pointer_moves_a_node(file):
    pointing(file, f"/nodes/{file.part()}/translation")
    assert heights(file.load(), ["part"]) == [2]


def test_a_pointer_to_anything_else_is_named(file):
    file.part(material=file.add("materials"))
    pointing(file, "/materials/0/emissiveFactor")
    with pytest.warns(marey.LoadWarning, match=r"animation of /materials/\*/emissiveFactor"):
        file.load()
    file.json["extensionsRequired"] = ["KHR_animation_pointer"]
    with pytest.raises(marey.LoadError, match="emissiveFactor"):
        file.load()


@pytest.mark.parametrize("turn", [0, 2])
def test_the_front_view_shows_the_side_that_faces_z(file, turn):
    file.part(SQUARE, [0, 1, 2, 0, 2, 3])
    model = file.load(up=None).copy()
    model.rotation = marey.Quaternion.from_rotvec((0, 0, turn))
    front, back = (
        marey.render(model, view=view, size=(8, 8), outputs=("ids",), floor=False) for view in ("front", "back")
    )
    assert front.ids[1:-1, 1:-1].all()
    assert not back.ids.any()


def test_a_morph_target_leaves_the_normals_that_it_does_not_name(file):
    file.part(NORMAL=[[0, 0, 1]] * 3, targets=[{"POSITION": file.accessor([[0, 0, 0], [0, 0, 1], [0, 0, 0]])}])
    part = file.load().find("part")
    part.weights = [1]
    assert_allclose(part.shape.normals, [[0, 0, 1]] * 3)


@pytest.mark.parametrize(
    ("fields", "name", "cause"), [({}, "COLOR_0", "morphs COLOR_0"), ({"mode": 0}, "POSITION", "lines or points")]
)
def test_a_morph_that_cannot_be_shown_is_refused_once_it_takes_effect(file, fields, name, cause):
    node = file.part(COLOR_0=TRIANGLE, targets=[{name: file.accessor(TRIANGLE)}], **fields)
    file.load()
    file.animation(node, "weights", [0, 1], [0, 1])
    with pytest.raises(marey.LoadError, match=cause):
        file.load()


def test_skinned_lines_are_refused(file):
    file.add("nodes", mesh=skinned_mesh(file, mode=3), skin=file.add("skins", joints=[1]))
    file.add("nodes")
    with pytest.raises(marey.LoadError, match=r"primitives\[0\] is lines or points"):
        file.load()


def test_points_take_the_colours_of_their_texture(file):
    texture = {"index": file.texture([[[255, 0, 0], [0, 0, 255]]])}
    material = file.add("materials", pbrMetallicRoughness={"baseColorTexture": texture})
    file.part(mode=0, material=material, TEXCOORD_0=[[0.25, 0], [0.75, 0], [1.25, 0]])
    assert_allclose(file.load().find("part").colors[:, :3], [[1, 0, 0], [0, 0, 1], [1, 0, 0]], atol=1e-6)


def test_a_mask_drops_the_points_under_its_cutoff(file):
    file.part(mode=0, material=file.add("materials", alphaMode="MASK"), COLOR_0=[[1, 1, 1, a] for a in (0.6, 0.4, 1)])
    points = file.load().find("part")
    assert_allclose(points.positions, TRIANGLE[::2])
    assert_allclose(points.colors, 1, atol=1e-6)


def test_tangents_are_morphed_and_then_skinned(file):
    joint = file.add("nodes", translation=[5, 6, 7], rotation=[0, 0, 1, 1], scale=[2, 1, 1])
    bumpy = file.add("materials", normalTexture={"index": file.texture([[[255, 128, 128]]])})
    fields = {"NORMAL": [[0, 0, 1]] * 3, "TANGENT": [[1, 0, 0, -1]] * 3}
    fields["targets"] = [{"TANGENT": file.accessor([[0, 2, 0]] * 3)}]
    skin = file.add("skins", joints=[joint])
    file.add("nodes", name="bumpy", mesh=skinned_mesh(file, material=bumpy, **fields), skin=skin, weights=[0.5])
    file.add("nodes", name="plain", mesh=skinned_mesh(file, **fields), skin=skin)
    model = file.load()
    assert_allclose(model.find("bumpy").shape.tangents, [[-(0.5**0.5), 2**0.5, 0, -1]] * 3, atol=1e-6)
    assert model.find("plain").shape.tangents is None


def test_extensions_that_cannot_matter_pass_in_silence(file):
    file.part()
    file.json["extensionsUsed"] = ["KHR_xmp_json_ld", "KHR_materials_variants", "KHR_texture_basisu"]
    assert file.load().triangle_count == 1


def test_a_material_extension_is_named_even_if_it_is_not_declared(file):
    file.part(material=file.add("materials", extensions={"KHR_materials_anisotropy": {"anisotropyStrength": 1}}))
    with pytest.warns(LoadNote, match="KHR_materials_anisotropy"):
        file.load()


def test_a_texture_with_no_image_that_marey_reads_is_named(file):
    texture = {"index": file.add("textures", extensions={"KHR_texture_basisu": {"source": 0}})}
    file.part(material=file.add("materials", pbrMetallicRoughness={"baseColorTexture": texture}))
    with pytest.warns(marey.LoadWarning, match=r"textures\[0\] has no PNG"):
        file.load()


def test_glossy_maps_that_lie_differently_are_refused(file):
    index = file.texture([[[255, 0, 0]]])
    maps = {"diffuseTexture": {"index": index}, "specularGlossinessTexture": {"index": index, "texCoord": 1}}
    file.part(material=file.add("materials", extensions={"KHR_materials_pbrSpecularGlossiness": maps}))
    with pytest.raises(marey.LoadError, match="two textures differently"):
        file.load()


def test_a_later_minimum_version_is_refused(file):
    file.json["asset"] = {"version": "2.1", "minVersion": "2.1"}
    with pytest.raises(marey.LoadError, match=r"minVersion is 2\.1"):
        file.load()
