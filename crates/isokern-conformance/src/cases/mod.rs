//! The cases, one topic a file.

mod algebra;
mod arithmetic;
mod arrays;
mod atomics;
mod barriers;
mod buffers;
mod capabilities;
mod faults;
pub(crate) mod fields;
mod floats;
mod globals;
mod graphs;
mod images;
mod int_methods;
mod lanes;
mod language;
mod limits;
mod memory;
mod memory_order;
pub(crate) mod modules;
mod operations;
mod pitfalls;
mod pointers;
mod printing;
mod progress;
mod queues;
mod seeded;
mod shared_memory;
mod sizes;
mod sub_group_order;
mod sub_groups;

/// What a file of cases begins with.
mod prelude {
    pub use isokern::prelude::*;
    pub use isokern::{Capability, ErrorKind, Event, FaultKind, Queue, Result};

    pub use crate::cannot_run;
    pub use crate::expect::{assert_same, assert_same_floats, fault_of};
    pub use crate::lacking::has;
}

pub(crate) const TOPICS: &[&[crate::Case]] = &[
    // One a line.
    buffers::CASES,
    memory::copies::CASES,
    memory::marks::CASES,
    memory::parts::CASES,
    memory::pending::CASES,
    memory::raw::CASES,
    memory::regions::CASES,
    queues::CASES,
    lanes::CASES,
    arithmetic::CASES,
    atomics::CASES,
    memory_order::CASES,
    barriers::CASES,
    faults::CASES,
    globals::CASES,
    pointers::CASES,
    printing::CASES,
    progress::CASES,
    shared_memory::CASES,
    sizes::CASES,
    limits::CASES,
    capabilities::CASES,
    sub_groups::CASES,
    sub_group_order::CASES,
    int_methods::CASES,
    floats::CASES,
    algebra::CASES,
    images::CASES,
    language::arguments::CASES,
    language::control::CASES,
    language::data::CASES,
    language::generics::CASES,
    language::iterators::CASES,
    language::lookalikes::CASES,
    language::operators::CASES,
    language::pointers::CASES,
    language::references::CASES,
    language::refusals::CASES,
    language::text::CASES,
    arrays::expressions::CASES,
    arrays::views::CASES,
    arrays::reductions::CASES,
    arrays::products::CASES,
    arrays::scans::CASES,
    arrays::sorts::CASES,
    arrays::searches::CASES,
    arrays::mistakes::CASES,
    arrays::fft::CASES,
    arrays::sparse::CASES,
    arrays::solvers::CASES,
    arrays::stencils::CASES,
    fields::activity::CASES,
    fields::layouts::CASES,
    fields::lists::CASES,
    fields::copies::CASES,
    fields::mistakes::CASES,
    fields::scenes::CASES,
    fields::seeded::CASES,
    graphs::CASES,
    modules::CASES,
    pitfalls::CASES,
    seeded::CASES,
    operations::CASES,
];
