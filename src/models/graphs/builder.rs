//! Layers, as ONNX nodes over a checkpoint's weights.

use std::cell::{Cell, RefCell};

use half::f16;
use prost::Message;

use super::int8::Ranges;
use super::onnx::{self, Attribute};

/// Where ONNX Runtime keeps its fused operators, which run on both the CPU and CUDA.
pub const FUSED: &str = "com.microsoft";

/// A tensor in the graph.
#[derive(Clone, Copy, PartialEq)]
pub struct Value {
    index: usize,
    /// The size of one step, if it has been rounded to 8 bits.
    pub(super) step: Option<f32>,
}

impl Value {
    fn name(self) -> String {
        format!("v{}", self.index)
    }
}

/// A tensor from the checkpoint, not yet in the graph.
pub struct Weight {
    pub shape: Vec<i64>,
    pub values: Vec<f32>,
}

impl Weight {
    /// One of `parts` equal slices along the first axis.
    pub fn part(&self, index: usize, parts: usize) -> Weight {
        let length = self.values.len() / parts;
        let mut shape = self.shape.clone();
        shape[0] /= parts as i64;
        Weight { shape, values: self.values[index * length..][..length].to_vec() }
    }

    fn stacked(parts: [Weight; 3]) -> Weight {
        let mut shape = parts[0].shape.clone();
        shape[0] *= 3;
        Weight { shape, values: parts.map(|part| part.values).concat() }
    }

    pub(super) fn transposed(&self) -> Weight {
        let (rows, columns) = (self.shape[0] as usize, self.values.len() / self.shape[0] as usize);
        let values = (0..columns).flat_map(|column| self.values[column..].iter().step_by(columns).copied()).collect();
        Weight { shape: vec![columns as i64, rows as i64], values }
    }
}

#[derive(Clone, Copy)]
pub enum Numbers<'a> {
    Float32,
    Float16,
    Int8(&'a Ranges),
    /// Float32, with the range of each tensor that int8 would round as a further output.
    Probed,
}

pub struct Graph<'a> {
    weights: &'a dyn Fn(&str) -> Weight,
    pub(super) numbers: Numbers<'a>,
    graph: RefCell<onnx::Graph>,
    values: Cell<usize>,
}

impl<'a> Graph<'a> {
    pub fn new(weights: &'a dyn Fn(&str) -> Weight, numbers: Numbers<'a>) -> Self {
        let graph = onnx::Graph { name: "eyewitness".into(), ..Default::default() };
        Self { weights, numbers, graph: graph.into(), values: 0.into() }
    }

    pub fn finish(self) -> Vec<u8> {
        let opset_import =
            [("", 20), (FUSED, 1)].map(|(domain, version)| onnx::OperatorSet { domain: domain.into(), version });
        onnx::Model { ir_version: 9, graph: Some(self.graph.into_inner()), opset_import: opset_import.into() }
            .encode_to_vec()
    }

    pub fn input(&self, name: &str, element: i32, shape: &[Option<i64>]) -> Value {
        self.graph.borrow_mut().input.push(onnx::ValueInfo::new(name, element, shape));
        let value = self.next_value();
        self.push("", "Identity", vec![name.into()], vec![value.name()], &[]);
        if element == onnx::FLOAT { self.cast(value, self.float()) } else { value }
    }

    pub fn output(&self, name: &str, value: Value, shape: &[Option<i64>]) {
        let value = self.cast(value, onnx::FLOAT);
        self.graph.borrow_mut().output.push(onnx::ValueInfo::new(name, onnx::FLOAT, shape));
        self.push("", "Identity", vec![value.name()], vec![name.into()], &[]);
    }

    pub fn op(&self, op: &str, inputs: &[Value], attributes: &[Attribute]) -> Value {
        self.op_in("", op, inputs, attributes)
    }

    pub fn weight(&self, name: &str) -> Weight {
        (self.weights)(name)
    }

    pub fn weight_and_bias(&self, name: &str) -> [Weight; 2] {
        ["weight", "bias"].map(|part| self.weight(&format!("{name}.{part}")))
    }

    pub fn constant(&self, weight: Weight) -> Value {
        self.constant_as(self.float(), weight)
    }

    fn constant_as(&self, element: i32, Weight { shape, values }: Weight) -> Value {
        let bytes = match element {
            onnx::FLOAT16 => values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect(),
            _ => values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        };
        self.initializer(element, shape, bytes)
    }

    fn float(&self) -> i32 {
        if matches!(self.numbers, Numbers::Float16) { onnx::FLOAT16 } else { onnx::FLOAT }
    }

    /// ONNX Runtime drops a cast that changes nothing.
    fn cast(&self, x: Value, element: i32) -> Value {
        self.op("Cast", &[x], &[Attribute::int("to", element.into())])
    }

    pub fn parameter(&self, name: &str) -> Value {
        self.constant(self.weight(name))
    }

    pub fn integers(&self, values: &[i64]) -> Value {
        self.initializer(
            onnx::INT64,
            vec![values.len() as i64],
            values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        )
    }

    pub fn add(&self, a: Value, b: Value) -> Value {
        self.op("Add", &[a, b], &[])
    }

    pub fn relu(&self, x: Value) -> Value {
        self.op("Relu", &[x], &[])
    }

    /// A side of 0 keeps the input's, and one of -1 takes what is left.
    pub fn reshape(&self, x: Value, shape: &[i64]) -> Value {
        self.op("Reshape", &[x, self.integers(shape)], &[])
    }

    /// [batch, channels, height, width] → [batch, height × width, channels]
    pub fn grid_to_tokens(&self, grid: Value) -> Value {
        self.op("Transpose", &[self.reshape(grid, &[0, 0, -1])], &[Attribute::ints("perm", &[0, 2, 1])])
    }

