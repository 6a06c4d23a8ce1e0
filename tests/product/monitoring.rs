//! The alert rules and the dashboard.

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::daemon::Daemon;
use crate::support::{Server, eventually, file_camera, free_port, in_checkout};

#[test]
fn each_alert_fires_when_it_should_and_not_before() {
    let output = Command::new("promtool")
        .args(["test", "rules"])
        .arg(in_checkout("tests/reference/alerts.yaml"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn every_query_of_the_dashboard_and_every_metric_of_the_alerts_has_data_in_prometheus() {
    let daemon =
        Daemon::start(free_port(), &(file_camera("gym", "basketball1.png") + &file_camera("dead", "none.mp4")));
    let (dir, address) = (tempfile::tempdir().unwrap(), format!("127.0.0.1:{}", free_port()));
    let (config, rules) = (dir.path().join("config"), in_checkout("packaging/monitoring/alerts.yaml"));
    let job = format!(
        "{{job_name: eyewitness, scrape_interval: 1s, static_configs: [targets: ['{}']]}}",
        &daemon.url["http://".len()..]
    );
    std::fs::write(&config, format!("rule_files: [{rules:?}]\nscrape_configs: [{job}]")).unwrap();
    let mut prometheus = Command::new("prometheus");
    prometheus
        .arg("--config.file")
        .arg(config)
        .arg("--storage.tsdb.path")
        .arg(dir.path())
        .args(["--web.listen-address", &address]);
    let _prometheus = Server(prometheus.stderr(Stdio::null()).spawn().unwrap());

    let dashboard: Value = serde_json::from_str(include_str!("../../packaging/monitoring/dashboard.json")).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let of_panels =
        targets.map(|it| it["expr"].as_str().unwrap().replace("$instance", "127.*").replace("$__rate_interval", "1m"));
    let rules = std::fs::read_to_string(rules).unwrap();
    let words = rules.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let of_alerts =
        words.filter(|word| word.starts_with("eyewitness_") || word.starts_with("process_")).map(String::from);
    let queries = Vec::from_iter(of_panels.chain(of_alerts));
    assert!(queries.len() > 25);
    for query in queries {
        eventually(&query, || {
            daemon.ask("Is anyone there?");
            let found = ureq::get(format!("http://{address}/api/v1/query")).query("query", &query).call().ok()?;
            let found: Value = serde_json::from_reader(found.into_body().into_reader()).unwrap();
            found["data"]["result"][0]["value"][1].as_str().filter(|value| *value != "NaN").map(drop)
        });
    }
}
