// Encode each channel in its own type, where all were widened to one.
use std::hint::black_box;

#[inline(never)]
fn longest_run<T: PartialOrd + Copy>(samples: &[T], floor: T) -> (usize, usize) {
    let (mut best, mut start) = ((0, 0), 0);
    for (at, pair) in samples.windows(2).enumerate() {
        if pair[1] < pair[0] || pair[1] < floor {
            start = at + 1;
        } else if at + 2 - start > best.1 {
            best = (start, at + 2 - start);
        }
    }
    best
}

#[cfg(NEW)]
type Channels = (&'static [u8], &'static [i16], &'static [f32], &'static [i64]);
#[cfg(not(NEW))]
type Channels = (&'static [i64], &'static [i64], &'static [i64], &'static [i64]);

fn main() {
    let (light, sound, heat, time): Channels = black_box(Default::default());
    black_box(longest_run(light, black_box(Default::default())));
    black_box(longest_run(sound, black_box(Default::default())));
    black_box(longest_run(heat, black_box(Default::default())));
    black_box(longest_run(time, black_box(Default::default())));
}
