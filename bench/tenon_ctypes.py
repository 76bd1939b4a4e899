"""A thin binding of Tenon's C API, for the project's tests and benchmarks.

    library = Library("build")
    model = library.load("resnet50.onnx", backend="x86_cpu", strict=True, threads=2)
    (logits,) = model.session().run([pixels])

core/include/tenon/tenon.h has the contracts and the options, and docs/api.md the reports' fields.
"""

import contextlib
import ctypes
import enum
import json
import math
import os
import weakref
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Union

import numpy as np
from numpy.typing import ArrayLike, NDArray

Input = Union[ArrayLike, "DeviceTensor"]
Inputs = Sequence[Input] | Mapping[str, Input]
# A list sets a key once for each of its items.
Setting = str | int | bool | Path | list[str] | list[Path]

_DTYPES: dict[int, np.dtype[Any]] = {
    1: np.dtype(np.float32),
    2: np.dtype(np.float64),
    3: np.dtype(np.float16),
    5: np.dtype(np.int8),
    6: np.dtype(np.int16),
    7: np.dtype(np.int32),
    8: np.dtype(np.int64),
    9: np.dtype(np.uint8),
    10: np.dtype(np.uint16),
    11: np.dtype(np.uint32),
    12: np.dtype(np.uint64),
    13: np.dtype(np.bool_),
}
_BFLOAT16 = 4
with contextlib.suppress(ImportError):
    import ml_dtypes

    _DTYPES[_BFLOAT16] = np.dtype(ml_dtypes.bfloat16)
_DTYPE_CODES = {dtype: code for code, dtype in _DTYPES.items()}


class Status(enum.IntEnum):
    UNSUPPORTED = 1
    INVALID = 2
    OUT_OF_MEMORY = 3
    DEVICE_LOST = 4
    STALE_BLOB = 5
    CANCELLED = 6
    FAILED = 7


class TenonError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = Status(status) if status in list(Status) else Status.FAILED
        self.message = message

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class TensorInfo:
    """A model's input or output. None stands for a type, rank or extent that is not fixed."""

    name: str
    dtype: np.dtype[Any] | None
    shape: tuple[int | None, ...] | None


class Traffic(NamedTuple):
    to_device_bytes: int
    to_host_bytes: int


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("data", c_void_p),
        ("shape", POINTER(c_int64)),
        ("rank", c_int32),
        ("dtype", c_uint32),
    )


class _Input(ctypes.Structure):
    _fields_ = (("tensor", _Tensor), ("device_tensor", c_void_p))


class _Traffic(ctypes.Structure):
    _fields_ = (("to_device_bytes", ctypes.c_uint64), ("to_host_bytes", ctypes.c_uint64))


_ERROR = object()
_OUT = POINTER(c_void_p)
# Each function's result, then its arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "error_status": (c_int32, c_void_p),
    "error_message": (c_char_p, c_void_p),
    "error_destroy": (None, c_void_p),
    "report_json": (c_char_p, c_void_p),
    "report_destroy": (None, c_void_p),
    "options_create": (_ERROR, _OUT),
    "options_destroy": (None, c_void_p),
    "options_set": (_ERROR, c_void_p, c_char_p, c_char_p),
    "list_plugins": (_ERROR, c_void_p, c_char_p, c_uint32, _OUT),
    "model_load_file": (_ERROR, c_char_p, c_void_p, _OUT),
    "model_load_memory": (_ERROR, c_char_p, c_size_t, c_char_p, c_void_p, _OUT),
    "model_destroy": (None, c_void_p),
    "model_input": (POINTER(_Tensor), c_void_p, c_size_t),
    "model_output": (POINTER(_Tensor), c_void_p, c_size_t),
    "model_save": (_ERROR, c_void_p, c_char_p, POINTER(_Tensor), c_size_t, _OUT),
    "session_create": (_ERROR, c_void_p, _OUT),
    "session_destroy": (None, c_void_p),
    "session_run_inputs": (_ERROR, c_void_p, POINTER(_Input), c_size_t),
    "session_output": (POINTER(_Tensor), c_void_p, c_size_t),
    "session_cancel": (None, c_void_p),
    "session_trace": (_ERROR, c_void_p, POINTER(_Input), c_size_t, _OUT),
    "session_traffic": (_Traffic, c_void_p),
    "session_keep_on_device": (_ERROR, c_void_p, c_size_t, c_uint32),
    "session_device_output": (_ERROR, c_void_p, c_size_t, _OUT),
    "session_submit": (_ERROR, c_void_p, POINTER(_Input), c_size_t, _OUT),
    "model_upload": (_ERROR, c_void_p, POINTER(_Tensor), _OUT),
    "device_tensor_release": (None, c_void_p),
    "device_tensor_describe": (POINTER(_Tensor), c_void_p),
    "device_tensor_backend": (c_char_p, c_void_p),
    "device_tensor_device": (c_char_p, c_void_p),
    "device_tensor_is_on_device": (c_uint32, c_void_p),
    "device_tensor_read": (_ERROR, c_void_p, c_void_p, c_size_t),
    "future_is_ready": (c_uint32, c_void_p),
    "future_wait_for": (c_uint32, c_void_p, ctypes.c_double),
    "future_wait": (_ERROR, c_void_p),
    "future_ms": (ctypes.c_double, c_void_p),
    "future_destroy": (None, c_void_p),
}


