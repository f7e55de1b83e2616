"""For the tests that drive a real window or browser. MAREY_REQUIRE_ALL=1 makes a missing tool a failure, not a skip."""

import os
import shutil
import subprocess
import time
from importlib.util import find_spec

import pytest

PATIENCE = 180
"""Seconds. Only a failure, or a first compilation on a busy machine, comes near it."""


@pytest.fixture(scope="session")
def lacking():
    return pytest.fail if os.environ.get("MAREY_REQUIRE_ALL") == "1" else pytest.skip


@pytest.fixture(scope="session")
def require(lacking):
    def check(*, programs=(), modules=()):
        missing = [name for name in programs if not shutil.which(name)]
        if missing := missing + [name for name in modules if not find_spec(name)]:
            lacking(f"not installed: {', '.join(missing)}")

    return check


@pytest.fixture(scope="session")
def until():
    def wait(condition, what):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(0.03)
        return result

    return wait


@pytest.fixture
def start():
    """Start a process that ends with the test."""
    yield from _starter()


@pytest.fixture(scope="module")
def start_for_module():
    yield from _starter()


def _starter():
    processes = []

    def begin(*command, **options):
        processes.append(subprocess.Popen(command, text=True, **options))
        return processes[-1]

    yield begin
    for process in reversed(processes):
        process.terminate()
        try:
            process.communicate(timeout=20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
