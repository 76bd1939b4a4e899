"""Runs an engine in a process of its own, which is stopped whenever it has nothing to do.

Engines keep their threads spinning between runs. Stopping the process lets each keep that setting
without taking time from the engine that is being measured.
"""

import ctypes
import gc
import multiprocessing
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Self

import numpy as np

from catalog import Array
from cores import cores_for
from engines import Engine, Job, Opener

PR_SET_PDEATHSIG = 1

WARM_UP_SECONDS = 0.02
FEWEST_TIMED_RUNS = 2


class EngineError(Exception):
    """An engine that is missing, refuses a model or crashes."""


def time_runs(engine: Engine, inputs: list[Array], seconds: float, fewest: int) -> list[float]:
    """Runs for about `seconds`, and returns each run's time in milliseconds."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < fewest or time.perf_counter() < deadline:
        start = time.perf_counter()
        engine.run(inputs)
        times.append((time.perf_counter() - start) * 1000)
    return times


def serve(connection: Connection, opener: Opener, job: Job) -> None:
    """The worker's side. A request is inputs to run, or a number of seconds to time."""
    # A stopped process would otherwise outlive a parent that is killed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Standard output is reserved for the report.
    os.dup2(2, 1)
    # Otherwise one engine might be timed on a big core, and another on a little one.
    os.sched_setaffinity(0, cores_for(job.threads))
    try:
        engine = opener(job)
        gc.disable()
        connection.send((engine.version, engine.detail))
        while True:
            request = connection.recv()
            if isinstance(request, list):
                connection.send([np.array(output) for output in engine.run(request)])
            else:
                time_runs(engine, job.inputs, WARM_UP_SECONDS, fewest=1)
                connection.send(time_runs(engine, job.inputs, request, FEWEST_TIMED_RUNS))
    except ImportError as error:
        connection.send(EngineError(f"not installed ({error})"))
    except Exception as error:
        connection.send(EngineError(" ".join(str(error).split()) or type(error).__name__))


class Worker:
    """The driver's side. Every method raises EngineError if the engine fails."""

    def __init__(self, opener: Opener, job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        self._connection, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(theirs, opener, job), daemon=True)
        self._process.start()
        theirs.close()
        assert self._process.pid is not None
        self.pid = self._process.pid
        self.version, self.detail = self._receive()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def outputs(self, inputs: list[Array]) -> list[Array]:
        return list(self._ask(inputs))

    def time_round(self, seconds: float) -> list[float]:
        """Warms up untimed, then returns the times of whole runs in milliseconds."""
        return list(self._ask(seconds))

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._connection.close()

    def _ask(self, request: list[Array] | float) -> Any:
        os.kill(self.pid, signal.SIGCONT)
        # If the engine has died meanwhile, receiving says how.
        with suppress(ConnectionError):
            self._connection.send(request)
        return self._receive()

    def _receive(self) -> Any:
        try:
            reply = self._connection.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            status = self._process.exitcode or 0
            cause = signal.Signals(-status).name if status < 0 else f"status {status}"
            reply = EngineError(f"crashed with {cause}")
        if isinstance(reply, EngineError):
            self.close()
            raise reply
        os.kill(self.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return reply
