"""From keyword arguments to the C API's options."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _native
from ._errors import Error

Scalar = str | int | float | bool | os.PathLike[str]
Setting = Scalar | Sequence[Scalar] | None

_LOG_LEVELS = ("debug", "info", "warning", "error")
# Any other key takes a list as one value with commas.
_REPEATED_KEYS = ("plugin_dir", "watch")


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(f"{text!r} holds a zero byte", "invalid")
    return encoded


def _spell(value: Scalar) -> bytes:
    if isinstance(value, os.PathLike):
        return encode(value)
    return encode(str(value).lower() if isinstance(value, bool) else str(value))


def settings_from_onnx_runtime(options: object, providers: object) -> dict[str, Setting]:
    """No provider but the CPU's is translated: a GPU or NPU here would not be the one asked for."""
    if options is not None:
        raise Error("sess_options is ONNX Runtime's; give options such as threads=N", "invalid")
    if not providers:
        return {}
    if not isinstance(providers, Sequence) or list(providers) != ["CPUExecutionProvider"]:
        remedy = 'give backend="cpu", "gpu", "npu" or "auto"'
        raise Error(f"the providers {providers!r} are ONNX Runtime's; {remedy}", "invalid")
    return {"backend": "cpu"}


def make_options(settings: Mapping[str, Setting]) -> _native.Options:
    given = {key: value for key, value in settings.items() if value is not None}
    level = given.pop("log_level", "warning")
    if level not in _LOG_LEVELS:
        choices = ", ".join(_LOG_LEVELS)
        raise Error(f"the option log_level is {level!r}, but must be one of {choices}", "invalid")
    pairs: list[tuple[bytes, bytes]] = []
    for key, value in given.items():
        items = [value] if isinstance(value, str) or not isinstance(value, Sequence) else value
        texts = [_spell(item) for item in items]
        if texts and key not in _REPEATED_KEYS:
            texts = [b",".join(texts)]
        pairs += [(encode(key), text) for text in texts]
    return _native.make_options(pairs, _LOG_LEVELS.index(level))


def plugins(**settings: Setting) -> list[dict[str, Any]]:
    """Opens every plugin that can be found, and describes its devices or why it is unusable."""
    return list(json.loads(_native.list_plugins(make_options(settings)))["plugins"])
