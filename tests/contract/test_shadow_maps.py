"""However the shadow maps are fitted, shadows fall where rays toward the light are stopped."""

import numpy as np
import pytest
from contract.oracle import in_shadow, layers_of, rays_of
from contract.props import aimed, linear, matte, on_black

import marey
from marey.backends.raster.pbr import model
from marey.drawlist.shadows import shadow_plans

SIZE = (96, 64)
STRIDE = 11
"""Rays check one pixel in so many."""


def assert_shadows_match_rays(render, scene, camera, light, least=0.01):
    """Away from the soft edges of shadows, each lit pixel loses all of its light or none."""
    scene.add(light)
    shaded, clear = (render(scene, camera, size=SIZE, samples=1, shadows=on).rgb[..., 0] for on in (True, False))
    starts, steps = rays_of(camera, SIZE)
    depth = np.min([layer.along for layer in layers_of(scene, starts, steps)], axis=0)
    seen = np.isfinite(depth) & (np.arange(depth.size) % STRIDE == 0)
    points = (starts + steps * np.where(seen, depth, 0)[:, None])[seen]
    # The blur is a few pixels wide on the map, whose plane faces the light.
    right, up, toward = light.world_matrix[:3, :3].T
    if isinstance(light, marey.SpotLight):
        toward = (light.world_position - points) / np.linalg.norm(light.world_position - points, axis=1)[:, None]
    blur = (5 * depth[seen] / camera.intrinsics(SIZE).fy)[:, None]
    around = [blur * (toward / 4 + (right * x + up * y) / 2) for x in range(-2, 3) for y in range(-2, 3)]
    dark = in_shadow(scene, points, light)
    beside = in_shadow(scene, np.concatenate(points + around), light).reshape(25, -1)
    bright = clear.ravel()[seen] > 40
    kept = linear(shaded.ravel()[seen]) / linear(np.maximum(clear.ravel()[seen], 1))
    umbra = bright & dark & beside.all(axis=0)
    assert umbra.sum() >= least * depth.size / STRIDE
    assert kept[umbra].max(initial=0) < 0.1
    above = in_shadow(scene, np.concatenate(points + around + 4 * blur * toward), light).reshape(25, -1)
    open_sky = bright & ~dark & ~above.any(axis=0) & (_clearance(scene, points) > 5 * blur[:, 0])
    assert kept[open_sky].min(initial=1) > 0.9


def _clearance(scene, points):
    """From each point to the nearest of the small things, whose soft shadows start at their feet."""
    small = [node.world_position for node in scene.children if node.name == "small"]
    return np.min([np.linalg.norm(points - at, axis=1) - 1 for at in small], axis=0, initial=np.inf)


def post(x=0.0, y=0.0, z=0.5):
    return marey.Mesh(marey.box((0.6, 0.6, 1)), matte(), position=(x, y, z), name="small")


def inside_out(geometry):
    return marey.Geometry(geometry.positions, geometry.faces[:, ::-1], crease_angle=0)


HALLS = {
    "double-sided": lambda box: marey.Mesh(box, matte(double_sided=True)),
    "inside-out": lambda box: marey.Mesh(inside_out(box), matte()),
    "mirrored": lambda box: marey.Mesh(inside_out(box), matte(), scale=(1, -1, 1)),
}


@pytest.mark.parametrize("kind", HALLS)
@pytest.mark.parametrize("size", [(30, 30, 2.9), (30, 30, 3.1), (9000, 9000, 2.9)])
def test_the_floor_of_a_hall_is_shaded_however_low_its_roof(render, kind, size):
    hall = HALLS[kind](marey.box(size))
    hall.position = (0, 0, size[2] / 2)
    scene = on_black(hall, post(), marey.DirectionalLight((1, 0.5, -2)))
    camera = aimed((5, 1, 1.7), (0, 0, 0.3), fov=1)
    assert render(scene, camera, size=SIZE, shadows=False).rgb[40:].mean() > 100
    assert render(scene, camera, size=SIZE).rgb[40:].max() < 10


