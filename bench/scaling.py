"""How Tenon's time follows threads, batch size and company, and what an idle session costs.

`bench/run scaling` starts this. Every figure is a ratio of rounds that alternate.
"""

import argparse
import ctypes
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

import catalog
from compare import sample_inputs
from engines import Engine, Job, TenonSettings, open_tenon
from report import describe_machine, format_ratio
from timing import Contender, Measurement, Ratio, measure, speed_ratio

BATCH = 10
FMA_ROUNDS = 20_000_000
ROUND_SECONDS = 0.2


def open_fma_loop(job: Job) -> Engine:
    loop = ctypes.CDLL(str(job.tenon.build / "bench" / "libfma_loop.so")).run_fma_loop
    loop.argtypes, loop.restype = (ctypes.c_uint64, ctypes.c_uint32), None
    return Engine(lambda _: loop(FMA_ROUNDS, job.threads) or [], "")


def time_all(contenders: list[Contender], rounds: int) -> list[Measurement]:
    results = list(measure(contenders, rounds, ROUND_SECONDS, tolerance=None).values())
    for result in results:
        if result.failure:
            raise SystemExit(f"error: {result.engine}: {result.failure}")
    return results


def report_threads(name: str, job: Job, rounds: int) -> None:
    contenders = [
        Contender(f"{opener.__name__} {threads}", opener, replace(job, threads=threads))
        for opener in (open_tenon, open_fma_loop)
        for threads in (1, job.threads)
    ]
    one, many, loop_one, loop_many = time_all(contenders, rounds)
    gain, bound = speed_ratio(many, one), speed_ratio(loop_many, loop_one)
    print(
        f"{name}: {job.threads} threads give {format_ratio(gain)}, and to the FMA loop "
        f"{format_ratio(bound)}: {gain.median / bound.median:.0%} of that"
    )


def report_batch(name: str, job: Job, rounds: int) -> None:
    model = onnx.load(job.model)
    del model.graph.value_info[:]
    for port in [*model.graph.input, *model.graph.output]:
        port.type.tensor_type.shape.dim[0].dim_param = "batch"
    inputs = [np.repeat(array, BATCH, axis=0) for array in job.inputs]
    with tempfile.TemporaryDirectory() as folder:
        job = replace(job, model=Path(folder) / "model.onnx")
        onnx.save(model, job.model)
        jobs = {"one": job, "batch": replace(job, inputs=inputs)}
        one, batch = time_all([Contender(x, open_tenon, jobs[x]) for x in jobs], rounds)
    cost = format_ratio(speed_ratio(one, batch))
    print(f"{name}: batch {BATCH} costs {cost} batch 1; threads: {job.threads}")


def report_company(jobs: dict[str, Job], rounds: int) -> None:
    engines = [(open_tenon(job), job.inputs) for job in jobs.values()]

    def seconds(group: list[tuple[Engine, list[catalog.Array]]]) -> float:
        times = []
        for _ in range(4):
            start = time.perf_counter()
            for engine, inputs in group:
                engine.run(inputs)
            times.append(time.perf_counter() - start)
        return statistics.median(times[1:])

    ratios = [seconds(engines) / sum(seconds([one]) for one in engines) for _ in range(rounds)]
    ratio = format_ratio(Ratio(*map(float, np.percentile(ratios, [50, 25, 75]))))
    print(f"{', '.join(jobs)} in turn take {ratio} the sum of their times alone")

    time.sleep(0.1)
    before = time.process_time()
    time.sleep(2)
    print(f"Idle for 2 s, their sessions use {1000 * (time.process_time() - before):.2f} ms of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run scaling", description=__doc__)
    parser.add_argument("models", nargs="*", default=["resnet50", "roberta"])
    parser.add_argument("--company", nargs="+", default=catalog.TIMED_NAMES, metavar="MODEL")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--build", type=Path, default=catalog.ROOT / "build")
    options = parser.parse_args()

    def job_for(name: str) -> Job:
        model = catalog.resolve(name)
        return Job(model.path, options.threads, sample_inputs(model), TenonSettings(options.build))

    print(f"{describe_machine()}\nMedians of {options.rounds} rounds, with quartiles.\n")
    for name in options.models:
        report_threads(name, job_for(name), options.rounds)
        report_batch(name, job_for(name), max(3, options.rounds // 2))
    report_company({name: job_for(name) for name in options.company}, options.rounds)


if __name__ == "__main__":
    main()
