"""Each renderer's way to draw a scene. A step sets the pose of every part, draws, and gives the colours as an array."""

import os
from collections.abc import Callable
from itertools import cycle
from typing import Any

import numpy as np
from scenes import FAR, NEAR, Real, Scene, Shape
from timing import Step

import marey

Source = Callable[[], Scene]

_VERTEX = """#version 330
uniform mat4 clip_from_world;
in vec3 position; in vec3 normal; in vec2 uv; in mat4 model; in vec3 color;
out vec3 world; out vec3 n; out vec2 st; flat out vec3 base;
void main() {
    vec4 p = model * vec4(position, 1);
    world = p.xyz; n = mat3(model) * normal; st = uv; base = color;
    gl_Position = clip_from_world * p;
}"""
_FRAGMENT = """#version 330
uniform vec3 eye; uniform vec3 to_light; uniform sampler2D image;
in vec3 world; in vec3 n; in vec2 st; flat in vec3 base; out vec4 pixel;
void main() {
    vec3 N = normalize(n), H = normalize(to_light + normalize(eye - world));
    vec3 lit = ALBEDO * (0.15 + 0.8 * max(dot(N, to_light), 0)) + 0.2 * pow(max(dot(N, H), 0), 32);
    pixel = vec4(sqrt(lit), 1);
}"""


def marey_world(scene: Scene) -> tuple[marey.Scene, marey.NodeGroup]:
    """The scene in its first pose, and its parts that move."""
    shapes = dict.fromkeys(part.shape for part in scene.parts)
    geometries = {
        each: marey.Geometry(each.positions, each.faces, normals=each.normals, uvs=each.uvs) for each in shapes
    }
    meshes = [
        marey.Mesh(geometries[part.shape], marey.Material(color=part.color, texture=part.texture))
        for part in scene.parts
    ]
    lights = marey.DirectionalLight(direction=np.negative(scene.to_light)), marey.AmbientLight()
    world, moving = marey.Scene(*meshes, *lights, background="black"), marey.NodeGroup(meshes[1:])
    moving.matrices = scene.poses[0, 1:]
    return world, moving


PLAIN = {"samples": 1, "shadows": False, "outputs": ("color",)}


def marey_frames(source: Source, **options: Any) -> Step:
    scene = source()
    (world, moving), poses = marey_world(scene), cycle(scene.poses[:, 1:])
    renderer = marey.Renderer(scene.size, **PLAIN | options)

    def step() -> np.ndarray:
        moving.matrices = next(poses)
        return renderer.render(world, scene.camera).rgb

    return step


def marey_defaults(real: Real) -> Step:
    """Shadows, anti-aliasing, a floor, two lamps, and depth and ids beside the colours."""
    model, clip, camera = real.load()
    renderer, times = marey.Renderer(real.size), cycle(real.times(clip))

    def step() -> np.ndarray:
        model.pose(clip, next(times))
        return renderer.render(model, camera).rgb

    return step


def opengl_frames(source: Source, samples: int = 0) -> Step:
    """Bare OpenGL: instanced, with a short Blinn-Phong shader and no scene graph."""
    import moderngl

    scene = source()
    gl = moderngl.create_context(standalone=True, backend="egl")
    target = gl.simple_framebuffer(scene.size, samples=samples)
    resolved = gl.simple_framebuffer(scene.size) if samples else target
    target.use()
    gl.enable(gl.DEPTH_TEST | gl.CULL_FACE)
    texture = scene.parts[0].texture
    albedo = "base" if texture is None else "base * texture(image, st).rgb"
    program = gl.program(vertex_shader=_VERTEX, fragment_shader=_FRAGMENT.replace("ALBEDO", albedo))
    lens = marey.perspective(scene.camera.fov_y, scene.size[0] / scene.size[1], NEAR, FAR).matrix
    flipped, gl.front_face = np.diag([1, -1, 1, 1]) @ lens, "cw"  # Rows then come back top first.
    program["clip_from_world"].write((flipped @ np.linalg.inv(scene.camera.matrix)).T.astype("f4").tobytes())
    program["eye"], program["to_light"] = tuple(scene.camera.position), scene.to_light
    if texture is not None:
        image = gl.texture(texture.shape[1::-1], 4, texture.tobytes())
        image.build_mipmaps()
        image.use()
    users: dict[Shape, list[int]] = {}
    for index, part in reversed(list(enumerate(scene.parts))):  # The floor goes last, so that depth tests hide it.
        users.setdefault(part.shape, []).append(index)
    batches, frames = [], cycle(scene.poses)
    for shape, indices in users.items():
        models = gl.buffer(reserve=64 * len(indices), dynamic=True)
        colors = gl.buffer(np.array([scene.parts[index].color for index in indices], "f4"))
        content = [(gl.buffer(shape.positions), "3f", "position"), (gl.buffer(shape.normals), "3f", "normal")]
        content += [(models, "16f/i", "model"), (colors, "3f/i", "color")]
        content += [] if texture is None else [(gl.buffer(shape.uvs), "2f", "uv")]
        batches.append((gl.vertex_array(program, content, gl.buffer(shape.faces)), models, np.array(indices)))

    def step() -> np.ndarray:
        poses = next(frames)
        target.clear(0, 0, 0, 1)
        for array, models, indices in batches:
            models.write(np.ascontiguousarray(poses[indices].transpose(0, 2, 1), "f4"))
            array.render(instances=len(indices))
        if samples:
            gl.copy_framebuffer(resolved, target)
        pixels = np.empty((*scene.size[::-1], 4), np.uint8)
        resolved.read_into(pixels, components=4)
        return pixels[..., :3]

    return step


