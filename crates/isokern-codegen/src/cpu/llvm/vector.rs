//! Moving values between lanes, and asking about masks.

use super::{Name, Operand, Ty, Writer, list, value};

impl Writer {
    /// A scalar in every lane. A vector stays as it is.
    pub fn splat(&mut self, scalar: Operand, lanes: u32) -> Operand {
        let (ty, native) = (scalar.ty.times(lanes), self.target.lanes());
        match scalar.name {
            _ if scalar.ty == ty => scalar,
            name @ Name::Constant { .. } => Operand { ty, name },
            _ if ty.bits() == 1 && !self.target.has_mask_registers() => {
                let wide = self.convert("sext", scalar, Ty::I32);
                let wide = self.splat(wide, lanes.min(native));
                let part = self.icmp("slt", wide, wide.ty.constant(0));
                self.join_registers(vec![part; lanes.div_ceil(native) as usize])
            }
            _ => {
                let first = value!(self, ty, "insertelement {ty} poison, {scalar}, i32 0");
                let zeros = ty.of_ints(32).constant(0);
                value!(self, ty, "shufflevector {first}, {ty} poison, {zeros}")
            }
        }
    }

    pub fn extract(&mut self, vector: Operand, lane: Operand) -> Operand {
        match vector.ty.lanes {
            1 => vector,
            _ => value!(self, vector.ty.times(1), "extractelement {vector}, {lane}"),
        }
    }

    pub fn gather_scalars(&mut self, scalars: &[Operand]) -> Operand {
        let ty = scalars[0].ty.times(scalars.len() as u32);
        scalars.iter().enumerate().fold(ty.constant(0), |vector, (lane, scalar)| {
            value!(self, ty, "insertelement {vector}, {scalar}, i32 {lane}")
        })
    }

    /// Picks lanes by number, counting on from the first vector into the second.
    pub fn shuffle(
        &mut self,
        [first, second]: [Operand; 2],
        lanes: impl IntoIterator<Item = u32>,
    ) -> Operand {
        let lanes: Vec<_> = lanes.into_iter().map(|lane| format!("i32 {lane}")).collect();
        let ty = first.ty.times(lanes.len() as u32);
        value!(self, ty, "shufflevector {first}, {second}, {} <{}>", ty.of_ints(32), list(lanes))
    }

    /// The `index`th run of `lanes` lanes.
    pub fn part(&mut self, vector: Operand, index: u32, lanes: u32) -> Operand {
        let known = self.parts.get(&vector.name).filter(|parts| lanes >= parts[0].ty.lanes);
        if let Some(parts) = known.filter(|_| lanes < vector.ty.lanes) {
            let count = (lanes / parts[0].ty.lanes) as usize;
            let parts = parts[index as usize * count..][..count].to_vec();
            return self.join_registers(parts);
        }
        match vector.constant() {
            _ if vector.ty.lanes == lanes => vector,
            Some(bits) => vector.ty.times(lanes).constant(bits),
            None => self.shuffle([vector; 2], index * lanes..(index + 1) * lanes),
        }
    }

    /// Writes an instruction that takes or gives a mask. Without mask registers that is done one
    /// register at a time, or else LLVM would pack the mask into bytes and unpack it again.
    pub(super) fn with_mask<const N: usize>(
        &mut self,
        args: [Operand; N],
        write: impl Fn(&mut Self, [Operand; N]) -> Operand,
    ) -> Operand {
        let (lanes, native) = (args[0].ty.lanes, self.target.lanes());
        if lanes <= native || self.target.has_mask_registers() {
            return write(self, args);
        }
        let part = |index| {
            let args = args.map(|arg| self.part(arg, index, native));
            write(self, args)
        };
        let parts = (0..lanes / native).map(part).collect();
        self.join_registers(parts)
    }

    fn join_registers(&mut self, parts: Vec<Operand>) -> Operand {
        let whole = self.concat(&parts);
        self.parts.insert(whole.name, parts);
        whole
    }

