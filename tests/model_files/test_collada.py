import numpy as np
import pytest
from model_files.samples import (
    CUBE,
    EASED,
    INSTANCE,
    STACK,
    VERTEX,
    animation,
    areas,
    dae,
    effect,
    inputs,
    link,
    meshes,
    names,
    png,
    robot,
    skinned,
    source,
    words,
)
from numpy.testing import assert_allclose, assert_array_equal

import marey
from marey.formats.errors import LoadWarning

pytestmark = pytest.mark.filterwarnings("error")
SQUARE = np.array([(0, 0, 0), (3, 0, 0), (3, 3, 0), (0, 3, 0)])


@pytest.mark.parametrize(
    ("asset", "size"),
    [
        ("<up_axis>Y_UP</up_axis>", (1, 3, 2)),
        ("", (1, 3, 2)),
        ("<up_axis>X_UP</up_axis>", (2, 3, 1)),
        ('<unit meter="0,5"/><up_axis>Z_UP</up_axis>', (0.5, 1, 1.5)),
    ],
)
def test_a_file_alone_follows_its_up_axis_and_unit(load, asset, size):
    bounds = load("m.dae", dae(CUBE * (1, 2, 3), asset=asset)).bounds()
    assert_allclose(bounds[1] - bounds[0], size)
    assert bounds[0, 2] == 0


@pytest.mark.parametrize(
    ("kind", "lists", "area"),
    [
        ("triangles", "<p>0 1 2\n0 2 3</p>", 9),
        ("polylist", "<vcount>4</vcount><p>0 1 2 3</p>", 9),
        ("polygons", "<p>0 1 2</p><p>0 2 3</p>", 9),
        ("polygons", "<ph><p>0 1 2 3</p><h>7 6 5 4</h></ph>", 8),
        ("tristrips", "<p>0 1 3 2</p>", 9),
        ("trifans", "<p>0 1 2 3</p>", 9),
    ],
)
def test_every_kind_of_surface(load, kind, lists, area):
    points = np.concatenate([SQUARE, SQUARE / 3 + (1, 1, 0)])
    model = load("m.dae", dae(points, f'<{kind} count="1">{VERTEX}{lists}</{kind}>'))
    assert_array_equal(meshes(model)[0].geometry.positions, points)
    assert areas(model)[:, 2].min() > 0
    assert areas(model)[:, 2].sum() == area


def test_lines_are_drawn_but_not_as_the_outlines_of_a_robot(load):
    lines = f'<lines count="1">{VERTEX}<p>0 7</p></lines>'
    assert load("m.dae", dae(primitives=lines)).bounds().max() == 1
    both = load("m.dae", dae(primitives=f'{lines}<triangles count="1">{VERTEX}<p>0 1 2</p></triangles>'))
    assert both.bounds()[1].tolist() == [1, 1, 1]
    assert load("r.urdf", robot(link("a", '<mesh filename="m.dae"/>'))).bounds()[1].tolist() == [0, 1, 1]


def test_transforms_apply_last_first_and_instances_share_geometry(load):
    steps = "<translate>10 0 0</translate><rotate>0 0 1 90</rotate><rotate>0 0 0 0</rotate><scale>2 1 1</scale>"
    nodes = f'<node name="a">{steps}<instance_node url="#part"/></node>'
    nodes += '<node name="b"><lookat>0 -5 0 0 0 0 0 0 1</lookat><instance_node url="#part"/></node>'
    part = f'<node id="part"><matrix>1 0 0 0 0 1 0 0 0 0 1 7 0 0 0 1</matrix>{INSTANCE}</node>'
    model = load("m.dae", dae(nodes=nodes, more=f"<library_nodes>{part}</library_nodes>"))
    assert_allclose(model.find("a").bounds(), [(9, 0, 7), (10, 2, 8)], atol=1e-12)
    assert_allclose(model.find("b").bounds(), [(0, -13, 0), (1, -12, 1)], atol=1e-12)
    assert len({mesh.geometry for mesh in meshes(model)}) == 1


