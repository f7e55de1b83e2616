"""Readers of OBJ, STL and PLY files, and what they share with COLLADA's."""
