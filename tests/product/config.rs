//! The config file.

use eyewitness::config::Config;

use crate::support::{config_file, eyewitness, failure};

const REFERENCE: &str = include_str!("../../configs/eyewitness.toml");

#[test]
fn the_reference_config_is_the_defaults_however_it_was_saved() {
    assert_eq!(Config::parse(REFERENCE).unwrap(), Config::default());
    assert_eq!(Config::parse(&format!("\u{feff}{}", REFERENCE.replace('\n', "\r\n"))).unwrap(), Config::default());
}

#[test]
fn letter_case_and_stray_spaces_make_no_difference_except_in_a_password() {
    let clean = "device = 'cpu'\n[vision]\ndetect = 'motion'\n[mqtt]\nurl = 'mqtt://broker'\n[[camera]]\nname = 'porch'\nsource = 'rtsp://cam/1'";
    let typed = "Device = ' CPU'\n[Vision]\nDETECT = 'Motion '\n[MQTT]\nurl = ' MQTT://broker '\n[[Camera]]\nName = 'Porch '\nsource = 'RTSP://cam/1 '";
    assert_eq!(Config::parse(typed).unwrap(), Config::parse(clean).unwrap());
    assert_eq!(Config::parse("mqtt.password = ' Ab '").unwrap().mqtt.login().revealed(), Some(("", " Ab ")));
}

#[test]
fn a_secret_can_come_from_a_file() {
    let file = config_file("sesame\n");
    let config = Config::parse(&format!("http.token = {{ file = {:?} }}", file.path())).unwrap();
    assert!(config.http.token.as_ref().unwrap().reveal() == "sesame" && !format!("{config:?}").contains("sesame"));
}

#[test]
fn the_reference_configs_examples_are_valid() {
    let is_example = |line: &str| line.starts_with("[[") || line.split(' ').nth(1) == Some("=");
    let lines: Vec<&str> =
        REFERENCE.lines().map(|line| line.strip_prefix("# ").filter(|line| is_example(line)).unwrap_or(line)).collect();
    let config = Config::parse(&lines.join("\n")).unwrap();
    assert_eq!((&*config.node, config.cameras[0].name()), ("hall", "porch"));
    assert_eq!((config.cameras[0].zones.len(), config.cameras[0].lines.len()), (1, 1));
}

#[test]
fn sources_become_urls_without_their_passwords() {
    let source = |keys: &str| Config::parse(&format!("[[camera]]\nname = 'a'\n{keys}")).unwrap().cameras[0].source();
    assert_eq!(source("source = '/dev/video2'").url.as_str(), "v4l2:///dev/video2");
    assert_eq!(source("source = '/clips/a b#1 ! c.mp4'").url.as_str(), "file:///clips/a%20b%231%20!%20c.mp4");

    let in_url = source("source = 'rtsp://me:p%40ss@cam/1'");
    assert_eq!((in_url.url.as_str(), in_url.login.revealed()), ("rtsp://cam/1", Some(("me", "p@ss"))));
    assert_eq!(source("source = 'rtsp://me@cam/1'\npassword = 'a/b'").login.revealed(), Some(("me", "a/b")));
}

#[test]
fn a_bad_config_names_the_key_and_the_line_but_no_password() {
    let camera = "[[camera]]\nname = 'a'\nsource = 'a.mp4'\n";
    for (text, expected) in [
        ("\ndevise = 'cpu'", "line 2, `devise`: unknown field"),
        ("device = 'gpu'", "line 1, `device`: \"gpu\" is not a device"),
        ("timezone = 'Mars/Olympus'", "line 1, `timezone`"),
        ("[mqtt]\n\nurl = 'http://me:1234@broker'", "line 3, `mqtt.url`: expected mqtt://"),
        ("[mqtt]\nprefix = 'a/#'", "line 2, `mqtt.prefix`"),
        ("[mqtt]\nreply_topics = ['a/#/b']", "line 2, `mqtt.reply_topics[0]`"),
        ("[mqtt]\npassword = 1234", "line 2, `mqtt.password`: expected text in quotes"),
        ("[mqtt]\npassword = \"1234", "line 2, `password`"),
        ("[mqtt]\npassword = { file = '/none' }", "line 2, `mqtt.password`: cannot read /none"),
        ("device = 'cpu'\nDevice = 'cpu'", "line 1, `device`: it is given twice"),
        ("mqtt = 'mqtt://me:1234@broker'", "line 1, `mqtt`: invalid type"),
        ("[[watch]]\nname = 'a'\nquestion = '?'", "line 3, `watch[0].question`: expected a question"),
        ("[http]\nlisten = 'nowhere'", "line 2, `http.listen`"),
        ("[vision]\ndetect_size = 5", "line 2, `vision.detect_size`: 5 is not between"),
        ("[memory]\nkeep = '-1h'", "line 2, `memory.keep`"),
        ("[[camera]]\nname = 'Front Door'", "line 2, `camera[0].name`: \"Front Door\" is not a name"),
        ("\n[[camera]]\nname = 'a'", "line 2, `camera[0]`: missing field `source`"),
        ("[[camera]]\nname = 'a'\nsource = 'ftp://me:1234@cam'", "line 3, `camera[0].source`: cannot read ftp:"),
        ("[[camera]]\nname = 'a'\nsource = 'rtsp://me:x1234/5@cam'", "line 3, `camera[0].source`: not a URL"),
        (
            &format!("{camera}[[camera.zone]]\nname = 'z'\npoints = [[0, 0], [1, 1]]"),
            "line 6, `camera[0].zone[0].points`: a zone needs 3",
        ),
        (
            &format!("{camera}[[camera.zone]]\nname = 'z'\npoints = [[0, 0], [640, 0], [0, 1]]"),
            "line 6, `camera[0].zone[0].points[1]`: [640.0, 0.0] is outside",
        ),
        (&format!("{camera}[[camera.zone]]\nname = '?'"), "line 5, `camera[0].zone[0].name`: \"?\" has no letter"),
        (
            &format!("{camera}[[camera.line]]\nname = 'l'\npoints = [[0, 0], [1, 1]]\ninside = [0.5, 0.5]"),
            "line 4, `camera[0].line[0]`: the two `points`",
        ),
        (&camera.repeat(2), "line 5, `camera[1].name`: another camera"),
    ] {
        let error = Config::parse(text).unwrap_err().to_string();
        assert!(error.starts_with(expected) && !error.contains("1234"), "{error}");
    }
}

#[test]
fn a_gpu_that_is_not_there_is_refused() {
    let config = config_file("device = 'cuda:63'");
    let error = failure(eyewitness().args(["run", "--config"]).arg(config.path()));
    assert!(error.contains("`device` is \"cuda:63\", but CUDA is not available"), "{error}");
}