class _Api:
    """The C functions. Those that return an error raise it."""

    def __init__(self, path: Path) -> None:
        self.c = ctypes.CDLL(str(path))
        for name, (result, *arguments) in _SIGNATURES.items():
            function = getattr(self.c, f"tenon_{name}")
            function.argtypes = arguments
            function.restype = c_void_p if result is _ERROR else result
            if result is _ERROR:
                function.errcheck = self._raise_error

    def _raise_error(self, error: int | None, *_: object) -> None:
        if error:
            status = self.c.tenon_error_status(error)
            message = self.c.tenon_error_message(error).decode(errors="replace")
            self.c.tenon_error_destroy(error)
            raise TenonError(status, message)

    def create(self, constructor: Any, destructor: Any, *arguments: object) -> c_void_p:
        """Returns a handle that destroys its object when it is collected."""
        handle = c_void_p()
        constructor(*arguments, byref(handle))
        weakref.finalize(handle, destructor, handle.value)
        return handle

    def report(self, function: Any, *arguments: object) -> dict[str, Any]:
        report = self.create(function, self.c.tenon_report_destroy, *arguments)
        return dict(json.loads(self.c.tenon_report_json(report)))

    def options(self, settings: Mapping[str, Setting]) -> c_void_p:
        options = self.create(self.c.tenon_options_create, self.c.tenon_options_destroy)
        for key, setting in settings.items():
            for value in setting if isinstance(setting, list) else [setting]:
                text = str(value).lower() if isinstance(value, bool) else str(value)
                self.c.tenon_options_set(options, key.encode(), os.fsencode(text))
        return options


def _list_tensors(getter: Any, handle: c_void_p) -> list[_Tensor]:
    tensors: list[_Tensor] = []
    while pointer := getter(handle, len(tensors)):
        tensors.append(pointer.contents)
    return tensors


def _describe(tensor: _Tensor) -> TensorInfo:
    shape = None
    if tensor.rank >= 0:
        shape = tuple(None if extent < 0 else extent for extent in tensor.shape[: tensor.rank])
    return TensorInfo(os.fsdecode(tensor.name), _DTYPES.get(tensor.dtype), shape)


def _dtype_of(tensor: _Tensor) -> np.dtype[Any]:
    if tensor.dtype not in _DTYPES:
        raise TenonError(Status.UNSUPPORTED, "a bfloat16 output needs the ml_dtypes package")
    return _DTYPES[tensor.dtype]


def _point_at(tensor: _Tensor, value: ArrayLike, label: str) -> NDArray[Any]:
    """Returns the array that the tensor points into, which the caller keeps alive."""
    array = np.asarray(value, order="C")
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype not in _DTYPE_CODES:
        raise TenonError(Status.UNSUPPORTED, f"{label} has the unknown type {array.dtype}")
    tensor.data = array.ctypes.data
    tensor.shape = (c_int64 * array.ndim)(*array.shape)
    tensor.rank = array.ndim
    tensor.dtype = _DTYPE_CODES[array.dtype]
    return array


