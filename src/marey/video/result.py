"""A finished video."""

import base64
import html
import os
from dataclasses import dataclass
from pathlib import Path

_LARGEST_EMBEDDED = 32 * 2**20  # bytes; a notebook links to a larger file


@dataclass(frozen=True)
class Video:
    """A video file or a folder of frames. It works as a path, and shows itself in Jupyter."""

    path: Path
    frame_count: int
    fps: float
    size: tuple[int, int]

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__  # PyAV and others call str() on a path

    def _repr_html_(self) -> str:
        from urllib.parse import quote

        from marey.video.encoding.png_folder import frame_name

        file = self.path / frame_name(0) if self.path.is_dir() else self.path
        suffix = file.suffix.lower()
        media = {".png": "image/png", ".gif": "image/gif", ".webm": "video/webm"}.get(suffix, "video/mp4")
        if file.stat().st_size <= _LARGEST_EMBEDDED:
            source = f"data:{media};base64,{base64.b64encode(file.read_bytes()).decode()}"
        else:
            source = quote(Path(os.path.relpath(file)).as_posix())
        common = f'src="{source}" title="{html.escape(self.path.name)}" style="max-width: 100%"'
        if media.startswith("image"):
            return f"<img {common}>"
        return f"<video {common} controls autoplay loop muted playsinline></video>"
