"""The Jupyter widget that shows a viewer's pictures and collects its input. canvas.js is its other half.

The page asks and the kernel answers. A request is `{id, events}`, and its reply is `{id, again}`, where `again` says
that another request would bring something new. A reply with no id invites a request. So a viewer that nobody sees gets
no time, and the kernel keeps no account of messages in flight that a reload could leave unsettled. All that shows is
the widget's state, which a page gets whenever it connects.
"""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from PIL import Image
from traitlets import Bytes, List, Tuple, Unicode

from marey.maths.arrays import Pixels, Size
from marey.viewer.events import Event, Key, Move, Press, Release, Resize, Wheel

_EVENTS: dict[str, Callable[..., Event]] = {
    "press": Press,
    "move": Move,
    "release": Release,
    "wheel": Wheel,
    "key": Key,
    "resize": lambda size, ratio: Resize(tuple(size), ratio),
}
_LONGEST_LOG = 20_000
"""In characters. The oldest go first."""


class Canvas(AnyWidget):
    """A picture, a line of status over it, and a log under it. The page treats both as plain text."""

    _esm = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    _css = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")

    size = Tuple(help="In points, where the page has room").tag(sync=True)
    picture = Bytes(help="A JPEG or PNG file").tag(sync=True)
    status = Unicode().tag(sync=True)
    log = Unicode().tag(sync=True)
    claimed_keys = List(Unicode(), help="Those kept from the notebook. 'any' is every character").tag(sync=True)

    def __init__(self, size: Size, on_request: Callable[[str, list[Event]], object]) -> None:
        """A kernel with subshells calls `on_request` on another thread."""
        super().__init__(size=size)
        self.on_msg(lambda _, request, __: on_request(request["id"], [_event(**each) for each in request["events"]]))

    def show(self, picture: Pixels, *, lossless: bool) -> None:
        image, file = Image.fromarray(picture), io.BytesIO()
        if lossless:
            image.save(file, "png", compress_level=1)
        else:
            image.save(file, "jpeg", quality=85)
        self.picture = file.getvalue()

    def reply(self, request: str | None, *, again: bool) -> None:
        self.send({"id": request, "again": again})

    def append_log(self, text: str) -> None:
        self.log = (self.log + text)[-_LONGEST_LOG:]


def _event(type: str, **fields: Any) -> Event:
    return _EVENTS[type](**fields)
