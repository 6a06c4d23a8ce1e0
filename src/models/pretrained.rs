//! The frozen parts of a pretrained model that runs in libtorch.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::Result;
use safetensors::SafeTensors;
use tch::{Device, Kind, Tensor};

use super::{Download, Runtime, map, tensor_from};

pub struct Pretrained<'a> {
    path: PathBuf,
    bytes: &'a [u8],
    tensors: SafeTensors<'a>,
    device: Device,
}

pub fn pretrained<T>(runtime: &Runtime, weights: &Download, build: impl FnOnce(&Pretrained) -> Result<T>) -> Result<T> {
    let path = runtime.store.file(weights)?;
    let bytes = map(&path)?;
    let tensors = SafeTensors::deserialize(&bytes)?;
    build(&Pretrained { path, bytes: &bytes, tensors, device: runtime.device })
}

impl Pretrained<'_> {
    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        Ok(tensor_from(&self.tensors, name)?.to_device(self.device))
    }

    pub fn weight_and_bias(&self, name: &str) -> Result<[Tensor; 2]> {
        Ok([self.tensor(&format!("{name}.weight"))?, self.tensor(&format!("{name}.bias"))?])
    }

    pub fn norm(&self, name: &str, epsilon: f64) -> Result<Norm> {
        self.weight_and_bias(name).map(|[weight, bias]| Norm { weight, bias, epsilon })
    }

    pub fn table(&self, name: &str) -> Result<Table> {
        let view = self.tensors.tensor(name)?;
        let start = view.data().as_ptr().addr() - self.bytes.as_ptr().addr();
        Ok(Table { file: File::open(&self.path)?, start, width: view.shape()[1], device: self.device })
    }
}

pub struct Norm {
    weight: Tensor,
    bias: Tensor,
    epsilon: f64,
}

impl Norm {
    pub fn forward(&self, x: &Tensor) -> Tensor {
        x.layer_norm(self.weight.size(), Some(&self.weight), Some(&self.bias), self.epsilon, false)
    }
}

/// Token embeddings in float32. A question needs a dozen of their 50,000 rows, so they are left in the file.
pub struct Table {
    file: File,
    start: usize,
    width: usize,
    device: Device,
}

impl Table {
    /// Ids [b, n] → [b, n, width]
    pub fn rows(&self, ids: &Tensor) -> Tensor {
        let length = self.width * size_of::<f32>();
        let mut bytes = vec![0; ids.numel() * length];
        let flat = Vec::<i64>::try_from(ids.flatten(0, -1)).expect("ids are integers");
        for (row, id) in bytes.chunks_mut(length).zip(flat) {
            self.file.read_exact_at(row, (self.start + id as usize * length) as u64).expect("the weights can be read");
        }
        let shape = [ids.size(), vec![self.width as i64]].concat();
        Tensor::from_data_size(&bytes, &shape, Kind::Float).to_device(self.device)
    }
}
