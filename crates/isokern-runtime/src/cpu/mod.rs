//! The host's cores and their vector units.

use std::sync::Arc;

use crate::driver::{Discovery, Driver};

pub(crate) fn discover() -> Discovery {
    Err("this build has no native back end".into())
}

type Level = (&'static str, Result<Arc<dyn Driver>, String>);

pub(crate) fn levels() -> Vec<Level> {
    Vec::new()
}
