//! Cooperative matrices.
//!
//! A matrix value is a number, from 1, in a table of whole matrices; 0 is a matrix of zeroes. Its
//! elements are counted row by row and dealt out in turn to the invocations of its scope. An
//! invocation contributes only its own, so those of one that is not active become undefined.

mod element;
mod operations;
mod unit;

use nacre_ir::attribute::LAYOUT;
use nacre_ir::spirv::{CooperativeMatrixLayout, CooperativeMatrixUse, Scope};
use nacre_ir::{Instruction, Intrinsic, Operation, Scalar, Type, TypeKind, Value, ValueType};

use crate::datum::Datum;
use crate::error::{Result, fail};
use crate::machine::{Code, Machine};
use crate::memory::{MEMORY_LIMIT, Pointer};

/// The bits of an element, if they are defined.
type Element = Option<u64>;

/// The most elements that a workgroup's matrices may have in all.
const ELEMENT_LIMIT: usize = MEMORY_LIMIT as usize / size_of::<Element>();

/// Every matrix that a workgroup has made.
#[derive(Clone, Debug, Default)]
pub(crate) struct Matrices {
    table: Vec<Vec<Element>>,
    elements: usize,
}

#[derive(Clone, Copy)]
struct Shape {
    element: Scalar,
    scope: Scope,
    rows: usize,
    columns: usize,
    usage: CooperativeMatrixUse,
}

impl Shape {
    fn count(self) -> usize {
        self.rows.saturating_mul(self.columns)
    }

    /// The row and column of each element.
    fn places(self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.count()).map(move |index| (index / self.columns, index % self.columns))
    }

    fn element_size(self) -> u64 {
        self.element.bits().div_ceil(8).into()
    }
}

struct Matrix {
    shape: Shape,
    elements: Vec<Element>,
}

impl Matrix {
    /// Undefined outside the matrix, since the validator lets the sizes of operands differ.
    fn at(&self, row: usize, column: usize) -> Element {
        let Shape { rows, columns, .. } = self.shape;
        (row < rows && column < columns).then(|| self.elements[row * columns + column])?
    }
}

/// An instruction on matrices, and who runs it.
#[derive(Clone, Copy)]
struct Team<'a, 'b> {
    code: Code<'a>,
    instruction: Instruction<'a>,
    active: &'b [usize],
    /// How many invocations the scope has room for.
    size: usize,
}

impl Team<'_, '_> {
    /// The invocation that holds an element, if it is active.
    fn holder(&self, element: usize) -> Option<usize> {
        self.member(element % self.size)
    }

    fn member(&self, index: usize) -> Option<usize> {
        let who = self.active[0] / self.size * self.size + index;
        self.active.binary_search(&who).is_ok().then_some(who)
    }
}

fn defined(datum: Datum) -> Element {
    (!datum.is_undefined()).then(|| datum.first())
}

impl<'a> Machine<'a> {
    fn shape(&self, ty: ValueType) -> Option<Shape> {
        let ValueType::Opaque(ty) = ty else { return None };
        let TypeKind::CooperativeMatrix { element, scope, rows, columns, usage } = self.types[ty] else {
            return None;
        };
        Some(Shape { element, scope, rows: rows as usize, columns: columns as usize, usage })
    }

    /// Who holds the matrices that an instruction takes or makes, if it has any.
    pub(crate) fn matrix_scope(&self, code: Code<'_>, value: Value) -> Option<Scope> {
        if !self.has_matrices
            || !matches!(code.body.operation(value), Operation::Intrinsic(_) | Operation::Callback(..))
        {
            return None;
        }
        let instruction = code.body.instruction(value);
        let operands = instruction.operands.iter().map(|operand| code.body.ty(operand.value));
        operands.chain([instruction.ty]).find_map(|ty| self.shape(ty)).map(|shape| shape.scope)
    }

    fn holders(&self, scope: Scope) -> usize {
        if scope == Scope::Subgroup { self.settings.subgroup_size as usize } else { self.invocations.len() }
    }

    pub(crate) fn matrix_length(&self, ty: Type) -> Option<Datum> {
        let shape = self.shape(ValueType::Opaque(ty))?;
        Some(Datum::scalar(shape.count().div_ceil(self.holders(shape.scope)) as u64))
    }

    /// Charges for working through a matrix, before any room is taken for it.
    fn admit(&mut self, shape: Shape) -> Result {
        if shape.count().saturating_add(self.matrices.elements) > ELEMENT_LIMIT {
            fail!(Limit, "a workgroup's cooperative matrices take more than {MEMORY_LIMIT} bytes");
        }
        self.spend(shape.count() as u64)
    }

    fn add_matrix(&mut self, elements: Vec<Element>) -> Datum {
        self.matrices.elements += elements.len() + 2;
        self.matrices.table.push(elements);
        Datum::scalar(self.matrices.table.len() as u64)
    }

