"""Materials, textures, samplers and extensions."""

import math

import numpy as np
import pytest
from gltf.building import SQUARE, data_uri, encoded
from numpy.testing import assert_allclose, assert_array_equal

import marey

PIXELS = np.uint8([[[255, 0, 0, 255], [0, 255, 0, 128]]])


def material_of(file, **fields):
    file.part(material=file.add("materials", **fields), TEXCOORD_0=np.zeros((3, 2)), TEXCOORD_1=np.zeros((3, 2)))
    return file.load().find("part").material


def colored(texture, **reference):
    return {"pbrMetallicRoughness": {"baseColorTexture": {"index": texture, **reference}}}


def test_the_default_material_is_the_specification_s(file):
    file.part()
    finish = file.load().find("part").material.frozen
    assert_allclose([*finish.color, finish.metallic, finish.roughness, *finish.emissive], [1, 1, 1, 1, 1, 0, 0, 0])
    assert (finish.alpha_mode, finish.double_sided) == ("opaque", False)


def test_factors_are_linear(file):
    finish = material_of(
        file,
        pbrMetallicRoughness={"baseColorFactor": [0.1, 0.2, 0.3, 0.4], "metallicFactor": 0.5, "roughnessFactor": 1.01},
        emissiveFactor=[2, 0.5, 0],
        alphaMode="MASK",
        alphaCutoff=0.25,
        doubleSided=True,
        extensions={"KHR_materials_emissive_strength": {"emissiveStrength": 3}, "KHR_materials_unlit": {}},
    ).frozen
    assert_allclose([*finish.color, finish.opacity, finish.metallic, finish.roughness], [0.1, 0.2, 0.3, 0.4, 0.5, 1])
    assert_allclose(finish.emissive, (6, 1.5, 0))
    assert (finish.alpha_mode, finish.alpha_cutoff, finish.double_sided, finish.unlit) == ("mask", 0.25, True, True)


def test_each_texture_reaches_its_slot(file):
    slots = [{"index": file.texture([[[shade] * 3]])} for shade in range(5)]
    finish = material_of(
        file,
        pbrMetallicRoughness={"baseColorTexture": slots[0], "metallicRoughnessTexture": slots[1]},
        normalTexture=slots[2] | {"scale": -2},
        emissiveTexture=slots[3],
        occlusionTexture=slots[4] | {"strength": 0.5},
    ).frozen
    assert [texture.image.pixels[0, 0, 0] for texture in finish.textures] == [0, 1, 2, 3, 4]
    assert (finish.normal_scale, finish.occlusion_strength, finish.emissive) == (-2, 0.5, (0, 0, 0))


def test_an_opaque_material_ignores_its_texture_s_alpha(file):
    assert material_of(file, **colored(file.texture(PIXELS))).frozen.alpha_mode == "opaque"


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        ({}, (("repeat", "repeat"), "linear", True)),
        (
            {"wrapS": 33071, "wrapT": 33648, "magFilter": 9728, "minFilter": 9986},
            (("clamp", "mirror"), "nearest", True),
        ),
        ({"minFilter": 9729}, (("repeat", "repeat"), "linear", False)),
    ],
)
def test_samplers(file, sampler, expected):
    texture = material_of(file, **colored(file.texture(PIXELS, sampler=file.add("samplers", **sampler)))).texture
    assert (texture.wrap, texture.filter, texture.mipmaps) == expected


def test_several_uv_sets(file):
    sets = np.arange(18).reshape(3, 3, 2)
    material = file.add("materials", **colored(file.texture(PIXELS), texCoord=2))
    file.part(material=material, **{f"TEXCOORD_{index}": uvs for index, uvs in enumerate(sets)})
    part = file.load().find("part")
    assert_array_equal(part.shape.topology.uv_sets, sets)
    assert part.material.texture.uv_set == 2


def test_a_texture_transform_scales_turns_and_then_shifts(file):
    placement = {"offset": [0, 1], "rotation": math.pi / 2, "scale": [0.5, 0.25], "texCoord": 1}
    texture = material_of(
        file, **colored(file.texture(PIXELS), extensions={"KHR_texture_transform": placement})
    ).texture
    corners = np.reshape(texture.transform, (2, 3)) @ np.transpose([[0, 0, 1], [1, 0, 1], [0, 1, 1]])
    assert_allclose(corners.T, [[0, 1], [0, 0.5], [0.25, 1]], atol=1e-7)
    assert texture.uv_set == 1


