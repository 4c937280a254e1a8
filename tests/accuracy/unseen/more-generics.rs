// A generic function that had one instance now has six.
include!("planted.rs");
#[inline(never)]
fn encode<T: Into<u64>>(value: T) -> u32 {
    let v = (value.into() as u32).rotate_left(size_of::<T>() as u32) ^ std::any::type_name::<T>().len() as u32;
    stir!(v; 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30);
    get!(0)
}
fn main() {
    let v = encode(get!(0));
    #[cfg(NEW)]
    let v = encode(encode(encode(encode(encode(v as u8) as u16) as u64) > 7) as u8 as char);
    std::process::exit(v as i32)
}
