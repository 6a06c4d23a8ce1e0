//! `eyewitness run`, under a stand-in for systemd's notification socket.

use std::fs::File;
use std::os::unix::net::UnixDatagram;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::{eventually, eyewitness, free_port};

pub struct Daemon {
    pub program: PathBuf,
    pub url: String,
    pub config: PathBuf,
    pub state_dir: PathBuf,
    pub environment: Vec<(&'static str, String)>,
    common_settings: String,
    dir: tempfile::TempDir,
    process: Option<Child>,
    pub notifications: Receiver<String>,
}

/// Kilobytes of RAM, threads and open files.
pub type Footprint = [f64; 3];

impl Daemon {
    /// As node "hall". Returns once it says that it is ready.
    pub fn start(broker_port: u16, settings: &str) -> Self {
        Self::prepare("hall", &format!("mqtt://127.0.0.1:{broker_port}"), settings).started()
    }

    pub fn prepare(node: &str, broker: &str, settings: &str) -> Self {
        let (dir, address) = (tempfile::tempdir().unwrap(), format!("127.0.0.1:{}", free_port()));
        let [config, socket, state_dir] = ["config", "notify", "state"].map(|name| dir.path().join(name));
        let (systemd, (forward, notifications)) = (UnixDatagram::bind(&socket).unwrap(), channel());
        std::thread::spawn(move || {
            let mut message = [0; 256];
            while let Ok(length) = systemd.recv(&mut message)
                && forward.send(String::from_utf8_lossy(&message[..length]).into_owned()).is_ok()
            {}
        });
        let daemon = Self {
            common_settings: format!(
                "node = '{node}'\nstate_dir = {state_dir:?}\nmqtt.url = '{broker}'\nhttp.listen = '{address}'"
            ),
            environment: vec![("NOTIFY_SOCKET", socket.display().to_string()), ("WATCHDOG_USEC", "3000000".into())],
            url: format!("http://{address}"),
            program: eyewitness().get_program().into(),
            config,
            state_dir,
            dir,
            process: None,
            notifications,
        };
        daemon.configure(settings);
        daemon
    }

    pub fn configure(&self, settings: &str) {
        std::fs::write(&self.config, format!("{}\n{settings}", self.common_settings)).unwrap();
    }

    pub fn started(mut self) -> Self {
        self.restart();
        self
    }

    /// After killing it, if it is running.
    pub fn restart(&mut self) {
        self.launch();
        self.expect_notification("READY=1");
    }

    pub fn launch(&mut self) {
        self.kill();
        self.notifications.try_iter().for_each(drop);
        // As systemd does, give the daemon its own process id.
        let mut shell = Command::new("sh");
        shell.args(["-c", "WATCHDOG_PID=$$ exec \"$@\"", "sh"]).arg(&self.program).env_remove("LD_LIBRARY_PATH");
        shell.args(["run", "--config"]).arg(&self.config).envs(self.environment.clone());
        shell.stderr(File::options().create(true).append(true).open(self.dir.path().join("log")).unwrap());
        self.process = Some(shell.spawn().unwrap());
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = (process.kill(), process.wait());
        }
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(self.process.as_ref().unwrap())
    }

    pub fn is_running(&mut self) -> bool {
        self.process.as_mut().is_some_and(|process| process.try_wait().unwrap().is_none())
    }

    /// Returns once it has said how that went.
    pub fn reload(&self, settings: &str) {
        let reloads =
            || self.log().matches("reloaded the config").count() + self.log().matches("cannot reload").count();
        let before = reloads();
        self.configure(settings);
        kill_process(self.pid(), Signal::HUP).unwrap();
        eventually("a reload", || (reloads() > before).then_some(()));
    }

    pub fn terminate(&mut self) -> ExitStatus {
        kill_process(self.pid(), Signal::TERM).unwrap();
        self.expect_notification("STOPPING=1");
        eventually("the daemon to exit", || self.process.as_mut().unwrap().try_wait().unwrap())
    }

    pub fn expect_notification(&self, state: &str) {
        // The first start on a machine downloads the models.
        while !self.notifications.recv_timeout(Duration::from_secs(300)).unwrap().starts_with(state) {}
    }

    /// Another of its commands, under the same config.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.env_remove("LD_LIBRARY_PATH").args(arguments).arg("--config").arg(&self.config);
        command
    }

    pub fn get(&self, path: &str) -> String {
        ureq::get(format!("{}{path}", self.url)).call().unwrap().into_body().read_to_string().unwrap()
    }

    /// Over HTTP.
    pub fn ask(&self, request: impl ToString) -> Value {
        let post = ureq::post(format!("{}/api/ask", self.url)).config().http_status_as_error(false).build();
        serde_json::from_reader(post.send(request.to_string()).unwrap().into_body().into_reader()).unwrap()
    }

    /// The sum of the series that start like this, which is zero until one appears.
    pub fn metric(&self, series: &str) -> f64 {
        let prefix = format!("eyewitness_{series}");
        let value = |line: &str| line.strip_prefix(&prefix)?.rsplit(' ').next()?.parse::<f64>().ok();
        self.get("/metrics").lines().filter_map(value).sum()
    }

    pub fn expect_metric(&self, series: &str, is_reached: impl Fn(f64) -> bool) {
        eventually(series, || is_reached(self.metric(series)).then_some(()));
    }

    pub fn expect_frames(&self, camera: &str, more: u32) {
        let series = format!("frames_analysed_total{{camera=\"{camera}\"}}");
        let wanted = self.metric(&series) + f64::from(more);
        self.expect_metric(&series, |frames| frames >= wanted);
    }

    pub fn process(&self) -> procfs::process::Process {
        procfs::process::Process::new(self.pid().as_raw_pid()).unwrap()
    }

    /// Its memory leaves out the pages of libraries, which the kernel takes and gives as it likes.
    pub fn footprint(&self) -> Footprint {
        let (status, files) = (self.process().status().unwrap(), self.process().fd_count().unwrap());
        [status.rssanon.unwrap() as f64, status.threads as f64, files as f64]
    }

    /// A field of each of its threads' `status` in /proc.
    pub fn threads(&self, field: &str) -> Vec<String> {
        let tasks = std::fs::read_dir(format!("/proc/{}/task", self.pid().as_raw_pid())).unwrap().flatten();
        let statuses = tasks.filter_map(|task| std::fs::read_to_string(task.path().join("status")).ok());
        statuses
            .filter_map(|status| Some(status.lines().find_map(|line| line.strip_prefix(field))?.trim().into()))
            .collect()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.dir.path().join("log")).unwrap_or_default()
    }

    #[track_caller]
    pub fn expect_log(&self, text: &str) {
        eventually(text, || self.log().contains(text).then_some(()));
    }

    /// For its files.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The daemon's log:\n{}", self.log());
        }
    }
}
