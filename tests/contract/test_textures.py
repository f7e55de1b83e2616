"""Textures and vertex colours."""

import numpy as np
import pytest
from contract.props import (
    QUAD,
    SIZE,
    assert_levels,
    corners_of,
    levels,
    linear,
    on_black,
    pinhole,
    pixel_camera,
    pixels_of,
    sheet,
)

import marey

PADDING = {"repeat": "wrap", "clamp": "edge", "mirror": "symmetric"}
CHEQUER = (np.indices((256, 256)).sum(axis=0) % 2 * 255).astype(np.uint8)


@pytest.fixture
def flat(render):
    return lambda *nodes, size=SIZE, **options: render(on_black(*nodes), pixel_camera(size), size=size, **options).rgb


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def darkness():
    return marey.AmbientLight(intensity=0)


def plain(*color):
    return np.full((2, 2, len(color)), color, np.uint8)


@pytest.mark.parametrize("samples", [1, 4])
def test_a_texel_for_each_pixel_gives_the_image_back(flat, samples):
    rgb = flat(sheet((-0.5, -0.5, 159.5, 143.5), uvs=(0, 0, 2, 3), texture=noise(48, 80)), samples=samples)
    on_diagonal = abs(pixels_of(SIZE) @ (144 / 160, -1)) < 1.5
    assert_levels(rgb[~on_diagonal], noise(48, 80)[~on_diagonal])


@pytest.mark.parametrize("wrap", [*PADDING, ("mirror", "clamp"), ("clamp", "repeat")], ids=str)
def test_wrap_modes(flat, wrap):
    image, (across, down) = noise(3, 5), (wrap, wrap) if isinstance(wrap, str) else wrap
    rgb = flat(sheet(uvs=(-2, -1, 2, 3), texture=marey.Texture(image, wrap=wrap, filter="nearest")))
    expected = np.pad(image, ((3, 6), (0, 0), (0, 0)), PADDING[down])
    expected = np.pad(expected, ((0, 0), (10, 5), (0, 0)), PADDING[across])
    assert_levels(rgb, expected.repeat(4, axis=0).repeat(4, axis=1))


@pytest.mark.parametrize("wrap", ["clamp", "repeat"])
def test_magnified_texels_blend_from_centre_to_centre(flat, wrap):
    rgb = flat(sheet(texture=marey.Texture(np.array([[100, 140]], np.uint8), wrap=wrap)))
    expected = np.interp(np.arange(80), (19.5, 59.5), (100, 140), period=80 if wrap == "repeat" else None)
    assert_levels(rgb[..., 0], expected, 2.5)


@pytest.mark.parametrize("name", ["texture", "emissive_texture"])
def test_srgb_is_decoded_before_it_is_filtered(flat, name):
    texture = marey.Texture(np.array([[(0, 0, 0), (0, 255, 0)]], np.uint8), wrap="clamp")
    rgb = flat(sheet((-0.5, -0.5, 80.5, 47.5), unlit=name == "texture", **{name: texture}), darkness())
    assert_levels(rgb[:, 40], (0, 188, 0))
    assert_levels(rgb[:, 24:60, 1], levels(np.interp(np.arange(24, 60), (19.75, 60.25), (0, 1))), 2)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (300, 1), (255, 257)], ids=str)
@pytest.mark.parametrize("repeats", [0.01, 1, 1000])
def test_a_plain_texture_of_any_size_multiplies_the_colour(flat, shape, repeats):
    image = np.full((*shape, 3), (200, 100, 30), np.uint8)
    rgb = flat(sheet(uvs=(0, 0, repeats, repeats), texture=image, color="#80c0ff"))
    assert_levels(rgb, levels(linear([200, 100, 30]) * linear([128, 192, 255])))


def test_mipmaps_average_in_linear_light(flat):
    assert_levels(flat(sheet(uvs=(0, 0, 1.37, 1.11), texture=CHEQUER)), levels(0.5), 2)
    assert np.ptp(flat(sheet(uvs=(0, 0, 1.37, 1.11), texture=marey.Texture(CHEQUER, mipmaps=False)))) > 100


