"""PaddleDetection's operators."""

import numpy as np
from paddle.vision import ops

import paddle
from cases import constant, distinct, graph, raw, real
from paddle_models import IS_PADDLE_3


def boxes(*shape, side=40):
    low = distinct(*shape, 2) * side / 2
    return np.round(np.concatenate([low, low + 4 + distinct(*shape, 2) * side / 2], -1))


def scored_boxes():
    """In the last set, nothing is likely enough."""
    return [
        [boxes(n, m), distinct(n, 3, m) * k] for n, m, k in ((1, 30, 1), (2, 9, 1), (1, 5, 0.1))
    ]


def multiclass_nms3(regions, scores, counts=None, **changes):
    settings = {"score_threshold": 0.2, "nms_top_k": -1, "keep_top_k": -1, "nms_threshold": 0.3}
    settings |= {"normalized": True, "nms_eta": 1.0, "background_label": -1, **changes}
    if IS_PADDLE_3:
        return paddle._C_ops.multiclass_nms3(regions, scores, counts, *settings.values())
    inputs = {"BBoxes": regions, "Scores": scores} | ({} if counts is None else {"RoisNum": counts})
    return raw("multiclass_nms3", inputs, "Out Index:int32 NmsRoisNum:int32", **settings)


@graph(scored_boxes)
def suppression(regions, scores):
    def matrix(**settings):
        return ops.matrix_nms(regions, scores, 0.2, 0.3, return_index=True, **settings)

    return [
        multiclass_nms3(regions, scores),
        multiclass_nms3(regions, scores, nms_top_k=6, keep_top_k=5, background_label=1),
        multiclass_nms3(regions, scores, normalized=False, nms_threshold=0.5, keep_top_k=100),
        matrix(nms_top_k=-1, keep_top_k=10, background_label=-1),
        matrix(nms_top_k=5, keep_top_k=-1, use_gaussian=True, normalized=False),
        ops.nms(regions[0], 0.4),
    ]


@graph(scored_boxes, only=2)
def old_suppression(regions, scores):
    inputs = {"BBoxes": regions, "Scores": scores}
    settings = {"score_threshold": 0.2, "nms_top_k": 10, "keep_top_k": 8, "nms_threshold": 0.4}
    return [
        raw("multiclass_nms", inputs, **settings),
        raw("multiclass_nms2", inputs, "Out Index:int32", **settings),
    ]


@graph(
    lambda: [[real(n, 16, h, 3), np.int32([[90, 70], [50, 64]][:n])] for n, h in ((1, 2), (2, 1))]
)
def box_decoding(x, sizes):
    anchors = [10, 13, 33, 23]
    image = x.tile([1, 1, 8, 8])
    priors, variances = ops.prior_box(x, image, [4.0], [9.0], [2.0], flip=True, clip=True)
    listed, spreads = priors.reshape([-1, 4])[:4], variances.reshape([-1, 4])[:4]
    shifts = x[:, :, 0, 0].reshape([-1, 4, 4])
    return [
        ops.yolo_box(x[:, :14], sizes, anchors, 2, 0.4, 32),
        ops.yolo_box(x, sizes, anchors, 2, 0.3, 16, False, scale_x_y=1.05, iou_aware=True),
        [priors, variances],
        ops.prior_box(x, image, [2.0, 4.0], [5.0, 6.0], [3.0], steps=[7.0, 5.0],
                      min_max_aspect_ratios_order=True)[0],
        ops.box_coder(listed, spreads, shifts, "decode_center_size"),
        ops.box_coder(listed, [0.1, 0.1, 0.2, 0.2], shifts.transpose([1, 0, 2]),
                      "decode_center_size", False, axis=1),
        ops.box_coder(listed, spreads, constant(boxes(2)), "encode_center_size"),
    ]  # fmt: skip


def regions_of_images():
    return [
        [real(len(counts), 2, 6, 5), boxes(sum(counts)), np.int32(counts), distinct(sum(counts), 2)]
        for counts in ([5], [2, 1, 4])
    ]


@graph(regions_of_images)
def regions(x, rois, counts, scores):
    by_class = paddle.stack([rois, rois * 0.5], 1)
    return [
        ops.roi_align(x, rois, counts, 2, 0.125),
        ops.roi_align(x, rois, counts, (1, 3), 0.125, sampling_ratio=2, aligned=False),
        ops.distribute_fpn_proposals(rois, 2, 4, 3, 14, rois_num=counts),
        multiclass_nms3(by_class, scores, counts, keep_top_k=3),
    ]


@graph(
    lambda: [[distinct(n, 2, 3, 3), real(n, 8, 3, 3), np.float32([[30, 36]] * n)] for n in (1, 2)]
)
def proposals(scores, shifts, sizes):
    anchors, spreads = constant(boxes(3, 3, 2)), constant(np.full((3, 3, 2, 4), 0.5, np.float32))
    return [
        ops.generate_proposals(scores, shifts, sizes, anchors, spreads, before, 5, 0.5, least,
                               pixel_offset=has_offset, return_rois_num=True)
        for before, least, has_offset in ((12, 6.0, False), (100, 0.0, True), (5, 99.0, False))
    ]  # fmt: skip


@graph(lambda: [[real(1, 2, 4, 4), real(1, 8, 3, 3), distinct(1, 4, 3, 3)]])
def deformable(x, offsets, mask):
    weights = constant(real(3, 2, 2, 2))
    return [ops.deform_conv2d(x, offsets, weights, mask=m) for m in (mask, None)]
