"""The tree of poses: nodes, and the arrays that hold them."""
