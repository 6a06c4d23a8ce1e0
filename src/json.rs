//! JSON as people type it.

use anyhow::{Result, ensure};
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

/// Forgives letter case and stray spaces in its keys.
pub fn with_plain_keys(typed: Object) -> Result<Value> {
    let mut plain = Object::new();
    for (key, value) in typed {
        let key = key.trim().to_lowercase();
        ensure!(plain.insert(key.clone(), value).is_none(), "`{key}` is given twice");
    }
    Ok(plain.into())
}
