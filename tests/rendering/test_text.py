import numpy as np
import pytest

import marey
from marey.rendering.text import _WIDE_FONTS, _system_font, write_over


def written(*nodes, pixel=(np.nan, np.nan), size=(200, 100), alpha=None):
    rgb = np.zeros((size[1], size[0], 3), np.uint8)
    write_over(rgb, alpha, [node.frozen for node in nodes], [pixel] * len(nodes))
    return rgb


@pytest.mark.parametrize(
    ("corner", "third", "half"), [("top-left", 0, 0), ("top", 1, 0), ("bottom-right", 2, 1), ("bottom-left", 0, 1)]
)
def test_a_caption_stays_in_its_corner(corner, third, half):
    y, x = np.nonzero(written(marey.Caption("walk", corner)).any(axis=2))
    assert (set(x // 67), set(y // 50)) == ({third}, {half})


def test_captions_stack_and_wrap():
    def rows(*texts):
        return written(*map(marey.Caption, texts)).any(axis=(1, 2)).sum()

    assert rows("one", "two") == 2 * rows("one")
    assert rows("many words " * 6) == rows("one\ntwo")


def test_a_label_stands_over_its_point_and_only_while_that_is_in_view():
    y, x = np.nonzero(written(marey.Label("hand"), pixel=(120, 60)).any(axis=2))
    assert abs(x.mean() - 120) < 1
    assert 50 < y.max() < 60
    assert not any(written(marey.Label("hand"), pixel=pixel).any() for pixel in [(np.nan, 0), (-5, 50), (1e30, 50)])


def test_text_on_a_transparent_picture_has_no_dark_fringe():
    alpha = np.zeros((100, 200), np.uint8)
    rgb = written(marey.Caption("Text", color="yellow", background=None, size=30), alpha=alpha)
    assert alpha.max() == 255
    assert len(np.unique(alpha)) > 20
    assert (rgb[alpha > 0] == (255, 255, 0)).all()


def test_new_text_shows():
    caption = marey.Caption("1")
    before = written(caption)
    caption.text = 2
    assert (written(caption) != before).any()


def test_text_too_large_for_the_picture_is_cut_off():
    assert not written(marey.Caption("word"), size=(1, 1)).any()
    assert written(marey.Caption("x" * 2000 + "\n" * 500, "bottom-right")).any()


def test_a_letter_that_no_font_has_gives_a_warning():
    lacking = "\U00012000" if any(_system_font(name, 12) for name in _WIDE_FONTS) else "é\U00012000"
    with pytest.warns(UserWarning, match=f"no font here has '{lacking}'"):
        marey.render(marey.Scene(marey.Caption("é \U00012000")), size=(64, 48))


@pytest.mark.parametrize("text", ["runs/" * 14, "W" * 40, "a " + "0123456789" * 6])
def test_a_word_that_is_too_long_is_broken_and_loses_no_letter(text):
    caption = marey.Caption(text, color="white", background=None, size=10)
    wrapped, whole = written(caption).sum(), written(caption, size=(900, 100)).sum()
    assert wrapped == pytest.approx(whole, rel=0.01)


def test_long_labels_in_a_row_keep_apart():
    rgb, label = np.zeros((200, 400, 3), np.uint8), marey.Label("a policy trained with many words " * 2, size=10)
    write_over(rgb, None, [label.frozen] * 2, [(130, 150), (270, 152)])
    assert rgb[:, :199].any()
    assert not rgb[:, 199:202].any()
