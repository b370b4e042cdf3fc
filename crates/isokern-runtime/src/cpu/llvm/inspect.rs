//! What can be learnt of an LLVM library without loading it.

use std::error::Error;
use std::fs::File;
use std::path::{Path, PathBuf};

use object::Endianness;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Sym, VersionTable};

use super::api::backend_name;
use super::find::{self, OLDEST};
use crate::compile::library_identity;
use crate::cpu::{loader, processor};

/// A function that is new in the oldest LLVM that we accept.
const NEW_SYMBOL: &str = "LLVMPointerTypeInContext";

pub(in crate::cpu) struct Library {
    pub path: PathBuf,
    pub version: Option<u32>,
    pub identity: String,
}

impl Library {
    pub(super) fn inspect(path: PathBuf) -> Result<Self, String> {
        let steps = || {
            let path = path.canonicalize()?;
            if !path.is_file() {
                return Err("it is not a file".into());
            }
            // Elsewhere, loading it is what shows whether it will do.
            if !cfg!(target_vendor = "apple") {
                check_exports(&path)?;
            }
            Ok(Self { version: find::version(&path), identity: library_identity(&path)?, path })
        };
        steps().map_err(|reason: Box<dyn Error>| reason.to_string())
    }
}

/// Touches only the few pages that a loader would need to find the symbols.
fn check_exports(path: &Path) -> Result<(), Box<dyn Error>> {
    let host = processor::ARCHITECTURE.ok_or("isokern has no code generator for this processor")?;
    // SAFETY: a library is replaced rather than changed, since the loader maps it too.
    let data = &*unsafe { memmap2::Mmap::map(&File::open(path)?) }?;
    let header = FileHeader64::<Endianness>::parse(data).ok();
    let is_library = |header: &&FileHeader64<_>| {
        let little = Endianness::Little;
        (header.e_type(little), header.e_machine(little)) == (elf::ET_DYN, loader::machine(host))
    };
    let foreign = || format!("it is not a shared library for {}", std::env::consts::ARCH);
    let header = header.filter(is_library).ok_or_else(foreign)?;
    let endian = header.endian()?;
    let sections = header.sections(endian, data)?;
    let symbols = sections.symbols(endian, data, elf::SHT_DYNSYM)?;
    let table = sections.gnu_hash(endian, data)?;
    let exports = |name: &str| {
        let (name, any) = (name.as_bytes(), VersionTable::default());
        match &table {
            Some((table, _)) => {
                table.find(endian, name, elf::gnu_hash(name), None, &symbols, &any).is_some()
            }
            None => symbols.iter().any(|symbol| symbol.name(endian, symbols.strings()) == Ok(name)),
        }
    };
    let backend = format!("LLVMInitialize{}Target", backend_name(host));
    match ["LLVMContextCreate", &backend, NEW_SYMBOL].into_iter().find(|n| !exports(n)) {
        Some(NEW_SYMBOL) => Err(format!("it is older than LLVM {OLDEST}").into()),
        Some(name) => Err(format!("it lacks {name}").into()),
        None => Ok(()),
    }
}
