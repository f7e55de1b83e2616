"""How surfaces answer light, as kernels on 16 points at a time. Nothing here knows of tiles, pixels or rays.

Light is linear and unclamped, in units where 1 is shown as white. Vectors are in world axes. Positions are measured
from an origin that the caller chooses, such as the eye, so that float32 is precise where it matters.
"""
