"""How soon a photo is as true as Cycles': each side is timed at the least effort that comes near a converged picture.

The light has one physical answer: matte surfaces, under an even sky and a sun of no size. A pixel is the mean over its
square, as sRGB with no tone curve.
"""

import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scenes import Part, Recipe, Scene, Sources, box
from timing import Entrant, Row, Step, mean_of, versus

import marey

SIZE, SKY, SUN = (640, 480), 0.45, 0.55
BOUNCES = 6
"""For Cycles, and so for the converged picture. marey goes on, and that light counts as its error: 0.7 in `room`."""
ERRORS = {"arm": 1.5, "room": 1.5, "crowd": 3.0}
"""The root mean square error to reach, in sRGB levels. `crowd` is nearly all edges."""
EFFORTS, CONVERGED = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128), 256
DENOISERS = {"fast": ("FAST", "FAST"), "default": ("ACCURATE", "HIGH")}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "marey-benchmarks")
WALLS = (
    ((0.1, 5, 2.6), (-2.2, -0.5, 1.3), (0.75, 0.15, 0.12)),
    ((0.1, 5, 2.6), (2.2, -0.5, 1.3), (0.15, 0.6, 0.2)),
    ((4.5, 0.1, 2.6), (0, 2, 1.3), (0.8, 0.8, 0.8)),
    ((4.5, 2.4, 0.1), (0, 0.85, 2.65), (0.8, 0.8, 0.8)),
)
"""The size, place and colour of three walls and a roof, under which most light has bounced."""


@dataclass(frozen=True)
class Still:
    """A recipe's first frame. Its colours are linear albedos."""

    recipe: Recipe
    walls: tuple = ()

    def __call__(self) -> Scene:
        scene, places = self.recipe(), np.tile(np.eye(4), (len(self.walls), 1, 1))
        parts = [replace(part, color=np.minimum(part.color, 0.85)) for part in scene.parts]
        for matrix, (size, place, color) in zip(places, self.walls, strict=True):
            parts.append(Part(box(size), color))
            matrix[:3, 3] = place
        return replace(scene, parts=parts, poses=np.concatenate([scene.poses[0], places])[None])


def marey_camera(scene: Scene) -> Callable[[int], np.ndarray]:
    def srgb(linear: object) -> tuple[float, ...]:
        return tuple(1.055 * np.power(linear, 1 / 2.4) - 0.055)

    shapes = dict.fromkeys(part.shape for part in scene.parts)
    geometries = {each: marey.Geometry(each.positions, each.faces, normals=each.normals) for each in shapes}
    matte = partial(marey.Material, roughness=1, specular=0)
    meshes = [marey.Mesh(geometries[part.shape], matte(color=srgb(part.color))) for part in scene.parts]
    sun = marey.DirectionalLight(direction=np.negative(scene.to_light), intensity=SUN, angle=0)
    world = marey.Scene(*meshes, sun, marey.EnvironmentLight("white", intensity=SKY), background=srgb([SKY] * 3))
    renderer = marey.Renderer(scene.size, quality="photo", tone_mapping="none", samples=8, outputs="color")
    group = marey.NodeGroup(meshes)

    def draw(paths: int) -> np.ndarray:
        group.matrices, renderer.paths = scene.poses[0], paths
        return renderer.render(world, scene.camera).rgb

    return draw


def one_mesh(scene: Scene) -> list[np.ndarray]:
    """Positions, normals, each vertex's RGBA, and faces."""
    pieces, start = [], 0
    for part, pose in zip(scene.parts, scene.poses[0], strict=True):
        shape, turn = part.shape, pose[:3, :3].T
        colors = np.tile([*part.color, 1], (len(shape.positions), 1))
        pieces.append((shape.positions @ turn + pose[:3, 3], shape.normals @ turn, colors, shape.faces + start))
        start += len(shape.positions)
    return [np.concatenate(each) for each in zip(*pieces, strict=True)]


