"""A photo of a view at rest, traced on a thread of its own so that the viewer still answers."""

import copy
import threading
from concurrent.futures import Future

from marey.drawlist.snapshot import Snapshot
from marey.progress import stopping_at
from marey.rendering.frame import Frame
from marey.rendering.shot import Shot
from marey.scene.cameras.camera import Camera
from marey.scene.graph.node import copy_in_place


class PhotoTask:
    def __init__(self, shot: Shot, snapshot: Snapshot, camera: Camera) -> None:
        self.photo: Future[Frame] = Future()
        self._unwanted = threading.Event()
        shot = copy.copy(shot)
        shot.renderer = copy.copy(shot.renderer)
        shot.renderer.outputs = ("color",)
        arguments = shot, snapshot, copy_in_place(camera)
        threading.Thread(target=self._trace, args=arguments, name="marey photo", daemon=True).start()

    def abandon(self) -> None:
        self._unwanted.set()

    def _trace(self, shot: Shot, snapshot: Snapshot, camera: Camera) -> None:
        try:
            with stopping_at(self._unwanted):
                self.photo.set_result(shot.draw(snapshot, camera))
        except Exception as error:
            self.photo.set_exception(error)
