"""Cameras on disk: the calibrations that other programs save, and the cameras that marey saves."""
