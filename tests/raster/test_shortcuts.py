"""Nothing that makes the software back end quick changes its picture."""

import json
import multiprocessing
import subprocess
import sys
import threading

import numpy as np
import pytest
from contract.props import (
    EVERYTHING,
    assert_levels,
    assert_same,
    levels,
    matte,
    on_black,
    pinhole,
    pixel_camera,
    pixels_of,
    sheet,
    soup,
    still_life,
)
from platforms import needs_fork

import marey
from marey.backends.raster.coverage.edges import GUARD, SUBPIXELS
from marey.backends.raster.layout import PIXELS


@pytest.mark.parametrize("lens", [{}, {"distortion": [-0.2, 0.05, 0, 0]}], ids=["pinhole", "distorted"])
def test_any_number_of_threads_gives_the_same_pixels(lens, monkeypatch):
    monkeypatch.setattr("marey.jit.thread_pool.allowed_cores", lambda: 8)
    scene, camera = still_life(), pinhole((330, 210), 300, **lens)
    scene.add(marey.Mesh(marey.torus(segments=200), position=(0, 0, 0.5)))
    camera.position = (3, -1, 1.5)
    camera.look_at((0, 0, 0))
    alone = marey.render(scene, camera, outputs=EVERYTHING, threads=1)
    for threads in (2, 3, 8):
        renderer = marey.Renderer(camera.size, outputs=EVERYTHING, threads=threads)
        for _ in range(2):
            assert_same(renderer.render(scene, camera), alone)


def test_a_stream_of_new_renderers_starts_few_threads():
    mesh, before = marey.Mesh(marey.box()), threading.active_count()
    for _ in range(200):
        marey.render(mesh, size=(128, 128), threads=2)
    assert threading.active_count() < before + 30


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_renderer_that_has_drawn_works_after_a_fork():
    scene, renderer = still_life(), marey.Renderer((160, 120), outputs=EVERYTHING, threads=3)
    frame, context = renderer.render(scene), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: assert_same(renderer.render(scene), frame), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("glazed", [False, True])
def test_heavy_overdraw_frees_the_slots_of_hidden_packets(glazed):
    """Each sheet hides some of those before it, so that all of them win for a while."""
    chance, size = np.random.default_rng(0), (64, 32)
    geometry, paints = (
        sheet((-0.5, -0.5, 3.5, 2.5), 0).geometry,
        [matte(c, unlit=True) for c in ("red", "lime", "blue")],
    )
    places = np.column_stack([chance.integers(-3, size, (9000, 2)), np.linspace(99, 9, 9000)])
    sheets = [marey.Mesh(geometry, paints[number % 3], position=place) for number, place in enumerate(places)]
    scene = on_black(*sheets, *[sheet(depth=1, opacity=0.04, color="black")] * glazed)
    frame = marey.render(scene, pixel_camera(size), size=size, samples=1, outputs=EVERYTHING)
    nearest = np.zeros(size[::-1], int)
    for number, (x, y) in enumerate(places[:, :2].astype(int)):
        nearest[max(y, 0) : y + 3, max(x, 0) : x + 4] = number
    np.testing.assert_array_equal(frame.ids, nearest + 1)
    assert_levels(frame.rgb, levels(np.eye(3)[nearest % 3] * (1 - 0.04 * glazed)))
    assert_levels(frame.depth, places[nearest, 2], 1e-3)
    assert_levels(frame.normals, (0, 0, -1), 1e-3)


@pytest.mark.parametrize("samples", [1, 4])
def test_an_underlay_gives_the_pixels_of_a_triangle_that_is_drawn(samples):
    """A tile that something else has reached first takes no underlay. Here that is a point behind the wall."""
    size, chance = (256, 192), np.random.default_rng(samples)
    wall = marey.Mesh(
        marey.plane(4000), matte("tan"), position=(900, 0, 300), rotation=marey.Quaternion.from_euler("xy", (2.9, 0.1))
    )
    twin = marey.Mesh(wall.geometry, matte("red"), position=wall.position, rotation=wall.rotation)
    balls = [marey.Mesh(marey.sphere(radius), position=(*chance.uniform(0, size), 50)) for radius in (2, 9, 30)]
    scene = on_black(wall, twin, *balls, marey.DirectionalLight((0.3, 0.2, 1)))
    options = {"size": size, "samples": samples, "shadows": False, "outputs": EVERYTHING}
    frame = marey.render(scene, pixel_camera(size), **options)
    assert frame.mask(wall).mean() > 0.9
    assert not frame.mask(twin).any()
    hidden = marey.Points([(x, y, 900) for x in range(9, 256, 64) for y in range(9, 192, 64)], size=1)
    drawn = marey.render(on_black(hidden, *scene.children), pixel_camera(size), **options)
    np.testing.assert_array_equal(drawn.depth, frame.depth)
    assert_levels(drawn.rgb, frame.rgb, 1)


