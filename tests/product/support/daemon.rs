//! `eyewitness run`, under a stand-in for systemd's notification socket.

use std::os::unix::net::UnixDatagram;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use super::{eventually, eyewitness, free_port};

pub struct Daemon {
    pub url: String,
    pub config: PathBuf,
    dir: tempfile::TempDir,
    process: Child,
    notifications: Receiver<String>,
}

impl Daemon {
    /// Returns once it says that it is ready.
    pub fn start(broker_port: u16, cameras: &str) -> Self {
        let (dir, address) = (tempfile::tempdir().unwrap(), format!("127.0.0.1:{}", free_port()));
        let [config, socket, log] = ["config", "notify", "log"].map(|name| dir.path().join(name));
        let settings =
            format!("node = 'hall'\nmqtt.url = 'mqtt://127.0.0.1:{broker_port}'\nhttp.listen = '{address}'\n{cameras}");
        std::fs::write(&config, settings).unwrap();
        let (systemd, (forward, notifications)) = (UnixDatagram::bind(&socket).unwrap(), channel());
        std::thread::spawn(move || {
            let mut message = [0; 256];
            while let Ok(length) = systemd.recv(&mut message)
                && forward.send(String::from_utf8_lossy(&message[..length]).into_owned()).is_ok()
            {}
        });

        // As systemd does, give the daemon its own process id.
        let mut shell = Command::new("sh");
        shell
            .args(["-c", "WATCHDOG_PID=$$ exec \"$@\"", "sh"])
            .arg(eyewitness().get_program())
            .args(["run", "--config"])
            .arg(&config);
        shell.env("NOTIFY_SOCKET", socket).env("WATCHDOG_USEC", "3000000").stderr(std::fs::File::create(log).unwrap());
        let daemon =
            Self { url: format!("http://{address}"), config, process: shell.spawn().unwrap(), dir, notifications };
        daemon.expect_notification("READY=1");
        daemon
    }

    pub fn expect_notification(&self, state: &str) {
        // The first start on a machine downloads the models.
        while !self.notifications.recv_timeout(Duration::from_secs(300)).unwrap().starts_with(state) {}
    }

    pub fn get(&self, path: &str) -> String {
        ureq::get(format!("{}{path}", self.url)).call().unwrap().into_body().read_to_string().unwrap()
    }

    /// Zero until the series appears.
    pub fn metric(&self, series: &str) -> f64 {
        let prefix = format!("eyewitness_{series} ");
        self.get("/metrics").lines().find_map(|line| line.strip_prefix(&prefix)?.parse().ok()).unwrap_or(0.0)
    }

    pub fn expect_frames(&self, camera: &str, more: u32) {
        let series = format!("frames_analysed_total{{camera=\"{camera}\"}}");
        let wanted = self.metric(&series) + f64::from(more);
        eventually("frames to be analysed", || (self.metric(&series) >= wanted).then_some(()));
    }

    /// A field of each of its threads' `status` in /proc.
    pub fn threads(&self, field: &str) -> Vec<String> {
        let tasks = std::fs::read_dir(format!("/proc/{}/task", self.process.id())).unwrap().flatten();
        let statuses = tasks.filter_map(|task| std::fs::read_to_string(task.path().join("status")).ok());
        statuses
            .filter_map(|status| Some(status.lines().find_map(|line| line.strip_prefix(field))?.trim().into()))
            .collect()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.dir.path().join("log")).unwrap()
    }

    pub fn terminate(&mut self) -> ExitStatus {
        Command::new("sh").args(["-c", &format!("kill -TERM {}", self.process.id())]).status().unwrap();
        self.expect_notification("STOPPING=1");
        eventually("the daemon to exit", || self.process.try_wait().unwrap())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
        if std::thread::panicking() {
            eprintln!("The daemon's log:\n{}", self.log());
        }
    }
}
