"""The writer of GLB files."""
