"""The forms that Paddle 1 wrote, and those of optimised models."""

import numpy as np

from cases import constant, distinct, graph, raw, real, whole


@graph(lambda: [[real(2, 3, 4, 2)], [real(1, 3, 4, 2)]], only=2)
def old_arithmetic(x):
    def elementwise(kind, y, axis):
        return raw(f"elementwise_{kind}", {"X": x, "Y": constant(y)}, axis=axis)

    weights, bias = constant(real(8, 3)), constant(real(3))
    dense = {"Input": x, "W": weights, "Bias": bias}
    return [
        [elementwise("add", real(3), 1), elementwise("mul", real(3, 4), 1)],
        raw("elementwise_sub", {"X": bias, "Y": x}, axis=1),
        raw("mul", {"X": x, "Y": weights}, x_num_col_dims=2),
        raw("matmul", {"X": x, "Y": x}, transpose_Y=True, alpha=0.5),
        raw("fc", dense, in_num_col_dims=2),
        raw("fc", dense, in_num_col_dims=2, activation_type="relu"),
        raw("dropout", {"X": x}, "Out Mask:uint8", dropout_prob=0.2, is_test=True)[0],
        raw("affine_channel", {"X": x, "Scale": bias, "Bias": bias}, data_layout="NCHW"),
        raw("lrn", {"X": x}, "Out MidOut", n=3, alpha=0.1, k=1.0, beta=0.75)[0],
        raw("norm", {"X": x}, "Out Norm", axis=1, epsilon=1e-10)[0],
        raw("mean", {"X": x}),
        raw("prelu", {"X": x, "Alpha": constant(real(1, 3, 4, 2))}, mode="element"),
    ]


@graph(lambda: [[distinct(n, 4, 3, 5), whole(6, n, 1)] for n in (1, 2)], only=2)
def old_movement(x, ids):
    plane = x[:, :1]
    resized = [
        raw(f"{method}_interp{form}", {"X": plane}, interp_method=method, align_corners=corners,
            align_mode=mode, scale=[1.7, 1.7] if form else 1.7)
        for method in ("nearest", "bilinear")
        for form in ("", "_v2")
        for corners, mode in ((True, 1), (False, 0), (False, 1))
    ]  # fmt: skip
    return [
        resized,
        [raw("reshape", {"X": x}, shape=[0, -1, 5]), raw("transpose", {"X": x}, axis=[0, 2, 3, 1])],
        raw("flatten2", {"X": x}, "Out XShape", axis=2)[0],
        raw("expand", {"X": plane}, expand_times=[1, 2, 1, 1]),
        raw("shuffle_channel", {"X": x}, group=2),
        raw("top_k", {"X": x}, "Out Indices:int64", k=2),
        raw("lookup_table", {"Ids": ids, "W": constant(real(6, 2))}),
        raw("fill_constant_batch_size_like", {"Input": x}, shape=[-1, 2], value=3.0, dtype=5),
        raw("pool2d", {"X": x}, pooling_type="max", ksize=[2, 2], global_pooling=True),
    ]


@graph(lambda: [[real(2, 3, 8, 2)]], only=2)
def quantizers(x):
    """Each alone, with values beyond the scale's reach."""
    scale = constant(np.float32([1.37]))
    stored = {"X": x, "InScale": scale}
    linear = {"Scale": scale, "ZeroPoint": constant(np.float32([0]))}
    levels = raw("quantize_linear", {"X": x, **linear}, "Y", quant_axis=-1)
    simulated = "fake_quantize_dequantize_moving_average_abs_max"
    outputs = "Out OutScale"
    return [
        [raw(simulated, stored, outputs, is_test=True, bit_length=bits)[0] for bits in (4, 8, 12)],
        raw("fake_quantize_range_abs_max", stored, outputs, is_test=True)[0],
        raw("fake_quantize_abs_max", {"X": x * 1.01 + 0.003}, outputs),
        raw("fake_channel_wise_quantize_dequantize_abs_max", {"X": x + 0.003}, outputs,
            quant_axis=1)[0],
        raw("fake_dequantize_max_abs", {"X": x, "Scale": scale}, max_range=127.0),
        [levels, raw("dequantize_linear", {"X": levels, **linear}, "Y", quant_axis=-1)],
    ]  # fmt: skip
