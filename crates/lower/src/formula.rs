//! The notation that expansions are written in.
//!
//! A [`Formula`] is a small graph of per-lane operations, in which [`Term`]s are combined with
//! Rust's operators. An operation that the target lacks is expanded as it is added, and constants
//! are folded. Only what the result needs is then built.

use std::cell::{Cell, RefCell};
use std::ops;

use arrayvec::ArrayVec;
use nacre_ir::AluOp::{self, *};
use nacre_ir::{Build, Flags, FloatMode, Intrinsic, Source, Target, ValueType};
use nacre_ir_opcodes::{AluType, BaseType, Conversion, Denormals, evaluate, float_to_bits};

/// Expansions nest this deep only if they go round in a circle, for lack of a native operation.
const MOST_DEPTH: u32 = 24;

#[derive(Clone)]
enum Node {
    Input(Source),
    Constant(u64),
    Operation(AluOp, ArrayVec<u32, 4>),
    /// An intrinsic that changes nothing, with its lane count and its attribute.
    Intrinsic(Intrinsic, ArrayVec<u32, 4>, u8, u32),
    Lane(u32, u8),
}

pub(crate) struct Formula<'a> {
    pub(crate) target: &'a Target,
    pub(crate) mode: FloatMode,
    nodes: RefCell<Vec<(Node, u8)>>,
    depth: Cell<u32>,
    stuck: Cell<Option<(AluOp, u8)>>,
}

/// A number in a formula. Operators are the unsigned integer operations.
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub(crate) formula: &'a Formula<'a>,
    node: u32,
    pub(crate) bits: u8,
}

pub(crate) fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The size of the unsized operands, from the size of each operand.
pub(crate) fn unsized_bits(op: AluOp, mut sizes: impl Iterator<Item = u8>) -> u8 {
    let position = op.info().inputs().iter().position(|input| input.bits() == 0);
    position.and_then(|position| sizes.nth(position)).unwrap_or(32)
}

impl<'a> Formula<'a> {
    pub(crate) fn new(target: &'a Target, mode: FloatMode) -> Self {
        Self { target, mode, nodes: RefCell::default(), depth: Cell::new(0), stuck: Cell::new(None) }
    }

    /// An operation that was needed, but is neither native nor can be expanded.
    pub(crate) fn stuck(&self) -> Option<(AluOp, u8)> {
        self.stuck.get()
    }

