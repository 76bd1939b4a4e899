"""Ranks sentences by how close they are in meaning to the first.

pip install "tokenizers>=1" huggingface_hub
python embed.py "A cat sleeps." "Stocks fell today." "The kitten naps."
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer

import tenon

MODEL = "onnx/model.onnx"
TOKENIZER = "tokenizer.json"


def embed(folder: Path, sentences: list[str]) -> NDArray[np.float32]:
    """A row of length 1 for each sentence: the mean of its tokens' vectors."""
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)).compile()
    encodings = tokenizer.encode_batch(sentences, padding=Padding())
    mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
    feeds = {
        "input_ids": np.array([encoding.ids for encoding in encodings], np.int64),
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(mask),
    }

    session = tenon.InferenceSession(folder / MODEL)
    tokens = session.run(None, {port.name: feeds[port.name] for port in session.get_inputs()})[0]
    sums = (tokens * mask[:, :, None]).sum(axis=1)
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sentences", nargs="+")
    parser.add_argument(
        "--model",
        default="Xenova/all-MiniLM-L6-v2",
        help=f"a folder with {MODEL} and {TOKENIZER}, or such a model's name on huggingface.co",
    )
    arguments = parser.parse_args()
    folder = Path(arguments.model)
    if not folder.is_dir():
        folder = Path(snapshot_download(arguments.model, allow_patterns=[MODEL, TOKENIZER]))

    vectors = embed(folder, arguments.sentences)
    closeness = vectors @ vectors[0]
    for index in np.argsort(-closeness):
        print(f"{closeness[index]:6.3f}  {arguments.sentences[index]}")


if __name__ == "__main__":
    main()
