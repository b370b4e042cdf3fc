//! Moving elements between parts: by the devices' own copies, or by one message for each rank.

use std::collections::BTreeMap;

use isokern_lang::recipe::Described;
use isokern_runtime::library::{Untyped, error};
use isokern_runtime::{ErrorKind, Result};

use super::link::{Purpose, TRAILER};
use super::{Column, Local, Piece, Region, Team};
use crate::assign;
use crate::tree::Tree;

/// All ranks ask for the same moves, in the same order.
pub(crate) struct Exchange<'a> {
    team: &'a Team,
    sends: BTreeMap<usize, Vec<Local<Untyped>>>,
    receives: BTreeMap<usize, Vec<Local<Untyped>>>,
}

impl<'a> Exchange<'a> {
    pub fn new(team: &'a Team) -> Self {
        Self { team, sends: BTreeMap::new(), receives: BTreeMap::new() }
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
                return self
                    .write(to, target(), |target| source()?.copy_to(queue, target).map(drop));
            }
            [true, false] => self.sends.entry(to).or_default().push(source()),
            [false, true] => self.receives.entry(from).or_default().push(target()),
            [false, false] => {}
        }
        Ok(())
    }

    /// A target that could not be written is marked, as by a fault.
    fn write(
        &self,
        part: usize,
        target: Local<Untyped>,
        write: impl FnOnce(&Untyped) -> Local<()>,
    ) -> Result<()> {
        let outcome = target.and_then(|target| {
            write(&target).inspect_err(|why| target.spoil(self.team.queue_of(part), why))
        });
        self.team.note(&outcome)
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
        let (Some(post), part) = (self.team.post(), self.team.own().start) else { return Ok(()) };
        for (to, sources) in std::mem::take(&mut self.sends) {
            let message = sources.into_iter().collect::<Local<Vec<_>>>().and_then(|sources| {
                let sources = Vec::from_iter(sources.iter().map(Untyped::bytes));
                let mut message = zeros(sources.iter().map(Untyped::len).sum())?;
                let mut rest = &mut message[..];
                for source in sources {
                    let own = rest.split_off_mut(..source.len()).expect("it has room for all");
                    self.team.queue_of(part).read(source.as_slice(), own)?;
                }
                Ok(message)
            });
            self.team.note(&message)?;
            self.team.note(&post.send(to, Purpose::Elements, message))?;
        }
        Ok(())
    }

    /// After this, work may read what was to arrive.
    pub fn finish(&mut self) -> Result<()> {
        self.start()?;
        let (Some(post), part) = (self.team.post(), self.team.own().start) else { return Ok(()) };
        for (from, targets) in std::mem::take(&mut self.receives) {
            let message = post.receive(from, Purpose::Elements).and_then(|message| {
                let lengths = targets.iter().map(|it| Ok(it.clone()?.bytes().len()));
                let is_whole = lengths.sum::<Local<usize>>()? == message.len();
                if is_whole { Ok(message) } else { Err(post.out_of_step(from)) }
            });
            let mut rest = message.as_deref().map_err(Clone::clone);
            for target in targets {
                self.write(part, target, |target| {
                    let mut bytes = target.bytes();
                    let own = rest.as_mut().map_err(|why| why.clone())?.split_off(..bytes.len());
                    self.team
                        .carrier_of(part)
                        .write(bytes.as_slice_mut(), own.expect("its length was checked"))
                })?;
            }
        }
        post.link.flush();
        Ok(())
    }
}

/// Bytes for a message.
fn zeros(len: usize) -> Local<Vec<u8>> {
    let lack = |()| {
        error(ErrorKind::OutOfMemory, format!("the host has no room for a message of {len} bytes"))
    };
    let mut bytes = bytemuck::try_zeroed_vec(len + TRAILER).map_err(lack)?;
    bytes.truncate(len);
    Ok(bytes)
}
