"""What `Renderer` and `Offscreen` promise besides the look. None of it needs OpenGL."""

import subprocess
import sys

import numpy as np
import pytest

mujoco = pytest.importorskip("mujoco")

from mujoco_look.scenes import CASES, FLOOR, HEIGHT, SKY, SPOT, WIDTH, Case, solids  # noqa: E402

from marey.mujoco import Renderer, records  # noqa: E402
from marey.mujoco.drawing import name_once  # noqa: E402
from marey.mujoco.offscreen import Offscreen  # noqa: E402

BUSY = Case(
    SPOT + '<geom type="plane" size="0 0 .1" material="uniform"/>' + solids('material="checks"')
    + '<body pos="0 0 1"><freejoint/><geom type="box" size=".3 .2 .1" rgba="1 0 0 .5"/></body>'
    + '<body mocap="true" pos="1 0 1"><geom size=".2"/></body>',
    SKY,
)  # fmt: skip


def opened(case=BUSY, model=None, **options):
    renderer = Renderer(model or case.model(), HEIGHT, WIDTH, 100, **options)
    case.show(renderer)
    return renderer


def test_depth_is_the_distance_along_the_axis_and_segments_name_the_object():
    renderer = opened(Case(FLOOR, camera='pos="0 0 8"'))
    renderer.enable_depth_rendering()
    depth = renderer.render()
    renderer.enable_segmentation_rendering()
    segments = renderer.render()
    assert (depth[HEIGHT // 2, WIDTH // 2], depth[0, 0]) == pytest.approx((8, 100))
    assert segments[HEIGHT // 2, WIDTH // 2].tolist() == [0, mujoco.mjtObj.mjOBJ_GEOM]
    assert segments[0, 0].tolist() == [-1, -1]
    renderer.disable_depth_rendering()
    assert renderer.render().shape == (HEIGHT, WIDTH, 2)


def test_out_is_filled_whatever_its_type_or_layout():
    renderer = opened()
    expected = renderer.render()
    for out in np.zeros_like(expected), np.zeros(expected.shape), np.zeros_like(expected)[::-1]:
        assert renderer.render(out=out) is out
        assert np.array_equal(out, expected)


def test_mistakes_raise_what_mujoco_raises():
    renderer = opened()
    data = mujoco.MjData(renderer.model)
    for mistake, message in [
        (lambda: Renderer(renderer.model, 10, 641), "width 641 > framebuffer width 640"),
        (lambda: renderer.update_scene(data, "nose"), '"nose" does not exist'),
        (lambda: renderer.update_scene(data, 1), r"out of range \[-1, 1\)"),
        (lambda: renderer.render(out=np.zeros((3, 3, 3))), "out.shape"),
        (lambda: renderer.render_batch(np.zeros((2, 5))), r"qpos must have the shape \(2, 7\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            mistake()
    renderer.close()
    with pytest.raises(RuntimeError, match="after close"):
        renderer.render()


def test_a_scene_that_was_never_updated_is_black():
    assert not Renderer(BUSY.model(), 8, 8, 10).render().any()


@pytest.mark.parametrize(
    "field",
    [
        "geom_rgba",
        "geom_size",
        "mat_texrepeat",
        "light_diffuse",
        "tex_data",
        "mesh_vert",
        "mesh_texcoord",
        "hfield_data",
    ],
)
def test_a_change_to_the_model_shows_in_the_next_frame(field):
    renderer = opened()
    before, values = renderer.render(), getattr(renderer.model, field)
    values[:] = values * 0.7
    BUSY.show(renderer)
    assert not np.array_equal(renderer.render(), before)
    assert np.array_equal(renderer.render(), opened(model=renderer.model).render())


def test_a_change_to_the_visual_settings_shows_in_the_next_frame():
    renderer = opened()
    before, quality = renderer.render(), renderer.model.vis.quality
    quality.numslices, quality.offsamples, quality.shadowsize = 5, 0, 64
    assert not np.array_equal(renderer.render(), before)
    assert np.array_equal(renderer.render(), opened(model=renderer.model).render())


@pytest.mark.parametrize(("side", "frames"), [(500, 1), (1000, 3)])
def test_one_changed_texel_is_noticed_within_a_frame_for_each_megabyte(side, frames):
    texture = f'<texture name="big" type="2d" builtin="flat" width="{side}" height="{side}"/>'
    case = Case('<geom size="1" material="big"/>', texture + '<material name="big" texture="big"/>')
    renderer = opened(case)
    model = renderer.model
    offscreen, picture = Offscreen(model), np.empty((8, 8, 3), np.uint8)
    for place in np.random.default_rng(0).integers(model.tex_adr[2], len(model.tex_data), 3):
        offscreen.draw(renderer.scene, picture)
        stock = offscreen.assets.stock
        for _ in range(frames):
            offscreen.draw(renderer.scene, picture)
        assert offscreen.assets.stock is stock
        model.tex_data[place] ^= 1
        for _ in range(frames):
            offscreen.draw(renderer.scene, picture)
        assert offscreen.assets.stock is not stock


@pytest.mark.parametrize("mode", ["", "depth", "segmentation"])
def test_a_batch_is_its_states_drawn_one_by_one(mode):
    renderer, rng = opened(threads=3), np.random.default_rng(1)
    model, data = renderer.model, mujoco.MjData(renderer.model)
    if mode:
        getattr(renderer, f"enable_{mode}_rendering")()
    qpos, places = model.qpos0 + rng.normal(0, 0.3, (5, 7)), rng.uniform(0, 1, (5, 1, 3))
    stack = renderer.render_batch(qpos, "eye", mocap_pos=places)
    for picture, data.qpos, data.mocap_pos in zip(stack, qpos, places, strict=True):
        mujoco.mj_forward(model, data)
        renderer.update_scene(data, "eye")
        assert np.array_equal(renderer.render(), picture)
    assert renderer.render_batch(qpos[:0]).shape == (0, *stack.shape[1:])


@pytest.mark.parametrize("name", ["mirror", "two shadows", "sky and haze"])
def test_pixels_do_not_depend_on_the_number_of_threads(name):
    assert np.array_equal(opened(CASES[name], threads=1).render(), opened(CASES[name], threads=3).render())


def test_a_viewport_is_drawn_and_read_bottom_row_first():
    renderer = opened()
    offscreen, viewport = Offscreen(renderer.model), mujoco.MjrRect(30, 20, WIDTH, HEIGHT)
    offscreen.render(viewport, renderer.scene)
    color, depth = np.ones((130, 160, 3), np.uint8), np.zeros((130, 160), np.float32)
    offscreen.read_pixels(color, depth, mujoco.MjrRect(0, 0, 160, 130))
    assert np.array_equal(color[20:110, 30:150], renderer.render()[::-1])
    assert not color[:20].any()
    assert (depth[:20] == 1).all()
    assert 0.9 < depth[20, 30] < depth[109, 30] < 1


def test_labels_are_named_once():
    renderer = opened()
    renderer.scene.geoms[0].label = "floor"
    name_once.cache_clear()
    with pytest.warns(UserWarning, match="labels") as heard:
        renderer.render()
        renderer.render()
    assert len(heard) == 1


def test_records_hold_what_the_bindings_give():
    scene = opened().scene
    for name, count in ("geoms", scene.ngeom), ("lights", scene.nlight), ("camera", 2):
        rows = (copies := records.Records(scene, name)).read(count)
        for row, item in zip(rows, getattr(scene, name), strict=False):
            for field in set(rows.dtype.names) - {"label"} - copies.absent:
                assert np.array_equal(row[field], np.ravel(getattr(item, field)).squeeze()), field
            assert not any(hasattr(item, field) for field in copies.absent)


def test_any_numbers_in_a_scene_are_drawn_without_a_fault():
    renderer, rng = opened(CASES["fog"]), np.random.default_rng(2)
    expected = renderer.render()
    for _ in range(30):
        CASES["fog"].show(renderer)
        for geom in renderer.scene.geoms[: renderer.scene.ngeom]:
            values = getattr(geom, rng.choice(["pos", "size", "mat", "rgba", "texrepeat"])).reshape(-1)
            values[rng.integers(len(values))] = rng.choice([np.nan, np.inf, -1e30, 0, -1])
            geom.dataid, geom.matid, geom.texid = rng.integers(-2, 12, 3)
        renderer.render()
    CASES["fog"].show(renderer)
    assert np.array_equal(renderer.render(), expected)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_drawing_loads_no_driver():
    program = """
import os, sys, marey.mujoco
os.environ.pop("MUJOCO_GL", None)
assert "mujoco" not in sys.modules
import mujoco
model = mujoco.MjModel.from_xml_string('<mujoco><worldbody><geom size="1"/></worldbody></mujoco>')
renderer, data = marey.mujoco.Renderer(model, 8, 8, 10), mujoco.MjData(model)
mujoco.mj_forward(model, data)
renderer.update_scene(data)
assert renderer.render().any()
assert not any(name in open("/proc/self/maps").read() for name in ("libGL", "libEGL", "OSMesa", "_dri"))
"""
    subprocess.run([sys.executable, "-c", program], check=True)