def test_a_skin_without_weights_stands_in_its_bind_pose(load):
    skin = f'<skin source="#shape"><bind_shape_matrix>{words(np.diag([2, 2, 2, 1]))}</bind_shape_matrix></skin>'
    more = f'<library_controllers><controller id="skin">{skin}</controller></library_controllers>'
    more += "<library_animations><animation><channel/></animation></library_animations>"
    with pytest.warns(LoadWarning, match="animation"):
        assert (
            load("m.dae", dae(nodes='<node><instance_controller url="#skin"/></node>', more=more)).bounds().max() == 2
        )


@pytest.mark.parametrize(
    ("parameters", "image"),
    [
        (
            '<newparam sid="s"><surface><init_from>wood</init_from></surface></newparam>'
            '<newparam sid="wood"><sampler2D><source>s</source></sampler2D></newparam>',
            "<init_from>file:///C:/art/my%20wood.png</init_from>",
        ),
        (
            '<newparam sid="wood"><sampler2D><instance_image url="#wood"/></sampler2D></newparam>',
            "<init_from><ref>my wood.png</ref></init_from>",
        ),
        ("", f"<init_from><hex>{png().hex()}</hex></init_from>"),
    ],
    ids=["1.4", "1.5", "embedded"],
)
def test_a_texture_is_laid_by_the_set_that_is_bound_to_it(load, write, parameters, image):
    write("materials/textures/my wood.png", png())
    inputs = "".join(f'<input semantic="TEXCOORD" source="#uv{n}" offset="1" set="{n}"/>' for n in (0, 1))
    primitives = source("uv0", [(0, 0)]) + source("uv1", [(0.5, 0.25, 0)])
    primitives += f'<triangles count="1" material="slot">{VERTEX}{inputs}<p>0 0 1 0 2 0</p></triangles>'
    nodes = """<node><instance_geometry url="#shape"><bind_material><technique_common>
        <instance_material symbol="slot" target="#paint"><bind_vertex_input semantic="map" input_set="1"/>
        </instance_material></technique_common></bind_material></instance_geometry></node>"""
    more = effect('<diffuse><texture texture="wood" texcoord="map"/></diffuse>', parameters)
    more += f'<library_images><image id="wood">{image}</image></library_images>'
    (mesh,) = meshes(load("meshes/m.dae", dae(SQUARE[:3], primitives, nodes=nodes, more=more)))
    assert mesh.material.texture.image.pixels[0, 0].tolist() == [255, 0, 0, 255]
    assert mesh.geometry.uvs.tolist() == [[0.5, 0.75]] * 3


@pytest.mark.parametrize(
    ("mode", "color", "amount", "opacity"),
    [
        ("A_ONE", "0 0 0 0.5", 0.5, 0.25),
        ("RGB_ZERO", "0.25 0.25 0.25 1", 1, 0.75),
        ("A_ONE", "1 1 1 1", 0, 1),
        ("RGB_ZERO", "1 1 1 1", 1, 1),
    ],
)
def test_transparency(load, mode, color, amount, opacity):
    shading = f'<transparent opaque="{mode}"><color>{color}</color></transparent>'
    shading += f"<transparency><float>{amount}</float></transparency>"
    assert meshes(load("m.dae", dae(more=effect(shading))))[0].material.opacity == opacity


def test_surfaces_are_one_sided_unless_the_file_says(load):
    for extra in ("", "<extra><technique><double_sided>1</double_sided></technique></extra>"):
        assert meshes(load("m.dae", dae(more=effect("", extra))))[0].material.double_sided == bool(extra)


