"""MJCF as a model, against MuJoCo's own kinematics, rays and skins."""

import os
import pickle
import socket
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import marey
from marey import inputs
from marey.cli.main import commands

mujoco = pytest.importorskip("mujoco")

ROBOT = """<mujoco><worldbody>
  <geom name="floor" type="plane" size="0 0 1"/>
  <site name="hook" pos="0 0 3"/>
  <camera name="watch" mode="targetbodycom" target="torso" pos="2 -3 2"/>
  <body name="torso" pos=".1 .2 1" euler="10 90 30">
    <freejoint name="root"/>
    <geom name="hand" size=".2"/>
    <camera name="track" mode="trackcom" pos="0 -3 0" xyaxes="1 0 0 0 0 1"/>
    <camera name="beside" mode="track" pos="1 -3 0" euler="20 30 40"/>
    <body pos=".3 0 0" euler="0 20 0">
      <joint name="shoulder" type="ball" pos=".1 0 .05"/>
      <geom type="capsule" fromto="0 0 0 .3 0 0" size=".05"/>
      <camera name="glance" mode="targetbody" target="ball" pos="0 .1 .2"/>
      <body name="hand" pos=".3 0 0">
        <joint type="slide" axis="1 1 0" ref=".1" range="0 1"/>
        <joint name="wrist" axis="0 1 1" pos="0 .1 0" ref="20"/>
        <geom type="box" size=".05 .06 .07"/>
        <site name="tip" pos=".1 0 0" group="4"/>
        <camera name="hand" pos="0 0 .3" fovy="70"/>
      </body>
    </body>
  </body>
  <body name="ball" pos="1 1 .5"><freejoint/><geom size=".1"/></body>
  <body name="goal" mocap="true" pos="0 1 1"><geom size=".05"/></body>
</worldbody>
<tendon><spatial name="string"><site site="hook"/><site site="tip"/></spatial></tendon>
<keyframe>
  <key name="home" qpos="0 0 2 0 1 0 0  .5 .5 .5 .5  .3 1  1 0 0 0 0 0 0" mpos="1 2 3" mquat="0 0 1 0"/>
  <key/>
</keyframe></mujoco>"""
BODIES = ["world", "torso", "body2", "hand", "ball", "goal"]
CAMERAS = ["watch", "track", "beside", "glance", "hand_camera"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="scene.xml"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def scene(body, assets="", rest=""):
    return f"<mujoco><asset>{assets}</asset><worldbody>{body}</worldbody>{rest}</mujoco>"


def compiled(text):
    model = mujoco.MjModel.from_xml_string(text)
    return model, mujoco.MjData(model)


def rollout(model, count):
    rows, random = np.tile(model.qpos0, (count, 1)), np.random.default_rng(0)
    for row in rows:
        mujoco.mj_integratePos(model, row, random.normal(size=model.nv), 1.0)
    return rows


def assert_posed_as(robot, model, data):
    mujoco.mj_forward(model, data)
    for names, positions, turns in (BODIES, data.xpos, data.xmat), (CAMERAS, data.cam_xpos, data.cam_xmat):
        ours = np.linalg.inv(robot.world_matrix) @ np.array([robot.find(name).world_matrix for name in names])
        assert np.abs(ours[:, :3, 3] - positions).max() < 1e-9
        assert np.abs(ours[:, :3, :3].reshape(-1, 9) - turns).max() < 1e-9
    assert np.allclose(robot.to_local(robot.find("tip").world_position), data.site("tip").xpos, atol=1e-9)
    ends = robot.to_local(robot.find("string").children[0].to_world([(0, 0, -0.5), (0, 0, 0.5)]))
    assert np.allclose(ends, data.site_xpos, atol=1e-9)


@pytest.mark.parametrize("source", ["file", "model", "spec"])
def test_bodies_and_cameras_are_where_mujoco_has_them_at_rest_and_in_each_keyframe(source):
    model, data = compiled(ROBOT)
    robot = marey.load({"file": saved(ROBOT), "model": model, "spec": mujoco.MjSpec.from_string(ROBOT)}[source])
    assert_posed_as(robot, model, data)
    assert [clip.name for clip in robot.clips] == ["home", "key1"]
    for key in 0, 1, 0:
        mujoco.mj_resetDataKeyframe(model, data, key)
        for clip, time in (key, 0), (robot.default_clip, key):
            robot.pose(clip, time)
            assert_posed_as(robot, model, data)
    robot.rest()
    assert_posed_as(robot, model, mujoco.MjData(model))


def test_rows_of_qpos_play_on_a_model_and_on_its_copies_wherever_they_stand():
    model, data = compiled(ROBOT)
    np.save("qpos.npy", rows := rollout(model, 12))
    robot = marey.load(model)
    clip = marey.load_motion("qpos.npy", robot, fps=10)
    for twin in robot, robot.copy(), pickle.loads(pickle.dumps(robot)):
        twin.position, twin.rotation, twin.scale = (1, 2, 3), marey.Quaternion.from_axis_angle((1, 0, 0), 1), 2
        for frame, data.qpos in enumerate(rows):
            twin.pose(clip, frame / 10)
            assert_posed_as(twin, model, data)


def test_joints_keep_their_kinds_and_limits():
    robot = marey.load(saved(ROBOT))
    kinds = {"root": "floating", "shoulder": "ball", "joint2": "prismatic", "wrist": "continuous", "joint4": "floating"}
    assert {name: joint.kind for name, joint in robot.joints.items()} == kinds
    assert (robot.joints["joint2"].lower, robot.joints["joint2"].upper) == (0, 1)


def test_every_shape_is_where_mujocos_rays_hit_it():
    heights = " ".join(map(str, np.random.default_rng(0).random(20)))
    assets = f"""<hfield name="h" nrow="4" ncol="5" size=".5 .4 .3 .1" elevation="{heights}"/>
        <mesh name="m" vertex="0 0 0  .6 0 0  0 .5 0  0 0 .4"/>"""
    shapes = ['size=".4"', 'type="capsule" size=".2 .3"', 'type="ellipsoid" size=".2 .3 .4"', 'type="mesh" mesh="m"']
    shapes += ['type="cylinder" size=".3 .2"', 'type="box" size=".2 .3 .4"', 'type="hfield" hfield="h"']
    geoms = (
        f'<geom name="g{number}" {shape} pos="{number % 3 - 1} {number // 3 - 1} 1" euler="20 {10 * number} 30"/>'
        for number, shape in enumerate(shapes)
    )
    floor = '<geom name="floor" type="plane" size="0 0 1"/><camera name="top" pos="0 0 5"/>'
    model, data = compiled(scene(floor + "".join(geoms), assets))
    mujoco.mj_forward(model, data)
    robot = marey.load(model)
    frame = marey.render(robot, robot.find("top"), size=(48, 48))
    rays = np.stack([*np.meshgrid(range(48), range(48)), np.ones((48, 48))], axis=-1) @ np.linalg.inv(frame.K).T
    hit, ids, agree = np.zeros(1, np.int32), [robot.find(model.geom(each).name).id for each in range(8)], []
    for ray, depth, id in zip(rays.reshape(-1, 3) * (1, -1, -1), frame.depth.flat, frame.ids.flat, strict=True):
        distance = mujoco.mj_ray(model, data, data.cam_xpos[0], ray, None, 1, -1, hit)
        agree.append(abs(distance - depth) < 0.01 and ids[hit[0]] == id)
    assert set(frame.ids.flat) == set(ids)
    assert np.mean(agree) > 0.995


def test_the_groups_that_mujoco_shows_are_drawn_or_else_what_collides():
    geoms = """<geom name="skin" size="1" group="2" contype="0" conaffinity="0"/><geom name="hull" size="1" group="3"/>
        <geom name="unseen" size="1" rgba="1 1 1 0"/><site name="mark"/><site name="sensor" group="3"/>"""

    def meshes(**options):
        return {node.name for node in marey.load(saved(scene(geoms)), **options).walk() if isinstance(node, marey.Mesh)}

    assert meshes() == {"skin", "mark"}
    assert meshes(collision=True) == {"hull", "unseen"}


@pytest.mark.parametrize("size", ["0 0 1", "2 2 1", "100 .8 1"])
def test_the_camera_frames_what_stands_on_a_plane(size):
    robot = marey.load(saved(scene(f'<geom type="plane" size="{size}"/><geom name="ball" size=".2" pos="0 0 .2"/>')))
    rows = (marey.render(robot, size=(64, 64)).ids == robot.find("ball").id).any(axis=1)
    assert rows.mean() > 0.6


def test_a_plane_replaces_the_default_floor_while_it_is_visible():
    robot = marey.load(saved(scene('<geom name="mat" type="plane" size=".1 .1 1"/><geom size=".2" pos="0 0 .2"/>')))
    camera, renderer = marey.Camera.looking_at(robot, zoom=0.3), marey.Renderer((32, 32))
    for robot.find("mat").visible in True, False, True:
        bare = marey.render(robot, camera, size=(32, 32), floor=False).rgb
        assert np.array_equal(renderer.render(robot, camera).rgb, bare) == robot.find("mat").visible


def test_models_side_by_side_share_one_floor():
    robot = marey.load(saved(ROBOT))
    assert np.ptp(marey.side_by_side(robot, robot.copy()).bounds(), axis=0).max() < 20


def seen_from(robot, *eyes, target=(0, 0, 0)):
    """The channel that is brightest in the middle of each view."""
    cameras = [marey.Camera.perspective(0.01, position=eye) for eye in eyes]
    for camera in cameras:
        camera.look_at(target, up=(1, 2, 3))
    return [int(marey.render(robot, camera, size=(3, 3), floor=False).rgb[1, 1].argmax()) for camera in cameras]


@pytest.mark.parametrize("shape", ['type="box" size=".3 .2 .1"', 'size=".2"', 'type="capsule" size=".2 .1"'])
def test_each_face_of_a_cube_texture_is_on_its_side(shape):
    colors = [0, 1, 1, 2, 2, 0]
    Image.fromarray(np.uint8(255 * np.eye(3)[colors]).repeat(8, axis=0)[:, None].repeat(8, axis=1)).save("cube.png")
    assets = """<texture name="t" type="cube" file="cube.png" gridsize="6 1" gridlayout="RLUDFB"/>
        <material name="m" texture="t" specular="0"/>"""
    robot = marey.load(saved(scene(f'<geom {shape} material="m"/>', assets)))
    assert seen_from(robot, *np.kron(np.eye(3), [[3], [-3]])) == colors


@pytest.mark.parametrize(
    ("size", "settings", "red", "blue"),
    [
        ("2 2 1", 'texrepeat="1 1"', (-1, 1), (1, 1)),
        ("2 2 1", 'texrepeat="2 2"', (0.5, 1.5), (-0.5, 1.5)),
        ("2 2 1", 'texrepeat="2 2" texuniform="true"', (0.25, 1.75), (0.75, 1.75)),
        ("0 0 1", 'texrepeat="1 1"', (101.5, 0.5), (100.5, 0.5)),
    ],
)
def test_a_texture_repeats_over_a_plane_as_its_material_says(size, settings, red, blue):
    Image.fromarray(np.uint8(255 * np.eye(3)[[[0, 2], [1, 1]]]).repeat(8, axis=0).repeat(8, axis=1)).save("tile.png")
    assets = f'<texture name="t" type="2d" file="tile.png"/><material name="m" texture="t" {settings}/>'
    robot = marey.load(saved(scene(f'<geom type="plane" size="{size}" material="m"/>', assets)))
    assert [seen_from(robot, (*spot, 1), target=(*spot, 0)) for spot in (red, blue)] == [[0], [2]]


def test_a_materials_layers_become_its_textures():
    greys = {"rgb": 0.2, "opacity": 0.4, "roughness": 0.6, "metallic": 0.8, "normal": 1}
    textures = "".join(
        f'<texture name="{role}" type="2d" builtin="flat" rgb1="{grey} {grey} {grey}" width="{len(role)}" height="2"/>'
        for role, grey in greys.items()
    )
    layers = "".join(f'<layer role="{role}" texture="{role}"/>' for role in greys)
    text = scene('<geom name="ball" size="1" material="m"/>', f'{textures}<material name="m">{layers}</material>')
    material = marey.load(saved(text)).find("ball").material
    assert np.allclose(material.texture.image.pixels, (51, 51, 51, 102), atol=1)
    assert np.allclose(material.metallic_roughness_texture.image.pixels[..., 1:3], (153, 204), atol=1)
    assert (material.normal_texture.image.pixels == 255).all()
    assert material.metallic == material.roughness == 1


def test_skins_and_flexes_move_as_mujocos_do():
    skin = """<deformable><skin name="skin" vertex="0 0 0  1 0 0  0 1 0  1 1 1" face="0 1 2  2 1 3">
        <bone body="a" bindpos=".1 0 0" bindquat="1 0 1 0" vertid="0 1 2" vertweight="1 1 3"/>
        <bone body="b" bindpos="0 .2 0" bindquat="1 0 0 0" vertid="3 2" vertweight="1 1"/></skin></deformable>"""
    bodies = "".join(f'<body name="{name}"><freejoint/><geom size=".1"/></body>' for name in "ab")
    cloth = (
        '<flexcomp name="cloth" type="grid" count="3 3 1" spacing=".1 .1 .1" dim="2"><edge equality="true"/></flexcomp>'
    )
    model, data = compiled(scene(bodies + cloth, rest=skin))
    robot, drawn = marey.load(model), mujoco.MjvScene(model, 100)
    np.save("qpos.npy", rows := rollout(model, 1))
    robot.pose(marey.load_motion("qpos.npy", robot), 0)
    data.qpos = rows[0]
    mujoco.mj_forward(model, data)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), 7, drawn)
    assert np.allclose(robot.find("skin").shape.positions, drawn.skinvert.reshape(-1, 3), atol=1e-5)
    assert np.allclose(robot.find("cloth").shape.positions, data.flexvert_xpos, atol=1e-5)


