//! Puts values in the place of symbolic constants, wherever those are.
//!
//! Equal types are stored once, and `array<f32, #N>` may become one that exists. So the table of
//! types is made anew, and all that names a type is translated.

use std::convert::Infallible;

use hashbrown::HashSet;
use smallvec::SmallVec;

use super::{SpecializeError, Values};
use crate::{
    AttributeKind, Build, Constant, ConstantData, Edit, Globals, Instruction, Length, Module, Operation,
    Rebuild, Rebuilder, SideTable, Type, TypeKind, Types, Value, ValueType,
};

struct Translation<'a> {
    values: &'a Values,
    types: SideTable<Type, Type>,
}

/// Fails, if at all, before it changes anything.
pub(super) fn apply(module: &mut Module, values: &Values) -> Result<(), SpecializeError> {
    let mut translation = Translation { values, types: SideTable::new() };
    let mut types = Types::new(module.globals().types().addressing());
    for (_, kind) in module.globals().types().iter() {
        let kind = translation.kind(module.globals(), kind.clone())?;
        translation.types.push(types.add(kind));
    }
    let (globals, functions) = module.parts_mut();
    *globals.types_mut() = types;
    for (data, value) in globals.constants_mut().iter_mut().zip(values.values()) {
        match (data, value) {
            (ConstantData::DescriptorSize(ty), _) => *ty = translation.types[*ty],
            (data, Some(value)) => *data = ConstantData::Lanes([*value].into()),
            _ => {}
        }
    }
    let mut initialized = Vec::new();
    for data in globals.variables_mut() {
        data.ty = translation.types[data.ty];
        initialized.extend(data.initializer.map(|constant| (constant, data.ty)));
    }
    pack_numbers(globals, initialized, values);
    for (_, data) in functions.iter_mut() {
        data.result = translation.value_type(data.result);
        data.parameters.iter_mut().for_each(|parameter| parameter.ty = translation.value_type(parameter.ty));
        if let Some(body) = &mut data.body {
            let Ok(new) = Rebuilder::new(globals, body).run(&mut translation);
            *body = new;
        }
    }
    Ok(())
}

/// Turns each vector or cooperative matrix that was given part by part, and is now known, into lanes.
fn pack_numbers(globals: &mut Globals, mut pending: Vec<(Constant, Type)>, values: &Values) {
    let mut seen = HashSet::new();
    while let Some((constant, ty)) = pending.pop() {
        let (ConstantData::Composite(parts), types) = (&globals[constant], globals.types()) else { continue };
        if types.value_type(ty).is_none() {
            let typed = (0..).zip(parts).filter_map(|(index, &part)| Some((part, types.part(ty, index)?)));
            pending.extend(typed.filter(|&pair| seen.insert(pair)));
        } else if let Some(lanes) = parts.iter().map(|&part| values[part]).collect() {
            globals.constants_mut()[constant.index()] = ConstantData::Lanes(lanes);
        }
    }
}

impl Translation<'_> {
    fn length(&self, globals: &Globals, length: Length) -> Result<Length, SpecializeError> {
        let Length::Symbolic(constant) = length else { return Ok(length) };
        let Some((value, bits)) = self.values[constant].zip(globals.symbolic_bits(constant)) else {
            return Ok(length);
        };
        let unused = if bits < 32 { 0 } else { 64 - bits };
        let signed = (value << unused) as i64 >> unused;
        u32::try_from(signed).map(Length::Fixed).map_err(|_| SpecializeError::Size(signed))
    }

    fn kind(&self, globals: &Globals, mut kind: TypeKind) -> Result<TypeKind, SpecializeError> {
        kind.parts_mut().for_each(|part| *part = self.types[*part]);
        Ok(match kind {
            TypeKind::SymbolicArray { element, length, stride } => {
                match self.length(globals, Length::Symbolic(length))? {
                    // Real shaders size an array to nothing when they turn off the code that uses it.
                    Length::Fixed(0) => TypeKind::array(element, Length::Fixed(1), stride),
                    length => TypeKind::array(element, length, stride),
                }
            }
            TypeKind::SymbolicMatrix { element, mut shape } => {
                for length in &mut shape {
                    *length = self.length(globals, *length)?;
                }
                if shape[1..3].contains(&Length::Fixed(0)) {
                    return Err(SpecializeError::Size(0));
                }
                TypeKind::cooperative_matrix(element, shape)
            }
            other => other,
        })
    }

    fn value_type(&self, ty: ValueType) -> ValueType {
        match ty {
            ValueType::Pointer { space, pointee } => {
                ValueType::Pointer { space, pointee: self.types[pointee] }
            }
            ValueType::Opaque(handle) => ValueType::Opaque(self.types[handle]),
            _ => ty,
        }
    }
}

impl Rebuild for Translation<'_> {
    type Error = Infallible;

    fn edits_arithmetic(&self) -> bool {
        false
    }

    fn floating(&mut self, new: &mut Rebuilder<'_>, value: Value) -> Result<Edit, Infallible> {
        let (operation, ty) = (new.old().operation(value), new.old().ty(value));
        Ok(match operation {
            Operation::Symbolic(constant) => {
                self.values[constant].map_or(Edit::Keep, |bits| new.constant(ty.bits(), &[bits]).into())
            }
            _ if ty.is_number() => Edit::Keep,
            _ => new.body_mut().add_floating(operation, self.value_type(ty)).into(),
        })
    }

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        _: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        let mut attributes = SmallVec::<[u32; 6]>::from_slice(instruction.attributes);
        for (listed, word) in
            new.globals().listed_attributes(instruction.operation).iter().zip(&mut attributes)
        {
            if listed.kind() == AttributeKind::Type {
                *word = self.types[Type::from_index(*word as usize)].index() as u32;
            }
        }
        let ty = self.value_type(instruction.ty);
        if ty == instruction.ty && *attributes == *instruction.attributes {
            return Ok(Edit::Keep);
        }
        Ok(new.emit(Instruction { ty, attributes: &attributes, ..instruction }).into())
    }

    fn phi_types(&mut self, _: &Rebuilder<'_>, _: Value, types: &mut Vec<ValueType>) {
        types[0] = self.value_type(types[0]);
    }
}
