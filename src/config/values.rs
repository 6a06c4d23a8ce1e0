//! Config values that check themselves as they are read, so that an error can name its line.

use std::fmt;
use std::ops::Deref;
use std::path::Path;

use jiff::SignedDuration;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Login;

const LONGEST_NAME: usize = 128;

/// A camera's or node's name, which is safe in a topic, a path and a metric label.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    fn allows(letter: char) -> bool {
        matches!(letter, 'a'..='z' | '0'..='9' | '_' | '-')
    }

    pub fn is_valid(name: &str) -> bool {
        (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(Self::allows)
    }

    pub(super) fn of_host() -> Self {
        Self(gethostname::gethostname().to_string_lossy().to_lowercase().replace(|letter| !Self::allows(letter), "-"))
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let plain = name.to_ascii_lowercase();
        if !Self::is_valid(&plain) {
            return Err(format!("{name:?} is not a name: use up to {LONGEST_NAME} of a-z, 0-9, _ and -"));
        }
        Ok(Self(plain))
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Where a camera's pictures come from. A path stands for a `file:` or `v4l2:` URL.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Source {
    pub url: Url,
    pub login: Login,
}

impl Source {
    pub fn file(path: &Path) -> Result<Self, String> {
        let absolute = std::path::absolute(path).map_err(|error| format!("not a path: {error}"))?;
        Ok(Self { url: Url::from_file_path(absolute).expect("the path is absolute"), login: Login::default() })
    }
}

impl TryFrom<String> for Source {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        if text.starts_with("/dev/video") || text.starts_with("/dev/v4l/") {
            return Self::try_from(format!("v4l2://{text}"));
        }
        let Some((_, rest)) = text.split_once("://") else {
            // Taken as a path, a mistyped URL would have its password logged as a missing file's name.
            let is_mistyped = text.contains(':') && text.contains('@') && !Path::new(text).exists();
            return if is_mistyped {
                Err("not a file, and a URL starts like rtsp://".into())
            } else {
                Self::file(Path::new(text))
            };
        };
        let hint = "a password with / ? or # in it goes in `password`";
        let mut url = Url::parse(text).map_err(|error| format!("not a URL ({error}); {hint}"))?;
        // In rtsp://me:12/34@camera, "me" would be taken for the host, and be sent the rest.
        let (authority, after) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let before_at = after.split_once('@').map(|(before, _)| before);
        if authority.contains(':') && before_at.is_some_and(|before| !before.contains('=')) {
            return Err(format!("not a URL (it has an @ after its host, which is written %40); {hint}"));
        }
        if !["rtsp", "rtsps", "http", "https", "v4l2", "file"].contains(&url.scheme()) {
            return Err(format!("cannot read {}: sources; use rtsp, rtsps, http, https, v4l2 or a path", url.scheme()));
        }
        Ok(Self { login: Login::taken_from(&mut url), url })
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Broker {
    pub host: String,
    pub port: u16,
    pub tls: bool,
    pub login: Login,
}

impl TryFrom<String> for Broker {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "expected mqtt://HOST[:PORT] or mqtts://HOST[:PORT]";
        let mut url = Url::parse(&text).map_err(|_| EXPECTED)?;
        let (tls, usual_port) = match url.scheme() {
            "mqtt" => (false, 1883),
            "mqtts" => (true, 8883),
            _ => return Err(EXPECTED),
        };
        let host = url.host_str().ok_or(EXPECTED)?.to_owned();
        Ok(Self { host, port: url.port().unwrap_or(usual_port), tls, login: Login::taken_from(&mut url) })
    }
}

/// The levels that every topic starts with.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Prefix(pub String);

impl Default for Prefix {
    fn default() -> Self {
        Self("eyewitness".into())
    }
}

impl TryFrom<String> for Prefix {
    type Error = String;

    fn try_from(prefix: String) -> Result<Self, String> {
        if prefix.split('/').any(str::is_empty) || prefix.contains(['+', '#', '$']) || prefix.contains(char::is_control)
        {
            return Err(format!("{prefix:?} is not a topic prefix: it has an empty level, or + # or $"));
        }
        Ok(Self(prefix))
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct TopicFilter(pub String);

impl TryFrom<String> for TopicFilter {
    type Error = String;

    fn try_from(filter: String) -> Result<Self, String> {
        if !rumqttc::valid_filter(&filter) {
            return Err(format!("{filter:?} is not an MQTT topic filter"));
        }
        Ok(Self(filter))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda(u16),
}

impl TryFrom<String> for DeviceChoice {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(0)),
            other => (other.strip_prefix("cuda:").and_then(|index| index.parse().ok()).map(Self::Cuda))
                .ok_or_else(|| format!("{text:?} is not a device: use \"auto\", \"cpu\" or \"cuda:N\"")),
        }
    }
}

/// Which frames the detector sees.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Detect {
    /// Only the changed part, and about once a second while objects can be followed without it.
    Sparingly,
    /// The whole of each frame in which anything has changed.
    Motion,
    Always,
}

/// The family of a user's detector, which decides how pictures are given to it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    Yolox,
    Yolov5,
    Yolov8,
    #[serde(alias = "d-fine")]
    RtDetr,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f32")]
pub struct Score(pub f32);

impl TryFrom<f32> for Score {
    type Error = String;

    fn try_from(score: f32) -> Result<Self, String> {
        (0.1..=0.95)
            .contains(&score)
            .then_some(Self(score))
            .ok_or_else(|| format!("{score} is not between 0.1 and 0.95"))
    }
}

/// The numbers that the pretrained models compute in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Float32,
    Float16,
    Int8,
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct LocalZone(pub TimeZone);

impl TryFrom<String> for LocalZone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        TimeZone::get(&name).map(Self).map_err(|_| format!("{name:?} is not a time zone, such as \"Europe/London\""))
    }
}

/// A positive length of time, such as `"5m"` or `"1h 30m"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Length(pub SignedDuration);

impl TryFrom<String> for Length {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let span = text.trim().to_lowercase().parse::<jiff::Span>();
        match span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())) {
            Ok(length) if length.is_positive() && length.as_hours() <= 24 * 3650 => Ok(Self(length)),
            _ => Err(format!("{text:?} is not a length of time up to ten years, such as \"30s\", \"5m\" or \"2d\"")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "i64")]
pub struct Bounded<const LEAST: u32, const MOST: u32>(pub u32);

impl<const LEAST: u32, const MOST: u32> TryFrom<i64> for Bounded<LEAST, MOST> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        (u32::try_from(number).ok().filter(|number| (LEAST..=MOST).contains(number)).map(Self))
            .ok_or_else(|| format!("{number} is not between {LEAST} and {MOST}"))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a camera's name, a group, or a list of them")]
pub enum Cameras {
    One(String),
    Several(Vec<String>),
}

impl Cameras {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}
