//! Plain loads and stores. An inactive lane's address may be anything, so it is never touched.

use isokern_ir::Inst;

use super::{Emitter, Rows, Val};
use crate::cpu::llvm::{Operand, Ty, Writer};

/// Fields of structs up to this many elements are loaded with their neighbours, and picked out.
const WIDEST_STRUCT: i64 = 4;

impl Emitter<'_> {
    pub(super) fn load(&mut self, inst: &Inst) {
        let (result, ty) = (inst.results[0], self.ty(inst.results[0]));
        self.prefetch(inst, ty);
        let loaded = match self.get(inst.args[0]) {
            Val::Uniform(address) => {
                self.prefetch_walk(inst, address);
                Some(self.w.load(address, ty))
            }
            address => self.access(address, ty.times(self.width()), None),
        };
        self.define_as(result, loaded.expect("a load has a result"));
    }

    pub(super) fn store(&mut self, inst: &Inst) {
        if self.store_past_caches(inst).is_some() {
            return;
        }
        self.prefetch(inst, self.ty(inst.args[1]));
        match self.get(inst.args[0]) {
            Val::Uniform(address) => {
                // Items that store different values race, so any one of them will do.
                let (values, lane) = (self.operand(inst.args[1]), self.w.first_lane(self.mask));
                let value = self.w.extract(values, lane);
                self.w.store(address, value);
            }
            address => {
                let values = self.vector(inst.args[1]);
                self.access(address, values.ty, Some(values));
            }
        }
    }

    fn access(&mut self, address: Val, ty: Ty, stored: Option<Operand>) -> Option<Operand> {
        let access = Access { ty, stored, mask: self.mask, dummy: self.cx.dummy };
        let result = stored.is_none().then_some(ty);
        match address {
            Val::Linear(rows) => access.by_rows(self.w, &rows),
            Val::Likely { rows, holds, vector } => self.w.either(holds, result, |w, holds| {
                if holds { access.by_rows(w, &rows) } else { access.scattered(w, vector) }
            }),
            Val::Uniform(addresses) | Val::Varying(addresses) => {
                access.scattered(self.w, addresses)
            }
        }
    }
}

/// A load of a vector, or a store if there is one to store.
#[derive(Clone, Copy)]
struct Access {
    ty: Ty,
    stored: Option<Operand>,
    mask: Operand,
    dummy: Operand,
}

impl Access {
    fn by_rows(self, w: &mut Writer, rows: &Rows) -> Option<Operand> {
        let columns = self.ty.lanes / rows.firsts.len() as u32;
        let row = |(index, &first): (usize, &Operand)| {
            let mut part = |vector| w.part(vector, index as u32, columns);
            let (stored, mask) = (self.stored.map(&mut part), part(self.mask));
            Access { ty: self.ty.times(columns), stored, mask, ..self }.row(w, first, rows.stride)
        };
        let loaded: Vec<_> = rows.firsts.iter().enumerate().filter_map(row).collect();
        self.stored.is_none().then(|| w.concat(&loaded))
    }

    fn row(self, w: &mut Writer, first: Operand, stride: i64) -> Option<Operand> {
        let (size, lanes, full) = (self.ty.bytes(), self.ty.lanes, self.mask.is_true());
        let loads = self.stored.is_none();
        if stride == size {
            self.contiguous(w, first)
        } else if stride == -size {
            let (stored, mask) =
                (self.stored.map(|vector| w.reverse(vector)), w.reverse(self.mask));
            let lowest = w.advance(first, stride * i64::from(lanes - 1));
            Access { stored, mask, ..self }.contiguous(w, lowest).map(|vector| w.reverse(vector))
        } else if stride == 0 && loads {
            let active = w.any(self.mask);
            let address = w.select(active, first, self.dummy);
            let scalar = w.load(address, self.ty.times(1));
            Some(w.splat(scalar, lanes))
        } else if loads
            && full
            && stride % size == 0
            && (2..=WIDEST_STRUCT).contains(&(stride / size))
        {
            // The last vector overlaps the one before it, so as to end at the last lane's element.
            let step = (stride / size) as u32;
            let start = |index: u32| (index * lanes).min((lanes - 1) * step + 1 - lanes);
            let mut vectors = Vec::new();
            for index in 0..step.next_power_of_two() {
                let address = w.advance(first, i64::from(start(index)) * size);
                vectors.push(w.load(address, self.ty));
            }
            let all = w.concat(&vectors);
            let place = |element: u32| element / lanes * lanes + element - start(element / lanes);
            Some(w.shuffle([all; 2], (0..lanes).map(|lane| place(lane * step))))
        } else if full && (loads || !self.is_native(w)) {
            // Loads at known distances are as fast as Intel's gather, and twice as fast as AMD's.
            self.one_by_one(w, |w, lane| w.advance(first, stride.wrapping_mul(lane)))
        } else {
            let narrow = stride.unsigned_abs() < 1 << 24;
            let offsets = Ty::int(if narrow { 32 } else { 64 }).times(lanes).ramp(0, stride);
            let addresses = w.offset(first, offsets);
            self.scattered(w, addresses)
        }
    }

    fn contiguous(self, w: &mut Writer, address: Operand) -> Option<Operand> {
        let plain = |w: &mut Writer| match self.stored {
            Some(vector) => {
                w.store(address, vector);
                None
            }
            None => Some(w.load(address, self.ty)),
        };
        if self.mask.is_true() {
            return plain(w);
        }
        if self.is_native(w) {
            return self.masked(w, ["masked.load", "masked.store"], address);
        }
        // Masks are slow here, and mostly full.
        let all = w.all(self.mask);
        w.either(all, self.stored.is_none().then_some(self.ty), |w, all| {
            if all { plain(w) } else { self.masked(w, ["masked.load", "masked.store"], address) }
        })
    }

    /// Whether the target has masked gathers and scatters for these elements.
    fn is_native(self, w: &Writer) -> bool {
        w.target.has_mask_registers() && self.ty.bytes() >= 4
    }

    fn scattered(self, w: &mut Writer, addresses: Operand) -> Option<Operand> {
        if self.is_native(w) {
            return self.masked(w, ["masked.gather", "masked.scatter"], addresses);
        }
        // LLVM would branch on each lane.
        let dummies = w.splat(self.dummy, self.ty.lanes);
        let addresses = w.select(self.mask, addresses, dummies);
        self.one_by_one(w, |w, lane| w.extract(addresses, Ty::I64.constant(lane)))
    }

    fn one_by_one(
        self,
        w: &mut Writer,
        address: impl Fn(&mut Writer, i64) -> Operand,
    ) -> Option<Operand> {
        let mut loaded = Vec::new();
        for lane in 0..self.ty.lanes.into() {
            let address = address(w, lane);
            match self.stored {
                Some(vector) => {
                    let scalar = w.extract(vector, Ty::I64.constant(lane));
                    w.store(address, scalar);
                }
                None => loaded.push(w.load(address, self.ty.times(1))),
            }
        }
        self.stored.is_none().then(|| w.gather_scalars(&loaded))
    }

    fn masked(self, w: &mut Writer, [load, store]: [&str; 2], at: Operand) -> Option<Operand> {
        let (overloads, align) = ([self.ty, at.ty], Ty::I32.constant(self.ty.bytes()));
        let Some(vector) = self.stored else {
            let args = [at, align, self.mask, self.ty.constant(0)];
            return Some(w.intrinsic(load, &overloads, Some(self.ty), &args));
        };
        w.intrinsic(store, &overloads, None, &[vector, at, align, self.mask]);
        None
    }
}