def _as_inputs(inputs: Inputs) -> tuple[ctypes.Array[_Input], list[NDArray[Any]]]:
    """Also returns the arrays that the inputs point into."""
    named = inputs.items() if isinstance(inputs, Mapping) else [(None, item) for item in inputs]
    items = (_Input * len(inputs))()
    arrays: list[NDArray[Any]] = []
    for index, (name, value) in enumerate(named):
        item = items[index]
        item.tensor.name = None if name is None else os.fsencode(name)
        if isinstance(value, DeviceTensor):
            item.device_tensor = value.handle
        else:
            label = f"input {index}" if name is None else f'input "{name}"'
            arrays.append(_point_at(item.tensor, value, label))
    return items, arrays


class DeviceTensor:
    """A value that stays with a backend, and never changes. Any session takes it as an input."""

    def __init__(self, api: _Api, constructor: Any, *arguments: object) -> None:
        self._api = api
        self.handle = api.create(constructor, api.c.tenon_device_tensor_release, *arguments)
        tensor = api.c.tenon_device_tensor_describe(self.handle).contents
        self.dtype = _dtype_of(tensor)
        self.shape: tuple[int, ...] = tuple(tensor.shape[: tensor.rank])
        self.backend: str = api.c.tenon_device_tensor_backend(self.handle).decode()
        self.device: str = api.c.tenon_device_tensor_device(self.handle).decode(errors="replace")
        self.is_on_device = bool(api.c.tenon_device_tensor_is_on_device(self.handle))

    def read(self) -> NDArray[Any]:
        array = np.empty(self.shape, self.dtype)
        self._api.c.tenon_device_tensor_read(self.handle, array.ctypes.data, array.nbytes)
        return array


class Future:
    """A run in flight. When it is collected, it waits for the run."""

    def __init__(self, api: _Api, session: c_void_p, inputs: Inputs) -> None:
        items, arrays = _as_inputs(inputs)

        def destroy(handle: int) -> None:
            api.c.tenon_future_destroy(handle)
            arrays.clear()  # Only now has the run stopped reading them.

        self._api = api
        self._handle = api.create(api.c.tenon_session_submit, destroy, session, items, len(items))

    def is_ready(self) -> bool:
        return bool(self._api.c.tenon_future_is_ready(self._handle))

    def wait_for(self, timeout_ms: float) -> bool:
        """Returns whether the run has ended within that time. Only `wait` tells how."""
        return bool(self._api.c.tenon_future_wait_for(self._handle, timeout_ms))

    def wait(self) -> float:
        """Raises the run's error, or returns the milliseconds from submitting to its end."""
        self._api.c.tenon_future_wait(self._handle)
        return float(self._api.c.tenon_future_ms(self._handle))


class Session:
    """Runs a model, on one thread at a time. Inputs are a list in order, or a dict by name."""

    def __init__(self, api: _Api, model: c_void_p) -> None:
        self._api = api
        self._handle = api.create(api.c.tenon_session_create, api.c.tenon_session_destroy, model)
        self._kept: set[int] = set()
        self._kept_in_last_run: set[int] = set()

    def keep_on_device(self, *outputs: int) -> None:
        """In later runs these outputs, and no others, are DeviceTensors."""
        for index in sorted(self._kept ^ set(outputs)):
            self._api.c.tenon_session_keep_on_device(self._handle, index, index in outputs)
            self._kept = self._kept ^ {index}

    def run(self, inputs: Inputs, *, copy: bool = True) -> list[Any]:
        """Returns the outputs in order. Without `copy`, arrays last only until the next run."""
        items, _arrays = _as_inputs(inputs)
        self._api.c.tenon_session_run_inputs(self._handle, items, len(items))
        self._kept_in_last_run = self._kept
        return self.outputs(copy=copy)

    def submit(self, inputs: Inputs) -> Future:
        """Starts a run. Leave its arrays alone until it ends; then `outputs` has the results."""
        future = Future(self._api, self._handle, inputs)
        self._kept_in_last_run = self._kept
        return future

    def trace(self, inputs: Inputs) -> dict[str, Any]:
        """Runs, and reports each step's backend, kernel and time. `outputs` has the results."""
        items, _arrays = _as_inputs(inputs)
        trace = self._api.c.tenon_session_trace
        report = self._api.report(trace, self._handle, items, len(items))
        self._kept_in_last_run = self._kept
        return report

    def outputs(self, *, copy: bool = True) -> list[Any]:
        """An array for each output, or a DeviceTensor for one that is kept."""
        api = self._api
        outputs: list[Any] = []
        for index, tensor in enumerate(_list_tensors(api.c.tenon_session_output, self._handle)):
            if index in self._kept_in_last_run:
                getter = api.c.tenon_session_device_output
                outputs.append(DeviceTensor(api, getter, self._handle, index))
            else:
                outputs.append(self._view(tensor).copy() if copy else self._view(tensor))
        return outputs

    def traffic(self) -> Traffic:
        """What the last run passed between the host and devices."""
        counts = self._api.c.tenon_session_traffic(self._handle)
        return Traffic(counts.to_device_bytes, counts.to_host_bytes)

    def cancel(self) -> None:
        self._api.c.tenon_session_cancel(self._handle)

    def _view(self, tensor: _Tensor) -> NDArray[Any]:
        dtype, shape = _dtype_of(tensor), tensor.shape[: tensor.rank]
        size = math.prod(shape) * dtype.itemsize
        if size == 0:
            return np.empty(shape, dtype)
        memory = (ctypes.c_char * size).from_address(tensor.data)
        # The array holds `memory`, and so keeps the session alive.
        vars(memory)["owner"] = self._handle
        view = np.frombuffer(memoryview(memory), dtype).reshape(shape)
        view.flags.writeable = False
        return view


