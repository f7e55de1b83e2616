import io
import random
import warnings
from contextlib import suppress

import numpy as np
import pytest
from fuzzing import CASES, SEED
from model_files.fbx_files import CUBIC, SECOND, STEPPED, Fbx, record
from numpy.testing import assert_allclose
from PIL import Image
from scipy.spatial.transform import Rotation

import marey


@pytest.fixture(params=[(7400, True), (7500, True), (7500, False)], ids=["binary", "wide", "ascii"])
def load(request, tmp_path):
    version, binary = request.param
    return lambda file, up="z": marey.load(file.save(tmp_path / "a.fbx", version, binary=binary), up=up)


def meshes(model):
    return [node for node in model.walk() if isinstance(node, marey.Mesh)]


def vertices(model):
    (mesh,) = meshes(model)
    return mesh.shape.positions @ mesh.world_matrix[:3, :3].T + mesh.world_matrix[:3, 3]


def moved(offset):
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def turned(degrees, order="xyz"):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler(
        order, [degrees["xyz".index(axis)] for axis in order], degrees=True
    ).as_matrix()
    return matrix


def layer(kind, mapping, *arrays):
    return record(f"LayerElement{kind}", 0, record("MappingInformationType", mapping), *arrays)


def character():
    """A square whose far edge follows a joint that turns a right angle, from 1 s to 2 s."""
    file = Fbx()
    _, geometry = file.square()
    joint = file.add("Model", "hip", "LimbNode", Lcl_Translation=(1.0, 0, 0))
    weights = record("Indexes", np.array([2, 3])), record("Weights", np.ones(2))
    bind = record("Transform", moved((-1, 0, 0)).T.copy())
    file.connect(
        joint, file.add("Deformer", "", "Cluster", *weights, bind, to=file.add("Deformer", "", "Skin", to=geometry))
    )
    file.take("Take 001", 0, 3)
    file.key(file.take("mixamo.com", 1, 5), joint, "Lcl Rotation", [1, 2], [0, 90])
    return file


def test_a_skin_follows_a_take_that_starts_late_and_an_empty_take_is_dropped(load):
    model = load(character())
    assert (model.clips.names, model.clips[0].duration, model.clips[0].fps) == (["mixamo.com"], 1, 30)
    model.pose(0, 1)
    assert_allclose(vertices(model), [(0, 0, 0), (1, 0, 0), (1, 0, 1), (0, 0, 1)], atol=1e-6)


@pytest.mark.parametrize(("code", "order"), list(enumerate(["xyz", "xzy", "yzx", "yxz", "zxy", "zyx"])))
def test_pivots_and_offsets_give_the_sdks_matrix(tmp_path, code, order):
    names = "Lcl_Translation RotationOffset RotationPivot PreRotation Lcl_Rotation PostRotation"
    names += " ScalingOffset ScalingPivot Lcl_Scaling"
    values = np.random.default_rng(code).uniform(1, 60, (9, 3))
    t, rotation_offset, rp, pre, r, post, scaling_offset, sp, s = values
    file = Fbx()
    file.square(RotationOrder=code, RotationActive=1, **dict(zip(names.split(), values, strict=True)))
    expected = moved(t + rotation_offset + rp) @ turned(pre) @ turned(r, order) @ turned(post).T
    expected = expected @ moved(scaling_offset + sp - rp) @ np.diag([*s, 1]) @ moved(-sp)
    assert_allclose(marey.load(file.save(tmp_path / "a.fbx"), up="z").find("square").world_matrix, expected, atol=1e-8)


@pytest.mark.parametrize(("inherits", "sizes"), [(0, (2, 3, 1)), (1, (3, 2, 1)), (2, (1, 1, 1))])
def test_each_way_of_taking_a_parents_scale(load, inherits, sizes):
    file = Fbx()
    parent = file.add("Model", "parent", "Null", Lcl_Scaling=(1.0, 3, 1))
    file.square(to=parent, InheritType=inherits, Lcl_Translation=(1.0, 1, 0), Lcl_Rotation=(0, 0, 90.0))
    file.key(file.take("grow", 0, 1), parent, "Lcl Scaling", [0, 1], [1, 2])
    model = load(file)
    model.pose(0, 1)
    assert_allclose(
        model.find("square").world_matrix, moved((2, 3, 0)) @ turned((0, 0, 90)) @ np.diag([*sizes, 1]), atol=1e-9
    )


@pytest.mark.parametrize(
    ("axes", "corner"), [({}, (0.01, 0, 0.01)), ({"UpAxis": 2, "FrontAxis": 1, "FrontAxisSign": -1}, (0.01, 0.01, 0))]
)
def test_centimetres_and_the_up_axis(load, axes, corner):
    file = Fbx(UnitScaleFactor=1.0, **axes)
    file.square()
    model = load(file, None)
    assert_allclose(vertices(model)[2], corner, atol=1e-9)
    assert_allclose(model.front, (0, -1, 0))


@pytest.mark.parametrize(
    ("flags", "after", "time", "x"),
    [
        (STEPPED, "C", 0.99, 0),
        (CUBIC, "C", 0.2, 1.04),
        (4, "R", 1.2, 2),
        (4, "M", 1.2, 8),
        (4, "A", 1.2, 12),
        (4, "K", 1.5, 15),
    ],
)
def test_curves_between_their_keys_and_after_them(tmp_path, flags, after, time, x):
    file = Fbx()
    rule = record("Post-Extrapolation", record("Type", after))
    file.key(file.take("a", 0, 2), file.square()[0], "Lcl Translation", [0, 1], [0, 10], rule, flags=flags)
    model = marey.load(file.save(tmp_path / "a.fbx"), up="z")
    model.pose(0, time)
    assert model.find("square").position[0] == pytest.approx(x)