@pytest.mark.parametrize("length", [256, 255, 250, 129])
def test_mipmaps_do_not_shift_or_lose_any_of_the_image(flat, length):
    lines = np.zeros((length, length), np.uint8)
    lines[:, ::5] = 255
    rgb = flat(sheet((-0.5, -0.5, 7.5, 7.5), texture=lines))[:8, :8]
    assert_levels(rgb, levels(0.2), 16)


@pytest.mark.parametrize("line", range(5))
def test_every_row_of_an_odd_picture_reaches_its_mipmaps(flat, line):
    image = np.zeros((5, 5), np.uint8)
    image[line] = 255
    assert_levels(flat(sheet(uvs=(0, 0, 999, 999), texture=image)), levels(0.2), 1.5)


def test_alpha_plays_no_part_where_a_material_ignores_it(flat):
    stripes = np.tile(np.array([[(255, 0, 0, 255), (0, 0, 255, 0)]], np.uint8), (512, 256, 1))
    assert_levels(flat(sheet(texture=stripes, alpha_mode="opaque")), (188, 0, 188))
    glowing = sheet(unlit=False, emissive_texture=stripes, texture=stripes, alpha_mode="blend")
    assert_levels(flat(glowing, darkness()), (137, 0, 137))
    assert_levels(flat(sheet(texture=stripes, alpha_mode="blend")), (188, 0, 0))


def test_a_cutoff_of_one_keeps_what_is_wholly_opaque(flat):
    image = np.full((9, 9, 4), 255, np.uint8)
    image[0, 0, 3] = 0
    texture = marey.Texture(image, wrap="clamp")
    assert_levels(flat(sheet(texture=texture, alpha_mode="mask", alpha_cutoff=1))[12:], 255)


def test_a_cutoff_keeps_vertex_alpha_that_equals_it(render):
    mesh = sheet((-2, -2, 4, 2), (2, 8, 8, 2), colors=[(1, 1, 1, 0.7)] * 4, alpha_mode="mask", alpha_cutoff=0.7)
    solid = sheet((-2, -2, 4, 2), (2, 8, 8, 2))
    assert_levels(*(render(on_black(each), pinhole()).rgb for each in (mesh, solid)))


def test_transparent_texels_lend_no_colour_to_a_distant_view(flat):
    image = np.where(CHEQUER[..., None], (255, 0, 0, 255), (0, 255, 0, 0)).astype(np.uint8)
    assert_levels(flat(sheet(texture=image)), levels([0.5, 0, 0]), 2)


@pytest.mark.parametrize("lens", [{}, {"distortion": [-0.2, 0.03, 0, 0]}], ids=["pinhole", "bent"])
def test_textures_and_vertex_colours_allow_for_perspective(render, lens):
    box, depths, ramp = (-2, -2, 4, 2), (2, 8, 8, 2), np.arange(256, dtype=np.uint8)[None]
    textured = sheet(box, depths, texture=marey.Texture(ramp, wrap="clamp"))
    frame = render(on_black(textured), pinhole(**lens), samples=1)
    along = (frame.depth[frame.ids > 0] - 2) / 6
    assert_levels(frame.rgb[frame.ids > 0, 0][along < 0.9], 256 * along[along < 0.9] - 0.5, 3)
    painted = sheet(box, depths, colors=[(0, 0, 0), (1.0, 1, 1), (1, 1, 1), (0, 0, 0)])
    assert_levels(render(on_black(painted), pinhole(**lens), samples=1).rgb[frame.ids > 0, 0], levels(along), 1.5)


def test_a_fisheye_picks_its_mipmaps_smoothly(render):
    """Thin stripes are sharp where pixels can hold them, and an even grey nearer the rim."""
    camera = pinhole((400, 8), 140, distortion=[0, 0, 0, 0], fisheye=True)
    stripes = np.tile(np.repeat(np.array([0, 255], np.uint8), 2), (4, 1))
    wall = sheet((-20, -20, 20, 20), 1, uvs=(0, 0, 800, 1), texture=stripes)
    row = render(on_black(wall), camera, samples=1).rgb[4, :, 0]
    period = 0.05 * 140 * np.cos((np.arange(400) - 199.5) / 140) ** 2
    assert_levels(row[period < 0.9], levels(0.5), 3)
    assert np.ptp(row[(period > 2.6) & (period < 3.2)]) > 150


