import struct
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from model_files.samples import (
    CUBE,
    CUBE_FACES,
    TRIANGLE,
    areas,
    binary_stl,
    dae,
    meshes,
    png,
    text_stl,
    triangles,
    words,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.spatial.transform import Rotation

import marey
from marey.formats.errors import LoadWarning

pytestmark = pytest.mark.filterwarnings("error")
POINTS = "v 0 0 0\nv 1 0 0\nv 0 2 0\n"
XYZ = "property float x\nproperty float y\nproperty float z\n"
INDICES = "property list uchar int vertex_indices\n"


def ply(header, rows, form="ascii"):
    """Each row is its `struct` format and then its values."""
    start = f"ply\nformat {form} 1.0\n{header}end_header\n".encode()
    if form == "ascii":
        return start + "".join(f"{words(values)}\n" for _, *values in rows).encode()
    return start + b"".join(struct.pack("<>"["big" in form] + code, *values) for code, *values in rows)


def ply_mesh(faces=((0, 1, 2),), form="ascii", points=TRIANGLE):
    rows = [("3f", *point) for point in points] + [(f"B{len(face)}i", len(face), *face) for face in faces]
    return ply(f"element vertex {len(points)}\n{XYZ}element face {len(faces)}\n{INDICES}", rows, form)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("m.obj", {}),
        ("m.stl", {}),
        ("m.stl", {"file_type": "stl_ascii"}),
        ("m.ply", {}),
        ("m.ply", {"encoding": "ascii"}),
    ],
)
def test_what_trimesh_writes_loads_in_order_and_double_sided(tmp_path, name, options):
    sphere = trimesh.creation.icosphere(2)
    sphere.export(tmp_path / name, **options)
    (mesh,) = meshes(marey.load(tmp_path / name))
    assert_allclose(triangles(mesh), sphere.triangles, atol=1e-6)
    assert mesh.material.double_sided
    if name != "m.stl":
        assert_array_equal(mesh.geometry.faces, sphere.faces)


@pytest.mark.parametrize(
    "content",
    [
        binary_stl(header=b"solid part"),
        binary_stl(header=b"solid part") + b"\0\0",
        text_stl(),
        text_stl().upper().replace("\n", "\r\n"),
        text_stl().replace("\n", " ", 7),
        text_stl().encode("utf-16"),
        "\ufeff\n" + text_stl().replace("0 0 1", "-1.#IND 0 0").replace("0 2 0", "0,0 2,0e+000 0"),
    ],
)
def test_stl_in_any_form(load, content):
    assert_array_equal(triangles(load("m.STL", content)), [TRIANGLE])


@pytest.mark.parametrize(
    "text",
    [
        POINTS + "f 1 2 3",
        POINTS + "f -3 -2 -1\nv 9 9 9\n",
        "f 1 2 3\n" + POINTS,
        POINTS + "vt 0\nvn 0 0 1\nf 1/1/1 2/1/1 3/1/1\n",
        POINTS + "vn nan nan nan\nf 1//1 2//1 3//1\n",
        POINTS + "f 1// 2// 3//\n",
        POINTS + "f 1/1/1 2/2/2 3/3/3\n",
        "# title\r\n\r\n  V\t0 0 0 1\r\nv 1,0 0 0 # one\r\nv 0 \\\r\n 2 0\r\ng a b\r\ns off\r\nF 1 2 3 \r\n",
        (POINTS + "f 1 2 3").encode("utf-16"),
    ],
)
def test_obj_in_any_form(load, text):
    model = load("m.obj", text)
    assert_array_equal(triangles(model), [TRIANGLE])
    assert_array_equal(model.bounds(), [(0, 0, 0), (1, 2, 0)])


