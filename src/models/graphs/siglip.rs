//! SigLIP's two towers (Zhai et al. 2023, <https://arxiv.org/abs/2303.15343>).
//!
//! In: `pixels` [batch, 3, 224, 224], or `ids` [batch, 64]. Out: `embedding` [batch, 768], not normalised.

use super::builder::{Graph, Value};
use super::onnx::{Attribute, FLOAT, INT64};

const WIDTH: i64 = 768;
const HEADS: i64 = 12;
const EPSILON: f32 = 1e-6;

pub fn write_image(g: &Graph) {
    let pixels = g.input("pixels", FLOAT, &[None, Some(3), Some(224), Some(224)]);
    let patches = g.convolve(pixels, g.weight_and_bias("vision_model.embeddings.patch_embedding"), 16, 0);
    let patches = g.grid_to_tokens(patches);
    let patches = g.layer_norm(encoder(g, patches, "vision_model"), "vision_model.post_layernorm", EPSILON);

    // The head pools the patches by attending to them from one learned probe.
    let head = "vision_model.head";
    let [weight, bias] = ["weight", "bias"].map(|part| g.weight(&format!("{head}.attention.in_proj_{part}")));
    let part = |index| [weight.part(index, 3), bias.part(index, 3)];
    let query = g.for_each_item(g.exact_affine(g.parameter(&format!("{head}.probe")), part(0)), patches);
    let [keys, values] = [1, 2].map(|index| g.affine(patches, part(index), &format!("{head}.{index}")));
    let pooled = g.exact_linear(g.attend([query, keys, values], HEADS), &format!("{head}.attention.out_proj"));
    let pooled = g.add(pooled, mlp(g, g.layer_norm(pooled, &format!("{head}.layernorm"), EPSILON), head));
    g.output("embedding", g.reshape(pooled, &[-1, WIDTH]), &[None, Some(WIDTH)]);
}

pub fn write_text(g: &Graph) {
    let ids = g.input("ids", INT64, &[None, Some(64)]);
    let tokens = encoder(g, g.embed(ids, "text_model.embeddings.token_embedding.weight"), "text_model");
    let last = g.op("Gather", &[tokens, g.integers(&[63])], &[Attribute::int("axis", 1)]);
    let last = g.layer_norm(g.reshape(last, &[-1, WIDTH]), "text_model.final_layer_norm", EPSILON);
    g.output("embedding", g.exact_linear(last, "text_model.head"), &[None, Some(WIDTH)]);
}

fn encoder(g: &Graph, tokens: Value, tower: &str) -> Value {
    let placed = g.add(tokens, g.parameter(&format!("{tower}.embeddings.position_embedding.weight")));
    (0..12).fold(placed, |x, layer| {
        let name = format!("{tower}.encoder.layers.{layer}");
        let normed = g.layer_norm(x, &format!("{name}.layer_norm1"), EPSILON);
        let x = g.add(x, g.attention([normed; 3], &format!("{name}.self_attn"), HEADS));
        g.add(x, mlp(g, g.layer_norm(x, &format!("{name}.layer_norm2"), EPSILON), &name))
    })
}

fn mlp(g: &Graph, x: Value, name: &str) -> Value {
    let hidden = g.op("Gelu", &[g.linear(x, &format!("{name}.mlp.fc1"))], &[Attribute::text("approximate", "tanh")]);
    g.linear(hidden, &format!("{name}.mlp.fc2"))
}
