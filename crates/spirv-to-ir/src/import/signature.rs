//! Functions' signatures.
//!
//! A small composite parameter becomes one for each leaf, and a large one a pointer to a temporary.
//! A composite result is written through a last parameter. A kernel keeps one parameter for each
//! argument, so there any composite is a pointer that is marked `ByVal`.

use nacre_ir::{AddressSpace, Function, FunctionData, Functions, Hint, Linkage, Parameter, ValueType};
use nacre_spirv::{Decoration, FunctionControl, FunctionParameterAttribute, Op};

use super::{Importer, Made, Queued};
use crate::error::Result;
use crate::index::{FunctionInfo, Index, Kind};
use crate::ty::{Sort, Ty};

impl Index<'_> {
    #[inline]
    pub(crate) fn function(&self, id: u32) -> Result<&FunctionInfo> {
        Ok(&self.functions[self.expect(id, Kind::Function)?.data as usize])
    }

    /// The type of the result of the function `id`.
    pub(crate) fn result_of(&self, id: u32) -> Result<Ty> {
        self.ty(self.words_of(id)[1])
    }

    fn parameter_count(&self, function: &FunctionInfo) -> usize {
        self.words_of(self.definitions[function.id as usize].ty.id).len() - 3
    }

    /// The id and the type of each parameter of a function.
    pub(crate) fn parameters(&self, function: &FunctionInfo) -> impl Iterator<Item = (u32, Ty)> {
        let instructions = self.reader.at(function.words.start as usize).flatten();
        let ids = instructions.filter(|each| each.op() == Op::FunctionParameter).map(|each| each.words()[2]);
        ids.take(self.parameter_count(function)).map(|id| (id, self.definitions[id as usize].ty))
    }
}

impl Importer<'_> {
    /// The function `id`, as the present entry points call it. A new one is queued for its body,
    /// and is an export only if `exports`.
    pub(crate) fn function(&mut self, id: u32, functions: &mut Functions, exports: bool) -> Result<Function> {
        let info = self.index.function(id)?;
        let is_import = info.blocks.is_empty();
        let stamp = if is_import { self.tables.module_stamp } else { self.tables.functions_stamp };
        let made = self.tables.made[id as usize];
        if made.stamp == stamp {
            return Ok(self.tables.functions[made.place as usize]);
        }
        let mut data = self.signature(info, false).map_err(|error| self.blame(id, error))?;
        if let Some((name, linkage)) = self.index.linkage(id)? {
            if (linkage == Linkage::Import) != is_import {
                return Err(
                    self.blame(id, invalid!("a function must be imported or have a body, but not both"))
                );
            }
            data.name = Some(name);
            data.linkage = if exports || is_import { linkage } else { Linkage::Internal };
        }
        let function = functions.add(data);
        self.tables.made[id as usize] = Made { stamp, place: self.tables.functions.len() as u32 };
        self.tables.functions.push(function);
        if !is_import {
            self.tables.queue.push(Queued { id, function, is_entry_point: false });
        }
        Ok(function)
    }

    /// A copy of the function `id` for arguments of these types. Before legalization, an HLSL compiler
    /// passes pointers of other storage classes and layouts than the parameters have.
    pub(crate) fn variant(
        &mut self,
        id: u32,
        functions: &mut Functions,
        types: Vec<ValueType>,
    ) -> Result<Function> {
        let key = (id, types);
        if let Some(&known) = self.tables.variants.get(&key) {
            return Ok(known);
        }
        let info = self.index.function(id)?;
        ensure!(!info.blocks.is_empty(), "an argument does not have the type that the import takes");
        let mut data = self.signature(info, false)?;
        data.parameters.iter_mut().zip(&key.1).for_each(|(parameter, &ty)| parameter.ty = ty);
        let function = functions.add(data);
        self.tables.queue.push(Queued { id, function, is_entry_point: false });
        self.tables.variants.insert(key, function);
        Ok(function)
    }

    pub(super) fn signature(&mut self, info: &FunctionInfo, is_entry_point: bool) -> Result<FunctionData> {
        let index = self.index;
        let mut data = FunctionData::default();
        data.name = index.name(info.id);
        let control = FunctionControl(index.words_of(info.id)[3]);
        if control.contains(FunctionControl::DontInline) {
            data.inline = Hint::Never;
        } else if control.contains(FunctionControl::Inline) {
            data.inline = Hint::Always;
        }
        data.parameters.reserve_exact(index.parameter_count(info));
        for (id, ty) in index.parameters(info) {
            self.check_loadable(ty)?;
            self.tables.spend(index, 1)?;
            if ty.is_composite() && index.is_small(ty) && !is_entry_point {
                self.flatten(ty, &mut data.parameters)?;
                continue;
            }
            let mut parameter = Parameter::new(self.passed_type(ty)?);
            (parameter.name, parameter.decorations) = (index.name(id), index.decorations(id)?);
            if ty.is_composite() && is_entry_point {
                parameter.decorations.set(Decoration::FuncParamAttr, FunctionParameterAttribute::ByVal.0);
            }
            data.parameters.push(parameter);
        }
        let result = index.result_of(info.id)?;
        if result.sort != Sort::Void {
            self.check_loadable(result)?;
            let passed = self.passed_type(result)?;
            if result.is_composite() {
                data.parameters.push(Parameter::new(passed))
            } else {
                data.result = passed
            }
        }
        Ok(data)
    }

    /// Fails unless a value can have the type `ty`.
    #[inline]
    pub(crate) fn check_loadable(&mut self, ty: Ty) -> Result<()> {
        if !self.index.facts(ty).is_loadable {
            // A type that is not handled is the better cause.
            self.ty(ty.id)?;
            return Err(invalid!("no value can have the type {ty}"));
        }
        Ok(())
    }

    /// The type of the one parameter that stands for a `ty`.
    pub(crate) fn passed_type(&mut self, ty: Ty) -> Result<ValueType> {
        if ty.is_composite() {
            return Ok(ValueType::Pointer { space: AddressSpace::Function, pointee: self.sized_type(ty)? });
        }
        self.value_type(ty)
    }

    fn flatten(&mut self, ty: Ty, parameters: &mut Vec<Parameter>) -> Result<()> {
        self.tables.spend(self.index, 1)?;
        if !ty.is_composite() {
            parameters.push(Parameter::new(self.value_type(ty)?));
            return Ok(());
        }
        (0..self.index.part_count(ty))
            .try_for_each(|position| self.flatten(self.index.part_type(ty, position)?, parameters))
    }
}