@pytest.mark.parametrize("place", ["data", "file", "moved"])
def test_images_from_uris(file, place):
    (file.folder / "my map.png").write_bytes(encoded(PIXELS))
    uri = {"data": data_uri(encoded(PIXELS)), "file": "my%20map.png", "moved": "C:\\Art\\My Map.PNG"}[place]
    texture = file.add("textures", source=file.add("images", uri=uri))
    assert_array_equal(material_of(file, **colored(texture)).texture.image.pixels, PIXELS)


def test_webp_is_preferred_to_its_fallback(file):
    webp = {"EXT_texture_webp": {"source": file.add("images", bufferView=file.view(encoded(PIXELS, "WEBP")))}}
    texture = file.texture([[[0, 0, 0]]], extensions=webp)
    assert_array_equal(material_of(file, **colored(texture)).texture.image.pixels, PIXELS)


def test_a_missing_image_is_one_warning_and_does_not_glow(file):
    first, second = (file.add("textures", source=file.add("images", uri="gone.png")) for _ in range(2))
    with pytest.warns(UserWarning, match=r"gone\.png is missing") as caught:
        material = material_of(file, **colored(first), emissiveTexture={"index": second}, emissiveFactor=[1, 1, 1])
    assert len(caught) == 1
    assert (material.texture, material.frozen.emissive) == (None, (0, 0, 0))


def test_exporters_ways_to_say_nothing(file):
    fields = colored(file.texture(PIXELS, sampler=-1)) | {"emissiveFactor": [], "normalTexture": None}
    material = material_of(file, **fields)
    assert (material.texture.wrap, material.emissive) == (("repeat", "repeat"), (0, 0, 0))


@pytest.mark.filterwarnings("ignore:.*KHR_materials")
def test_images_that_are_not_drawn_are_not_read(file):
    texture = file.add("textures", source=file.add("images", uri="data:image/ktx2;base64,AAAA"))
    file.add("materials", **colored(texture))
    coat = {"KHR_materials_clearcoat": {"clearcoatNormalTexture": {"index": texture}}}
    assert material_of(file, extensions=coat).frozen.textures == (None,) * 5


def test_an_unlit_texture_is_drawn_the_right_way_up_in_its_own_colours(file):
    pixels = [[[200, 0, 0], [0, 150, 0]], [[0, 0, 100], [50, 50, 50]]]
    texture = file.texture(pixels, sampler=file.add("samplers", magFilter=9728))
    material = file.add("materials", **colored(texture), extensions={"KHR_materials_unlit": {}})
    file.part(SQUARE, [0, 1, 2, 0, 2, 3], material=material, TEXCOORD_0=[[0, 1], [1, 1], [1, 0], [0, 0]])
    camera = file.add("cameras", type="orthographic", orthographic={"xmag": 1, "ymag": 1, "znear": 1, "zfar": 3})
    file.add("nodes", camera=camera, translation=[0, 0, 2])
    model = file.load(up=None)
    assert_allclose(marey.render(model, model.find("camera0"), size=(8, 8)).rgb[2::4, 2::4], pixels, atol=1)


def glossy(color, metallic):
    """The diffuse and specular colours of a metallic-roughness surface."""
    specular = 0.04 * (1 - metallic) + np.multiply(color, metallic)
    return np.multiply(color, (1 - metallic) * 0.96 / max(1 - specular.max(), 1e-9)), specular


@pytest.mark.parametrize("metallic", [0, 0.5, 1])
def test_specular_glossiness_factors_are_converted(file, metallic):
    diffuse, specular = glossy((0.9, 0.6, 0.2), metallic)
    fields = {"diffuseFactor": [*diffuse, 1], "specularFactor": [*specular], "glossinessFactor": 0.75}
    finish = material_of(file, extensions={"KHR_materials_pbrSpecularGlossiness": fields}).frozen
    assert_allclose([*finish.color, finish.metallic, finish.roughness], [0.9, 0.6, 0.2, metallic, 0.25], atol=1e-5)


def test_specular_glossiness_maps_are_converted_texel_by_texel(file):
    paint, gold = [200, 40, 40, 255], [255, 200, 100, 255]
    fields = {
        "diffuseTexture": {"index": file.texture([[paint, [0, 0, 0, 255]]] * 2)},
        "specularGlossinessTexture": {"index": file.texture([[[56, 56, 56, 0], gold]])},
    }
    material = material_of(file, extensions={"KHR_materials_pbrSpecularGlossiness": fields})
    assert_allclose(material.texture.image.pixels, [[paint, gold]] * 2, atol=1)
    assert_allclose(material.metallic_roughness_texture.image.pixels[0, :, 1:3], [[255, 0], [0, 255]], atol=1)
    assert (material.metallic, material.roughness, material.color) == (1, 1, (1, 1, 1))