    fn add(&'a self, node: Node, bits: u8) -> Term<'a> {
        let mut nodes = self.nodes.borrow_mut();
        nodes.push((node, bits));
        Term { formula: self, node: nodes.len() as u32 - 1, bits }
    }

    pub(crate) fn input(&'a self, builder: &impl Build, source: Source) -> Term<'a> {
        let node = builder.body().constant_splat(source).map_or(Node::Input(source), Node::Constant);
        self.add(node, builder.ty(source).bits())
    }

    pub(crate) fn constant(&'a self, bits: u8, lane: u64) -> Term<'a> {
        self.add(Node::Constant(lane & mask(bits)), bits)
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
        let operands = terms.iter().map(|term| term.node).collect();
        let whole = self.add(Node::Intrinsic(intrinsic, operands, ty.lanes(), attribute), ty.bits());
        (0..ty.lanes()).map(|lane| self.add(Node::Lane(whole.node, lane), ty.bits())).collect()
    }

    /// Builds a vector, or a scalar, of these lanes.
    pub(crate) fn build_vector(&self, builder: &mut impl Build, lanes: &[Term<'_>]) -> Source {
        let sources = self.build(builder, lanes, builder.flags());
        builder.vector(&sources)
    }

    pub(crate) fn apply(&'a self, op: AluOp, terms: &[Term<'a>]) -> Term<'a> {
        let bits = unsized_bits(op, terms.iter().map(|term| term.bits));
        let result_bits = op.info().output().bits_or(bits);
        if let Some(lanes) =
            terms.iter().map(|term| term.known().map(|lane| [lane])).collect::<Option<Vec<_>>>()
        {
            let inputs: ArrayVec<&[u64], 4> = lanes.iter().map(|lane| &lane[..]).collect();
            let mut result = [0];
            evaluate(op, bits, &inputs, &mut result, self.mode);
            return self.constant(result_bits, result[0]);
        }
        if let Some(simpler) = simplify(op, terms) {
            return simpler;
        }
        if !self.target.has(op, bits) && self.stuck().is_none() {
            self.depth.set(self.depth.get() + 1);
            let expanded =
                (self.depth.get() < MOST_DEPTH).then(|| crate::alu::expand(op, bits, terms)).flatten();
            self.depth.set(self.depth.get() - 1);
            match expanded {
                Some(term) => return term,
                None => self.stuck.set(self.stuck().or(Some((op, bits)))),
            }
        }
        let mut operands: ArrayVec<u32, 4> = terms.iter().map(|term| term.node).collect();
        if matches!(op, Ishl | Ishr | Ushr) && (!self.target.shifts_wrap || terms[1].known().is_some()) {
            operands[1] = (terms[1] & i64::from(bits - 1)).node;
        }
        self.add(Node::Operation(op, operands), result_bits)
    }

    /// Builds what `results` need, and gives a source for each.
    pub(crate) fn build(&self, builder: &mut impl Build, results: &[Term<'_>], flags: Flags) -> Vec<Source> {
        let nodes = self.nodes.borrow();
        let mut needed = vec![false; nodes.len()];
        results.iter().for_each(|result| needed[result.node as usize] = true);
        for (index, (node, _)) in nodes.iter().enumerate().rev() {
            match node {
                Node::Operation(_, operands) | Node::Intrinsic(_, operands, ..) if needed[index] => {
                    operands.iter().for_each(|&operand| needed[operand as usize] = true);
                }
                Node::Lane(whole, _) => needed[*whole as usize] |= needed[index],
                _ => {}
            }
        }
        builder.set_flags(flags);
        let mut built: Vec<Option<Source>> = Vec::with_capacity(nodes.len());
        for ((node, bits), needed) in nodes.iter().zip(needed) {
            let sources = |operands: &[u32]| -> ArrayVec<Source, 4> {
                operands.iter().filter_map(|&operand| built[operand as usize]).collect()
            };
            let source = needed.then(|| match node {
                Node::Input(source) => *source,
                Node::Constant(lane) => builder.constant(*bits, &[*lane]).into(),
                Node::Operation(op, operands) => builder.alu(*op, &sources(operands)),
                Node::Intrinsic(intrinsic, operands, lanes, attribute) => builder
                    .intrinsic(
                        *intrinsic,
                        ValueType::number(*bits, *lanes),
                        &sources(operands),
                        &[*attribute],
                    )
                    .into(),
                Node::Lane(whole, lane) => sources(&[*whole])[0].lane(*lane),
            });
            built.push(source);
        }
        results.iter().filter_map(|result| built[result.node as usize]).collect()
    }
}

/// The identities that expansions lean on, so that they need no special cases.
fn simplify<'a>(op: AluOp, terms: &[Term<'a>]) -> Option<Term<'a>> {
    let a = terms[0];
    match op {
        Imov | Fmov => Some(a),
        Bcsel => a.known().map(|truth| terms[if truth == 0 { 2 } else { 1 }]),
        Ishl | Ishr | Ushr => {
            let stays = terms[1].known().is_some_and(|count| count % u64::from(a.bits) == 0);
            (stays || a.known() == Some(0)).then_some(a)
        }
        Isub => (terms[1].known() == Some(0)).then_some(a),
        Iadd | Ior | Ixor | Iand | Imul | UmulHigh => {
            let (other, constant) = if a.known().is_some() { (terms[1], a) } else { (a, terms[1]) };
            match (op, constant.known()?) {
                (Iadd | Ior | Ixor, 0) | (Imul, 1) => Some(other),
                (_, 0) => Some(constant),
                (Iand, lane) if lane == mask(a.bits) => Some(other),
                _ => None,
            }
        }
        Unpack64_2x32SplitX | Unpack64_2x32SplitY => match &a.formula.nodes.borrow()[a.node as usize].0 {
            Node::Operation(Pack64_2x32Split, halves) => {
                Some(Term { node: halves[usize::from(op == Unpack64_2x32SplitY)], bits: 32, ..a })
            }
            _ => None,
        },
        _ => None,
    }
}

/// A term, or a literal that takes its size from the other operand.
pub(crate) trait Operand<'a>: Copy {
    fn term(self, formula: &'a Formula<'a>, bits: u8) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn term(self, _: &'a Formula<'a>, _: u8) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn term(self, formula: &'a Formula<'a>, bits: u8) -> Term<'a> {
        formula.constant(bits, self as u64)
    }
}

