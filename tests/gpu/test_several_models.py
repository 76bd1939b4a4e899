"""Two different models on one device, in one process."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from model_pair import (
    BACKBONE,
    FEATURES,
    HEAD,
    IMAGE,
    assert_right,
    expected,
    sample,
    save_both,
    trace_on,
)


@pytest.fixture
def load(gpu):
    return lambda model, **settings: gpu.load(model, **settings).session()


@pytest.mark.parametrize("folders", ["aa", "ab"])
def test_models_are_right_interleaved_and_chained(load, tmp_path, gpu, folders):
    backbone = load(BACKBONE, cache_dir=tmp_path / folders[0])
    head = load(HEAD, cache_dir=tmp_path / folders[1])
    for seed in range(3):
        image, features = sample(IMAGE, seed), sample(FEATURES, seed)
        trace_on(gpu, backbone, image)
        trace_on(gpu, head, features)
        assert_right(backbone.outputs()[0], image, BACKBONE)
        assert_right(head.outputs()[0], features, HEAD)

    backbone.keep_on_device(0)
    for seed in range(3):
        image = sample(IMAGE, seed)
        first = trace_on(gpu, backbone, image)
        (between,) = backbone.outputs()
        second = trace_on(gpu, head, between)
        (scores,) = head.outputs()
        assert_right(scores, image, BACKBONE, HEAD)
        assert (between.is_on_device, between.device) == (True, gpu.device["name"])
        assert first["traffic"] == {"to_device_bytes": image.nbytes, "to_host_bytes": 0}
        assert second["traffic"] == {"to_device_bytes": 0, "to_host_bytes": scores.nbytes}


def test_a_chain_between_device_tensors_makes_no_transfer(gpu, load):
    model = gpu.load(BACKBONE)
    image = sample(IMAGE, 0)
    tensor = model.upload(image)
    for session in (model.session(), load(HEAD)):
        session.keep_on_device(0)
        report = trace_on(gpu, session, tensor)
        (tensor,) = session.outputs()
        assert session.traffic() == (0, 0)
        assert "transfer" not in [event["kind"] for event in report["events"]]
    assert_right(tensor.read(), image, BACKBONE, HEAD)


def test_submitted_runs_of_both_models_overlap(load):
    backbone, head = load(BACKBONE), load(HEAD)
    backbone.keep_on_device(0)
    images = [sample(IMAGE, seed) for seed in range(6)]
    ahead = backbone.submit(images[:1])
    for image, following in zip(images, images[1:] + images[:1], strict=True):
        ahead.wait()
        behind = head.submit(backbone.outputs())
        ahead = backbone.submit([following])
        behind.wait()
        assert head.traffic().to_device_bytes == 0
        assert_right(head.outputs()[0], image, BACKBONE, HEAD)


def test_a_cpu_model_takes_a_device_tensor_and_gives_one(library, load):
    image = sample(IMAGE, 0)
    for first, second, is_read in [
        (load(BACKBONE), library.load(HEAD).session(), True),
        (library.load(BACKBONE).session(), load(HEAD), False),
    ]:
        first.keep_on_device(0)
        (between,) = first.run([image])
        assert between.is_on_device == is_read
        assert_right(second.run([between])[0], image, BACKBONE, HEAD)


def test_freeing_one_model_leaves_the_other_and_its_own_output_working(gpu, load):
    backbone, head = load(BACKBONE), load(HEAD)
    backbone.keep_on_device(0)
    image, features = sample(IMAGE, 0), sample(FEATURES, 1)
    (between,) = backbone.run([image])
    head.run([features])
    del backbone
    assert_right(head.run([between])[0], image, BACKBONE, HEAD)
    del between
    trace_on(gpu, head, features)
    assert_right(head.outputs()[0], features, HEAD)


def test_a_session_is_made_run_and_destroyed_on_three_threads(gpu, load):
    sessions = []
    image = sample(IMAGE, 0)

    def run():
        trace_on(gpu, sessions[0], image)
        sessions[0].submit([image]).wait()
        return sessions[0].outputs()[0]

    # All three live to the end, so that none takes over another's identity.
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as two, ThreadPoolExecutor(1) as three:
        one.submit(lambda: sessions.append(load(BACKBONE))).result()
        assert_right(two.submit(run).result(), image, BACKBONE)
        three.submit(sessions.clear).result()
    assert_right(load(BACKBONE).run([image])[0], image, BACKBONE)


def test_the_example_chains_without_a_copy(build_dir, tmp_path, gpu):
    command = [build_dir / "examples" / "chain_models", *save_both(tmp_path), gpu.name]
    text = subprocess.check_output(command, text=True)
    assert text.count(f"by {gpu.name} on {gpu.device['name']}, in the device's memory") == 2
    sums = re.findall(r"; 0 bytes copied to the host; B's sum (\S+)", text)
    frames = [np.full(IMAGE, number / 4, np.float32) for number in (1, 2, 3, 4)]
    wanted = [expected(frame, BACKBONE, HEAD).sum() for frame in frames]
    assert [*map(float, sums)] == pytest.approx(wanted, rel=1e-4)


@pytest.mark.large_on("vulkan")
@pytest.mark.parametrize(("order", "last"), [(1, "B"), (-1, "head")])
def test_the_benchmark_chains_into_the_other_model_or_a_head(gpu, build_dir, tmp_path, order, last):
    script = Path(__file__).parents[2] / "bench" / "two_models.py"
    models = save_both(tmp_path)[::order]
    command = [sys.executable, script, "--build-dir", build_dir, "--rounds", "1", *models]
    text = subprocess.check_output([*command, "--backend", gpu.name], text=True)
    assert len(re.findall(rf"{last} +chained by submit", text)) == 2
    assert text.count("The chain passed 0 bytes") == 2


@pytest.mark.parametrize("ending", ["static", "leaked", "running"])
def test_a_process_may_end_with_a_live_session(gpu, build_dir, tmp_path, ending):
    command = [build_dir / "tests" / "exit_client", save_both(tmp_path)[0], gpu.name, ending]
    assert subprocess.check_output(command, text=True, timeout=120) == f"{gpu.name}\n"
