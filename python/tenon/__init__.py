"""Tenon, a neural-network inference runtime.

session = tenon.InferenceSession("resnet50.onnx", threads=2)
(logits,) = session.run(None, {"pixels": pixels})
"""

from . import _native
from ._errors import Error
from ._native import DeviceTensor
from ._options import plugins
from ._session import InferenceSession, TensorInfo

__all__ = ["DeviceTensor", "Error", "InferenceSession", "TensorInfo", "plugins"]
__version__: str = _native.version()
