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
    Body, Build, Builder, Class, Instruction, Intrinsic, Module, Operation, PassError, Source, Target, Value,
    ValueType,
};

use crate::retype::{Retype, retype};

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

fn has_narrow(body: &Body) -> bool {
    body.values()
        .any(|value| body.ty(value).bits() == 1 && (body.block(value).is_some() || body.use_count(value) > 0))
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
        if let Some(body) = function.body.as_mut().filter(|body| has_narrow(body)) {
            *body = retype(globals, body, &mut Widener(body))?;
            changed = true;
        }
    }
    Ok(changed)
}

struct Widener<'a>(&'a Body);

impl Retype for Widener<'_> {
    fn phi_type(&mut self, _: &Builder<'_>, phi: Value) -> ValueType {
        widen(self.0.ty(phi))
    }

    fn floating(&mut self, builder: &mut Builder<'_>, value: Value) -> Result<Source, PassError> {
        let ty = self.0.ty(value);
        Ok(Source::from(match self.0.constant(value) {
            _ if ty.bits() != 1 => builder.body_mut().import_floating(self.0, value),
            Some(lanes) => {
                builder.constant(32, &lanes.iter().map(|lane| lane.wrapping_neg()).collect::<Vec<_>>())
            }
            None => builder.body_mut().add_floating(self.0.operation(value), widen(ty)),
        }))
    }

    fn instruction(
        &mut self,
        builder: &mut Builder<'_>,
        old: Value,
        mut instruction: Instruction<'_>,
    ) -> Result<Source, PassError> {
        let signature = match instruction.operation {
            Operation::Alu(_) => {
                let (op, bits) =
                    super::operation_of(self.0, &self.0.instruction(old)).expect("an ALU instruction");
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
            return Ok(builder.instruction(instruction));
        };
        let mut operands = instruction.operands.to_vec();
        for (index, operand) in operands.iter_mut().enumerate() {
            let takes_wide = signature.operands().get(index).is_some_and(|it| it.1.class() == Class::Boolean);
            if self.0.ty(self.0.operand(old, index)).bits() == 1 && !takes_wide {
                *operand = builder.b2b1(*operand);
            }
        }
        if signature.result().class() == Class::Boolean {
            instruction.ty = widen(instruction.ty);
        }
        let result = builder.instruction(instruction.with_operands(&operands));
        Ok(if instruction.ty.bits() == 1 { builder.b2b32(result) } else { result })
    }
}
