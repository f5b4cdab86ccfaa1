//! The parts of a shader that has been split at its calls, and the frame that they share.

use nacre_ir::attribute::{PAYLOAD_SIZE, RESUME};
use nacre_ir::{AddressSpace, Intrinsic};

use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::execute::Step;
use crate::machine::Machine;

/// The most bytes of a frame.
const FRAME_LIMIT: u64 = 1 << 24;

impl Machine<'_> {
    /// An invocation's frame, which starts as the caller has set it.
    pub(super) fn stack(&mut self, who: usize) -> &mut Vec<Option<u8>> {
        let given = self.settings.payloads.get(&AddressSpace::Function);
        self.invocations[who].stack.get_or_insert_with(|| given.cloned().unwrap_or_default())
    }

    /// The `size` bytes of the frame at the offset that is operand `operand`.
    fn frame(&mut self, step: &Step<'_>, operand: usize, size: u64) -> Result<&mut [Option<u8>]> {
        let offset = step.operands[operand].first();
        self.outcome.acted_on_undefined |= step.operands[operand].is_undefined();
        if offset + size > FRAME_LIMIT {
            fail!(OutOfBounds, "offset {offset} is out of bounds of any frame of the stack");
        }
        let (start, end) = (offset as usize, (offset + size) as usize);
        let growth = end.saturating_sub(self.stack(step.who).len());
        self.spend(growth as u64 + size)?;
        let stack = self.stack(step.who);
        stack.resize(stack.len() + growth, None);
        Ok(&mut stack[start..end])
    }

    /// The result of `intrinsic`, if it is one of these.
    pub(super) fn stack_step(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Option<Datum>> {
        match intrinsic {
            Intrinsic::LOAD_STACK => {
                let (ty, mut result) = (step.instruction.ty, self.undefined(step.instruction.ty));
                let size = ty.bits().div_ceil(8);
                for (lane, bytes) in self
                    .frame(step, 0, u64::from(size) * u64::from(ty.lanes()))?
                    .chunks(size.into())
                    .enumerate()
                {
                    result.set_lane(
                        lane,
                        bytes.iter().rev().try_fold(0, |all, byte| Some(all << 8 | u64::from((*byte)?))),
                    );
                }
                return Ok(Some(result));
            }
            Intrinsic::STORE_STACK => {
                let (value, size) = (&step.operands[1], step.types[1].bits().div_ceil(8));
                for (lane, bytes) in self
                    .frame(step, 0, u64::from(size) * u64::from(value.count))?
                    .chunks_mut(size.into())
                    .enumerate()
                {
                    for (byte, new) in bytes.iter_mut().zip(value.lanes[lane].to_le_bytes()) {
                        *byte = (!value.is_lane_undefined(lane)).then_some(new);
                    }
                }
            }
            Intrinsic::TRACE_AND_SUSPEND | Intrinsic::CALL_AND_SUSPEND => {
                let operand = if intrinsic == Intrinsic::CALL_AND_SUSPEND { 1 } else { 10 };
                let size = step.instruction.attribute(PAYLOAD_SIZE).into();
                let mut payload = self.frame(step, operand, size)?.to_vec();
                self.call_shader(step, &mut payload)?;
                self.frame(step, operand, size)?.copy_from_slice(&payload);
                self.invocations[step.who].resume = Some(step.instruction.attribute(RESUME));
            }
            _ => return Ok(None),
        }
        Ok(Some(Datum::VOID))
    }
}
