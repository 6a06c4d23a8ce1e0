//! Who may ask, and see pictures.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderName, header};
use base64::Engine;
use sha2::{Digest, Sha256};
use url::{Host, Url};

use crate::config::{self, Secret};

#[derive(Debug, PartialEq)]
pub enum Refusal {
    WrongToken,
    NeedsToken,
    OtherSite,
}

impl Refusal {
    pub fn cause(&self) -> &'static str {
        match self {
            Self::WrongToken => "send the daemon's `http.token`, as `Authorization: Bearer` or as a password",
            Self::NeedsToken => {
                "set `http.token` to be let in from another machine, by another name or through a proxy"
            }
            Self::OtherSite => "another site's page may not use this",
        }
    }
}

pub struct Access {
    token: Option<Secret>,
    public_url: Option<Url>,
    is_on_loopback: bool,
}

fn text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

impl Access {
    pub fn new(settings: &config::Http) -> Self {
        let config::Http { token, public_url, listen } = settings.clone();
        Self { token, public_url, is_on_loopback: listen.ip().is_loopback() }
    }

    /// With a token, whoever has it. Without, programs on this machine, and our own page in its browser.
    pub fn admit(&self, peer: IpAddr, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(token) = &self.token else {
            let by_proxy = [
                header::FORWARDED,
                header::VIA,
                HeaderName::from_static("x-forwarded-for"),
                HeaderName::from_static("x-real-ip"),
            ];
            let is_direct =
                peer.to_canonical().is_loopback() && !by_proxy.iter().any(|name| headers.contains_key(name));
            return if is_direct && is_called_by_own_name(headers) {
                self.check_site(headers)
            } else {
                Err(Refusal::NeedsToken)
            };
        };
        // Comparing hashes takes a time that says nothing of the token.
        let is_right = |given: &[u8]| Sha256::digest(given) == Sha256::digest(token.reveal());
        let password_in = |login: &str| {
            let login = base64::prelude::BASE64_STANDARD.decode(login).ok()?;
            Some(login.splitn(2, |&byte| byte == b':').nth(1)?.to_vec())
        };
        let given = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        match given.map(|(scheme, rest)| (scheme.to_lowercase(), rest.trim_start())) {
            Some((scheme, given)) if scheme == "bearer" && is_right(given.as_bytes()) => Ok(()),
            // A browser sends a password that it has been given whichever page asks it to.
            Some((scheme, login)) if scheme == "basic" && password_in(login).is_some_and(|it| is_right(&it)) => {
                self.check_site(headers)
            }
            _ => Err(Refusal::WrongToken),
        }
    }

    /// Metrics need no token. Yet what listens on loopback must not be read by a page whose name has been pointed there.
    pub fn admit_to_metrics(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let is_browser = text(headers, header::USER_AGENT).is_some_and(|agent| agent.starts_with("Mozilla/"));
        let is_public = host(headers).is_some_and(|host| self.public_url.as_ref().and_then(Url::host) == host.host());
        let is_expected = is_called_by_own_name(headers) || is_public || !(self.is_on_loopback || is_browser);
        is_expected.then_some(()).ok_or(Refusal::OtherSite)
    }

    fn check_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let is_ours = |origin: &str| {
            origin.split_once("://").map(|(_, authority)| authority) == text(headers, header::HOST).or(Some(""))
                || self.public_url.as_ref().is_some_and(|url| url.origin().ascii_serialization() == origin)
        };
        // To follow a link to the page shows the other site nothing.
        let is_embedded = text(headers, "sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site))
            && text(headers, "sec-fetch-dest") != Some("document");
        (text(headers, header::ORIGIN).is_none_or(is_ours) && !is_embedded).then_some(()).ok_or(Refusal::OtherSite)
    }
}

fn host(headers: &HeaderMap) -> Option<Url> {
    Url::parse(&format!("http://{}", text(headers, header::HOST)?)).ok()
}

/// Any other name could be another site's, whose DNS has been pointed here.
fn is_called_by_own_name(headers: &HeaderMap) -> bool {
    !headers.contains_key(header::HOST)
        || host(headers).is_some_and(|url| match url.host() {
            Some(Host::Domain(name)) => name == "localhost" || gethostname::gethostname().eq_ignore_ascii_case(name),
            _ => true,
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn only_this_machine_or_holders_of_the_token_are_let_in_and_no_other_sites_page() {
        use Refusal::*;
        let (open, guarded) = ("", "http.token = 'sesame'\nhttp.public_url = 'https://cams.example'");
        let (local, remote, password) = ([127, 0, 0, 1], [192, 0, 2, 1], "authorization: Basic bWU6c2VzYW1l");
        for (config, peer, headers, expected) in [
            (open, local, &["host: 127.0.0.1:9747"][..], Ok(())),
            (open, local, &["host: localhost:9747", "origin: http://localhost:9747"], Ok(())),
            (open, local, &["sec-fetch-site: cross-site", "sec-fetch-dest: document"], Ok(())),
            (open, remote, &[], Err(NeedsToken)),
            (open, local, &["x-forwarded-for: 192.0.2.1"], Err(NeedsToken)),
            (open, local, &["host: rebound.example:9747", "origin: http://rebound.example:9747"], Err(NeedsToken)),
            (open, local, &["host: localhost:9747", "origin: http://localhost:8123"], Err(OtherSite)),
            (open, local, &["origin: null"], Err(OtherSite)),
            (open, local, &["sec-fetch-site: same-site", "sec-fetch-dest: image"], Err(OtherSite)),
            (guarded, remote, &["authorization: bearer sesame"], Ok(())),
            (guarded, remote, &[password, "origin: https://cams.example"], Ok(())),
            (guarded, remote, &[password, "origin: https://other.example"], Err(OtherSite)),
            (guarded, local, &["authorization: Bearer barley"], Err(WrongToken)),
            (guarded, local, &[], Err(WrongToken)),
        ] {
            let pairs = headers.iter().filter_map(|line| line.split_once(": "));
            let map = HeaderMap::from_iter(pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())));
            assert_eq!(
                Access::new(&Config::parse(config).unwrap().http).admit(peer.into(), &map),
                expected,
                "{headers:?}"
            );
        }
    }
}
