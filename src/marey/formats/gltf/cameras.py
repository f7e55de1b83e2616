"""Cameras. The size of the picture sets their aspect ratio, so the file's is not used."""

from marey.formats.errors import reading
from marey.formats.gltf.document import Document
from marey.formats.gltf.element import Element
from marey.scene.cameras.camera import Camera


def read_camera(document: Document, node: Element) -> Camera | None:
    """The camera of `node`. One that cannot take a picture is skipped, since the model does not depend on it."""
    source = document.one("cameras", node, "camera")
    kind = source.choice("type", {"perspective": "perspective", "orthographic": "orthographic"})
    lens = source.child(kind)
    near, far = lens.number("znear", 0.0), lens.number("zfar", 0.0) or None
    view = lens.number("yfov") if kind == "perspective" else 2 * abs(lens.number("ymag"))
    try:
        with reading(source.place):
            if kind == "perspective":
                camera = Camera.perspective(view, near=near or None, far=far)
            else:
                camera = Camera.orthographic(view, near=near, far=far)
    except ValueError as error:
        document.note(f"skipped {error}")
        return None
    camera.name = source.name or f"camera{node.integer('camera')}"
    return camera
