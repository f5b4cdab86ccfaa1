//! The values of constants. They are worked out in the module's order, so nothing recurses on a
//! chain of them.

use arrayvec::ArrayVec;
use nacre_ir::AluOp;
use nacre_spirv::{BuiltIn, Decoration, Op};

use super::specialize::MOST_STEPS;
use super::{Index, Indexer, Kind};
use crate::Error;
use crate::context::mismatch;
use crate::error::Result;
use crate::ty::{Sort, Ty};

pub(crate) type Lanes = ArrayVec<u64, 16>;

/// A place in the table of constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct KnownId(pub(crate) u32);

impl KnownId {
    pub(crate) const ZERO: Self = Self(0);
    pub(crate) const UNDEF: Self = Self(1);
}

/// A constant, which gets its type from where it is used.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Known {
    Zero,
    Undef,
    Scalar(u64),
    /// A vector whose lanes start here in the table of lanes.
    Vector(u32),
    /// A composite whose parts start here in the table of parts.
    Parts(u32),
    /// A composite or a cooperative matrix whose parts are all the same.
    Repeat(KnownId),
    /// A sampler, by the place of its `OpConstantSampler`.
    Sampler(u32),
    /// A pointer to the global variable of this id.
    Variable(u32),
    /// A pointer that the `OpSpecConstantOp` at this place derives from a constant pointer, by the
    /// given number of such steps.
    Derived {
        offset: u32,
        steps: u8,
    },
    /// The size of a descriptor of the type with this id.
    DescriptorSize(u32),
    /// How many elements an invocation holds of the cooperative matrix type with this id.
    MatrixLength(u32),
    /// An operation whose operands start here in the table of parts, and one of which only a device
    /// knows. Operands may be shared, so only its `depth` is bounded, and not its tree.
    Expression {
        op: AluOp,
        operands: u32,
        depth: u8,
    },
    /// The specialization constant at this place in the list, which stays symbolic.
    Open(u32),
    /// An operation on scalars that start here in the table of parts, some of them symbolic.
    Computed {
        op: AluOp,
        bits: u8,
        operands: u32,
    },
    /// A vector whose lanes start here in the table of parts, some of them symbolic.
    SymbolicVector(u32),
    /// An expression that is past that bound.
    TooDeep,
    /// The `FConvert` at this place, on whose result the entry points' float controls disagree.
    Converted(u32),
    /// The result of the instruction at this place, which is not handled.
    Unsupported(u32),
}

pub(super) fn first_known(capacity: usize) -> Vec<Known> {
    let mut known = Vec::with_capacity(capacity + 2);
    known.extend([Known::Zero, Known::Undef]);
    known
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |all, &byte| all << 8 | u64::from(byte))
}

