//! The one TOML file. `configs/eyewitness.toml` documents each key.

mod areas;
mod parse;
mod secrets;
mod values;
mod watch;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::SignedDuration;
use serde::Deserialize;
use toml::Spanned;

pub use areas::{Line, Polygon, Spoken, Zone};
pub use secrets::{Login, Secret, SecretFile};
pub use values::{
    Bounded, Broker, Cameras, Detect, DeviceChoice, Layout, Length, LocalZone, Name, Precision, Prefix, Score, Source,
    TopicFilter,
};
pub use watch::{MOST_QUESTION_CHARACTERS, Watch};

const SYSTEM_FILE: &str = "/etc/eyewitness/eyewitness.toml";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub node: Name,
    pub timezone: LocalZone,
    pub state_dir: Option<PathBuf>,
    pub models_dir: Option<PathBuf>,
    pub device: DeviceChoice,
    pub precision: Option<Precision>,
    pub threads: Option<Bounded<1, 256>>,
    pub mqtt: Mqtt,
    pub http: Http,
    pub home_assistant: HomeAssistant,
    pub vision: Vision,
    pub detector: Detector,
    pub memory: Memory,
    pub history: History,
    pub knowledge: Knowledge,
    pub reasoner: Reasoner,
    #[serde(rename = "camera")]
    pub cameras: Vec<Camera>,
    #[serde(rename = "watch")]
    pub watches: Vec<Watch>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mqtt {
    pub url: Broker,
    username: Option<String>,
    password: Option<Secret>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<SecretFile>,
    pub client_id: Option<String>,
    pub prefix: Prefix,
    pub reply_topics: Vec<TopicFilter>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub listen: SocketAddr,
    pub public_url: Option<url::Url>,
    pub token: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HomeAssistant {
    pub enabled: bool,
    pub discovery_prefix: Prefix,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vision {
    pub frame_interval: Length,
    pub detect_size: Bounded<224, 1333>,
    pub detect: Option<Detect>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detector {
    pub model: Option<PathBuf>,
    pub labels: Option<PathBuf>,
    pub layout: Option<Layout>,
    pub threshold: Score,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    pub recent: Length,
    pub keep: Length,
    pub max_megabytes: Bounded<1, 1_000_000>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    pub enabled: bool,
    pub retention: Length,
    pub max_megabytes: Bounded<1, 1_000_000>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Knowledge {
    pub wordnet_dir: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reasoner {
    pub checkpoint: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Camera {
    name: Spanned<Name>,
    source: Source,
    username: Option<String>,
    password: Option<Secret>,
    #[serde(default)]
    pub aliases: Vec<String>,
    #[serde(default)]
    pub groups: Vec<String>,
    #[serde(default, rename = "zone")]
    pub zones: Vec<Zone>,
    #[serde(default, rename = "line")]
    pub lines: Vec<Line>,
}

impl Camera {
    pub fn name(&self) -> &str {
        self.name.get_ref()
    }

    pub fn source(&self) -> Source {
        let login = Login { user: self.username.clone(), password: self.password.clone() }.or(&self.source.login);
        Source { url: self.source.url.clone(), login }
    }
}

impl Mqtt {
    pub fn login(&self) -> Login {
        Login { user: self.username.clone(), password: self.password.clone() }.or(&self.url.login)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            node: Name::of_host(),
            timezone: LocalZone(jiff::tz::TimeZone::system()),
            state_dir: None,
            models_dir: None,
            device: DeviceChoice::Auto,
            precision: None,
            threads: None,
            mqtt: Mqtt::default(),
            http: Http::default(),
            home_assistant: HomeAssistant::default(),
            vision: Vision::default(),
            detector: Detector::default(),
            memory: Memory::default(),
            history: History::default(),
            knowledge: Knowledge::default(),
            reasoner: Reasoner::default(),
            cameras: Vec::new(),
            watches: Vec::new(),
        }
    }
}

impl Default for Mqtt {
    fn default() -> Self {
        let url = Broker { host: "127.0.0.1".into(), port: 1883, tls: false, login: Login::default() };
        Self {
            url,
            username: None,
            password: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            client_id: None,
            prefix: Prefix::default(),
            reply_topics: Vec::new(),
        }
    }
}

impl Default for Http {
    fn default() -> Self {
        Self { listen: ([127, 0, 0, 1], 9747).into(), public_url: None, token: None }
    }
}

impl Default for HomeAssistant {
    fn default() -> Self {
        Self { enabled: true, discovery_prefix: Prefix("homeassistant".into()) }
    }
}

impl Default for Vision {
    fn default() -> Self {
        Self { frame_interval: Length(SignedDuration::from_millis(250)), detect_size: Bounded(640), detect: None }
    }
}

impl Default for Detector {
    fn default() -> Self {
        Self { model: None, labels: None, layout: None, threshold: Score(0.4) }
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            recent: Length(SignedDuration::from_mins(10)),
            keep: Length(SignedDuration::from_hours(24)),
            max_megabytes: Bounded(256),
        }
    }
}

impl Default for History {
    fn default() -> Self {
        Self { enabled: true, retention: Length(SignedDuration::from_hours(7 * 24)), max_megabytes: Bounded(5000) }
    }
}

impl Default for Knowledge {
    fn default() -> Self {
        Self { wordnet_dir: "/usr/share/wordnet".into() }
    }
}

impl Config {
    /// The given file, or else the system's if this user may read it.
    pub fn path(given: Option<&Path>) -> Option<&Path> {
        given.or(std::fs::File::open(SYSTEM_FILE).is_ok().then_some(Path::new(SYSTEM_FILE)))
    }

    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = Self::path(path) else {
            return Ok(Self::default());
        };
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&text).with_context(|| path.display().to_string())
    }

    pub fn state_dir(&self) -> PathBuf {
        self.state_dir.clone().unwrap_or_else(crate::state::default_dir)
    }
}
