//! Kernels round to nearest and keep subnormals, whatever mode their thread was left in.
//!
//! A C or C++ host that is linked with `-ffast-math` flushes subnormals in all its threads.

/// The standard mode, until it drops.
pub(crate) struct StandardFloats {
    earlier: mode::Mode,
}

impl StandardFloats {
    pub fn enter() -> Self {
        let this = Self { earlier: mode::get() };
        this.change_to(mode::STANDARD);
        this
    }

    fn change_to(&self, mode: mode::Mode) {
        if !mode::is_standard(self.earlier) {
            // SAFETY: the mode is the one that Rust assumes, or the one that the thread came with.
            unsafe { mode::set(mode) };
        }
    }
}

impl Drop for StandardFloats {
    fn drop(&mut self) {
        self.change_to(self.earlier);
    }
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod mode {
    pub type Mode = u32;
    pub const STANDARD: Mode = 0x1f80;

    /// The low bits only record exceptions.
    pub fn is_standard(mode: Mode) -> bool {
        mode & !0x3f == STANDARD
    }

    pub fn get() -> Mode {
        let mut mode = 0;
        // SAFETY: the instruction only writes the variable.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack)) };
        mode
    }

    pub unsafe fn set(mode: Mode) {
        // SAFETY: the caller answers for the mode.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mode, options(nostack)) };
    }
}

/// FPCR, which also chooses the format of halves.
#[cfg(target_arch = "aarch64")]
mod mode {
    pub type Mode = u64;
    pub const STANDARD: Mode = 0;

    pub fn is_standard(mode: Mode) -> bool {
        mode == STANDARD
    }

    pub fn get() -> Mode {
        let mode;
        // SAFETY: the instruction only writes the variable.
        unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) mode, options(nostack)) };
        mode
    }

    pub unsafe fn set(mode: Mode) {
        // SAFETY: the caller answers for the mode.
        unsafe { std::arch::asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
    }
}

/// Elsewhere the thread's mode is left as it is.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod mode {
    pub type Mode = u32;
    pub const STANDARD: Mode = 0;

    pub fn is_standard(_: Mode) -> bool {
        true
    }

    pub fn get() -> Mode {
        STANDARD
    }

    pub unsafe fn set(_: Mode) {}
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
#[test]
fn the_standard_mode_holds_for_a_while_and_then_the_threads_own() {
    use std::hint::black_box;

    let flushing = mode::STANDARD | if cfg!(target_arch = "x86_64") { 0x8040 } else { 1 << 24 };
    let flushes = || black_box(black_box(f32::MIN_POSITIVE) / 2.0).to_bits() == 0;
    drop(StandardFloats { earlier: flushing });
    let standard = StandardFloats::enter();
    let within = flushes();
    drop(standard);
    let after = flushes();
    // The test's thread may be used again.
    std::mem::forget(StandardFloats::enter());
    assert_eq!([within, after], [false, true]);
}
