"""The extensions that the reader follows, and what it does about the rest."""

from marey.formats.gltf.document import Document

SUPPORTED = frozenset(
    {
        "EXT_mesh_gpu_instancing",
        "EXT_meshopt_compression",
        "EXT_texture_webp",
        "KHR_draco_mesh_compression",
        "KHR_lights_punctual",
        "KHR_materials_emissive_strength",
        "KHR_materials_pbrSpecularGlossiness",
        "KHR_materials_unlit",
        "KHR_mesh_quantization",
        "KHR_meshopt_compression",
        "KHR_node_visibility",
        "KHR_texture_transform",
    }
)


def check_extensions(document: Document) -> None:
    """Refuse a file that requires any other extension, and warn once of those that it can do without."""

    def unsupported(key: str) -> str:
        return ", ".join(sorted(set(document.root.texts(key)) - SUPPORTED))

    if names := unsupported("extensionsRequired"):
        raise ValueError(f"extensionsRequired lists {names}, which marey does not support; export the file without it")
    if names := unsupported("extensionsUsed"):
        document.warn(f"skipped what marey does not support: {names}")