def test_a_whole_turn_between_two_keys_is_played_with_a_layer_added(load):
    file = Fbx()
    square, _ = file.square()
    base = file.take("spin", 0, 1)
    file.key(base, square, "Lcl Rotation", [0, 1], [0, 360], axis="Z")
    file.key(file.add("AnimationLayer", "", "", to=base - 1, Weight=50.0), square, "Lcl Rotation", [0], [40], axis="Z")
    model = load(file)
    model.pose(0, 0.25)
    assert_allclose(model.find("square").world_matrix, turned((0, 0, 110)), atol=1e-9)


def test_a_blend_shape_passes_through_its_in_between(load):
    file = Fbx()
    blend = file.add("Deformer", "", "BlendShape", to=file.square()[1])
    channel = file.add("Deformer", "lift", "BlendShapeChannel", record("FullWeights", np.array([50.0, 100])), to=blend)
    for offset in (0.0, 0, 4), (0.0, 0, 2):
        file.add(
            "Geometry", "", "Shape", record("Indexes", np.array([1])), record("Vertices", np.array(offset)), to=channel
        )
    file.key(file.take("a", 0, 1), channel, "DeformPercent", [0, 1], [0, 100])
    model = load(file)
    for time, height in (0.2, 1.6), (0.8, 2.8):
        model.pose(0, time)
        assert vertices(model)[1, 2] == pytest.approx(height)


def test_materials_by_polygon_with_embedded_and_external_textures(load, tmp_path):
    Image.new("RGB", (2, 2), "blue").save(tmp_path / "beside.png")
    Image.new("RGB", (2, 2), "red").save(inside := io.BytesIO(), "png")
    file = Fbx()
    square, _ = file.square(
        layer("Material", "ByPolygon", record("Materials", np.array([1, 0]))),
        layer("UV", "ByVertice", record("UV", np.array([0.0, 0, 1, 0, 1, 1, 0, 1]))),
    )
    for name, content in ("inside", [record("Content", inside.getvalue())]), ("beside", []):
        path = record("RelativeFilename", f"C:\\work\\{name}.png")
        material = file.add("Material", name, "", to=square, Opacity=0.5)
        file.add(
            "Video", "", "Clip", path, *content, to=file.add("Texture", "", "", path, to=material, slot="DiffuseColor")
        )
    first, second = meshes(load(file))
    assert [mesh.material.texture.image.pixels[0, 0].tolist() for mesh in (first, second)] == [
        [255, 0, 0, 255],
        [0, 0, 255, 255],
    ]
    assert (first.material.name, first.material.opacity) == ("inside", 0.5)
    assert first.geometry.uvs.tolist() == [[0, 1], [1, 0], [0, 0]]


def test_version_6_keeps_its_keys_in_takes_and_a_bare_skeleton_gets_bones(tmp_path):
    (tmp_path / "old").write_text(f"""; FBX 6.1.0 project file
    FBXHeaderExtension: {{
        FBXVersion: 6100
    }}
    Objects: {{
        Model: "Model::hip", "Limb" {{ }}
        Model: "Model::knee", "Limb" {{ Properties60: {{ Property: "Lcl Translation", "", "A",0,50,0 }} }}
    }}
    Connections: {{ Connect: "OO", "Model::knee", "Model::hip" }}
    Takes: {{ Take: "slide" {{ Model: "Model::hip" {{ Channel: "Transform" {{ Channel: "T" {{ Channel: "X" {{
        Key: 0,0,U,s,0,0,n
            ,{SECOND},100,L
    }} }} }} }} }} }}""")
    model = marey.load(tmp_path / "old")
    model.pose("slide", 0.2)
    assert_allclose(model.find("knee").world_position, (0.104, 0, 0.5), atol=1e-9)
    assert len(meshes(model)) == 3


def test_errors_name_the_place(load, tmp_path):
    file = Fbx()
    file.square(Lcl_Translation=("a", "b", "c"))
    with pytest.raises(marey.LoadError, match="Model 'square': Lcl Translation needs 3 finite numbers"):
        load(file)
    file = Fbx()
    file.connect(file.add("Model", "egg", "Null", to=2), file.add("Model", "hen", "Null", to=1))
    with pytest.raises(marey.LoadError, match="the parents of 'egg' form a circle"):
        load(file)
    (tmp_path / "deep.fbx").write_text("A: {" * 100)
    with pytest.raises(marey.LoadError, match="levels of records is more than the limit of 64"):
        marey.load(tmp_path / "deep.fbx")


@pytest.mark.parametrize("binary", [True, False])
def test_a_damaged_file_loads_or_raises_load_error(tmp_path, binary):
    path = character().save(tmp_path / "a.fbx", binary=binary)
    whole, chance = path.read_bytes(), random.Random(SEED)
    for _ in range(CASES):
        at = chance.randrange(len(whole))
        path.write_bytes(whole[:at] + chance.choice([b"9", b"-", b"}", b"\0", b"\xff"]) + whole[at + 1 :])
        with warnings.catch_warnings(), suppress(marey.LoadError):
            warnings.simplefilter("ignore", marey.LoadWarning)
            model = marey.load(path)
            assert all(np.isfinite(model.joint_positions(clip, [0.5])).all() for clip in model.clips)
    path.write_bytes(whole[: len(whole) // 2])
    with pytest.raises(marey.LoadError, match=r"cut short|out of place"):
        marey.load(path)