@pytest.mark.parametrize("lens", ['fovy="60"', 'sensorsize=".004 .003" focal=".003 .0035" principal=".0004 -.0002"'])
def test_a_camera_sees_mujocos_frustum(lens):
    model, data = compiled(scene(f'<geom size="1"/><camera name="eye" {lens} resolution="80 60"/>'))
    drawn, view = mujoco.MjvScene(model, 10), mujoco.MjvCamera()
    view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    mujoco.mj_forward(model, data)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, view, 7, drawn)
    gl = drawn.camera[0]
    left = gl.frustum_center - (gl.frustum_width or (gl.frustum_top - gl.frustum_bottom) * 80 / 60 / 2)
    corner = marey.load(model).find("eye").project((left, gl.frustum_top, -gl.frustum_near), (80, 60))
    assert np.allclose(corner, -0.5, atol=1e-3)


def save_parts():
    saved("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n", "meshes/part.obj")
    Image.new("RGB", (4, 4), "red").save("meshes/paint.png")
    saved('<mujoco><compiler assetdir="meshes"/><include file="inner.xml"/></mujoco>', "parts/outer.xml")
    saved(scene('<geom type="mesh" mesh="part"/>'), "parts/inner.xml")
    saved(scene('<body name="tool"><geom size=".1"/></body>'), "tools/tool.xml")
    assets = '<mesh file="part.obj"/><texture type="2d" file="paint.png"/><model name="t" file="tools/tool.xml"/>'
    return saved(
        scene('<body><attach model="t" body="tool" prefix="a/"/></body>', assets, '<include file="parts/outer.xml"/>')
    )


