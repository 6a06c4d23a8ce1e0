//! GStreamer's RTSP server, streaming a clip as H.264 behind a password, as a camera would.

use std::path::Path;

use gst::glib;
use gst_rtsp_server::prelude::*;
use gst_rtsp_server::{RTSPAuth, RTSPFilterResult, RTSPMediaFactory, RTSPServer, RTSPToken};

pub const USER: &str = "viewer";
pub const PASSWORD: &str = "p/a?s@s%w:ord";

pub struct RtspCamera {
    server: RTSPServer,
    listener: glib::Source,
    main_loop: glib::MainLoop,
}

impl RtspCamera {
    pub fn start(port: u16, clip: &Path) -> Self {
        gst::init().unwrap();
        let factory = RTSPMediaFactory::new();
        let encode = "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=10 bitrate=3000";
        factory.set_launch(&format!(
            "( filesrc location=\"{}\" ! decodebin ! videoconvert ! {encode} ! rtph264pay name=pay0 )",
            clip.display()
        ));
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
        server.mount_points().unwrap().add_factory("/stream", factory);

        let context = glib::MainContext::new();
        let listener = server.create_source(gst_rtsp_server::gio::Cancellable::NONE).unwrap();
        listener.attach(Some(&context));
        let main_loop = glib::MainLoop::new(Some(&context), false);
        let running = main_loop.clone();
        std::thread::spawn(move || running.run());
        Self { server, listener, main_loop }
    }
}

impl Drop for RtspCamera {
    fn drop(&mut self) {
        self.listener.destroy();
        self.server.client_filter(Some(&mut |_, _| RTSPFilterResult::Remove));
        self.main_loop.quit();
    }
}
