"""Paddle models, named as Paddle Lite's scripts name them."""

import shutil

import numpy as np


def test_a_paddle_model_runs_from_its_folder_or_its_files(benchmark_bin, tenon, shared, tmp_path):
    source = shared / "corpus/paddle_ppocr_cls"
    (tmp_path / "cls").mkdir()
    shutil.copyfile(source / "inference.pdmodel", tmp_path / "cls/inference.pdmodel")
    shutil.copyfile(source / "inference.pdiparams", tmp_path / "cls/inference.pdiparams")
    picture = np.random.default_rng(0).uniform(-1, 1, (1, 3, 48, 192)).astype(np.float32)
    np.savetxt(tmp_path / "in.txt", picture.ravel())
    np.save(tmp_path / "in.npy", picture)
    tenon("run", source, "-i", tmp_path / "in.npy", "-o", tmp_path)
    expected = np.load(tmp_path / "output_0.npy").ravel()

    def check(loading, **model):
        files = {"input_data_path": "in.txt", "output_data_path": "out.txt"}
        report = benchmark_bin(input_shape="1,3,48,192", **files, **model)
        assert f"\nLoad paddle model from {loading}\n" in report.stdout
        assert report["optimized_model_file"] == "cls/opt.tenon"
        np.testing.assert_allclose(np.loadtxt(tmp_path / "out.txt"), expected, atol=1e-5)
        (tmp_path / "out.txt").unlink()

    check("cls", uncombined_model_dir="cls")
    (tmp_path / "cls/inference.pdiparams").rename(tmp_path / "weights")
    files = {"model_file": "cls/inference.pdmodel", "param_file": "weights"}
    check("cls/inference.pdmodel and weights", uncombined_model_dir=None, **files)
