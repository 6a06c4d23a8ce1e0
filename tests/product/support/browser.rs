//! Headless Chromium, through WebDriver.

use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use serde_json::{Value, json};

use super::{Server, eventually, free_port};

const QUIET: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --hide-scrollbars";

pub struct Browser {
    session: String,
    _driver: Server,
}

fn post(url: &str, body: Value) -> Result<Value, ureq::Error> {
    let response = ureq::post(url).config().http_status_as_error(false).build().send(body.to_string())?;
    let mut reply: Value = serde_json::from_reader(response.into_body().into_reader()).unwrap();
    assert!(reply["value"].get("error").is_none(), "{url} {body}: {reply}");
    Ok(reply["value"].take())
}

impl Browser {
    pub fn start() -> Self {
        let url = format!("http://127.0.0.1:{}", free_port());
        let port = format!("--port={}", url.rsplit(':').next().unwrap());
        let driver =
            Server(Command::new("chromedriver").arg(port).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
        let options = json!({"goog:chromeOptions": {"args": Vec::from_iter(QUIET.split(' ').chain(as_root))}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let session = eventually("Chromium", || {
            post(&format!("{url}/session"), json!({"capabilities": {"alwaysMatch": options}})).ok()
        });
        Self { session: format!("{url}/session/{}", session["sessionId"].as_str().unwrap()), _driver: driver }
    }

    fn call(&self, path: &str, body: Value) -> Value {
        post(&format!("{}/{path}", self.session), body).unwrap()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("goog/cdp/execute", json!({"cmd": command, "params": parameters}))
    }

    pub fn open(&self, url: &str) {
        self.call("url", json!({"url": url}));
    }

    pub fn become_screen(&self, [width, height]: [u32; 2], scheme: &str) {
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}),
        );
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// A promise is waited for. `all` is `querySelectorAll`, as an array.
    pub fn value_of(&self, expression: &str) -> Value {
        let script = format!("const all = (selector) => [...document.querySelectorAll(selector)]; return {expression}");
        self.call("execute/sync", json!({"script": script, "args": []}))
    }

    #[track_caller]
    pub fn expect(&self, condition: &str) {
        eventually(condition, || (self.value_of(condition) == true).then_some(()));
    }

    fn element(&self, selector: &str) -> Value {
        self.call("element", json!({"using": "css selector", "value": selector}))
    }

    fn act_on(&self, selector: &str, action: &str, body: Value) {
        let element = self.element(selector);
        self.call(
            &format!("element/{}/{action}", element.as_object().unwrap().values().next().unwrap().as_str().unwrap()),
            body,
        );
    }

    pub fn click(&self, selector: &str) {
        self.act_on(selector, "click", json!({}));
    }

    pub fn type_into(&self, selector: &str, text: &str) {
        self.act_on(selector, "clear", json!({}));
        self.act_on(selector, "value", json!({"text": text}));
    }

    /// At these shares of the element's width and height.
    pub fn tap(&self, selector: &str, [across, down]: [f64; 2]) {
        let area = self.value_of(&format!("all({selector:?})[0].getBoundingClientRect().toJSON()"));
        let at = |start: &str, length: &str, share: f64| {
            (area[start].as_f64().unwrap() + share * area[length].as_f64().unwrap()).round() as i64
        };
        let steps = json!([{"type": "pointerMove", "x": at("left", "width", across), "y": at("top", "height", down)},
            {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]);
        self.call("actions", json!({"actions": [{"type": "pointer", "id": "finger", "actions": steps}]}));
    }

    pub fn errors(&self) -> Value {
        self.call("se/log", json!({"type": "browser"}))
    }

    /// Into target/tmp, for a person to look at.
    pub fn screenshot(&self, name: &str) {
        let shot = self.devtools("Page.captureScreenshot", json!({}));
        let png = base64::prelude::BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
        std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), png).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = ureq::delete(&self.session).call();
    }
}
