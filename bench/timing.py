"""Times engines against each other in many short, alternating rounds."""

import random
import statistics
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from agreement import judge, worst_relative_l2
from catalog import Array
from engines import Job, Opener
from worker import EngineError, Worker


@dataclass(frozen=True)
class Contender:
    label: str
    opener: Opener
    job: Job
    # How much further from the baseline than the tolerance it may be, and still be timed.
    leeway: float = 1


@dataclass(frozen=True)
class Ratio:
    """The median and quartiles of a ratio over the rounds."""

    median: float
    lower_quartile: float
    upper_quartile: float


@dataclass
class Measurement:
    """One engine's results. With a failure it has no times."""

    engine: str
    version: str = ""
    detail: str = ""
    failure: str | None = None
    relative_l2: float | None = None
    # The median of each round.
    rounds_ms: list[float] = field(default_factory=list)
    median_ms: float | None = None
    min_ms: float | None = None

    def add_round(self, times: list[float]) -> None:
        self.rounds_ms.append(statistics.median(times))
        self.median_ms = statistics.median(self.rounds_ms)
        self.min_ms = min(*times, self.min_ms or times[0])


def speed_ratio(subject: Measurement, other: Measurement) -> Ratio:
    """Above 1 where `subject` is faster. Rounds are paired, so that slow drift cancels."""
    ratios = np.divide(other.rounds_ms, subject.rounds_ms)
    return Ratio(*map(float, np.percentile(ratios, [50, 25, 75])))


def start_agreeing_workers(
    contenders: list[Contender],
    results: dict[str, Measurement],
    tolerance: float | None,
    stack: ExitStack,
) -> dict[str, Worker]:
    """Keeps those that run the model and, given a tolerance, agree with the first that does."""
    workers = {}
    expected: list[Array] | None = None
    for contender in contenders:
        result = results[contender.label]
        try:
            worker = stack.enter_context(Worker(contender.opener, contender.job))
            outputs = worker.outputs(contender.job.inputs)
        except EngineError as error:
            result.failure = str(error)
            continue
        result.version, result.detail = worker.version, worker.detail
        if expected is None:
            expected = outputs
        elif tolerance is not None:
            difference = worst_relative_l2(outputs, expected)
            result.relative_l2, result.failure = judge(difference, tolerance * contender.leeway)
        if result.failure is None:
            workers[contender.label] = worker
    return workers


def measure(
    contenders: list[Contender], rounds: int, round_seconds: float, tolerance: float | None
) -> dict[str, Measurement]:
    results = {contender.label: Measurement(contender.label) for contender in contenders}
    # A new order in each round, so that no engine always inherits the same neighbour's state.
    shuffler = random.Random(0)
    with ExitStack() as stack:
        workers = start_agreeing_workers(contenders, results, tolerance, stack)
        for _ in range(rounds):
            for label in shuffler.sample(list(workers), len(workers)):
                try:
                    results[label].add_round(workers[label].time_round(round_seconds))
                except EngineError as error:
                    results[label] = Measurement(label, failure=str(error))
                    del workers[label]
    return results