class Model:
    """Made by Library.load."""

    def __init__(self, api: _Api, handle: c_void_p) -> None:
        self._api = api
        self._handle = handle
        self.inputs = [*map(_describe, _list_tensors(api.c.tenon_model_input, handle))]
        self.outputs = [*map(_describe, _list_tensors(api.c.tenon_model_output, handle))]

    def session(self) -> Session:
        return Session(self._api, self._handle)

    def upload(self, value: ArrayLike) -> DeviceTensor:
        """Copies an array to the first backend, once for any number of runs."""
        tensor = _Tensor()
        _array = _point_at(tensor, value, "the array")
        return DeviceTensor(self._api, self._api.c.tenon_model_upload, self._handle, byref(tensor))

    def save(
        self,
        path: str | Path,
        sizes: Sequence[tuple[str, Sequence[int]]] = (),
    ) -> dict[str, Any]:
        """Writes a .tenon file. `sizes` pairs inputs' names, which may repeat, with shapes."""
        tensors = (_Tensor * len(sizes))()
        for tensor, (name, shape) in zip(tensors, sizes, strict=True):
            tensor.name = os.fsencode(name)
            tensor.shape = (c_int64 * len(shape))(*shape)
            tensor.rank = len(shape)
        arguments = (self._handle, os.fsencode(path), tensors, len(tensors))
        return self._api.report(self._api.c.tenon_model_save, *arguments)


class Library:
    """The libtenon of a build folder. Its failures are raised as TenonError."""

    def __init__(self, build_dir: str | Path) -> None:
        self._api = _Api(Path(build_dir).resolve() / "lib" / "libtenon.so")
        self.version: str = self._api.c.tenon_version().decode()

    def load(
        self,
        source: str | Path | bytes,
        *,
        folder: str | Path | None = None,
        options: Mapping[str, Setting] | None = None,
        **settings: Setting,
    ) -> Model:
        """Loads a path, or a file's bytes with any external weights in `folder`.

        `settings` are the keys of tenon_options_set. `options` takes them too, and those with a
        dot in them, such as {"x86_cpu.isa": "avx2"}.
        """
        api = self._api
        handle = api.options({**(options or {}), **settings})
        where: tuple[object, ...]
        if isinstance(source, bytes):
            load = api.c.tenon_model_load_memory
            where = (source, len(source), None if folder is None else os.fsencode(folder))
        else:
            load = api.c.tenon_model_load_file
            where = (os.fsencode(source),)
        return Model(api, api.create(load, api.c.tenon_model_destroy, *where, handle))

    def plugins(self, **settings: Setting) -> list[dict[str, Any]]:
        """Opens and describes every plugin that can be found."""
        api = self._api
        return list(api.report(api.c.tenon_list_plugins, api.options(settings), None, 1)["plugins"])
