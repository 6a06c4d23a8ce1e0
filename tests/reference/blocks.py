"""Writes blocks.json: each block of the network, computed for one item from the papers' equations.

Weights and inputs come from a formula on their names, which src/reasoner/tests.rs has too. Install torch and
transformers, and run this from the top of the checkout. The committed numbers come from torch 2.11.0.
"""

import json
import math
from pathlib import Path

import torch
import transformers
from torch import Tensor
from torch.nn import functional as F

D, SLOTS = 8, 3
CHUNKS, CHUNK_WIDTH, RANK = 3, 4, 2
WORDS, NODES, CONCEPTS = 4, 3, 5
CLIP, MOTION, BERT = 768, 27, 384
IDS = [101, 2040, 2003, 102]


def made(name: str, *shape: int) -> Tensor:
    index = torch.arange(math.prod(shape), dtype=torch.float64)
    waves = torch.sin(sum(name.encode()) + 0.37 * index * index)
    return (waves * 1.5 / math.sqrt(shape[-1])).reshape(shape).float()


def linear(name: str, x: Tensor, outputs: int = D) -> Tensor:
    return x @ made(f"{name}.weight", outputs, x.shape[-1]).T + made(f"{name}.bias", outputs)


def norm(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])


def co_attention(name: str, variant: str, q: Tensor, v: Tensor) -> Tensor:
    """HGA eq. 3-9."""

    def transformed(side: str, feed_forward: int, own: Tensor, other: Tensor) -> Tensor:
        query, key = linear(f"{name}{side}.query", own), linear(f"{name}{side}.key", other)
        caeo = F.softmax(query @ key.T / math.sqrt(D), 1) @ linear(f"{name}{side}.value", other)
        if "siamese" in variant:
            caeo = torch.cat([caeo, own], 1)
        return norm(linear(f"{name}feed_forward.{feed_forward}", caeo) + own)

    second = 1 if variant in ("both", "pseudo-siamese") else 0
    words = q if variant in ("none", "visual-linguistic") else transformed("words", 0, q, v)
    video = v if variant in ("none", "linguistic-visual") else transformed("video", second, v, q)
    return torch.cat([words, video])


def gru(name: str, x: Tensor) -> Tensor:
    layer = torch.nn.GRU(D, D)
    layer.load_state_dict({key: made(f"{name}.{key}", *value.shape) for key, value in layer.state_dict().items()})
    states: Tensor = layer(x)[0]
    return states


def block(name: str, first: Tensor, second: Tensor) -> Tensor:
    sides = [linear(f"{name}.project.{i}", x, CHUNKS * CHUNK_WIDTH).chunk(CHUNKS) for i, x in enumerate([first, second])]
    factors = [made(f"{name}.factor{i}", CHUNKS, CHUNK_WIDTH, CHUNK_WIDTH * RANK) for i in range(2)]
    chunks = []
    for c in range(CHUNKS):
        z = ((sides[0][c] @ factors[0][c]) * (sides[1][c] @ factors[1][c])).view(RANK, CHUNK_WIDTH).sum(0)
        chunks.append(F.normalize(z / torch.sqrt(z.abs() + 1e-2), dim=0))
    return linear(f"{name}.output", torch.cat(chunks))


def visual_input(name: str, width: int) -> Tensor:
    nodes = made("nodes", NODES, CLIP + MOTION)
    joined = linear(f"{name}.appearance", nodes[:, :CLIP], width) + linear(f"{name}.motion", nodes[:, CLIP:], width)
    return linear(f"{name}.output", F.relu(joined), width)


