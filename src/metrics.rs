//! Every Prometheus metric. Labels come from the config or from enums, so their sets are bounded.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use prometheus::core::Collector;
use prometheus::proto::Metric;
use prometheus::{
    HistogramTimer, HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, TextEncoder, register_histogram_vec,
    register_int_counter_vec, register_int_gauge, register_int_gauge_vec,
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
    pub device: IntGaugeVec,
    stage_seconds: HistogramVec,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| Metrics::register().expect("metric names are unique"));

impl Metrics {
    fn register() -> prometheus::Result<Self> {
        let name = |name: &str| format!("eyewitness_{name}");
        let counter = |short, help: &str, labels: &[&str]| register_int_counter_vec!(name(short), help, labels);
        let gauge = |short, help: &str, labels: &[&str]| register_int_gauge_vec!(name(short), help, labels);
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
            broker_connected: register_int_gauge!(name("broker_connected"), "Whether the MQTT broker is connected.")?,
            device: gauge("device_info", "The device that runs the models.", &["device"])?,
            stage_seconds: seconds("stage_seconds", "Time in one stage of the work.", &["stage"])?,
        })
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
