"""What OBJ, STL and PLY files say about colour, sides and smoothness reaches the picture."""

import io
import struct

import cv2
import numpy as np
import pytest
from model_files.samples import CUBE, CUBE_QUADS, TRIANGLE, binary_stl, link, meshes, png, robot, words
from numpy.testing import assert_allclose
from PIL import Image

import marey
from marey.formats.errors import LoadNote

pytestmark = pytest.mark.filterwarnings("error")
SHEET = "mtllib m.mtl\n"
SHEET += "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3 4/4\n"


def vertices(points):
    return "".join(f"v {words(point)}\n" for point in points)


def faces(polygons):
    return "".join(f"f {words(np.add(each, 1))}\n" for each in polygons)


def picture(pixels, kind="PNG"):
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels)).save(buffer, kind)
    return buffer.getvalue()


@pytest.fixture
def material(load, write):
    def material(statements):
        write("m.mtl", f"newmtl a\n{statements}")
        return meshes(load("m.obj", SHEET))[0].material

    return material


def halved(quads):
    return np.asarray(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


@pytest.mark.parametrize("cuts", [(list, list), (halved, halved), (list, halved)])
@pytest.mark.parametrize("own_vertices", [False, True])
@pytest.mark.parametrize("step", [1, -1])
def test_reversed_twins_each_show_from_their_own_side(load, write, step, own_vertices, cuts):
    write("m.mtl", "newmtl out\nKd 1 0 0\nnewmtl in\nKd 1 1 1")
    inside = np.roll(np.fliplr(CUBE_QUADS), 2, axis=1) + 8 * own_vertices
    sides = ["usemtl out\n" + faces(cuts[0](CUBE_QUADS)), "usemtl in\n" + faces(cuts[1](inside))][::step]
    frame = marey.render(
        load("m.obj", "mtllib m.mtl\n" + vertices([*CUBE, *CUBE]) + "".join(sides)),
        size=(32, 32),
        floor=False,
        background="black",
    )
    red, green, _ = frame.rgb[frame.ids > 0].astype(int).T
    assert len(red) > 100
    assert (red > 2 * green).all(), (red, green)


@pytest.mark.parametrize("corners", [5, 6, 13])
@pytest.mark.parametrize("is_front_cut", [False, True])
def test_a_polygon_that_is_cut_differently_on_each_side_has_a_twin(load, write, corners, is_front_cut):
    write("m.mtl", "newmtl a\nKd 1 0 0\nnewmtl b\nKd 1 1 1")
    angles, outline = np.arange(corners) * 2 * np.pi / corners, list(range(corners))
    front = [(0, n, n + 1) for n in outline[1:-1]] if is_front_cut else [outline]
    back = [(corners - 1, n + 1, n) for n in outline[:-2]]
    points = [*np.c_[np.cos(angles), np.sin(angles), 0.5 * np.cos(angles)], (0, 0, 5)]
    text = f"mtllib m.mtl\n{vertices(points)}usemtl a\n{faces([*front, (0, 1, corners)])}usemtl b\n{faces(back)}"
    found = {
        (each.material.name, each.material.double_sided, each.triangle_count) for each in meshes(load("m.obj", text))
    }
    assert found == {("a", False, corners - 2), ("a", True, 1), ("b", False, corners - 2)}


def test_the_halves_of_a_tetrahedron_are_not_twins(load, write):
    write("m.mtl", "newmtl a\nKd 1 0 0\nnewmtl b\nKd 1 1 1")
    text = "mtllib m.mtl\n" + vertices(CUBE) + "usemtl a\nf 1 2 3\nf 1 3 5\nusemtl b\nf 1 5 2\nf 2 5 3\n"
    assert [each.material.double_sided for each in meshes(load("m.obj", text))] == [True, True]


def test_a_face_without_a_twin_stays_double_sided(load, write):
    write("m.mtl", "newmtl a\nKd 1 0 0\nnewmtl b\nKd 1 1 1")
    text = "mtllib m.mtl\n" + vertices(CUBE) + "usemtl a\nf 1 2 3\nf 5 6 7\nf 5 6 8\nusemtl b\nf 3 2 1\nf 6 7 5\n"
    found = [
        (each.material.name, each.material.double_sided, each.triangle_count) for each in meshes(load("m.obj", text))
    ]
    assert found == [("a", False, 1), ("a", True, 2), ("b", False, 1), ("b", True, 1)]


def test_groups_name_the_meshes_of_a_file_without_objects(load, write):
    text = vertices(CUBE) + "g seat\nf 1 2 3\ng leg\nf 2 3 4\ng seat\nf 5 6 7\n"
    assert [(each.name, each.triangle_count) for each in meshes(load("m.obj", text))] == [("seat", 2), ("leg", 1)]
    assert [each.name for each in meshes(load("m.obj", f"o chair\n{text}"))] == ["chair"]
    write("part.obj", text)
    assert len(meshes(load("r.urdf", robot(link("a", '<mesh filename="part.obj"/>'))))) == 1


def tube(count):
    angles = np.arange(count) * 2 * np.pi / count
    points = [(np.cos(angle), np.sin(angle), z) for z in (0, 1) for angle in angles]
    return vertices(points), [(n, (n + 1) % count, (n + 1) % count + count, n + count) for n in range(count)]


def corner_normals(model):
    """(corners, 3) positions and the normals with which they are drawn."""
    shapes = [each.geometry.shape for each in meshes(model)]
    points = np.concatenate([each.positions[each.topology.faces] for each in shapes]).reshape(-1, 3)
    return points, np.concatenate([each.normals[each.normal_indices] for each in shapes]).reshape(-1, 3)


@pytest.mark.parametrize("between", ["", "g other\n", "usemtl other\n"])
@pytest.mark.parametrize("cap", ["", "s off\nf 7 8 9 10 11 12\n", "s 2\nf 7 8 9 10 11 12\n"])
def test_a_smoothing_group_is_smooth_across_meshes_and_stops_at_its_border(load, between, cap):
    text, sides = tube(6)
    points, normals = corner_normals(load("m.obj", f"{text}s 1\n{faces(sides[:2])}{between}{faces(sides[2:])}{cap}"))
    on_cap = normals[:, 2] > 0.999
    assert on_cap.sum() == (12 if cap else 0)
    cosines = np.einsum("ij,ij->i", normals, points * (1, 1, 0))[~on_cap]
    assert cosines.min() > 0.98  # a flat side has 0.87


def test_groups_leave_no_seam_in_a_smooth_surface(load):
    text, sides = tube(24)
    points, normals = corner_normals(load("m.obj", f"{text}g left\n{faces(sides[:12])}g right\n{faces(sides[12:])}"))
    assert_allclose(np.einsum("ij,ij->i", normals, points), 1, atol=2e-3)


def test_smoothing_off_shows_every_facet(load):
    text, sides = tube(24)
    points, normals = corner_normals(load("m.obj", f"{text}s off\n{faces(sides)}"))
    assert_allclose(np.einsum("ij,ij->i", normals, points), np.cos(np.pi / 24), atol=1e-5)


def test_the_front_and_back_of_a_smooth_sheet_do_not_cancel(load):
    text, sides = tube(6)
    points, normals = corner_normals(load("m.obj", f"{text}s 1\n{faces(sides)}g back\n{faces(np.fliplr(sides))}"))
    assert_allclose(np.einsum("ij,ij->i", normals, points), np.repeat([1, -1], 36), atol=1e-5)


def test_the_alpha_of_a_diffuse_picture_cuts_colour_and_depth(load, write):
    leaf = np.zeros((16, 16, 4), np.uint8)
    leaf[:, :8] = 0, 255, 0, 255
    write("leaf.png", picture(leaf))
    write("m.mtl", "newmtl a\nmap_Kd -clamp on leaf.png")
    camera = marey.Camera.orthographic(1, position=(0.5, 0.5, 2))
    frame = marey.render(load("m.obj", SHEET), camera=camera, size=(16, 16), floor=False, background="red")
    assert (frame.depth[:, :7] > 0).all()
    assert not frame.depth[:, 9:].any()
    assert (frame.rgb[:, 9:] == (255, 0, 0)).all()


def test_a_picture_whose_alpha_is_all_zero_is_solid(material, write):
    write("a.png", png((255, 0, 0, 0), "RGBA"))
    assert material("map_Kd a.png").alpha_mode == "opaque"


@pytest.mark.parametrize(
    ("statements", "opacity"),
    [("d 0", 1), ("d 0\nnewmtl b\nd 1", 0), ("Tr 1\nnewmtl b\nTr 0", 0), ("Tf .5 .5 .5", 0.5), ("Tf 0 0 0\nd 1", 1)],
)
def test_opacity(material, statements, opacity):
    assert material(statements).opacity == opacity


def test_roughness_and_metalness_maps_are_packed(material, write):
    write("r.png", png(51, "L"))
    write("m.png", picture(np.full((4, 4), 102, np.uint8)))
    found = material("Pr 0.5\nmap_Pr r.png\nmap_Pm m.png")
    assert found.metallic_roughness_texture.image.pixels[3, 3, 1:3].tolist() == [51, 102]
    assert (found.roughness, found.metallic) == (1, 1)


def test_a_bump_map_holds_normals_or_heights(material, write):
    write("n.png", png((128, 128, 255)))
    found = material("map_Bump -bm 0.5 n.png")
    assert (found.normal_texture.image.pixels[0, 0, :3].tolist(), found.normal_scale) == ([128, 128, 255], 0.5)
    write("h.png", picture(np.pad(np.full((20, 20), 255, np.uint8), 40)))
    normals = material("bump h.png -bm 2").normal_texture.image.pixels[..., :2] - 128.0
    assert np.sign([normals[50, 40], normals[40, 50], normals[50, 50]]).tolist() == [[-1, 0], [0, 1], [0, 0]]


def test_clearcoat_and_sheen_are_read(material):
    layers = material("Pc 0.8\nPcr 0.03\nPs 0.25").frozen.extensions
    assert (layers.clearcoat, layers.clearcoat_roughness, *layers.sheen) == pytest.approx((0.8, 0.03, 0.25, 0.25, 0.25))
    assert material("Pc 0\nPcr 0.03\nPs 0").frozen.extensions is None


@pytest.mark.parametrize("statement", ["map_Ks a.png", "disp a.png", "aniso 1"])
def test_what_is_not_drawn_is_named(material, statement):
    with pytest.warns(LoadNote, match=statement.split()[0]):
        material(statement)


@pytest.mark.parametrize("value", [np.float32(0.5), np.float32(128), np.uint16(32896)])
def test_a_float_or_16_bit_picture_is_mid_grey(material, write, value):
    write("a.tif", picture(np.full((2, 2), value), "TIFF"))
    assert material("map_Kd a.tif").texture.image.pixels[0, 0].tolist() == [128, 128, 128, 255]


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_a_colour_picture_of_floats_or_16_bits(material, write, suffix):
    blue_green_red = np.full((4, 4, 3), (0, 0.5, 1), np.float32)
    pixels = blue_green_red if suffix == ".tif" else (blue_green_red * 65535).astype(np.uint16)
    write(
        f"a{suffix}", cv2.imencode(suffix, pixels, [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (suffix == ".tif"))[1].tobytes()
    )
    assert_allclose(material(f"map_Kd a{suffix}").texture.image.pixels[0, 0], (255, 128, 0, 255), atol=1)


def test_lines_and_points_beside_faces_are_drawn(load):
    model = load("m.obj", vertices(CUBE) + "f 1 2 3\nl 4 5\np 8\n")
    assert [type(each) for each in model.children] == [marey.Mesh, marey.Lines, marey.Points]
    assert model.children[2].positions.tolist() == [[1, 1, 1]]


def test_a_free_form_surface_is_refused_by_name(load):
    with pytest.raises(marey.LoadError, match="line 10: free-form surfaces"):
        load("m.obj", vertices(CUBE) + "cstype bezier\nsurf 0 1 0 1 1 2 3 4\n")


def coloured_stl(title, attributes):
    data = bytearray(binary_stl([TRIANGLE] * len(attributes), title))
    for index, attribute in enumerate(attributes):
        struct.pack_into("<H", data, 132 + 50 * index, attribute)
    return bytes(data)


GREY = marey.Material().color


@pytest.mark.parametrize(
    ("title", "attributes", "colors"),
    [
        (b"COLOR=\xff\x33\0\xff", (0x8000, 0x8000), [(1, 0.2, 0)] * 2),
        (b"part COLOR=\xff\x33\0\xff", (0, 0), [(1, 0.2, 0)] * 2),
        (b"COLOR=\0\xff\0\xff", (31, 0x8000, 31 << 10, 0), [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)]),
        (b"VisCAM", (0x8000 | 31, 0), [(0, 0, 1), GREY]),
        (b"COLOR=\x7f\x7f\x7f MATERIAL=", (0x8000 | 31, 0), [(1, 0, 0), GREY]),
        (b"padded with spaces", (0x2020, 0x2020), [GREY] * 2),
    ],
)
def test_stl_colours_and_a_robots_material_over_them(load, title, attributes, colors):
    (mesh,) = meshes(load("m.stl", coloured_stl(title, attributes)))
    tints = np.ones((len(colors), 3)) if mesh.geometry.colors is None else mesh.geometry.colors[::3, :3]
    assert_allclose(tints * mesh.material.color, colors, atol=1e-6)
    text = robot(link("a", '<mesh filename="m.stl"/>', '<material name="m"><color rgba="0 1 1 1"/></material>'))
    (mesh,) = meshes(load("r.urdf", text))
    assert (mesh.geometry.colors, mesh.material.color) == (None, (0, 1, 1, 1))


def ply(rows):
    colours = "".join(f"property uchar {name}\n" for name in ("red", "green", "blue", "alpha"))
    return (
        "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
        f"element face 2\nproperty list uchar int vertex_indices\n{colours}"
        f"element edge 1\nproperty int vertex1\nproperty int vertex2\nend_header\n{words(TRIANGLE)}\n{rows}\n0 2"
    )


def test_ply_alpha_twins_and_edges(load):
    mesh, edges = load("m.ply", ply("3 0 1 2 255 0 0 51\n3 2 1 0 0 0 255 255")).children
    assert (mesh.material.alpha_mode, mesh.material.double_sided) == ("blend", False)
    assert_allclose(mesh.geometry.colors[mesh.geometry.faces[:, 0]], [(1, 0, 0, 0.2), (0, 0, 1, 1)], atol=1e-6)
    assert edges.positions.tolist() == [[0, 0, 0], [0, 2, 0]]
    for alpha in 0, 255:
        (mesh,) = meshes(load("m.ply", ply(f"3 0 1 2 255 0 0 0\n3 0 1 2 0 0 255 {alpha}")))
        assert (mesh.geometry.colors[:, 3] == 1).all()
