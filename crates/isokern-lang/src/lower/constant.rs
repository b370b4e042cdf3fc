//! Literals, and constants that the host evaluated.

use isokern_ir::{Constant, Data, LocationId, Op, Shown, Type, Value, Values};

use super::{Flow, Lowering, Place, Ty, Val};
use crate::twin::probe::Answer;
use crate::twin::tree::{Number, Probe};
use crate::value::{Leaf, Leaves};

const HOST_POINTER: &str =
    "a constant's raw pointer must be null in kernel code: pass any other as an argument";

impl Lowering {
    pub(super) fn number(&mut self, number: Number, ty: Shown) -> Val {
        let (ty, bits) = match (number, ty) {
            (Number::Int(bits), Shown::Float(_)) => (Shown::Signed(Type::I32), bits),
            (Number::Int(bits), _) => (ty, bits),
            (Number::Float(bits, _), Shown::Float(Type::F32)) => (ty, bits.into()),
            (Number::Float(_, bits), _) => (Shown::Float(Type::F64), bits),
        };
        Val::new(Ty::Scalar(ty), &[self.bits(ty.ty(), bits)])
    }

    pub(super) fn probed_constant(&mut self, probe: Probe) -> Flow<Val> {
        let instance = self.frame.instance.clone();
        match (self.probed_global(probe), instance.answers.get(probe)) {
            (Some(global), _) => self.read(&global),
            (_, Some(Answer::Constant(evaluate))) => {
                let (ty, leaves) = evaluate();
                self.host_value(&ty, &leaves)
            }
            _ => self.malformed(),
        }
    }

    /// Where the static is, if the probe found a global.
    pub(super) fn probed_global(&mut self, probe: Probe) -> Option<Place> {
        let Answer::Constant(evaluate) = self.frame.instance.answers.get(probe)? else {
            return None;
        };
        let (ty, leaves) = evaluate();
        let [Leaf::Global(declaration)] = leaves.0[..] else { return None };
        Some(Place::Memory(ty.clone(), self.global(declaration, &ty)))
    }

    pub(crate) fn host_value(&mut self, ty: &Ty, leaves: &Leaves) -> Flow<Val> {
        let mut parts = Values::new();
        if ty.is_large() {
            parts.push(self.host_data(ty, leaves)?);
        } else {
            self.host_scalars(ty, &leaves.0, &mut parts)?;
        }
        Ok(Val { ty: ty.clone(), parts })
    }

    /// Appends the type's scalars, each from the leaf at its own position.
    fn host_scalars(&mut self, ty: &Ty, leaves: &[Leaf], parts: &mut Values) -> Flow<()> {
        match (ty, &leaves[parts.len()..]) {
            (Ty::Ref(ty), [Leaf::Target(target), ..]) => parts.push(self.host_data(ty, target)?),
            (Ty::Slice { element, .. }, [Leaf::Target(target), Leaf::Bits(length), ..]) => {
                let pointer = self.host_data(&Ty::Array(element.clone(), *length), target)?;
                parts.extend([pointer, self.constant(*length)]);
            }
            // The payload of a `None`. A null pointer would hide where the others come from.
            (Ty::Ref(_) | Ty::Slice { .. }, _) => {
                parts.push(self.in_prologue(Op::Undefined, Type::Ptr, LocationId::UNKNOWN));
                parts.extend(matches!(ty, Ty::Slice { .. }).then(|| self.constant(0u64)));
            }
            (Ty::Pointer { .. }, [Leaf::Bits(0), ..]) => parts.extend(self.null().parts),
            (Ty::Pointer { .. }, _) => return self.error(HOST_POINTER),
            (Ty::Scalar(_) | Ty::Enum(_), [Leaf::Bits(bits), ..]) => {
                parts.push(self.bits(ty.registers()[0], *bits));
            }
            (Ty::Scalar(_) | Ty::Enum(_), _) => return self.malformed(),
            _ => {
                for (part, _) in ty.parts() {
                    self.host_scalars(part, leaves, parts)?;
                }
            }
        }
        Ok(())
    }

    fn host_data(&mut self, ty: &Ty, leaves: &Leaves) -> Flow<Value> {
        if let [Leaf::Global(declaration)] = leaves.0[..] {
            return Ok(self.global(declaration, ty));
        }
        let bits = leaves.0.iter().map(|leaf| match leaf {
            Leaf::Bits(bits) => Ok(*bits),
            Leaf::Target(_) | Leaf::Global(_) => self.error(format!(
                "a constant `{ty}` cannot hold references in kernel code: use nested arrays"
            )),
        });
        let bits = bits.collect::<Flow<Vec<_>>>()?;
        let is_address = |(&(_, ty), &bits): (&(u64, Type), &u64)| ty == Type::Ptr && bits != 0;
        if ty.holds(Ty::is_pointer) && ty.scalars().iter().zip(&bits).any(is_address) {
            return self.error(HOST_POINTER);
        }
        Ok(self.data(ty, &bits))
    }

    /// The address of read-only memory that holds these scalars.
    pub(super) fn data(&mut self, ty: &Ty, bits: &[u64]) -> Value {
        let layout = ty.layout();
        let mut bytes = vec![0; layout.size as usize];
        for ((offset, scalar), &bits) in ty.scalars().into_iter().zip(bits) {
            let (size, bits) = (scalar.bytes() as usize, Constant::new(scalar, bits).bits());
            bytes[offset as usize..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        let entry = self.data.entry(Data { bytes, align: layout.align });
        let id = *entry.or_insert_with_key(|data| self.module.add_data(data.clone()));
        self.builder().value(Op::Data(id), &[], Type::Ptr)
    }
}
