"""Writes numbers.json: what the transformers library makes of the inputs that the Rust tests use.

Run `make samples`, install torch, transformers, timm, pillow and sentencepiece, and run this from the
top of the checkout. The committed numbers come from transformers 4.57.1 on torch 2.11.0.
"""

import json
from pathlib import Path

import torch
import transformers
from PIL import Image

SAMPLES = Path("target/samples")
# Lossless, so that every decoder gives the same pixels. One is grey, and the other's rows need padding.
AS_IS = "basketball1.png"
RESIZED = "smarties.png"
SUBJECTS = ["a person", "Two wheelie-bins,  by the GATE!"]
QUESTION = "what is the cyclist carrying"
# Enough of an embedding to tell any mistake, and few enough to read.
EVERY = 12


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 5) for value in values.tolist()]


def photo(name: str) -> Image.Image:
    return Image.open(SAMPLES / name).convert("RGB")


def detr(file: str) -> dict[str, object]:
    name = "facebook/detr-resnet-50"
    processor = transformers.DetrImageProcessor.from_pretrained(name)
    model = transformers.DetrForObjectDetection.from_pretrained(name, use_pretrained_backbone=False)
    size = {"shortest_edge": 480, "longest_edge": 640}
    inputs = processor(photo(file), size=size, do_resize=file == RESIZED, return_tensors="pt")
    (found,) = processor.post_process_object_detection(model(**inputs), threshold=0.0)
    return {
        "size": list(reversed(inputs["pixel_values"].shape[2:])),
        "found": [
            {
                "query": query,
                "label": model.config.id2label[int(found["labels"][query])],
                "score": round(float(found["scores"][query]), 5),
                "box": rounded(found["boxes"][query].clamp(0, 1)),
            }
            for query in found["scores"].argsort(descending=True)[: 2 if file == RESIZED else 8].tolist()
        ],
    }


def siglip() -> dict[str, object]:
    name = "google/siglip-base-patch16-224"
    prompts = [f"a photo of {subject}" for subject in SUBJECTS]
    processor = transformers.SiglipProcessor.from_pretrained(name, use_fast=False)
    photos = [photo(AS_IS).crop((0, 96, 224, 320)), photo(RESIZED)]
    inputs = processor(text=prompts, images=photos, padding="max_length", return_tensors="pt")
    outputs = transformers.SiglipModel.from_pretrained(name)(**inputs)
    return {
        "photos": {AS_IS: rounded(outputs.image_embeds[0, ::EVERY]), RESIZED: rounded(outputs.image_embeds[1, ::EVERY])},
        "subjects": {text: rounded(row[::EVERY]) for text, row in zip(SUBJECTS, outputs.text_embeds, strict=True)},
    }


def minilm() -> dict[str, object]:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    inputs = transformers.AutoTokenizer.from_pretrained(name)(QUESTION, return_tensors="pt")
    tokens = transformers.AutoModel.from_pretrained(name)(**inputs).last_hidden_state
    return {QUESTION: rounded(tokens.flatten()[:: 4 * EVERY])}


def gpt2() -> dict[str, object]:
    name = "distilbert/distilgpt2"
    ids = transformers.AutoTokenizer.from_pretrained(name)("The dog ran across the", return_tensors="pt").input_ids
    best = transformers.AutoModelForCausalLM.from_pretrained(name)(ids).logits[0, -1].log_softmax(0).topk(5)
    return {"ids": ids[0].tolist(), "next": list(zip(best.indices.tolist(), rounded(best.values), strict=True))}


def main() -> None:
    torch.set_grad_enabled(False)
    numbers = {
        "detr": {file: detr(file) for file in (AS_IS, RESIZED)},
        "siglip": siglip(),
        "minilm": minilm(),
        "gpt2": gpt2(),
    }
    Path(__file__).with_name("numbers.json").write_text(json.dumps(numbers) + "\n")


if __name__ == "__main__":
    main()
