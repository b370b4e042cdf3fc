//! The reference: GNU MPFR, loaded at run time. It is present wherever GCC is, which uses it.

use std::ffi::{c_int, c_long};
use std::sync::LazyLock;

use libloading::{Library, Symbol};

const PRECISION: c_long = 128;
const TO_NEAREST: c_int = 0;

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let names = ["libmpfr.so.6", "libmpfr.6.dylib", "/opt/homebrew/lib/libmpfr.6.dylib"];
    // SAFETY: loading MPFR runs nothing but its own initialisers.
    let found = names.iter().find_map(|name| unsafe { Library::new(name) }.ok());
    found.unwrap_or_else(|| panic!("these tests need MPFR 4 (Debian: libmpfr6); tried {names:?}"))
});

/// Room for an `mpfr_t`, which is three integers and a pointer to its digits.
#[repr(C)]
struct Number([u64; 4]);

type Init = unsafe extern "C" fn(*mut Number, c_long);
type Clear = unsafe extern "C" fn(*mut Number);
type Set = unsafe extern "C" fn(*mut Number, f64, c_int) -> c_int;
type Get = unsafe extern "C" fn(*const Number, c_int) -> f64;
type Scale = unsafe extern "C" fn(*mut Number, *const Number, c_long, c_int) -> c_int;
type Unary = unsafe extern "C" fn(*mut Number, *const Number, c_int) -> c_int;
type Binary = unsafe extern "C" fn(*mut Number, *const Number, *const Number, c_int) -> c_int;

/// # Safety
/// `T` must be the type of `mpfr_NAME`.
unsafe fn function<T: Copy>(name: &str) -> T {
    // SAFETY: the caller vouches for the type, and the library is never unloaded.
    let symbol: Symbol<T> = unsafe { LIBRARY.get(format!("mpfr_{name}\0").as_bytes()) }.unwrap();
    *symbol
}

#[derive(Clone, Copy)]
enum Operation {
    Unary(Unary),
    Binary(Binary),
}

/// One of MPFR's functions, with room for its operands.
pub struct Reference {
    operation: Operation,
    numbers: [Number; 3],
    set: Set,
    get: Get,
    subtract: Binary,
    scale: Scale,
}

impl Reference {
    /// # Safety
    /// `mpfr_NAME` must take a result, `arity` numbers and a rounding mode.
    pub unsafe fn new(name: &str, arity: usize) -> Self {
        let mut numbers = [const { Number([0; 4]) }; 3];
        // SAFETY: the fixed names have these types in `mpfr.h`; the caller vouches for the other.
        unsafe {
            numbers.iter_mut().for_each(|number| function::<Init>("init2")(number, PRECISION));
            let operation = match arity {
                1 => Operation::Unary(function(name)),
                _ => Operation::Binary(function(name)),
            };
            Self {
                operation,
                numbers,
                set: function("set_d"),
                get: function("get_d"),
                subtract: function("sub"),
                scale: function("mul_2si"),
            }
        }
    }

    /// The function's value at `(x, y)`, rounded to `f64`.
    pub fn evaluate(&mut self, x: f64, y: f64) -> f64 {
        let [result, first, second] = &mut self.numbers;
        // SAFETY: `new` initialised all three numbers.
        unsafe {
            (self.set)(first, x, TO_NEAREST);
            (self.set)(second, y, TO_NEAREST);
            match self.operation {
                Operation::Unary(apply) => apply(result, first, TO_NEAREST),
                Operation::Binary(apply) => apply(result, first, second, TO_NEAREST),
            };
            (self.get)(result, TO_NEAREST)
        }
    }

    /// How far `value` is from the last unrounded result, in units of `2^unit`.
    pub fn distance(&mut self, value: f64, unit: i32) -> f64 {
        let [result, first, second] = &mut self.numbers;
        // SAFETY: `new` initialised all three numbers.
        unsafe {
            (self.set)(first, value, TO_NEAREST);
            (self.subtract)(second, first, result, TO_NEAREST);
            (self.scale)(first, second, (-unit).into(), TO_NEAREST);
            (self.get)(first, TO_NEAREST).abs()
        }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: this is `mpfr_clear`'s type, and `new` initialised each number.
        self.numbers.iter_mut().for_each(|number| unsafe { function::<Clear>("clear")(number) });
    }
}