@pytest.mark.parametrize("seed", range(4))
def test_obj_vertices_keep_their_order_and_corners_their_attributes(load, seed):
    random = np.random.default_rng(seed)
    positions, uvs, normals = random.random((20, 3)), random.random((9, 2)), np.eye(3)
    corners = random.integers((19, 9, 3), size=(30, 3, 3))
    lines = [f"{key} {words(row)}" for key, rows in (("v", positions), ("vt", uvs), ("vn", normals)) for row in rows]
    lines += ["f " + " ".join("/".join(map(str, corner)) for corner in face) for face in corners + 1]
    geometry = meshes(load("m.obj", "\n".join(lines)))[0].geometry
    assert_array_equal(geometry.positions[:20], positions)
    assert_array_equal(geometry.positions[geometry.faces], positions[corners[..., 0]])
    assert_allclose(geometry.uvs[geometry.faces], uvs[corners[..., 1]] * (1, -1) + (0, 1), atol=1e-6)
    assert_array_equal(geometry.normals[geometry.faces], normals[corners[..., 2]])
    assert len(geometry.positions) == 20 - len(np.unique(corners[..., 0])) + len(
        np.unique(corners.reshape(-1, 3), axis=0)
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_concave_polygon_is_covered_exactly_once(load, seed):
    random = np.random.default_rng(seed)
    count = 4 + 3 * seed
    angles, radii = np.arange(count) * 2 * np.pi / count, random.uniform(0.05, 1, count)
    turn = Rotation.from_rotvec(random.normal(size=3) * 2)
    points = turn.apply(np.column_stack([radii * np.cos(angles), radii * np.sin(angles), np.zeros(count)]))
    text = "".join(f"v {words(point)}\n" for point in points) + f"f {words(np.arange(count) + 1)}"
    facing = areas(load("m.obj", text)) @ turn.apply((0, 0, 1))
    assert len(facing) == count - 2
    assert facing.min() >= 0
    assert facing.sum() == pytest.approx((radii * np.roll(radii, 1)).sum() * np.sin(angles[1]) / 2)


def test_obj_has_a_mesh_for_each_object_and_material(load, write):
    write("my paints.mtl", "newmtl dark red\nKd 0.5 0 0\nd 0.25\nnewmtl blue\nKd 0 0 1\nTr 1\nPr 0.2\nPm 1")
    faces = "o lid\nusemtl dark red\nf 3 2 1\nusemtl blue\nf 2 3 4\nusemtl dark red\nf 1 2 3\no box\nf 1 2 4\n"
    found = meshes(load("m.obj", f"mtllib my paints.mtl\n{POINTS}v 0 0 1\n{faces}"))
    assert [(each.name, each.material.name, each.triangle_count) for each in found] == [
        ("lid", "dark red", 2),
        ("lid", "blue", 1),
        ("box", "dark red", 1),
    ]
    assert_array_equal(found[0].geometry.positions, TRIANGLE)
    red, blue = found[0].material, found[1].material
    assert (red.color, red.opacity, blue.opacity, blue.roughness, blue.metallic) == ((0.5, 0, 0), 0.25, 1, 0.2, 1)


TEXTURED = f"mtllib m.mtl\n{POINTS}vt 0 0\nusemtl a\nf 1/1 2/1 3/1\nusemtl b\nf 3/1 2/1 1/1\n"


@pytest.mark.parametrize(
    "statement",
    ["maps/my wood.png", ".\\MAPS\\My Wood.PNG", "C:\\art\\maps\\my wood.png", "-bm 1 -o 0 0 maps/my wood.png"],
)
def test_obj_textures_are_found(load, write, statement):
    write("maps/my wood.png", png("red"))
    write("m.mtl", f"newmtl b\nnewmtl a\nKd 0 0 0\nmap_Kd {statement}")
    material = meshes(load("m.obj", TEXTURED))[0].material
    assert material.texture.image.pixels[0, 0].tolist() == [255, 0, 0, 255]
    assert material.color == (1, 1, 1)


def test_obj_texture_options_and_alpha_map(load, write):
    write("a.png", png("red"))
    write("mask.png", png(51, "L"))
    write("m.mtl", "newmtl b\nnewmtl a\nmap_Kd -s 2 4 1 -o 0.5 0.25 -clamp on a.png\nmap_d mask.png")
    texture = meshes(load("m.obj", TEXTURED))[0].material.texture
    assert texture.image.pixels[0, 0].tolist() == [255, 0, 0, 51]
    assert texture.wrap == ("clamp", "clamp")
    assert_allclose(np.reshape(texture.transform, (2, 3)) @ (1, 1 - 0.5, 1), (2.5, 1 - 2.25))


@pytest.mark.parametrize("name", ["absent.png", "broken.png", "https://art.invalid/a.png", None])
def test_a_missing_texture_or_library_is_one_warning(load, write, name):
    write("broken.png", png()[:40])
    if name:
        write("m.mtl", f"newmtl a\nmap_Kd {name}\nnewmtl b\nmap_Kd {name}")
    with pytest.warns(LoadWarning, match=name or "m.mtl") as caught:
        assert load("m.obj", TEXTURED).triangle_count == 2
    assert len(caught) == 1


@pytest.mark.parametrize("full", [1, 255])
def test_obj_vertex_colours(load, full):
    text = "".join(
        f"v {words(point)} {words(color)}\n" for point, color in zip(TRIANGLE, np.eye(3) * full, strict=True)
    )
    (mesh,) = meshes(load("m.obj", text + "f 1 2 3"))
    assert_allclose(mesh.geometry.colors[:, :3], np.eye(3), atol=1e-6)
    assert mesh.material.color == (1, 1, 1)


def test_obj_without_faces_is_lines_or_points(load):
    assert load("m.obj", POINTS + "l 1 2 3").children[0].frozen.segments.tolist() == [[0, 1], [1, 2]]
    assert isinstance(load("m.obj", POINTS).children[0], marey.Points)


@pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])
class TestPly:
    def test_faces_of_mixed_sizes(self, load, form):
        (mesh,) = meshes(load("m.ply", ply_mesh([(0, 1, 2), (4, 6, 7, 5), (3, 2, 1)], form, CUBE)))
        assert_array_equal(mesh.geometry.positions, CUBE)
        assert mesh.geometry.faces.tolist() == [[0, 1, 2], [4, 6, 7], [4, 7, 5], [3, 2, 1]]

    def test_a_coloured_cloud_among_other_elements(self, load, form):
        colors = "".join(f"property uint8 {name}\n" for name in ("red", "green", "blue", "alpha"))
        header = f"element camera 1\nproperty double f\nelement vertex 2\n{colors}{XYZ}element face 0\n{INDICES}"
        rows = [("d", 1), ("4B3f", 255, 51, 0, 0, 1, 2, 3), ("4B3f", 0, 0, 0, 0, np.nan, 0, 0)]
        with pytest.warns(LoadWarning, match="1 of its points"):
            (points,) = load("m.ply", ply(header, rows, form)).children
        assert points.positions.tolist() == [[1, 2, 3]]
        assert_allclose(points.colors, [(1, 0.2, 0, 1)], atol=1e-6)

    def test_strips(self, load, form):
        header = f"element vertex 8\n{XYZ}element tristrips 1\nproperty list int int vertex_indices\n"
        rows = [("3f", *point) for point in CUBE] + [("9i", 8, 0, 1, 2, 3, -1, 4, 5, 6)]
        assert meshes(load("m.ply", ply(header, rows, form)))[0].geometry.faces.tolist() == [
            [0, 1, 2],
            [2, 1, 3],
            [4, 5, 6],
        ]

    def test_face_colours(self, load, form):
        header = (
            f"element vertex 3\n{XYZ}element face 2\n{INDICES}property float r\nproperty float g\nproperty float b\n"
        )
        rows = [("3f", *point) for point in TRIANGLE] + [("B3i3f", 3, 0, 1, 2, *color) for color in np.eye(3)[:2]]
        geometry = meshes(load("m.ply", ply(header, rows, form)))[0].geometry
        assert_allclose(geometry.colors[geometry.faces, :3], np.eye(3)[:2, None].repeat(3, axis=1), atol=1e-6)

    def test_meshlabs_textures(self, load, write, form):
        write("a.png", png("red"))
        write("b.png", png("blue"))
        header = (
            f"comment TextureFile a.png\ncomment TextureFile b.png\nelement vertex 3\n{XYZ}element face 2\n{INDICES}"
        )
        header += "property list uchar float texcoord\nproperty int texnumber\n"
        rows = [("3f", *point) for point in TRIANGLE] + [
            ("B3iB6fi", 3, 0, 1, 2, 6, 0, 0, n, 0, 0, 1, n) for n in (1, 0)
        ]
        red, blue = meshes(load("m.ply", ply(header, rows, form)))
        assert [each.material.texture.image.pixels[0, 0, 0] for each in (red, blue)] == [255, 0]
        assert blue.geometry.uvs.tolist() == [[0, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.stl", b"", "0 bytes"),
        ("m.stl", binary_stl(CUBE[CUBE_FACES], b"solid")[:-1], "claims 12 triangles, but it holds 11"),
        ("m.stl", binary_stl()[:80] + b"\xff" * 54, "claims 4,294,967,295"),
        ("m.stl", binary_stl() + binary_stl()[84:], "claims 1 triangles, but it holds 2"),
        ("m.stl", binary_stl([TRIANGLE + np.inf]), "finite"),
        ("m.stl", text_stl([TRIANGLE] * 2).partition("endsolid")[0], "line 15.*cut short"),
        ("m.stl", text_stl([TRIANGLE, TRIANGLE[:2]]), "line 10: a facet needs three vertices"),
        ("m.stl", text_stl([CUBE[:4], TRIANGLE[:2]]), "line 3: a facet needs three vertices"),
        ("m.stl", text_stl().replace("0 2 0", "0 two 0"), "line 3.*'0 two 0'"),
        ("m.obj", "", "no vertices"),
        ("m.obj", POINTS + "f 1 2 3\nf 1 2 4", "line 5: there is no vertex 4"),
        ("m.obj", POINTS + "f 0 1 2", "line 4: there is no vertex 0"),
        ("m.obj", POINTS + "f -1 -2 -4", "line 4: there is no vertex -4"),
        ("m.obj", POINTS + "vn 0 0 1\nf 1//1 2//1 3//2", "line 5: there is no normal 2"),
        ("m.obj", POINTS + "f 1 2", "line 4: a face needs 3"),
        ("m.obj", POINTS + "vt 0 0\nf 1/1 2/1 3", "line 5.*cut short"),
        ("m.obj", POINTS + "v 1 2", "line 4: a vertex needs 3"),
        ("m.obj", POINTS + "v 1 x 2", "line 4: 'x' is not a number"),
        ("m.obj", POINTS + "v 1 nan 2\nf 1 2 4", "line 4.*finite"),
        ("m.ply", b"hello", "does not begin with 'ply'"),
        ("m.ply", ply_mesh()[:60], "no 'end_header'"),
        ("m.ply", ply_mesh().replace(b"float y", b"real y"), "line 5.*'property real y'"),
        ("m.ply", ply_mesh([(0, 1, 2), (0, 1, 3)]), "face 1: there is no vertex 3"),
        ("m.ply", ply_mesh().replace(b"0 2 0", b"0 x 0"), "line 12: 'x' is not a number"),
        ("m.ply", ply_mesh() + b"3 0 1 2", "4 more numbers"),
        ("m.ply", ply_mesh(form="binary_big_endian")[:-1], "element 'face': the file ends before"),
        ("m.ply", ply_mesh().replace(b"vertex 3", b"vertex 4000000000"), "ends before the 4,000,000,000 rows"),
        ("m.ply", b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("m.3ds", b"", r"marey reads .*\.obj.* not \.3ds"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_is_refused_with_its_place_and_cause(load, name, content, message):
    with pytest.raises(marey.LoadError, match=f"{name}: .*{message}"):
        load(name, content)


def test_up_and_scale(load):
    assert_allclose(load("m.stl", binary_stl(), up="Y", scale=0.5).bounds(), [(0, 0, 0), (0.5, 0, 1)])
    with pytest.raises(ValueError, match="up must be"):
        load("m.stl", binary_stl(), up="w")


def test_a_trimesh_scene_keeps_its_graph_instances_and_looks():
    box = trimesh.creation.box()
    look = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.new("RGB", (2, 2), "red"), roughnessFactor=0.25)
    box.visual = trimesh.visual.TextureVisuals(uv=np.zeros((8, 2)), material=look)
    scene = trimesh.Scene()
    turn = trimesh.transformations.rotation_matrix(1, (1, 2, 3), (4, 0, 0))
    scene.add_geometry(box, node_name="first", geom_name="box", transform=turn)
    scene.graph.update("second", "first", matrix=turn, geometry="box")
    scene.add_geometry(trimesh.PointCloud([(9, 9, 9)], colors=[(255, 0, 0, 255)]), node_name="cloud")
    scene.add_geometry(trimesh.load_path([[(0, 0, -9), (1, 0, 0)]]))
    model = marey.load(scene)
    first, second = model.find("first"), model.find("second")
    assert second.parent is first
    assert second.geometry is first.geometry
    assert first.material.roughness == 0.25
    assert first.material.texture.image.pixels[0, 0].tolist() == [255, 0, 0, 255]
    assert_allclose(model.bounds(), scene.bounds)
    assert marey.load(box, scale=2).bounds().max() == 1
    with pytest.raises(TypeError, match="needs a path"):
        marey.load(3)


def test_loading_a_robot_imports_no_heavy_library(write):
    write("m.dae", dae())
    path = write(
        "r.urdf", '<robot><link name="a"><visual><geometry><mesh filename="m.dae"/></geometry></visual></link></robot>'
    )
    code = "import sys, marey; marey.load(sys.argv[1]); print({'numba', 'PIL', 'trimesh', 'yaml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True).strip() == "set()"
