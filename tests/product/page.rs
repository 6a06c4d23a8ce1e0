//! The page, in Chromium.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::daemon::Daemon;
use crate::support::{assert_has, file_camera, free_port};

fn site() -> String {
    let watches = "[[watch]]\nname = 'crowd'\nquestion = 'Are there at least three people on the campus?'\n\
        [[watch]]\nname = 'dog'\nquestion = 'Is a dog on the lawn?'\n";
    let lawn = "[[camera.zone]]\nname = 'lawn'\npoints = [[0, 0.45], [0.45, 0.62], [0.8, 1], [0, 1]]\n";
    format!("{watches}{}{lawn}{}", file_camera("campus", "vtest.avi"), file_camera("pitch", "messi5.jpg"))
}

#[test]
fn the_page_shows_cameras_answers_watches_and_gaps_and_draws_a_zone_that_works() {
    let mut daemon = Daemon::start(free_port(), &site());
    daemon.expect_frames("campus", 40);
    daemon.restart();
    daemon.expect_frames("campus", 40);
    let browser = Browser::start();
    browser.become_screen([1200, 1180], "light");
    browser.open(&daemon.url);
    browser
        .expect("all('#cameras img').filter(it => it.naturalWidth > 0).length == 2 && all('#cameras .box').length > 3");
    browser.expect("all('#watches .badge').map(it => it.textContent).join() == 'on,off'");
    browser.expect("all('#watches')[0].textContent.includes('no dogs are in view on the lawn')");
    browser.click("#reach [value='1m']");
    browser.expect(
        "all('.gap').length == 2 && all('.stay').some(it => it.title.startsWith('person') && it.offsetWidth > 99)",
    );

    browser.type_into("#question", "Is there a <img src=x id=injected> person?\n");
    browser.expect("all('.sentence').length == 1 && all('#injected').length == 0");
    browser.type_into("#question", "How many cars or trucks are parked?\n");
    browser.expect(
        "all('.sentence')[0].textContent.startsWith('2 cars') && all('.evidence img').every(it => it.naturalWidth > 0)",
    );
    let drawn = browser.value_of("all('.evidence .box').map(it => it.offsetLeft / it.offsetParent.offsetWidth)");
    assert!(
        drawn.as_array().unwrap().len() == 2 && drawn.as_array().unwrap().iter().all(|left| left.as_f64() > Some(0.8)),
        "{drawn}"
    );
    browser.screenshot("page-wide.png");

    let shade = || browser.value_of("getComputedStyle(document.body).backgroundColor");
    let light = shade();
    browser.become_screen([360, 1500], "dark");
    assert!(shade() != light && browser.value_of("document.documentElement.scrollWidth") == 360);
    browser.screenshot("page-phone.png");

    browser.become_screen([360, 700], "dark");
    browser.click("#cameras figure:last-child button");
    browser.expect("all('#board img')[0].naturalWidth > 0");
    browser.type_into("#area-name", "the \"box\"");
    [[0.2, 0.5], [0.99, 0.5], [0.99, 0.99], [0.2, 0.99]].into_iter().for_each(|corner| browser.tap("#board", corner));
    browser.screenshot("page-drawing.png");
    let zone = browser.value_of("all('#toml')[0].value");
    browser.click("#shape [value=line]");
    browser.type_into("#area-name", "touchline");
    [[0.1, 0.2], [0.9, 0.3], [0.5, 0.8]].into_iter().for_each(|point| browser.tap("#board", point));
    let line = browser.value_of("all('#toml')[0].value");
    daemon.reload(&format!("{}{}{}", site(), zone.as_str().unwrap(), line.as_str().unwrap()));
    browser.expect("all('#cameras .tag').length == 3");
    assert_has(&daemon.ask("Is anyone in the box?"), json!({"value": true, "cameras": ["pitch"]}));

    assert_eq!(
        browser.value_of("performance.getEntriesByType('resource').every(it => it.name.startsWith(location.origin))"),
        true
    );
    assert_eq!(browser.errors(), json!([]));
    daemon.kill();
    browser.expect("!all('#lost')[0].hidden");
}

#[test]
fn the_token_guards_the_page_and_another_sites_page_can_neither_ask_nor_see() {
    let other_site = TcpListener::bind("127.0.0.1:0").unwrap();
    let other_url = format!("http://{}", other_site.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut visitor in other_site.incoming().flatten() {
            let _ = visitor.read(&mut [0; 4096]);
            let _ = visitor.write_all(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>another site");
        }
    });
    let (browser, camera) = (Browser::start(), file_camera("pitch", "messi5.jpg"));
    for (token, login) in [("", "//"), ("http.token = 'sesame'\n", "//me:sesame@")] {
        let daemon = Daemon::start(free_port(), &format!("{token}{camera}"));
        daemon.expect_frames("pitch", 2);
        for path in ["/", "/page.js", "/api/cameras", "/api/cameras/pitch/picture", "/api/timeline", "/api/watches"] {
            let outcome = ureq::get(format!("{}{path}", daemon.url)).call();
            assert_eq!(matches!(outcome, Err(ureq::Error::StatusCode(401))), !token.is_empty(), "{path}");
        }
        browser.open(&daemon.url.replace("//", login));
        browser.type_into("#question", "Is anyone there?\n");
        browser.expect("all('.evidence img, #cameras img').filter(it => it.naturalWidth > 0).length > 1");

        browser.open(&other_url);
        let url = &daemon.url;
        browser.value_of(&format!("fetch('{url}/api/ask', {{method: 'POST', mode: 'no-cors', credentials: 'include', body: 'Anyone?'}}).then(() => 0)"));
        let sees = format!(
            "Object.assign(new Image(), {{src: '{url}/api/cameras/pitch/picture'}}).decode().then(() => true, () => false)"
        );
        assert!(browser.value_of(&sees) == false && daemon.metric("questions_total") == 1.0);
    }
}
