//! Layers, as ONNX nodes over a checkpoint's weights.

use std::cell::{Cell, RefCell};

use prost::Message;
use safetensors::SafeTensors;

use super::onnx::{self, Attribute};

/// Where ONNX Runtime keeps its fused operators, which run on both the CPU and CUDA.
const FUSED: &str = "com.microsoft";

/// A tensor in the graph.
#[derive(Clone, Copy)]
pub struct Value(usize);

impl Value {
    fn name(self) -> String {
        format!("v{}", self.0)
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

    fn transposed(&self) -> Weight {
        let (rows, columns) = (self.shape[0] as usize, self.values.len() / self.shape[0] as usize);
        let values = (0..columns).flat_map(|column| self.values[column..].iter().step_by(columns).copied()).collect();
        Weight { shape: vec![columns as i64, rows as i64], values }
    }
}

pub struct Graph<'a> {
    weights: SafeTensors<'a>,
    graph: RefCell<onnx::Graph>,
    values: Cell<usize>,
}

impl<'a> Graph<'a> {
    pub fn new(weights: SafeTensors<'a>) -> Self {
        let graph = onnx::Graph { name: "eyewitness".into(), ..Default::default() };
        Self { weights, graph: graph.into(), values: 0.into() }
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
        self.push("", "Identity", vec![name.into()], value.name(), &[]);
        value
    }

    pub fn output(&self, name: &str, value: Value, shape: &[Option<i64>]) {
        self.graph.borrow_mut().output.push(onnx::ValueInfo::new(name, onnx::FLOAT, shape));
        self.push("", "Identity", vec![value.name()], name.into(), &[]);
    }

    pub fn op(&self, op: &str, inputs: &[Value], attributes: &[Attribute]) -> Value {
        self.op_in("", op, inputs, attributes)
    }

    /// The checkpoint's hash is pinned, so a missing name is a mistake in the recipe.
    pub fn weight(&self, name: &str) -> Weight {
        let view = self.weights.tensor(name).unwrap_or_else(|error| panic!("{name}: {error}"));
        let values = view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
        Weight { shape: view.shape().iter().map(|&side| side as i64).collect(), values }
    }

    pub fn constant(&self, weight: Weight) -> Value {
        self.initializer(
            onnx::FLOAT,
            weight.shape,
            weight.values.iter().flat_map(|value| value.to_le_bytes()).collect(),
        )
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

    /// The rows of the table `name` that `ids` pick.
    pub fn embed(&self, ids: Value, name: &str) -> Value {
        self.op("Gather", &[self.parameter(name), ids], &[])
    }

    pub fn affine(&self, x: Value, weight: Weight, bias: Weight) -> Value {
        self.add(self.op("MatMul", &[x, self.constant(weight.transposed())], &[]), self.constant(bias))
    }

    pub fn linear(&self, x: Value, name: &str) -> Value {
        self.affine(x, self.weight(&format!("{name}.weight")), self.weight(&format!("{name}.bias")))
    }

    pub fn convolve(&self, x: Value, weight: Weight, bias: Weight, stride: i64, padding: i64) -> Value {
        let attributes = [
            Attribute::ints("kernel_shape", &weight.shape[2..]),
            Attribute::ints("strides", &[stride; 2]),
            Attribute::ints("pads", &[padding; 4]),
        ];
        self.op("Conv", &[x, self.constant(weight), self.constant(bias)], &attributes)
    }

    pub fn layer_norm(&self, x: Value, name: &str, epsilon: f32) -> Value {
        let [scale, bias] = ["weight", "bias"].map(|part| self.parameter(&format!("{name}.{part}")));
        self.op("LayerNormalization", &[x, scale, bias], &[Attribute::float("epsilon", epsilon)])
    }

    /// Scaled dot-product attention over projected inputs of [batch, tokens, width].
    pub fn attend(&self, query_key_value: [Value; 3], heads: i64) -> Value {
        self.op_in(FUSED, "MultiHeadAttention", &query_key_value, &[Attribute::int("num_heads", heads)])
    }

    /// Attention with its four projections, under the names that the transformers library gives them.
    pub fn attention(&self, [query, key, value]: [Value; 3], name: &str, heads: i64) -> Value {
        let projected =
            [(query, "q"), (key, "k"), (value, "v")].map(|(x, part)| self.linear(x, &format!("{name}.{part}_proj")));
        self.linear(self.attend(projected, heads), &format!("{name}.out_proj"))
    }

    fn op_in(&self, domain: &str, op: &str, inputs: &[Value], attributes: &[Attribute]) -> Value {
        let value = self.next_value();
        self.push(domain, op, inputs.iter().map(|input| input.name()).collect(), value.name(), attributes);
        value
    }

    fn push(&self, domain: &str, op: &str, input: Vec<String>, output: String, attributes: &[Attribute]) {
        let node = onnx::Node {
            input,
            output: vec![output],
            op_type: op.into(),
            attribute: attributes.into(),
            domain: domain.into(),
        };
        self.graph.borrow_mut().node.push(node);
    }

    fn initializer(&self, data_type: i32, dims: Vec<i64>, raw_data: Vec<u8>) -> Value {
        let value = self.next_value();
        self.graph.borrow_mut().initializer.push(onnx::Tensor { dims, data_type, name: value.name(), raw_data });
        value
    }

    fn next_value(&self) -> Value {
        Value(self.values.replace(self.values.get() + 1))
    }
}