def extended(file, **extensions):
    extensions = {f"KHR_materials_{name}": fields for name, fields in extensions.items()}
    file.json["extensionsRequired"] = file.json["extensionsUsed"] = list(extensions)
    return material_of(file, extensions=extensions)


def test_required_material_extensions_are_read(file):
    found = extended(
        file,
        specular={"specularFactor": 0.5, "specularColorFactor": [1, 0.5, 0.25]},
        ior={"ior": 2},
        sheen={"sheenColorFactor": [1, 0, 0.2], "sheenRoughnessFactor": 0.3},
        clearcoat={"clearcoatFactor": 0.7, "clearcoatRoughnessFactor": 0.1},
        transmission={"transmissionFactor": 0.9},
        volume={"thicknessFactor": 3, "attenuationDistance": 2, "attenuationColor": [1, np.exp(-1), np.exp(-4)]},
    ).frozen.extensions
    assert_allclose(
        np.hstack(found), [1 / 9, 1 / 18, 1 / 36, 0.5, 1, 0, 0.2, 0.3, 0.7, 0.1, 0.9, 2, 0, 0.5, 2, 3], atol=1e-9
    )


def test_glass_with_no_volume_is_a_thin_wall(file):
    assert extended(file, transmission={"transmissionFactor": 1}).thickness == 0


def test_extensions_that_hold_their_defaults_change_nothing(file):
    assert (
        extended(file, specular={}, ior={}, sheen={}, clearcoat={}, transmission={}, volume={}).frozen.extensions
        is None
    )


@pytest.mark.parametrize(
    ("ior", "color", "f0"),
    [(1.5, [10, 2, 1], [0.4, 0.08, 0.04]), (1.5, [99, 1, 0], [1, 0.04, 0]), (0, [1, 0.5, 0], [1, 0.5, 0])],
)
def test_reflectance_past_the_usual_range(file, ior, color, f0):
    assert_allclose(
        extended(file, ior={"ior": ior}, specular={"specularColorFactor": color}).frozen.extensions.f0, f0, 0.005
    )


def test_the_textures_of_extensions_are_read_or_named(file):
    keys = {
        "specular": ["specular", "specularColor"],
        "sheen": ["sheenColor", "sheenRoughness"],
        "clearcoat": ["clearcoat", "clearcoatRoughness", "clearcoatNormal"],
        "transmission": ["transmission"],
    }
    levels = iter(range(8))
    fields = {
        name: {f"{key}Texture": {"index": file.texture([[[next(levels)] * 3]])} for key in some}
        for name, some in keys.items()
    }
    with pytest.warns(UserWarning, match="does not draw the clearcoatNormalTexture"):
        textures = extended(file, **fields).frozen.textures
    assert [texture.image.pixels[0, 0, 0] for texture in textures[5:]] == [0, 1, 2, 3, 4, 5, 7]


def test_a_texture_with_no_coordinates_is_named_and_averaged(file):
    texture = file.texture([[[255, 0, 0], [255, 102, 255]]])
    file.part(material=file.add("materials", pbrMetallicRoughness={"metallicRoughnessTexture": {"index": texture}}))
    with pytest.warns(UserWarning, match="no texture coordinates for its metallic_roughness_texture"):
        material = next(node for node in file.load().walk() if isinstance(node, marey.Mesh)).material
    assert (material.metallic, material.roughness, material.metallic_roughness_texture) == (0.5, 0.2, None)


def test_an_unknown_required_extension_is_named(file):
    file.json["extensionsRequired"] = ["KHR_materials_unlit", "KHR_texture_basisu"]
    with pytest.raises(marey.LoadError, match=r"model\.glb: extensionsRequired lists KHR_texture_basisu,"):
        file.load()


def test_a_skipped_extension_gives_one_warning(file):
    file.json["extensionsUsed"] = ["KHR_materials_iridescence", "KHR_materials_unlit"]
    for _ in range(2):
        file.part(material=file.add("materials", extensions={"KHR_materials_iridescence": {}}))
    with pytest.warns(UserWarning, match="support: KHR_materials_iridescence$") as caught:
        assert file.load().triangle_count == 2
    assert len(caught) == 1
