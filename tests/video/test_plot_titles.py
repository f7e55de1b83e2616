import pytest

from marey.rendering.text import font_for
from marey.video.plots import _titles

NAMES = [f"gripper_finger_{side}_inner_knuckle_link_joint" for side in ("left", "right", "middle")] + ["elbow"]


@pytest.mark.parametrize("room", [70, 120, 1000])
def test_titles_fit_and_can_be_told_apart(room):
    font = font_for(13, "0")
    titles = _titles(NAMES, room, 13)
    assert len(set(titles)) == len(NAMES)
    assert all(font.getlength(title) <= room for title in titles)
    assert titles[-1] == "elbow"
