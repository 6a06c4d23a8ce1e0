//! A recording's own clock, which starts at its first frame and never goes back, whatever its timestamps do.

use std::time::Duration;

const USUAL_FRAME: Duration = Duration::from_millis(40);

#[derive(Default)]
pub struct Timeline {
    /// A timestamp, and its place.
    anchor: Option<(Duration, Duration)>,
    /// When the last frame began and when it ended.
    last: Option<(Duration, Duration)>,
}

impl Timeline {
    pub fn has_begun(&self) -> bool {
        self.last.is_some()
    }

    pub fn place(&mut self, sample: &gst::Sample) -> Duration {
        let buffer = sample.buffer();
        self.place_stamp(
            buffer.and_then(|it| it.pts()).map(Into::into),
            buffer.and_then(|it| it.duration()).map(Into::into),
        )
    }

    /// A frame whose timestamp is missing, or goes backwards, follows straight on from the last.
    fn place_stamp(&mut self, stamp: Option<Duration>, length: Option<Duration>) -> Duration {
        let stamped = stamp.zip(self.anchor).map(|(stamp, (anchor, place))| (place + stamp).saturating_sub(anchor));
        let place = match self.last {
            Some((began, ended)) => stamped.filter(|&place| place > began).unwrap_or(ended),
            None => Duration::ZERO,
        };
        // Frames that are a little out of order catch up by themselves. Two recordings joined end to end never would.
        let is_far_behind = |(stamp, (anchor, anchored))| anchored + stamp + Duration::from_secs(1) < anchor + place;
        if stamp.zip(self.anchor).is_none_or(is_far_behind) {
            self.anchor = stamp.map(|stamp| (stamp, place)).or(self.anchor);
        }
        self.last = Some((place, place + length.filter(|length| !length.is_zero()).unwrap_or(USUAL_FRAME)));
        place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_that_start_late_repeat_go_missing_or_reset_keep_their_order_and_pace() {
        let mut timeline = Timeline::default();
        let stamps = [Some(9000), Some(9100), Some(9100), None, Some(9500), Some(0), Some(300)];
        let millis = Duration::from_millis;
        let places = stamps.map(|stamp| timeline.place_stamp(stamp.map(millis), Some(millis(100))));
        assert_eq!(places, [0, 100, 200, 300, 500, 600, 900].map(millis));
    }
}
