//! Writes the answer: GPT-2 continues from F^M, token by token, biased toward the words that the head supports.

use anyhow::Result;
use tch::Tensor;

use super::gpt2::{Gpt2, Past};
use crate::knowledge::Vocabulary;
use crate::models::{GPT2_TOKENIZER, Runtime, Tokenizer};
use crate::scores::best;

/// GPT-2's end of text.
const END: i64 = 50_256;
const MOST_TOKENS: usize = 12;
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
        let spellings = vocabulary.words.iter().map(|word| spelling(&tokenizer, word)).collect::<Result<_>>()?;
        Ok(Self { gpt2: Gpt2::load(runtime)?, tokenizer, spellings })
    }

    /// Greedy decoding from `prefix` [b, slots, 768]. `chances` has the head's probability for each word, and
    /// `head_share` is its share of each token's score.
    pub fn generate(&self, prefix: &Tensor, chances: &[Vec<f32>], head_share: f32) -> Result<Vec<Guess>> {
        let draft = |chances: &Vec<f32>| Draft {
            written: Vec::new(),
            candidates: self.spellings.iter().map(Vec::as_slice).zip(chances.iter().copied()).collect(),
            has_ended: false,
        };
        let mut drafts = Vec::from_iter(chances.iter().map(draft));
        let (mut past, mut input) = (Past::default(), prefix.shallow_clone());
        for _ in 0..MOST_TOKENS {
            let fluencies = self.gpt2.next_token(&self.gpt2.forward(&input, &mut past).select(1, -1));
            let mut tokens = Vec::new();
            for (row, draft) in (0..).zip(&mut drafts) {
                tokens.push(if draft.has_ended {
                    END
                } else {
                    draft.write(&Vec::try_from(fluencies.get(row))?, head_share)
                });
            }
            if drafts.iter().all(|draft| draft.has_ended) {
                break;
            }
            input = self.gpt2.embed(&Tensor::from_slice(&tokens).unsqueeze(1));
        }
        let guess = |draft: Draft| {
            let confidence = draft.candidates.iter().map(|(_, chance)| chance).sum();
            Ok(Guess { text: self.tokenizer.decode(&draft.written)?.trim().to_owned(), confidence })
        };
        drafts.into_iter().map(guess).collect()
    }

    /// Cross-entropy, for each answer, of spelling it and then ending. `prefix` is [b, slots, 768].
    pub fn loss(&self, prefix: &Tensor, answers: &[&str]) -> Result<Tensor> {
        let spellings: Vec<Vec<i64>> =
            answers.iter().map(|answer| spelling(&self.tokenizer, answer)).collect::<Result<_>>()?;
        let longest = spellings.iter().map(Vec::len).max().unwrap_or(1);
        let padded = |spelling: Vec<i64>| spelling.into_iter().chain(std::iter::repeat(-1)).take(longest);
        let targets = Tensor::from_slice(&Vec::from_iter(spellings.into_iter().flat_map(padded)))
            .view([-1, longest as i64])
            .to_device(prefix.device());

        let spoken = self.gpt2.embed(&targets.narrow(1, 0, longest as i64 - 1).clamp_min(0));
        let states = self.gpt2.forward(&Tensor::cat(&[prefix, &spoken], 1), &mut Past::default());
        let real = [Some(targets.ge(0))];
        let next = self.gpt2.next_token(&states.narrow(1, prefix.size()[1] - 1, longest as i64).index(&real));
        Ok(-next.gather(1, &targets.index(&real).unsqueeze(1), false).sum(None) / answers.len() as f64)
    }
}

/// As tokens, with the end marker.
fn spelling(tokenizer: &Tokenizer, answer: &str) -> Result<Vec<i64>> {
    Ok(tokenizer.encode(&format!(" {answer}"))?.into_iter().take(MOST_TOKENS - 1).chain([END]).collect())
}

struct Draft<'a> {
    written: Vec<i64>,
    /// The rest of each word of the vocabulary that starts so, with the head's probability for it.
    candidates: Vec<(&'a [i64], f32)>,
    has_ended: bool,
}

impl Draft<'_> {
    /// `fluency` is GPT-2's log-probability for each token.
    fn write(&mut self, fluency: &[f32], head_share: f32) -> i64 {
        // Each token stands for the likeliest word that it leads to. Their sum would favour a token that starts many.
        let likeliest = self.candidates.iter().map(|(_, chance)| *chance).fold(f32::MIN_POSITIVE, f32::max);
        let mut bias = vec![UNSUPPORTED.ln(); fluency.len()];
        for (rest, chance) in &self.candidates {
            let known = &mut bias[rest[0] as usize];
            *known = known.max((chance / likeliest).ln());
        }
        let scores = fluency.iter().zip(bias).map(|(fluency, bias)| (1.0 - head_share) * fluency + head_share * bias);
        let token = best(scores).0 as i64;
        self.candidates =
            self.candidates.iter().filter_map(|(rest, chance)| Some((rest.strip_prefix(&[token])?, *chance))).collect();
        self.has_ended = token == END;
        self.written.extend((!self.has_ended).then_some(token));
        token
    }
}