impl Index<'_> {
    #[inline]
    pub(crate) fn known(&self, id: KnownId) -> Known {
        self.known[id.0 as usize]
    }

    /// Whether a constant number can be had without any instruction.
    #[inline]
    pub(crate) fn is_plain(&self, id: KnownId) -> bool {
        matches!(self.known(id), Known::Zero | Known::Undef | Known::Scalar(_) | Known::Vector(_))
    }

    pub(crate) fn constant_count(&self) -> usize {
        self.known.len()
    }

    /// A part of a constant composite, or an operand of an expression.
    #[inline]
    pub(crate) fn known_part(&self, id: KnownId, position: u32) -> KnownId {
        match self.known(id) {
            Known::Parts(start)
            | Known::SymbolicVector(start)
            | Known::Expression { operands: start, .. }
            | Known::Computed { operands: start, .. } => self.known_parts[(start + position) as usize],
            Known::Repeat(part) => part,
            _ => id,
        }
    }

    /// The lanes of a constant number; zeroes for an undefined one.
    pub(crate) fn known_lanes(&self, id: KnownId, count: u8) -> Result<Lanes> {
        Ok(match self.known(id) {
            Known::Zero | Known::Undef => (0..count).map(|_| 0).collect(),
            Known::Scalar(lane) => (0..count).map(|_| lane).collect(),
            Known::Vector(start) => {
                self.known_lanes[start as usize..][..count.into()].iter().copied().collect()
            }
            _ => return Err(self.not_known(id)),
        })
    }

    /// Why a constant cannot be had as it was asked for.
    #[cold]
    pub(crate) fn not_known(&self, id: KnownId) -> Error {
        match self.known(id) {
            Known::Unsupported(offset) => {
                let words = self.words_at(offset);
                let op = Op(words[0] as u16);
                match op {
                    Op::SpecConstantOp => unsupported!("this use of {} in a constant", Op(words[3] as u16)),
                    _ => Error::unsupported_op(op),
                }
                .at(self.words, offset as usize)
            }
            Known::Open(_) | Known::Computed { .. } | Known::SymbolicVector(_) => self.needs_value(id),
            Known::TooDeep => {
                unsupported!("a constant that only the device knows, of more than {MOST_STEPS} levels")
            }
            Known::Converted(_) => unsupported!("this use of a constant that differs between entry points"),
            _ => unsupported!("this use of a constant that only the device knows"),
        }
    }

    /// A constant, or the pointer to a global variable, with its type.
    #[inline]
    pub(crate) fn constant(&self, id: u32) -> Result<(KnownId, Ty)> {
        let definition = self.expect(id, Kind::Constant)?;
        Ok((KnownId(definition.data), definition.ty))
    }

    /// The value of `id`, zero-extended, if it is a constant scalar integer.
    #[inline]
    pub(crate) fn integer_if_constant(&self, id: u32) -> Option<u64> {
        let definition = &self.definitions[id as usize];
        if definition.kind != Kind::Constant
            || definition.ty.sort != Sort::Integer
            || definition.ty.lanes != 1
        {
            return None;
        }
        match self.known(KnownId(definition.data)) {
            Known::Scalar(lane) => Some(lane),
            Known::Zero => Some(0),
            _ => None,
        }
    }

    /// The value of a constant integer or boolean, zero-extended.
    pub(crate) fn scalar_constant(&self, id: u32) -> Result<u64> {
        let (known, ty) = self.constant(id)?;
        if !matches!(ty.sort, Sort::Integer | Sort::Bool) || ty.lanes != 1 {
            return Err(mismatch(id, ty, &"a scalar integer"));
        }
        if let Known::Scalar(lane) = self.known(known) {
            Ok(lane)
        } else {
            Ok(self.known_lanes(known, 1)?[0])
        }
    }

    /// The value of a constant integer, signed if its type is.
    pub(crate) fn signed_constant(&self, id: u32) -> Result<i128> {
        let (lane, ty) = (self.scalar_constant(id)?, self.constant(id)?.1);
        let unused = 64 - ty.bits;
        Ok(if ty.scalar.is_signed() { ((lane << unused) as i64 >> unused).into() } else { lane.into() })
    }

    /// The value of a constant integer that must fit 32 bits.
    pub(crate) fn word_constant(&self, id: u32) -> Result<u32> {
        u32::try_from(self.scalar_constant(id)?).map_err(|_| invalid!("the constant %{id} is too large"))
    }
}

impl Indexer<'_, '_> {
    #[inline]
    pub(super) fn add_known(&mut self, known: Known) -> KnownId {
        self.index.known.push(known);
        KnownId(self.index.known.len() as u32 - 1)
    }

    pub(super) fn add_lanes(&mut self, lanes: &[u64]) -> KnownId {
        if let [only] = lanes {
            return self.add_known(Known::Scalar(*only));
        }
        let start = self.index.known_lanes.len() as u32;
        self.index.known_lanes.extend_from_slice(lanes);
        self.add_known(Known::Vector(start))
    }

