//! Every Prometheus metric. Labels come from the config or from enums, so their sets are bounded.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use prometheus::core::Collector;
use prometheus::proto::Metric;
use prometheus::{
    HistogramTimer, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, TextEncoder,
    register_histogram_vec, register_int_counter, register_int_counter_vec, register_int_gauge, register_int_gauge_vec,
};

pub struct Metrics {
    pub frames: IntCounterVec,
    pub frames_dropped: IntCounterVec,
    pub frames_analysed: IntCounterVec,
    pub frames_skipped: IntCounterVec,
    pub detections: IntCounterVec,
    pub frame_age: HistogramVec,
    pub camera_up: IntGaugeVec,
    pub camera_restarts: IntCounterVec,
    pub cache_bytes: IntGaugeVec,
    pub cache_items: IntGaugeVec,
    pub questions: IntCounterVec,
    pub question_seconds: HistogramVec,
    pub broker_connected: IntGauge,
    pub mqtt_requests: IntCounter,
    pub mqtt_replies: IntCounter,
    pub mqtt_dropped: IntCounter,
    pub history_up: IntGauge,
    pub history_bytes: IntGauge,
    pub history_seconds: IntGaugeVec,
    pub history_capped: IntGauge,
    pub history_damaged: IntCounter,
    pub watches: IntGauge,
    pub config_ok: IntGauge,
    pub device: IntGaugeVec,
    stage_seconds: HistogramVec,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics::register().expect("metric names are unique"));

impl Metrics {
    fn register() -> prometheus::Result<Self> {
        let name = |name: &str| format!("eyewitness_{name}");
        let counter = |short, help: &str, labels: &[&str]| register_int_counter_vec!(name(short), help, labels);
        let gauge = |short, help: &str, labels: &[&str]| register_int_gauge_vec!(name(short), help, labels);
        let count = |short, help: &str| register_int_counter!(name(short), help);
        let level = |short, help: &str| register_int_gauge!(name(short), help);
        let seconds = |short, help: &str, labels: &[&str]| {
            let buckets = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 1.5, 2.5, 5.0, 10.0];
            register_histogram_vec!(name(short), help, labels, buckets.to_vec())
        };
        Ok(Self {
            frames: counter("frames_total", "Frames decoded.", &["camera"])?,
            frames_dropped: counter("frames_dropped_total", "Frames replaced by a newer one unseen.", &["camera"])?,
            frames_analysed: counter("frames_analysed_total", "Frames put to the motion gate.", &["camera"])?,
            frames_skipped: counter(
                "frames_skipped_total",
                "Frames that were due, and that there was no time for.",
                &["camera"],
            )?,
            detections: counter("detections_total", "Frames put to the detector.", &["camera"])?,
            frame_age: seconds("frame_age_seconds", "From decoding a frame to remembering it.", &["camera"])?,
            camera_up: gauge("camera_up", "Whether the camera is sending frames.", &["camera"])?,
            camera_restarts: counter("camera_restarts_total", "Lost or failed connections.", &["camera", "reason"])?,
            cache_bytes: gauge("cache_bytes", "Size of the rolling cache.", &["camera"])?,
            cache_items: gauge("cache_items", "Tracks and shots in the rolling cache.", &["camera", "kind"])?,
            questions: counter("questions_total", "Replies made.", &["status"])?,
            question_seconds: seconds("question_seconds", "From a request's arrival to its reply.", &["source"])?,
            broker_connected: level("broker_connected", "Whether the MQTT broker is connected.")?,
            mqtt_requests: count("mqtt_requests_total", "Requests received over MQTT.")?,
            mqtt_replies: count("mqtt_replies_total", "Replies that the broker has acknowledged.")?,
            mqtt_dropped: count("mqtt_dropped_total", "Messages that could not be given to the broker.")?,
            history_up: level("history_up", "Whether the history is being saved, or is turned off.")?,
            history_bytes: level("history_bytes", "Size of the history on disk.")?,
            history_seconds: gauge("history_seconds", "How far back the history reaches.", &["kind"])?,
            history_capped: level("history_capped", "Whether the cap on size is shortening the retention.")?,
            history_damaged: count("history_damaged_total", "Damaged history files set aside.")?,
            watches: level("watches", "Standing questions.")?,
            config_ok: level("config_ok", "Whether the config could be used, when it was last read.")?,
            device: gauge("device_info", "The device that runs the models.", &["device"])?,
            stage_seconds: seconds("stage_seconds", "Time in one stage of the work.", &["stage"])?,
        })
    }

    /// A camera that has left the config must not look as if it were down.
    pub fn drop_camera(&self, camera: &str) {
        let _ = (self.camera_up.remove_label_values(&[camera]), self.cache_bytes.remove_label_values(&[camera]));
        ["track", "shot"].into_iter().for_each(|kind| _ = self.cache_items.remove_label_values(&[camera, kind]));
    }

    /// Records the time until the returned value is dropped.
    pub fn time(&self, stage: &'static str) -> HistogramTimer {
        self.stage_seconds.with_label_values(&[stage]).start_timer()
    }

    /// How often each stage has run, and for how many seconds in all.
    pub fn stages(&self) -> BTreeMap<String, (u64, f64)> {
        let families = self.stage_seconds.collect();
        let total = |metric: &Metric| {
            let histogram = metric.get_histogram();
            (metric.get_label()[0].value().to_owned(), (histogram.get_sample_count(), histogram.get_sample_sum()))
        };
        families.iter().flat_map(|family| family.get_metric()).map(total).collect()
    }

    pub fn render(&self) -> String {
        TextEncoder::new().encode_to_string(&prometheus::gather()).expect("gathered metrics can be encoded")
    }
}
