//! KcGA's episodic memory (eq. 5-10): several attentive passes over the concepts give F^K.

use tch::{Tensor, nn};

use super::layers::{Sequences, linear, normalise};
use super::settings::Knowledge as Variant;

const PASSES: i64 = 3;

/// F^K, by one of the ways that the settings offer.
pub struct Knowledge {
    embed: Option<nn::Linear>,
    memory: Option<EpisodicMemory>,
    width: i64,
    dropout: f64,
}

impl Knowledge {
    pub fn new(path: nn::Path, variant: Variant, concept_width: i64, d: i64, dropout: f64) -> Self {
        Self {
            embed: (variant != Variant::None).then(|| linear(&path / "embed", concept_width, d)),
            memory: (variant == Variant::Memory).then(|| EpisodicMemory::new(&path / "memory", d)),
            width: d,
            dropout,
        }
    }

    /// [b, r, concept width] → [b, d]
    pub fn forward(&self, concepts: &Sequences, train: bool) -> Tensor {
        let Some(embed) = &self.embed else {
            return concepts
                .items
                .new_zeros([concepts.items.size()[0], self.width], (concepts.items.kind(), concepts.items.device()));
        };
        let k = concepts.with(normalise(&concepts.items.dropout(self.dropout, train).apply(embed)));
        self.memory.as_ref().map_or_else(|| k.mean(), |memory| memory.forward(&k))
    }
}

struct EpisodicMemory {
    first_memory: nn::Linear,
    gate: [nn::Linear; 2],
    gru_input: nn::Linear,
    gru_state: nn::Linear,
    update: nn::Linear,
    output: nn::Linear,
}

impl EpisodicMemory {
    fn new(path: nn::Path, d: i64) -> Self {
        Self {
            first_memory: linear(&path / "first_memory", d, d),
            gate: [linear(&path / "gate_hidden", 4 * d, d / 4), linear(&path / "gate_score", d / 4, 1)],
            gru_input: linear(&path / "gru_input", d, 3 * d),
            gru_state: linear(&path / "gru_state", d, 3 * d),
            update: linear(&path / "update", 3 * d, d),
            output: linear(&path / "output", PASSES * d, d),
        }
    }

    /// k [b, r, d] → F^K [b, d]
    fn forward(&self, concepts: &Sequences) -> Tensor {
        let k = &concepts.items;
        // Eq. 5
        let first = concepts.mean().apply(&self.first_memory).tanh();
        let gru_inputs = k.apply(&self.gru_input).unbind(1);

        let mut memories: Vec<Tensor> = Vec::new();
        for _ in 0..PASSES {
            let memory = memories.last().unwrap_or(&first);
            // Eq. 6-7. Padding gets a gate of zero, and so leaves the episode as it was.
            let (m0, m) = (first.unsqueeze(1), memory.unsqueeze(1));
            let z = Tensor::cat(&[k * &m0, k * &m, (k - &m0).abs(), (k - &m).abs()], 2);
            let gates = concepts.softmax(&z.apply(&self.gate[0]).tanh().apply(&self.gate[1]).transpose(1, 2)).unbind(2);
            // Eq. 8-9
            let attend = |episode: Tensor, (input, gate): (&Tensor, &Tensor)| {
                episode.lerp_tensor(&self.gru_step(input, &episode), gate)
            };
            let episode = gru_inputs.iter().zip(&gates).fold(first.zeros_like(), attend);
            memories.push(Tensor::cat(&[memory, &episode, &first], 1).apply(&self.update).relu());
        }
        // Eq. 10
        Tensor::cat(&memories, 1).apply(&self.output).relu()
    }

    /// A GRU cell whose input is already projected, since every pass reads the same concepts.
    fn gru_step(&self, input: &Tensor, state: &Tensor) -> Tensor {
        let (x, h) = (input.chunk(3, 1), state.apply(&self.gru_state).chunk(3, 1));
        let (reset, keep) = ((&x[0] + &h[0]).sigmoid(), (&x[1] + &h[1]).sigmoid());
        (&x[2] + reset * &h[2]).tanh().lerp_tensor(state, &keep)
    }
}
