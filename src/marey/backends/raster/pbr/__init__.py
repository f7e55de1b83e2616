"""The physically based lighting model: `marey.shading`, applied to fragments."""
