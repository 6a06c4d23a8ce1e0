//! A pretrained linear map. For one question its time goes on reading the weights, so on a CPU it can keep them in
//! int8, for which libtorch has no kernel that tch can reach and ONNX Runtime has.

use anyhow::Result;
use parking_lot::Mutex;
use tch::Tensor;

use super::{Array, Model, Runtime, graphs};
use crate::config::Precision;

pub enum Linear {
    /// `weight` is [outputs, inputs].
    Exact {
        weight: Tensor,
        bias: Tensor,
    },
    Narrow(Box<Mutex<Model>>),
}

impl Linear {
    /// To int8 if the runtime is in that, after which no gradient passes through it.
    pub fn narrow(&mut self, runtime: &Runtime) -> Result<()> {
        if let (Self::Exact { weight, bias }, Precision::Int8) = (&*self, runtime.precision) {
            let onnx = graphs::narrow_linear(weight.flatten(0, -1).try_into()?, bias.try_into()?);
            *self = Self::Narrow(Mutex::new(runtime.small_model(&onnx)?).into());
        }
        Ok(())
    }

    pub fn forward(&self, x: &Tensor) -> Tensor {
        match self {
            Self::Exact { weight, bias } => x.linear(weight, Some(bias)),
            Self::Narrow(model) => {
                let mut sides = x.size();
                let width = std::mem::replace(sides.last_mut().expect("it is not a scalar"), -1) as usize;
                let values = Vec::<f32>::try_from(x.flatten(0, -1)).expect("it is a vector of floats");
                let outputs = model.lock().run(&[Array { shape: vec![values.len() / width, width], values }]);
                Tensor::from_slice(&outputs.expect("the input has the map's width")[0].values).view(&sides[..])
            }
        }
    }
}
