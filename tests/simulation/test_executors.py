"""A seed gives the same study wherever its replicates are fitted."""

import multiprocessing
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import markovlik as mk

TYPED = mk.models.custom("rest, a; a*exp(-b), rest", {"a": (0, 1), "b": (-1, 1)})


def studies(executor=None):
    """Each is of several chunks."""
    shares = []
    study = mk.study(TYPED, [0.2, 0.3], 300, 2100, rng=1, methods=["QL"], executor=executor)
    sweep = mk.sweep(
        mk.models.two_state(),
        [0.2, 0.3],
        [30, 90],
        2100,
        rng=1,
        methods=["ML"],
        executor=executor,
        progress=shares.append,
    )
    assert shares == sorted(shares) and shares[-1] == pytest.approx(1)
    return study.estimates, study.table, sweep.table


@pytest.fixture(scope="module")
def on_one_core():
    return studies()


@pytest.fixture(params=["threads", "processes", "dask"])
def executor(request, tmp_path):
    if request.param == "threads":
        with ThreadPoolExecutor(2) as pool:
            yield pool
    elif request.param == "processes":
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            yield pool
    else:
        local = {
            "host": "127.0.0.1",
            "dashboard_address": "127.0.0.1:0",
            "local_directory": tmp_path,
        }
        with (
            LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
            Client(cluster) as client,
        ):
            yield client.get_executor()


def test_a_seed_gives_the_same_numbers_on_any_executor(executor, on_one_core):
    for found, expected in zip(studies(executor), on_one_core, strict=True):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def test_the_work_is_shared_out_and_a_failure_cancels_the_rest():
    class Failing(ThreadPoolExecutor):
        def submit(self, *arguments):
            futures.append(Future())
            if len(futures) == 1:
                futures[0].set_exception(MemoryError())
            return futures[-1]

    futures = []
    with Failing() as pool, pytest.raises(MemoryError):
        mk.study(TYPED, [0.2, 0.3], 300, 5000, executor=pool)
    assert len(futures) > 2 and all(future.cancelled() for future in futures[1:])


def test_a_number_of_cores_is_no_executor():
    with pytest.raises(mk.MarkovlikError, match="ProcessPoolExecutor"):
        mk.study(TYPED, [0.2, 0.3], 300, executor=4)
