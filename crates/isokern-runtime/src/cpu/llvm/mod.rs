//! The LLVM that this process uses. It is chosen when `cpu` is opened, and loaded only when a
//! kernel is not in the cache.

mod api;
mod find;
mod inspect;

use std::sync::OnceLock;

pub(super) use api::{Llvm, Output};
use find::OLDEST;
use inspect::Library;

use crate::settings::{self, LlvmSetting};
use crate::{Error, ErrorKind, Result};

pub(super) struct Toolchain {
    setting: LlvmSetting,
    /// The first library that looks usable, or why there is none.
    expected: Result<Library, String>,
    /// The first that really loads.
    loaded: OnceLock<Result<(Library, Llvm), String>>,
}

impl Toolchain {
    pub fn get() -> &'static Self {
        static TOOLCHAIN: OnceLock<Toolchain> = OnceLock::new();
        TOOLCHAIN.get_or_init(|| {
            let setting = settings::llvm();
            Self { expected: search(&setting, Ok), setting, loaded: OnceLock::new() }
        })
    }

    pub fn library(&self) -> Result<&Library, &str> {
        match self.loaded.get() {
            Some(loaded) => loaded.as_ref().map(|(library, _)| library),
            None => self.expected.as_ref(),
        }
        .map_err(String::as_str)
    }

    /// Loads it once, and for good.
    pub fn load(&self) -> Result<&Llvm, &str> {
        self.expected.as_ref().map_err(String::as_str)?;
        let open = |library: Library| Llvm::open(&library.path).map(|llvm| (library, llvm));
        let loaded = self.loaded.get_or_init(|| search(&self.setting, open));
        loaded.as_ref().map(|(_, llvm)| llvm).map_err(String::as_str)
    }

    pub fn start(&self) -> Result<()> {
        _ = self.load();
        self.check_named()
    }

    /// A library that was asked for by name is not quietly done without.
    pub fn check_named(&self) -> Result<()> {
        match (&self.setting, self.library()) {
            (LlvmSetting::Path(_), Err(reason)) => {
                Err(Error::new(ErrorKind::InvalidSetting, reason))
            }
            _ => Ok(()),
        }
    }
}

/// What `accept` makes of the first library that it takes, or why each was rejected.
fn search<T>(
    setting: &LlvmSetting,
    accept: impl Fn(Library) -> Result<T, String>,
) -> Result<T, String> {
    let advice = format!("a shared LLVM library, version {OLDEST} or later");
    match setting {
        LlvmSetting::Search => {}
        LlvmSetting::Off => {
            return Err(format!("ISOKERN_LLVM is `off`; unset it, or name {advice}"));
        }
        LlvmSetting::Path(path) => {
            let refused = |reason| format!("ISOKERN_LLVM={path:?} is not {advice}: {reason}");
            return Library::inspect(find::named(path)).and_then(accept).map_err(refused);
        }
    }
    let mut reasons = String::new();
    for path in find::candidates() {
        match Library::inspect(path.clone()).and_then(&accept) {
            Ok(accepted) => return Ok(accepted),
            Err(reason) => reasons += &format!("{} was rejected ({reason}); ", path.display()),
        }
    }
    Err(format!(
        "{reasons}no usable LLVM is in the Rust toolchain {:?} or on the system's library path; \
         install {advice} (on Debian, `apt install libllvm19`), or name one in ISOKERN_LLVM",
        find::sysroot()
    ))
}
