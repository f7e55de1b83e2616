"""The joints of each model of the SMPL family, in the order of its pose vector."""

from itertools import pairwise

from marey.motion.named_skeletons import SKELETONS

FAMILIES = {"SMPL": SKELETONS["smpl"].joints, "SMPL-H": SKELETONS["smplh"].joints, "SMPL-X": SKELETONS["smplx"].joints}
SMPL = FAMILIES["SMPL"]
BODY, FACE, LEFT_HAND, RIGHT_HAND = (FAMILIES["SMPL-X"][start:stop] for start, stop in pairwise((0, 22, 25, 40, 55)))