def test_vertex_colours_multiply_colour_and_texture(flat):
    rgb = flat(sheet(colors=np.full((4, 3), (200, 128, 50), np.uint8), texture=plain(128, 255, 200), color="#ffc0ff"))
    assert_levels(rgb, levels(linear([200, 128, 50]) * linear([128, 255, 200]) * linear([255, 192, 255])))


def test_a_texture_reads_its_own_uv_set_through_its_transform(flat):
    image, mesh = noise(3, 5), sheet()
    uvs = corners_of((0, 0, 1, 1))
    mesh.geometry = marey.Geometry(mesh.geometry.positions, QUAD, uvs=0 * uvs, extra_uvs=[uvs[:, ::-1]])
    mesh.material.texture = marey.Texture(image, filter="nearest", uv_set=1, transform=[[0, -1, 1], [1, 0, 0]])
    assert_levels(flat(mesh), image[:, ::-1].repeat(16, axis=0).repeat(16, axis=1))


def test_neighbours_keep_their_own_maps(flat):
    looks = [
        {"texture": plain(255, 0, 0)},
        {"color": "lime"},
        {"colors": [(0, 0, 1.0)] * 4},
        {"texture": plain(9, 9, 9)},
    ]
    rgb = flat(*(sheet((x - 0.5, -1, x + 0.5, 48), **looks[x % 4]) for x in range(80)))
    assert_levels(rgb, np.tile([(255, 0, 0), (0, 255, 0), (0, 0, 255), (9, 9, 9)], (20, 1)))


def test_metallic_roughness_emissive_and_occlusion_maps_multiply_their_factors(flat):
    def lit(sky=0.4, **material):
        lights = marey.PointLight(position=(30, 20, -30), intensity=500), marey.AmbientLight(intensity=sky)
        return flat(sheet(unlit=False, color="peru", **material), *lights)

    mapped = lit(metallic=0.5, roughness=0.8, metallic_roughness_texture=plain(7, 102, 204))
    assert_levels(mapped, lit(metallic=0.4, roughness=0.32))
    assert_levels(lit(emissive="yellow", emissive_texture=plain(40, 90, 200)), lit(emissive="#285a00"))
    assert_levels(lit(occlusion_texture=plain(51, 255, 0), occlusion_strength=0.5), lit(sky=0.4 * 0.6))


@pytest.mark.parametrize("perspective", [False, True])
@pytest.mark.parametrize(
    ("uvs", "mirror", "right", "up"),
    [((0, 0, 1, 1), 1, 1, -1), ((1, 0, 0, 1), 1, -1, -1), ((0, 3, 1, 0), 1, 1, 1), ((0, 0, 1, 1), -1, -1, -1)],
)
def test_a_normal_maps_red_points_along_u_and_its_green_up_the_image(render, perspective, uvs, mirror, right, up):
    bump = np.array([190, 220, 200])
    mesh = sheet((-99, -99, 99, 99), uvs=uvs, unlit=False, roughness=1, normal_texture=plain(*bump), normal_scale=0.5)
    mesh.scale = (mirror, 1, 1)
    normal, toward = (bump / 127.5 - 1) * (0.5 * right, 0.5 * up, -1), np.array([2, -1, -2]) / 3
    scene = on_black(mesh, marey.DirectionalLight(-toward, intensity=0.6))
    frame = render(scene, pinhole() if perspective else pixel_camera(), size=SIZE, outputs=("color", "normals"))
    assert_levels(frame.rgb, levels(0.6 * normal @ toward / np.linalg.norm(normal)), 4)
    assert_levels(frame.normals, (0, 0, -1), 1e-3)
