import io
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import marey
from marey import Framebuffer

WIDTH, HEIGHT = 50, 37
X, Y = np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)[::-1])


def painted(method, *points):
    screen = Framebuffer(WIDTH, HEIGHT)
    getattr(screen, method)(*points)
    return screen.rgb.any(axis=2)


def covered(*corners):
    return painted("fill_triangle", *corners)


def strictly_inside(corners):
    """The pixels inside a triangle and those outside it, in exact arithmetic. Those on an edge are in neither."""
    corners = [[Fraction(float(part)) for part in corner] for corner in corners]
    x, y = X.astype(object), Y.astype(object)
    sides = np.array(
        [
            (qx - px) * (y - py) - (qy - py) * (x - px)
            for (px, py), (qx, qy) in zip(corners, np.roll(corners, 1, 0), strict=True)
        ]
    )
    return (sides > 0).all(axis=0) | (sides < 0).all(axis=0), (sides > 0).any(axis=0) & (sides < 0).any(axis=0)


def test_y_is_up_and_rgb_is_a_snapshot():
    screen = Framebuffer(4, 3)
    before = screen.rgb
    screen.clear((1, 2, 3))
    screen.set_pixel(0, 0, "red")
    screen.set_pixel(2.6, 1.5, (9, 8, 7))
    for outside in (-1, 0), (0, -1), (4, 0), (0, 3), (1e300, 0):
        screen.set_pixel(*outside)
        with pytest.raises(IndexError, match="outside this 4x3"):
            screen.get_pixel(*outside)
    expected = np.full((3, 4, 3), (1, 2, 3))
    expected[2, 0], expected[0, 3] = (255, 0, 0), (9, 8, 7)
    assert np.array_equal(screen.rgb, expected)
    assert screen.get_pixel(3, 2) == (9, 8, 7)
    assert not before.any()


def test_a_square_keeps_its_left_and_top_edges():
    halves = covered((2, 3), (6, 3), (6, 8)).astype(int) + covered((2, 3), (2, 8), (6, 8))
    assert np.array_equal(halves, (X >= 2) & (X < 6) & (Y > 3) & (Y <= 8))


@pytest.mark.parametrize(("step", "reach"), [(1, 3), (1, 40), (0.5, 40), (1 / 1024, 2), (1 / 1024, 60), (1, 4000)])
def test_it_covers_the_same_pixels_as_the_renderer(step, reach):
    random = np.random.default_rng(1)
    renderer = marey.Renderer((WIDTH, HEIGHT), outputs=["ids"], floor=False)
    camera = marey.Camera.orthographic(HEIGHT, position=((WIDTH - 1) / 2, (HEIGHT - 1) / 2, 8))
    for _ in range(40):
        corners = step * np.rint((random.uniform(0, (WIDTH, HEIGHT)) + random.uniform(-reach, reach, (3, 2))) / step)
        geometry = marey.Geometry(np.column_stack([corners, np.zeros(3)]), [(0, 1, 2)])
        seen = renderer.render(marey.Mesh(geometry, marey.Material(double_sided=True)), camera).ids > 0
        assert np.array_equal(covered(*corners), seen), corners
        assert np.array_equal(covered(*corners[::-1]), seen), corners


@pytest.mark.parametrize("reach", [30, 2e4, 1e9, 1e40, 1e200, 1.7e308])
def test_a_fan_paints_each_pixel_once_however_far_it_reaches(reach):
    angles = np.linspace(0, 2 * np.pi, 7, endpoint=False) + 0.1
    rim = np.rint(reach * np.column_stack([np.cos(angles), np.sin(angles)]))
    layers = 0
    for a, b in zip(rim, np.roll(rim, 1, 0), strict=True):
        pixels, (inside, outside) = covered((9, 7), a, b), strictly_inside([(9, 7), a, b])
        assert pixels[inside].all()
        assert not pixels[outside].any()
        layers += pixels
    assert layers.max() == 1
    assert layers.all() == (reach > 30)


@pytest.mark.parametrize("far", [1e5, 1e12, 1e100, 1e308])
def test_edges_and_lines_between_two_far_points(far):
    assert np.array_equal(covered((-far, 10.5), (far, 10.5), (0, far)), Y > 10)
    assert np.array_equal(covered((-far, -far), (far, far), (far, -far)), X >= Y)
    assert not covered((far, far), (far, 0), (far / 2, far)).any()
    assert np.array_equal(painted("draw_line", (-far, -far), (far, far)), X == Y)
    assert np.array_equal(painted("draw_line", (5, far), (5, 20)), (X == 5) & (Y >= 20))
    assert not painted("draw_line", (-far, far), (far, far)).any()


def test_a_triangle_with_no_area_paints_nothing():
    assert not covered((1, 1), (5, 5), (9, 9)).any()
    assert not covered((3, 3), (3, 3), (3, 3)).any()


def test_corner_colours_blend_by_barycentric_weights():
    corners, colors = np.array([(-3, 2), (55, 9.5), (20.25, 40)]), np.array([(255, 0, 10), (0, 255, 90), (30, 0, 255)])
    weights = np.stack([X, Y, np.ones_like(X)], axis=-1) @ np.linalg.inv(np.column_stack([corners, np.ones(3)]))
    for order in [0, 1, 2], [2, 1, 0]:
        screen = Framebuffer(WIDTH, HEIGHT)
        screen.fill_triangle(*corners[order], color=colors[order])
        assert np.abs(screen.rgb - weights @ colors)[covered(*corners)].max() <= 0.501


