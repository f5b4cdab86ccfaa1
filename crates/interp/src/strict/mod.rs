//! The strict mode, which takes the liberties that a device may and refuses what Vulkan forbids.
//!
//! It is what the optimizer is tested against. So everything here is stated from the specifications,
//! and nothing asks the effects table or an analysis: a fact that is missing there would otherwise
//! be missing from both.

mod convergence;
pub(crate) mod relaxed;
pub(crate) mod uniformity;

use nacre_ir::spirv::Decoration;
use nacre_ir::{AddressSpace, AluOp, Flags, Instruction, Intrinsic, Operation, TextureKind, VariableData};
use nacre_ir::{Body, Types, Value};

use crate::datum::{Datum, mask, sign_extend};
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::lowered::is_lowered_write;
use crate::machine::{Code, Machine};
use crate::memory::{Backing, Pointer};

/// Whether the invocation may come out of `intrinsic` in another place: Vulkan's repack instructions.
fn repacks(intrinsic: Intrinsic) -> bool {
    matches!(
        intrinsic,
        Intrinsic::TRACE_RAY
            | Intrinsic::TRACE_RAY_MOTION
            | Intrinsic::EXECUTE_CALLABLE
            | Intrinsic::REPORT_INTERSECTION
            | Intrinsic::REORDER
            | Intrinsic::HIT_REORDER
            | Intrinsic::HIT_TRACE
            | Intrinsic::HIT_TRACE_MOTION
            | Intrinsic::HIT_EXECUTE
            | Intrinsic::HIT_REORDER_EXECUTE
            | Intrinsic::HIT_TRACE_EXECUTE
            | Intrinsic::HIT_TRACE_MOTION_EXECUTE
    )
}

/// Whether another subgroup could see what `value` writes, so that it should get a turn first.
pub(crate) fn writes_for_others(body: &Body, value: Value) -> bool {
    let instruction = body.instruction(value);
    let is_shared =
        || !body.ty(instruction.operand(0)).pointer().is_some_and(|(space, _)| space.is_private());
    match instruction.operation {
        Operation::Texture(texture) => texture.kind() == TextureKind::Write,
        Operation::Intrinsic(
            Intrinsic::STORE
            | Intrinsic::COPY
            | Intrinsic::ATOMIC
            | Intrinsic::ATOMIC_STORE
            | Intrinsic::ATOMIC_IMAGE,
        ) => is_shared(),
        Operation::Intrinsic(intrinsic) => is_lowered_write(intrinsic) && is_shared(),
        _ => false,
    }
}

/// Whether a buffer's variable promises that nothing writes through it.
pub(crate) fn is_read_only(types: &Types, variable: &VariableData) -> bool {
    let members = types.members(types.element(variable.ty).unwrap_or(variable.ty));
    let promises = |decorations: &nacre_ir::Decorations| decorations.has(Decoration::NonWritable);
    variable.space == AddressSpace::Uniform
        || promises(&variable.decorations)
        || !members.is_empty() && members.iter().all(|member| promises(&member.decorations))
}

/// Whether a lane of an integer operation overflows, though its flags say that it does not.
fn breaks_promise(op: AluOp, flags: Flags, bits: u8, [left, right]: [u64; 2]) -> bool {
    let exact = |left: i128, other: i128| match op {
        AluOp::Iadd => Some(left + other),
        AluOp::Isub => Some(left - other),
        AluOp::Imul => Some(left.saturating_mul(other)),
        AluOp::Ineg => Some(-left),
        AluOp::Ishl => Some(left << (right % u64::from(bits))),
        _ => None,
    };
    let (signed, most) = (|lane| i128::from(sign_extend(lane, bits)), i128::from(mask(bits)));
    flags.contains(Flags::NO_SIGNED_WRAP)
        && exact(signed(left), signed(right)).is_some_and(|it| !(-most / 2 - 1..=most / 2).contains(&it))
        || flags.contains(Flags::NO_UNSIGNED_WRAP)
            && exact(left.into(), right.into()).is_some_and(|it| !(0..=most).contains(&it))
}

impl<'a> Machine<'a> {
    /// Refuses an instruction that these invocations may not run together.
    pub(crate) fn check_strictly(&self, code: Code<'a>, value: Value, active: &[usize]) -> Result {
        self.check_convergence(code, value, active)?;
        self.check_uniformity(code, value, active)
    }

    /// In the strict mode, fails if the last step acted on an undefined value.
    pub(crate) fn check_definedness(&self) -> Result {
        if self.settings.strict && self.outcome.acted_on_undefined {
            fail!(Undefined, "an undefined value decides what is done");
        }
        Ok(())
    }

    /// Moves each invocation that has made a shader call to the next one's place.
    pub(crate) fn regroup(&mut self, instruction: &Instruction<'_>, active: &[usize]) -> Result {
        if !matches!(instruction.operation, Operation::Intrinsic(intrinsic) if repacks(intrinsic)) {
            return Ok(());
        }
        let mut places: Vec<usize> = active.iter().map(|&who| self.invocations[who].place).collect();
        places.rotate_left(1);
        for (&who, place) in active.iter().zip(places) {
            self.invocations[who].place = place;
            self.load_inputs(who)?;
        }
        Ok(())
    }

    /// Makes those lanes of an ALU operation's result undefined that Vulkan leaves as poison.
    pub(crate) fn poison(&self, op: AluOp, bits: u8, step: &Step<'_>, result: &mut Datum) {
        let is_remainder = matches!(op, AluOp::Irem | AluOp::Imod) && self.settings.spirv_corners;
        let Instruction { flags, ty, .. } = step.instruction;
        if !is_remainder && !flags.intersects(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP) {
            return;
        }
        for lane in 0..usize::from(result.count) {
            let pair = [0, 1].map(|at| step.operands.get(at).map_or(0, |operand| operand.lanes[lane]));
            let is_negative = |&operand: &u64| sign_extend(operand, bits) < 0;
            if is_remainder && pair.iter().any(is_negative) || breaks_promise(op, flags, bits, pair) {
                result.lanes[lane] = self.undefined(ty).first();
                result.undefined |= 1 << lane;
            }
        }
    }

    pub(crate) fn check_store(&self, who: usize, pointer: Pointer, datum: &Datum) -> Result {
        let (index, _) = self.memory.find(pointer)?;
        let region = &self.memory.regions[index];
        if self.is_written.get(&index) == Some(&false) {
            fail!(Undefined, "invocation {who} writes to {}, which is declared read-only", region.name);
        }
        let is_undefined = (0..datum.count).any(|lane| datum.is_lane_undefined(lane.into()));
        if is_undefined && matches!(region.backing, Backing::Own(_)) {
            fail!(Undefined, "invocation {who} writes an undefined value to {}", region.name);
        }
        self.check_mesh_variable(pointer)
    }
}
