import collections
import io
import os
import pickle
import random

import joblib
import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_equal

from marey.formats.pickles import Record, unpickle

GRID = np.arange(24.0).reshape(2, 3, 4)
PLAIN = {
    "arrays": [GRID, np.asfortranarray(GRID), GRID.transpose(1, 0, 2), GRID.astype(">i2"), GRID > 3, GRID[:0]],
    "again": GRID,
    "names": np.array(["hip", "knée"]),
    "objects": np.array([None, "a", [1, 2]], object),
    "scalars": (np.float32(1.5), np.int64(30), np.str_("a"), 2**70, b"\xff", None, {1, 2}),
    "mappings": [collections.OrderedDict(a=1), collections.defaultdict(list, a=[1])],
}


def dumped(value, **options):
    joblib.dump(value, stream := io.BytesIO(), **options)
    return stream.getvalue()


@pytest.mark.parametrize("protocol", range(6))
def test_plain_data_comes_back_as_it_was(protocol):
    assert_equal(unpickle(pickle.dumps(PLAIN, protocol)), PLAIN)


@pytest.mark.parametrize("compress", [0, 3, "gzip", "bz2", "xz", "lzma"])
def test_joblibs_files_come_back_as_they_were(compress):
    assert_equal(unpickle(dumped(PLAIN, compress=compress)), PLAIN)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_class_that_the_caller_names_loads_as_its_attributes(protocol):
    matrix = scipy.sparse.csc_matrix(np.diag([1.0, 2.0]))
    data, name = pickle.dumps(matrix, protocol), f"{type(matrix).__module__}.csc_matrix"
    record = unpickle(data, records=[name])
    assert type(record) is Record
    assert_equal(record["data"], [1, 2])
    with pytest.raises(ValueError, match="csc_matrix"):
        unpickle(data)


class Call:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


@pytest.mark.parametrize("dump", [pickle.dumps, dumped, lambda call: dumped(np.array([call]))])
def test_nothing_that_a_file_names_is_called(tmp_path, dump):
    with pytest.raises(ValueError, match=r"mkdir.*can run code"):
        unpickle(dump(Call(os.mkdir, (str(tmp_path / "made"),))))
    assert not (tmp_path / "made").exists()


def test_bytes_never_become_objects():
    rebuild, arguments, _ = GRID.__reduce__()
    for call in (
        Call(np.ndarray, ((1,), np.dtype("O"), bytes(8))),
        Call(rebuild, arguments, (1, (5,), np.dtype("O"), False, [1])),
    ):
        with pytest.raises(ValueError, match="damaged"):
            unpickle(pickle.dumps(call))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_damaged_files_load_or_raise_a_value_error():
    rng, refused = random.Random(0), 0
    for data in [pickle.dumps(PLAIN, 5), dumped(PLAIN)] * 150:
        at = rng.randrange(len(data))
        try:
            unpickle(data[:at] + rng.randbytes(1) + data[at + 1 :])
        except ValueError:
            refused += 1
    assert 0 < refused < 300
