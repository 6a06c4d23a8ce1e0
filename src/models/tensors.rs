//! libtorch's tensors in safetensors files.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use tch::{Kind, Tensor};

use super::write_whole;

/// In single precision, on the CPU.
pub fn tensor_from(file: &SafeTensors, name: &str) -> Result<Tensor> {
    let view = file.tensor(name)?;
    let kind = match view.dtype() {
        Dtype::F16 => Kind::Half,
        Dtype::F32 => Kind::Float,
        other => bail!("{name} holds {other}, not F16 or F32"),
    };
    let shape: Vec<i64> = view.shape().iter().map(|&side| side as i64).collect();
    Ok(Tensor::f_from_data_size(view.data(), &shape, kind)?.to_kind(Kind::Float))
}

pub fn save_in_half_precision(
    tensors: &HashMap<String, Tensor>,
    header: HashMap<String, String>,
    path: &Path,
) -> Result<()> {
    let halve = |tensor: &Tensor| {
        let mut bytes = vec![0; 2 * tensor.numel()];
        tensor.detach().to_kind(Kind::Half).contiguous().copy_data_u8(&mut bytes, tensor.numel());
        (Vec::from_iter(tensor.size().into_iter().map(|side| side as usize)), bytes)
    };
    let halved: Vec<_> = tensors.iter().map(|(name, tensor)| (name, halve(tensor))).collect();
    let views =
        halved.iter().map(|(name, (shape, bytes))| Ok((name, TensorView::new(Dtype::F16, shape.clone(), bytes)?)));
    let bytes = safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(header))?;
    write_whole(path, |file| Ok(file.write_all(&bytes)?))
}
