"""The reader of glTF 2.0, as .gltf and .glb."""
