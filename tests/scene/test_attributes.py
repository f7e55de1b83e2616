"""An assignment either has its effect, or raises with advice."""

import pickle

import numpy as np
import pytest

import marey


def mesh():
    return marey.Mesh(marey.box())


def track():
    return marey.Track("hand", "scale", [0], [1])


REFUSED = [
    (marey.Camera, "K", "from_opencv"),
    (marey.Camera, "fov", "fov_y"),
    (marey.Camera, "Near", "'near'"),
    (marey.Camera, "look_at", "method"),
    (marey.Camera, "orthographic", "method"),
    (marey.Node, "postion", "'position'"),
    (marey.Node, "quaternion", "rotation"),
    (marey.figure, "material", "each Mesh"),
    (marey.figure, "style", "each Mesh"),
    (marey.figure, "qpos", "joint_values"),
    (marey.figure, "pose", "method"),
    (mesh, "colour", "'color'"),
    (mesh, "roughness", "material"),
    (mesh, "vertices", "geometry.positions"),
    (marey.SpotLight, "colour", "'color'"),
    (marey.PointLight, "opacity", "intensity"),
    (marey.DirectionalLight, "range", "PointLight"),
    (marey.Floor, "opacity", "radius"),
    (marey.Grid, "step", "make another"),
    (marey.Arrow, "end", "span"),
    (marey.Trail, "fade", "make another"),
    (lambda: marey.Points([(0, 0, 0)]), "width", "size"),
    (lambda: marey.Label("a"), "corner", "Caption"),
    (marey.Scene, "backgound", "'background'"),
    (marey.Material, "alpha", "opacity"),
    (marey.Material, "metalic", "'metallic'"),
    (marey.box, "vertices", "positions"),
    (lambda: marey.Morphs(np.zeros((1, 3, 3))), "positions", "make another"),
    (lambda: marey.Skin([marey.Node()], [[0]], [[1]]), "weights", "make another"),
    (lambda: marey.NodeGroup([]), "position", "'positions'"),
    (lambda: marey.Renderer((4, 4)), "shadow", "'shadows'"),
    (lambda: marey.Renderer((4, 4)), "msaa", "samples"),
    (track, "interpolation", "make another"),
    (lambda: marey.Clip([track()]), "speed", "fps, name|method"),
    (lambda: marey.Follow(marey.Node()), "target", "position"),
    (lambda: marey.VideoJob("a.urdf", "a.mp4"), "fps", "options"),
]


@pytest.mark.parametrize(("make", "name", "advice"), REFUSED)
def test_an_assignment_that_would_do_nothing_is_refused(make, name, advice):
    with pytest.raises(AttributeError, match=advice):
        setattr(make(), name, 1)


@pytest.mark.parametrize("name", ["mass", "velocity", "radius", "tag", "light", "old_position", "color2", "_colour"])
def test_a_node_takes_attributes_of_the_users_own(name):
    setattr(ball := mesh(), name, 3)
    assert getattr(ball.copy(), name) == getattr(pickle.loads(pickle.dumps(ball)), name) == 3


def test_a_users_subclass_takes_any_attribute():
    class Rig(marey.Camera):
        def __init__(self):
            super().__init__()
            self.K, self.colour = 1, 2

    assert (Rig().K, Rig().colour) == (1, 2)


def test_opacity_fades_all_below_but_helpers_and_other_users_of_the_material():
    shared = marey.Material(color="red")
    part, other, dots = marey.Mesh(marey.box(), shared), marey.Mesh(marey.box(), shared), marey.Points([(0, 0, 0)])
    model = marey.Model(part, dots, arrow := marey.Arrow())
    model.opacity = 0.3
    assert (model.opacity, part.material.opacity, dots.frozen.color[3]) == (0.3, 0.3, 0.3)
    assert (other.opacity, arrow.opacity) == (1, 1)
    with pytest.raises(ValueError, match="opacity"):
        model.opacity = 30


@pytest.mark.parametrize(
    "make",
    [
        lambda color: marey.Floor(color=color),
        lambda color: marey.PointLight(color=color),
        lambda color: marey.AmbientLight(ground_color=color),
        lambda color: marey.Material(emissive=color),
    ],
)
def test_an_alpha_that_would_do_nothing_is_refused(make):
    make((1, 1, 1, 1))
    with pytest.raises(ValueError, match="alpha"):
        make((1, 1, 1, 0))


def test_an_id_cannot_change_once_it_is_given():
    marey.render(ball := mesh(), size=(4, 4), outputs="ids")
    with pytest.raises(AttributeError, match="keeps its id"):
        ball.id = 5