    /// `tokens` [1, n, width], once for each item of the batch that `like` has.
    pub fn for_each_item(&self, tokens: Value, like: Value) -> Value {
        let batch = self.op("Shape", &[like], &[Attribute::int("end", 1)]);
        let shape = self.op("Concat", &[batch, self.integers(&[1, 1])], &[Attribute::int("axis", 0)]);
        self.op("Expand", &[tokens, shape], &[])
    }

    /// The rows of the table `name` that `ids` pick.
    pub fn embed(&self, ids: Value, name: &str) -> Value {
        let stored = if matches!(self.numbers, Numbers::Int8(_)) { onnx::FLOAT16 } else { self.float() };
        self.cast(self.op("Gather", &[self.constant_as(stored, self.weight(name)), ids], &[]), self.float())
    }

    /// Never in int8: for a layer that is small, or whose errors nothing after it would average out.
    pub fn exact_affine(&self, x: Value, [weight, bias]: [Weight; 2]) -> Value {
        self.add(self.op("MatMul", &[x, self.constant(weight.transposed())], &[]), self.constant(bias))
    }

    pub fn exact_linear(&self, x: Value, name: &str) -> Value {
        self.exact_affine(x, self.weight_and_bias(name))
    }

    /// Of [batch, tokens, width]. `site` names the range of `x`.
    pub fn affine(&self, x: Value, parameters: [Weight; 2], site: &str) -> Value {
        match self.range(x, site, &[0, 1]) {
            Some(range) => self.affine_in_int8(x, parameters, range),
            None => self.exact_affine(x, parameters),
        }
    }

    pub fn linear(&self, x: Value, name: &str) -> Value {
        self.affine(x, self.weight_and_bias(name), name)
    }

    /// In int8, if `x` has been rounded.
    pub fn convolve(&self, x: Value, [weight, bias]: [Weight; 2], stride: i64, padding: i64) -> Value {
        let attributes = [
            Attribute::ints("kernel_shape", &weight.shape[2..]),
            Attribute::ints("strides", &[stride; 2]),
            Attribute::ints("pads", &[padding; 4]),
        ];
        let [weight, bias] = match x.step {
            Some(step) => self.filters_in_int8([weight, bias], step),
            None => [self.constant(weight), self.constant(bias)],
        };
        self.op("Conv", &[x, weight, bias], &attributes)
    }

    pub fn layer_norm(&self, x: Value, name: &str, epsilon: f32) -> Value {
        let (parameters, epsilon) = (self.weight_and_bias(name), [Attribute::float("epsilon", epsilon)]);
        let rows = [-1, 1, parameters[0].shape[0]];
        let [scale, bias] = parameters.map(|weight| self.constant(weight));
        if matches!(self.numbers, Numbers::Float16) {
            return self.op("LayerNormalization", &[x, scale, bias], &epsilon);
        }
        // The same sum, in an operator that ONNX Runtime's CPU code vectorises, and so runs ten times as fast.
        let [one, zero] = [1.0, 0.0].map(|value| self.constant(Weight { shape: vec![1], values: vec![value] }));
        let normed = self.op("InstanceNormalization", &[self.reshape(x, &rows), one, zero], &epsilon);
        let normed = self.op("Reshape", &[normed, self.op("Shape", &[x], &[])], &[]);
        self.add(self.op("Mul", &[normed, scale], &[]), bias)
    }

    /// Scaled dot-product attention over projected inputs of [batch, tokens, width].
    pub fn attend(&self, query_key_value: [Value; 3], heads: i64) -> Value {
        self.op_in(FUSED, "MultiHeadAttention", &query_key_value, &[Attribute::int("num_heads", heads)])
    }

    /// Attention with its four projections, under the names that the transformers library gives them.
    pub fn attention(&self, [query, key, value]: [Value; 3], name: &str, heads: i64) -> Value {
        let parts = ["q", "k", "v"].map(|part| format!("{name}.{part}_proj"));
        let projected = match query == key && key == value {
            true => {
                let stacked =
                    |kind| Weight::stacked(parts.each_ref().map(|part| self.weight(&format!("{part}.{kind}"))));
                self.thirds(self.affine(query, ["weight", "bias"].map(stacked), name))
            }
            false => [(query, 0), (key, 1), (value, 2)].map(|(x, part)| self.linear(x, &parts[part])),
        };
        self.linear(self.attend(projected, heads), &format!("{name}.out_proj"))
    }

    fn thirds(&self, x: Value) -> [Value; 3] {
        let parts = [(); 3].map(|()| self.next_value());
        let attributes = [Attribute::int("axis", 2), Attribute::int("num_outputs", 3)];
        self.push("", "Split", vec![x.name()], parts.map(Value::name).into(), &attributes);
        parts
    }

    pub(super) fn op_in(&self, domain: &str, op: &str, inputs: &[Value], attributes: &[Attribute]) -> Value {
        let value = self.next_value();
        self.push(domain, op, inputs.iter().map(|input| input.name()).collect(), vec![value.name()], attributes);
        value
    }

    fn push(&self, domain: &str, op: &str, input: Vec<String>, output: Vec<String>, attributes: &[Attribute]) {
        let node =
            onnx::Node { input, output, op_type: op.into(), attribute: attributes.into(), domain: domain.into() };
        self.graph.borrow_mut().node.push(node);
    }

    pub(super) fn initializer(&self, data_type: i32, dims: Vec<i64>, raw_data: Vec<u8>) -> Value {
        let value = self.next_value();
        self.graph.borrow_mut().initializer.push(onnx::Tensor { dims, data_type, name: value.name(), raw_data });
        value
    }

    fn next_value(&self) -> Value {
        Value { index: self.values.replace(self.values.get() + 1), step: None }
    }
}