def hga(residual: bool) -> Tensor:
    """HGA eq. 1-15: the graph's nodes, and then s."""
    q = norm(gru("word_gru", F.relu(linear("word_input", made("words", WORDS, BERT)))))
    v = norm(gru("video_gru", F.relu(visual_input("visual_input", D))))
    x = co_attention("co_attention.", "both", q, v)
    phi = F.relu(linear("graph.align.1", F.relu(linear("graph.align.0", x))))
    adjacency = F.softmax(phi @ phi.T / math.sqrt(D), 1)
    for layer in range(3):
        mixed = linear(f"graph.layer.{layer}", adjacency @ x)
        x = norm(F.relu(mixed) + x) if residual else F.relu(norm(mixed))
    local = F.softmax(linear("pool_score", torch.tanh(linear("pool_hidden", x, D // 2)), 1), 0).T @ x
    return torch.cat([x, norm(block("local", block("global", q[-1], v[-1]), local[0]))[None]])


def knowledge(variant: str) -> Tensor:
    """KcGA eq. 5-10."""
    k = norm(linear("embed", made("concepts", CONCEPTS, CLIP)))
    if variant == "mean":
        return k.mean(0)
    cell = torch.nn.GRUCell(D, D)
    parts = {"ih": "memory.gru_input", "hh": "memory.gru_state"}
    weights = {key: made(f"{parts[key[-2:]]}.{key[:-3]}", *value.shape) for key, value in cell.state_dict().items()}
    cell.load_state_dict(weights)
    first = torch.tanh(linear("memory.first_memory", k.mean(0)))
    memories = [first]
    for _ in range(3):
        m = memories[-1]
        z = torch.cat([k * first, k * m, (k - first).abs(), (k - m).abs()], 1)
        gates = F.softmax(linear("memory.gate_score", torch.tanh(linear("memory.gate_hidden", z, D // 4)), 1), 0)
        episode = torch.zeros(D)
        for concept, gate in zip(k, gates, strict=True):
            episode = gate * cell(concept, episode) + (1 - gate) * episode
        memories.append(F.relu(linear("memory.update", torch.cat([m, episode, first]))))
    return F.relu(linear("memory.output", torch.cat(memories[1:])))


def fusion(variant: str) -> Tensor:
    """KcGA eq. 11-12 and figure 3."""
    v, k = made("features", WORDS, D), made("knowledge", 1, D)
    if variant == "msicm":
        control = linear("control", torch.cat([v, k.expand_as(v)], 1), SLOTS)
        mean, variance, scale, shift = (made(f"norm.{p}", SLOTS) for p in ("running_mean", "running_var", "weight", "bias"))
        gates = torch.sigmoid(F.batch_norm(control, mean, variance.abs(), scale, shift))
        return F.relu(linear("mix", torch.cat([gates.T @ v, gates.T @ k.expand_as(v)], 1) / WORDS))
    if variant == "cat1":
        pooled = torch.cat([v.mean(0), k[0]])
    elif variant == "cat2":
        pooled = F.relu(linear("item", torch.cat([v, k]))).mean(0)
    elif variant == "srl":
        similarities = F.normalize(linear("similarity", (v - k) ** 2))
        weights = F.normalize(torch.sigmoid(linear("filter", similarities, 1)), p=1, dim=0)
        pooled = torch.cat([(weights * similarities).sum(0), v.mean(0)])
    elif variant == "sca":
        weights = F.softmax(9 * F.normalize(F.relu(F.cosine_similarity(v, k)), dim=0), 0)
        pooled = torch.cat([weights @ v, k[0]])
    else:
        pooled = v[0]
    return F.relu(linear("mix", pooled, SLOTS * D))


def clipbert() -> Tensor:
    """KcGA eq. 1, with the adapters folded into the published BERT."""
    bert = transformers.AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2").eval()
    maps = [module for module in bert.encoder.modules() if isinstance(module, torch.nn.Linear)]
    for index, layer in enumerate(maps):
        outputs, inputs = layer.weight.shape
        layer.weight += 0.05 * (made(f"adapters.{index}.down", inputs, 16) @ made(f"adapters.{index}.up", 16, outputs)).T
    seen = norm(visual_input("visual", BERT) + made("places", 16, BERT)[:NODES])
    tokens = torch.cat([bert.embeddings(torch.tensor([IDS])), seen[None]], 1)
    return norm(linear("output", bert.encoder(tokens).last_hidden_state[0]))


def main() -> None:
    q, v = made("q", WORDS, D), made("v", NODES, D)
    variants = ["none", "linguistic-visual", "visual-linguistic", "both", "pseudo-siamese", "siamese"]
    with torch.no_grad():
        blocks = {
            **{f"co_attention {variant}": co_attention("", variant, q, v) for variant in variants},
            **{f"hga {str(residual).lower()}": hga(residual) for residual in (False, True)},
            **{f"knowledge {variant}": knowledge(variant) for variant in ("mean", "memory")},
            **{f"fusion {variant}": fusion(variant) for variant in ("none", "cat1", "cat2", "srl", "sca", "msicm")},
            "clipbert": clipbert(),
        }
    numbers = {name: [round(value, 4) for value in tensor.flatten().tolist()] for name, tensor in blocks.items()}
    Path("tests/reference/blocks.json").write_text(json.dumps(numbers) + "\n")


if __name__ == "__main__":
    main()
