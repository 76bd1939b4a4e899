"""Operators by family, through the functions that both versions of Paddle have."""

import numpy as np
from paddle.nn import functional as fn

import paddle
from cases import constant, distinct, graph, real, whole
from paddle import nn


def images():
    return [[real(1, 4, 7, 6)], [real(2, 4, 4, 5)]]


def planes():
    return [[real(1, 1, 7, 10)], [real(1, 1, 6, 5)]]


def rows():
    return [[distinct(2, 3, 4) * 8 - 4], [distinct(1, 3, 5) * 8 - 4]]


@graph(lambda: [[np.float32([[-30, -4.5, -2.5, -1, -0.3, 0], [0.2, 0.5, 1, 1.5, 3.25, 30]])]])
def activations(x):
    plain = "relu relu6 sigmoid hardswish hardsigmoid swish silu gelu mish softplus softsign selu"
    plain += " elu celu leaky_relu hardtanh softshrink tanhshrink log_sigmoid softmax"
    plain += " thresholded_relu log_softmax"
    anywhere = (
        "abs ceil floor round trunc sign square exp erf sin cos tan atan sinh cosh tanh asinh"
    )
    positive = "sqrt rsqrt reciprocal log log2 log10 log1p acosh"
    return [
        [getattr(fn, name)(x) for name in plain.split()],
        [getattr(paddle, name)(x) for name in f"{anywhere} stanh".split()],
        [getattr(paddle, name)(x.abs() + 1) for name in positive.split()],
        [getattr(paddle, name)(x / 40) for name in ("asin", "acos", "atanh")],
        [test(x.log()) for test in (paddle.isnan, paddle.isinf, paddle.isfinite)],
        fn.hardshrink(x, 0.4),
        [fn.gelu(x, True), fn.leaky_relu(x, 0.3), fn.softplus(x, 2, 3), fn.celu(x, 2.0)],
        [fn.hardsigmoid(x, 0.2, 0.4), x.clip(-1, 2), x.clip(min=0.5), x.clip(max=x.mean())],
        fn.dropout(x, 0.25, training=False, mode="downscale_in_infer"),
        fn.prelu(x, constant(real(6))),
        fn.prelu(x, constant(real(1))),
    ]


