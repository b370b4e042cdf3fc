//! Internal to isokern: from prepared IR to each target's code.

pub mod cpu;
pub mod opencl;
pub mod ptx;
pub mod spirv;

/// Changes with any edit to this crate. It is part of the key of cached code.
pub const FINGERPRINT: &str = env!("ISOKERN_FINGERPRINT");
