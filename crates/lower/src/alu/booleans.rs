//! Makes every boolean 32 bits wide: all zeroes or all ones.
//!
//! ```text
//! %c:1 = flt %a, %b            %c:32 = flt32 %a, %b
//! %r = bcsel %c, %x, %y   =>   %r = b32csel %c, %x, %y
//! ```
//!
//! A boolean that is still loaded or stored through a pointer is converted on the way.

use nacre_ir::AluOp::{self, *};
use nacre_ir::{
    Body, Build, Class, Edit, Globals, Instruction, Intrinsic, Module, Operation, PassError, Rebuild,
    Rebuilder, Target, Value, ValueType,
};

use crate::common::is_in_use;

/// The operation that does for wide booleans what `op` does for narrow ones.
fn wide_form(op: AluOp, bits: u8) -> Option<AluOp> {
    let info = op.info();
    let is_narrow = info.inputs().iter().chain([&info.output()]).any(|operand| operand.bits_or(bits) == 1);
    match op {
        _ if !is_narrow || op.is_vec() => Some(op),
        Imov | Iand | Ior | Ixor | Inot | B2f16 | B2f32 | B2f64 | B2i8 | B2i16 | B2i32 | B2i64 => Some(op),
        Bcsel | B32csel => Some(B32csel),
        B2b1 | B2b32 => Some(Imov),
        I2b1 => Some(I2b32),
        F2b1 => Some(F2b32),
        Feq => Some(Feq32),
        Fne => Some(Fne32),
        Flt => Some(Flt32),
        Fge => Some(Fge32),
        Ieq => Some(Ieq32),
        Ine => Some(Ine32),
        Ilt => Some(Ilt32),
        Ige => Some(Ige32),
        Ult => Some(Ult32),
        Uge => Some(Uge32),
        _ => {
            let rest = op
                .name()
                .strip_prefix('b')
                .filter(|rest| rest.starts_with("all_") || rest.starts_with("any_"))?;
            AluOp::from_name(&format!("b32{rest}"))
        }
    }
}

fn widen(ty: ValueType) -> ValueType {
    if ty.bits() == 1 { ValueType::number(32, ty.lanes()) } else { ty }
}

/// Whether `body` has a narrow boolean, other than those that this pass leaves: one that is converted
/// just before it is stored or given to a driver's operation, or just after it has come from there.
fn has_narrow(globals: &Globals, body: &Body) -> bool {
    let is_narrow = |value: Value| body.ty(value).bits() == 1;
    // Whether that operand of an instruction, or else its result, stays narrow.
    let keeps = |value: Value, operand: Option<usize>| match body.operation(value) {
        Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::STORE) => true,
        Operation::Extension(extension) => {
            let info = &globals.registry()[extension];
            let shape =
                operand.map_or(Some(info.result()), |index| info.operands().get(index).map(|it| it.1));
            shape.is_none_or(|shape| shape.class() != Class::Boolean)
        }
        _ => false,
    };
    let is_narrowing = |value: Value| body.operation(value) == Operation::Alu(B2b1);
    let takes_narrow = |user: Value| {
        let mut narrow =
            body.operands(user).iter().enumerate().filter(|(_, operand)| is_narrow(operand.value));
        narrow.any(|(index, operand)| match body.operation(user) {
            Operation::Alu(B2b32) => !keeps(operand.value, None),
            _ => !(keeps(user, Some(index)) && is_narrowing(operand.value)),
        })
    };
    let makes_narrow = |value: Value| {
        is_narrow(value) && is_in_use(body, value) && !is_narrowing(value) && !keeps(value, None)
    };
    body.values().any(|value| makes_narrow(value) || takes_narrow(value))
        || body.blocks().filter_map(|block| body.block_operand(block)).any(is_narrow)
}

pub(crate) fn run(module: &mut Module, target: &Target) -> Result<bool, PassError> {
    let mut narrow_target = target.clone();
    narrow_target.set_operations(|op, bits, _| match wide_form(op, bits) {
        // What has nothing to do with booleans is not this pass's to expand.
        Some(wide) if wide == op && bits > 1 => true,
        Some(wide) => target.has(wide, if bits == 1 { 32 } else { bits }) || wide == B32csel,
        None => false,
    });
    let mut changed = super::run(module, &narrow_target, None)?;
    let (globals, functions) = module.parts_mut();
    for (_, function) in functions.iter_mut() {
        for ty in
            function.parameters.iter_mut().map(|parameter| &mut parameter.ty).chain([&mut function.result])
        {
            changed |= ty.bits() == 1;
            *ty = widen(*ty);
        }
        if let Some(body) = function.body.as_mut().filter(|body| has_narrow(globals, body)) {
            *body = Rebuilder::new(globals, body).run(&mut Widener)?;
            changed = true;
        }
    }
    Ok(changed)
}

struct Widener;

impl Rebuild for Widener {
    type Error = PassError;

    fn phi_types(&mut self, _: &Rebuilder<'_>, _: Value, types: &mut Vec<ValueType>) {
        types[0] = widen(types[0]);
    }

    fn floating(&mut self, rebuilder: &mut Rebuilder<'_>, value: Value) -> Result<Edit, PassError> {
        let old = rebuilder.old();
        Ok(match old.constant(value) {
            _ if old.ty(value).bits() != 1 => Edit::Keep,
            Some(lanes) => rebuilder
                .constant(32, &lanes.iter().map(|lane| lane.wrapping_neg()).collect::<Vec<_>>())
                .into(),
            None => rebuilder.body_mut().add_floating(old.operation(value), widen(old.ty(value))).into(),
        })
    }

    fn instruction(
        &mut self,
        rebuilder: &mut Rebuilder<'_>,
        value: Value,
        mut instruction: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        let (old, builder) = (rebuilder.old(), rebuilder.builder());
        let signature = match instruction.operation {
            Operation::Alu(_) => {
                let (op, bits) =
                    super::operation_of(old, &old.instruction(value)).expect("an ALU instruction");
                instruction.operation = Operation::Alu(wide_form(op, bits).unwrap_or(op));
                None
            }
            Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::STORE) => {
                Some(Intrinsic::STORE.info()).copied()
            }
            Operation::Extension(extension) => Some(builder.globals().registry()[extension]),
            _ => None,
        };
        let Some(signature) = signature else {
            instruction.ty = widen(instruction.ty);
            return Ok(builder.instruction(instruction).into());
        };
        let mut operands = instruction.operands.to_vec();
        for (index, operand) in operands.iter_mut().enumerate() {
            let takes_wide = signature.operands().get(index).is_some_and(|it| it.1.class() == Class::Boolean);
            if old.ty(old.operand(value, index)).bits() == 1 && !takes_wide {
                *operand = builder.b2b1(*operand);
            }
        }
        if signature.result().class() == Class::Boolean {
            instruction.ty = widen(instruction.ty);
        }
        let result = builder.instruction(instruction.with_operands(&operands));
        Ok(if instruction.ty.bits() == 1 { builder.b2b32(result) } else { result }.into())
    }
}
