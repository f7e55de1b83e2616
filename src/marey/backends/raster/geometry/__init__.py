"""Before the tiles: primitives are packed in sixteens, placed before the camera, and culled."""
