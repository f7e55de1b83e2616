"""A renderer that is used again draws what a new one would."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from contract.props import EVERYTHING, SIZE, aimed, assert_same, matte, on_black, pixel_camera, sheet, still_life

import marey
from marey.scene.geometry.deformation import Morphs

SPOTS = np.random.default_rng(1).integers(0, 256, (5, 3, 4), np.uint8)
CAMERA = aimed((3, -1, 1.5))


def setting(name, path, value):
    def edit(scene):
        *owners, attribute = path.split(".")
        target = scene.find(name) if name else scene
        for owner in owners:
            target = getattr(target, owner)
        setattr(target, attribute, value(getattr(target, attribute)) if callable(value) else value)

    return edit


EDITS = {
    "pose": setting("ball", "position", lambda old: old + np.array([0, 0.1, 0.2])),
    "mirror": setting("crate", "scale", (1, -1, 1.5)),
    "colour": setting("ball", "material.color", "navy"),
    "glow": setting("ball", "material.emissive", "green"),
    "opacity": setting("ball", "material.opacity", 0.4),
    "no-opacity": setting("glass", "material.opacity", 0),
    "one-sided": setting("sieve", "material.double_sided", False),
    "cutoff": setting("sieve", "material.alpha_cutoff", 0.9),
    "texture": setting("ground", "material.texture", SPOTS),
    "no-normal-map": setting("crate", "material.normal_texture", None),
    "material": setting("crate", "material", lambda _: matte("red")),
    "geometry": setting("ball", "geometry", lambda _: marey.torus()),
    "vertices": setting("glass", "geometry.positions", lambda old: old * (1.2, 1.1, 0.9)),
    "style": setting("crate", "style", "hidden-line"),
    "hidden": setting("ball", "visible", lambda old: not old),
    "helper": setting("crate", "helper", lambda old: not old),
    "width": setting("wire", "width", 9),
    "points": lambda scene: scene.find("dust").replace(SPOTS[..., :3].reshape(-1, 3) / 200, SPOTS.reshape(-1, 4)),
    "brightness": setting("sun", "intensity", 0.3),
    "no-shadows": setting("sun", "shadows", False),
    "sun-off": setting("sun", "visible", lambda old: not old),
    "sun-turned": lambda scene: scene.find("sun").rotate((1, 0, 0), 0.4),
    "sky": setting("sky", "color", "pink"),
    "lamp": lambda scene: scene.add(marey.SpotLight((0, 0, -1), position=(0, 0, 3))),
    "photograph": setting(None, "background", SPOTS[..., :3]),
    "transparent": setting(None, "background", "transparent"),
    "added": lambda scene: scene.find("ground").add(marey.Mesh(marey.cone(), position=(1, 0.5, 0.5))),
    "removed": lambda scene: scene.find("ground").children[-1].set_parent(None),
    "moved": lambda scene: scene.find("glass").set_parent(scene.find("sieve"), keep_world=False),
    "caption": setting("caption", "text", "Later"),
}


def furnished():
    scene = still_life()
    scene.add(marey.Caption("Now", name="caption"))
    scene.find("ground").add(*(marey.Mesh(marey.box(0.3), position=(1, y, 0.2)) for y in (-1, 0, 1)))
    return scene


def fresh(scene, camera=CAMERA, **options):
    return marey.render(scene, camera, size=SIZE, outputs=EVERYTHING, **options)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_shows_in_the_next_frame_and_spares_the_last(backend, edit):
    scene, renderer = furnished(), marey.Renderer(SIZE, outputs=EVERYTHING, backend=backend)
    before = renderer.render(scene, CAMERA)
    edit(scene)
    after = renderer.render(scene, CAMERA)
    assert_same(after, fresh(scene, backend=backend))
    assert_same(before, fresh(furnished(), backend=backend))
    assert (after.rgba != before.rgba).any()


@pytest.mark.parametrize("seed", range(2))
def test_edits_in_any_order(backend, seed):
    chance, scene, renderer = (
        random.Random(seed),
        furnished(),
        marey.Renderer(SIZE, outputs=EVERYTHING, backend=backend),
    )
    for edit in chance.sample(list(EDITS.values()), len(EDITS)):
        edit(scene)
        if chance.random() < 0.3:
            renderer.style, renderer.shadows = chance.choice(["solid", "flat", "wireframe"]), chance.random() < 0.7
        if chance.random() < 0.2:
            renderer.render(scene.find("crate"), marey.Camera.orthographic(3, position=(0, 1, 5)))
        if chance.random() < 0.7:
            options = {"style": renderer.style, "shadows": renderer.shadows, "backend": backend}
            assert_same(renderer.render(scene, CAMERA), fresh(scene, **options))


def test_morphs_and_clips_show_in_the_next_frame(backend):
    figure, renderer = marey.figure(), marey.Renderer(SIZE, outputs=EVERYTHING, backend=backend)
    figure.add(ball := marey.Mesh(marey.sphere(0.2), morphs=Morphs([marey.sphere(0.2).positions])))
    for time in (0, 0.4, 0.9):
        figure.pose("walk", time)
        ball.weights = [time]
        assert_same(renderer.render(figure), fresh(figure, None, backend=backend))


def ids_of(*nodes):
    return [node.id for node in nodes]


def test_ids_count_from_one_and_stay_as_nodes_come_and_go():
    a, b, c, d = (sheet() for _ in range(4))
    scene, renderer = on_black(shelf := marey.Node(), a, b, c), marey.Renderer((4, 4))
    b.visible = False
    renderer.render(scene)
    assert ids_of(a, b, c) == [1, 2, 3]
    c.set_parent(None)
    shelf.add(d)
    renderer.render(scene)
    shelf.add(c)
    b.visible = True
    assert renderer.render(scene).node(3) is c
    assert ids_of(a, b, c, d) == [1, 2, 3, 4]


def test_a_newcomer_never_takes_the_id_of_a_node_that_was_there():
    scene, newcomer = on_black(shelf := marey.Node(), resident := sheet((0, 0, 9, 9))), sheet((20, 20, 40, 40))
    alone = marey.render(newcomer, pixel_camera(), size=SIZE)
    marey.render(scene, size=SIZE)
    shelf.add(newcomer)
    marey.render(scene, size=SIZE)
    assert ids_of(resident, newcomer) == [1, 2]
    assert alone.mask(newcomer).sum() == 400


def test_a_replacement_never_takes_the_id_of_a_node_that_has_left():
    scene, replacement = on_black(leaver := sheet()), sheet()
    marey.render(scene, size=(4, 4))
    marey.render(replacement, size=(4, 4))
    leaver.set_parent(None)
    scene.add(replacement)
    marey.render(scene, size=(4, 4))
    assert ids_of(leaver, replacement) == [1, 2]


def test_a_part_drawn_alone_has_the_id_that_it_has_in_the_whole():
    scene = still_life()
    assert marey.render(scene.find("crate"), size=SIZE).ids.max() == 3


def test_a_snapshot_is_drawn_as_it_was_captured():
    scene, renderer = furnished(), marey.Renderer(SIZE, outputs=EVERYTHING)
    snapshot = renderer.capture(scene)
    for edit in EDITS.values():
        edit(scene)
    renderer.render(scene, CAMERA)
    assert_same(renderer.draw(snapshot, CAMERA), fresh(furnished()))


def test_threads_can_share_a_renderer_and_a_pickled_one_keeps_its_settings():
    renderer = marey.Renderer(SIZE, outputs=EVERYTHING, samples=8, background="red")
    scenes = [still_life(), marey.figure()] * 6
    expected = [fresh(scene, samples=8, background="red") for scene in scenes[:2]]
    with ThreadPoolExecutor(3) as pool:
        for number, frame in enumerate(pool.map(lambda scene: renderer.render(scene, CAMERA), scenes)):
            assert_same(frame, expected[number % 2])
    assert_same(pickle.loads(pickle.dumps(renderer)).render(scenes[0], CAMERA), expected[0])


def test_colouring_a_mesh_leaves_others_with_its_material_alone():
    first = marey.Mesh(marey.box(), marey.Material(color="blue", roughness=0.2))
    second = first.copy()
    first.color = "red"
    assert (first.color, first.material.roughness, second.color) == ((1, 0, 0), 0.2, (0, 0, 1))


def test_an_interrupted_frame_leaves_nothing_stale(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    renderer, scene = marey.Renderer((8, 8)), marey.Scene(background="red")
    renderer.render(scene)
    scene.background = "blue"
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("marey.backends.raster.backend.background_pixels", interrupt)
        renderer.render(scene)
    assert (renderer.render(scene).rgb == (0, 0, 255)).all()


def test_a_floor_that_is_asked_for_is_drawn_under_any_subject():
    ball, floor = marey.Mesh(marey.sphere()), marey.Floor(color="red", position=(0, 0, -1))
    red, green, _ = marey.render(marey.Scene(ball), size=(32, 24), floor=floor).rgb[-1, 0].tolist()
    assert red > 2 * green
    with pytest.warns(UserWarning, match="2 helper floors"):
        marey.render(marey.Scene(ball, floor, marey.Floor()), size=(8, 8))


def test_a_frame_shows_later_edits_of_its_colours():
    ball = marey.Mesh(marey.sphere())
    frame = marey.render(ball, size=(8, 8), background="transparent")
    assert frame.rgba[4, 4, 0] != 7
    frame.rgb[:] = 7
    assert frame.rgba[4, 4, 0] == 7


def test_a_renderers_options_can_be_assigned_or_refuse(backend):
    ball, renderer = marey.Mesh(marey.sphere()), marey.Renderer((32, 24), samples=1, backend=backend)
    renderer.render(ball)
    renderer.background, renderer.samples = "red", 4
    wanted = marey.render(ball, size=(32, 24), background="red", backend=backend)
    assert np.array_equal(renderer.render(ball).rgb, wanted.rgb)
    with pytest.raises(AttributeError):
        renderer.threads = 1


def test_a_frames_masks_keep_the_tree_that_it_showed():
    hand, cup = (marey.Mesh(marey.box(), position=(0, y, 0)) for y in (-1, 1))
    scene = marey.Scene(hand, cup)
    frame = marey.render(scene, size=(48, 32))
    cup.set_parent(hand)
    assert np.array_equal(frame.mask(hand), frame.ids == hand.id)
    later = marey.render(hand, size=(48, 32))
    cup.set_parent(None)
    assert np.array_equal(later.mask(scene), later.ids > 0)
