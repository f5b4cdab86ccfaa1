//! A target's own multiplication, on the vectors that hold each invocation's elements.

use nacre_ir::attribute::{OPERANDS, UNIT};
use nacre_ir::spirv::CooperativeMatrixUse;
use nacre_ir::{Intrinsic, Operation, Value};

use super::{Element, element};
use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::machine::{Code, Machine};

impl<'a> Machine<'a> {
    /// Carries out `value` if it is a `unit_multiply_add`, and says whether it is.
    pub(crate) fn execute_on_unit(&mut self, code: Code<'a>, value: Value, active: &[usize]) -> Result<bool> {
        if code.body.operation(value) != Operation::Intrinsic(Intrinsic::UNIT_MULTIPLY_ADD) {
            return Ok(false);
        }
        let (instruction, settings) = (code.body.instruction(value), self.settings);
        let Some(unit) = settings.target.matrix_units.get(instruction.attribute(UNIT) as usize) else {
            fail!(Missing, "the target with matrix unit {} was not supplied", instruction.attribute(UNIT));
        };
        let ([rows, columns, depth], size) = (unit.sizes().map(|it| it as usize), active.len());
        if size != unit.subgroup_size() as usize {
            fail!(Undefined, "{size} invocations use a matrix unit for {}", unit.subgroup_size());
        }
        self.spend((rows * columns * depth) as u64)?;
        let places = |which: usize| {
            let places = unit.places(CooperativeMatrixUse(which as u32)).iter().enumerate();
            places.map(|(at, &(row, column))| (active[at % size], at / size, row as usize, column as usize))
        };
        let [left, right, addend] =
            [(0, rows, depth), (1, depth, columns), (2, rows, columns)].map(|(which, height, width)| {
                // An element that several invocations hold is defined only if they agree.
                let mut elements: Vec<Option<Element>> = vec![None; height * width];
                for (who, lane, row, column) in places(which) {
                    let datum = self.read(code, who, instruction.operands[which]);
                    let held = datum.lanes().get(lane).copied().filter(|_| !datum.is_lane_undefined(lane));
                    let element = &mut elements[row * width + column];
                    *element = Some(held.filter(|_| element.is_none_or(|other| other == held)));
                }
                move |row: usize, column: usize| elements[row * width + column].flatten()
            });
        let mut results = vec![Datum::zero(instruction.ty.lanes()); size];
        for (who, lane, row, column) in places(2) {
            let pairs: Option<Vec<_>> =
                (0..depth).map(|at| Some([left(row, at)?, right(at, column)?])).collect();
            let result = &mut results[who - active[0]];
            match pairs.zip(addend(row, column)) {
                Some((pairs, addend)) => {
                    result.lanes[lane] =
                        element::dot(&pairs, addend, unit.scalars(), instruction.attribute(OPERANDS))?;
                }
                None => result.undefined |= 1 << lane,
            }
        }
        active
            .iter()
            .zip(results)
            .for_each(|(&who, result)| self.write(code, who, value, &result.fit(instruction.ty)));
        Ok(true)
    }
}