@graph(lambda: [[real(2, 3, 4), distinct(3, 1) + 1, whole(20, 5) - 9, whole(4, 5) + 1]])
def arithmetic(x, y, m, n):
    return [
        [x + y, x - y, x * y, x / y, y**x, x**2, x.maximum(y), x.minimum(y), x % y, 2 - x],
        [x < y, x <= y, x > y, x >= y, m == n, m != n, m % n, m.abs() // n, m * 3 + 1],
        [f(x > 0, y > 1.5) for f in (paddle.logical_and, paddle.logical_or, paddle.logical_xor)],
        [paddle.logical_not(x > 0), m & n, m | n, m ^ n, ~m, m.clip(-2, 3)],
        [paddle.scale(x, 2.0, 3.0, bias_after_scale=False), paddle.add_n([x, x, x * x])],
        [x.masked_fill(x > y, 2.0), x.lerp(y, 0.25), x.log().fmax(y), y.fmin(x.log())],
        [paddle.broadcast_tensors([x[0, :1], y]), paddle.is_empty(x)],
        [paddle.where(x > 0, x, x * y), (x * 3).astype("int32"), m.astype("float32")],
    ]


@graph(images)
def convolutions(x):
    def weights(*shape):
        return constant(real(*shape))

    last = x.transpose([0, 2, 3, 1])
    return [
        fn.conv2d(x, weights(2, 4, 3, 3), weights(2), stride=2, padding=[0, 1, 2, 1]),
        fn.conv2d(x, weights(2, 2, 2, 3), padding="SAME", stride=2, groups=2),
        fn.conv2d(x, weights(4, 1, 3, 3), padding=[2, 1], dilation=[2, 1], groups=4, stride=3),
        fn.conv2d(last, weights(1, 4, 3, 1), padding="VALID", data_format="NHWC"),
        fn.conv1d(x.flatten(2), weights(1, 4, 3), padding=1, stride=2),
        fn.conv3d(x.unsqueeze(1), weights(1, 1, 3, 2, 2), padding=[1, 0, 0], stride=2),
        fn.conv2d_transpose(x, weights(4, 1, 3, 3), stride=2, padding=1, output_padding=1),
        fn.conv2d_transpose(x[:, :, :3, :3], weights(4, 1, 2, 2), stride=2, output_size=[7, 6]),
        fn.conv2d_transpose(x[:, :, :2], weights(4, 1, 2, 1), padding=[1, 0, 0, 1], groups=4),
        fn.unfold(x[:, :1], [2, 3], strides=2, paddings=[1, 0, 0, 1]),
    ]


@graph(planes)
def pools(x):
    return [
        [fn.max_pool2d(x, 3, 2, 1, ceil_mode=up) for up in (False, True)],
        [
            fn.avg_pool2d(x, 3, 2, pad, ceil_mode=up, exclusive=exclusive)
            for up in (False, True)
            for exclusive in (False, True)
            for pad in (0, 1, "SAME")
        ],
        [fn.max_pool2d(x, 2, 2, "SAME"), fn.avg_pool2d(x[:, :, :1], 2, 2)],
        fn.max_pool2d(x.transpose([0, 2, 3, 1]), [2, 3], data_format="NHWC"),
        [fn.adaptive_avg_pool2d(x, size) for size in (1, 3, [1, 4], [2, 12])],
        [fn.adaptive_max_pool2d(x, size) for size in (1, [3, 4])],
        [fn.adaptive_avg_pool2d(x[:, :, :6, :4].reshape([1, 1, 6, 4]), 2)],
        [fn.avg_pool1d(x[0], 2), fn.avg_pool3d(x.unsqueeze(0), [1, 2, 2])],
    ]


@graph(lambda: [[real(1, 1, 5, 7)], [real(1, 1, 4, 3)]])
def interpolation(x):
    forms = [("nearest", False, 0), ("bicubic", False, 0), ("bicubic", True, 0)]
    forms += [("bilinear", False, 0), ("bilinear", False, 1), ("bilinear", True, 0)]
    sizes = [{"size": [3, 9]}, {"scale_factor": 2}, {"scale_factor": [1.5, 0.75]}, {"size": [1, 2]}]
    sizes.append({"size": paddle.shape(x)[2:] + 1})
    grid = fn.affine_grid(constant(real(1, 2, 3)), [1, 1, 3, 4], align_corners=False)
    return [
        [
            fn.interpolate(x, mode=mode, align_corners=corners, align_mode=align, **size)
            for mode, corners, align in forms
            for size in sizes
            if mode != "bicubic" or size is not sizes[3]  # A difference that the docs list.
        ],
        fn.interpolate(x.transpose([0, 2, 3, 1]), [4, 4], mode="bilinear", data_format="NHWC"),
        fn.interpolate(x[0], [5], mode="linear", data_format="NCW"),
        fn.interpolate(x.unsqueeze(0), [2, 3, 4], mode="trilinear", data_format="NCDHW"),
        [fn.grid_sample(x, grid, padding_mode=pad) for pad in ("zeros", "border", "reflection")],
        fn.grid_sample(x, grid, "nearest", align_corners=False),
    ]


@graph(lambda: [[real(1, 4, 3, 2)], [real(2, 4, 2, 2)]])
def normalization(x):
    gain, shift, mean, variance = (constant(distinct(4)) for _ in range(4))
    last = x.transpose([0, 2, 3, 1])
    return [
        fn.batch_norm(x, mean, variance, gain, shift),
        fn.batch_norm(last, mean, variance, gain, shift, data_format="NHWC", epsilon=9e-4),
        fn.layer_norm(last, 4, gain, shift),
        fn.instance_norm(x, weight=gain, bias=shift),
        nn.GroupNorm(2, 4)(x),
        fn.normalize(x),
        fn.softmax(x, 1),
    ]


@graph(rows)
def reductions(x):
    functions = (paddle.sum, paddle.mean, paddle.max, paddle.min, paddle.prod, paddle.logsumexp)
    return [
        [[f(x), f(x, [0, -1]), f(x, 1, keepdim=True)] for f in functions],
        [(x > 0).any(1), (x > -3).all(-1), (x > 0).sum(1), x.astype("int32").sum(1)],
        [x.argmax(1), x.argmin(-1, keepdim=True), x.argmax(), x.argmax(0, dtype="int32")],
        [x.topk(2), x.topk(2, axis=1, largest=False), x.argsort(1), x.sort(descending=True)],
        [x.cumsum(1), x.cumsum(), x.cumprod(2)],
        [paddle.norm(x, order, 1) for order in (1, 2, 3, np.inf)],
        [paddle.norm(x), paddle.norm(x, "fro", [1, 2], keepdim=True)],
    ]


@graph(rows)
def products(x):
    matrix = constant(real(3, 2))
    return [
        [paddle.matmul(x, matrix, transpose_x=True), paddle.matmul(x, x, transpose_y=True)],
        [paddle.bmm(x, x.transpose([0, 2, 1])), paddle.matmul(x[0, :, 0], matrix)],
        [paddle.einsum("bij,ik->bkj", x, matrix), paddle.dot(x[0], x[0])],
        paddle.addmm(matrix[:1], x[:, :, 0], matrix, beta=0.5, alpha=2.0),
        fn.linear(x.transpose([0, 2, 1]), matrix, matrix[0]),
    ]


@graph(lambda: [[real(1, 4, 2, 4)], [real(2, 4, 2, 2)]])
def movement(x):
    batch, width = paddle.shape(x)[0], paddle.shape(x)[3]
    modes = ("constant", "reflect", "replicate", "circular")
    return [
        [x.reshape([0, -1, 2]), x.reshape([batch, width, -1]), x.flatten(1, 2), x.flatten()],
        [x.unsqueeze([0, -1]), x[:, :1].squeeze([1, 2]), x.numel(), paddle.shape(x)],
        [paddle.concat([x, x[:, :1]], 1), paddle.stack([x, -x], -1), x.unbind(2), x.unstack(2)],
        [x.split(2, 1), x.split([1, -1], 1), x.tile([2, 1, 1]), x[:, :1].expand([-1, 2, -1, -1])],
        [x[:, :1].expand_as(x), x.flip([1, 3]), x.roll([1, -3], [1, 3]), x.roll(5)],
        [fn.pad(x[:, :1], [1, 0, 0, 1], mode, 1.5 * (mode == "constant")) for mode in modes],
        [fn.pad(x[0, 0], [1, 0, 0, 2], value=2.0), x.repeat_interleave(2, 2)],
        [
            fn.pixel_shuffle(x, 2),
            fn.pixel_unshuffle(x[..., :2].reshape([-1, 4, 2, 2]), 2),
            fn.channel_shuffle(x, 2),
        ],
        paddle.meshgrid(paddle.arange(width), paddle.arange(1, 7, 2)),
        [paddle.full([batch, 2], 1e-3), paddle.full([2], 2**40 + 2**20, "int64")],
        [paddle.full_like(x, -np.inf), paddle.zeros_like(x, "int32"), paddle.eye(2, 3)],
        [paddle.linspace(-1, 2, 5), paddle.arange(0.5, 2, 0.25, "float32")],
    ]


@graph(lambda: [[real(4, 3, 5), np.int64([2, 0, 1])], [real(3, 3, 4), np.int64([1, 2])]])
def indexing(x, index):
    def replaced(key, value):
        return paddle.static.setitem(x * 2, key, value)

    picks = x[:, :, :2].argsort(1)
    return [
        [x[1:-1], x[-1], x[:, 1, ::2], x[..., ::-1], x[1:100, -2:], x[index[0]], x[:, None, 0]],
        [x.gather(index, 1), x.index_select(index, 2), x.gather_nd(index.reshape([1, -1])[:, :2])],
        [x[0].index_sample(picks[0]), x[:, :, :2].take_along_axis(picks, 1), x[index]],
        x[:, :, :2].put_along_axis(picks, x[:, :, 2:4], 1, "add"),
        [x.scatter(index, -x.gather(index)), x.scatter(index // 2, x.gather(index), False)],
        paddle.scatter_nd_add(x, index.unsqueeze(1), x.gather(index)),
        [(x > 0.5).nonzero(), x.masked_select(x > 0.5), x.tril(), x.triu(1), fn.one_hot(index, 4)],
        [fn.sequence_mask(index, 4), fn.sequence_mask(index + 1, dtype="float32")],
        fn.embedding(index, constant(real(3, 2)), padding_idx=1),
        [replaced((slice(1, 3), 0), 7.0), replaced((..., slice(0, 4, 2)), x[:, :, :2])],
        [replaced(-1, x[0, 0]), x.index_put([index, index], constant(real(1)))],
    ]
