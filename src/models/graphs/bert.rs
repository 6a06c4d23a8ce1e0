//! MiniLM, a six-layer BERT (Wang et al. 2020, <https://arxiv.org/abs/2002.10957>).
//!
//! In: `ids` [batch, tokens] with no padding, and `positions` [tokens]. Out: `tokens` [batch, tokens, 384].

use super::builder::Graph;
use super::onnx::INT64;

const EPSILON: f32 = 1e-12;

pub fn write(g: &Graph) {
    let words = g.embed(g.input("ids", INT64, &[None, None]), "embeddings.word_embeddings.weight");
    let places = g.embed(g.input("positions", INT64, &[None]), "embeddings.position_embeddings.weight");
    let first_segment = g.constant(g.weight("embeddings.token_type_embeddings.weight").part(0, 2));
    let mut x = g.layer_norm(g.add(g.add(words, places), first_segment), "embeddings.LayerNorm", EPSILON);

    for layer in 0..6 {
        let name = format!("encoder.layer.{layer}");
        let add_and_norm = |x, change, block: &str| {
            let change = g.linear(change, &format!("{name}.{block}.dense"));
            g.layer_norm(g.add(x, change), &format!("{name}.{block}.LayerNorm"), EPSILON)
        };
        let projected = ["query", "key", "value"].map(|part| g.linear(x, &format!("{name}.attention.self.{part}")));
        x = add_and_norm(x, g.attend(projected, 12), "attention.output");
        x = add_and_norm(x, g.op("Gelu", &[g.linear(x, &format!("{name}.intermediate.dense"))], &[]), "output");
    }
    g.output("tokens", x, &[None, None, Some(384)]);
}
