"""Times Tenon beside other engines, after checking that their outputs agree.

bench/run starts this after installing what it needs. With NumPy, ONNX Runtime, a build of Tenon
and ready model files it also runs by itself, with no network. The status is 1 if Tenon fails on a
model or disagrees with ONNX Runtime. With no MODEL it takes resnet50, mobilenetv2 and roberta, or
with --check all that it can export.
"""

import argparse
import json
import math
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import catalog
import report
from agreement import FP16_TOLERANCE, TOLERANCE, Agreement, check_model
from catalog import Array, CatalogError, ModelFile
from cores import cores_for
from engines import Job, TenonSettings, import_onnxruntime
from roster import OPENERS
from timing import Contender, measure, speed_ratio

CONTROL = "control"
OTHER_BUILD = "other-build"
FLOAT = "tenon-fp32"
# A peer with rougher functions is still a peer.
PEERS_LEEWAY = 100


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def thread_counts(text: str) -> list[int]:
    return [positive(part) for part in text.split(",")]


def engine_names(text: str) -> list[str]:
    if unknown := set(text.split(",")) - set(OPENERS):
        raise argparse.ArgumentTypeError(f"{unknown.pop()} is none of {', '.join(OPENERS)}")
    return text.split(",")


def plugin_option(text: str) -> tuple[str, str]:
    key, value = text.split("=", 1)
    return key, value


def make_parser(program: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        metavar="MODEL",
        help=f"an ONNX file with input_K.npy beside it, or one of {', '.join(catalog.KNOWN_NAMES)}",
    )
    add("--engines", type=engine_names, default=list(OPENERS), metavar="LIST", help="default: all")
    add("--threads", type=thread_counts, default=[1, 2], metavar="LIST", help="default: 1,2")
    add("--rounds", type=positive, default=21, metavar="N", help="default: 21")
    add("--round-ms", type=positive, default=100, metavar="MS", help="timed part; default: 100")
    add("--no-control", action="store_true", help="leave out the second copy of the first engine")
    add("--quick", action="store_true", help="Tenon and ONNX Runtime alone, 7 rounds, no control")
    add("--tolerance", type=float, default=TOLERANCE, help="relative L2; 1e-4, or 1e-2 in fp16")

    add = parser.add_argument_group("Tenon").add_argument
    add("--build", type=Path, default=catalog.ROOT / "build", metavar="DIR", help="use it as it is")
    add("--other-build", type=Path, metavar="DIR", help="also time this build, to judge a change")
    add("--backend", default="cpu", metavar="LIST")
    add("--precision", choices=["auto", "fp32", "fp16"], default="auto", help="fp16: OpenVINO too")
    add("--strict", action="store_true", help="fail unless every node runs on those backends")
    add("-O", dest="options", type=plugin_option, action="append", metavar="PLUGIN.KEY=VALUE")
    return parser


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    if parser.parse_args().quick:
        parser.set_defaults(engines=["tenon", "onnxruntime"], rounds=7, no_control=True)
    if parser.parse_args().precision == "fp16":
        parser.set_defaults(tolerance=FP16_TOLERANCE)
    return parser.parse_args()


def sample_inputs(model: ModelFile) -> list[Array]:
    """The inputs beside the model, or else seeded noise if its inputs are floats of fixed size."""
    if folders := model.case_folders():
        return catalog.load_inputs(folders[model.timed_case])
    remedy = f"put input_0.npy and so on beside {model.path}"
    try:
        declared = import_onnxruntime().InferenceSession(model.path).get_inputs()
    except Exception as error:
        raise CatalogError(f"ONNX Runtime cannot list the inputs ({error}); {remedy}") from error
    for tensor in declared:
        if tensor.type != "tensor(float)" or not all(isinstance(n, int) for n in tensor.shape):
            raise CatalogError(f'input "{tensor.name}" is not float32 of a fixed size; {remedy}')
    generator = np.random.default_rng(0)
    return [generator.standard_normal(tensor.shape, np.float32) for tensor in declared]