def mujoco_frames(source: Source, samples: int = 0, shadows: bool = False, cameras: Any = None) -> Step:
    """Each part is a mocap body, so there is no physics. With `cameras`, they take turns and the parts keep still."""
    os.environ["MUJOCO_GL"] = "egl"
    import mujoco

    scene = source()
    spec = _mujoco_spec(mujoco, scene)
    spec.visual.quality.offsamples, spec.visual.quality.shadowsize = samples, 1024
    spec.visual.headlight.active = shadows  # It stands in for marey's second lamp.
    directional = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
    light = {"pos": 3 * np.array(scene.to_light), "dir": np.negative(scene.to_light), "ambient": [0.3] * 3}
    spec.worldbody.add_light(type=directional, castshadow=shadows, **light)
    for camera in cameras or [scene.camera]:
        spec.worldbody.add_camera(pos=camera.position, quat=camera.rotation.as_wxyz(), fovy=np.degrees(camera.fov_y))
    model = spec.compile()
    data, renderer = mujoco.MjData(model), mujoco.Renderer(model, *scene.size[::-1])
    renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = shadows
    moving = scene.poses[: 1 if cameras else None, 1:]
    turns = marey.Quaternion.from_matrix(moving[..., :3, :3] / _scales(moving)[..., None, :]).as_wxyz()
    frames, views = cycle(zip(moving[..., :3, 3], turns, strict=True)), cycle(range(model.ncam))
    mujoco.mj_forward(model, data)

    def step() -> np.ndarray:
        data.mocap_pos[:], data.mocap_quat[:] = next(frames)
        mujoco.mj_kinematics(model, data)
        renderer.update_scene(data, camera=next(views))
        return renderer.render()

    return step


def _mujoco_spec(mujoco: Any, scene: Scene) -> Any:
    spec, meshes, materials = mujoco.MjSpec(), {}, {}
    spec.visual.global_.offwidth, spec.visual.global_.offheight = scene.size
    spec.stat.extent = 2  # It scales the clipping planes and the area that gets shadows.
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    for index, (part, scale) in enumerate(zip(scene.parts, _scales(scene.poses[0]), strict=True)):
        shape, look = part.shape, {"rgba": [*part.color, 1], "contype": 0, "conaffinity": 0}
        if index == 0 and part.texture is None:  # A plane stays out of the shadow map.
            size = [*shape.positions.max(0)[:2], 1]
            spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=size, pos=scene.poses[0, 0, :3, 3], **look)
            continue
        if shape not in meshes:
            meshes[shape] = spec.add_mesh(
                name=str(index),
                uservert=shape.positions.ravel(),
                userface=shape.faces.ravel(),
                usernormal=shape.normals.ravel(),
                usertexcoord=[] if part.texture is None else shape.uvs.ravel(),
                scale=scale,
                inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
            )
        if part.texture is not None:
            if id(part.texture) not in materials:
                height, width, _ = part.texture.shape
                flat = mujoco.mjtTexture.mjTEXTURE_2D
                spec.add_texture(name=str(index), type=flat, width=width, height=height).data = part.texture[
                    ..., :3
                ].tobytes()
                materials[id(part.texture)] = material = spec.add_material(name=str(index))
                material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = str(index)
            look["material"] = materials[id(part.texture)].name
        body = spec.worldbody.add_body(mocap=index > 0)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=meshes[shape].name, **look)
    return spec


def _scales(poses: np.ndarray) -> np.ndarray:
    return np.linalg.norm(poses[..., :3, :3], axis=-2)


def pyrender_frames(source: Source) -> Step:
    """With shadows, on OSMesa, where it does not anti-alias."""
    os.environ["PYOPENGL_PLATFORM"] = "osmesa"
    vars(np)["infty"] = np.inf  # pyrender predates NumPy 2.
    import pyrender

    scene = source()
    world, nodes = pyrender.Scene(ambient_light=[0.3] * 3, bg_color=[scene.background] * 3), []
    for part, pose in zip(scene.parts, scene.poses[0], strict=True):
        shape, color = part.shape, [*np.power(part.color, 2.2), 1]
        texture = None if part.texture is None else pyrender.Texture(source=part.texture, source_channels="RGBA")
        look = pyrender.MetallicRoughnessMaterial(baseColorFactor=color, metallicFactor=0.0, baseColorTexture=texture)
        uvs = texture and (0, 1) + shape.uvs * (1, -1)
        primitive = pyrender.Primitive(
            shape.positions, shape.normals, texcoord_0=uvs, indices=shape.faces, material=look
        )
        nodes.append(world.add(pyrender.Mesh([primitive]), pose=pose))
    world.add(pyrender.PerspectiveCamera(scene.camera.fov_y, NEAR, FAR), pose=scene.camera.matrix)
    world.add(
        pyrender.DirectionalLight(intensity=2),
        pose=marey.DirectionalLight(direction=np.negative(scene.to_light)).matrix,
    )
    renderer, frames = pyrender.OffscreenRenderer(*scene.size), cycle(scene.poses)

    def step() -> np.ndarray:
        for node, pose in zip(nodes[1:], next(frames)[1:], strict=True):
            world.set_pose(node, pose)
        return renderer.render(world, pyrender.RenderFlags.SHADOWS_DIRECTIONAL)[0]

    return step


def same_picture(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether their hues correlate. Shading models barely change those."""
    images = (np.asarray(image, float) + 20 for image in (ours, theirs))
    hues = [np.diff(image / image.sum(-1, keepdims=True)).ravel() for image in images]
    return np.corrcoef(*hues)[0, 1] > 0.8
