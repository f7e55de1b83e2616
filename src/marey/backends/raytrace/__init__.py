"""Rays through a draw list: a two-level tree of boxes, the casts that sensors make, and a path tracer."""
