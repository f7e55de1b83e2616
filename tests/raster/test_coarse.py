"""Coarse shading is within one level of shading every pixel."""

import numpy as np
import pytest
from contract.props import aimed, assert_levels, on_black

import marey
from marey.backends.raster.pbr.coarse import shade_coarsely

SIZE = (256, 160)
NOISE = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)


def both_ways(scene, cameras, samples=4):
    def draw():
        return marey.Renderer(SIZE, shadows=False, samples=samples).render_batch(scene, cameras=cameras).rgb

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shade_coarsely, "address", 0)
        full = draw()
    return draw(), full


LIT_BY = {
    "sun": lambda: marey.DirectionalLight((-1, 0.2, -1)),
    "near-lamp": lambda: marey.PointLight(position=(0, 0, 0.02), intensity=0.002),
    "short-lamp": lambda: marey.PointLight(position=(0.3, 0.1, 0.02), intensity=0.002, range=0.025),
    "wide-spot": lambda: marey.SpotLight(
        (0, 0, -1), position=(0, 0, 2), intensity=3, inner_angle=0.49, outer_angle=0.5
    ),
    "thin-spot": lambda: marey.SpotLight((0, 0, -1), position=(0.3, 0.1, 1), intensity=1, outer_angle=0.02),
}


@pytest.mark.parametrize("light", LIT_BY.values(), ids=LIT_BY)
@pytest.mark.parametrize("roughness", [0.05, 0.3, 1])
@pytest.mark.parametrize("texture", [None, NOISE], ids=["plain", "textured"])
def test_on_a_floor(light, roughness, texture):
    paint = marey.Material(color="tan", roughness=roughness, texture=texture)
    scene = on_black(marey.Mesh(marey.plane(30), paint, position=(5, 3, 0)), light(), marey.AmbientLight())
    assert_levels(*both_ways(scene, [aimed((-3 + shift / 23, 0.6, 3), (shift / 37, 0, 0)) for shift in range(6)]), 1)


@pytest.mark.parametrize("roughness", [0, 0.1, 0.2])
def test_a_light_just_above_polished_metal_keeps_its_highlight(roughness):
    floor = marey.Mesh(marey.plane(30), marey.Material(metallic=1, roughness=roughness), position=(5, 3, 0))
    scene = on_black(floor, marey.PointLight(position=(0, 0, 0.04), intensity=0.001))
    coarse, full = both_ways(scene, [aimed((-2, 0.6, 3), (shift / 97, shift / 61, 0)) for shift in range(24)])
    assert_levels(coarse, full, 1)
    assert coarse.max() > 100


def random_scene(chance):
    """Large facets, flat and curved, under lights of every size and sharpness, through lenses long and short."""

    def power(low, high):
        return 10 ** chance.uniform(low, high)

    def color():
        return chance.random(3) * (chance.random(3) < 0.85)

    def paint():
        return marey.Material(
            color=color(),
            metallic=chance.choice([0, 1, chance.random()]),
            roughness=chance.random(),
            emissive=color() * (chance.random() < 0.1),
            texture=NOISE if chance.random() < 0.3 else None,
            unlit=bool(chance.random() < 0.05),
            double_sided=True,
        )

    def light():
        place = chance.normal(0, 0.5, 3) * (1, 1, 0) + (0, 0, power(-2.5, 1))
        local = {"position": place, "intensity": place[2] ** 2 * power(-2, 1), "color": color()}
        local |= {"range": place[2] * power(0, 1)} if chance.random() < 0.4 else {}
        direction, angle = chance.normal(0, 0.6, 3) - (0, 0, 1), power(-2, 0.15)
        return chance.choice(
            [
                marey.DirectionalLight(direction, intensity=power(-2, 0.7), color=color()),
                marey.PointLight(**local),
                marey.SpotLight(direction, inner_angle=angle * chance.random(), outer_angle=angle, **local),
            ]
        )

    shapes = marey.box(0.8), marey.sphere(0.6, segments=8), marey.cylinder(0.5, segments=24)
    meshes = [marey.Mesh(shape, paint(), position=chance.normal(0, 1, 3) * (1, 1, 0.2)) for shape in shapes]
    lights = [light() for _ in range(chance.integers(1, 4))] + [marey.AmbientLight(intensity=power(-3, 0.3))]
    cameras = []
    for fov in 10 ** chance.uniform(-1.7, 0.2, 4):
        eye, target = (*chance.normal(0, 3, 2), power(-1, 0.8)), chance.normal(0, 0.4, 3) * (1, 1, 0)
        cameras.append(
            aimed(eye, target, fov) if chance.random() < 0.8 else marey.Camera.orthographic(5 * fov, position=eye)
        )
        cameras[-1].look_at(target)
    return on_black(marey.Mesh(marey.plane(40), paint(), position=(5, 3, 0)), *meshes, *lights), cameras


def test_on_random_scenes():
    differed = 0
    for seed in range(80):
        coarse, full = both_ways(*random_scene(np.random.default_rng(seed)), samples=(1, 4, 8)[seed % 3])
        assert abs(coarse.astype(np.int16) - full).max() <= 1, seed
        differed += (coarse != full).any()
    assert differed > 60, "coarse shading has stopped being used"
