//! The copies of a column in which the threads of `cpu` add, and their merging after a launch.

use isokern_ir::field::Part;
use isokern_ir::{Shown, Type};
use isokern_lang::{Number, global_id, kernel};
use isokern_runtime::library::Untyped;
use isokern_runtime::{Grid, Queue, Result};

use super::{Store, zeros};

#[kernel]
fn merge_replicas<T: Number>(values: &mut [T], replicas: &mut [T], stride: usize, count: usize) {
    let at = global_id().x;
    for replica in 0..count {
        let part = replicas[replica * stride + at];
        // Most of a sparse column is never written, and so takes no page of memory.
        if part != T::ZERO {
            values[at] += part;
            replicas[replica * stride + at] = T::ZERO;
        }
    }
}

impl Store {
    /// How many values a column has room for.
    pub fn cells_of(&self, column: usize) -> u64 {
        let level = self.layout.level(self.layout.columns()[column].node);
        level.contents * level.pool.map_or(1, |pool| self.capacity(pool) + 1)
    }

    fn column_bytes(&self, column: usize) -> u64 {
        self.cells_of(column) * self.layout.columns()[column].stride
    }

    pub(super) fn replicas(&mut self, queue: &Queue, column: usize) -> Result<Untyped> {
        if !self.parts.contains_key(&Part::Replicas(column)) {
            let each = self.column_bytes(column).next_multiple_of(Part::REPLICA_ALIGN);
            let threads = queue.device().limits().compute_units as u64;
            self.parts.insert(Part::Replicas(column), zeros(queue, threads * each / 4)?);
        }
        Ok(self.part(Part::Replicas(column)))
    }

    pub fn merge_replicas(&self, queue: &Queue, column: usize) -> Result<()> {
        let (field, _) = self.layout.columns()[column].fields[0];
        match self.layout.fields[field].numbers[0] {
            Shown::Float(Type::F32) => self.merge::<f32>(queue, column),
            Shown::Float(_) => self.merge::<f64>(queue, column),
            number if number.ty() == Type::I32 => self.merge::<u32>(queue, column),
            _ => self.merge::<u64>(queue, column),
        }
    }

    fn merge<T: Number>(&self, queue: &Queue, column: usize) -> Result<()> {
        let Some(replicas) = self.parts.get(&Part::Replicas(column)) else { return Ok(()) };
        let mut values = self.part(Part::Data(column)).reinterpret::<u32, T>()?;
        let mut replicas = replicas.reinterpret::<u32, T>()?;
        let count = queue.device().limits().compute_units;
        let (items, stride) =
            (self.column_bytes(column) as usize / size_of::<T>(), replicas.len() / count);
        let (values, replicas) = (values.as_slice_mut::<T>(), replicas.as_slice_mut());
        merge_replicas::launch(queue, Grid::items(items), values, replicas, stride, count).map(drop)
    }
}
