//! The functions that generated code may call by name.

/// What code may import, where the processor has no instruction for it.
pub fn helpers() -> [(&'static str, *const ()); 17] {
    macro_rules! helper {
        ($name:ident($($arg:ident),*) -> $ty:ident = $method:ident) => {{
            extern "C" fn $name($($arg: $ty),*) -> $ty {
                $ty::$method($($arg),*)
            }
            (stringify!($name), $name as *const ())
        }};
    }
    // LLVM may widen a division whose result is widened for a product's high half.
    macro_rules! division {
        ($name:ident($ty:ident) = $method:ident) => {{
            extern "C" fn $name(dividend: $ty, divisor: $ty) -> $ty {
                dividend.$method(divisor).unwrap_or(0)
            }
            (stringify!($name), $name as *const ())
        }};
    }
    [
        division!(__udivti3(u128) = checked_div),
        division!(__umodti3(u128) = checked_rem),
        division!(__divti3(i128) = checked_div),
        division!(__modti3(i128) = checked_rem),
        helper!(fmaf(a, b, c) -> f32 = mul_add),
        helper!(fma(a, b, c) -> f64 = mul_add),
        helper!(floorf(a) -> f32 = floor),
        helper!(floor(a) -> f64 = floor),
        helper!(ceilf(a) -> f32 = ceil),
        helper!(ceil(a) -> f64 = ceil),
        helper!(truncf(a) -> f32 = trunc),
        helper!(trunc(a) -> f64 = trunc),
        helper!(rintf(a) -> f32 = round_ties_even),
        helper!(rint(a) -> f64 = round_ties_even),
        ("memcpy", memcpy as *const ()),
        ("memmove", memmove as *const ()),
        ("memset", memset as *const ()),
    ]
}

// Only their addresses are taken.
unsafe extern "C" {
    fn memcpy(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8;
    fn memmove(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8;
    fn memset(to: *mut u8, byte: i32, bytes: usize) -> *mut u8;
}