def test_a_line_has_the_nearest_pixel_at_each_step_whichever_way_it_is_drawn():
    for a, b in np.random.default_rng(2).integers(0, HEIGHT, (200, 2, 2)):
        pixels = painted("draw_line", a, b)
        assert np.array_equal(pixels, painted("draw_line", b, a))
        steps, (dx, dy) = np.abs(b - a).max(), b - a
        assert pixels.sum() == steps + 1
        assert all(pixels[HEIGHT - 1 - y, x] for x, y in (a, b))
        assert (2 * np.abs(dx * (Y - a[1]) - dy * (X - a[0]))[pixels] <= steps).all()


def test_a_line_blends_between_its_ends():
    screen = Framebuffer(5, 1)
    screen.draw_line((4, 0), (0, 0), color=["black", (200, 100, 0)])
    assert screen.rgb[0].tolist() == [[50 * share, 25 * share, 0] for share in (4, 3, 2, 1, 0)]


@pytest.mark.parametrize(("method", "each"), [("fill_triangle", 3), ("draw_line", 2)])
@pytest.mark.parametrize("axes", [0, 1, 2])
def test_an_array_draws_what_a_loop_does(method, each, axes):
    random = np.random.default_rng(3)
    shapes = np.asfortranarray(random.uniform(-20, 70, (30, each, 2)))
    shapes.setflags(write=False)
    colors = np.asfortranarray(random.integers(0, 256, (*(30, each)[:axes], 3)))
    at_once, looped = Framebuffer(WIDTH, HEIGHT), Framebuffer(WIDTH, HEIGHT)
    getattr(at_once, method + "s")(shapes, colors)
    getattr(at_once, method + "s")([])
    for index, points in enumerate(shapes):
        getattr(looped, method)(*points, color=colors[index] if axes else colors)
    assert at_once.rgb.any()
    assert np.array_equal(at_once.rgb, looped.rgb)

    from marey.backends.raster import immediate

    assert len(getattr(immediate, method + "s").signatures) == 1


def test_it_saves_shows_and_records(tmp_path):
    screen = Framebuffer(8, 6)
    screen.fill_triangle((0, 0), (8, 0), (0, 6), color="#10a0ff")
    screen.save(tmp_path / "screen.png")
    with marey.VideoWriter(tmp_path / "frames", fps=1) as writer:
        writer.write(screen)
    for source in tmp_path / "screen.png", io.BytesIO(screen._repr_png_()), *(tmp_path / "frames").glob("*.png"):
        assert np.array_equal(Image.open(source), screen.rgb)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda _: Framebuffer(0, 3), "whole pixels"),
        (lambda _: Framebuffer(10**6, 3), "limit"),
        (lambda screen: screen.clear((0, 0, 256)), "0 to 255"),
        (lambda screen: screen.clear((0, 0, np.nan)), "0 to 255"),
        (lambda screen: screen.clear("reddish"), "CSS"),
        (lambda screen: screen.clear(["red", "blue"]), "one colour"),
        (lambda screen: screen.set_pixel(np.inf, 0), "x must be finite"),
        (lambda screen: screen.draw_line((0, 0, 0), (1, 1, 1)), r"\(x, y\)"),
        (lambda screen: screen.fill_triangle((0, 0), (4, 0), (0, np.nan)), "finite"),
        (lambda screen: screen.fill_triangle((0, 0), (4, 0), (0, 4), ["red", "blue"]), "3 of them"),
        (lambda screen: screen.fill_triangles(np.ones((2, 3, 3))), r"\(N, 3, 2\)"),
        (lambda screen: screen.fill_triangles(np.ones((2, 3, 2)), np.zeros((3, 3))), r"\(2, 3\)"),
    ],
)
def test_a_mistake_is_named_and_paints_nothing(mistake, message):
    screen = Framebuffer(4, 4)
    with pytest.raises(ValueError, match=message):
        mistake(screen)
    assert not screen.rgb.any()


def test_colours_from_0_to_1_are_not_painted_nearly_black_in_silence():
    screen = marey.Framebuffer(2, 2)
    for dark in (1, 0, 0), (0.0, 0.0, 0.0), "#010000":
        screen.clear(dark)
    for fractions in (1.0, 0.5, 0.0), (1.0, 0.0, 0.0), [0.2, 0.2, 0.2], np.eye(3, dtype="f") * 0.7:
        with pytest.raises(ValueError, match="multiply them by 255"):
            screen.fill_triangle((0, 0), (2, 0), (0, 2), color=fractions)
    with pytest.warns(UserWarning, match="multiply them by 255"):
        screen.clear(np.full(3, 255 * np.cos(1.568)))
    assert screen.get_pixel(0, 0) == (1, 1, 1)


def test_many_pixels_are_set_as_each_alone_would_be():
    rng, (together, alone) = np.random.default_rng(0), (marey.Framebuffer(9, 7) for _ in range(2))
    points, colors = rng.uniform(-2, 11, (40, 2)), rng.integers(0, 256, (40, 3))
    together.set_pixels(points, colors)
    for point, color in zip(points, colors, strict=True):
        alone.set_pixel(*point, color)
    assert together.rgb.any()
    assert np.array_equal(together.rgb, alone.rgb)
