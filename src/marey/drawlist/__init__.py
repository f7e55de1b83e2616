"""The seam between scenes and back ends: a scene flattened into frozen arrays."""
