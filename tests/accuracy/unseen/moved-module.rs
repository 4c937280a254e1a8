// A module is renamed, and only one of its functions really changes.
include!("planted.rs");
macro_rules! module { ($module:ident: $($name:ident $n:literal)*) => {
    mod $module {
        use super::REG;
        $(#[inline(never)] pub fn $name(v: u32) -> u32 { stir!(v ^ $n; 1 2 3); get!($n) })*
        #[inline(never)]
        pub fn handshake(v: u32) -> u32 {
            stir!(v; 7);
            #[cfg(NEW)]
            { stir!(v; 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32); }
            get!(1)
        }
    }
    fn main() { let mut v = $module::handshake(get!(0)); $(v = $module::$name(v);)* std::process::exit(v as i32) }
} }
#[cfg(NEW)]
module!(transport: open 1 close 2 send 3 receive 4 poll 5 bind 6 listen 7 accept 8 peek 9 flush 10 reset 11 ping 12);
#[cfg(not(NEW))]
module!(net: open 1 close 2 send 3 receive 4 poll 5 bind 6 listen 7 accept 8 peek 9 flush 10 reset 11 ping 12);
