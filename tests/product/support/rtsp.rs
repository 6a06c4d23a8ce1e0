//! GStreamer's RTSP server, streaming behind a password, as a camera would.

use std::path::Path;

use gst::glib;
use gst_rtsp_server::prelude::*;
use gst_rtsp_server::{RTSPAuth, RTSPFilterResult, RTSPMediaFactory, RTSPServer, RTSPToken};

use super::staging::pair;

pub const USER: &str = "viewer";
pub const PASSWORD: &str = "p/a?s@s%w:ord";
pub const H264: &str = "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10 bitrate=3000";

pub struct RtspCamera {
    pub factory: RTSPMediaFactory,
    server: RTSPServer,
    listener: glib::Source,
    main_loop: glib::MainLoop,
}

/// Its table in a config.
pub fn rtsp_camera(name: &str, port: u16) -> String {
    format!(
        "[[camera]]\nname = '{name}'\nsource = 'rtsp://127.0.0.1:{port}/stream'\nusername = '{USER}'\npassword = '{PASSWORD}'\n"
    )
}

/// The start of a pipeline that shows a photo of two people, five times a second. `freeze` and `caps` add to it.
pub fn two_people(freeze: &str, caps: &str) -> String {
    let photo = format!("filesrc location={:?} ! jpegdec ! videoconvert ! videoscale add-borders=false", pair());
    format!("{photo} ! imagefreeze {freeze} ! video/x-raw,format=I420,pixel-aspect-ratio=1/1,framerate=5/1{caps}")
}

impl RtspCamera {
    /// As H.264.
    pub fn start(port: u16, clip: &Path) -> Self {
        Self::playing(
            port,
            &format!("filesrc location={clip:?} ! decodebin ! videoconvert ! {H264} ! rtph264pay name=pay0"),
        )
    }

    pub fn of_two_people(port: u16) -> Self {
        Self::playing(port, &format!("{} ! {H264} ! rtph264pay name=pay0", two_people("", "")))
    }

    pub fn playing(port: u16, pipeline: &str) -> Self {
        gst::init().unwrap();
        let factory = RTSPMediaFactory::new();
        factory.set_launch(&format!("( {pipeline} )"));
        let rights =
            gst::Structure::builder(USER).field("media.factory.access", true).field("media.factory.construct", true);
        factory.add_role_from_structure(&rights.build());
        let auth = RTSPAuth::new();
        auth.add_basic(
            &RTSPAuth::make_basic(USER, PASSWORD),
            &RTSPToken::builder().field("media.factory.role", USER).build(),
        );

        let server = RTSPServer::new();
        server.set_address("127.0.0.1");
        server.set_service(&port.to_string());
        server.set_auth(Some(&auth));
        server.mount_points().unwrap().add_factory("/stream", factory.clone());

        let context = glib::MainContext::new();
        let listener = server.create_source(gst_rtsp_server::gio::Cancellable::NONE).unwrap();
        listener.attach(Some(&context));
        let main_loop = glib::MainLoop::new(Some(&context), false);
        let running = main_loop.clone();
        std::thread::spawn(move || running.run());
        Self { factory, server, listener, main_loop }
    }
}

impl Drop for RtspCamera {
    fn drop(&mut self) {
        self.listener.destroy();
        self.server.client_filter(Some(&mut |_, _| RTSPFilterResult::Remove));
        self.main_loop.quit();
    }
}
