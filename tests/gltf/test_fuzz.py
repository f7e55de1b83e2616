"""Damaged files give a model that can be posed and drawn, or a `LoadError` with a cause.

MAREY_CHECKED=1 checks the kernels' bounds.
"""

import copy
import random
import warnings

import numpy as np
import pytest
from fuzzing import CASES, SEED
from gltf.building import Builder, everything
from gltf.test_compression import STREAMS, decode, draco_part, meshopt_view, stream_of

import marey

VALUES = [None, True, "", "VEC3", [], {}, [0], [{}], -1, 0, 1, 2, 3, 5121, 5126, 2**31, 10**30, 0.5, 1e-300, 1e300]


def places(tree):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield tree, key
        if isinstance(value, dict | list):
            yield from places(value)


def scramble(data, chance):
    for _ in range(chance.randint(1, 6)):
        data[chance.randrange(len(data))] = chance.choice([0, 0x7F, 0x80, 0xFF, chance.randrange(256)])


def damage_fields(file, chance):
    for tree, key in chance.sample(list(places(file.json)), chance.randint(1, 3)):
        is_near = type(tree[key]) is int and chance.random() < 0.5
        tree[key] = tree[key] + chance.choice([-4, -1, 1, 4]) if is_near else copy.deepcopy(chance.choice(VALUES))
    return file.glb()


def damage_data(file, chance):
    scramble(file.data, chance)
    return file.glb()


def damage_anything(file, chance):
    data = bytearray(file.glb())
    scramble(data, chance)
    return bytes(data)


@pytest.mark.parametrize("damage", [damage_fields, damage_data, damage_anything])
def test_damaged_files(tmp_path, damage):
    sound = Builder(tmp_path)
    everything(sound)
    draco_part(sound)
    sound.part(sound.layout(12, 3, bufferView=meshopt_view(sound, STREAMS["exponential"])))
    sound.json["scenes"][0]["nodes"] += [5, 6]
    assert sound.load().triangle_count == 16
    for case in range(CASES):
        file = copy.deepcopy(sound)
        contents = damage(file, random.Random(f"{SEED} {case}"))
        with warnings.catch_warnings():
            warnings.simplefilter("error", RuntimeWarning)
            warnings.simplefilter("ignore", UserWarning)
            try:
                model = file.load(contents)
            except marey.LoadError as error:
                assert "it is malformed" not in str(error), f"case {case}"
                continue
        try:
            for clip in model.clips:
                model.pose(clip, 0.4)
            with np.errstate(over="ignore", invalid="ignore"):
                assert marey.render(model, size=(24, 16)).rgb.shape == (16, 24, 3)
        except ValueError as error:
            assert "finite" in str(error) or "too far" in str(error), f"case {case}"


def test_damaged_meshopt_streams():
    chance = random.Random(SEED)
    for _ in range(4 * CASES):
        case = chance.choice(list(STREAMS.values()))
        stream = stream_of(case).copy()
        scramble(stream, chance)
        stream.flags.writeable = False
        try:
            assert len(decode(case, stream)) == case["count"] * case["stride"]
        except ValueError as error:
            assert "damaged" in str(error) or "no known version" in str(error)
