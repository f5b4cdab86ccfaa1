//! Products of vectors and matrices. A matrix is a composite of columns.
//!
//! By option, a vector goes through the factors of a product one at a time, and the optimizer
//! removes the product if nothing else uses it:
//!
//! ```text
//! (A * B) * v   =>   A * (B * v)
//! v * (A * B)   =>   (v * A) * B
//! ```

use nacre_ir::{AluOp, Build, ConstructKind, Flags, Scalar, Source};
use nacre_spirv::Op;
use smallvec::SmallVec;

use super::composites::Scalars;
use crate::context::{Context, mismatch};
use crate::error::Result;
use crate::extended::{combine, dot};
use crate::ty::{Sort, Ty};

type Columns = SmallVec<[Source; 4]>;

/// How many vectors go through the factors of one product. For more, the product is cheaper.
const MOST_REGROUPINGS: u8 = 4;

/// A matrix that is the product of two others.
pub(super) struct Product {
    columns: Columns,
    factors: [Columns; 2],
    regroupings: u8,
}

/// The type of so many of the floats of a number or a matrix.
fn floats(ty: Ty, lanes: usize) -> Ty {
    Ty { sort: Sort::Float, lanes: lanes as u8, ..ty }
}

impl Context<'_> {
    fn may_regroup(&self) -> bool {
        self.index.regroups_products && !self.builder.flags().intersects(Flags::EXACT)
    }

    /// The factors of `columns`, if a vector is better off going through them.
    fn factors(&mut self, columns: &[Source]) -> Option<[Columns; 2]> {
        let products = &self.frame.products;
        let position =
            products.binary_search_by_key(&columns[0].value, |product| product.columns[0].value).ok()?;
        let body = self.builder.body();
        // A product that is made once is not made again in each round of a loop.
        let made_in = body.block(columns[0].value)?;
        let around = std::iter::successors(body.parent(self.builder.current_block()?), |&inner| {
            body.parent(body.header(inner))
        });
        let mut between = around.take_while(|&construct| !body.contains(construct, made_in)).enumerate();
        if between.any(|(depth, construct)| depth > 8 || body.kind(construct) == ConstructKind::Loop)
            || !self.may_regroup()
        {
            return None;
        }
        let product = &mut self.frame.products[position];
        (*product.columns == *columns && product.regroupings < MOST_REGROUPINGS).then(|| {
            product.regroupings += 1;
            product.factors.clone()
        })
    }

    /// `columns * vector`, or `vector * columns`.
    fn transform(&mut self, columns: Columns, mut vector: Source, vector_first: bool) -> Source {
        let mut pending: SmallVec<[Columns; 4]> = SmallVec::from_iter([columns]);
        while let Some(columns) = pending.pop() {
            match self.factors(&columns) {
                Some([left, right]) => {
                    pending.extend(if vector_first { [right, left] } else { [left, right] })
                }
                None if vector_first => {
                    let products: Scalars =
                        columns.iter().map(|&column| dot(&mut self.builder, vector, column)).collect();
                    vector = self.builder.vector(&products);
                }
                None => vector = combine(&mut self.builder, &columns, vector),
            }
        }
        vector
    }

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
                self.transform(columns, vector, false)
            }
            _ => {
                let (columns, rows) = self.matrix(words[4], ty)?;
                let vector = self.like(words[3], floats(ty, rows))?;
                self.transform(columns, vector, true)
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
                let columns: Columns =
                    right.iter().map(|&column| combine(&mut self.builder, &left, column)).collect();
                if self.may_regroup() {
                    self.frame.products.push(Product {
                        columns: columns.clone(),
                        factors: [left, right],
                        regroupings: 0,
                    });
                }
                columns
            }
            _ => (0..rows as u8)
                .map(|row| {
                    self.builder.vector(&left.iter().map(|column| column.lane(row)).collect::<Scalars>())
                })
                .collect(),
        })
    }
}
