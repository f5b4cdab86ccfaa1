//! Writes the operations that SPIR-V lacks by the expansions that lowering uses.

use nacre_ir::{AluOp, Flags, Relaxation};
use nacre_ir_opcodes::expansion::{Formula, Machine, Step, Term, across_lanes, is_definition};

use super::{Alu, Request};
use crate::number::{Class, Number, Shape, common_class};
use crate::profile::Profile;
use crate::selection::select;

/// SPIR-V with the source's capabilities, as a machine that promises no more than Vulkan does.
struct Vulkan<'m> {
    profile: &'m Profile,
    flags: Flags,
}

impl Machine for Vulkan<'_> {
    fn has(&self, op: AluOp, bits: u8) -> bool {
        select(self.profile, op, bits, self.flags).is_some()
    }

    fn shifts_wrap(&self) -> bool {
        false
    }

    fn speculates(&self) -> bool {
        false
    }

    fn rounds_to_nearest(&self) -> bool {
        false
    }
}

impl Alu<'_, '_, '_> {
    pub(super) fn expand(&mut self, request: &Request) -> Number {
        let Request { op, shape, .. } = *request;
        let operands: Vec<Vec<Number>> = (request.inputs())
            .map(|(input, source)| match op.info().output().lanes() {
                0 => vec![source],
                _ => (0..input.lanes()).map(|lane| self.code.lane(source, lane)).collect(),
            })
            .collect();
        // These expand to one instruction, whose constants are 0 and 1.
        let may_relax = matches!(op, AluOp::Frcp | AluOp::B2f32 | AluOp::B2i32);
        self.expand_parts(op, &operands, shape, request.relaxation.filter(|_| may_relax))
    }

    /// Writes an operation that mixes more lanes than a vector has, given each lane of each operand.
    pub(crate) fn across_wide_lanes(&mut self, op: AluOp, operands: &[Vec<Number>]) -> Number {
        let output = op.info().output();
        let bits = output.bits_or(operands[0][0].shape.bits);
        self.expand_parts(op, operands, Shape::new(Class::of_base(output.base()), bits, output.lanes()), None)
    }

    /// Each operand has one part if `op` works lane by lane, and else one for each lane.
    fn expand_parts(
        &mut self,
        op: AluOp,
        operands: &[Vec<Number>],
        shape: Shape,
        relaxation: Option<Relaxation>,
    ) -> Number {
        let flags = if is_definition(op) { self.flags } else { Flags::EXACT };
        let machine = Vulkan { profile: self.code.profile, flags };
        let formula = Formula::new(&machine, self.mode);
        let mut inputs = Vec::new();
        let mut term = |number: &Number| match number.splat() {
            Some(lane) => formula.constant(number.shape.bits, lane),
            None => {
                inputs.push(*number);
                formula.foreign(inputs.len() - 1, number.shape.bits, &[])
            }
        };
        let terms: Vec<Vec<Term<'_>>> =
            operands.iter().map(|parts| parts.iter().map(&mut term).collect()).collect();
        let results = match op.info().output().lanes() {
            0 => Some(vec![formula.apply(op, &terms.concat())]),
            _ => across_lanes(op, &terms),
        };
        let (Some(results), None) = (results, formula.stuck()) else {
            let bits = operands[0][0].shape.bits;
            return shape.holding(
                self.code.module.unsupported(format_args!("the ALU operation `{op}` on {bits} bits")),
            );
        };

        let mut steps = Alu::new(self.code, flags, self.mode);
        let lanes = formula.build(&results, |step| match step {
            Step::Constant { bits, lane } => Shape::new(Class::Uint, bits, 1).constant(lane),
            Step::Foreign { tag, .. } => inputs[tag],
            Step::Operation { op, operands, read_as } => {
                let request = steps.request(op, operands, read_as.map_or(shape.class, Class::of_base));
                steps.perform(&Request { relaxation, ..request })
            }
        });
        match lanes[..] {
            [only] if only.shape.lanes < shape.lanes => {
                self.code.swizzle(only, &[0; 4][..shape.lanes.into()])
            }
            _ => self.code.construct(&lanes, common_class(&lanes, shape.class)),
        }
    }
}
