//! A question that is asked again and again, and so is read only once.

use anyhow::Result;

use super::{Answerer, Engine, Reply, Request, Site};
use crate::question::{Activity, Intent, Query, Tagged, Tense};

pub struct Standing {
    pub request: Request,
    /// With the names that it was read among.
    reading: Option<(Vec<String>, Tagged, Query)>,
}

impl Standing {
    pub fn new(request: Request) -> Self {
        Self { request, reading: None }
    }

    /// As of its last answer.
    pub fn query(&self) -> Option<&Query> {
        self.reading.as_ref().map(|(.., query)| query)
    }

    /// Whether it has a yes or a no for an answer, and the tracks or the shots give that.
    pub fn is_yes_or_no(&self) -> bool {
        let is_so = |query: &Query| match query.form.intent {
            Intent::Presence | Intent::Scene | Intent::Health | Intent::Compare | Intent::Order => true,
            Intent::Recap => query.says("anything"),
            _ => false,
        };
        self.request.engine != Some(Engine::Model) && self.query().is_some_and(is_so)
    }
}

impl Answerer {
    /// `names` are [`Site::spoken_names`], which many questions can share.
    pub fn answer_again(&self, standing: &mut Standing, site: &Site, names: &[String]) -> Result<Reply> {
        let reading = match standing.reading.take().filter(|(known, ..)| known == names) {
            // Only its times can have changed.
            Some(reading) if reading.2.spans.is_empty() => reading,
            known => {
                let (text, setting) = (standing.request.question.clone(), site.setting(names.to_vec()));
                self.reader.run(move |reader| {
                    let tagged =
                        known.map_or_else(|| reader.tag(&text, &setting.names), |(_, tagged, _)| Ok(tagged))?;
                    let mut query = reader.interpret(tagged.clone(), &setting);
                    // As a watch, "has anyone been at the gate for a minute?" is over once they have gone.
                    if query.stay.is_some() || query.form.activity == Activity::Loitering {
                        query.form.tense = Tense::Now;
                    }
                    Ok((setting.names, tagged, query))
                })?
            }
        };
        let (.., query) = standing.reading.insert(reading);
        self.answer_as_read(&standing.request, query, site)
    }
}
