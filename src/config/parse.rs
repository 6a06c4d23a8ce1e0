//! From the file's text to a [`Config`]. Errors give the line and the key, but never quote the line, which may hold a
//! password.

use std::collections::HashSet;

use anyhow::{Result, anyhow, bail};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Config, Name};

/// A space at either end may be part of these.
const VERBATIM: [&str; 2] = ["password", "token"];
const CHOICES: [&str; 3] = ["precision", "detect", "layout"];

impl Config {
    pub fn parse(text: &str) -> Result<Self> {
        let line_at = |offset: usize| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let line_of = |error: &toml::de::Error| line_at(error.span().map_or(0, |span| span.start));
        let mut document = DeTable::parse(text).map_err(|error| {
            let line = line_of(&error);
            let is_key = |key: &&str| key.chars().all(|letter| letter.is_alphanumeric() || "_-. \t".contains(letter));
            match text.lines().nth(line - 1).and_then(|line| Some(line.split_once('=')?.0)).filter(is_key) {
                Some(key) => anyhow!("line {line}, `{}`: {}", key.trim(), error.message()),
                None => anyhow!("line {line}: {}", error.message()),
            }
        })?;
        tidy(document.get_mut())
            .map_err(|key| anyhow!("line {}, `{key}`: it is given twice", line_at(key.span().start)))?;
        let config: Self = serde_path_to_error::deserialize(toml::Deserializer::from(document)).map_err(|error| {
            // `Spanned` adds a private field of its own to the path.
            let path = error.path().to_string();
            let key = path.split(".$").next().unwrap_or_default();
            // serde quotes a value of the wrong type, which may be a URL with a password.
            let may_be_secret = |part: &str| part.contains("://") && part.contains(['@', '=']);
            let parts = error.inner().message().split('"').map(|part| if may_be_secret(part) { "…" } else { part });
            anyhow!("line {}, `{key}`: {}", line_of(error.inner()), Vec::from_iter(parts).join("\""))
        })?;

        let check_unique = |table: &str, names: Vec<&Spanned<Name>>| {
            let mut seen = HashSet::new();
            if let Some((index, name)) = names.iter().enumerate().find(|(_, name)| !seen.insert(&**name.get_ref())) {
                let (line, name) = (line_at(name.span().start), &**name.get_ref());
                bail!("line {line}, `{table}[{index}].name`: another {table} is named {name}");
            }
            Ok(())
        };
        check_unique("camera", config.cameras.iter().map(|camera| &camera.name).collect())?;
        check_unique("watch", config.watches.iter().map(|watch| &watch.name).collect())?;
        Ok(config)
    }
}

/// Forgives letter case in keys and choices, and stray spaces. The error is a key that two spellings share.
fn tidy(table: &mut DeTable) -> Result<(), Spanned<String>> {
    for (key, mut value) in std::mem::take(table) {
        let name = key.get_ref().trim().to_lowercase();
        tidy_value(&name, value.get_mut())?;
        if table.insert(Spanned::new(key.span(), name.clone().into()), value).is_some() {
            return Err(Spanned::new(key.span(), name));
        }
    }
    Ok(())
}

fn tidy_value(key: &str, value: &mut DeValue) -> Result<(), Spanned<String>> {
    match value {
        DeValue::String(text) if CHOICES.contains(&key) => *text = text.trim().to_lowercase().into(),
        DeValue::String(text) if !VERBATIM.contains(&key) => *text = text.trim().to_owned().into(),
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| tidy_value(key, item.get_mut()))?,
        DeValue::Table(table) => tidy(table)?,
        _ => {}
    }
    Ok(())
}
