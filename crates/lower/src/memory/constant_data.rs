//! Moves the private variables that have an initializer and are only read into constant memory, so
//! that no invocation has to fill a table of its own.
//!
//! ```text
//! var @table: private array<u32, 3> = [1, 2, 4]    =>    var @table: constant array<u32, 3> = [1, 2, 4]
//! ```

use nacre_ir::{
    AddressSpace, Body, Build, Builder, Constant, ConstantData, Deref, Globals, Instruction, Intrinsic,
    Module, Operation, PassError, Source, Type, TypeKind, Value, ValueType, Variable,
};

use crate::common::path_of;
use crate::retype::{Retype, retype};

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let (globals, functions) = module.parts_mut();
    let mut moves = vec![false; globals.variable_bound()];
    let is_plain = super::layout::plain_types(globals.types());
    for (variable, data) in globals.variables() {
        moves[variable.index()] =
            data.space == AddressSpace::Private && data.initializer.is_some() && is_plain[data.ty.index()];
    }
    if !moves.contains(&true) {
        return Ok(false);
    }
    for (_, constant) in globals.constants() {
        if let ConstantData::Address { variable, .. } = constant {
            moves[variable.index()] = false;
        }
    }
    for body in functions.bodies() {
        let returned = body.blocks().filter_map(|block| body.block_operand(block));
        let written = body.values().flat_map(|user| {
            let operands = body.operands(user).iter().enumerate();
            operands.filter(move |it| !only_reads(body.operation(user), it.0)).map(|it| it.1.value)
        });
        for (variable, _) in returned.chain(written).filter_map(|pointer| path_of(body, pointer)) {
            moves[variable.index()] = false;
        }
    }
    let moved: Vec<Variable> = globals.variables().map(|it| it.0).filter(|it| moves[it.index()]).collect();
    moved.iter().for_each(|&variable| globals[variable].space = AddressSpace::Constant);
    for body in functions.bodies_mut() {
        if body.variables().any(|(variable, _)| moves[variable.index()]) {
            *body = retype(globals, body, &mut Respace(body))?;
        }
    }
    Ok(!moved.is_empty())
}

fn only_reads(operation: Operation, operand: usize) -> bool {
    matches!(
        (operation, operand),
        (Operation::Deref(Deref::Member(_) | Deref::Element) | Operation::Intrinsic(Intrinsic::LOAD), _)
            | (Operation::Intrinsic(Intrinsic::COPY), 1)
    )
}

struct Respace<'a>(&'a Body);

impl Retype for Respace<'_> {
    fn phi_type(&mut self, _: &Builder<'_>, phi: Value) -> ValueType {
        self.0.ty(phi)
    }

    fn floating(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Source, PassError> {
        Ok(Source::from(match self.0.operation(value) {
            Operation::Variable(variable) => builder.variable(variable),
            _ => builder.body_mut().import_floating(self.0, value),
        }))
    }

    fn instruction(
        &mut self,
        builder: &mut Builder<'_>,
        _: Value,
        mut it: Instruction<'_>,
    ) -> Result<Source, PassError> {
        if let (Operation::Deref(Deref::Member(_) | Deref::Element), ValueType::Pointer { space, .. }) =
            (it.operation, &mut it.ty)
        {
            *space = builder.ty(it.operands[0]).pointer().map_or(*space, |parent| parent.0);
        }
        Ok(builder.emit(it))
    }
}

/// The bytes of a variable's initializer, as lowered loads expect to find them.
///
/// There are none if it has no initializer, is over 16 MiB, or holds an address or the size of a
/// descriptor.
pub fn initial_bytes(globals: &Globals, variable: Variable) -> Option<Vec<u8>> {
    let (data, types) = (&globals[variable], globals.types());
    let size = Some(types.size(data.ty)).filter(|&size| size <= 1 << 24)?;
    let mut bytes = vec![0; size as usize];
    let mut pending: Vec<(Constant, Type, u64)> = vec![(data.initializer?, data.ty, 0)];
    // Members may overlap or be empty, so the size alone does not bound the work.
    for _ in 0..1 << 26 {
        let Some((constant, ty, start)) = pending.pop() else { return Some(bytes) };
        let stride = types.element_stride(ty).unwrap_or(0);
        match &globals[constant] {
            ConstantData::Zero | ConstantData::Undef => {}
            ConstantData::Composite(parts) if types.element(ty).is_some() => {
                let element = types.element(ty)?;
                pending
                    .extend((0..).zip(parts).map(|(index, &part)| (part, element, start + index * stride)));
            }
            ConstantData::Composite(parts) => {
                let members = types.members(ty).iter().zip(types.member_offsets(ty));
                pending.extend(
                    parts.iter().zip(members).map(|(&part, (member, at))| (part, member.ty, start + at)),
                );
            }
            ConstantData::Lanes(lanes) => {
                let each = if let TypeKind::Array { element, .. } = types[ty] { element } else { ty };
                let width = types.size(types.element(each).unwrap_or(each)) as usize;
                let (count, step) = (
                    u64::from(types.value_type(each)?.lanes().max(1)),
                    types.element_stride(each).unwrap_or(0),
                );
                for (index, lane) in (0..).zip(lanes) {
                    let at = (start + index / count * stride + index % count * step) as usize;
                    bytes.get_mut(at..at + width)?.copy_from_slice(&lane.to_le_bytes()[..width]);
                }
            }
            _ => return None,
        }
    }
    None
}
