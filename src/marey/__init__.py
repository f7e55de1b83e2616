"""Put robots, characters and other 3D hierarchies in motion, and turn them into images, depth, masks and video."""

from importlib import import_module

from marey import forks

__version__ = "0.2.0"

_NAMES = {
    "maths.quaternion": "Quaternion",
    "maths.transform": "Transform compose",
    "maths.affine": "translate scale rotate rotate_2d reflect",
    "maths.projection": "perspective orthographic viewport ndc_to_screen",
    "maths.ray": "Ray",
    "scene.graph.node": "Node",
    "scene.graph.group": "NodeGroup",
    "scene.cameras.camera": "Camera",
    "scene.geometry.geometry": "Geometry",
    "scene.geometry.primitives": "box sphere cylinder cone capsule torus plane",
    "scene.material": "Material",
    "scene.texture": "Texture",
    "scene.mesh": "Mesh",
    "scene.geometry.deformation": "Skin Morphs",
    "scene.strokes": "Lines Points",
    "scene.lights": "DirectionalLight PointLight SpotLight AmbientLight EnvironmentLight",
    "scene.scene": "Scene",
    "scene.background": "Gradient",
    "scene.helpers": "Floor Grid Axes Arrow Frustum Trail Label Caption",
    "motion.model": "Model",
    "motion.joint": "Joint Mimic",
    "motion.track": "Track",
    "motion.clip": "Clip",
    "motion.follow": "Follow",
    "motion.box_robot": "figure",
    "motion.bodies.mannequin": "mannequin",
    "motion.bodies.retargeting": "retarget",
    "formats.calibrations.camera_files": "load_camera",
    "formats.errors": "LoadError LoadWarning",
    "formats.loading": "load",
    "formats.motion_files": "list_episodes load_motion",
    "rendering.renderer": "Renderer",
    "rendering.shot": "render",
    "rendering.exporting": "export",
    "rendering.frame": "Frame",
    "rendering.framebuffer": "Framebuffer",
    "rendering.lineup": "side_by_side",
    "rendering.chronophotograph": "chronophotograph",
    "rendering.ray_caster": "RayCaster Hits",
    "rendering.lidar": "Lidar Scan",
    "rendering.noise": "Noise",
    "rendering.queries.flow": "Flow",
    "rendering.queries.silhouettes": "Silhouette",
    "video.writer": "VideoWriter",
    "video.footage": "Footage",
    "video.forces": "Force",
    "video.options": "Panel",
    "video.recording": "record",
    "batches.jobs": "VideoJob DatasetJob",
    "batches.running": "batch",
    "viewer.opening": "view",
    "viewer.controller": "Viewer",
    "warming": "warmup",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name == "mujoco":
        return import_module("marey.mujoco")
    if name not in _HOMES:
        raise AttributeError(f"module 'marey' has no attribute {name!r}")
    with forks.put_off():
        globals()[name] = getattr(import_module(f"marey.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