def test_a_wall_that_takes_over_the_slot_of_a_hidden_underlay_is_lit_where_it_is():
    size, corners = (64, 64), [(-99, -99, 0), (-99, 400, 0), (400, -99, 0)]
    far, near = (soup(np.add(corners, (0, 0, depth)), unlit=False, roughness=1) for depth in (900, 9))
    speck, lamp = sheet((0.5, 0.5, 1.5, 1.5), 99), marey.PointLight(position=(32, 32, -900), intensity=4e5)
    specks = [marey.Mesh(speck.geometry, speck.material) for _ in range(2 * PIXELS)]
    crowded, plain = (
        marey.render(on_black(*nodes, lamp), pixel_camera(size), size=size, samples=1, shadows=False)
        for nodes in ([far, near, *specks], [near])
    )
    assert_levels(crowded.rgb, plain.rgb, 1)


@pytest.mark.parametrize("reach", [3, 40, 300, GUARD - 200])
def test_triangles_of_any_size_cover_the_pixels_that_whole_numbers_say(reach):
    """As hits, in patches, as underlays, and out to where the values of an edge only just fit int32."""
    size, chance = (192, 128), np.random.default_rng(reach)
    renderer, camera = marey.Renderer(size, outputs="ids"), pixel_camera(size)
    samples = (pixels_of(size) * SUBPIXELS).astype(np.int64)
    for _ in range(60):
        step = chance.choice([1, SUBPIXELS // 2])  # The greater puts many samples on edges.
        spokes = chance.integers(-reach * SUBPIXELS, reach * SUBPIXELS, (3, 2))
        spokes[1] = chance.choice([-spokes[0], spokes[1]])  # The first sends an edge across the picture.
        corners = (chance.integers(samples[-1, -1]) + spokes) // step * step
        sides = np.roll(corners, -1, 0) - corners
        turn = np.sign(sides[0, 0] * sides[1, 1] - sides[0, 1] * sides[1, 0])
        inside = np.full(size[::-1], turn != 0)
        for corner, (dx, dy) in zip(corners, sides * turn, strict=True):
            inside &= (samples - corner) @ (-dy, dx) + ((-dy, dx) > (0, 0)) > 0
        # Three unused vertices centre the geometry on the origin, so that no coordinate is rounded.
        points = np.column_stack([np.vstack([corners, -corners]) / SUBPIXELS, np.full(6, 9)])
        mesh = marey.Mesh(marey.Geometry(points, [(0, 1, 2)]), marey.Material(double_sided=True))
        np.testing.assert_array_equal(renderer.render(mesh, camera).ids > 0, inside)


@pytest.mark.parametrize("samples", [1, 8])
def test_of_triangles_at_one_depth_the_first_wins_whatever_their_sizes(samples):
    """Hits wait for their depth test while other packets come, and most of those that take a slot are then hidden."""
    size, chance = (128, 80), np.random.default_rng(samples)
    places, sides = chance.integers(-2, size, (1500, 2)), chance.choice([2, 4, 20], 1500, p=(0.5, 0.49, 0.01))
    depths, colors = chance.choice([8, 16], 1500), chance.integers(2, size=(1500, 3))
    sheets, expected = [], np.zeros((*size[::-1], 3))
    for (x, y), side, depth, color in zip(places, sides, depths, colors, strict=True):
        sheets.append(sheet(np.array([x, y, x + side, y + side]) - 0.5, depth, color=tuple(color * 1.0)))
    for number in np.argsort(depths, kind="stable")[::-1]:
        (x, y), side = places[number], sides[number]
        expected[max(y, 0) : y + side, max(x, 0) : x + side] = 255 * colors[number]
    assert_levels(marey.render(on_black(*sheets), pixel_camera(size), size=size, samples=samples).rgb, expected, 0)


def test_more_samplers_than_queues_give_what_each_gives_alone():
    size, chance = (64, 64), np.random.default_rng(0)
    renderer, camera, strips = marey.Renderer(size, samples=1, shadows=False), pixel_camera(size), []
    for x in range(64):
        images = chance.integers(256, size=(2, 16, 16, 3), dtype=np.uint8)
        options = {"wrap": chance.choice(["repeat", "clamp", "mirror"]), "filter": chance.choice(["linear", "nearest"])}
        color, glow = (marey.Texture(image, **options) for image in images)
        maps = {"texture": color, "emissive_texture": glow, "emissive": "grey", "unlit": False}
        strips.append(sheet((x - 0.5, -0.5, x + 0.5, 63.5), uvs=(0.3, -1, 0.4, chance.uniform(1, 30)), **maps))
    together = renderer.render(on_black(*strips, marey.AmbientLight()), camera).rgb
    for x, strip in enumerate(strips):
        alone = renderer.render(on_black(strip, marey.AmbientLight()), camera).rgb
        assert_levels(together[:, x], alone[:, x], 0)


@pytest.mark.parametrize("floor", [True, False])
def test_an_unshadowed_frame_owes_nothing_to_the_one_before(floor):
    robot, size = marey.figure(), (96, 72)
    camera, lamp = marey.Camera.looking_at(robot, size=size), marey.PointLight(position=(1, 1, 2))
    settings = {"shadows": False, "floor": floor, "outputs": EVERYTHING}
    renderer = marey.Renderer(size, **settings)

    def change(**more):
        settings.update(more)
        for name, value in more.items():
            setattr(renderer, name, value)

    for edit in (
        lambda: None,
        lambda: robot.pose("walk", 0.3),
        lambda: robot.add(lamp),
        lambda: setattr(robot, "position", (0, 0.2, 0.3)),
        lambda: change(exposure=1),
        lambda: change(floor=not floor),
        lambda: change(shadows=True),
        lambda: change(shadows=False, floor=floor),
        lambda: robot.add(marey.Mesh(marey.box(0.5), marey.Material(texture=np.full((2, 2, 3), 99, np.uint8)))),
        lambda: setattr(camera, "position", camera.position * 1.1),
    ):
        edit()
        assert_same(renderer.render(robot, camera), marey.Renderer(size, **settings).render(robot, camera))


def test_a_different_winner_at_every_sample_fits():
    spots = pixels_of((128, 128)).reshape(-1, 2) / 2 - 0.25
    dots = [marey.Points([(*spot, 9)], size=0.5, color="white") for spot in spots]
    assert_levels(marey.render(on_black(*dots), pixel_camera((64, 64)), size=(64, 64)).rgb, 255, 0)


STAGES = """
import gc, json, marey
from marey.jit.stages import Stage

def report(*nodes, **options):
    marey.render(marey.Scene(marey.Mesh(marey.box()), *nodes), size=(32, 32), **options)
    used = [each for each in gc.get_objects() if type(each) is Stage and "address" in vars(each)]
    print(json.dumps([stage._dispatcher.py_func.__name__ for stage in used]))

report(outputs="depth")
report(shadows=False)
report(marey.Mesh(marey.plane(2), marey.Material(texture=marey.render(marey.Node(), size=(2, 2)).rgb)), shadows=False)
"""


def test_a_scene_compiles_no_stage_that_it_does_not_use():
    lines = subprocess.run([sys.executable, "-c", STAGES], capture_output=True, check=True).stdout.splitlines()
    depth, plain, textured = (set(json.loads(line)) for line in lines)
    assert "cover_triangles" in depth
    assert not depth & {"set_up_attributes", "collect_fragments", "shade_layer", "resolve", "write_surfaces"}
    assert "shade_layer" in plain
    assert not plain & {
        "sample_textures",
        "draw_layers",
        "compact",
        "cover_strokes",
        "cover_distorted_triangles",
        "place_samples",
        "shade_floor",
    }
    assert len([name for name in textured if name.startswith("shade_") and name[-1].isdigit()]) == 1
    assert textured - plain == {"sample_textures", "filter_textures", "shade_maps_coarsely"}
