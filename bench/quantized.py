"""Makes the int8 benchmark models with ONNX Runtime's quantizer, from the float ones."""

import shutil
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path

from catalog import FLOAT_TWIN, SEEDED_NOTICE, Array, ModelFile, load_inputs
from engines import import_onnxruntime


class Samples:
    """ONNX Runtime's CalibrationDataReader, over a model's sample inputs."""

    def __init__(self, model: ModelFile) -> None:
        names = [
            each.name for each in import_onnxruntime().InferenceSession(model.path).get_inputs()
        ]
        self.remaining = [
            dict(zip(names, load_inputs(folder), strict=True)) for folder in model.case_folders()
        ]

    def get_next(self) -> dict[str, Array] | None:
        return self.remaining.pop() if self.remaining else None


def quantize(source: ModelFile, path: Path, *, is_dynamic: bool) -> None:
    """With the types that ONNX Runtime advises for x86, and weights over their whole range."""
    import_onnxruntime()
    from onnxruntime import quantization

    if is_dynamic:
        quantization.quantize_dynamic(source.path, path, per_channel=True)
        return
    quantization.quant_pre_process(source.path, path, skip_symbolic_shape=True)
    quantization.quantize_static(
        path,
        path,
        Samples(source),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
    )


def make_activations_signed(source: Path, destination: Path) -> bool:
    """Writes a QDQ model with its uint8 activations as int8, which changes no real value.

    Returns False, and writes nothing, if the model has none, or has other uses for their levels.
    """
    import onnx

    model = onnx.load(source)
    unsigned = {each.name: each for each in model.graph.initializer if each.data_type == each.UINT8}
    uses = {
        (node.op_type, position)
        for node in model.graph.node
        for position, name in enumerate(node.input)
        if name in unsigned
    }
    if uses != {("QuantizeLinear", 2), ("DequantizeLinear", 2)}:
        return False
    for name, zero_point in unsigned.items():
        shifted = onnx.numpy_helper.to_array(zero_point).astype("int16") - 128
        zero_point.CopyFrom(onnx.numpy_helper.from_array(shifted.astype("int8"), name))
    del model.graph.value_info[:]
    onnx.save(model, destination)
    return True


def make(source: ModelFile, destination: Path, *, is_dynamic: bool) -> None:
    """The model's folder appears whole or not at all."""
    print(f"Making {destination.name} in {destination}", file=sys.stderr, flush=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".partial-") as scratch:
        folder = Path(scratch) / destination.name
        folder.mkdir()
        with redirect_stdout(sys.stderr):
            quantize(source, folder / "model.onnx", is_dynamic=is_dynamic)
        (folder / FLOAT_TWIN).symlink_to(source.path)
        for pattern in ("input_*.npy", SEEDED_NOTICE):
            for file in source.path.parent.glob(pattern):
                shutil.copy(file, folder)
        shutil.rmtree(destination, ignore_errors=True)
        folder.rename(destination)
