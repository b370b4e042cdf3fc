//! Finds what each name of each unit stands for.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::llvm::{Definition, Linkage, Unit, Variable};
use crate::{Result, Source, demangle};

/// A function or a variable, by the unit that defines it, or else by one that declares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol<'a> {
    pub unit: usize,
    pub name: &'a str,
}

pub struct Linked<'a> {
    pub units: Vec<Unit<'a>>,
    exported: FxHashMap<&'a str, (Linkage, usize)>,
    pointed_to: OnceCell<BTreeSet<Symbol<'a>>>,
}

impl<'a> Linked<'a> {
    pub fn new(sources: &'a [Source]) -> Result<Self> {
        let units: Vec<_> = sources.iter().map(Unit::new).collect();
        let mut exported = FxHashMap::default();
        for (index, unit) in units.iter().enumerate() {
            let functions = unit.functions.iter().map(|(name, it)| (*name, it.linkage));
            let variables = unit.variables.iter().map(|(name, it)| (*name, it.linkage));
            for (name, linkage) in functions.chain(variables) {
                let known = exported.entry(name).or_insert((Linkage::Internal, index));
                if linkage == Linkage::Strong && known.0 == Linkage::Strong && !is_clangs(name) {
                    Err(format!("device code defines `{}` in two files", demangle(name)))?;
                } else if linkage > known.0 {
                    *known = (linkage, index);
                }
            }
        }
        Ok(Self { units, exported, pointed_to: OnceCell::new() })
    }

    pub fn resolve(&self, unit: usize, name: &'a str) -> Symbol<'a> {
        let name = self.units[unit].renamed(name).unwrap_or(name);
        let own = Symbol { unit, name };
        let exported = self.exported.get(name).filter(|(linkage, _)| *linkage != Linkage::Internal);
        exported.filter(|_| !self.is_internal(own)).map_or(own, |&(_, unit)| Symbol { unit, name })
    }

    fn is_internal(&self, symbol: Symbol<'a>) -> bool {
        let linkage = self.function(symbol).map(|function| function.linkage);
        linkage.or(self.variable(symbol).map(|variable| variable.linkage))
            == Some(Linkage::Internal)
    }

    /// A name that no other symbol has.
    pub fn unique_name(&self, symbol: Symbol<'a>) -> String {
        match symbol.unit > 0 && self.is_internal(symbol) {
            true => format!("{} {}", symbol.name, symbol.unit),
            false => symbol.name.into(),
        }
    }

    pub fn function(&self, symbol: Symbol<'a>) -> Option<&Definition<'a>> {
        self.units[symbol.unit].functions.get(symbol.name)
    }

    pub fn variable(&self, symbol: Symbol<'a>) -> Option<&Variable<'a>> {
        self.units[symbol.unit].variables.get(symbol.name)
    }

    /// Every function and variable, each once.
    pub fn symbols(&self) -> BTreeSet<Symbol<'a>> {
        self.resolved(|unit| unit.functions.keys().chain(unit.variables.keys()).copied().collect())
    }

    /// Those whose addresses are taken anywhere.
    pub fn pointed_to(&self) -> &BTreeSet<Symbol<'a>> {
        self.pointed_to
            .get_or_init(|| self.resolved(|unit| unit.addresses_taken().into_iter().collect()))
    }

    fn resolved(&self, names: impl Fn(&Unit<'a>) -> Vec<&'a str>) -> BTreeSet<Symbol<'a>> {
        let of = |(index, unit)| names(unit).into_iter().map(move |name| self.resolve(index, name));
        self.units.iter().enumerate().flat_map(of).filter(|it| !is_clangs(it.name)).collect()
    }

    /// What stands for a function's address. It is even, as pointers to members need.
    pub fn function_number(&self, symbol: Symbol<'a>) -> u64 {
        let hash = blake3::hash(self.unique_name(symbol).as_bytes());
        let bits = hash.as_bytes()[..5].iter().fold(1, |bits, &byte| bits << 8 | u64::from(byte));
        bits << 4
    }
}

pub fn is_clangs(name: &str) -> bool {
    ["llvm.", "__hip_cuid", "__oclc_", "__clang_gpu_"].iter().any(|start| name.starts_with(start))
}
