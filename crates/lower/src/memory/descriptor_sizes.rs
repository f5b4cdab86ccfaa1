//! Puts the target's descriptor sizes into the layouts and constants that depend on them.
//!
//! ```text
//! array<sampler, stride descriptor_size(sampler)>    =>    array<sampler, stride 32>
//! %size = descriptor_size [descriptor=sampler]       =>    32
//! ```

use nacre_ir::{
    Body, Build, Builder, Constant, ConstantData, Extent, FloatMode, Globals, Instruction, Intrinsic, Module,
    Operation, PassError, Source, Target, Type, TypeKind, Value, ValueType,
};
use nacre_ir_opcodes::evaluate;

use crate::common::unsupported;
use crate::retype::{Retype, retype};

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let asks = |body: &Body| {
        body.values().any(|it| body.operation(it) == Operation::Intrinsic(Intrinsic::DESCRIPTOR_SIZE))
    };
    if !module.globals().constants().any(|(_, it)| matches!(it, ConstantData::DescriptorSize(_)))
        && !module.functions().bodies().any(asks)
    {
        return Ok(false);
    }
    let Some(size_of) = target.descriptor_sizes() else {
        return unsupported("the target gives no descriptor sizes");
    };
    let (globals, functions) = module.parts_mut();
    let constants = resolve_constants(globals, size_of);
    let types = resolve_types(globals, &constants);
    for variable in globals.variables().map(|it| it.0).collect::<Vec<_>>() {
        let data = &mut globals[variable];
        (data.ty, data.initializer) =
            (types[data.ty.index()], data.initializer.map(|it| constants[it.index()]));
    }
    for (_, function) in functions.iter_mut() {
        for ty in
            function.parameters.iter_mut().map(|parameter| &mut parameter.ty).chain([&mut function.result])
        {
            *ty = resolved(&types, *ty);
        }
        if let Some(old) = &mut function.body {
            *old = retype(globals, old, &mut Resolver { old, types: &types, size_of })?;
        }
    }
    Ok(true)
}

fn word(constant: &ConstantData) -> u64 {
    if let ConstantData::Lanes(lanes) = constant { lanes[0] } else { 0 }
}

/// For each constant, its equal that does not depend on the device.
fn resolve_constants(globals: &mut Globals, size_of: &dyn Fn(&TypeKind) -> u32) -> Vec<Constant> {
    let mut constants: Vec<Constant> = Vec::new();
    let count = globals.constants().len();
    for constant in (0..count).map(Constant::from_index) {
        let new = match &globals[constant] {
            &ConstantData::DescriptorSize(ty) => {
                Some(ConstantData::Lanes([size_of(&globals.types()[ty]).into()].into()))
            }
            ConstantData::Expression(op, parts) => {
                let lanes: Vec<[u64; 1]> =
                    parts.iter().map(|part| [word(&globals[constants[part.index()]])]).collect();
                let mut result = [0];
                evaluate(
                    *op,
                    32,
                    &lanes.iter().map(|lane| &lane[..]).collect::<Vec<_>>(),
                    &mut result,
                    FloatMode::default(),
                );
                Some(ConstantData::Lanes(result.into()))
            }
            ConstantData::Composite(parts) if parts.iter().any(|&part| constants[part.index()] != part) => {
                Some(ConstantData::Composite(parts.iter().map(|part| constants[part.index()]).collect()))
            }
            _ => None,
        };
        constants.push(new.map_or(constant, |new| globals.add_constant(new)));
    }
    constants
}

fn resolve_types(globals: &mut Globals, constants: &[Constant]) -> Vec<Type> {
    let mut types: Vec<Type> = Vec::new();
    for ty in (0..globals.types().len()).map(Type::from_index) {
        let mut kind = globals.types()[ty].clone();
        let bytes = |constant: Constant| word(&globals[constants[constant.index()]]) as u32;
        let resolve = |part: &mut Type, extent: &mut Extent| {
            *part = types[part.index()];
            if let Extent::Symbolic(constant) = *extent {
                *extent = Extent::Bytes(bytes(constant));
            }
        };
        match &mut kind {
            TypeKind::Array { element, stride, .. } => resolve(element, stride),
            TypeKind::Struct(record) => {
                record.members.iter_mut().for_each(|it| resolve(&mut it.ty, &mut it.offset))
            }
            TypeKind::Pointer { pointee, .. } => resolve(pointee, &mut Extent::Natural),
            _ => {}
        }
        types.push(if kind == globals.types()[ty] { ty } else { globals.types_mut().add(kind) });
    }
    types
}

fn resolved(types: &[Type], ty: ValueType) -> ValueType {
    ty.pointer().map_or(ty, |(space, pointee)| ValueType::Pointer { space, pointee: types[pointee.index()] })
}

struct Resolver<'a> {
    old: &'a Body,
    types: &'a [Type],
    size_of: &'a dyn Fn(&TypeKind) -> u32,
}

impl Retype for Resolver<'_> {
    fn phi_type(&mut self, _: &Builder<'_>, phi: Value) -> ValueType {
        resolved(self.types, self.old.ty(phi))
    }

    fn floating(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Source, PassError> {
        Ok(Source::from(match self.old.ty(value) {
            ty @ ValueType::Pointer { .. } => {
                builder.body_mut().add_floating(self.old.operation(value), resolved(self.types, ty))
            }
            _ => builder.body_mut().import_floating(self.old, value),
        }))
    }

    fn instruction(
        &mut self,
        builder: &mut Builder<'_>,
        _: Value,
        mut it: Instruction<'_>,
    ) -> Result<Source, PassError> {
        if it.operation == Operation::Intrinsic(Intrinsic::DESCRIPTOR_SIZE) {
            let size =
                (self.size_of)(&builder.globals().types()[Type::from_index(it.attributes[0] as usize)]);
            return Ok(builder.integer(it.ty.bits(), size.into()).into());
        }
        it.ty = resolved(self.types, it.ty);
        Ok(builder.emit(it))
    }
}
