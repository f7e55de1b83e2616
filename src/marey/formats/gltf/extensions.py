"""The extensions that the reader follows, and what it does about the rest."""

from marey.formats.gltf.document import Document

SUPPORTED = frozenset(
    {
        "EXT_mesh_gpu_instancing",
        "EXT_meshopt_compression",
        "EXT_texture_webp",
        "KHR_animation_pointer",
        "KHR_draco_mesh_compression",
        "KHR_lights_punctual",
        "KHR_materials_clearcoat",
        "KHR_materials_emissive_strength",
        "KHR_materials_ior",
        "KHR_materials_pbrSpecularGlossiness",
        "KHR_materials_sheen",
        "KHR_materials_specular",
        "KHR_materials_transmission",
        "KHR_materials_unlit",
        "KHR_materials_volume",
        "KHR_mesh_quantization",
        "KHR_meshopt_compression",
        "KHR_node_visibility",
        "KHR_texture_transform",
    }
)

_UNSEEN = frozenset(
    {
        "EXT_mesh_features",
        "EXT_mesh_manifold",
        "EXT_structural_metadata",
        "KHR_audio_emitter",
        "KHR_implicit_shapes",
        "KHR_materials_variants",
        "KHR_node_hoverability",
        "KHR_node_selectability",
        "KHR_physics_rigid_bodies",
        "KHR_xmp",
        "KHR_xmp_json_ld",
        "MSFT_lod",
    }
)
"""Metadata, sound and physics, and alternatives to what a viewer shows first. None changes the picture."""
_OTHER_IMAGE_FORMATS = frozenset({"EXT_texture_avif", "KHR_texture_basisu", "MSFT_texture_dds"})
"""Unless one of these is required, the file has the same picture as a PNG or JPEG."""


def check_extensions(document: Document) -> None:
    """Refuse a file that requires any other extension, and name once those that it can do without."""
    root, known = document.root, SUPPORTED | _UNSEEN
    if names := ", ".join(sorted(set(root.texts("extensionsRequired")) - known)):
        raise ValueError(f"extensionsRequired lists {names}, which marey does not support; export the file without it")
    undeclared = (name for material in document.all("materials") for name in material.child("extensions"))
    if skipped := sorted({*root.texts("extensionsUsed"), *undeclared} - known - _OTHER_IMAGE_FORMATS):
        # A material's extension only refines the core material, which is drawn. So do VRM's toon shading and springs.
        say = document.note if all(name.startswith(("KHR_materials_", "VRM")) for name in skipped) else document.warn
        say(f"skipped what marey does not support: {', '.join(skipped)}")
