// What the Rust cases share. Accesses to REG are volatile, so that no optimiser removes planted code.
static mut REG: [u32; 16] = [0; 16];
macro_rules! get { ($n:expr) => { unsafe { (&raw const REG[$n % 16]).read_volatile() } } }
macro_rules! stir { ($v:expr; $($n:literal)*) => { $(
    let next = get!($n + 5).wrapping_mul($v ^ $n);
    unsafe { (&raw mut REG[$n % 16]).write_volatile(next) };
)* } }
