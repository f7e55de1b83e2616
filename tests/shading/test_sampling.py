"""Textures, against plain filters in NumPy."""

from itertools import pairwise

import numpy as np
import pytest
from contract.props import assert_levels, levels, linear

import marey
from marey.drawlist.mipmaps import mipmaps
from marey.jit.lanes import WIDTH, iota
from marey.jit.memory import load_many, store
from marey.jit.stages import Stage
from marey.jit.structs import Struct, array, struct
from marey.jit.thread_pool import ThreadPool
from marey.shading.textures import Sampler, level_of_detail, sample, sampler_of

PADDING = {"repeat": "wrap", "clamp": "edge", "mirror": "symmetric"}


class Query(Struct):
    sampler = struct(Sampler)
    given, result = array(np.float32), array(np.float32)


def ask(stage, columns, **fields):
    """Run a stage on seven columns of 16 numbers, and give the five that it may write."""
    query = Query(given=np.array(columns, np.float32), result=np.zeros((5, WIDTH), np.float32), **fields)
    ThreadPool([query]).run(stage, 1)
    return query.result


@Stage
def look_up(query: Query, _: int):
    x = load_many(query.given, 0, 7)
    store(
        query.result, 0, (*sample(query.sampler, x[0], x[1], x[2], iota() >= 0), level_of_detail(query.sampler, x[3:7]))
    )


def bilinear(image, u, v, wrap):
    height, width, _ = image.shape
    padded = np.pad(image, ((3 * height,) * 2, (3 * width,) * 2, (0, 0)), PADDING[wrap])
    (column, right), (row, down) = np.divmod((u + 3) * width - 0.5, 1), np.divmod((v + 3) * height - 0.5, 1)
    return sum(
        padded[row.astype(int) + y, column.astype(int) + x] * (abs(1 - x - right) * abs(1 - y - down))[:, None]
        for y, x in np.ndindex(2, 2)
    )


@pytest.mark.parametrize("wrap", PADDING)
@pytest.mark.parametrize("srgb", [False, True])
@pytest.mark.parametrize("alpha", [False, True])
def test_a_look_up_filters_linear_values(wrap, srgb, alpha):
    chance = np.random.default_rng(0)
    image = (256 * chance.random((12, 21, 4)) ** 2).astype(np.uint8)
    sampler = sampler_of(marey.Texture(image, wrap=wrap), srgb=srgb, alpha=alpha)
    pyramid = [pixels / 255 for pixels in mipmaps(image, srgb=srgb, alpha=alpha)]
    for level in pyramid if srgb else ():
        level[..., :3] = linear(255 * level[..., :3])
    for _ in range(20):
        (u, v), level = chance.uniform(-2, 2, (2, WIDTH)), chance.uniform(-1, 5, WIDTH)
        steps = chance.normal(size=(4, WIDTH)) * 10 ** chance.uniform(-2, 0, WIDTH)
        *found, found_alpha, found_level = ask(look_up, [u, v, level, *steps], sampler=sampler)

        weights = np.clip(1.5 - 2 * abs(level.clip(0, 4) - np.arange(5)[:, None]), 0, 1)
        expected = sum(bilinear(each, u, v, wrap) * weights[number, :, None] for number, each in enumerate(pyramid)).T
        shown = levels if srgb else lambda values: 255 * np.asarray(values)
        assert_levels(shown(found), shown(expected[:3]), 0.2 if srgb else 0.01)
        assert_levels(found_alpha, expected[3] if alpha else 1, 1e-4)
        longest = np.hypot(21 * steps[0::2], 12 * steps[1::2]).max(axis=0)
        assert_levels(found_level, np.log2(longest).clip(0, 4), 0.05)


def test_every_byte_survives_being_a_texel():
    sampler = sampler_of(marey.Texture(np.arange(256, dtype=np.uint8)[None]), srgb=True, alpha=False)
    for values in np.arange(256).reshape(-1, WIDTH):
        assert_levels(levels(ask(look_up, [(values + 0.5) / 256, *[0 * values] * 6], sampler=sampler)[0]), values, 0.2)


@pytest.mark.parametrize("shape", [(8, 8), (5, 7), (1, 9), (3, 2), (13, 1)], ids=str)
@pytest.mark.parametrize("alpha", [False, True])
def test_each_mip_level_is_the_mean_over_its_texels_areas(shape, alpha):
    image = np.random.default_rng(0).integers(256, size=(*shape, 4), dtype=np.uint8)
    pyramid = list(mipmaps(image, srgb=True, alpha=alpha))
    assert pyramid[-1].shape == (1, 1, 4)
    for fine, coarse in pairwise(pyramid):
        (height, width, _), (rows, columns, _) = fine.shape, coarse.shape
        areas = fine.repeat(rows, axis=0).repeat(columns, axis=1).reshape(rows, height, columns, width, 4)
        weights = areas[..., 3:] + 0.01 if alpha else np.ones_like(areas[..., 3:])
        light = (linear(areas[..., :3]) * weights).sum(axis=(1, 3)) / weights.sum(axis=(1, 3))
        assert_levels(coarse[..., :3], levels(light), 0.6)
        assert_levels(coarse[..., 3], areas[..., 3].mean(axis=(1, 3)), 0.5)
