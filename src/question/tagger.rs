//! The learned part of the reader: MiniLM, tuned to tell a question's form and the role of each of its words.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use safetensors::SafeTensors;
use tch::nn::{self, Module};
use tch::{Kind, Tensor};

use super::bert::{Bert, TOKEN_WIDTH};
use super::form::{Activity, Form, Intent, Role, Tense};
use crate::models::{BERT_TOKENIZER, Runtime, Tokenizer, save_in_half_precision, tensor_from};
use crate::scores::best;

const SHIPPED: &[u8] = include_bytes!("../../models/reader.safetensors");
const FILLERS_KEY: &str = "fillers";
/// BERT has no more positions than this.
const MOST_TOKENS: usize = 512;

/// A question as BERT's tokens, with the place of each word's first.
pub struct Pieces {
    pub ids: Vec<i64>,
    pub starts: Vec<i64>,
}

pub struct Logits {
    /// [b, choices] for the intent, the tense and the activity.
    pub form: [Tensor; 3],
    /// [b, tokens, roles]
    pub roles: Tensor,
}

pub struct Tagger {
    pub weights: nn::VarStore,
    /// For each intent, the words that training showed to have no role in it.
    fillers: BTreeMap<usize, BTreeSet<String>>,
    tokenizer: Tokenizer,
    bert: Bert,
    form: [nn::Linear; 3],
    roles: nn::Linear,
}

impl Tagger {
    pub fn untrained(runtime: &Runtime) -> Result<Self> {
        let (weights, mut bert) = (nn::VarStore::new(runtime.device), Bert::load(runtime)?);
        bert.add_adapters(&(weights.root() / "adapters"));
        let head = |name: &str, choices: usize| {
            let settings = nn::LinearConfig { ws_init: nn::Init::Const(0.0), ..Default::default() };
            nn::linear(weights.root() / name, TOKEN_WIDTH as i64, choices as i64, settings)
        };
        let form = [("intent", Intent::ALL.len()), ("tense", Tense::ALL.len()), ("activity", Activity::ALL.len())];
        Ok(Self {
            tokenizer: Tokenizer::load(&runtime.store, &BERT_TOKENIZER)?,
            form: form.map(|(name, choices)| head(name, choices)),
            roles: head("roles", Role::ALL.len()),
            fillers: BTreeMap::new(),
            weights,
            bert,
        })
    }

    pub fn shipped(runtime: &Runtime) -> Result<Self> {
        let (mut tagger, file) = (Self::untrained(runtime)?, SafeTensors::deserialize(SHIPPED)?);
        tagger.weights.freeze();
        for (name, mut weight) in tagger.weights.variables() {
            weight.f_copy_(&tensor_from(&file, &name)?)?;
        }
        tagger.bert.settle(runtime)?;
        let (_, header) = SafeTensors::read_metadata(SHIPPED)?;
        let fillers = header.metadata().as_ref().and_then(|texts| texts.get(FILLERS_KEY));
        tagger.fillers = serde_json::from_str(fillers.context("the reader's weights have no list of fillers")?)?;
        Ok(tagger)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let header = HashMap::from([(FILLERS_KEY.to_owned(), serde_json::to_string(&self.fillers)?)]);
        save_in_half_precision(&self.weights.variables(), header, path)
    }

    pub fn note_filler(&mut self, intent: Intent, word: &str) {
        self.fillers.entry(intent as usize).or_default().insert(word.into());
    }

    pub fn is_known_filler(&self, intent: Intent, word: &str) -> bool {
        self.fillers.get(&(intent as usize)).is_some_and(|fillers| fillers.contains(word))
    }

    /// Whether BERT's vocabulary has the word whole, as it has most words that are spelt right.
    pub fn knows(&self, word: &str) -> bool {
        self.tokenizer.encode(word).is_ok_and(|ids| ids.len() == 3)
    }

    /// Words past BERT's limit are left out.
    pub fn pieces(&self, words: &[String]) -> Result<Pieces> {
        let (mut ids, mut starts) = (self.tokenizer.encode("")?, Vec::new());
        let end = ids.split_off(1);
        for word in words {
            let marked = self.tokenizer.encode(word)?;
            if ids.len() + marked.len() > MOST_TOKENS {
                break;
            }
            starts.push(ids.len() as i64);
            ids.extend(&marked[1..marked.len() - 1]);
        }
        ids.extend(end);
        Ok(Pieces { ids, starts })
    }

    /// `ids` is [b, tokens].
    pub fn forward(&self, ids: &Tensor) -> Logits {
        let tokens = self.bert.forward(ids);
        let whole = tokens.select(1, 0) + tokens.mean_dim(1, false, Kind::Float);
        Logits { form: self.form.each_ref().map(|head| head.forward(&whole)), roles: self.roles.forward(&tokens) }
    }

    /// The form with the chance that its intent is right, and each word's role.
    pub fn tag(&self, words: &[String]) -> Result<(Form, f32, Vec<Role>)> {
        let Pieces { ids, starts } = self.pieces(words)?;
        let logits = tch::no_grad(|| self.forward(&Tensor::from_slice(&ids).unsqueeze(0)));
        let [intent, tense, activity] =
            logits.form.map(|logits| Vec::<f32>::try_from(logits.get(0).softmax(0, Kind::Float)).map(best));
        let (intent, certainty) = intent?;
        let form =
            Form { intent: Intent::ALL[intent], tense: Tense::ALL[tense?.0], activity: Activity::ALL[activity?.0] };

        let by_token = Vec::<i64>::try_from(logits.roles.get(0).argmax(1, false))?;
        let mut roles: Vec<Role> = starts.iter().map(|&start| Role::ALL[by_token[start as usize] as usize]).collect();
        roles.resize(words.len(), Role::Unchecked);
        Ok((form, certainty, roles))
    }
}
