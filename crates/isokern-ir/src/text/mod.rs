//! The text form of a module: `Display` writes it and [`parse`] reads it.
//!
//! ```
//! let text = r#"
//! message #0 out_of_bounds "index " {u64} " is past " {u64}
//! location #1 "sum.rs" 3 9
//! kernel "sum" @sum ("out", read_only "values", "len") group 1 1 1
//!
//! func @sum "sum" (%out: ptr, %values: ptr, %len: i64) {
//!   %total: f32 = loop 'each (%i: i64 = 0i64, %sum: f32 = 0.0f32) {
//!     %done: bool = eq %i, 8i64
//!     if %done {
//!       break 'each %sum
//!     }
//!     %inside: bool = ult %i, %len
//!     check #0 %inside, %i, %len at #1    // a location is optional
//!     %bytes: i64 = mul %i, 4i64
//!     %at: ptr = offset %values, %bytes
//!     %value: f32 = load %at
//!     %more: f32 = fadd %sum, %value
//!     %next: i64 = add %i, 1i64
//!     continue 'each %next, %more
//!   }
//!   store %out, %total
//!   return
//! }
//! "#;
//! let module = isokern_ir::parse(text)?;
//! isokern_ir::verify(&module)?;
//! assert_eq!(isokern_ir::parse(&module.to_string())?.to_string(), module.to_string());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - An instruction takes one line: results, operation, arguments, location. Operations are named
//!   in lower case, as in `udiv`, `zero_extend`, `local_id.x`, `private 64 align 4`, `data #0`,
//!   `volatile_load`, `atomic add relaxed device`, `fence acquire group`, `call @f` and `block 'b`.
//! - A constant is written where it is used: `true`, `null`, `-1i32`, `0xffi8`, `2.5f32`, or a
//!   float's bits as `0x7fc00000_f32`.
//! - A `yield` without arguments and an empty `else` may be left out.
//! - `data #0 align 4 "00ff"` gives bytes in hexadecimal. A message begins with `print` or a kind of
//!   fault, and a value in it may have a format: `{f32 lower_exp fill "*" left width 9 precision 2}`.
//! - `global #0 "count" 8 align 4 "01"` gives a name, a size and the first bytes, and may end with
//!   `constant`. The instruction is `global #0`, or `global #0 writable`.
//! - A conversion of C's is a piece of a message too: `printf "%-8.3f"`.
//! - After its group size a kernel may have `fast_math`, `needs_progress`, `indirect` and `cxx`, in
//!   that order. A function may have `track_caller` after its name, and `-> (i32, f32)` for results.
//! - Fields use `field read axes 2 bytes 4` and `touch names #0`, and `internal` after the scope of
//!   an atomic.
//! - Strings are quoted and escaped as in Rust.
//!
//! Printing renumbers values and labels, so a module comes back with the same text and meaning but
//! not always with the same indices.

mod lex;
mod names;
mod parse;
mod parse_function;
mod print;

pub use lex::ParseError;
pub use parse::parse;
pub(crate) use print::describe;
