//! Layers in 8-bit integers, which a CPU runs two to four times as fast.

use std::collections::BTreeMap;

use super::builder::{FUSED, Graph, Numbers, Value, Weight};
use super::onnx::{self, Attribute};

/// For each tensor that is rounded, the usual greatest magnitude in each of its channels.
pub type Ranges = BTreeMap<String, Vec<f32>>;

/// Without VNNI, x86 sums pairs of products in 16 bits, which full-range weights would overflow. Keeping to this on
/// every CPU gives every machine the same results.
const GREATEST_WEIGHT: f32 = 64.0;
/// SmoothQuant's α, at which CLIP's embeddings came closest to float32's.
const MOVED_SHARE: f32 = 0.6;
/// The inputs of a row that share one scale, in [`Graph::blockwise_affine`].
const BLOCK: usize = 128;

impl Graph<'_> {
    /// The known range of `x` over `axes`, if this graph is in int8.
    pub(super) fn range(&self, x: Value, site: &str, axes: &[i64]) -> Option<&[f32]> {
        match self.numbers {
            Numbers::Int8(ranges) => Some(&ranges[site]),
            Numbers::Probed => {
                let inputs = [self.op("Abs", &[x], &[]), self.integers(axes)];
                let greatest = self.op("ReduceMax", &inputs, &[Attribute::int("keepdims", 0)]);
                self.output(site, self.reshape(greatest, &[-1]), &[None]);
                None
            }
            Numbers::Float32 | Numbers::Float16 => None,
        }
    }

    /// Rounds a feature map, and so makes the convolutions that read it integer ones.
    pub fn rounded(&self, x: Value, site: &str) -> Value {
        self.range(x, site, &[0, 1, 2, 3]).map_or(x, |range| self.round(x, range[0] / 127.0, 128))
    }

    /// Rounding from zero up is a ReLU in itself.
    pub fn rounded_relu(&self, x: Value, site: &str) -> Value {
        let rectified = self.relu(x);
        self.range(rectified, site, &[0, 1, 2, 3]).map_or(rectified, |range| self.round(rectified, range[0] / 255.0, 0))
    }

    /// For what is picked out of the rectified `source`.
    pub fn rounded_like(&self, x: Value, source: Value) -> Value {
        source.step.map_or(x, |step| self.round(x, step, 0))
    }

    /// ONNX Runtime replaces an operator that stands between two such pairs with its integer form.
    fn round(&self, x: Value, step: f32, zero: u8) -> Value {
        let scale = self.constant(Weight { shape: Vec::new(), values: vec![step] });
        let zero = self.initializer(onnx::UINT8, Vec::new(), vec![zero]);
        let mut rounded =
            self.op("DequantizeLinear", &[self.op("QuantizeLinear", &[x, scale, zero], &[]), scale, zero], &[]);
        rounded.step = Some(step);
        rounded
    }

    /// A convolution's filters and biases, for an input in steps of `input_step`.
    pub(super) fn filters_in_int8(&self, [weight, bias]: [Weight; 2], input_step: f32) -> [Value; 2] {
        let filters = bias.values.len();
        let (levels, steps) = levels(&weight.values, weight.values.len() / filters, GREATEST_WEIGHT);
        let bias_steps = Vec::from_iter(steps.iter().map(|step| step * input_step));
        let bias_levels = bias.values.iter().zip(&bias_steps).map(|(bias, step)| (bias / step).round() as i32);
        let restored = |element, shape, bytes, zero_bytes: usize, steps| {
            let zeros = self.initializer(element, vec![filters as i64], vec![0; filters * zero_bytes]);
            let inputs = [self.initializer(element, shape, bytes), self.vector(steps), zeros];
            self.op("DequantizeLinear", &inputs, &[Attribute::int("axis", 0)])
        };
        [
            restored(onnx::INT8, weight.shape, levels.iter().map(|&level| level as i8 as u8).collect(), 1, steps),
            restored(onnx::INT32, bias.shape, bias_levels.flat_map(i32::to_le_bytes).collect(), 4, bias_steps.clone()),
        ]
    }

    /// A few of a transformer's channels are far larger than the rest, and would leave those only a level or two. So
    /// part of each channel's size is moved into the weights (Xiao et al. 2023, <https://arxiv.org/abs/2211.10438>).
    pub(super) fn affine_in_int8(&self, x: Value, [mut weight, bias]: [Weight; 2], range: &[f32]) -> Value {
        let mut greatest = vec![1e-6f32; range.len()];
        for row in weight.values.chunks(range.len()) {
            greatest.iter_mut().zip(row).for_each(|(greatest, value)| *greatest = greatest.max(value.abs()));
        }
        // A channel that calibration never stirred may yet be stirred, and must not be magnified.
        let least = 0.3 * range.iter().sum::<f32>() / range.len() as f32 + 1e-6;
        let factors = range
            .iter()
            .zip(greatest)
            .map(|(input, weight)| input.max(least).powf(MOVED_SHARE) / weight.powf(1.0 - MOVED_SHARE));
        let factors = Vec::from_iter(factors);
        weight.values.iter_mut().zip(factors.iter().cycle()).for_each(|(value, factor)| *value *= factor);

        let (values, steps) = levels(&weight.values, range.len(), GREATEST_WEIGHT);
        let Weight { shape, values } = Weight { values, ..weight }.transposed();
        let inputs = [
            self.op("Mul", &[x, self.vector(factors.iter().map(|factor| factor.recip()).collect())], &[]),
            self.initializer(onnx::INT8, shape, values.iter().map(|&level| level as i8 as u8).collect()),
            self.vector(steps),
            self.initializer(onnx::INT8, Vec::new(), vec![0]),
            self.constant(bias),
        ];
        self.op_in(FUSED, "DynamicQuantizeMatMul", &inputs, &[])
    }

    /// Scales weights and inputs block by block, so it needs no ranges and loses almost nothing. It is as fast as the
    /// other only for a few rows, where the time goes on reading the weights.
    pub(super) fn blockwise_affine(&self, x: Value, [weight, bias]: [Weight; 2]) -> Value {
        let [outputs, inputs] = [weight.shape[0], weight.shape[1]];
        let (levels, steps) = levels(&weight.values, BLOCK, 127.0);
        let shape = vec![outputs, inputs / BLOCK as i64, BLOCK as i64];
        let levels = self.initializer(onnx::UINT8, shape, levels.iter().map(|level| (level + 128.0) as u8).collect());
        let attributes =
            [("K", inputs), ("N", outputs), ("bits", 8), ("block_size", BLOCK as i64), ("accuracy_level", 4)];
        let attributes = attributes.map(|(name, value)| Attribute::int(name, value));
        self.add(self.op_in(FUSED, "MatMulNBits", &[x, levels, self.vector(steps)], &attributes), self.constant(bias))
    }

    fn vector(&self, values: Vec<f32>) -> Value {
        self.constant(Weight { shape: vec![values.len() as i64], values })
    }
}

/// Each value as a whole number of steps up to `greatest`, and the step of each run of `length` values.
fn levels(values: &[f32], length: usize, greatest: f32) -> (Vec<f32>, Vec<f32>) {
    let (mut levels, mut steps) = (Vec::with_capacity(values.len()), Vec::new());
    for run in values.chunks(length) {
        // Magnitudes order as their bits do, and integers let the compiler vectorise.
        let largest = run.iter().map(|value| value.abs().to_bits()).max().map_or(0.0, f32::from_bits);
        let step = largest.max(1e-4) / greatest;
        levels.extend(run.iter().map(|value| (value / step + 0.5f32.copysign(*value)) as i32 as f32));
        steps.push(step);
    }
    (levels, steps)
}