    pub fn reverse(&mut self, vector: Operand) -> Operand {
        match vector.constant() {
            Some(_) => vector,
            None => self.shuffle([vector; 2], (0..vector.ty.lanes).rev()),
        }
    }

    /// Joins vectors of one type, whose number is a power of two.
    pub fn concat(&mut self, parts: &[Operand]) -> Operand {
        if let [whole] = parts {
            return *whole;
        }
        let (low, high) = parts.split_at(parts.len() / 2);
        let halves = [self.concat(low), self.concat(high)];
        self.shuffle(halves, 0..2 * halves[0].ty.lanes)
    }

    /// An integer with a bit for each lane of a mask.
    pub fn mask_bits(&mut self, mask: Operand) -> Operand {
        self.convert("bitcast", mask, Ty::int(mask.ty.lanes))
    }

    pub fn any(&mut self, mask: Operand) -> Operand {
        if mask.is_true() {
            return Ty::BOOL.constant(1);
        }
        // Folding the registers together first leaves one move out of the vector unit.
        if mask.ty.lanes > self.target.lanes() {
            let [low, high] = [0, 1].map(|half| self.part(mask, half, mask.ty.lanes / 2));
            let either = self.op("or", low, high);
            return self.any(either);
        }
        let bits = self.mask_bits(mask);
        self.icmp("ne", bits, bits.ty.constant(0))
    }

    pub fn all(&mut self, mask: Operand) -> Operand {
        let missing = self.not(mask);
        let any = self.any(missing);
        self.not(any)
    }

    /// The lowest set lane of a mask that is not empty, as an `i64`.
    pub fn first_lane(&mut self, mask: Operand) -> Operand {
        if mask.is_true() || mask.ty.lanes == 1 {
            return Ty::I64.constant(0);
        }
        let bits = self.mask_bits(mask);
        let bits = self.convert("zext", bits, Ty::I64);
        self.call("cttz", &[bits, Ty::BOOL.constant(0)])
    }

    pub fn and(&mut self, a: Operand, b: Operand) -> Operand {
        match (a.is_true(), b.is_true()) {
            (true, _) => b,
            (_, true) => a,
            _ => self.op("and", a, b),
        }
    }

    pub fn not(&mut self, a: Operand) -> Operand {
        self.op("xor", a, a.ty.constant(-1))
    }
}

/// A vector on the stack, whose lanes can be reached by a run-time number. A scalar stands for
/// itself in every lane.
pub struct Spilled {
    original: Operand,
    memory: Option<Operand>,
    stored: Ty,
}

impl Writer {
    pub fn spill(&mut self, original: Operand) -> Spilled {
        let ty = original.ty;
        let stored = if ty.bits() == 1 { ty.of_ints(8) } else { ty };
        let memory = (ty.lanes > 1).then(|| {
            let (memory, value) = (self.stack(stored), self.convert("zext", original, stored));
            self.store(memory, value);
            memory
        });
        Spilled { original, memory, stored }
    }
}

impl Spilled {
    fn address(&self, w: &mut Writer, lane: Operand) -> Option<Operand> {
        let (memory, element) = (self.memory?, self.stored.times(1));
        Some(value!(w, Ty::PTR, "getelementptr {element}, {memory}, {lane}"))
    }

    pub fn get(&self, w: &mut Writer, lane: Operand) -> Operand {
        let Some(address) = self.address(w, lane) else { return self.original };
        let scalar = w.load(address, self.stored.times(1));
        w.convert("trunc", scalar, self.original.ty.times(1))
    }

    /// Not for booleans.
    pub fn set(&self, w: &mut Writer, lane: Operand, scalar: Operand) {
        let address = self.address(w, lane).expect("it is a vector");
        w.store(address, scalar);
    }

    pub fn whole(&self, w: &mut Writer) -> Operand {
        self.memory.map_or(self.original, |memory| w.load(memory, self.stored))
    }
}
