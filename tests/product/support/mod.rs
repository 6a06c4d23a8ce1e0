pub mod broker;
pub mod browser;
pub mod daemon;
pub mod relay;
pub mod rtsp;
pub mod staging;

use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// One of OpenCV's sample files.
pub fn sample(name: &str) -> PathBuf {
    in_checkout("target/samples").join(name)
}

/// The table of a camera that plays a sample.
pub fn file_camera(name: &str, clip: &str) -> String {
    format!("[[camera]]\nname = '{name}'\nsource = {:?}\n", sample(clip))
}

/// A server that ends with the test.
pub struct Server(pub Child);

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub fn eyewitness() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_eyewitness"));
    // Cargo sets this for tests. Users have no such help in finding the runtime libraries.
    command.env_remove("LD_LIBRARY_PATH");
    command
}

pub fn run_with_input(command: &mut Command, input: &[u8]) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

/// The replies of `ask --batch` under this config.
pub fn batch(config: &str, requests: &[Value]) -> Vec<Value> {
    let file = config_file(config);
    let lines: String = requests.iter().map(|request| format!("{request}\n")).collect();
    let output = run_with_input(eyewitness().args(["ask", "--batch", "--config"]).arg(file.path()), lines.as_bytes());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let replies: Vec<Value> =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect();
    assert_eq!(replies.len(), requests.len());
    replies
}

pub fn config_file(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

/// What a command that must fail says.
pub fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

/// The limit is only there to end a test that would hang.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    while began.elapsed() < Duration::from_secs(120) {
        if let Some(result) = attempt() {
            return result;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    panic!("gave up waiting for {what}");
}

/// Asserts that the reply has each of these keys and values.
#[track_caller]
pub fn assert_has(reply: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(reply.get(key), Some(value), "{key} in {reply}");
    }
}
