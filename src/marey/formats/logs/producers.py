"""What well-known programs write, and leave unsaid. Each is one row of `PRODUCERS`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple


class Producer(NamedTuple):
    """Its keys are wildcard patterns for the end of a key."""

    name: str
    values: str = ""
    """The key of the joint values."""
    marks: tuple[str, ...] = ()
    """Other keys that all its files have."""
    joint_order: str | None = None
    quaternion_order: str | None = None
    gripper: str = ""
    """The key of values that follow the others, if the model has joints for them."""
    steps: tuple[str, ...] = ()
    """The keys whose product is the seconds between rows."""
    usual_fps: float | None = None
    may_be_percent: bool = False
    """Values from -100 to 100 may be shares of each joint's range."""


UNKNOWN = Producer("")
_ISAAC_LAB = Producer(
    "Isaac Lab",
    "states/articulation/*/joint_position",
    joint_order="breadth-first",
    quaternion_order="wxyz",
    steps=("sim_args/dt", "sim_args/decimation"),
)
_ROBOMIMIC = Producer("robomimic", "obs/robot0_joint_pos", (), "depth-first", gripper="obs/robot0_gripper_qpos")
LEROBOT = Producer("LeRobot", "observation.state", may_be_percent=True)
PBHC = Producer("PBHC or ASAP", "dof", ("root_trans_offset", "pose_aa"), "depth-first", "xyzw")
PRODUCERS = (
    LEROBOT,
    Producer("ALOHA", "observations/qpos", ("observations/qvel", "action", "sim"), usual_fps=50),
    _ROBOMIMIC,
    _ROBOMIMIC._replace(name="LIBERO", values="obs/joint_states", gripper="obs/gripper_states"),
    Producer("robosuite", "states", ("model_file",), usual_fps=20),
    _ISAAC_LAB._replace(marks=("format_version",), quaternion_order="xyzw"),
    _ISAAC_LAB,
    Producer("Isaac Lab's AMP", "dof_positions", ("body_positions", "body_rotations"), quaternion_order="wxyz"),
    # Isaac Lab and MuJoCo both write this one, so it is left to the bodies to tell the order of the joints.
    Producer("BeyondMimic or holosoma", "joint_pos", ("body_pos_w", "body_quat_w"), quaternion_order="wxyz"),
    Producer("holosoma's retargeting", "qpos", ("human_joints", "cost"), "depth-first", "wxyz"),
    Producer("GMR", "dof_pos", ("root_pos", "root_rot", "link_body_list"), "depth-first", "xyzw"),
    PBHC,
)


def producer_of(keys: list[str]) -> Producer:
    for each in PRODUCERS:
        if all(matching(pattern, keys) for pattern in (each.values, *each.marks)):
            return each
    return UNKNOWN


def matching(pattern: str, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if pattern and fnmatchcase(f"/{key.casefold()}", f"*/{pattern}")]
