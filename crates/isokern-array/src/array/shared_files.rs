//! One `.npy` file, of which each part of a context reads and writes its own elements.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use isokern_runtime::Result;
use isokern_runtime::library::Untyped;

use super::files::{NpyElement, dtype};
use crate::npy::{Opened, header_for, write_at};
use crate::problem::{Problem, failure};
use crate::room::Room;
use crate::spread::{Column, Local, Team};
use crate::{Array, replace};

/// How much is on the host at a time.
const CHUNK_BYTES: usize = 16 << 20;

/// Calls `work` for each chunk that an own part holds, with its first position and its bytes.
fn for_chunks(
    team: &Team,
    column: &Column,
    mut work: impl FnMut(usize, usize, Untyped) -> Local<()>,
) -> Local<()> {
    let step = CHUNK_BYTES / column.size;
    team.own().try_for_each(|part| {
        let Range { start, end } = column.held(part);
        (start..end).step_by(step).try_for_each(|at| {
            work(part, at, column.memory_at(part, at..end.min(at + step))?.bytes())
        })
    })
}

/// The array as it is stored, and whether that is the transpose of what is meant.
pub(super) fn load<T: NpyElement>(team: &Team, path: &Path) -> Result<(Array<T>, bool)> {
    let failed = |problem| failure("load", path, problem);
    let opened = Opened::new(path, dtype::<T>()).map_err(failed);
    let mut shape = opened.as_ref().map_or(Vec::new(), |opened| opened.shape.clone());
    let mut opened = team.agree_on("shape", &shape, opened)?;
    if opened.fortran_order {
        shape.reverse();
    }
    let (array, mut data) = (Array::<T>::allocate(&team.queue, &shape)?, Vec::new());
    team.agree(for_chunks(team, &array.stored.spread[0], |part, position, mut chunk| {
        data.make_room(chunk.len().saturating_sub(data.len()))?;
        data.resize(chunk.len(), 0);
        opened.read(position, &mut data).map_err(failed)?;
        team.queue_of(part).write(chunk.as_slice_mut(), &data)
    }))?;
    Ok((array, opened.fortran_order))
}

/// The first rank makes a file under another name, and all write into it. Only then does it get its
/// header and its name, so a job that dies leaves nothing that could be loaded.
pub(super) fn save<T: NpyElement>(
    team: &Team,
    shape: &[usize],
    column: &Column,
    path: &Path,
) -> Result<()> {
    let failed = |why: io::Error| failure("save", path, Problem::Io(why));
    let header =
        header_for(dtype::<T>(), shape).map_err(|problem| failure("save", path, problem))?;
    let draft =
        (team.own().start == 0).then(|| replace::Draft::new(path)).transpose().map_err(failed);
    let name = draft.as_ref().map_err(Clone::clone).map(|draft| {
        vec![draft.as_ref().map_or(Vec::new(), |it| it.name().as_encoded_bytes().to_vec())]
    });
    let (name, draft) = (team.all_gather(name)?.swap_remove(0), draft?);
    let write = || {
        let name = OsString::from(String::from_utf8_lossy(&name).into_owned());
        let mut file = File::options()
            .write(true)
            .open(replace::beside(path, &name).map_err(failed)?)
            .map_err(|why| {
                failed(io::Error::new(
                    why.kind(),
                    format!("{why}; all ranks must see the same folder"),
                ))
            })?;
        for_chunks(team, column, |part, position, chunk| {
            let data = team.queue_of(part).download::<u8>(chunk.as_slice())?;
            write_at(&mut file, header.len() + position * column.size, &data).map_err(failed)
        })?;
        file.sync_all().map_err(failed)
    };
    team.agree(write())?;
    team.agree(draft.map_or(Ok(()), |mut draft| {
        write_at(draft.file(), 0, &header).and_then(|()| draft.keep()).map_err(failed)
    }))
}
