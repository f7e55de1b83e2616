"""Rotations, transforms and rays."""
