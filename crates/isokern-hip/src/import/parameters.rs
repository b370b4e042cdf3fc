//! The parameters of functions, and those of kernels, whose structs arrive as scalars.

use isokern_ir::{Layout, Type, Value};

use super::copies::{fill_gaps, pieces_of};
use super::function::Translator;
use crate::Result;
use crate::container::Binding;
use crate::llvm::Ty;
use crate::saved::Declared;

/// What fits in the 4 KiB that CUDA gives to parameters, with room for the back end's own.
pub(super) const MOST_PARAMETERS: usize = 480;

/// A struct with more scalars than this arrives in words, but for its pointers.
const MOST_FIELDS: usize = 128;

impl Translator<'_, '_, '_> {
    pub(super) fn parameters(&mut self) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for parameter in &self.body.parameters {
            let name = parameter.local().unwrap_or_default();
            let types = parameter.ty.scalars()?.into_iter();
            let mut values: Vec<_> =
                types.map(|ty| self.builder.function().new_value(ty)).collect();
            all.extend(&values);
            if let Some((pointee, is_copied)) = &parameter.pointee {
                self.pointees.insert(name, pointee.clone());
                if *is_copied {
                    let (own, align) =
                        (self.variable(name, pointee, parameter.align), parameter.align);
                    let size = self.builder.constant(pointee.size());
                    let pieces = pieces_of(pointee, pointee.size(), align);
                    self.copy_bytes([own, values[0]], size, pieces, Ty::Int(8), align)?;
                    values = vec![own];
                }
            }
            self.define(name, values);
        }
        Ok(all)
    }

    pub(super) fn kernel_parameters(&mut self) -> Result<Vec<Value>> {
        let definition = self.importer.linked.function(self.symbol).expect("it is defined");
        let (names, mut all) = (self.unit.parameter_names(definition), Vec::new());
        self.importer.parameters.clear();
        self.importer.declared.clear();
        for (index, parameter) in self.body.parameters.iter().enumerate() {
            let named = names.iter().find(|(place, _)| *place == index);
            let shown = named.map_or(format!("argument {}", index + 1), |(_, name)| name.clone());
            let layout = match &parameter.pointee {
                Some((pointee, _)) => {
                    Layout { size: pointee.size(), align: parameter.align.max(1) }
                }
                None => parameter.ty.layout(),
            };
            let is_pointer = parameter.pointee.is_none() && parameter.ty == Ty::Ptr;
            let name = named.map(|(_, name)| name.clone());
            self.importer.declared.push(Declared { name, layout, is_pointer });
            let mut take = |this: &mut Self, name: String, offset, ty| {
                this.importer
                    .parameters
                    .push((name, Binding::Argument { index: index as u64, offset }));
                all.push(this.builder.function().new_value(ty));
                all[all.len() - 1]
            };
            let (name, mut values) = (parameter.local().unwrap_or_default(), Vec::new());
            if let Some((pointee, _)) = &parameter.pointee {
                let (own, mut fields) =
                    (self.variable(name, pointee, parameter.align), pointee.leaves()?);
                let is_large = fields.len() > MOST_FIELDS;
                fields.retain(|(_, ty)| {
                    *ty == Ty::Ptr
                        || !is_large && ty.scalar().is_ok_and(|it| it.bytes() == ty.size())
                });
                for (offset, ty) in fill_gaps(fields, pointee.size(), 8) {
                    let value =
                        take(self, format!("{shown} (at byte {offset})"), offset, ty.scalar()?);
                    self.write(own, offset, &ty, value, (parameter.align, false))?;
                }
                values.push(own);
            } else {
                for (offset, ty) in parameter.ty.leaves()? {
                    let ty = ty.scalar()?;
                    let value = take(
                        self,
                        shown.clone(),
                        offset,
                        if ty == Type::Bool { Type::I8 } else { ty },
                    );
                    values.push(self.resize(value, ty));
                }
            }
            self.define(name, values);
        }
        Ok(all)
    }
}
