"""From the owners of a tile's samples to light: attribute set-up, fragments, texturing and shading."""
