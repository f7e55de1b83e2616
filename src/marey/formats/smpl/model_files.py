"""The arrays of a body model, from an NPZ file or a pickle. The classes of chumpy and SciPy in one are never loaded."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from marey import inputs, limits
from marey.formats.errors import reading
from marey.formats.logs.archives import PICKLES, Archive
from marey.formats.pickles import Record, unpickle
from marey.formats.resources import read_bytes
from marey.formats.smpl.joints import FAMILIES, LEFT_HAND, RIGHT_HAND
from marey.maths.arrays import Floats, Ints
from marey.motion.names import listed

_CLASSES = (
    "chumpy.ch.Ch",
    "chumpy.reordering.Select",
    *(f"scipy.sparse.{old}{form}.{form}_matrix" for form in ("csc", "csr", "coo") for old in ("", "_")),
)
_MOST_VERTICES = 200_000


@dataclass(frozen=True)
class BodyModel:
    """The terms of Loper et al., "SMPL: A Skinned Multi-Person Linear Model" (2015), for V vertices and J joints."""

    family: str
    template: Floats
    faces: Ints
    parents: list[int]
    regressor: Floats
    """(J, V): joints from vertices."""
    weights: Floats
    """(V, J)."""
    shapes: Floats
    """(V, 3, betas)."""
    expressions: Floats
    """(V, 3, expressions)."""
    pose_blends: Floats
    """(V, 3, 9 (J - 1)): for each entry of each rotation matrix but the root's, less the identity."""
    hands: dict[tuple[str, ...], tuple[Floats, Floats]]
    """By a hand's joints, its mean pose (45,) and its principal poses (components, 45), if the file has them."""


def read_model(path: Path, family: str | None, gender: str) -> BodyModel:
    """The model in a file, or the one of that family and gender in a folder."""
    with reading(f"body {path}"):
        file = _choose(path, family, gender) if inputs.is_folder(path) else path
        if file.suffix.lower() not in PICKLES:
            return _checked(Archive(file))
        if not isinstance(document := unpickle(read_bytes(file), records=_CLASSES), dict):
            raise ValueError("it is not a body model, which is a dictionary of arrays")
        return _checked(Archive({str(key): partial(_plain, value) for key, value in document.items()}))


def _choose(folder: Path, family: str | None, gender: str) -> Path:
    """Files are called such as smplx/SMPLX_MALE.npz, smplh/male/model.npz and basicModel_m_lbs_10_207_0_v1.0.0.pkl."""
    found: dict[tuple[str, str], Path] = {}
    for file in (
        file for end in ("pkl", "npz") for depth in range(3) for file in inputs.glob(folder, "*/" * depth + f"*.{end}")
    ):
        name = "/".join((folder.absolute().name, *file.relative_to(folder).parts)).lower()
        kinds, genders = (
            re.findall(r"smpl[-_+]?([hx])(?![a-z])|smpl|basicmodel", name),
            re.findall(r"female|male|neutral|_[fm]_", name),
        )
        if kinds and genders:
            own = {"_f_": "female", "_m_": "male"}.get(genders[-1], genders[-1])
            found[f"SMPL-{kinds[-1].upper()}".rstrip("-"), own] = file
    for wanted in [family] if family else FAMILIES:
        if (wanted, gender) in found:
            return found[wanted, gender]
    others = f"only {listed(map(' '.join, found))}" if found else "nor any other"
    raise ValueError(f"it has no {gender} {family or 'SMPL'} model, {others}; give the file itself to use another")


def _plain(value: Any) -> np.ndarray:
    if not isinstance(value, Record):
        return np.asarray(value)
    if "x" in value:  # chumpy's array
        return _plain(value["x"])
    if "idxs" in value:  # and a selection from one
        return _plain(value["a"]).ravel()[value["idxs"]].reshape(value.get("preferred_shape") or -1)
    shape = tuple(map(int, value.get("_shape") or value["shape"]))
    limits.check("entries of a sparse matrix", shape[0] * shape[1], 100 * _MOST_VERTICES)
    if "indptr" not in value:
        places = value.get("coords") or (value["row"], value["col"])
    else:  # It is compressed along its rows or its columns, and a regressor is never square.
        spans = np.searchsorted(value["indptr"], np.arange(len(value["indices"])), side="right") - 1
        places = (spans, value["indices"]) if len(value["indptr"]) == shape[0] + 1 else (value["indices"], spans)
    dense = np.zeros(shape)
    np.add.at(dense, tuple(places), value["data"])
    return dense


def _checked(archive: Archive) -> BodyModel:
    def array(key: str, *shape: int | None) -> Any:
        if key not in archive.keys:
            raise ValueError(
                f"it is not a body model of the SMPL family, since it has no {key!r}; {archive.contents()}"
            )
        values = archive.numbers(key)
        if values.ndim != len(shape) or any(
            size not in (None, found) for size, found in zip(shape, values.shape, strict=True)
        ):
            wanted = ", ".join("any" if size is None else str(size) for size in shape)
            raise ValueError(f"{key!r} must have the shape ({wanted}), not {values.shape}")
        return values

    template, tree = array("v_template", None, 3), array("kintree_table", 2, None)
    count, joints = len(template), tree.shape[1]
    limits.check("vertices", count, _MOST_VERTICES)
    if (family := next((name for name, own in FAMILIES.items() if len(own) == joints), None)) is None:
        raise ValueError(f"it has {joints} joints, where SMPL has 24, SMPL-H 52 and SMPL-X 55")
    parents = [-1, *map(int, tree[0, 1:])]
    if not all(0 <= parent < joint for joint, parent in enumerate(parents) if joint):
        raise ValueError("in 'kintree_table', each joint's parent must come before it")
    blends = array("shapedirs", count, 3, None)
    # SMPL-X's expressions follow its 300 shapes, or its 10 in the first release.
    shapes = blends.shape[2] if family != "SMPL-X" else 300 if blends.shape[2] > 300 else 10
    hands = {
        hand: (array(f"hands_mean{side}", 45), array(f"hands_components{side}", None, 45))
        for side, hand in (("l", LEFT_HAND), ("r", RIGHT_HAND))
        if f"hands_components{side}" in archive.keys
    }
    return BodyModel(
        family,
        template,
        array("f", None, 3),
        parents,
        array("J_regressor", joints, count),
        array("weights", count, joints),
        blends[..., :shapes],
        blends[..., shapes:],
        array("posedirs", count, 3, 9 * (joints - 1)),
        hands,
    )
