"""Ten models on every CPU peer: latency, time to the first output and peak memory, as Markdown.

`bench/run suite` starts this. Each model's details go to standard error as they come.
"""

import argparse
import os
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

import catalog
import chart
import compare
import report
from footprint import Footprint, measure_footprints
from roster import OPENERS

TITLES = {
    "resnet50": "ResNet-50",
    "mobilenetv2": "MobileNetV2",
    "mobilenetv3": "MobileNetV3",
    "ultraface": "UltraFace",
    "ppocr-rec": "PP-OCR recogniser",
    "roberta": "RoBERTa",
    "minilm": "MiniLM",
    "vit": "ViT",
    "gpt2-decode": "GPT-2 decoding",
    "silero": "Silero VAD",
}
ENGINES = {
    "tenon": "Tenon",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "mnn": "MNN",
    "ncnn": "ncnn",
}
ABSENT = "n/a"


@dataclass(frozen=True)
class Row:
    title: str
    by_threads: dict[int, report.Comparison]
    footprints: dict[str, Footprint]

    def speed(self, threads: int) -> tuple[float, str]:
        """Tenon's paired speed against the peer that leaves it the least, and that peer."""
        ratios = self.by_threads[threads].tenon_speed
        return min((ratios[peer].median, ENGINES[peer]) for peer in ENGINES if peer in ratios)


def figure(value: float | None) -> str:
    if value is None:
        return ABSENT
    return f"{value:.3g}" if value < 999 else f"{value:,.0f}"


def table(heads: list[str], rows: list[list[str]]) -> str:
    lines = [heads, ["---", *["--:"] * (len(heads) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latency_table(rows: list[Row], threads: int) -> str:
    lines = []
    for row in rows:
        times = {each.engine: each.median_ms for each in row.by_threads[threads].engines}
        cells = [figure(times.get(engine)) for engine in ENGINES]
        lines.append([row.title, *cells, f"{row.speed(threads)[0]:.2f}"])
    mean = statistics.geometric_mean(row.speed(threads)[0] for row in rows)
    lines.append(["Geometric mean", *[""] * len(ENGINES), f"**{mean:.2f}**"])
    return table([f"Threads: {threads}; ms", *ENGINES.values(), "Against the fastest"], lines)


def footprint_table(rows: list[Row]) -> str:
    def cell(footprint: Footprint | None) -> str:
        if footprint is None:
            return ABSENT
        return f"{figure(footprint.first_output_ms)} / {figure(footprint.peak_mb)}"

    lines = [[row.title, *(cell(row.footprints.get(name)) for name in ENGINES)] for row in rows]
    return table(["First output, ms / peak memory, MB", *ENGINES.values()], lines)


def measure_row(name: str, arguments: argparse.Namespace) -> Row | None:
    model = catalog.resolve(name)
    by_threads = {}
    for threads in arguments.threads:
        by_threads[threads] = comparison = compare.compare(model, threads, arguments)
        print(report.format_comparison(comparison), file=sys.stderr, flush=True)
        if not comparison.tenon_speed:
            return None
    able = [x.engine for x in comparison.engines if x.engine in OPENERS and not x.failure]
    job = compare.make_job(model, arguments.threads[0], arguments)
    footprints = measure_footprints(able, job, arguments.starts) if arguments.starts else {}
    return Row(TITLES.get(name, model.name), by_threads, footprints)


def main() -> int:
    parser = compare.make_parser("bench/run suite", __doc__)
    add = parser.add_argument
    add("--starts", type=int, default=3, metavar="N", help="new processes for each footprint")
    add("--avx2", action="store_true", help="keep Tenon and OpenVINO to AVX2; no other peer can be")
    add("--chart", type=Path, metavar="FILE.svg")
    arguments = compare.parse_arguments(parser)
    if arguments.avx2:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
        arguments.options = [*(arguments.options or []), ("x86_cpu.isa", "avx2")]

    rows, missing = [], []
    for name in arguments.models or TITLES:
        try:
            row = measure_row(name, arguments)
        except catalog.CatalogError as error:
            print(f"error: {error}", file=sys.stderr)
            row = None
        if row is None:
            missing.append(name)
        else:
            rows.append(row)
    print(f"{report.describe_machine()}\n")
    for threads in arguments.threads if rows else []:
        print(latency_table(rows, threads))
    if arguments.starts:
        print(footprint_table(rows))
    if arguments.chart:
        speeds = {row.title: {n: row.speed(n) for n in arguments.threads} for row in rows}
        arguments.chart.write_text(chart.draw(speeds))
    if missing:
        print(f"Not compared, and not in the means: {', '.join(missing)}")
    return 1 if missing else 0


if __name__ == "__main__":
    sys.exit(main())
