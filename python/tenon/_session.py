import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import as_dense
from ._errors import Error
from ._native import DeviceTensor, Place
from ._options import Setting, encode, make_options, settings_from_onnx_runtime

Feeds = Mapping[str, ArrayLike | DeviceTensor]
_Inputs = list[tuple[bytes, NDArray[Any] | DeviceTensor, bool]]
_Result = TypeVar("_Result")

_ONNX_NAMES = {"float32": "float", "float64": "double", "": "undefined"}
_NUMPY_NAMES = {onnx: numpy for numpy, onnx in _ONNX_NAMES.items()}


@dataclass(frozen=True, eq=False)
class TensorInfo:
    """An input or output. None stands for an extent, or a whole shape, that is not fixed."""

    name: str
    type: str
    """As ONNX spells it, such as tensor(float)."""
    shape: list[int | None] | None

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """None if it is not known before a run. bfloat16 needs ml_dtypes to be imported."""
        name = _numpy_name(self.type)
        return np.dtype(name) if name else None


def _numpy_name(onnx_type: str) -> str:
    name = onnx_type.removeprefix("tensor(").removesuffix(")")
    return _NUMPY_NAMES.get(name, name)


def _describe(model: _native.Model, *, inputs: bool) -> list[TensorInfo]:
    return [
        TensorInfo(
            os.fsdecode(name),
            f"tensor({_ONNX_NAMES.get(type_name, type_name)})",
            None if shape is None else list(shape),
        )
        for name, type_name, shape in model.ports(inputs)
    ]


class InferenceSession:
    """A loaded model. Any number of threads may run it at once."""

    def __init__(
        self,
        model: str | os.PathLike[str] | bytes | bytearray | memoryview,
        /,
        sess_options: None = None,
        providers: Sequence[str] | None = None,
        *,
        folder: str | os.PathLike[str] | None = None,
        options: Mapping[str, Setting] | None = None,
        **settings: Setting,
    ) -> None:
        """Loads a path, or a file's bytes with any external weights in `folder`.

        `settings` are the options of the C API, such as backend="gpu" or threads=2, and log_level.
        `options` takes them too, and the plugins' own, such as {"opencl.tune": "rapid"}.
        `sess_options` and `providers` are for scripts that were written for ONNX Runtime.
        """
        theirs = settings_from_onnx_runtime(sess_options, providers)
        native_options = make_options({**theirs, **(options or {}), **settings})
        if isinstance(model, bytes | bytearray | memoryview):
            where = None if folder is None else encode(folder)
            self._model = _native.load_memory(bytes(model), where, native_options)
        elif folder is not None:
            raise Error("folder is only for a model that is given as bytes", "invalid")
        else:
            self._model = _native.load_file(encode(model), native_options)
        self._inputs = _describe(self._model, inputs=True)
        self._outputs = _describe(self._model, inputs=False)
        self._input_types = {port.name: _numpy_name(port.type) for port in self._inputs}
        self._positions = {port.name: index for index, port in enumerate(self._outputs)}
        # The C API's sessions: one for each run that has been in flight at the same time.
        self._idle: list[_native.Session] = []
        self._all: list[_native.Session] = []

    def get_inputs(self) -> list[TensorInfo]:
        return list(self._inputs)

    def get_outputs(self) -> list[TensorInfo]:
        return list(self._outputs)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feeds,
        run_options: None = None,
        *,
        keep_on_device: Collection[str] = (),
    ) -> list[Any]:
        """Returns the outputs named, or with None all of them, as arrays that the caller owns.

        Those in `keep_on_device` come as DeviceTensors, which any session takes as inputs.
        """
        if run_options is not None:
            raise Error("run_options is ONNX Runtime's; to end a run, call cancel()", "invalid")
        if not output_names and not keep_on_device:
            return self._call(_native.Session.run, input_feed, [Place.HOST] * len(self._outputs))
        wanted = self._find(output_names) if output_names else range(len(self._outputs))
        kept = self._find(keep_on_device)
        if not set(kept) <= set(wanted):
            raise Error("keep_on_device names an output that is not asked for", "invalid")
        places = [Place.NOWHERE] * len(self._outputs)
        for index in wanted:
            places[index] = Place.DEVICE if index in kept else Place.HOST
        outputs = self._call(_native.Session.run, input_feed, places)
        return [outputs[index] for index in wanted]

    def trace(self, input_feed: Feeds) -> dict[str, Any]:
        """Runs, and reports each step: where, with which kernel, why not elsewhere, how long."""
        places = [Place.HOST] * len(self._outputs)
        return dict(json.loads(self._call(_native.Session.trace, input_feed, places)))

    def cancel(self) -> None:
        """Makes the runs in progress raise Error with the status "cancelled"."""
        for session in self._all:
            session.cancel()

    def upload(self, value: ArrayLike) -> DeviceTensor:
        """Copies an array to the first backend, once for any number of runs."""
        return self._model.upload(*as_dense(value, "the array"))

    def save(
        self, path: str | os.PathLike[str], sizes: Iterable[Mapping[str, Sequence[int]]] = ()
    ) -> dict[str, Any]:
        """Writes a .tenon file, compiled for each of `sizes`, which map inputs' names to shapes."""
        sets = [sizes] if isinstance(sizes, Mapping) else sizes
        shapes = [(encode(name), shape) for each in sets for name, shape in each.items()]
        return dict(json.loads(self._model.save(encode(path), shapes)))

    def _find(self, names: Collection[str]) -> list[int]:
        if isinstance(names, str):
            raise Error(f'outputs are named in a list, such as ["{names}"]', "invalid")
        try:
            return [self._positions[name] for name in names]
        except KeyError as missing:
            known = ", ".join(self._positions)
            raise Error(f"there is no output {missing}; the model has {known}", "invalid") from None

    def _convert(self, feeds: Feeds) -> _Inputs:
        if not hasattr(feeds, "items"):
            known = ", ".join(self._input_types)
            raise Error(f"inputs are given in a dict by name; the model takes {known}", "invalid")
        return [
            (encode(name), value, False)
            if isinstance(value, DeviceTensor)
            else (
                encode(name),
                *as_dense(value, f'input "{name}"', self._input_types.get(name, "")),
            )
            for name, value in feeds.items()
        ]

    def _call(
        self,
        method: Callable[[_native.Session, _Inputs, list[Place]], _Result],
        feeds: Feeds,
        places: list[Place],
    ) -> _Result:
        inputs = self._convert(feeds)
        try:
            session = self._idle.pop()
        except IndexError:
            session = _native.Session(self._model)
            self._all.append(session)
        try:
            return method(session, inputs, places)
        finally:
            self._idle.append(session)
