import json
import struct

import numpy as np
import pytest
import trimesh
from click.testing import CliRunner
from numpy.testing import assert_allclose
from reference.scenes import SCENES

import marey
from marey import Clip, Material, Mesh, Model, Node, Quaternion, Scene, Track
from marey.cli.export import export

SIZE = (96, 72)


@pytest.fixture
def round_trip(tmp_path):
    return lambda subject, **options: marey.load(marey.export(subject, tmp_path / "out.glb", **options))


def json_of(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def corners(subject):
    """Every triangle's corners in the world."""
    meshes = (node for node in subject.walk(visible_only=True) if isinstance(node, Mesh))
    return np.concatenate([mesh.to_world(mesh.shape.positions)[mesh.geometry.faces] for mesh in meshes])


def assert_plays_alike(model, clip, twin, twins_clip, tolerance=1e-3):
    for time in np.random.default_rng(0).uniform(0, model.clip(clip).duration, 12):
        model.pose(clip, time)
        twin.pose(twins_clip, time)
        assert_allclose(corners(twin), corners(model), atol=tolerance)


def test_a_robots_clips_play_the_same_and_it_keeps_its_pose(round_trip):
    robot = marey.figure()
    robot.set_joints({"left_elbow": 1})
    before, twin = corners(robot), round_trip(robot)
    assert_allclose(corners(robot), before)
    assert_allclose(corners(twin), before, atol=1e-6)
    assert twin.clips.names == robot.clips.names
    for name in robot.clips.names:
        assert_plays_alike(robot, name, twin, name, 3e-3)


def test_another_reader_finds_it_y_up_where_it_stood(tmp_path):
    stand, robot = (
        Node(position=(5, 0, 1), rotation=Quaternion.from_rotvec((0.2, 0.1, 1)), scale=(1, 2, -3)),
        marey.figure(),
    )
    stand.add(robot)
    x, y, z = trimesh.load(marey.export(robot, tmp_path / "out.glb")).to_mesh().vertices.T
    points = np.column_stack([x, -z, y])
    assert_allclose([points.min(axis=0), points.max(axis=0)], robot.bounds(), atol=1e-5)


def test_steps_curves_and_fast_turns_survive_baking(round_trip):
    arm = Node("arm")
    arm.add(box := Mesh(marey.box(), position=(1, 0, 0)))
    tracks = [
        Track("turn", "joint", [0, 1], [0, 150]),
        Track(box, "position", [0, 0.31, 0.77], np.eye(3), interpolation="step"),
        Track(box, "scale", [0, 0.5, 1], [1, 2, 0.5], interpolation="cubic"),
    ]
    model = Model(arm, joints=[marey.Joint("turn", arm, "continuous", axis=(0, 0, 1))], clips=[Clip(tracks)])
    assert_plays_alike(model, 0, round_trip(model), 0)


def test_skins_and_morphs_with_many_and_repeated_joints(round_trip):
    rng, ball, bones = np.random.default_rng(1), marey.sphere(), [Node(f"bone{n}") for n in range(6)]
    count, geometry = len(ball.positions), marey.Geometry(ball.positions, ball.faces)
    skin = marey.Skin([*bones, bones[0]], rng.integers(0, 7, (count, 7)), rng.random((count, 7)))
    body = Mesh(geometry, skin=skin, morphs=marey.Morphs(0.1 * rng.normal(size=(2, count, 3))), weights=[0.5, 0])
    tracks = [Track(bone, "position", [0, 1], rng.normal(size=(2, 3))) for bone in bones]
    model = Model(*bones, body, clips=[Clip([*tracks, Track(body, "weights", [0, 1], np.eye(2))])])
    assert_plays_alike(model, 0, round_trip(model), 0, 1e-5)


def test_vertex_sequences_and_skeletons(round_trip):
    rng, ball = np.random.default_rng(2), marey.sphere()
    surface = Model.from_vertices(ball.positions * rng.uniform(0.5, 2, (6, 1, 3)), ball.faces, fps=20)
    skeleton = Model.from_joint_positions(
        rng.normal(size=(1, 4, 3)) + 0.1 * rng.normal(size=(9, 4, 3)), [-1, 0, 1, 1], fps=20
    )
    for model in surface, skeleton:
        assert_plays_alike(model, 0, round_trip(model), 0)


def test_several_models_play_together_and_a_sheared_node_keeps_its_shape(round_trip):
    robots, slanted = [marey.figure(), marey.figure()], Mesh(marey.box())
    robots[1].position = (0, 1, 0)
    slanted.matrix = [[1, 0.5, 0, 2], [0, 1, 0.3, 0], [0, 0, -2, 0], [0, 0, 0, 1]]
    slanted.add(Mesh(marey.cone()), hidden := Mesh(marey.torus()))
    hidden.visible = False
    scene = Scene(*robots, slanted)
    twin = round_trip(scene, clip={robots[0]: "walk", robots[1]: "wave"})
    for model, clip in (robots[0], "walk"), (robots[1], "wave"), (twin, 0):
        model.pose(clip, 1.5)
    assert_allclose(corners(twin), corners(scene), atol=1e-5)


def test_every_map_looks_the_same(round_trip):
    scene, camera = SCENES["maps"]()
    picture = np.random.default_rng(0).integers(0, 256, (4, 4, 4), np.uint8)
    turned = marey.Texture(picture, wrap=("mirror", "clamp"), filter="nearest", transform=[[0, 2, 0.1], [3, 0, 0]])
    for y, mode in enumerate(("opaque", "mask", "blend"), -1):
        scene.add(
            Mesh(marey.box(0.5), Material(texture=turned, alpha_mode=mode, opacity=0.9), position=(1, 0.6 * y, 0.3))
        )
    before, after = (marey.render(each, camera, size=SIZE, floor=False).rgb for each in (scene, round_trip(scene)))
    assert (abs(before.astype(int) - after).max(axis=2) > 2).mean() < 0.005


def test_lights_cameras_and_strokes_are_kept_and_the_rest_is_named(tmp_path):
    lamp, line = marey.SpotLight(intensity=2, range=5, outer_angle=0.5), marey.Lines(np.eye(3), color="red")
    scene = Scene(lamp, line, marey.Points(np.eye(3)), marey.Camera.perspective(0.7), marey.Floor(), marey.Label("a"))
    with pytest.warns(UserWarning, match="no place for: Floor nodes, Label nodes"):
        written = json_of(marey.export(scene, tmp_path / "out.glb"))
    (light,) = written["extensions"]["KHR_lights_punctual"]["lights"]
    assert (light["intensity"], light["range"], light["spot"]["outerConeAngle"]) == (2 * np.pi, 5, 0.5)
    assert written["cameras"][0]["perspective"]["yfov"] == pytest.approx(0.7)
    assert [mesh["primitives"][0]["mode"] for mesh in written["meshes"]] == [1, 0]


def test_a_material_names_only_the_extensions_that_it_uses(tmp_path):
    velvet = Mesh(marey.sphere(), Material(sheen="blue", ior=1.8, emissive="red", emissive_strength=4))
    assert json_of(marey.export(velvet, tmp_path / "out.glb"))["materials"][0]["extensions"] == {
        "KHR_materials_emissive_strength": {"emissiveStrength": 4},
        "KHR_materials_sheen": {"sheenColorFactor": [0, 0, 1], "sheenRoughnessFactor": 0.5},
        "KHR_materials_ior": {"ior": 1.8},
    }


def test_shared_data_is_written_once(tmp_path):
    ball = marey.sphere()
    written = json_of(marey.export(Scene(*(Mesh(ball, color=(n / 9, 0, 0)) for n in range(9))), tmp_path / "out.glb"))
    assert len({mesh["primitives"][0]["indices"] for mesh in written["meshes"]}) == 1


def test_a_failure_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.glb").write_text("old")
    sheared = marey.Texture(np.zeros((2, 2, 3), np.uint8), transform=[[1, 1, 0], [0, 1, 0]])
    with pytest.raises(ValueError, match="cannot shear a texture"):
        marey.export(Mesh(marey.box(), Material(texture=sheared)), path)
    with pytest.raises(ValueError, match=r"must end in \.glb"):
        marey.export(Node(), tmp_path / "out.fbx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_command_bakes_a_log_and_spares_its_input(tmp_path, request):
    arm, log = (request.config.rootpath / "examples" / name for name in ("arm.urdf", "reach.csv"))
    output = str(tmp_path / "out.glb")
    assert CliRunner().invoke(export, [str(arm), "--motion", str(log), "-o", output]).exit_code == 0
    robot = marey.load(arm)
    assert_plays_alike(robot, marey.load_motion(log, robot), marey.load(output), 0)
    assert CliRunner().invoke(export, [output, "-o", output]).exit_code == 1
