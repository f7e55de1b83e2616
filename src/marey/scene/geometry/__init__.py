"""Triangle meshes: their buffers, topology, primitives and deformation."""