def cycles_camera(scene: Scene) -> Callable[[int, str], np.ndarray]:
    """Cycles keeps its scene and its tree from one picture to the next."""
    import bpy
    import mathutils

    bpy.ops.wm.read_factory_settings(use_empty=True)
    stage, (positions, normals, colors, faces) = bpy.context.scene, one_mesh(scene)

    def add(data: object) -> object:
        stage.collection.objects.link(thing := bpy.data.objects.new(data.name, data))
        return thing

    mesh, material = add(bpy.data.meshes.new("all")).data, bpy.data.materials.new("matte")
    mesh.from_pydata(positions.tolist(), [], faces.tolist())
    mesh.shade_smooth()
    mesh.normals_split_custom_set_from_vertices(normals.tolist())
    mesh.color_attributes.new("paint", "FLOAT_COLOR", "POINT").data.foreach_set("color", colors.ravel().tolist())
    mesh.materials.append(material)
    nodes, links = material.node_tree.nodes, material.node_tree.links
    matte, paint = nodes.new("ShaderNodeBsdfDiffuse"), nodes.new("ShaderNodeVertexColor")
    paint.layer_name = "paint"
    links.new(paint.outputs[0], matte.inputs[0])
    links.new(matte.outputs[0], nodes["Material Output"].inputs[0])

    sun = add(bpy.data.lights.new("sun", "SUN"))
    sun.data.energy, sun.data.angle = np.pi * SUN, 0
    sun.rotation_euler = mathutils.Vector(scene.to_light).to_track_quat("Z", "Y").to_euler()
    stage.world = bpy.data.worlds.new("sky")
    stage.world.node_tree.nodes["Background"].inputs[0].default_value = (SKY, SKY, SKY, 1)
    stage.camera = add(bpy.data.cameras.new("eye"))
    stage.camera.matrix_world = mathutils.Matrix(scene.camera.world_matrix.tolist())
    stage.camera.data.sensor_fit, stage.camera.data.angle_y = "VERTICAL", scene.camera.fov_y

    render, cycles, folder = stage.render, stage.cycles, tempfile.TemporaryDirectory()
    render.engine, (render.resolution_x, render.resolution_y) = "CYCLES", scene.size
    render.use_persistent_data, render.dither_intensity, stage.view_settings.view_transform = True, 0, "Standard"
    render.image_settings.file_format, cycles.use_denoising = "BMP", True
    cycles.pixel_filter_type, cycles.max_bounces, cycles.diffuse_bounces = "BOX", BOUNCES, BOUNCES

    def draw(samples: int, denoiser: str) -> np.ndarray:
        cycles.samples, (cycles.denoising_prefilter, cycles.denoising_quality) = samples, DENOISERS[denoiser]
        render.filepath = str(Path(folder.name, "picture.bmp"))
        bpy.ops.render.render(write_still=True)
        return np.asarray(Image.open(render.filepath).convert("RGB"))

    return draw


def cycles_picture(still: Still, samples: int, denoiser: str) -> np.ndarray:
    """Drawn once and kept in `CACHE`, since a converged picture takes minutes."""
    import bpy

    scene = still()
    view = scene.size, scene.camera.world_matrix.tolist(), scene.camera.fov_y, np.array(scene.to_light).tolist()
    settings = repr((view, SKY, SUN, BOUNCES, samples, DENOISERS[denoiser], bpy.app.version))
    path = CACHE / f"{hashlib.sha256(b''.join([settings.encode(), *map(bytes, one_mesh(scene))])).hexdigest()}.png"
    CACHE.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The entrants all ask for the converged picture at once.
        if not path.exists():
            Image.fromarray(cycles_camera(scene)(samples, denoiser)).save(draft := path.with_suffix(".draft"), "PNG")
            draft.replace(path)
    return np.asarray(Image.open(path))


def least_effort(draw: Callable[[int], np.ndarray], still: Still, error: float) -> int:
    truth = cycles_picture(still, CONVERGED, "default").astype(float)
    for effort in EFFORTS:
        if np.sqrt(np.mean((draw(effort) - truth) ** 2)) <= error:
            return effort
    raise ValueError(f"no effort up to {EFFORTS[-1]} comes within {error} levels of the converged picture")


def marey_photo(still: Still, error: float) -> Step:
    draw = marey_camera(still())
    return partial(draw, least_effort(draw, still, error))


def cycles_photo(still: Still, error: float, denoiser: str) -> Step:
    samples = least_effort(partial(cycles_picture, still, denoiser=denoiser), still, error)
    return partial(cycles_camera(still()), samples, denoiser)


def photos(sources: Sources) -> Iterator[Row]:
    rows = []
    for name, error in ERRORS.items():
        recipe, walls = ("figure", WALLS) if name == "room" else (name, ())
        still = Still(sources.recipe(recipe, size=SIZE), walls)
        ours = Entrant("marey", partial(marey_photo, still, error))
        peers = (Entrant(f"Cycles, {each} denoiser", partial(cycles_photo, still, error, each)) for each in DENOISERS)
        rows.append(versus(f"{name}, to an error of {error:g}", ours, *peers, target=5, rounds=2))
        yield rows[-1]
    yield from mean_of(rows, "Geometric mean of the photos", 10)