impl<'a> Operand<'a> for f64 {
    fn term(self, formula: &'a Formula<'a>, bits: u8) -> Term<'a> {
        formula.constant(bits, float_to_bits(self, bits))
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident)*) => {$(
        pub(crate) fn $method(self, other: impl Operand<'a>) -> Self {
            self.with($op, other)
        }
    )*};
}

impl<'a> Term<'a> {
    binary_methods! {
        ieq Ieq ine Ine ilt Ilt ige Ige ult Ult uge Uge imin Imin imax Imax umin Umin umax Umax ishr Ishr
        umul_high UmulHigh fadd Fadd fsub Fsub fmul Fmul fdiv Fdiv fmin Fmin fmax Fmax feq Feq fne Fne flt Flt fge Fge
    }

    pub(crate) fn known(self) -> Option<u64> {
        if let Node::Constant(lane) = self.formula.nodes.borrow()[self.node as usize].0 {
            Some(lane)
        } else {
            None
        }
    }

    /// A literal of the same size.
    pub(crate) fn like(self, literal: impl Operand<'a>) -> Self {
        literal.term(self.formula, self.bits)
    }

    pub(crate) fn word(self, literal: impl Operand<'a>) -> Self {
        literal.term(self.formula, 32)
    }

    pub(crate) fn then(self, op: AluOp) -> Self {
        self.formula.apply(op, &[self])
    }

    pub(crate) fn with(self, op: AluOp, other: impl Operand<'a>) -> Self {
        let other = other.term(self.formula, op.info().inputs()[1].bits_or(self.bits));
        self.formula.apply(op, &[self, other])
    }

    pub(crate) fn select(self, then: Self, otherwise: impl Operand<'a>) -> Self {
        self.formula.apply(Bcsel, &[self, then, then.like(otherwise)])
    }

    /// A boolean as 0 or 1.
    pub(crate) fn count(self, bits: u8) -> Self {
        self.select(self.formula.constant(bits, 1), 0)
    }

    pub(crate) fn convert(self, from: BaseType, to: BaseType, bits: u8) -> Self {
        let conversion = Conversion::new(AluType::new(from, self.bits), AluType::new(to, bits));
        self.then(conversion.select().expect("every pair of types has a plain conversion"))
    }

    /// Truncated, or extended with zeroes or with its sign.
    pub(crate) fn resize(self, signed: bool, bits: u8) -> Self {
        let base = if signed && bits > self.bits { BaseType::Int } else { BaseType::Uint };
        self.convert(base, base, bits)
    }

    pub(crate) fn unsigned(self, bits: u8) -> Self {
        self.resize(false, bits)
    }

    pub(crate) fn float(self, bits: u8) -> Self {
        self.convert(BaseType::Float, BaseType::Float, bits)
    }

    pub(crate) fn halves(self) -> (Self, Self) {
        (self.then(Unpack64_2x32SplitX), self.then(Unpack64_2x32SplitY))
    }

    pub(crate) fn join(self, high: impl Operand<'a>) -> Self {
        self.with(Pack64_2x32Split, high)
    }

    /// The least signed integer of this size, which is also a float's sign bit.
    pub(crate) fn sign_bit(self) -> Self {
        self.formula.constant(self.bits, 1 << (self.bits - 1))
    }

    /// `count` bits from bit `first`, extended.
    pub(crate) fn field(self, signed: bool, first: u8, count: u8) -> Self {
        if signed {
            (self << i64::from(self.bits - first - count)).ishr(i64::from(self.bits - count))
        } else if first + count == self.bits {
            self >> i64::from(first)
        } else {
            (self >> i64::from(first)) & mask(count) as i64
        }
    }

    pub(crate) fn is_nan(self) -> Self {
        self.fne(self)
    }

    /// A float's bits as arithmetic would read them.
    pub(crate) fn flushed(self) -> Self {
        if self.formula.mode.denormals(self.bits) != Denormals::Flush {
            return self;
        }
        (self & self.like(f64::INFINITY)).ieq(0).select(self & self.sign_bit(), self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident)*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Term<'a> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.with($op, other)
            }
        }
    )*};
}

operators! {
    Add add Iadd Sub sub Isub Mul mul Imul BitAnd bitand Iand BitOr bitor Ior BitXor bitxor Ixor Shl shl Ishl Shr shr Ushr
}

impl ops::Not for Term<'_> {
    type Output = Self;
    fn not(self) -> Self {
        self.then(Inot)
    }
}

impl ops::Neg for Term<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.then(Ineg)
    }
}
