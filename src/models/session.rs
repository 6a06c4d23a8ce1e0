//! One ONNX graph, run through buffers that stay bound to it.

use anyhow::{Context, Result, bail};
use half::f16;
use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::{IoBinding, Session};
use ort::value::{DynTensor, DynValue, Outlet, PrimitiveTensorElementType, TensorElementType};
use tch::Device;

/// Whatever numbers the graph itself takes or gives. Its first side is the batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

/// An input or output. A side of `None` is decided at run time.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub shape: Vec<Option<usize>>,
}

impl std::fmt::Display for Port {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let sides = Vec::from_iter(self.shape.iter().map(|side| side.map_or("any".into(), |side| side.to_string())));
        write!(f, "{} [{}]", self.name, sides.join(", "))
    }
}

pub struct Model {
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    // In the order in which they must be dropped.
    binding: IoBinding,
    /// One for each input. For a GPU they are page-locked, so that it reads them directly.
    buffers: Vec<Option<DynTensor>>,
    allocator: Allocator,
    session: Session,
}

impl Model {
    pub(super) fn new(session: Session, device: Device) -> Result<Self> {
        let allocator = match device {
            Device::Cuda(index) => {
                let (place, kind) = (AllocationDevice::CUDA_PINNED, MemoryType::CPUInput);
                Allocator::new(&session, MemoryInfo::new(place, index as i32, AllocatorType::Device, kind)?)?
            }
            _ => Allocator::default(),
        };
        let port = |outlet: &Outlet| {
            let sides = outlet.dtype().tensor_shape().into_iter().flat_map(|shape| shape.iter());
            Port { name: outlet.name().into(), shape: sides.map(|&side| usize::try_from(side).ok()).collect() }
        };
        Ok(Self {
            inputs: session.inputs().iter().map(port).collect(),
            outputs: session.outputs().iter().map(port).collect(),
            binding: session.create_binding()?,
            buffers: session.inputs().iter().map(|_| None).collect(),
            allocator,
            session,
        })
    }

    /// What the graph's maker noted in it.
    pub fn note(&self, key: &str) -> Option<String> {
        self.session.metadata().ok()?.custom(key)
    }

    pub fn run(&mut self, inputs: &[Array]) -> Result<Vec<Array>> {
        Ok(self.run_together(&[inputs])?.remove(0))
    }

    /// The outputs for each item, from one pass over them all. Their shapes must agree.
    pub fn run_together(&mut self, items: &[&[Array]]) -> Result<Vec<Vec<Array>>> {
        for (index, (outlet, buffer)) in self.session.inputs().iter().zip(&mut self.buffers).enumerate() {
            let mut shape = Vec::from_iter(items[0][index].shape.iter().map(|&side| side as i64));
            shape[0] *= items.len() as i64;
            let element = outlet.dtype().tensor_type().context("an input is not a tensor")?;
            let buffer = match buffer {
                Some(buffer) if buffer.shape()[..] == shape[..] => buffer,
                _ => buffer.insert(DynTensor::new(&self.allocator, element, shape)?),
            };
            let parts = items.iter().map(|item| &item[index].values[..]);
            match element {
                TensorElementType::Float32 => fill(buffer, parts, |value| value)?,
                TensorElementType::Float16 => fill(buffer, parts, f16::from_f32)?,
                TensorElementType::Uint8 => fill(buffer, parts, |value| value.round() as u8)?,
                TensorElementType::Int64 => fill(buffer, parts, |value| value as i64)?,
                other => bail!("the input {} takes {other}, which is not supported", outlet.name()),
            }
            self.binding.bind_input(outlet.name(), buffer)?;
        }
        // Their shapes follow the inputs', so they are bound afresh.
        let host = MemoryInfo::default();
        self.outputs.iter().try_for_each(|port| self.binding.bind_output_to_device(&port.name, &host))?;

        let outputs = self.session.run_binding(&self.binding)?;
        let mut results = vec![Vec::new(); items.len()];
        for port in &self.outputs {
            let Array { mut shape, values } = array_from(&outputs[port.name.as_str()])?;
            shape.iter_mut().take(1).for_each(|batch| *batch /= items.len());
            let length = values.len() / items.len();
            for (item, result) in results.iter_mut().enumerate() {
                result.push(Array { shape: shape.clone(), values: values[item * length..][..length].to_vec() });
            }
        }
        Ok(results)
    }
}

fn fill<'a, T: PrimitiveTensorElementType>(
    buffer: &mut DynTensor,
    parts: impl Iterator<Item = &'a [f32]>,
    convert: impl Fn(f32) -> T,
) -> Result<()> {
    let (_, mut rest) = buffer.try_extract_tensor_mut::<T>()?;
    for part in parts {
        let places = rest.split_off_mut(..part.len()).context("an input is longer than its shape")?;
        places.iter_mut().zip(part).for_each(|(place, &value)| *place = convert(value));
    }
    Ok(())
}

fn array_from(value: &DynValue) -> Result<Array> {
    fn read<T: PrimitiveTensorElementType + Copy>(value: &DynValue, convert: impl Fn(T) -> f32) -> Result<Array> {
        let (shape, values) = value.try_extract_tensor::<T>()?;
        let shape = shape.iter().map(|&side| side as usize).collect();
        Ok(Array { shape, values: values.iter().map(|&value| convert(value)).collect() })
    }
    match value.dtype().tensor_type() {
        Some(TensorElementType::Float16) => read(value, f16::to_f32),
        Some(TensorElementType::Int32) => read(value, |whole: i32| whole as f32),
        Some(TensorElementType::Int64) => read(value, |whole: i64| whole as f32),
        _ => read(value, |value: f32| value),
    }
}
