"""How a case is declared. Each writes its model into a folder, and returns its sets of inputs."""

import zlib

import numpy as np

import paddle
from paddle_models import IS_PADDLE_3, STEM, static_mode

CASES = {}
random = np.random.RandomState()


def seed(name):
    random.seed(zlib.crc32(name.encode()))
    paddle.seed(0)


def real(*shape, spread=1.0):
    """Few distinct values, so that the archive is small."""
    return (np.round(random.normal(size=shape) * 32) / 32 * spread).astype(np.float32)


def distinct(*shape):
    """Values between 0 and 1 with no ties."""
    count = int(np.prod(shape))
    return ((random.permutation(count) + 0.5) / count).reshape(shape).astype(np.float32)


def whole(end, *shape, dtype=np.int64):
    return random.randint(0, end, size=shape).astype(dtype)


def declared_shapes(input_sets):
    """An axis is free where the sets differ."""
    return [
        [
            axis[0] if len(set(axis)) == 1 else -1
            for axis in zip(*(x.shape for x in xs), strict=True)
        ]
        for xs in zip(*input_sets, strict=True)
    ]


def flatten(results):
    if isinstance(results, list | tuple):
        return [leaf for result in results for leaf in flatten(result)]
    return [results]


def case(only=None):
    """Registers a case. `only` is the one major version of Paddle that can write it."""

    def register(function):
        if only in (None, 3 if IS_PADDLE_3 else 2):
            CASES[function.__name__] = function
        return function

    return register


def graph(make_inputs, only=None):
    """Makes a case of a function from static variables to results."""

    def register(function):
        def save(folder):
            input_sets = make_inputs()
            main, startup = paddle.static.Program(), paddle.static.Program()
            with static_mode() as executor, paddle.static.program_guard(main, startup):
                variables = [
                    paddle.static.data(f"x{i}", shape, input_sets[0][i].dtype.name)
                    for i, shape in enumerate(declared_shapes(input_sets))
                ]
                results = flatten(function(*variables))
                executor.run(startup)
                paddle.static.save_inference_model(
                    str(folder / STEM), variables, results, executor, clip_extra=False
                )
            return input_sets

        save.__name__ = function.__name__
        return case(only)(save)

    return register


def shorten_weights(network):
    for parameter in network.parameters():
        noise = real(*parameter.shape, spread=0.25)
        is_gain = len(parameter.shape) == 1 and float(parameter.min()) == 1
        parameter.set_value(1 + noise / 2 if is_gain else noise)


def export(network, input_sets, folder):
    """Saves a layer as paddle.jit.save does, with Python's control flow converted."""
    network.eval()
    specs = [
        paddle.static.InputSpec(shape, input_sets[0][i].dtype.name, f"x{i}")
        for i, shape in enumerate(declared_shapes(input_sets))
    ]
    paddle.jit.save(paddle.jit.to_static(network, specs, full_graph=True), str(folder / STEM))
    return input_sets


def raw(kind, inputs, outputs="Out", **attributes):
    """Adds a ProgramDesc operator that has no function. An output is SLOT or SLOT:TYPE."""
    helper = paddle.base.layer_helper.LayerHelper(kind)
    results = {}
    for output in outputs.split():
        slot, _, dtype = output.partition(":")
        results[slot] = helper.create_variable_for_type_inference(dtype or "float32")
    helper.append_op(type=kind, inputs=inputs, outputs=results, attrs=attributes)
    return next(iter(results.values())) if len(results) == 1 else list(results.values())


def constant(array):
    return paddle.assign(np.asarray(array))