@pytest.mark.parametrize(
    "part", ["scene.xml", "parts/outer.xml", "parts/inner.xml", "tools/tool.xml", "meshes/part.obj", "meshes/paint.png"]
)
def test_includes_and_assets_are_inputs(part):
    with inputs.recording() as read:
        marey.load(save_parts())
    saved("", "notes.txt")
    assert inputs.are_unchanged(read)
    os.utime(part, (1, 1))
    assert not inputs.are_unchanged(read)


def test_a_mesh_that_was_just_edited_is_read_again():
    before = marey.load(save_parts()).bounds()
    saved(Path("meshes/part.obj").read_text().replace("v 0 0 1", "v 0 0 5"), "meshes/part.obj")
    assert (before[1, 2], marey.load("scene.xml").bounds()[1, 2]) == pytest.approx((1, 5), abs=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (scene('<geom sise="1"/>'), "unrecognized attribute: 'sise'.*line 1"),
        (scene('<geom type="mesh" mesh="m"/>', '<mesh name="m" file="absent.stl"/>'), "absent.stl"),
        ("<mujoco><worldbody>", "XML"),
        ('<mujoco><include file="./scene.xml"/></mujoco>', "includes itself"),
        (scene("", '<model name="m" file="scene.xml"/>'), "includes itself"),
        (scene('<replicate count="2000"><replicate count="2000"><geom size="1"/></replicate></replicate>'), "limit"),
        ('<mujoco><extension><plugin plugin="./library.so"/></extension></mujoco>', "plugin.*not found"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, cause):
    with pytest.raises(marey.LoadError, match=f"^scene.xml: .*{cause}"):
        marey.load(saved(text))
    assert [path.name for path in Path().iterdir()] == ["scene.xml"]


def test_a_missing_mesh_is_named_with_the_folder_where_it_belongs():
    path = save_parts()
    Path("meshes/part.obj").unlink()
    with pytest.raises(marey.LoadError, match=r"(?s)'part.obj': no such file; looked for.*meshes.part\.obj"):
        marey.load(path)


@pytest.mark.parametrize("element", ['<include file="{}/a.xml"/>', "<compiler meshdir='{}'/>"])
def test_nothing_remote_is_opened(element):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http&#58;//127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(marey.LoadError, match="never uses the network"):
            marey.load(saved(f"<mujoco>{element.format(address)}</mujoco>"))
        marey.load(saved(f"<mujoco><!-- {element.format(address)} --></mujoco>"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_commands_take_mjcf(decode):
    np.save("qpos.npy", rollout(compiled(ROBOT)[0], 4))

    def run(command):
        result = CliRunner().invoke(commands, command.split())
        assert result.exit_code == 0, result.output
        return result.output

    assert "track" in run(f"info {saved(ROBOT)}")
    run("render scene.xml --motion qpos.npy --camera track --size 64x48 -o rollout.mp4")
    assert len(decode("rollout.mp4")) == 4
    run("render scene.xml --poses 2 --size 64x48 -o poses.png")
    assert Image.open("poses.png").size == (64, 48)
    Path("package.xml").write_text("<package/>")
    Path("qpos.npy").unlink()
    run("batch . --duration 0.1 --size 64x48 --workers 1 -o videos")
    assert [path.name for path in Path("videos").glob("*.mp4")] == ["scene.mp4"]
    Path("part.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n")
    assert ".xml ones are left out" in run("batch . --duration 0.1 --size 64x48 --workers 1 -o videos")


@pytest.mark.parametrize("has_tendon", [False, True])
@pytest.mark.parametrize("name", CAMERAS)
def test_a_batch_moves_tracking_cameras_and_tendons_as_each_pose_does(name, has_tendon):
    text = ROBOT if has_tendon else ROBOT.replace(ROBOT[ROBOT.index("<tendon>") : ROBOT.index("<keyframe>")], "")
    model, renderer = marey.load(saved(text)), marey.Renderer((48, 40), threads=1, outputs=["depth"])
    poses = model.joint_values + np.random.default_rng(0).uniform(-0.4, 0.4, (3, len(model.joint_names)))
    frames = renderer.render_batch(model, model.find(name), joint_values=poses)
    for pose, stacked in zip(poses, frames, strict=True):
        model.set_joints(pose)
        alone = renderer.render(model, model.find(name))
        assert np.allclose(stacked.camera_from_world, alone.camera_from_world)
        assert np.allclose(stacked.depth, alone.depth, atol=1e-4)


def test_forward_kinematics_follows_tracking_cameras_and_leaves_them_where_they_were():
    model = marey.load(saved(ROBOT))
    cameras, home = [model.find(name) for name in CAMERAS], model.clip("home")
    before, pose = [each.world_matrix for each in cameras], model.joint_trajectory(home, [0.0])
    by_values = model.forward_kinematics(pose, links=cameras)
    by_clip = model.forward_kinematics(home, times=[0.0], links=cameras)
    assert np.allclose([each.world_matrix for each in cameras], before)
    model.set_joints(pose[0])
    assert np.allclose(by_values, [[each.world_matrix for each in cameras]])
    model.pose(home, 0)
    assert np.allclose(by_clip, [[each.world_matrix for each in cameras]])
    assert not np.allclose(by_clip, [before])


def test_a_body_shows_its_visual_geoms_in_place_of_its_colliding_ones(tmp_path):
    visual = 'contype="0" conaffinity="0" group="1"'
    (tmp_path / "a.xml").write_text(f"""<mujoco><worldbody>
    <body><geom name="hull" type="box" size=".1 .1 .5"/>
    <geom name="shell" type="capsule" size=".1 .38" {visual}/>
    <body><geom name="pad" size=".1"/></body><body><geom name="bone" size=".1"/><geom name="skin" size=".1" {visual}/>
    </body></body>
    <body><geom name="head" size=".3"/><geom name="eye" pos=".3 0 0" size=".05" {visual}/></body>
    <body><geom name="core" size=".3"/><geom name="halo" size=".4" rgba="1 1 1 .2" {visual}/>
    <site name="axis" type="cylinder" size=".005 10"/></body></worldbody></mujoco>""")

    def drawn(model):
        return {node.name for node in model.walk() if isinstance(node, marey.Mesh)}

    with pytest.warns(marey.LoadWarning, match="stand for 3 that collide"):
        model = marey.load(tmp_path / "a.xml")
    assert drawn(model) == {"shell", "skin", "head", "eye", "core", "halo", "axis"}
    assert model.bounds()[1, 2] == pytest.approx(0.48)
    assert drawn(marey.load(tmp_path / "a.xml", collision=True)) == {"hull", "pad", "bone", "head", "core"}
