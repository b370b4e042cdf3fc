//! Moving elements between parts: by the devices' own copies, or by one message for each rank.

use std::collections::BTreeMap;

use isokern_lang::recipe::Described;
use isokern_runtime::library::{Untyped, repeatable};
use isokern_runtime::{Queue, Result};

use super::link::{Purpose, envelope};
use super::{Column, Local, Piece, Region, Team};
use crate::assign;
use crate::tree::Tree;

/// All ranks ask for the same moves, in the same order.
pub(crate) struct Exchange<'a> {
    team: &'a Team,
    sends: BTreeMap<usize, Vec<Local<Untyped>>>,
    receives: BTreeMap<usize, Vec<Local<Untyped>>>,
    has_sent: bool,
}

impl<'a> Exchange<'a> {
    pub fn new(team: &'a Team) -> Self {
        Self { team, sends: BTreeMap::new(), receives: BTreeMap::new(), has_sent: false }
    }

    /// Each end is asked for only if its part is this process's.
    pub fn carry(
        &mut self,
        [from, to]: [usize; 2],
        source: impl FnOnce() -> Local<Untyped>,
        target: impl FnOnce() -> Local<Untyped>,
    ) -> Result<()> {
        match [from, to].map(|part| self.team.owns(part)) {
            [true, true] => {
                let queue =
                    if from == to { self.team.queue_of(to) } else { self.team.carrier_of(to) };
                return self.team.copy(queue, source(), (to, target()));
            }
            [true, false] => self.sends.entry(to).or_default().push(source()),
            [false, true] => self.receives.entry(from).or_default().push(target()),
            [false, false] => {}
        }
        Ok(())
    }

    /// How many moves end here and have yet to arrive.
    pub fn awaited(&self) -> usize {
        self.receives.values().map(Vec::len).sum()
    }

    /// A piece's elements of a column of this shape, if the piece is this process's. They are the
    /// column's own memory if they can be, unless `copies` is set.
    pub fn fetch(
        &mut self,
        (ty, column, shape): (Described, &Column, &[usize]),
        &Piece { part, ref region }: &Piece,
        copies: bool,
    ) -> Result<Option<Local<Tree>>> {
        let (team, is_own) = (self.team, self.team.owns(part));
        let owners = match &column.bounds {
            _ if region.len() == 0 => 0..0,
            Some(bounds) if is_own => {
                let positions = region.positions(shape);
                bounds.owner(positions.start)..bounds.owner(positions.end - 1) + 1
            }
            Some(_) => team.own(),
            None => part..part + usize::from(is_own),
        };
        let blocks = owners.flat_map(|owner| {
            let blocks = Region::covering(shape, column.held(owner)).into_iter();
            blocks.filter_map(move |block| Some((owner, region.common(&block)?, block)))
        });
        let blocks = Vec::from_iter(blocks);
        let view = |owner: usize, common: &Region, block: &Region| {
            let memory = column.memory_at(owner, block.positions(shape))?;
            common.within(block).of(&Tree::column(
                block.shape(),
                Some(team.queue_of(owner)),
                ty,
                memory,
            ))
        };
        if let [(owner, (common, _), block)] = &blocks[..]
            && *owner == part
            && !copies
        {
            return Ok(Some(view(part, common, block)));
        }
        let allocate =
            |part, len| Untyped::allocate(team.queue_of(part), len, column.size, column.align);
        let whole = is_own.then(|| allocate(part, region.len()));
        for (owner, (common, before), block) in blocks {
            let packed = || {
                let view = view(owner, &common, &block)?;
                let Some(memory) = view.memory() else {
                    let packed = allocate(owner, view.len())?;
                    let target =
                        Tree::column(view.shape.clone(), view.queue.as_ref(), ty, packed.clone());
                    return assign::store(team.queue_of(owner), &target, &view).map(|()| packed);
                };
                Ok(memory.clone())
            };
            let target = || {
                Ok(whole
                    .clone()
                    .expect("it is this process's")?
                    .part(before..before + common.len()))
            };
            self.carry([owner, part], packed, target)?;
        }
        Ok(whole
            .map(|whole| Ok(Tree::column(region.shape(), Some(team.queue_of(part)), ty, whole?))))
    }

    /// Sends what other ranks wait for.
    pub fn start(&mut self) -> Result<()> {
        if self.sends.is_empty() {
            return Ok(());
        }
        let (team, sends) = (self.team.clone(), std::mem::take(&mut self.sends));
        self.has_sent = true;
        repeatable(move || sends.iter().try_for_each(|(&to, sources)| team.send(to, sources)))
    }

    /// After this, work may read what was to arrive.
    pub fn finish(&mut self) -> Result<()> {
        self.start()?;
        if !std::mem::take(&mut self.has_sent) && self.receives.is_empty() {
            return Ok(());
        }
        let (team, receives) = (self.team.clone(), std::mem::take(&mut self.receives));
        repeatable(move || {
            receives.iter().try_for_each(|(&from, targets)| team.receive(from, targets))?;
            team.post().inspect(|post| post.link.flush());
            Ok(())
        })
    }
}

impl Team {
    /// Between this process's parts.
    pub(super) fn copy(
        &self,
        queue: &Queue,
        source: Local<Untyped>,
        (part, target): (usize, Local<Untyped>),
    ) -> Result<()> {
        let (team, queue) = (self.clone(), queue.clone());
        repeatable(move || {
            team.write(part, &target, |target| source.clone()?.copy_to(&queue, target).map(drop))
        })
    }

    /// A target that could not be written is marked, as by a fault.
    fn write(
        &self,
        part: usize,
        target: &Local<Untyped>,
        write: impl FnOnce(&Untyped) -> Local<()>,
    ) -> Result<()> {
        let outcome = target.as_ref().map_err(Clone::clone).and_then(|target| {
            write(target).inspect_err(|why| target.spoil(self.queue_of(part), why))
        });
        self.note(&outcome)
    }

    fn send(&self, to: usize, sources: &[Local<Untyped>]) -> Result<()> {
        let (post, queue) = (self.post().expect("it has ranks"), self.queue_of(self.own().start));
        let message = bytes_in(sources).and_then(|len| {
            let mut message = envelope(len)?;
            message.resize(len, 0);
            let mut rest = &mut message[..];
            for source in sources.iter().flatten().map(Untyped::bytes) {
                let own = rest.split_off_mut(..source.len()).expect("it has room for all");
                queue.read(source.as_slice(), own)?;
            }
            Ok(message)
        });
        self.note(&message)?;
        self.note(&post.send(to, Purpose::Elements, message))
    }

    fn receive(&self, from: usize, targets: &[Local<Untyped>]) -> Result<()> {
        let (post, part) = (self.post().expect("it has ranks"), self.own().start);
        let message = post.receive(from, Purpose::Elements).and_then(|message| {
            let is_whole = bytes_in(targets)? == message.len();
            if is_whole { Ok(message) } else { Err(post.out_of_step(from)) }
        });
        let mut rest = message.as_deref().map_err(Clone::clone);
        targets.iter().try_for_each(|target| {
            self.write(part, target, |target| {
                let mut bytes = target.bytes();
                let own = rest.as_mut().map_err(|why| why.clone())?.split_off(..bytes.len());
                self.carrier_of(part)
                    .write(bytes.as_slice_mut(), own.expect("its length was checked"))
            })
        })
    }
}

fn bytes_in(all: &[Local<Untyped>]) -> Local<usize> {
    all.iter().map(|it| it.as_ref().map(|it| it.len() * it.size()).map_err(Clone::clone)).sum()
}
