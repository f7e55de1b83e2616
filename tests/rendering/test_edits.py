"""A renderer that is used again draws what a new one would."""

import pickle
import random
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from contract.props import EVERYTHING, SIZE, aimed, assert_same, matte, on_black, pixel_camera, sheet, still_life

import marey
from marey.drawlist.builder import SnapshotBuilder
from marey.rendering.default_floor import bounds_for_floor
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


class Workshop:
    """Random edits of a tree of shapes. Many lie in one plane, where the order of draws decides the picture."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.geometries = [marey.plane(), marey.plane(0.6), marey.box(0.4)]
        self.materials = [matte("red"), marey.Material(opacity=0.5), marey.Material(texture=SPOTS[..., :3])]
        self.scene = marey.Scene()
        self.nodes = [marey.DirectionalLight((1, 1, -2)), marey.Label("here")]
        self.scene.add(*self.nodes)
        for _ in range(25):
            self.add()

    def any(self, kind=marey.Node):
        return self.chance.choice([node for node in self.nodes if isinstance(node, kind)])

    def color(self):
        return [self.chance.random() for _ in range(3)]

    def add(self):
        choice, position = self.chance.choice, (self.chance.uniform(-0.5, 0.5), self.chance.uniform(-0.5, 0.5), 0)
        mesh = marey.Mesh(choice([*self.geometries, marey.plane(0.8)]), choice(self.materials))
        node = choice([mesh, mesh, mesh, marey.Node(), marey.Points([(0, 0, 0.1)], color=self.color())])
        node.position = position
        choice([self.scene, self.any()]).add(node)
        self.nodes.append(node)

    def move(self):
        node, parent = self.any(), self.chance.choice([None, self.scene, self.any(), self.any()])
        if parent is None or node not in (parent, *parent.ancestors()):
            node.set_parent(parent, keep_world=False)

    def edit(self):
        choice, node, mesh = self.chance.choice, self.any(), self.any(marey.Mesh)
        settings = [
            (node, "visible", choice([True, True, False])),
            (node, "helper", choice([True, False, False])),
            (node, "color", self.color()),
            (mesh, "style", choice([None, "wireframe", "edges", "hidden-line"])),
            (mesh, "geometry", choice(self.geometries)),
            (mesh, "material", choice(self.materials)),
            (mesh.material, "texture", choice([None, SPOTS, SPOTS[::-1]])),
            (mesh.geometry, "positions", mesh.geometry.positions * (1.1, 0.9, 1)),
        ]
        choice([self.add, self.move, lambda: setattr(*choice(settings)), lambda: setattr(*choice(settings))])()


@pytest.mark.parametrize("seed", range(2))
def test_pixels_do_not_depend_on_the_history_of_edits(backend, seed):
    shop, renderer = Workshop(seed), marey.Renderer(SIZE, outputs=EVERYTHING, backend=backend)
    for _ in range(12):
        for _ in range(shop.chance.choice([1, 2, 12])):
            shop.edit()
        assert_same(renderer.render(shop.scene, CAMERA), fresh(shop.scene, backend=backend))


def spelt_out(snapshot):
    """A snapshot without the numbers of its geometries and maps, which depend on its history."""
    table = snapshot.draw_list
    draws = [
        (node, table.geometries[geometry], table.bounds[geometry].tolist(), id, flags, maps >= 0 and table.maps[maps])
        for node, geometry, id, flags, maps, _ in table.draws.tolist()
    ]
    sizes = len(table.geometries), len(table.maps)
    return draws, sizes, table.materials.tolist(), snapshot.matrices.tolist(), snapshot.lighting, snapshot.texts


@pytest.mark.parametrize("seed", range(6))
def test_edited_snapshots_equal_new_ones_and_old_ones_stay_frozen(seed):
    shop, kept = Workshop(seed), []
    builders = [SnapshotBuilder(subject) for subject in (shop.scene, shop.nodes[2], shop.nodes[3])]
    for _ in range(60):
        for _ in range(shop.chance.choice([1, 1, 3, 30])):
            shop.edit()
        for builder in shop.chance.sample(builders, 2):
            snapshot, subject = builder.snapshot("solid"), builder.subject
            kept.append((snapshot, spelt_out(SnapshotBuilder(subject).snapshot("solid"))))
            assert builder.nodes.tree.nodes == [*[*subject.ancestors()][::-1], *subject.walk()]
            assert all(node.id == id for id, node in builder.nodes.items())
    for snapshot, expected in kept:
        assert spelt_out(snapshot) == expected


def test_an_edit_runs_no_python_for_the_meshes_that_it_does_not_touch():
    def lines_run(count):
        meshes = [marey.Mesh(marey.Geometry(np.eye(3), [(0, 1, 2)], normals=np.eye(3))) for _ in range(count)]
        scene, renderer = marey.Scene(*meshes), marey.Renderer((8, 8), threads=1)
        renderer.render(scene, CAMERA)
        lines, earlier = [], sys.gettrace()
        sys.settrace(trace := lambda *_: lines.append(None) or trace)
        try:
            meshes[1].visible, meshes[2].color, meshes[3].style = False, "red", "flat"
            meshes[4].geometry.positions = -np.eye(3)
            meshes[5].set_parent(meshes[6])
            meshes[7].set_parent(None)
            scene.add(meshes[8].copy())
            renderer.render(scene, CAMERA)
        finally:
            sys.settrace(earlier)
        return len(lines)

    lines_run(200)
    assert lines_run(1000) < lines_run(200) + 800


def test_a_renderer_lets_go_of_what_has_left_its_subject():
    scene, renderer = marey.Scene(mesh := marey.Mesh(marey.box()), marey.Node()), marey.Renderer((4, 4))
    watches = [weakref.ref(thing) for thing in (mesh, mesh.geometry, mesh.material)]
    renderer.render(scene)
    scene.remove(mesh)
    del mesh
    renderer.render(scene)
    assert [watch() for watch in watches] == [None] * 3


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
    marey.render(marey.Scene(ball, floor, floor.copy()), size=(8, 8))
    with pytest.raises(ValueError, match="2 different helper floors"):
        marey.render(marey.Scene(ball, floor, marey.Floor()), size=(8, 8))


@pytest.mark.parametrize("seed", range(3))
def test_the_floor_of_a_large_subject_touches_its_lowest_vertex(seed):
    chance, ball, heap = np.random.default_rng(seed), marey.sphere(segments=8), marey.Node()
    heap.add(*(balls := marey.NodeGroup(marey.Mesh(ball) for _ in range(600))))
    balls.positions = chance.normal(size=(600, 3)) * (5, 5, 0.02)
    balls.rotations = marey.Quaternion.from_rotvec(chance.normal(size=(600, 3)))
    builder = SnapshotBuilder(heap)
    snapshot, lowest = builder.snapshot("solid"), heap.bounds()[0, 2]
    assert bounds_for_floor(heap, snapshot, builder.nodes.tree)[0, 2] == pytest.approx(lowest, abs=1e-12)
    flipped = replace(snapshot, matrices=np.stack([snapshot.matrices, np.diag([1, 1, -1, 1]) @ snapshot.matrices]))
    bottoms = bounds_for_floor(heap, flipped, builder.nodes.tree)[:, 0, 2]
    assert bottoms == pytest.approx([lowest, -heap.bounds()[1, 2]], abs=1e-12)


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


def test_a_given_background_hides_a_backdrop_and_the_lighting_stays_one_object():
    scene = marey.Scene(marey.EnvironmentLight("white", backdrop=True))
    builder = SnapshotBuilder(scene)
    first, second = (builder.snapshot("solid", scene.background).lighting for _ in range(2))
    assert first is second
    assert not first.environment.backdrop
    assert builder.snapshot("solid").lighting.environment.backdrop


def test_subjects_that_are_drawn_by_turns_are_followed_and_others_let_go(monkeypatch):
    starts, start = [], SnapshotBuilder._start
    monkeypatch.setattr(SnapshotBuilder, "_start", lambda self, *settings: starts.append(1) or start(self, *settings))
    renderer, scenes = marey.Renderer(SIZE, outputs=EVERYTHING, shadows=False), [still_life() for _ in range(5)]
    passing = weakref.ref(mesh := marey.Mesh(marey.box()))
    renderer.render(mesh, CAMERA)
    del mesh
    for scene in scenes * 2:
        renderer.render(scene, CAMERA)
    assert passing() is None
    for scene, name in zip(scenes, EDITS, strict=False):
        EDITS[name](scene)
    before = len(starts)
    frames = [renderer.render(scene, CAMERA) for scene in scenes]
    assert len(starts) == before
    for scene, frame in zip(scenes, frames, strict=True):
        assert_same(frame, marey.render(scene, CAMERA, size=SIZE, outputs=EVERYTHING, shadows=False))