    /// The value of a variable's initializer, if its type is a matrix.
    pub(crate) fn constant_matrix(&mut self, ty: Type, element: u64) -> Result<Option<Datum>> {
        let Some(shape) = self.shape(ValueType::Opaque(ty)) else { return Ok(None) };
        self.admit(shape)?;
        Ok(Some(self.add_matrix(vec![Some(element); shape.count()])))
    }

    fn element_of(&self, matrix: Datum, index: usize) -> Element {
        match defined(matrix)?.checked_sub(1) {
            Some(number) => *self.matrices.table.get(number as usize)?.get(index)?,
            None => Some(0),
        }
    }

    fn own_operand(&self, team: &Team<'a, '_>, who: usize, operand: usize) -> Datum {
        self.read(team.code, who, team.instruction.operands[operand])
    }

    /// Puts together the elements that the team's invocations hold of an operand.
    fn matrix(&mut self, team: &Team<'a, '_>, operand: usize) -> Result<Matrix> {
        let Some(shape) = self.shape(team.code.body.ty(team.instruction.operand(operand))) else {
            fail!(Invalid, "operand {operand} is not a cooperative matrix");
        };
        self.admit(shape)?;
        let element = |index| self.element_of(self.own_operand(team, team.holder(index)?, operand), index);
        Ok(Matrix { shape, elements: (0..shape.count()).map(element).collect() })
    }

    /// Carries out `value` if it works on the elements of matrices, and says whether it does.
    pub(crate) fn execute_on_matrices(
        &mut self,
        code: Code<'a>,
        value: Value,
        active: &[usize],
    ) -> Result<bool> {
        let instruction = code.body.instruction(value);
        let (Operation::Intrinsic(intrinsic) | Operation::Callback(intrinsic, _)) = instruction.operation
        else {
            return Ok(false);
        };
        let scope = self.matrix_scope(code, value);
        let Some(scope) = scope.filter(|_| intrinsic.info().name().starts_with("matrix_")) else {
            return Ok(false);
        };
        let team = Team { code, instruction, active, size: self.holders(scope) };
        if let Some(shape) = self.shape(instruction.ty) {
            self.admit(shape)?;
            let elements = self.make_matrix(&team, intrinsic, shape)?;
            let matrix = self.add_matrix(elements);
            active.iter().for_each(|&who| self.write(code, who, value, &matrix));
        } else if intrinsic == Intrinsic::MATRIX_EXTRACT {
            for &who in active {
                let (matrix, index) = (self.own_operand(&team, who, 0), self.own_operand(&team, who, 1));
                let index = defined(index).and_then(|index| (index as usize).checked_mul(team.size));
                let element =
                    index.and_then(|index| self.element_of(matrix, index.checked_add(who % team.size)?));
                let result = element.map_or(self.undefined(instruction.ty), Datum::scalar);
                self.write(code, who, value, &result.fit(instruction.ty));
            }
        } else {
            let matrix = self.matrix(&team, 1)?;
            for (index, &element) in matrix.elements.iter().enumerate() {
                if let Some((who, pointer)) = self.element_address(&team, intrinsic, matrix.shape, index)? {
                    let datum = self.element_datum(element);
                    self.store_lanes(who, pointer, &datum, matrix.shape.element_size(), None)?;
                }
            }
        }
        Ok(true)
    }

    /// Who loads or stores an element, and where.
    fn element_address(
        &mut self,
        team: &Team<'a, '_>,
        intrinsic: Intrinsic,
        shape: Shape,
        index: usize,
    ) -> Result<Option<(usize, Pointer)>> {
        let (row, column) = (index / shape.columns, index % shape.columns);
        if matches!(intrinsic, Intrinsic::MATRIX_FROM_ARRAYS | Intrinsic::MATRIX_TO_ARRAYS) {
            let (line, along) =
                if shape.usage == CooperativeMatrixUse::MatrixBKHR { (column, row) } else { (row, column) };
            let Some(who) = team.member(line) else { return Ok(None) };
            let array = self.follow(&self.own_operand(team, who, 0));
            return Ok(Some((who, array.plus(along as u64 * shape.element_size()))));
        }
        let (line, along) = match team.instruction.attribute(LAYOUT) {
            CooperativeMatrixLayout::RowMajorKHR => (row, column),
            CooperativeMatrixLayout::ColumnMajorKHR => (column, row),
            _ => fail!(Unsupported, "a blocked layout of a cooperative matrix"),
        };
        let Some(who) = team.holder(index) else { return Ok(None) };
        let start = self.follow(&self.own_operand(team, who, 0));
        let stride = self.own_operand(team, who, team.instruction.operands.len() - 1);
        self.outcome.acted_on_undefined |= stride.is_undefined();
        let pointee = team.code.body.ty(team.instruction.operand(0)).pointer().map(|(_, pointee)| pointee);
        let pitch = stride.first().wrapping_mul(pointee.map_or(0, |pointee| self.types.size(pointee)));
        Ok(Some((who, start.plus(pitch.wrapping_mul(line as u64)).plus(along as u64 * shape.element_size()))))
    }

    fn element_datum(&self, element: Element) -> Datum {
        element.map_or(self.undefined(ValueType::number(64, 1)), Datum::scalar)
    }
}
