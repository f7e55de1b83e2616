"""Which primitive is nearest at each sample of a tile."""
