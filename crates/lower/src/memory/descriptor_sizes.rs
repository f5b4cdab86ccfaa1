//! Puts the target's descriptor sizes into the layouts and constants that depend on them.
//!
//! ```text
//! array<sampler, stride descriptor_size(sampler)>    =>    array<sampler, stride 32>
//! %size = descriptor_size [descriptor=sampler]       =>    32
//! ```

use nacre_ir::attribute::DESCRIPTOR;
use nacre_ir::{
    Body, Build, Constant, ConstantData, Edit, Extent, FloatMode, FunctionData, Globals, Instruction,
    Intrinsic, Module, Operation, PassError, Rebuild, Rebuilder, SideTable, Target, Type, TypeKind, Value,
    ValueType, VariableData,
};
use nacre_ir_opcodes::evaluate;

use crate::common::{is_in_use, unsupported};

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let unresolved = Unresolved::of(module.globals());

    if !module.globals().variables().any(|(_, data)| unresolved.is_in_variable(data))
        && !module.functions().iter().any(|(_, data)| unresolved.is_in_function(data))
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
        (data.ty, data.initializer) = (types[data.ty], data.initializer.map(|it| constants[it]));
    }
    for (_, function) in functions.iter_mut() {
        for ty in
            function.parameters.iter_mut().map(|parameter| &mut parameter.ty).chain([&mut function.result])
        {
            *ty = resolved(&types, *ty);
        }
        if let Some(body) = function.body.as_mut().filter(|body| unresolved.is_in_body(body)) {
            *body = Rebuilder::new(globals, body).run(&mut Resolver { types: &types, size_of })?;
        }
    }
    Ok(true)
}

/// Which constants and types depend on a descriptor's size. They stay in the module once they have
/// been resolved, so what counts is whether anything uses them. Both tables are empty if none does.
#[derive(Default)]
struct Unresolved {
    constants: SideTable<Constant, bool>,
    types: SideTable<Type, bool>,
}

impl Unresolved {
    fn of(globals: &Globals) -> Self {
        let Self { mut constants, mut types } = Self::default();
        if !globals
            .constants()
            .any(|(_, data)| matches!(data, ConstantData::DescriptorSize(_) | ConstantData::Expression(..)))
        {
            return Self::default();
        }
        for (_, data) in globals.constants() {
            constants.push(match data {
                ConstantData::DescriptorSize(_) | ConstantData::Expression(..) => true,
                ConstantData::Composite(parts) => parts.iter().any(|&part| constants[part]),
                _ => false,
            });
        }
        for (_, kind) in globals.types().iter() {
            let depends = |part: Type, extent: Extent| types[part] || matches!(extent, Extent::Symbolic(_));
            types.push(match kind {
                &TypeKind::Array { element, stride, .. } => depends(element, stride),
                TypeKind::Struct(record) => {
                    record.members.iter().any(|member| depends(member.ty, member.offset))
                }
                &TypeKind::Pointer { pointee, .. } => types[pointee],
                _ => false,
            });
        }
        Self { constants, types }
    }

    fn is_in_type(&self, ty: ValueType) -> bool {
        ty.pointer().is_some_and(|(_, pointee)| self.types.get(pointee) == Some(&true))
    }

    fn is_in_variable(&self, data: &VariableData) -> bool {
        self.is_in_type(data.pointer_type())
            || data.initializer.is_some_and(|it| self.constants.get(it) == Some(&true))
    }

    fn is_in_function(&self, data: &FunctionData) -> bool {
        data.parameters
            .iter()
            .map(|parameter| parameter.ty)
            .chain([data.result])
            .any(|ty| self.is_in_type(ty))
            || data.body.as_ref().is_some_and(|body| self.is_in_body(body))
    }

    fn is_in_body(&self, body: &Body) -> bool {
        let may_be = self.types.bound() > 0 || body.may_have_intrinsic(&[Intrinsic::DESCRIPTOR_SIZE]);
        may_be
            && body.values().any(|value| {
                body.operation(value) == Operation::Intrinsic(Intrinsic::DESCRIPTOR_SIZE)
                    || self.is_in_type(body.ty(value)) && is_in_use(body, value)
            })
    }
}

fn word(constant: &ConstantData) -> u64 {
    if let ConstantData::Lanes(lanes) = constant { lanes[0] } else { 0 }
}

/// For each constant, its equal that does not depend on the device.
fn resolve_constants(
    globals: &mut Globals,
    size_of: &dyn Fn(&TypeKind) -> u32,
) -> SideTable<Constant, Constant> {
    let mut constants = SideTable::<Constant, Constant>::new();
    let count = globals.constants().len();
    for constant in (0..count).map(Constant::from_index) {
        let new = match &globals[constant] {
            &ConstantData::DescriptorSize(ty) => {
                Some(ConstantData::Lanes([size_of(&globals.types()[ty]).into()].into()))
            }
            ConstantData::Expression(op, parts) => {
                let lanes: Vec<[u64; 1]> =
                    parts.iter().map(|&part| [word(&globals[constants[part]])]).collect();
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
            ConstantData::Composite(parts) if parts.iter().any(|&part| constants[part] != part) => {
                Some(ConstantData::Composite(parts.iter().map(|&part| constants[part]).collect()))
            }
            _ => None,
        };
        constants.push(new.map_or(constant, |new| globals.add_constant(new)));
    }
    constants
}

fn resolve_types(globals: &mut Globals, constants: &SideTable<Constant, Constant>) -> SideTable<Type, Type> {
    let mut types = SideTable::<Type, Type>::new();
    for ty in (0..globals.types().len()).map(Type::from_index) {
        let mut kind = globals.types()[ty].clone();
        let bytes = |constant: Constant| word(&globals[constants[constant]]) as u32;
        let resolve = |part: &mut Type, extent: &mut Extent| {
            *part = types[*part];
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

fn resolved(types: &SideTable<Type, Type>, ty: ValueType) -> ValueType {
    ty.pointer().map_or(ty, |(space, pointee)| ValueType::Pointer { space, pointee: types[pointee] })
}

struct Resolver<'a> {
    types: &'a SideTable<Type, Type>,
    size_of: &'a dyn Fn(&TypeKind) -> u32,
}

impl Rebuild for Resolver<'_> {
    type Error = PassError;

    fn phi_types(&mut self, _: &Rebuilder<'_>, _: Value, types: &mut Vec<ValueType>) {
        types[0] = resolved(self.types, types[0]);
    }

    fn floating(&mut self, rebuilder: &mut Rebuilder<'_>, value: Value) -> Result<Edit, PassError> {
        let Instruction { operation, ty, .. } = rebuilder.old().instruction(value);
        Ok(match ty {
            ValueType::Pointer { .. } => {
                rebuilder.body_mut().add_floating(operation, resolved(self.types, ty)).into()
            }
            _ => Edit::Keep,
        })
    }

    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        _: Value,
        mut it: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        if it.operation == Operation::Intrinsic(Intrinsic::DESCRIPTOR_SIZE) {
            let size = (self.size_of)(&rebuilder.globals().types()[it.attribute(DESCRIPTOR)]);
            return Ok(rebuilder.integer(it.ty.bits(), size.into()).into());
        }
        it.ty = resolved(self.types, it.ty);
        Ok(rebuilder.emit(it).into())
    }
}
