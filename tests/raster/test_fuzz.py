"""Whatever the geometry, poses, lights and camera, the result is a sound picture or a clear error.

MAREY_CHECKED=1 checks the kernels' bounds.
"""

import traceback
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from contract.props import EVERYTHING
from fuzzing import CASES, SEED

import marey
from marey.scene.mesh import STYLES

AWKWARD = [0.0, -0.0, 1, -1, 1e-7, 1e-20, 1e-42, 1e-300, 1e7, -1e19, 3e38, 1e150, 1e308, np.inf, -np.inf, np.nan]


@contextmanager
def or_refusal():
    """A clear error is a `ValueError` that marey itself raised."""
    try:
        yield
    except ValueError as error:
        origin = traceback.extract_tb(error.__traceback__)[-1]
        if not Path(origin.filename).is_relative_to(Path(marey.__file__).parent) or not origin.line.startswith("raise"):
            raise


class Maker:
    def __init__(self, case):
        self.chance = np.random.default_rng([SEED, case])
        self.wildness = self.pick(0, 0.03, 0.1, 0.3)

    def pick(self, *choices):
        return choices[self.chance.integers(len(choices))]

    def numbers(self, *shape):
        return self.spoilt(self.chance.normal(size=shape))

    def spoilt(self, values):
        values = np.array(values, float)
        if self.chance.random() < self.wildness:
            with np.errstate(all="ignore"):
                changed = self.pick(values * self.pick(*AWKWARD), values + self.pick(*AWKWARD), values.round())
            values = np.where(self.chance.random(values.shape) < self.pick(0.2, 1), changed, values)
        return values[()]

    def size(self):
        return tuple(int(self.pick(1, 2, 15, 16, 17, 33, 63, 64, 65, 70)) for _ in "xy")

    def texture(self):
        if self.pick(True, True, False):
            return None
        image = self.chance.integers(0, 256, (*self.size(), self.pick(3, 4)), np.uint8)
        options = {"wrap": self.pick("repeat", "clamp", "mirror"), "filter": self.pick("linear", "nearest")}
        return marey.Texture(image, uv_set=self.pick(0, 0, 1), transform=self.pick(None, self.numbers(2, 3)), **options)

    def mesh(self):
        count = self.pick(3, 4, 20, 60)
        geometry = marey.Geometry(
            self.numbers(count, 3),
            self.chance.integers(0, count, (self.pick(0, 1, 15, 16, 17, 70), 3)),
            normals=self.pick(None, self.numbers(count, 3)),
            uvs=self.pick(None, self.numbers(count, 2)),
            colors=self.pick(None, self.chance.random((count, 4))),
        )
        maps = {f"{kind}texture": self.texture() for kind in ("", "normal_", "emissive_", "metallic_roughness_")}
        material = marey.Material(
            opacity=self.pick(1, 1, 0.5, 0),
            roughness=self.pick(0, 0.5, 1),
            alpha_mode=self.pick(None, "mask"),
            double_sided=self.pick(True, False),
            normal_scale=self.spoilt(1),
            emissive_strength=self.spoilt(1),
            **self.pick({}, maps),
        )
        return marey.Mesh(self.pick(geometry, geometry, marey.box()), material, style=self.pick(None, None, *STYLES))

    def stroke(self):
        count = self.pick(0, 1, 2, 17, 40)
        colors, width = self.pick(None, self.chance.random((count, 4))), self.spoilt(3)
        if self.pick(True, False):
            return marey.Points(self.numbers(count, 3), colors=colors, size=width)
        return marey.Lines(self.numbers(count, 3), colors=colors, width=width)

    def fitting(self):
        return self.pick(
            lambda: marey.DirectionalLight(self.numbers(3), intensity=self.spoilt(1)),
            lambda: marey.PointLight(intensity=self.spoilt(1), range=self.spoilt(5)),
            lambda: marey.SpotLight(self.numbers(3), outer_angle=self.spoilt(1), range=self.spoilt(9)),
            lambda: marey.AmbientLight(intensity=self.spoilt(0.3)),
            lambda: marey.Floor(self.spoilt(0.5), self.spoilt(6)),
            lambda: marey.Label("A"),
        )()

    def subject(self):
        nodes = [self.pick(marey.Scene, marey.Node)()]
        for _ in range(self.pick(1, 3, 8)):
            with or_refusal():
                node = self.pick(self.mesh, self.mesh, self.stroke, self.fitting)()
                self.pick(*nodes).add(node)
                nodes.append(node)
                node.position, node.scale = self.numbers(3), self.spoilt([1, self.pick(1, -1), 1])
                node.rotate(self.numbers(3), self.numbers())
        return nodes[0]

    def camera(self, size):
        planes = {"near": self.pick(None, self.spoilt(1)), "far": self.pick(None, self.spoilt(9))}
        fx, fy, cx, cy = self.spoilt([40, 40, size[0] / 2, size[1] / 2])
        lens = self.pick({}, {"distortion": self.numbers(4) / 5, "fisheye": self.pick(True, False)})
        camera = self.pick(
            lambda: marey.Camera.perspective(self.spoilt(self.pick(1, 3.14)), **planes),
            lambda: marey.Camera.orthographic(self.spoilt(4), **planes),
            lambda: marey.Camera.from_opencv([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], size, **lens, **planes),
        )()
        camera.position = self.numbers(3) * 2
        camera.look_at(self.numbers(3) / 4)
        return camera


def assert_sound(frame):
    seen = frame.ids != 0
    assert np.isfinite(frame.depth).all()
    assert (frame.depth >= 0).all()
    assert not frame.depth[~seen].any()
    assert ((frame.faces >= 0) == seen).all()
    assert (abs(frame.normals) < 1.01).all()
    assert (abs(frame.barycentrics - 0.5) < 0.51).all()
    for node in frame.boxes():
        if isinstance(node, marey.Mesh) and node.style in ("solid", "flat"):
            assert frame.faces[frame.ids == node.id].max() < node.triangle_count
    assert (frame.why_empty() is None) == seen.any()
    frame.pick(0, 0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.filterwarnings("ignore:only the first")
def test_awkward_scenes():
    pictures = 0
    for case in range(CASES):
        maker = Maker(case)
        size, options = maker.size(), {"samples": maker.pick(1, 4, 8), "background": maker.pick("white", "transparent")}
        try:
            with or_refusal():
                camera = maker.camera(size) if maker.pick(True, True, False) else None
                frame = marey.render(maker.subject(), camera, size=size, outputs=EVERYTHING, **options)
                assert_sound(frame)
                pictures += frame.ids.any()
        except Exception as error:
            raise AssertionError(f"case {case}") from error
    assert pictures > CASES / 4
