// A function prints a float where it printed an integer.
include!("planted.rs");
#[inline(never)]
fn report(v: u32) {
    stir!(v; 1);
    #[cfg(NEW)]
    let v = v as f64 / 10.0;
    println!("{v}");
}
fn main() { report(get!(0)); report(get!(1)) }
