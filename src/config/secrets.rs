//! Passwords and tokens: where they may come from, and that they are never printed.

use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

/// Text that is never printed.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Secret(String);

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl TryFrom<toml::Value> for Secret {
    type Error = String;

    // serde's own message for a wrong type would quote the value.
    fn try_from(value: toml::Value) -> Result<Self, String> {
        let path = match (value.as_str(), only(&value, "file"), only(&value, "credential")) {
            (Some(text), ..) => return Ok(Self(text.into())),
            (_, Some(file), _) => file.into(),
            (.., Some(name)) => credential(name)?,
            _ => return Err("expected text in quotes, { file = \"PATH\" } or { credential = \"NAME\" }".into()),
        };
        let text =
            std::fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
            "" => Err(format!("{} is empty", path.display())),
            secret => Ok(Self(secret.into())),
        }
    }
}

/// A file that only root may read reaches the service as a credential.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct SecretFile(pub PathBuf);

impl TryFrom<toml::Value> for SecretFile {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match (value.as_str(), only(&value, "credential")) {
            (Some(path), _) => Ok(Self(path.into())),
            (_, Some(name)) => credential(name).map(Self),
            _ => Err("expected a path in quotes, or { credential = \"NAME\" }".into()),
        }
    }
}

fn only<'a>(value: &'a toml::Value, key: &str) -> Option<&'a str> {
    value.as_table().filter(|table| table.len() == 1)?.get(key)?.as_str()
}

/// Outside the service, as for `sudo eyewitness doctor`, it is looked for where `LoadCredential=NAME` would find it.
fn credential(name: &str) -> Result<PathBuf, String> {
    if name.contains('/') {
        return Err(format!("{name:?} is not the name of a credential; for a path, use `file`"));
    }
    Ok(Path::new(&std::env::var_os("CREDENTIALS_DIRECTORY").unwrap_or("/etc/credstore".into())).join(name))
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("<secret>")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Login {
    pub user: Option<String>,
    pub password: Option<Secret>,
}

impl Login {
    /// Moves the user name and password out of a URL.
    pub(super) fn taken_from(url: &mut Url) -> Self {
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = Some(url.username()).filter(|user| !user.is_empty()).map(decode);
        let login = Login { user, password: url.password().map(decode).map(Secret) };
        let _ = (url.set_username(""), url.set_password(None));
        login
    }

    /// The config's own keys outrank what is in the URL.
    pub(super) fn or(self, in_url: &Login) -> Login {
        Login { user: self.user.or(in_url.user.clone()), password: self.password.or(in_url.password.clone()) }
    }

    pub fn revealed(&self) -> Option<(&str, &str)> {
        let (user, password) = (self.user.as_deref(), self.password.as_ref().map(Secret::reveal));
        user.or(password).map(|_| (user.unwrap_or_default(), password.unwrap_or_default()))
    }
}
