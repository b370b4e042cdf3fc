//! Operands that a function indexes as it likes, and that therefore must be in memory.

use std::cell::RefCell;
use std::sync::Arc;

use isokern_lang::Element;
use isokern_lang::recipe::Described;
use isokern_runtime::library::Untyped;
use isokern_runtime::{Queue, Result};

use super::{Kind, Tree};
use crate::Expr;
use crate::shape::Shape;

/// Gives a slice's memory from its source, just before the launch that reads it.
pub(crate) type Fetch = Arc<dyn Fn(&Queue, &Tree) -> Result<Untyped> + Send + Sync>;

thread_local! {
    /// While a launch's slices are being fetched, the trees that have been computed for them.
    static COMPUTED: RefCell<Option<Vec<(Tree, Untyped)>>> = const { RefCell::new(None) };
}

/// During `work`, which writes only temporaries, each tree is computed once. Otherwise the launches
/// could double with each level of an expression.
pub(crate) fn fetching<R>(work: impl FnOnce() -> R) -> R {
    struct Outermost;

    impl Drop for Outermost {
        fn drop(&mut self) {
            COMPUTED.take();
        }
    }

    let begin = |computed: &mut Option<_>| {
        computed.is_none().then(|| {
            *computed = Some(Vec::new());
            Outermost
        })
    };
    let _outermost = COMPUTED.with_borrow_mut(begin);
    work()
}

impl Tree {
    /// All its elements as one slice.
    pub(crate) fn slice<T: Element>(&self) -> Result<Self> {
        self.derived_slice::<T>(Arc::new(|queue, source| source.in_memory::<T>(queue)))
    }

    pub(crate) fn derived_slice<T: Element>(&self, fetch: Fetch) -> Result<Self> {
        Self::branch(Shape::new(), Kind::Slice(Described::of::<T>(), self.clone(), fetch))
    }

    /// Its elements are computed, unless they are in memory already.
    pub(crate) fn in_memory<T: Element>(&self, queue: &Queue) -> Result<Untyped> {
        let find = |computed: &Option<Vec<(Tree, Untyped)>>| {
            computed
                .iter()
                .flatten()
                .find(|it| it.0.address() == self.address())
                .map(|it| it.1.clone())
        };
        if let Some(memory) = self.memory().cloned().or_else(|| COMPUTED.with_borrow(find)) {
            return Ok(memory);
        }
        let memory = Expr::<T>::new(self.on(queue)).eval()?.tree()?.in_memory::<T>(queue)?;
        COMPUTED.with_borrow_mut(|computed| {
            computed.as_mut().map(|it| it.push((self.clone(), memory.clone())))
        });
        Ok(memory)
    }
}
