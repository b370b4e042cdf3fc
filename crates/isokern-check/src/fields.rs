//! The cells of sparse fields: their names in findings, and the races that memory cannot show.

use isokern_findings::{Code, Finding};
use isokern_ir::MessageId;
use isokern_ir::field::{MAX_AXES, Role};
use rustc_hash::FxHashMap;

use crate::group::Group;
use crate::lanes::Active;
use crate::launch::Launch;
use crate::order::Distance;
use crate::program::{Action, Reg};
use crate::race::{Kind, Observer, Packing, Race, Shadow, Stamp};
use crate::watch::LastOf;

/// Each cell has a word of this size in the shadow, as a shift.
const WORD_SHIFT: u32 = 3;
/// Any further ones are not watched.
const MOST_CELLS: u64 = 1 << 28;

/// The message that names a cell, and its coordinates.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cell(MessageId, [u64; MAX_AXES]);

/// What a launch's items have done to cells.
pub(crate) struct Cells {
    numbers: FxHashMap<Cell, u64>,
    shadow: Shadow,
}

impl Default for Cells {
    fn default() -> Self {
        Self { numbers: FxHashMap::default(), shadow: Shadow::new(MOST_CELLS << WORD_SHIFT) }
    }
}

/// By step and then by lane, the last cell whose value was reached, with its allocation and offset.
#[derive(Default)]
pub(crate) struct Names(FxHashMap<usize, LastOf<([u64; 2], Cell)>>);

impl Names {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The cell in which an item has just accessed this byte.
    pub fn of(&self, launch: &Launch<'_>, lane: usize, [within, byte]: [u64; 2]) -> Option<String> {
        let reached = self.0.values().filter_map(|lanes| lanes.get(lane));
        let before = reached.filter(|&([allocation, at], _)| allocation == within && at <= byte);
        before.max_by_key(|([_, at], _)| *at).map(|(_, cell)| launch.name_of(cell))
    }
}

impl Group {
    pub fn touch(&mut self, launch: &mut Launch<'_>, at: usize, active: &Active) {
        let (program, Some(checker)) = (launch.program, &mut launch.checker) else { return };
        let step = &program.steps[at];
        let Action::Touch(role, message) = step.action else { return };
        let get = |reg: Reg, lane| self.registers.values[reg].get(lane);
        let cell = |regs: &[Reg], lane| {
            Cell(message, std::array::from_fn(|axis| regs.get(axis).map_or(0, |&it| get(it, lane))))
        };
        let kind = match role {
            Role::Names => {
                let (lanes, args) = (self.watch.names.0.entry(at).or_default(), &step.args);
                return active.for_each(|lane| {
                    lanes.set(
                        lane,
                        ([0, 1].map(|half| get(args[half], lane)), cell(&args[2..], lane)),
                    );
                });
            }
            Role::ReadsInactive | Role::Uses => Kind::READ,
            // Many items may do either at once.
            Role::Writes | Role::Deactivates => Kind::new(true, Distance::Device),
        };
        let (packing, clocks, mut found) = (checker.packing, &self.watch.clocks, Vec::new());
        let stamp = packing.stamp(kind, step.access, clocks.group(), clocks.now());
        let Cells { numbers, shadow } = &mut checker.cells;
        active.for_each(|lane| {
            let (cell, next, races) =
                (cell(&step.args, lane), numbers.len() as u64, &mut Vec::new());
            let number = *numbers.entry(cell).or_insert(next);
            let observer = &mut Observer { packing, habits: &program.habits, clocks, races };
            if number < MOST_CELLS {
                shadow.record(
                    observer,
                    packing.in_lane(stamp, lane),
                    number << WORD_SHIFT,
                    WORD_SHIFT,
                );
            }
            found.extend(races.drain(..).map(|race| (race, cell)));
        });
        if checker.racy.is_some() || clocks.now() > packing.last_time() {
            return;
        }
        for (race, cell) in found {
            let steps = [race.earlier, race.later].map(|it| packing.access(it) as usize);
            launch.find(Code::DataRace, steps, 1, |it| it.explain_cell_race(packing, &race, cell));
        }
    }
}

impl Launch<'_> {
    fn name_of(&self, Cell(message, coordinates): Cell) -> String {
        let message = &self.program.messages[message.0 as usize];
        message.render(&coordinates[..message.value_types().count()])
    }

    fn explain_cell_race(&self, packing: Packing, race: &Race, cell: Cell) -> Finding {
        let step = |stamp: Stamp| self.program.step_of(packing, stamp);
        let deed = |stamp| match self.program.steps[step(stamp)].action {
            Action::Touch(Role::ReadsInactive, _) => "reads it while it is inactive",
            Action::Touch(Role::Writes, _) => "writes it",
            Action::Touch(Role::Deactivates, _) => "deactivates it",
            _ => "uses it, or a cell inside it",
        };
        let stamps = [race.later, race.earlier];
        let what = match stamps.map(deed).contains(&"deactivates it") {
            true => "one item deactivates and another uses",
            false => "one item writes and another reads",
        };
        let what = format!("{what} {}, with nothing to order them", self.name_of(cell));
        let sites = stamps.map(|it| self.site(step(it), packing.moment(it).item, deed(it)));
        let mut finding = self.finding(Code::DataRace, &what, sites.into());
        finding.help = Some("put the two in separate launches".into());
        finding
    }
}
