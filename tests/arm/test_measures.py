"""The two measures of Arm code, on assembly whose counts and cycles are known."""

import subprocess

import numpy as np
import onnx
import pytest

import quantized
from block_counts import by_function, by_mnemonic, read_blocks
from catalog import ROOT
from counted_run import MARK
from inner_loops import hot_loops
from instruction_counts import missed_targets as missed_counts
from loop_cycles import estimate, missed_targets, models_for
from onnx_graphs import run_oracle
from qdq_graphs import Qdq


def assemble(path, functions):
    """Links a program whose addresses are its file's offsets, as in a shared library."""
    source = "".join(
        f".globl {name}\n.type {name}, %function\n{name}:\n{code}\n.size {name}, . - {name}\n"
        for name, code in functions.items()
    )
    command = ["aarch64-linux-gnu-gcc", "-march=armv8.2-a+dotprod+fp16", "-nostdlib", "-static-pie"]
    subprocess.run(
        [*command, "-x", "assembler", "-", "-o", path], input=source, text=True, check=True
    )
    return path


def loop_of(*lines):
    return "\n".join(["1:", *lines, "subs x0, x0, 1", "b.ne 1b", "ret"])


def products(form, count):
    return [form.format(index) for index in range(count)]


FP32 = "fmla v{}.4s, v30.4s, v31.s[0]"
FP16 = "fmla v{}.8h, v30.8h, v31.8h"
SDOT = "sdot v{}.4s, v30.16b, v31.16b"


def test_only_what_runs_between_the_last_two_marks_is_counted(build_dir, tmp_path):
    program = assemble(
        tmp_path / "program",
        {
            "mark": f"ldr x0, ={MARK}\nmov x8, 57\nsvc 0\nret",
            "work": loop_of(*products(SDOT, 3)),
            "_start": "mov x0, 77\nbl work\nbl mark\nmov x0, 1000\nbl work\nbl mark\n"
            "mov x0, 5\nbl work\nmov x8, 93\nsvc 0",
        },
    )
    plugin = f"{build_dir}/bench/libblock_counter.so,output={tmp_path}/blocks"
    subprocess.run([ROOT / "scripts/emulate", "--plugin", plugin, program], check=True)
    blocks = read_blocks(tmp_path / "blocks")

    assert by_function(blocks) == {"work": 5001, "mark": 4, "_start": 3}
    assert by_mnemonic(blocks).most_common(1) == [("sdot", 3000)]


def test_a_loop_is_bound_by_two_pipes_or_by_its_latency(tmp_path):
    outer = ["2:", *products(FP32, 30), "3:", *products(FP32, 16), "cbnz x1, 3b", "cbnz x2, 2b"]
    functions = {
        "gemm_wide": "\n".join([*outer, "ret"]),
        "gemm_chained": loop_of(*[FP32.format(0)] * 4),
        "_start": loop_of(*products(FP32, 20)),
    }
    wide, chained = hot_loops(assemble(tmp_path / "program", functions), "gemm")

    assert (len(wide.body), wide.sums) == (17, 16)
    assert estimate(wide, "neoverse-n1").cycles == pytest.approx(8, rel=0.01)
    assert estimate(wide, "neoverse-n1").share == pytest.approx(1, rel=0.01)
    assert estimate(chained, "neoverse-n1").share <= 0.25


@pytest.mark.parametrize(
    ("fp16", "complaint"),
    [
        ([*products(FP16, 24), "ldr q30, [x1]"], None),
        ([*products(FP16, 24), "ldr q30, [sp, 16]"], "has 1 spills"),
        ([*products(FP16, 24), "stp q0, q1, [x1]"], "has 1 spills"),
        ([*products(FP16, 24), *["dup v29.8h, v28.h[0]"] * 4], "under 90%"),
        (["nop"], "no fp16 loop"),
    ],
)
def test_the_check_finds_spills_slow_loops_and_missing_ones(tmp_path, fp16, complaint):
    functions = {
        "gemm_f32": loop_of(*products(FP32, 24)),
        "gemm_f32_edge": loop_of(*products(FP32, 1)),
        "gemm_f16": loop_of(*fp16),
        "gemm_i8": loop_of(*products(SDOT, 24)),
        "_start": "ret",
    }
    missed = missed_targets(hot_loops(assemble(tmp_path / "program", functions), "gemm"))

    assert [complaint in each for each in missed] == ([True] if complaint else [])


def test_a_count_must_beat_the_target_and_each_of_the_peers_encodings():
    peers = {"onnxruntime": 450_000_000, "onnxruntime, signed": 420_000_000}

    assert missed_counts("resnet50-int8", {"tenon": 400_000_000, **peers}) == []
    assert len(missed_counts("resnet50-int8", {"tenon": 400_000_001, **peers})) == 1
    assert len(missed_counts("other", {"tenon": 430_000_000, **peers})) == 1


def test_signed_activations_change_no_result(tmp_path):
    graph = Qdq()
    levels = graph.quantize(graph.feed(np.linspace(-9, 9, 99, dtype=np.float32)), 1 / 16, np.uint8)
    model = graph.model(graph.real(levels))
    onnx.save(model, tmp_path / "unsigned.onnx")

    assert quantized.make_activations_signed(tmp_path / "unsigned.onnx", tmp_path / "signed.onnx")
    signed = onnx.load(tmp_path / "signed.onnx")
    assert onnx.TensorProto.INT8 in {each.data_type for each in signed.graph.initializer}
    np.testing.assert_array_equal(run_oracle(signed, graph.feeds), run_oracle(model, graph.feeds))
    assert not quantized.make_activations_signed(tmp_path / "signed.onnx", tmp_path / "again.onnx")


@pytest.mark.parametrize("arithmetic", ["sdot", "fp32+sdot", "fp16+fp32", "sdot+usmmla"])
def test_no_loop_is_modelled_on_a_core_that_lacks_some_of_its_instructions(arithmetic):
    assert "cortex-a53" not in models_for(arithmetic)
