//! Settings and work-arounds for the elements that GStreamer picks.

use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering};

use gst::prelude::*;

use super::container::movie_duration_in;

const MOST_DECODING_THREADS: usize = 4;

/// GLib deadlocks if one thread registers its socket types while another makes a socket (GNOME's bug 674885), as when an
/// HTTP camera and an RTSP one start together. The HTTP plugin registers them all as it loads, so it goes first, alone.
pub fn register_socket_types() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| _ = gst::Plugin::load_by_name("soup"));
}

pub fn mend(element: &gst::Element) {
    let Some(factory) = element.factory() else { return };
    match factory.name().as_str() {
        "rtspsrc" => {
            // Firewalls accept UDP's set-up and then drop its packets; and the default delay is two seconds.
            element.set_property_from_str("protocols", "tcp");
            element.set_property("latency", 200u32);
        }
        // Otherwise MJPEG over HTTP shows nothing until megabytes have queued, in case another stream turns up.
        "multipartdemux" => element.set_property("single-stream", true),
        "qtdemux" => hide_movie_duration(element),
        name if name.starts_with("avdemux_") => end_after_the_last_byte(element),
        // FFmpeg would start a thread for each core, for each camera.
        name if name.starts_with("avdec_") && element.has_property("max-threads") => {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            element.set_property("max-threads", cores.min(MOST_DECODING_THREADS) as i32);
        }
        _ => {}
    }
}

/// qtdemux drops a track that lasts under a fifth of the movie, taking it for a preview. One that starts late does.
fn hide_movie_duration(demuxer: &gst::Element) {
    let pulled = gst::PadProbeType::BUFFER | gst::PadProbeType::PULL;
    demuxer.static_pad("sink").expect("a demuxer has a sink pad").add_probe(pulled, |_, info| {
        let place = info.buffer().and_then(|buffer| movie_duration_in(&buffer.map_readable().ok()?));
        if let Some((place, buffer)) = place.zip(info.buffer_mut())
            && let Ok(mut bytes) = buffer.make_mut().map_writable()
        {
            bytes[place].fill(0);
        }
        gst::PadProbeReturn::Ok
    });
}

/// GStreamer 1.22 tells FFmpeg that it read nothing, not that the file has ended, so a GIF is asked for more for ever.
fn end_after_the_last_byte(demuxer: &gst::Element) {
    const SPINNING: u32 = 100;
    let (pulling, futile) = (gst::PadProbeType::BLOCK | gst::PadProbeType::PULL, AtomicU32::new(0));
    demuxer.static_pad("sink").expect("a demuxer has a sink pad").add_probe(pulling, move |pad, info| {
        if pad.peer_query_duration::<gst::format::Bytes>().is_none_or(|length| info.offset < *length) {
            futile.store(0, Ordering::Relaxed);
        } else if futile.fetch_add(1, Ordering::Relaxed) == SPINNING {
            let outputs = pad.parent_element().map(|demuxer| demuxer.src_pads()).unwrap_or_default();
            outputs.iter().for_each(|output| _ = output.push_event(gst::event::Eos::new()));
        }
        gst::PadProbeReturn::Pass
    });
}
