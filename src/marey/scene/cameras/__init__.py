"""Cameras: intrinsics, extrinsics, lens distortion and framing."""
