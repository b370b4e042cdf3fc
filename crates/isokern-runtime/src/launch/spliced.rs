//! The kernels that one library kernel becomes, with each recipe that is spliced into it.

use std::any::TypeId;
use std::sync::{Arc, Mutex};

use isokern_lang::__private::Recipe;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Kernel, LazyKernel, build_kernel};
use crate::sync::{OnceMap, lock};
use crate::{Result, process};

type Instances = OnceMap<TypeId, Arc<Kernel>>;

pub(super) struct Variants(Mutex<FxHashMap<Recipe, Arc<Instances>>>);

impl Variants {
    pub const fn new() -> Self {
        Self(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }
}

impl LazyKernel {
    /// Like [`get`](Self::get), for an instance and a recipe.
    pub(crate) fn spliced(
        &self,
        instance: TypeId,
        recipe: &Recipe,
        build: &dyn Fn() -> Result<Kernel>,
    ) -> Result<Arc<Kernel>> {
        process::refuse_if_forked()?;
        let mut variants = lock(&self.1.0);
        let instances = match variants.get(recipe) {
            Some(instances) => instances.clone(),
            None => variants.entry(recipe.clone()).or_insert(Arc::new(OnceMap::new())).clone(),
        };
        drop(variants);
        instances.get_or_make(instance, || build_kernel(build).map(Arc::new)).cloned()
    }
}
