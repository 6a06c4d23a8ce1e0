//! Writes the answer: GPT-2 continues from F^M, token by token, biased toward the words that the head supports.

use anyhow::Result;
use tch::Tensor;

use super::gpt2::{Gpt2, Past};
use crate::embedding::best;
use crate::knowledge::Vocabulary;
use crate::models::{GPT2_TOKENIZER, Runtime, Tokenizer};

/// GPT-2's end of text.
const END: i64 = 50_256;
const MOST_TOKENS: usize = 8;
/// The bias's share of each token's score; GPT-2 has the rest.
const BIAS_WEIGHT: f32 = 0.7;
/// The bias for a token that continues no word of the vocabulary, which is thus unlikely but possible.
const UNSUPPORTED: f32 = 1e-6;

#[derive(Clone, Debug, PartialEq)]
pub struct Guess {
    pub text: String,
    /// The head's probability for these very words.
    pub confidence: f32,
}

pub struct Decoder {
    gpt2: Gpt2,
    tokenizer: Tokenizer,
    /// Each word of the vocabulary as tokens, with the end marker.
    spellings: Vec<Vec<i64>>,
}

impl Decoder {
    pub(super) fn load(runtime: &Runtime, vocabulary: &Vocabulary) -> Result<Self> {
        let tokenizer = Tokenizer::load(&runtime.store, &GPT2_TOKENIZER)?;
        let spell = |word: &str| Ok([tokenizer.encode(&format!(" {word}"))?, vec![END]].concat());
        let spellings = vocabulary.words.iter().map(|word| spell(word)).collect::<Result<_>>()?;
        Ok(Self { gpt2: Gpt2::load(runtime)?, tokenizer, spellings })
    }

    /// Greedy decoding from `prefix` [1, slots, 768]. `chances` is the head's probability for each word.
    pub fn generate(&self, prefix: &Tensor, chances: &[f32]) -> Result<Guess> {
        let mut candidates: Vec<(&[i64], f32)> =
            self.spellings.iter().map(Vec::as_slice).zip(chances.iter().copied()).collect();
        let (mut past, mut input, mut written) = (Past::default(), prefix.shallow_clone(), Vec::new());
        while written.len() < MOST_TOKENS {
            let fluency =
                Vec::<f32>::try_from(self.gpt2.next_token(&self.gpt2.forward(&input, &mut past).select(1, -1)).get(0))?;
            let total = candidates.iter().map(|(_, chance)| chance).sum::<f32>().max(f32::MIN_POSITIVE);
            let mut bias = vec![UNSUPPORTED; fluency.len()];
            for (rest, chance) in &candidates {
                bias[rest[0] as usize] += chance / total;
            }
            let (token, _) = best(
                fluency.iter().zip(bias).map(|(fluency, bias)| (1.0 - BIAS_WEIGHT) * fluency + BIAS_WEIGHT * bias.ln()),
            );
            let token = token as i64;
            candidates = candidates
                .into_iter()
                .filter_map(|(rest, chance)| Some((rest.strip_prefix(&[token])?, chance)))
                .collect();
            if token == END {
                break;
            }
            written.push(token);
            input = self.gpt2.embed(&Tensor::from_slice(&[token]).unsqueeze(0));
        }
        let confidence = candidates.iter().map(|(_, chance)| chance).sum();
        Ok(Guess { text: self.tokenizer.decode(&written)?.trim().to_owned(), confidence })
    }

    /// Cross-entropy, for each answer, of spelling it and then ending. `prefix` is [b, slots, 768].
    pub fn loss(&self, prefix: &Tensor, answers: &[usize]) -> Tensor {
        let longest = answers.iter().map(|&word| self.spellings[word].len()).max().unwrap_or(1);
        let padded = |&word: &usize| self.spellings[word].iter().copied().chain(std::iter::repeat(-1)).take(longest);
        let targets = Tensor::from_slice(&Vec::from_iter(answers.iter().flat_map(padded)))
            .view([-1, longest as i64])
            .to_device(prefix.device());

        let spoken = self.gpt2.embed(&targets.narrow(1, 0, longest as i64 - 1).clamp_min(0));
        let states = self.gpt2.forward(&Tensor::cat(&[prefix, &spoken], 1), &mut Past::default());
        let real = [Some(targets.ge(0))];
        let next = self.gpt2.next_token(&states.narrow(1, prefix.size()[1] - 1, longest as i64).index(&real));
        -next.gather(1, &targets.index(&real).unsqueeze(1), false).sum(None) / answers.len() as f64
    }

    pub fn token_count(&self, word: usize) -> usize {
        self.spellings[word].len()
    }
}