def make_job(model: ModelFile, threads: int, arguments: argparse.Namespace) -> Job:
    options = dict(arguments.options or [])
    tenon = TenonSettings(
        arguments.build, arguments.backend, arguments.strict, options, arguments.precision
    )
    return Job(model.path, threads, sample_inputs(model), tenon)


def line_up(job: Job, float_twin: Path | None, arguments: argparse.Namespace) -> list[Contender]:
    """The first is the baseline for outputs, and is the one that the control copies."""
    order = [name for name in OPENERS if name in arguments.engines]
    contenders = [Contender(x, OPENERS[x], job, 1 if x == "tenon" else PEERS_LEEWAY) for x in order]
    if float_twin:
        contenders.insert(0, Contender(FLOAT, OPENERS["tenon"], replace(job, model=float_twin)))
    if arguments.other_build:
        other = replace(job, tenon=replace(job.tenon, build=arguments.other_build))
        contenders.append(Contender(OTHER_BUILD, OPENERS["tenon"], other))
    if not arguments.no_control:
        contenders.append(replace(contenders[0], label=CONTROL))
    return contenders


def compare(model: ModelFile, threads: int, arguments: argparse.Namespace) -> report.Comparison:
    job = make_job(model, threads, arguments)
    contenders = line_up(job, model.float_twin, arguments)
    # Each engine's error on a quantized model is shown against the float one, and not judged.
    tolerance = math.inf if model.float_twin else arguments.tolerance
    results = measure(contenders, arguments.rounds, arguments.round_ms / 1000, tolerance)
    timed = {label: result for label, result in results.items() if result.failure is None}
    copy, original = timed.pop(CONTROL, None), timed.get(contenders[0].label)
    tenon = timed.pop("tenon", None)
    return report.Comparison(
        model=model.title,
        input_shapes=[list(array.shape) for array in job.inputs],
        threads=threads,
        cores=sorted(cores_for(threads)),
        engines=list(results.values()),
        tenon_speed={label: speed_ratio(tenon, timed[label]) for label in timed} if tenon else {},
        control=speed_ratio(original, copy) if original and copy else None,
    )


def results_of(
    arguments: argparse.Namespace,
) -> Iterator[tuple[Agreement | report.Comparison, str, bool]]:
    """Yields each result as it is ready, with its text and whether Tenon failed in it."""
    names = arguments.models or (catalog.ALL_NAMES if arguments.check else catalog.TIMED_NAMES)
    for model in [catalog.resolve(name) for name in names]:
        if arguments.check:
            job = make_job(model, max(arguments.threads), arguments)
            for agreement in check_model(model, job, arguments.tolerance):
                yield agreement, report.format_agreement(agreement), bool(agreement.failure)
            continue
        for threads in arguments.threads:
            comparison = compare(model, threads, arguments)
            failed = any(each.failure for each in comparison.engines if each.engine == "tenon")
            yield comparison, report.format_comparison(comparison), failed


def main() -> int:
    parser = make_parser("bench/run", __doc__)
    add = parser.add_argument
    add("--check", action="store_true", help="only check Tenon against ONNX Runtime, at all sizes")
    add("--json", action="store_true", help="print one JSON object, with every round's time")
    arguments = parse_arguments(parser)
    cores = len(os.sched_getaffinity(0))
    if max(arguments.threads) > cores:
        print(f"warning: more threads than the {cores} cores available", file=sys.stderr)
    machine = report.describe_machine()
    text = sys.stderr if arguments.json else sys.stdout
    legend = f"Medians of {arguments.rounds} rounds, with quartiles; above 1x, Tenon is faster."
    if arguments.check:
        legend = "The largest relative L2 error among Tenon's outputs, against ONNX Runtime's."
    print(f"{machine}\n{legend}\n", file=text, flush=True)

    results, status = [], 0
    try:
        for result, description, failed in results_of(arguments):
            print(description, file=text, flush=True)
            results.append(asdict(result))
            status |= failed
    except CatalogError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    if arguments.json:
        print(
            json.dumps(
                {"machine": machine, "settings": vars(arguments), "results": results}, default=str
            )
        )
    return status


if __name__ == "__main__":
    sys.exit(main())
