"""Every engine by name. The first is the baseline for outputs."""

from collections.abc import Callable
from importlib import import_module

import engines
import mobile_peers
from engines import Job, Opener

OPENERS: dict[str, Opener] = {
    "onnxruntime": engines.open_onnxruntime,
    "openvino": engines.open_openvino,
    "mnn": mobile_peers.open_mnn,
    "ncnn": mobile_peers.open_ncnn,
    "tenon": engines.open_tenon,
}

# What a process has loaded before its clock starts. Tenon's plugins are not part of that.
LIBRARIES: dict[str, Callable[[Job], object]] = {
    "onnxruntime": lambda _: engines.import_onnxruntime(),
    "openvino": lambda _: engines.import_openvino(),
    "mnn": lambda _: import_module("MNN"),
    "ncnn": lambda _: import_module("ncnn"),
    "tenon": lambda job: engines.import_tenon().Library(job.tenon.build),
}
