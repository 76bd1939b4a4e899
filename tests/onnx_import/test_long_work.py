"""A small model that asks for years of work loads at once, and its run can be cancelled."""

import numpy as np
import pytest

from onnx_graphs import floats, i64, make_model, node, run
from tenon_ctypes import Status, TenonError


def ones(name, *extents):
    """Nodes that spread the tensor "one" to these extents."""
    shape = node("Constant", "", f"{name}_shape", value_ints=extents)
    return [shape, node("Expand", f"one {name}_shape", name)]


def pool(op):
    window = {"kernel_shape": [16000, 16000], "pads": [8000] * 4}
    return [*ones("x", 1, 1, 99, 99), node(op, "x", **window)]


def roi_align(corner, **attributes):
    return [
        *ones("x", 1, 64, 2, 2),
        node("Constant", "", "corners", value_floats=[0.0, 0.0, corner, corner]),
        node("Constant", "", "first", value_ints=[0]),
        node("Unsqueeze", "corners first", "box"),
        node("RoiAlign", "x box first", output_height=32, output_width=32, **attributes),
    ]


LONG_WORK = {
    "max_pool": pool("MaxPool"),
    "average_pool": pool("AveragePool"),
    "lrn": [*ones("x", 1, 4, 99, 99), node("LRN", "x", size=1 << 27)],
    "conv": [
        *ones("x", 1, 1, 1, 1),
        *ones("w", 1, 1, 500, 500),
        node("Conv", "x w", pads=[600] * 4),
    ],
    "roi_align_by_attribute": roi_align(1.0, sampling_ratio=(1 << 31) - 1),
    "roi_align_by_box": roi_align(4000.0 * 32),
    "grid_sample": [
        *ones("x", *[1] * 16),
        *ones("grid", 1, 999, *[1] * 13, 14),
        node("GridSample", "x grid", mode="cubic", padding_mode="border"),
    ],
    "resize": [
        *ones("x", *[1] * 16),
        node("Constant", "", "sizes", value_ints=[2] * 16),
        node("Resize", "x - - sizes", mode="cubic"),
    ],
    "resize_with_antialiasing": [
        *ones("x", 1, 1, 1 << 18, 1),
        node("Constant", "", "sizes", value_ints=[1, 1, 1, 1 << 18]),
        node("Resize", "x - - sizes", mode="linear", antialias=1),
    ],
    "dft_of_a_prime_length": [*ones("x", 1, 131071, 2), node("DFT", "x")],
    "attention": [
        *ones("q", 1, 1, 250000, 1),
        node("Attention", "q q q"),
    ],
}
ONE = {"one": np.float32(1)}


@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize("name", LONG_WORK)
def test_long_work_is_left_to_a_run_that_can_be_cancelled(library, name, is_constant):
    feeds = {} if is_constant else ONE
    model = make_model(LONG_WORK[name], feeds, "y", ONE if is_constant else {}, opset=23)
    session = library.load(model.SerializeToString(), backend="reference").session()
    future = session.submit(feeds)
    assert not future.wait_for(30)
    session.cancel()
    with pytest.raises(TenonError) as failure:
        future.wait()
    assert failure.value.status == Status.CANCELLED


def test_no_boxes_take_no_time_in_any_number_of_classes(library):
    many = 1 << 20
    constants = {"boxes": floats(many, 0, 4), "scores": floats(many, many, 0), "limit": i64(1)}
    model = make_model([node("NonMaxSuppression", "boxes scores limit")], {}, "y", constants)
    assert run(library, model, {})[0].shape == (0, 3)


@pytest.mark.parametrize("kernel", [[1 << 15, 1 << 14], [(1 << 31) - 1] * 3])
def test_a_window_of_too_many_elements_is_refused(library, kernel):
    feeds = {"x": floats(1, 1, *[2] * len(kernel))}
    pads = [extent // 2 for extent in kernel] * 2
    model = make_model([node("MaxPool", "x", kernel_shape=kernel, pads=pads)], feeds)
    with pytest.raises(TenonError, match="over 268435456 elements"):
        run(library, model, feeds)
