"""The joints of each model of the SMPL family, in the order of its pose vector."""

from marey.motion.bodies.mannequin import joint_names

SMPL = tuple(joint_names())
BODY = SMPL[:22]
"""What they all share."""
LEFT_HAND, RIGHT_HAND = (
    tuple(f"{side}_{finger}{joint}" for finger in ("index", "middle", "pinky", "ring", "thumb") for joint in "123")
    for side in ("left", "right")
)
FACE = ("jaw", "left_eye_smplhf", "right_eye_smplhf")

FAMILIES = {"SMPL": SMPL, "SMPL-H": (*BODY, *LEFT_HAND, *RIGHT_HAND), "SMPL-X": (*BODY, *FACE, *LEFT_HAND, *RIGHT_HAND)}
