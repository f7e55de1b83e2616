"""Structs, the stages that take them, and the pool that runs those."""

import gc
import threading
import weakref

import numpy as np
import pytest

from marey.jit import thread_pool as pool
from marey.jit.stages import Stage, call
from marey.jit.structs import Struct, aligned, array, integer, single, struct, structs
from marey.jit.thread_pool import ThreadPool


class Term(Struct):
    value = single()


class Task(Struct):
    measure = integer()
    terms = structs(Term)
    visits = array(np.int64)
    results = array(np.float32)


class Worker(Struct):
    task = struct(Task)
    done = integer()


@Stage
def measure(task: Task, index: int) -> int:
    return 10 * index + task.results.size


@Stage
def visit(worker: Worker, index: int) -> None:
    task = worker.task
    task.visits[index] += 1
    task.results[index] = call(task.measure, task, index) * task.terms[index % 2].value
    worker.done += 1


@Stage
def fail(worker: Worker, index: int) -> None:
    if index == 7:
        raise IndexError


def gang(threads, jobs):
    terms = [Term(value=0.5), Term(value=-2)]
    task = Task(measure=measure, terms=terms, visits=np.zeros(jobs, np.int64), results=np.zeros(jobs, np.float32))
    workers = [Worker(task=task) for _ in range(threads)]
    return ThreadPool(workers), task, workers


@pytest.mark.parametrize("jobs", [0, 1, 3, 1000])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_job_is_done_once(threads, jobs, monkeypatch):
    monkeypatch.setattr(pool, "allowed_cores", lambda: threads)
    team, task, workers = gang(threads, jobs)
    for _ in range(100):
        team.run(visit, jobs)
    assert (task.visits == 100).all()
    assert (task.results == (10 * np.arange(jobs) + jobs) * np.resize([0.5, -2], jobs)).all()
    assert sum(worker.words[Worker.done.word] for worker in workers) == 100 * jobs


def test_a_failed_job_raises_and_the_pool_goes_on():
    team, task, _ = gang(3, 20)
    with pytest.raises(IndexError):
        team.run(fail, 20)
    team.run(visit, 20)
    assert (task.visits == 1).all()


def test_a_pool_does_without_threads_that_cannot_start(monkeypatch):
    def refuse(job):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(pool, "start", refuse)
    team, task, _ = gang(3, 20)
    team.run(visit, 20)
    assert (task.visits == 1).all()


def test_no_more_members_work_than_there_are_cores(monkeypatch):
    for cores in 1, 3:
        started = []
        monkeypatch.setattr(pool, "start", started.append)
        monkeypatch.setattr(pool, "allowed_cores", lambda cores=cores: cores)
        team, task, _ = gang(32, 100)
        team.run(visit, 100)
        assert len(started) == cores - 1
        assert (task.visits == 1).all()


def test_short_lived_pools_share_their_threads():
    before = threading.active_count()
    for _ in range(300):
        gang(2, 4)[0].run(visit, 4)
    assert threading.active_count() < before + 100


def test_a_struct_keeps_an_array_until_the_field_is_deleted():
    task = Task(visits=np.zeros(3, np.int64))
    held = weakref.ref(task.visits)
    gc.collect()
    assert held() is not None
    del task.visits
    assert held() is None


@pytest.mark.parametrize("wrong", [np.zeros(4, np.int32), np.zeros(4, np.int64)[::2]])
def test_a_struct_refuses_an_array_of_another_layout(wrong):
    with pytest.raises(TypeError, match="visits"):
        Task(visits=wrong)


def test_aligned_arrays_start_on_a_cache_line():
    for size in range(1, 40):
        made = aligned(size, np.int16)
        assert (made.ctypes.data % 64, made.size) == (0, size)