@pytest.mark.parametrize(
    "light",
    [
        lambda: marey.DirectionalLight((0.2, 0.1, -2)),
        lambda: marey.SpotLight((0, 0, -1), position=(0, 0, 9), intensity=60),
    ],
    ids=["directional", "spot"],
)
def test_a_wide_roof_shades_what_casts_nothing(render, light):
    roof, water = (
        marey.Mesh(marey.plane(40), matte(), position=(0, 0, 3)),
        marey.Mesh(marey.plane(8), matte(opacity=0.4)),
    )
    assert_shadows_match_rays(render, on_black(roof, water, post(z=3.5)), aimed((5, 1, 2)), light(), least=0.3)


def test_a_kerb_on_a_wide_ground_casts(render):
    ground, kerb = marey.plane(3000), marey.box((0.2, 6, 2))
    both = np.vstack([ground.positions, kerb.positions]), np.vstack([ground.faces, kerb.faces + len(ground.positions)])
    scene = on_black(marey.Mesh(marey.Geometry(*both, crease_angle=0), matte()), post(-30))
    camera = aimed((1.5, -5, 4), (1.5, 0, 0))
    x, y = camera.project((1, 0, 0), SIZE).round().astype(int)
    scene.add(marey.DirectionalLight((2, 0, -1)))
    assert render(scene, camera, size=SIZE).rgb[y, x].max() < 10


def test_a_wide_cone_casts_up_to_its_rim(render):
    wall = marey.Mesh(marey.box((0.1, 40, 40)), matte(), position=(-12, 0, 0))
    screen = marey.Mesh(marey.box((0.1, 1, 3)), matte(), position=(-6, 0, 0))
    light = marey.SpotLight((0, 0, -1), position=(0, 0, 1), intensity=400, inner_angle=1.5, outer_angle=1.57)
    scene, camera = on_black(wall, screen, light), aimed((-7, 0, 0), (-12, 0, 0), fov=0.5)
    rgb = render(scene, camera, size=SIZE).rgb
    assert rgb[32, 40:56].max() < 10
    assert rgb[32, :8].min() > 100


@pytest.mark.parametrize("seed", range(8))
def test_shadows_fall_where_rays_say_among_slabs_at_random(render, seed):
    chance = np.random.default_rng(seed)
    width = 10 ** chance.uniform(1.2, 5)
    ground = marey.plane(width) if seed % 2 else marey.box((width, width, 0.2))
    scene = on_black(marey.Mesh(ground, matte(double_sided=seed % 4 > 1), position=(0, 0, -0.1)))
    scene.add(*(post(*chance.uniform(-2, 2, 2)) for _ in range(2)))
    scene.add(marey.Mesh(marey.box((3, 3, 0.1)), matte(), position=(*chance.uniform(-1, 1, 2), 2.5)))
    way = (*chance.uniform(-0.4, 0.4, 2), -1)
    light = marey.DirectionalLight(way)
    if seed % 3 == 0:
        light = marey.SpotLight(way, position=np.multiply(way, -8), intensity=60, outer_angle=0.9)
    assert_shadows_match_rays(render, scene, aimed((*chance.uniform(4, 6, 2), 4.5)), light)


@pytest.mark.parametrize("double_sided", [False, True])
@pytest.mark.parametrize("turn", [0, 1.2])
@pytest.mark.parametrize(
    "ground",
    [marey.plane(1e4), marey.box((800, 800, 0.2)), marey.cylinder(500, 0.2)],
    ids=["plane", "slab", "disc"],
)
def test_a_huge_ground_costs_no_texels(monkeypatch, ground, turn, double_sided):
    planned = []

    def spy(*take):
        planned.append([plan.view.intrinsics for plan in shadow_plans(*take)[0]])
        return [[]]

    monkeypatch.setattr(model, "shadow_plans", spy)
    for grounds in [], [marey.Mesh(ground, matte(double_sided=double_sided), position=(0, 0, -0.1))]:
        camera = aimed((3, 1, 1.5))
        scene = on_black(post(), *grounds, marey.DirectionalLight((1, 0, -1)), camera)
        scene.rotation = marey.Quaternion.from_axis_angle((1, 0, 0), turn)
        marey.render(scene, camera, size=SIZE)
    assert planned[0] == planned[1] != []
