"""BVH motion capture."""