    /// A constant or a global variable, as an operand of a constant.
    #[inline]
    pub(super) fn constant_operand(&mut self, id: u32) -> Result<(KnownId, Ty)> {
        match *self.index.definition(id)? {
            definition if definition.kind == Kind::Variable => {
                Ok((self.add_known(Known::Variable(id)), definition.ty))
            }
            _ => self.index.constant(id),
        }
    }

    #[inline]
    pub(super) fn typed_constant(&mut self, id: u32, wanted: Ty) -> Result<KnownId> {
        let (known, ty) = self.constant_operand(id)?;
        if self.index.same_type(ty, wanted) { Ok(known) } else { Err(mismatch(id, ty, &wanted)) }
    }

    pub(super) fn declare_constant(&mut self, op: Op, words: &[u32]) -> Result<()> {
        let (ty, id, operands) = (self.index.ty(words[1])?, words[2], &words[3..]);
        let known = match op {
            Op::Constant | Op::SpecConstant => {
                ensure!(
                    ty.is_number() && ty.lanes == 1 && ty.bits > 1,
                    "this constant cannot have the type {ty}"
                );
                let lane = match (operands, ty.bits) {
                    (&[word], ..=32) => u64::from(word) & (u64::MAX >> (64 - ty.bits)),
                    (&[low, high], 64) => u64::from(low) | u64::from(high) << 32,
                    _ => return Err(invalid!("a constant of {ty} cannot have {} words", operands.len())),
                };
                let known =
                    if op == Op::SpecConstant { self.specialize(id, ty, lane)? } else { Known::Scalar(lane) };
                self.add_known(known)
            }
            Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                ensure!(ty.sort == Sort::Bool && ty.lanes == 1, "a truth value cannot have the type {ty}");
                let lane = matches!(op, Op::ConstantTrue | Op::SpecConstantTrue).into();
                let is_plain = matches!(op, Op::ConstantTrue | Op::ConstantFalse);
                let known = if is_plain { Known::Scalar(lane) } else { self.specialize(id, ty, lane)? };
                self.add_known(known)
            }
            Op::ConstantNull | Op::Undef | Op::PoisonKHR => {
                let has_values = self.index.facts(ty).is_loadable;
                ensure!(
                    has_values || ty.sort == Sort::Other || op != Op::ConstantNull,
                    "the type {ty} has no null"
                );
                match op {
                    _ if !has_values => {
                        self.add_known(Known::Unsupported(self.index.definitions[ty.id as usize].offset))
                    }
                    Op::ConstantNull => KnownId::ZERO,
                    _ => KnownId::UNDEF,
                }
            }
            _ if ty.sort == Sort::Other => {
                self.add_known(Known::Unsupported(self.index.definitions[ty.id as usize].offset))
            }
            Op::ConstantComposite | Op::SpecConstantComposite if ty.sort != Sort::CooperativeMatrix => {
                self.composite(ty, operands)?
            }
            Op::ConstantComposite
            | Op::SpecConstantComposite
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT => self.replicated(ty, operands)?,
            Op::ConstantDataKHR => self.data(ty, operands)?,
            Op::SpecConstantDataKHR => {
                self.keep_default(id)?;
                self.data(ty, operands)?
            }
            Op::ConstantSampler => {
                ensure!(self.index.op_of(ty.id) == Op::TypeSampler, "a sampler cannot have the type {ty}");
                self.add_known(Known::Sampler(self.offset as u32))
            }
            Op::ConstantSizeOfEXT => {
                ensure!(
                    ty.sort == Sort::Integer && ty.lanes == 1 && ty.bits >= 32,
                    "a size cannot have the type {ty}"
                );
                let descriptor = self.index.ty(operands[0])?;
                ensure!(
                    matches!(descriptor.sort, Sort::Handle | Sort::Other),
                    "the type {descriptor} has no descriptor"
                );
                self.add_known(Known::DescriptorSize(descriptor.id))
            }
            Op::SpecConstantOp => self.constant_operation(ty, Op(operands[0] as u16), &operands[1..])?,
            _ => self.add_known(Known::Unsupported(self.offset as u32)),
        };
        self.define(id, Kind::Constant, ty, known.0)?;
        if ty.lanes == 3 && self.index.literal(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize.0) {
            self.index.workgroup_size = Some(id);
        }
        Ok(())
    }

    fn composite(&mut self, ty: Ty, operands: &[u32]) -> Result<KnownId> {
        let has_parts =
            ty.is_composite() && self.index.facts(ty).is_loadable || ty.is_number() && ty.lanes > 1;
        ensure!(has_parts, "a constant composite cannot have the type {ty}");
        self.index.require_length(ty)?;
        let count = self.index.part_count(ty);
        ensure!(operands.len() == count as usize, "the {ty} has {count} parts, not {}", operands.len());
        if ty.is_number() {
            let (element, mut lanes) = (self.index.part_type(ty, 0)?, Lanes::new());
            for &operand in operands {
                let lane = self.typed_constant(operand, element)?;
                lanes.push(match self.index.known(lane) {
                    Known::Scalar(lane) => lane,
                    Known::Zero | Known::Undef => 0,
                    Known::Open(_) | Known::Computed { .. } => {
                        let lanes = operands.iter().map(|&id| self.typed_constant(id, element));
                        let lanes = lanes.collect::<Result<Vec<_>>>()?;
                        return Ok(self.vector_of(&lanes));
                    }
                    _ => return Ok(self.add_known(Known::Unsupported(self.offset as u32))),
                });
            }
            return Ok(self.add_lanes(&lanes));
        }
        let start = self.index.known_parts.len() as u32;
        for (position, &operand) in operands.iter().enumerate() {
            let part = self.typed_constant(operand, self.index.part_type(ty, position as u32)?)?;
            self.index.known_parts.push(part);
        }
        Ok(self.add_known(Known::Parts(start)))
    }

    /// An array of integers that are packed into words, the lowest first.
    fn data(&mut self, ty: Ty, words: &[u32]) -> Result<KnownId> {
        let element = self.index.part_type(ty, 0)?;
        let fits = ty.sort == Sort::Array && element.sort == Sort::Integer && element.lanes == 1;
        ensure!(fits, "constant data cannot have the type {ty}");
        let (count, width) = (self.index.part_count(ty) as usize, usize::from(element.bits / 8));
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        ensure!(count <= bytes.len() / width, "the data is too short for the {ty}");
        let start = self.index.known_parts.len() as u32;
        for bytes in bytes.chunks(width).take(count) {
            let part = self.add_known(Known::Scalar(little_endian(bytes)));
            self.index.known_parts.push(part);
        }
        Ok(self.add_known(Known::Parts(start)))
    }

    fn replicated(&mut self, ty: Ty, operands: &[u32]) -> Result<KnownId> {
        let &[operand] = operands else { return Err(invalid!("this constant takes one operand")) };
        ensure!(self.index.facts(ty).is_loadable, "a constant composite cannot have the type {ty}");
        self.index.require_length(ty)?;
        let part = self.typed_constant(operand, self.index.part_type(ty, 0)?)?;
        if ty.sort == Sort::Struct {
            self.spend(self.index.part_count(ty).into())?;
            for position in 1..self.index.part_count(ty) {
                self.typed_constant(operand, self.index.part_type(ty, position)?)?;
            }
        }
        if ty.is_number() && self.index.is_symbolic(part) {
            return Ok(self.vector_of(&[part; 16][..ty.lanes.into()]));
        }
        if ty.is_number() {
            let lane = self.index.known_lanes(part, 1)?[0];
            return Ok(self.add_lanes(&[lane; 16][..ty.lanes.into()]));
        }
        Ok(self.add_known(Known::Repeat(part)))
    }
}
