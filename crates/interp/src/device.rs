//! The other intrinsics that only a target's options bring in.

use nacre_ir::Intrinsic;
use nacre_ir::attribute::{Attributes, OPERATION, REGISTER, SET, STORAGE};

use crate::access::Update;
use crate::datum::Datum;
use crate::error::Result;
use crate::execute::Step;
use crate::machine::Machine;

impl Machine<'_> {
    /// The result of `intrinsic`, if it is one of these.
    pub(crate) fn device_step(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Option<Datum>> {
        let &Step { who, operands, types, instruction, .. } = step;
        let register = || (who, step.code.function, instruction.attribute(REGISTER));
        let base = self.settings.base_workgroup;
        Ok(Some(match intrinsic {
            Intrinsic::DECLARE_RESOURCE => Datum::VOID,
            Intrinsic::DESCRIPTOR_SET_ADDRESS => Datum::scalar(self.set_address(instruction.attribute(SET))?),
            Intrinsic::DYNAMIC_OFFSET => Datum::scalar(self.dynamic_offset(operands[0].first()).into())
                .tainted(step.has_undefined_operand()),
            Intrinsic::HANDLE_OF => return self.handle_of(step),
            Intrinsic::SCENE_AT => return Ok(self.scene(&operands[0])),
            Intrinsic::ATOMIC_IMAGE | Intrinsic::COMPARE_EXCHANGE_IMAGE => {
                let update = match &operands[3..] {
                    [value, expected] => Update::CompareExchange { value, expected },
                    _ => Update::Combine(instruction.attribute(OPERATION), &operands[3]),
                };
                let attributes =
                    Attributes::texture().like(&instruction.copy_attributes()).with(STORAGE, true);
                let texel = ([operands[0], operands[1], operands[2]], [types[0], types[1], types[2]]);
                self.texel_atomic(step, texel, instruction.ty, &attributes, update)?
            }
            Intrinsic::BASE_WORKGROUP => Datum::new(&base.map(u64::from)),
            Intrinsic::WORKGROUP_FROM_BASE => {
                Datum::new(&[0, 1, 2].map(|axis| self.group[axis].wrapping_sub(base[axis]).into()))
            }
            Intrinsic::READ_REGISTER => {
                self.written.get(&register()).copied().unwrap_or(self.undefined(instruction.ty))
            }
            Intrinsic::WRITE_REGISTER => {
                self.written.insert(register(), operands[0]);
                Datum::VOID
            }
            _ => return Ok(None),
        }))
    }
}
