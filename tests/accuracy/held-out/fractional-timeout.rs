// Accept a timeout such as 0.5.
use std::hint::black_box;

#[inline(never)]
fn timeout_millis(text: &str) -> Option<u64> {
    #[cfg(NEW)]
    return text.parse::<f64>().ok().map(|seconds| (seconds * 1000.0) as u64);
    #[cfg(not(NEW))]
    return text.parse::<u64>().ok().map(|seconds| seconds * 1000);
}

fn main() {
    black_box(timeout_millis(black_box("30")));
}
