//! A spread matrix from and to rows on the host.

use std::mem::take;

use isokern_lang::Int;
use isokern_runtime::Result;

use super::Scalar;
use super::csr::{Csr, Triplet, check_shape, check_triplet};
use super::spread::Spread;
use crate::Array;
use crate::room::Room;
use crate::spread::{Local, Team};

impl<T: Scalar, I: Int> Spread<T, I> {
    /// Keeps the triplets of this process's rows.
    pub fn from_triplets(
        team: Team,
        shape: [usize; 2],
        triplets: impl Iterator<Item = Triplet<T>>,
    ) -> Result<Self> {
        let own = || {
            let (rows, first) = (team.bounds(&shape[..1]), team.own().start);
            team.own().try_for_each(|part| {
                check_shape::<I>(team.queue_of(part), shape, rows.range(part).len())
            })?;
            let mut own = vec![Vec::new(); team.own().len()];
            for (at, triplet @ (row, column, value)) in triplets.enumerate() {
                check_triplet(at, &triplet, shape)?;
                let part = rows.owner(row);
                if team.owns(part) {
                    own[part - first].try_push((row - rows.range(part).start, column, value))?;
                }
            }
            team.own()
                .zip(own)
                .map(|(part, own)| Csr::from_triplets([rows.range(part).len(), shape[1]], own))
                .collect()
        };
        let own = own();
        Self::upload(team, shape, own)
    }

    pub fn from_csr(team: Team, shape: [usize; 2], whole: Local<Csr<T, I>>) -> Result<Self> {
        let own = whole.and_then(|whole| {
            let rows = team.bounds(&shape[..1]);
            team.own()
                .map(|part| whole.block(&rows.range(part), shape[1], |column| column))
                .collect()
        });
        Self::upload(team, shape, own)
    }

    /// All the rows, on every rank.
    pub fn to_csr(&self) -> Result<Csr<T, I>> {
        super::csr::check_count::<I>(self.stored, "entries")?;
        let (team, mut own) = (&self.team, self.team.agree(self.download())?);
        let starts = Ok(own.iter_mut().map(|it| take(&mut it.starts)).collect());
        let starts = team.all_gather_long(self.shape[0], starts, Ok)?;
        let columns = Ok(own.iter_mut().map(|it| take(&mut it.columns)).collect());
        let columns = team.all_gather_long(self.stored, columns, Ok)?;
        let values = Ok(own.into_iter().map(|it| it.values).collect());
        let (values, mut whole) =
            (team.all_gather_long(self.stored, values, Ok)?, Csr::empty(self.shape[1]));
        let mut parts = starts.into_iter().zip(columns).zip(values);
        let joined = parts.try_for_each(|((starts, columns), values)| {
            let shape = [starts.len() - 1, self.shape[1]];
            whole.append(&Csr { shape, starts, columns, values }, |column| column)
        });
        team.agree(joined.map(|()| whole))
    }

    /// Each entry goes straight to the part that holds its new row.
    pub fn mirrored(&self, change: fn(T) -> T) -> Result<Self> {
        let (team, [rows, columns]) = (&self.team, self.shape);
        let (mut places, mut values) = (team.empty_lists(), team.empty_lists());
        let owners = team.bounds(&[columns]);
        let sorted = self.download().and_then(|own| {
            for (index, (part, csr)) in team.own().zip(own).enumerate() {
                for (row, column, value) in csr.triplets() {
                    let owner = owners.owner(column);
                    places[index][owner].try_push([column, self.rows.range(part).start + row])?;
                    values[index][owner].try_push(change(value))?;
                }
            }
            Ok(places)
        });
        let (places, values) = (team.all_to_all(sorted)?, team.all_to_all(Ok(values))?);
        let entries =
            places.into_iter().flatten().flatten().zip(values.into_iter().flatten().flatten());
        Self::from_triplets(
            team.clone(),
            [columns, rows],
            entries.map(|([row, column], value)| (row, column, value)),
        )
    }

    pub fn diagonal(&self) -> Result<Array<T>> {
        let len = self.shape[0].min(self.shape[1]);
        let own = self.download().and_then(|own| {
            let diagonal = |(part, csr): (usize, Csr<T, I>)| {
                let rows = self.rows.range(part);
                Array::from_vec(
                    self.team.queue_of(part),
                    csr.diagonal(rows.start, len.min(rows.end).saturating_sub(rows.start))?,
                )
            };
            self.team.own().zip(own).map(diagonal).collect()
        });
        self.team.join(own)?.eval()
    }
}
