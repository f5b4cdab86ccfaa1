//! Formulas whose inputs are values of the IR, and whose steps become its instructions.

use std::cell::RefCell;
use std::ops::Deref;

use nacre_ir::{AluOp, Build, Flags, FloatMode, Intrinsic, Source, Target, ValueType};
use nacre_ir_opcodes::BaseType;
use nacre_ir_opcodes::expansion::{self, Step};
pub(crate) use nacre_ir_opcodes::expansion::{Term, mask};

/// A step of a formula that is no ALU operation.
#[derive(Clone, Copy)]
enum Foreign {
    Input(Source),
    /// An intrinsic that changes nothing, with its type and any attribute.
    Intrinsic(Intrinsic, ValueType, Option<u32>),
    Lane(u8),
}

pub(crate) struct Formula<'a> {
    graph: expansion::Formula<'a>,
    /// By their tags in the graph.
    foreign: RefCell<Vec<Foreign>>,
}

impl<'a> Deref for Formula<'a> {
    type Target = expansion::Formula<'a>;

    fn deref(&self) -> &Self::Target {
        &self.graph
    }
}

impl<'a> Formula<'a> {
    pub(crate) fn new(target: &'a Target, mode: FloatMode) -> Self {
        Self { graph: expansion::Formula::new(target, mode), foreign: RefCell::default() }
    }

    fn add(&'a self, step: Foreign, bits: u8, terms: &[Term<'a>]) -> Term<'a> {
        let mut foreign = self.foreign.borrow_mut();
        foreign.push(step);
        self.graph.foreign(foreign.len() - 1, bits, terms)
    }

    pub(crate) fn input(&'a self, builder: &impl Build, source: Source) -> Term<'a> {
        let bits = builder.ty(source).bits();
        match builder.body().constant_splat(source) {
            Some(lane) => self.graph.constant(bits, lane),
            None => self.add(Foreign::Input(source), bits, &[]),
        }
    }

    /// Each lane of `source`.
    pub(crate) fn lanes(&'a self, builder: &impl Build, source: Source) -> Vec<Term<'a>> {
        let lanes = 0..builder.ty(source).lanes();
        lanes.map(|lane| self.input(builder, crate::common::lane_of(builder.body(), source, lane))).collect()
    }

    /// Each lane of an intrinsic that changes nothing and has one attribute.
    pub(crate) fn intrinsic(
        &'a self,
        intrinsic: Intrinsic,
        ty: ValueType,
        terms: &[Term<'a>],
        attribute: u32,
    ) -> Vec<Term<'a>> {
        self.lanes_of(self.add(Foreign::Intrinsic(intrinsic, ty, Some(attribute)), ty.bits(), terms), ty)
    }

    /// The same for one that has no attribute.
    pub(crate) fn bare_intrinsic(
        &'a self,
        intrinsic: Intrinsic,
        ty: ValueType,
        terms: &[Term<'a>],
    ) -> Vec<Term<'a>> {
        self.lanes_of(self.add(Foreign::Intrinsic(intrinsic, ty, None), ty.bits(), terms), ty)
    }

    fn lanes_of(&'a self, whole: Term<'a>, ty: ValueType) -> Vec<Term<'a>> {
        (0..ty.lanes()).map(|lane| self.add(Foreign::Lane(lane), ty.bits(), &[whole])).collect()
    }

    /// Builds a vector, or a scalar, of these lanes.
    pub(crate) fn build_vector(&self, builder: &mut impl Build, lanes: &[Term<'_>]) -> Source {
        let sources = self.build(builder, lanes, builder.flags());
        builder.vector(&sources)
    }

    /// Builds what `results` need, and gives a source for each. Only the steps that compute with
    /// floats take a relaxed precision from `flags`: the others may work on a float's bits.
    pub(crate) fn build(&self, builder: &mut impl Build, results: &[Term<'_>], flags: Flags) -> Vec<Source> {
        let (foreign, strict) = (self.foreign.borrow(), flags.without(Flags::PERMISSIONS));
        let relaxed = strict | flags & Flags::RELAXED_PRECISION;
        builder.set_flags(strict);
        self.graph.build(results, |step| match step {
            Step::Constant { bits, lane } => builder.constant(bits, &[lane]).into(),
            Step::Operation { op, operands, .. } => {
                builder.set_flags(if reads_floats(op) { relaxed } else { strict });
                let result = builder.alu(op, operands);
                builder.set_flags(strict);
                result
            }
            Step::Foreign { tag, operands } => match foreign[tag] {
                Foreign::Input(source) => source,
                Foreign::Intrinsic(intrinsic, ty, attribute) => {
                    builder.intrinsic(intrinsic, ty, operands, attribute.as_slice()).into()
                }
                Foreign::Lane(lane) => operands[0].lane(lane),
            },
        })
    }
}

fn reads_floats(op: AluOp) -> bool {
    op.info().inputs().iter().all(|input| input.base() == BaseType::Float)
}
