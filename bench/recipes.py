"""Pretrained networks as PyTorch modules, with the inputs and axes that their exports have."""

from collections.abc import Callable
from dataclasses import dataclass, field

import timm
import torch
import transformers

Inputs = tuple[torch.Tensor, ...]

TEXT = (
    "A tenon is the tongue cut on the end of one piece of wood so that it fits the mortise in "
    "another. Carpenters have used the joint for thousands of years, since it needs no nails. "
) * 8


@dataclass
class Recipe:
    """What an exporter needs, and the sample inputs that are kept beside its file."""

    forward: Callable[..., object]
    network: torch.nn.Module
    input_names: list[str]
    output_names: list[str]
    cases: list[Inputs]
    # Exporters take an axis of size 0 or 1 for a constant, so dynamic models are traced with
    # inputs of their own. None stands for the first case.
    traced: Inputs | None = None
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)
    seeded: bool = False


def noise(*shape: int) -> torch.Tensor:
    """Seeded values with the mean and spread of a normalised picture or spectrogram."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def tokens(source: str, batch: int, length: int) -> Inputs:
    """Token ids and attention mask of real text; each row after the first is shorter and padded."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    rows = [
        tokenizer(TEXT, truncation=True, max_length=length - 5 * row)["input_ids"]
        for row in range(batch)
    ]
    padded = tokenizer.pad({"input_ids": rows}, return_tensors="pt")
    return padded["input_ids"], padded["attention_mask"]


def resnet50(source: str) -> Recipe:
    network = transformers.AutoModelForImageClassification.from_pretrained(source)
    return Recipe(
        forward=lambda pixels: network(pixels).logits,
        network=network,
        input_names=["pixel_values"],
        output_names=["logits"],
        cases=[(noise(1, 3, 224, 224),)],
    )


def seeded_classifier(architecture: str) -> torch.nn.Module:
    """Untrained weights, with BatchNorm statistics measured so that activations stay near 1."""
    torch.manual_seed(0)
    network = timm.create_model(architecture)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
            layer.weight.uniform_(0.5, 1.5)
            layer.bias.normal_(0.5, 0.5)
    network.train()(noise(8, 3, 224, 224))
    return network


def timm_classifier(source: str) -> Recipe:
    seeded = False
    try:
        network = timm.create_model(f"hf_hub:{source}", pretrained=True)
    except OSError as error:
        print(f"{source} cannot be had ({type(error).__name__}); using seeded weights instead")
        network = seeded_classifier(source.removeprefix("timm/").partition(".")[0])
        seeded = True
    return Recipe(
        forward=network,
        network=network,
        input_names=["pixel_values"],
        output_names=["logits"],
        cases=[(noise(1, 3, 224, 224),)],
        seeded=seeded,
    )


def vit(source: str) -> Recipe:
    recipe = resnet50(source)
    recipe.traced = (noise(2, 3, 224, 224),)
    recipe.cases.append(recipe.traced)
    recipe.dynamic_axes = {"pixel_values": {0: "batch"}, "logits": {0: "batch"}}
    return recipe


def roberta(source: str) -> Recipe:
    # The published checkpoint has no weights for the pooling layer.
    network = transformers.AutoModel.from_pretrained(source, add_pooling_layer=False)
    axes = {0: "batch", 1: "sequence"}
    return Recipe(
        forward=lambda ids, mask: network(ids, attention_mask=mask).last_hidden_state,
        network=network,
        input_names=["input_ids", "attention_mask"],
        output_names=["last_hidden_state"],
        cases=[tokens(source, 1, 128), tokens(source, 2, 37)],
        traced=tokens(source, 2, 16),
        dynamic_axes={"input_ids": axes, "attention_mask": axes, "last_hidden_state": axes},
    )


def whisper_encoder(source: str) -> Recipe:
    network = transformers.AutoModel.from_pretrained(source).get_encoder()
    return Recipe(
        forward=lambda features: network(features).last_hidden_state,
        network=network,
        input_names=["input_features"],
        output_names=["last_hidden_state"],
        cases=[(noise(1, 80, 3000),), (noise(2, 80, 3000),)],
        traced=(noise(2, 80, 3000),),
        dynamic_axes={"input_features": {0: "batch"}, "last_hidden_state": {0: "batch"}},
    )


def gpt2(source: str) -> Recipe:
    """The cases are a prefill of 24 tokens with an empty cache, two steps on, and token 128."""
    network = transformers.AutoModelForCausalLM.from_pretrained(source).eval()
    config = network.config
    slots = [f"{layer}.{part}" for layer in range(config.n_layer) for part in ("key", "value")]

    def forward(
        ids: torch.Tensor, mask: torch.Tensor, positions: torch.Tensor, *past: torch.Tensor
    ) -> Inputs:
        cache = transformers.DynamicCache(list(zip(past[0::2], past[1::2], strict=True)))
        result = network(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        layers = result.past_key_values.layers
        return result.logits, *(part for layer in layers for part in (layer.keys, layer.values))

    def step(ids: torch.Tensor, past: Inputs) -> Inputs:
        batch, seen = ids.shape[0], past[0].shape[2]
        total = seen + ids.shape[1]
        mask = torch.ones(batch, total, dtype=torch.int64)
        return ids, mask, torch.arange(seen, total).repeat(batch, 1), *past

    def blank_cache(batch: int, length: int) -> Inputs:
        shape = (batch, config.n_head, length, config.n_embd // config.n_head)
        return tuple(torch.zeros(shape) for _ in slots)

    prompt = transformers.AutoTokenizer.from_pretrained(source)(TEXT, return_tensors="pt").input_ids
    cases = [step(prompt[:, :24], blank_cache(1, 0))]
    for _ in range(2):
        logits, *present = forward(*cases[-1])
        cases.append(step(logits[:, -1:].argmax(-1), tuple(present)))
    _, *present = forward(*step(prompt[:, :127], blank_cache(1, 0)))
    cases.append(step(prompt[:, 127:128], tuple(present)))

    current = {0: "batch", 1: "sequence"}
    return Recipe(
        forward=forward,
        network=network,
        input_names=["input_ids", "attention_mask", "position_ids"]
        + [f"past_key_values.{slot}" for slot in slots],
        output_names=["logits"] + [f"present.{slot}" for slot in slots],
        cases=cases,
        traced=step(prompt[:, :5].repeat(2, 1), blank_cache(2, 3)),
        dynamic_axes={
            "input_ids": current,
            "attention_mask": {0: "batch", 1: "total_sequence"},
            "position_ids": current,
            "logits": current,
            **{f"past_key_values.{slot}": {0: "batch", 2: "past_sequence"} for slot in slots},
            **{f"present.{slot}": {0: "batch", 2: "total_sequence"} for slot in slots},
        },
    )


RECIPES = {
    "resnet50": resnet50,
    "mobilenetv2": timm_classifier,
    "mobilenetv3": timm_classifier,
    "efficientnet": timm_classifier,
    "roberta": roberta,
    "gpt2": gpt2,
    "vit": vit,
    "whisper-encoder": whisper_encoder,
}