DOUBLING = "".join(f'<node id="n{n}">' + f'<instance_node url="#n{n + 1}"/>' * 2 + "</node>" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (dae()[:400], "line 5: it is not whole"),
        (dae(CUBE[:7]), "line 8, <triangles>: <p> holds the POSITION index 7, but there are 7"),
        (dae().replace('count="12"', 'count="9999999999"'), "claims 9,999,999,999 triangles, but holds 12"),
        (dae().replace('count="24"', 'count="25"'), "source 'points': <float_array> claims 25"),
        (dae().replace("<p>0 ", "<p>0 0 "), "whole triangles"),
        (dae(primitives=f"<polylist>{VERTEX}<vcount>4</vcount><p>0 1 2</p></polylist>"), "<vcount>"),
        (dae(nodes='<node id="a"><node><instance_node url="#a"/></node></node>'), "instance of itself"),
        (dae(nodes=DOUBLING + '<node id="n40"/>'), "nodes is more than the limit"),
        (
            dae(nodes='<node><instance_geometry url="https://art.invalid/a.dae#shape"/></node>'),
            "other files are not read",
        ),
        (dae(nodes='<node name="a"><matrix>1 0</matrix></node>'), "node 'a': <matrix> needs 16"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(load, text, message):
    with pytest.raises(marey.LoadError, match=f"m.dae: .*{message}"):
        load("m.dae", text)


def test_a_skin_follows_its_joints_and_not_its_own_node(load):
    small = "<scale>0.01 0.01 0.01</scale>"
    assert_allclose(load("m.dae", skinned(small)).bounds(), [(0, 0, 0), (1, 1, 1)], atol=1e-5)
    assert_allclose(load("r.urdf", robot(link("a", '<mesh filename="m.dae"/>'))).bounds()[1], (1, 1, 1), atol=1e-5)
    text = skinned(small, inverse_bind=(1, 2, 4), asset='<unit meter="0.5"/><up_axis>Z_UP</up_axis>')
    assert_allclose(load("m.dae", text).bounds()[1], (0.5, 1, 2), atol=1e-5)
    assert_allclose(load("m.dae", skinned(small, "0 0 " * 7 + "-1 0")).bounds()[1], (100, 100, 100), atol=1e-4)


@pytest.mark.parametrize(("method", "size"), [("NORMALIZED", 1.5), ("RELATIVE", 1.75)])
def test_a_morph_is_blended_by_its_weights(load, method, size):
    target = f"{source('far', 3 * CUBE)}<vertices>{inputs(POSITION='far')}</vertices>"
    morph = f"{names('t', 'big')}{source('w', [[0.25]])}<targets>{inputs(MORPH_TARGET='t', MORPH_WEIGHT='w')}</targets>"
    more = f'<library_geometries><geometry id="big"><mesh>{target}</mesh></geometry></library_geometries>'
    more += f'<library_controllers><controller id="c"><morph source="#shape" method="{method}">{morph}</morph>'
    text = dae(nodes='<node><instance_controller url="#c"/></node>', more=more + "</controller></library_controllers>")
    assert load("m.dae", text).bounds().max() == size


@pytest.mark.parametrize(
    ("more", "corner"),
    [
        (animation("t", [(0, 0, 0), (4, 8, 0)]), (2, 3, 1)),
        (animation("t.Z", [[0], [4]]), (1, 1, 2)),
        (animation("t(1)", [[0], [4]], "STEP"), (1, 1, 1)),
        (animation("t.X", [[0], [8]], "BEZIER", **EASED), (1 + 8 * (3 / 16 - 2 / 64), 1, 1)),
        (animation("r.ANGLE", [[0], [720]]), (0, 0, 1)),
        (animation("m(3)(1)", [[0], [4]]), (1, 2, 1)),
        (animation("m", [np.eye(4).ravel(), np.diag([5, 1, 1, 1]).ravel()]), (2, 1, 1)),
    ],
    ids=["vector", "member", "step", "bezier", "two turns", "entry", "matrix"],
)
def test_animation_moves_a_skin(load, more, corner):
    model = load("m.dae", skinned(STACK, more=more))
    model.pose(model.clips[0], 0.5)
    assert model.clips[0].duration == 2
    assert_allclose(model.bounds()[1], corner, atol=1e-4)


def test_animation_clips_are_cut_from_the_animations(load):
    more = animation("t.Z", [[0], [4]]) + '<library_animation_clips><animation_clip name="end" start="1" end="1.5">'
    more += '<instance_animation url="#move"/></animation_clip></library_animation_clips>'
    model = load("m.dae", skinned(STACK, more=more))
    model.pose(model.clips["end"], 0)
    assert (model.clips["end"].duration, model.find("hip").position[2]) == (0.5, 2)


@pytest.mark.parametrize("unit", [1, 0.01])
@pytest.mark.parametrize(
    "place", ["<node>", '<geometry id="shape">', "<library_geometries>", '<visual_scene id="scene">']
)
def test_an_element_may_have_its_own_unit_and_up_axis(load, place, unit):
    text = dae(CUBE * (100, 200, 300), asset=f'<unit meter="{unit}"/><up_axis>Z_UP</up_axis>')
    text = text.replace(place, f'{place}<asset><unit meter="0.01"/><up_axis>Y_UP</up_axis></asset>')
    assert_allclose(load("m.dae", text).bounds(), [(0, -3, 0), (1, 0, 2)], atol=1e-9)


def test_setparam_replaces_a_colour_and_a_picture(load, write):
    write("blue.png", png("blue"))
    parameters = '<newparam sid="c"><float4>1 0 0 1</float4></newparam>'
    parameters += '<newparam sid="s"><surface><init_from>red.png</init_from></surface></newparam>'
    parameters += '<newparam sid="x"><sampler2D><source>s</source></sampler2D></newparam>'
    more = effect('<emission><texture texture="x"/></emission><diffuse><param ref="c"/></diffuse>', parameters)
    settings = '<setparam ref="c"><float4>0 1 0 1</float4></setparam>'
    settings += '<setparam ref="s"><surface><init_from>blue.png</init_from></surface></setparam>'
    more = more.replace('url="#look"/>', f'url="#look">{settings}</instance_effect>')
    material = meshes(load("m.dae", dae(more=more)))[0].material
    assert material.color == (0, 1, 0)
    assert material.emissive == (0, 0, 1)  # The cube has no UVs, so it takes the picture's one colour.


@pytest.mark.parametrize(
    ("mode", "mask", "alpha"), [("A_ONE", png((0, 0, 0, 51), "RGBA"), 51), ("RGB_ZERO", png(51, "L"), 204)]
)
def test_a_transparent_texture_and_a_repeat(load, write, mode, mask, alpha):
    write("red.png", png())
    write("mask.png", mask)
    shading = '<diffuse><texture texture="red.png"><extra><technique><repeatU>3</repeatU></technique></extra></texture>'
    shading += f'</diffuse><transparent opaque="{mode}"><texture texture="mask.png"/></transparent>'
    primitives = f'{source("uv", [(0, 0)])}<triangles material="paint">{inputs(VERTEX="vertices", TEXCOORD="uv")}'
    text = dae(primitives=primitives + "<p>0 0 1 0 2 0</p></triangles>", more=effect(shading))
    texture = meshes(load("m.dae", text))[0].material.texture
    assert texture.image.pixels[0, 0].tolist() == [255, 0, 0, alpha]
    assert texture.transform == (3, 0, 0, 0, 1, 0)


def test_cameras_are_kept_lights_are_named_and_a_node_may_be_hidden(load):
    lens = "<optics><technique_common><perspective><xfov>90</xfov><aspect_ratio>2</aspect_ratio></perspective>"
    more = f'<library_cameras><camera id="eye">{lens}</technique_common></optics></camera></library_cameras>'
    nodes = '<node><instance_camera url="#eye"/><instance_light url="#sun"/></node>'
    nodes += f'<node name="a">{INSTANCE}<extra><technique><visibility>0</visibility></technique></extra></node>'
    with pytest.warns(LoadWarning, match="lights are left out"):
        model = load("m.dae", dae(nodes=nodes, more=more))
    assert model.find("eye").fov_y == pytest.approx(2 * np.arctan(0.5))
    assert not model.find("a").visible
