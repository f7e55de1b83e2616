import pickle

import numpy as np
import pytest
from PIL import Image
from platforms import move_home

import marey
from marey.scene import edits
from marey.scene.color import as_color, to_linear, to_srgb

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 5, 3), np.uint8)


def test_colours_come_as_numbers_hex_or_names():
    assert as_color("red") == as_color(" #FF0000") == as_color(np.array([1, 0, 0])) == (1, 0, 0)
    assert as_color("#00000033") == (0, 0, 0, 0.2)
    for bad in ("reddish", (255, 0, 0), (0, 1), (np.nan, 0, 0), None):
        with pytest.raises(ValueError, match="color must be"):
            as_color(bad)


def test_the_srgb_curve():
    assert to_linear(0.5) == pytest.approx(0.21404114)
    levels = np.arange(256) / 255
    np.testing.assert_allclose(to_srgb(to_linear(levels)), levels, atol=1e-12)


def test_the_default_material_is_a_one_sided_grey_non_metal():
    finish = marey.Mesh(marey.box()).material.frozen
    assert (finish.metallic, finish.roughness, finish.double_sided, finish.alpha_mode) == (0, 0.5, False, "opaque")
    assert len(set(finish.color)) == 1


def test_an_edit_is_checked_counted_and_leaves_old_snapshots_alone():
    material = marey.Material(color="white")
    before, twin, dirty = material.frozen, material.copy(), edits.DirtySet()
    dirty.watch([material, twin])
    with pytest.raises(ValueError, match="roughness"):
        material.roughness = 2
    assert material.frozen is before
    material.color = (0.5, 0.5, 0.5, 0.25)
    assert dirty.drain() == [material]
    assert material.frozen.color == pytest.approx([0.21404114] * 3)
    assert (material.frozen.opacity, material.frozen.alpha_mode) == (0.25, "blend")
    assert before.color == twin.frozen.color == (1, 1, 1)


def test_every_form_of_a_picture_gives_one_bitmap(tmp_path):
    path = tmp_path / "picture.png"
    Image.fromarray(PIXELS).save(path)
    sources = (PIXELS, np.asfortranarray(PIXELS), Image.fromarray(PIXELS), path, str(path), path.read_bytes())
    first, *others = (marey.Material(texture=source).texture for source in sources)
    assert (first.image.pixels[..., :3] == PIXELS).all()
    assert all(other.image is first.image for other in [*others, pickle.loads(pickle.dumps(first))])


def test_a_texture_shows_its_own_colours_and_alpha():
    assert marey.Material(texture=PIXELS).frozen.color == (1, 1, 1)
    assert marey.Material(texture=PIXELS).frozen.alpha_mode == "opaque"
    assert marey.Material(texture=np.zeros((2, 2, 4), np.uint8)).frozen.alpha_mode == "blend"
    assert marey.Texture(Image.fromarray(np.full((1, 1), 0x8000, np.uint16))).image.pixels[0, 0, 0] == 128


def test_bad_pictures_are_named(tmp_path):
    (tmp_path / "bad.png").write_text("not a picture")
    with pytest.raises(ValueError, match=r"bad\.png"):
        marey.Material(texture=tmp_path / "bad.png")
    with pytest.raises(TypeError, match="uint8"):
        marey.Material(texture=PIXELS / 255)
    with pytest.raises(ValueError, match="limit"):
        marey.Texture(np.zeros((1, 20_000), np.uint8))
    with pytest.raises(ValueError, match="'repeat', 'clamp', 'mirror'"):
        marey.Texture(PIXELS, wrap="tile")


def test_phong_materials_keep_their_character():
    gold = marey.Material.from_phong((0.25, 0.2, 0.07), (0.75, 0.61, 0.23), (0.63, 0.56, 0.37), 51.2, (0, 0, 0))
    plastic = marey.Material.from_phong((0, 0, 0), (0.5, 0, 0), (1, 1, 1), 30, (0, 0.2, 0))
    chalk = marey.Material.from_phong(diffuse="blue", shininess=100)
    assert gold.metallic == 1
    assert (plastic.metallic, plastic.color, plastic.emissive) == (0, (0.5, 0, 0), (0, 0.2, 0))
    assert plastic.roughness == pytest.approx(0.5)
    assert chalk.roughness == 1


def test_assigning_the_same_value_is_no_edit():
    material, renderer = marey.Material(color="red"), marey.Renderer((4, 3))
    finish, dirty = material.frozen, edits.DirtySet()
    dirty.watch([material, renderer])
    material.color, renderer.size = (1, 0, 0), (4, 3)
    assert not dirty.drain() and material.frozen is finish


def test_a_pictures_path_may_start_at_home(tmp_path, monkeypatch):
    move_home(monkeypatch, tmp_path)
    Image.new("RGB", (3, 2)).save(tmp_path / "wall.png")
    assert marey.Texture("~/wall.png").image.pixels.shape == (2, 3, 4)
    assert marey.Scene(background="~/wall.png").background.pixels.shape == (2, 3, 4)


def test_a_colour_goes_to_all_that_is_drawn_below_a_node_and_to_nothing_else():
    shared = marey.Material(color="blue")
    inside, outside = marey.Mesh(marey.box(), shared), marey.Mesh(marey.box(), shared)
    dots, arrow, link = marey.Points([(0, 0, 0)]), marey.Arrow(color="lime"), marey.Node()
    link.add(inside, dots, arrow)
    marey.Model(link).color = "red"
    assert [each.color for each in (inside, dots, outside, arrow)] == [(1, 0, 0), (1, 0, 0), (0, 0, 1), (0, 1, 0)]
    assert (marey.Mesh(marey.box(), shared, color="red").color, shared.color) == ((1, 0, 0), (0, 0, 1))


@pytest.mark.parametrize("kind", [marey.Material, marey.PointLight, marey.Floor, marey.Trail])
def test_a_misspelt_keyword_gets_a_suggestion(kind):
    with pytest.raises(TypeError, match="'colour'; did you mean 'color'"):
        kind(colour="red")
