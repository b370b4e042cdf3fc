//! What the checker needs to know beyond one launch.

use std::cell::Cell;

use isokern_findings::Site;

/// An `argument` counts the kernel's own, and then the other allocations that it was given. With
/// the defaults, every buffer is written and no other launch exists.
pub trait Surroundings {
    /// A one for each bit of a buffer that has never been written, unless all have.
    fn unwritten(&self, _argument: usize) -> Option<&[Cell<u8>]> {
        None
    }

    /// Unwritten bits are about to be stored in a buffer. Says whether [`unwritten`](Self::unwritten)
    /// keeps track of them from now on, which it cannot where the host may write at any time.
    fn admit_unwritten(&self, _argument: usize, _store: &Site) -> bool {
        false
    }

    /// Whether work on other queues could use a buffer with nothing to order it.
    fn wants_footprint(&self, _argument: usize) -> bool {
        false
    }

    /// The one that holds an address, or did.
    fn raw_allocation(&self, _address: u64) -> Option<RawAllocation> {
        None
    }

    /// So many more items have started, and so many more accesses have been checked.
    fn progress(&self, _items: u64, _accesses: u64) {}
}

impl Surroundings for () {}

#[derive(Clone)]
pub struct RawAllocation {
    pub start: u64,
    /// For people: which it is.
    pub name: String,
    pub allocated: Site,
    pub freed: Option<Site>,
}
