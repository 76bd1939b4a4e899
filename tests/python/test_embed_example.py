"""examples/embed.py."""

from pathlib import Path

import numpy as np
import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from onnx_graphs import make_model, node

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "embed.py"


@pytest.fixture
def embed(python):
    def run(*arguments):
        lines = python(EXAMPLE, *arguments).splitlines()
        return [tuple(line.split(maxsplit=1)) for line in lines]

    return run


def test_it_averages_the_tokens_that_are_not_padding(embed, tmp_path):
    words = {"[PAD]": 0, "north": 1, "east": 2}
    table = np.array([[9, 9], [0, 1], [1, 0]], np.float32)
    tokenizer = Tokenizer(models.WordLevel(words, unk_token="[PAD]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    feeds = {"input_ids": np.zeros((1, 1), np.int64)}
    model = make_model([node("Gather", "table input_ids")], feeds, "y", {"table": table}, free=True)
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").write_bytes(model.SerializeToString())
    assert embed("--model", tmp_path, "north", "east", "north east") == [
        ("1.000", "north"),
        ("0.707", "north east"),
        ("0.000", "east"),
    ]


@pytest.mark.large
def test_minilm_finds_the_paraphrase(embed):
    ranking = embed("A cat sleeps.", "Stocks fell today.", "The kitten naps.")
    assert [sentence for _, sentence in ranking[1:]] == ["The kitten naps.", "Stocks fell today."]
