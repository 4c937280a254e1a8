// A static table gets more entries.
include!("planted.rs");
const ENTRIES: usize = if cfg!(NEW) { 2048 } else { 256 };
static PALETTE: [u16; ENTRIES] = { let mut all = [7; ENTRIES]; all[3] = 1; all };
fn main() {
    let v = std::hint::black_box(&PALETTE)[get!(0) as usize % ENTRIES] as u32;
    stir!(v; 1);
}
