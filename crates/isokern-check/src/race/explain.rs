//! Says why nothing orders two accesses, and what would.

use isokern_findings::{Code, Finding, Site};

use super::{Kind, Packing, Race, Stamp};
use crate::launch::Launch;
use crate::order::Distance;

const ONE_ITEM_A_CELL: &str =
    "give each item a cell of its own, or use the field's `add` or `atomic`";

impl Launch<'_> {
    /// `offset` counts from the start of the later access's allocation. `cell` names what lies there,
    /// if that is a field's.
    pub fn explain_race(
        &self,
        packing: Packing,
        race: &Race,
        allocation: u64,
        offset: i64,
        cell: Option<String>,
    ) -> Finding {
        let &Race { earlier, later, .. } = race;
        let site = |stamp: Stamp| -> Site {
            let step = self.program.step_of(packing, stamp);
            let deed =
                deed(stamp.kind(), self.program.steps[step].bytes(), self.program.habits.cxx);
            self.site(step, packing.moment(stamp).item, &deed)
        };
        let place = self.place(allocation, offset);
        let sites = vec![site(later), site(earlier)];
        // The load and the store of a `+=` are two steps in one place.
        let is_one_place = sites[0].stack == sites[1].stack;
        let what = match (earlier.kind().writes(), later.kind().writes()) {
            (true, true) => "two items write",
            _ if is_one_place => "two items update",
            _ => "one item writes and another reads",
        };
        let is_cell = cell.is_some();
        let target = cell.unwrap_or_else(|| format!("the same bytes of {}", place.allocation));
        let what = format!("{what} {target}, with nothing to order them");
        let mut finding = self.finding(Code::DataRace, &what, sites);
        let distance = packing.distance(earlier, later);
        let (notes, help) = self.reasons([earlier.kind(), later.kind()], distance, is_one_place);
        (finding.notes, finding.help) = (notes, Some(help));
        match is_cell {
            // Where a cell is stored means nothing to the user.
            true if is_one_place => finding.help = Some(ONE_ITEM_A_CELL.into()),
            true => {}
            false => finding.place = Some(place),
        }
        finding
    }

    fn reasons(
        &self,
        kinds: [Kind; 2],
        distance: Distance,
        is_one_place: bool,
    ) -> (Vec<String>, String) {
        let habits = &self.program.habits;
        let words = if habits.cxx { &CXX } else { &RUST };
        let scope_name = |reach| words.scope(reach);
        let scope = scope_name(distance);
        if kinds.iter().all(|kind| kind.is_atomic()) {
            let narrow = scope_name(kinds[0].scope().min(kinds[1].scope()));
            let note = format!("both are atomic, but `{narrow}` does not include both items");
            return (vec![note], format!("give both `{scope}` or a wider one"));
        }
        let (apart, order) = match distance {
            Distance::Device => (
                "the items are in different groups, which no barrier orders",
                "put the two in separate launches",
            ),
            Distance::Group => {
                ("the items are in one group, with no barrier between the two", words.group_barrier)
            }
            Distance::SubGroup | Distance::Item => (
                "the items are in one sub-group, which does not run in lockstep, with no barrier \
                 between the two",
                words.any_barrier,
            ),
        };
        let mut notes = vec![apart.to_owned()];
        if kinds.iter().any(|kind| kind.is_atomic()) {
            notes.push("only one of them is atomic".into());
        }
        if habits.atomics {
            notes.push(match (habits.releases, habits.acquires) {
                (false, false) => "the kernel's atomics are relaxed, and order nothing else".into(),
                (true, false) => "the kernel releases, but never acquires".into(),
                (false, true) => "the kernel acquires, but never releases".into(),
                _ if habits.narrowest_ordering < distance => format!(
                    "no release and acquire order the two; the kernel uses `{}`, which does not include \
                     both items",
                    scope_name(habits.narrowest_ordering)
                ),
                _ => "the later item made no acquire that saw a release which follows the earlier \
                      access"
                    .into(),
            });
        }
        let help = match is_one_place && !habits.atomics {
            true => format!("give each item an element of its own, or {}", words.atomic),
            false => format!(
                "{order}, or make both atomic,\nor release after the first and acquire before the \
                 second, with `{scope}` or a wider one"
            ),
        };
        (notes, help)
    }
}

/// What an item does, to follow its name.
pub(super) fn deed(kind: Kind, bytes: u64, cxx: bool) -> String {
    let words = if cxx { &CXX } else { &RUST };
    let verb = if kind.writes() { "writes" } else { "reads" };
    let size = crate::describe::bytes(bytes);
    match kind.scope() {
        Distance::Item => format!("{verb} {size}"),
        Distance::Device => format!("{verb} {size} atomically"),
        scope => format!("{verb} {size} atomically, with `{}`", words.scope(scope)),
    }
}

/// What differs between the languages.
struct Words {
    scopes: [&'static str; 3],
    group_barrier: &'static str,
    any_barrier: &'static str,
    atomic: &'static str,
}

const RUST: Words = Words {
    scopes: ["Scope::SubGroup", "Scope::Group", "Scope::Device"],
    group_barrier: "put a `barrier()` between the two",
    any_barrier: "put a `barrier()` or a sub-group's barrier between the two",
    atomic: "make the element an `Atomic`",
};

const CXX: Words = Words {
    scopes: ["thread_scope_thread", "thread_scope_block", "thread_scope_device"],
    group_barrier: "put a `__syncthreads()` between the two",
    any_barrier: "put a `__syncthreads()` or a `__syncwarp()` between the two",
    atomic: "use an atomic function such as `atomicAdd`",
};

impl Words {
    fn scope(&self, reach: Distance) -> &'static str {
        self.scopes[(reach as usize).saturating_sub(1)]
    }
}
