//! NVIDIA GPUs.

pub(crate) fn discover() -> crate::driver::Discovery {
    Err("this build has no CUDA back end".into())
}
