//! Where a command goes on the timeline: at what time, and on which track.

use std::ops::Range;

use super::command::Profile;
use crate::timeline::new_track;

/// How far the host's clock is ahead of a device's.
///
/// A driver stamps a command as queued during the call that enqueues it, which bounds the offset
/// on both sides. Moving it only as far as each command demands makes it converge, and follows
/// drift. Unlike `clGetDeviceAndHostTimer`, this works on every version of OpenCL.
#[derive(Default)]
pub(super) struct Clock(Option<i128>);

impl Clock {
    pub(super) fn on_host(&mut self, profile: &Profile, enqueued: &Range<u64>) -> Range<u64> {
        let Profile { queued, run } = profile;
        // Some drivers leave this stamp at zero.
        let queued = if (1..=run.start).contains(queued) { *queued } else { run.start };
        let [least, most] =
            [enqueued.start, enqueued.end].map(|host| i128::from(host) - i128::from(queued));
        let offset = *self.0.insert(self.0.unwrap_or(least).min(most).max(least));
        let start = u64::try_from(i128::from(run.start) + offset).unwrap_or(enqueued.start);
        // Viewers draw no arrow to a command that begins at the very moment of its call.
        let start = start.max(enqueued.start + 1);
        start..start.saturating_add(run.end.saturating_sub(run.start))
    }
}

/// The tracks of one queue. Viewers want the spans on a track not to overlap.
#[derive(Default)]
pub(super) struct Tracks(Vec<Track>);

struct Track {
    number: u32,
    last: Range<u64>,
}

impl Tracks {
    /// The track for a span, and whether that is new.
    pub(super) fn place(&mut self, time: &mut Range<u64>, is_in_order: bool) -> (u32, bool) {
        // On an in-order queue, a slight overlap comes from correcting the clock.
        if let Some(Track { last, .. }) = self.0.first().filter(|_| is_in_order)
            && last.contains(&time.start)
            && last.end <= time.end
        {
            time.start = last.end;
        }
        if let Some(track) = self.0.iter_mut().find(|track| track.last.end <= time.start) {
            track.last = time.clone();
            return (track.number, false);
        }
        let number = new_track();
        self.0.push(Track { number, last: time.clone() });
        (number, true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_offset_converges_and_follows_drift() {
        let mut clock = Clock::default();
        let mut place =
            |queued, call| clock.on_host(&Profile { queued, run: queued + 5..queued + 25 }, &call);
        // The device's clock is 9000 ahead, and later 9100.
        assert_eq!(place(10_040, 1000..1050), 1005..1025);
        assert_eq!(place(11_001, 2000..2050), 2005..2025);
        assert_eq!(place(12_040, 3000..3050), 3044..3064);
        assert_eq!(place(13_101, 4000..4002), 4007..4027);
    }

    #[test]
    fn commands_that_ran_at_once_get_tracks_of_their_own() {
        let mut tracks = Tracks::default();
        let [first, second, third] =
            [0..10, 5..20, 10..15].map(|mut time| tracks.place(&mut time, false));
        assert!(first.1 && second.1 && first.0 != second.0);
        assert_eq!(third, (first.0, false));
    }
}
