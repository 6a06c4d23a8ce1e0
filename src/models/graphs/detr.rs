//! DETR with a ResNet-50 backbone (Carion et al. 2020, <https://arxiv.org/abs/2005.12872>).
//!
//! In: `pixels` [batch, 3, h, w], and `positions` [batch, ⌈h/32⌉ × ⌈w/32⌉, 256].
//! Out: `logits` [batch, 100, 92], and `boxes` [batch, 100, 4] as centre and size.

use super::builder::{Graph, Value, Weight};
use super::onnx::{Attribute, FLOAT};

const BACKBONE: &str = "model.backbone.conv_encoder.model";
const WIDTH: i64 = 256;
const QUERIES: i64 = 100;
const HEADS: i64 = 8;
const LAYERS: usize = 6;
const EPSILON: f32 = 1e-5;

pub fn write(g: &Graph) {
    let pixels = g.input("pixels", FLOAT, &[None, Some(3), None, None]);
    let positions = g.input("positions", FLOAT, &[None, None, Some(WIDTH)]);

    let mut image = g.linear(g.grid_to_tokens(backbone(g, pixels)), "model.input_projection");
    for layer in 0..LAYERS {
        let name = format!("model.encoder.layers.{layer}");
        let placed = g.add(image, positions);
        image = attend(g, image, [placed, placed, image], &format!("{name}.self_attn"));
        image = feed_forward(g, image, &name);
    }

    let placed_image = g.add(image, positions);
    let queries = g.parameter("model.query_position_embeddings.weight");
    let blank = Weight { shape: vec![1, QUERIES, WIDTH], values: vec![0.0; (QUERIES * WIDTH) as usize] };
    let mut objects = g.for_each_item(g.constant(blank), image);
    for layer in 0..LAYERS {
        let name = format!("model.decoder.layers.{layer}");
        let placed = g.add(objects, queries);
        objects = attend(g, objects, [placed, placed, objects], &format!("{name}.self_attn"));
        objects = attend(g, objects, [g.add(objects, queries), placed_image, image], &format!("{name}.encoder_attn"));
        objects = feed_forward(g, objects, &name);
    }
    let objects = g.layer_norm(objects, "model.decoder.layernorm", EPSILON);

    g.output("logits", g.exact_linear(objects, "class_labels_classifier"), &[None, Some(QUERIES), Some(92)]);
    let hidden = (0..2).fold(objects, |x, layer| g.relu(g.exact_linear(x, &format!("bbox_predictor.layers.{layer}"))));
    let boxes = g.op("Sigmoid", &[g.exact_linear(hidden, "bbox_predictor.layers.2")], &[]);
    g.output("boxes", boxes, &[None, Some(QUERIES), Some(4)]);
}

fn attend(g: &Graph, residual: Value, inputs: [Value; 3], name: &str) -> Value {
    g.layer_norm(g.add(residual, g.attention(inputs, name, HEADS)), &format!("{name}_layer_norm"), EPSILON)
}

fn feed_forward(g: &Graph, x: Value, name: &str) -> Value {
    let change = g.linear(g.relu(g.linear(x, &format!("{name}.fc1"))), &format!("{name}.fc2"));
    g.layer_norm(g.add(x, change), &format!("{name}.final_layer_norm"), EPSILON)
}

fn backbone(g: &Graph, pixels: Value) -> Value {
    let (convolution, norm) = (format!("{BACKBONE}.conv1"), format!("{BACKBONE}.bn1"));
    let stem =
        g.rounded_relu(convolve_and_norm(g, g.rounded(pixels, "model.pixels"), &convolution, &norm, 2), &convolution);
    let pooling = [
        Attribute::ints("kernel_shape", &[3; 2]),
        Attribute::ints("strides", &[2; 2]),
        Attribute::ints("pads", &[1; 4]),
    ];
    let mut x = g.rounded_like(g.op("MaxPool", &[stem], &pooling), stem);
    for (stage, blocks) in [(1, 3), (2, 4), (3, 6), (4, 3)] {
        for block in 0..blocks {
            let name = format!("{BACKBONE}.layer{stage}.{block}");
            let stride = if block == 0 && stage > 1 { 2 } else { 1 };
            let step = |x, index, stride| {
                convolve_and_norm(g, x, &format!("{name}.conv{index}"), &format!("{name}.bn{index}"), stride)
            };
            let shortcut = match block {
                0 => {
                    let [convolution, norm] = [0, 1].map(|index| format!("{name}.downsample.{index}"));
                    g.rounded(convolve_and_norm(g, x, &convolution, &norm, stride), &convolution)
                }
                _ => x,
            };
            let narrowed = g.rounded_relu(step(x, 1, 1), &format!("{name}.conv1"));
            let mixed = g.rounded_relu(step(narrowed, 2, stride), &format!("{name}.conv2"));
            let widened = g.rounded(step(mixed, 3, 1), &format!("{name}.conv3"));
            x = g.rounded_relu(g.add(widened, shortcut), &name);
        }
    }
    x
}

/// A convolution with the frozen batch norm that follows it folded in.
fn convolve_and_norm(g: &Graph, x: Value, convolution: &str, norm: &str, stride: i64) -> Value {
    let mut weight = g.weight(&format!("{convolution}.weight"));
    let [scale, mut bias, mean, variance] =
        ["weight", "bias", "running_mean", "running_var"].map(|part| g.weight(&format!("{norm}.{part}")));
    let filter_length = weight.values.len() / scale.values.len();
    for (channel, filter) in weight.values.chunks_mut(filter_length).enumerate() {
        let factor = scale.values[channel] / (variance.values[channel] + EPSILON).sqrt();
        filter.iter_mut().for_each(|value| *value *= factor);
        bias.values[channel] -= mean.values[channel] * factor;
    }
    let padding = weight.shape[2] / 2;
    g.convolve(x, [weight, bias], stride, padding)
}
