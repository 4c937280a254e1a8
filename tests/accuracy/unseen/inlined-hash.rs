// mix is now inlined into twelve functions.
include!("planted.rs");
#[cfg_attr(NEW, inline(always))]
#[cfg_attr(not(NEW), inline(never))]
fn mix(v: u32) -> u32 { stir!(v; 1 2 3 4 5 6 7 8 9 10 11 12); get!(0) }
macro_rules! rounds { ($($name:ident $n:literal)*) => {
    $(#[inline(never)] fn $name(v: u32) -> u32 { mix(v ^ $n).wrapping_mul($n) })*
    fn main() { let mut v = get!(0); $(v = $name(v);)* std::process::exit(v as i32) }
} }
rounds!(r1 11 r2 12 r3 13 r4 14 r5 15 r6 17 r7 18 r8 19 r9 20 r10 21 r11 22 r12 23);
