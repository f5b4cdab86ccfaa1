//! Products of vectors and matrices. A matrix is a composite of columns.
//!
//! The optimizer's `factor` knows a product by the shape that it is given here.

use nacre_ir::{AluOp, Build, Scalar, Source};
use nacre_spirv::Op;
use smallvec::SmallVec;

use super::composites::Scalars;
use crate::context::{Context, mismatch};
use crate::error::Result;
use crate::extended::{combine, dot};
use crate::ty::{Sort, Ty};

type Columns = SmallVec<[Source; 4]>;

/// The type of so many of the floats of a number or a matrix.
fn floats(ty: Ty, lanes: usize) -> Ty {
    Ty { sort: Sort::Float, lanes: lanes as u8, ..ty }
}

impl Context<'_> {
    /// The columns of a matrix whose scalars are those of `like`, and the number of its rows.
    fn matrix(&mut self, id: u32, like: Ty) -> Result<(Columns, usize)> {
        let (columns, ty) = self.parts(id)?;
        if ty.sort != Sort::Matrix || ty.scalar != like.scalar || Scalar::float(ty.bits) != Some(ty.scalar) {
            return Err(mismatch(id, ty, &format_args!("a matrix of {}", like.scalar)));
        }
        Ok((columns, ty.lanes.into()))
    }

    /// The products that give a scalar or a vector.
    pub(super) fn vector_product(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Source> {
        if op == Op::Dot && ty.scalar == Scalar::BFloat16 {
            let left = self.number(words[3])?;
            let reductions = [AluOp::Bfdot2, AluOp::Bfdot3, AluOp::Bfdot4];
            let reduction = reductions
                .get(usize::from(left.ty.lanes).wrapping_sub(2))
                .filter(|_| left.ty.scalar == ty.scalar);
            if left.ty.scalar == ty.scalar && left.ty.lanes > 4 {
                return Err(unsupported!("a dot product of {}", left.ty));
            }
            let reduction =
                *reduction.ok_or_else(|| mismatch(words[3], left.ty, &"a short vector of bf16"))?;
            let right = self.like(words[4], left.ty)?;
            return Ok(self.builder.alu(reduction, &[left.source, right]));
        }
        ensure!(ty.sort == Sort::Float, "this product cannot have the type {ty}");
        Ok(match op {
            Op::VectorTimesScalar => {
                let (vector, scalar) = (self.like(words[3], ty)?, self.like(words[4], floats(ty, 1))?);
                self.builder.fmul(vector, scalar)
            }
            Op::Dot => {
                let left = self.float(words[3])?;
                let right = self.like(words[4], left.ty)?;
                dot(&mut self.builder, left.source, right)
            }
            Op::MatrixTimesVector => {
                let (columns, _) = self.matrix(words[3], ty)?;
                let vector = self.like(words[4], floats(ty, columns.len()))?;
                combine(&mut self.builder, &columns, vector)
            }
            _ => {
                let (columns, rows) = self.matrix(words[4], ty)?;
                let vector = self.like(words[3], floats(ty, rows))?;
                let products: Scalars =
                    columns.iter().map(|&column| dot(&mut self.builder, vector, column)).collect();
                self.builder.vector(&products)
            }
        })
    }

    /// The columns that a product, or `OpTranspose`, gives.
    pub(super) fn matrix_product(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Columns> {
        ensure!(ty.sort == Sort::Matrix, "the result must be a matrix, not {ty}");
        if op == Op::OuterProduct {
            let (left, right) = (self.like(words[3], floats(ty, ty.lanes.into()))?, self.float(words[4])?);
            ensure!(right.ty.scalar == ty.scalar, "the vectors have different component types");
            return Ok((0..right.ty.lanes)
                .map(|lane| self.builder.fmul(left, right.source.lane(lane)))
                .collect());
        }
        let (left, rows) = self.matrix(words[3], ty)?;
        Ok(match op {
            Op::MatrixTimesScalar => {
                let scalar = self.like(words[4], floats(ty, 1))?;
                left.iter().map(|&column| self.builder.fmul(column, scalar)).collect()
            }
            Op::MatrixTimesMatrix => {
                let (right, inner) = self.matrix(words[4], ty)?;
                ensure!(
                    inner == left.len(),
                    "the left matrix has {} columns, but the right one {inner} rows",
                    left.len()
                );
                right.iter().map(|&column| combine(&mut self.builder, &left, column)).collect()
            }
            _ => (0..rows as u8)
                .map(|row| {
                    self.builder.vector(&left.iter().map(|column| column.lane(row)).collect::<Scalars>())
                })
                .collect(),
        })
    }
}
