"""The scene graph, and everything that can hang in it."""
