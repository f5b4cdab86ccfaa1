//! Reads and rebuilds the accesses that `lower-addresses` leaves.

use nacre_ir::attribute::{ALIGNMENT, Attributes, DISPLACEMENT, SPACE};
use nacre_ir::{
    AddressFormat, AddressSpace, AluOp, Body, Build, Flags, Instruction, Intrinsic, MemoryAccess, Operation,
    Robustness, Source, Target, Value, ValueType,
};
use smallvec::SmallVec;

use super::layout::pool_of;
use crate::common::lane_of;

/// The intrinsics for one kind of access, in each of the ways to say where it goes.
pub(crate) type Rows = [Intrinsic; 5];
pub(crate) const BY_OFFSET: usize = 0;
pub(crate) const BY_DESCRIPTOR: usize = 1;
pub(crate) const BY_ADDRESS: usize = 2;
pub(crate) const BASED: usize = 3;
pub(crate) const BOUNDED: usize = 4;
pub(crate) const LOADS: Rows = [
    Intrinsic::LOAD_OFFSET,
    Intrinsic::LOAD_BUFFER,
    Intrinsic::LOAD_GLOBAL,
    Intrinsic::LOAD_BASED,
    Intrinsic::LOAD_BOUNDED,
];
pub(crate) const STORES: Rows = [
    Intrinsic::STORE_OFFSET,
    Intrinsic::STORE_BUFFER,
    Intrinsic::STORE_GLOBAL,
    Intrinsic::STORE_BASED,
    Intrinsic::STORE_BOUNDED,
];
pub(crate) const ATOMICS: Rows = [
    Intrinsic::ATOMIC_OFFSET,
    Intrinsic::ATOMIC_BUFFER,
    Intrinsic::ATOMIC_GLOBAL,
    Intrinsic::ATOMIC_BASED,
    Intrinsic::ATOMIC_BOUNDED,
];
pub(crate) const EXCHANGES: Rows = [
    Intrinsic::COMPARE_EXCHANGE_OFFSET,
    Intrinsic::COMPARE_EXCHANGE_BUFFER,
    Intrinsic::COMPARE_EXCHANGE_GLOBAL,
    Intrinsic::COMPARE_EXCHANGE_BASED,
    Intrinsic::COMPARE_EXCHANGE_BOUNDED,
];

/// For each row, which operand is the offset or the address. What is stored follows it.
const POSITIONS: [usize; 5] = [1, 1, 0, 1, 2];

/// The space by which `target` knows an access of `row` into `space`.
pub(super) fn asked_space(target: &Target, row: usize, space: AddressSpace) -> AddressSpace {
    match row {
        BY_OFFSET => pool_of(space).unwrap_or(space),
        BY_DESCRIPTOR if !target.addresses_buffers_late(space) => space,
        _ => AddressSpace::Global,
    }
}

/// What an access outside a buffer must do. The format `BoundedGlobal` promises the most by itself.
pub(super) fn robustness(target: &Target, space: AddressSpace) -> Robustness {
    match target.robustness(space) {
        Robustness::Unchecked if target.address_format(space) == AddressFormat::BoundedGlobal => {
            Robustness::Robust2
        }
        stated => stated,
    }
}

/// A scalar as something unknown plus a constant, modulo its size.
pub(super) fn decompose(body: &Body, position: Source) -> (Option<Source>, i64) {
    let (mut rest, mut offset) = (lane_of(body, position, 0), 0i64);
    for _ in 0..8 {
        if let Some(constant) = body.constant_signed(rest) {
            return (None, offset.wrapping_add(constant));
        }
        let (Operation::Alu(AluOp::Iadd), &[left, right]) =
            (body.operation(rest.value), body.operands(rest.value))
        else {
            break;
        };
        let [left, right] = [left, right].map(|operand| lane_of(body, operand, rest.swizzle.get(0)));
        let (other, constant) = match (body.constant_signed(left), body.constant_signed(right)) {
            (_, Some(constant)) => (left, constant),
            (Some(constant), _) => (right, constant),
            _ => break,
        };
        (rest, offset) = (other, offset.wrapping_add(constant));
    }
    (Some(rest), offset)
}

/// A lowered load, store or atomic.
#[derive(Clone, Copy)]
pub(super) struct Lowered {
    pub(super) rows: &'static Rows,
    /// Its place in `rows`.
    pub(super) row: usize,
    /// The index of the operand that is the offset or the address.
    pub(super) position: usize,
    pub(super) displacement: u32,
    /// A power of two that divides the offset or address, with the displacement.
    pub(super) alignment: u32,
    /// The memory as the shader names it, or `Global` if that is no longer known.
    pub(super) space: AddressSpace,
    /// What the target is asked about.
    pub(super) access: MemoryAccess,
    /// The most alignment that the start of the memory allows.
    pub(super) start_alignment: u32,
}

impl Lowered {
    #[inline(always)]
    pub(super) fn of(target: &Target, body: &Body, instruction: &Instruction<'_>) -> Option<Self> {
        let Operation::Intrinsic(intrinsic) = instruction.operation else { return None };
        let find = |rows: &'static Rows| Some((rows, rows.iter().position(|&it| it == intrinsic)?));
        let place =
            find(&LOADS).or_else(|| find(&STORES)).or_else(|| find(&ATOMICS)).or_else(|| find(&EXCHANGES))?;
        Self::at(place, target, body, instruction)
    }

    fn at(
        (rows, row): (&'static Rows, usize),
        target: &Target,
        body: &Body,
        instruction: &Instruction<'_>,
    ) -> Option<Self> {
        let (position, writes) = (POSITIONS[row], rows[0] != LOADS[0]);
        let space = match row {
            BY_OFFSET => body.ty(instruction.operand(0)).pointer()?.0,
            BY_DESCRIPTOR | BOUNDED => instruction.find_attribute(SPACE).unwrap_or(AddressSpace::Storage),
            _ => AddressSpace::Global,
        };
        let ty = if writes { body.ty(instruction.operand(position + 1)) } else { instruction.ty };
        let size = (u32::from(ty.bits()) / 8 * u32::from(ty.lanes())).next_power_of_two();
        let mut lowered = Self {
            rows,
            row,
            position,
            displacement: instruction.attribute(DISPLACEMENT),
            alignment: instruction.find_attribute(ALIGNMENT).unwrap_or(size).max(1),
            space,
            access: MemoryAccess::new(asked_space(target, row, space), writes, ty.bits(), ty.lanes(), 1),
            start_alignment: if row == BY_DESCRIPTOR { target.buffer_alignment(space) } else { u32::MAX },
        };
        lowered.access = lowered.asked(ty.bits(), ty.lanes(), lowered.alignment);
        Some(lowered).filter(|_| ty.bits() >= 8)
    }

    /// The same, unless it is an atomic.
    #[inline(always)]
    pub(super) fn plain(target: &Target, body: &Body, instruction: &Instruction<'_>) -> Option<Self> {
        Self::of(target, body, instruction).filter(|it| [LOADS[0], STORES[0]].contains(&it.rows[0]))
    }

    /// An access to the same memory, at an offset or address of this alignment.
    pub(super) fn asked(self, bits: u8, lanes: u8, alignment: u32) -> MemoryAccess {
        MemoryAccess::new(
            self.access.space,
            self.access.writes,
            bits,
            lanes,
            alignment.min(self.start_alignment),
        )
    }

    pub(super) fn robustness(self, target: &Target) -> Robustness {
        match robustness(target, self.space) {
            Robustness::Unchecked if self.row == BOUNDED && !target.null_descriptors => Robustness::Robust2,
            stated => stated,
        }
    }

    /// The operands that say which memory it is: all before the position.
    pub(super) fn bases(self, instruction: &Instruction<'_>) -> [Option<Value>; 2] {
        [0, 1].map(|index| (index < self.position).then(|| instruction.operand(index)))
    }

    /// Builds a load or store like `model` at another place, with another type.
    pub(super) fn rebuild(
        self,
        builder: &mut impl Build,
        model: &Instruction<'_>,
        (position, displacement, alignment): (Source, u32, u32),
        (ty, stored): (ValueType, Option<Source>),
    ) -> Source {
        let operands: SmallVec<[Source; 4]> =
            model.operands[..self.position].iter().copied().chain([position]).chain(stored).collect();
        let attributes = model.copy_attributes().with(ALIGNMENT, alignment).with(DISPLACEMENT, displacement);
        // The bytes may now be those of half a number, or of two.
        let flags = model.flags.without(Flags::RELAXATION);
        let mut instruction = model.with_operands(&operands).with_attributes(&attributes).with_flags(flags);
        instruction.ty = if stored.is_some() { ValueType::Void } else { ty };
        builder.instruction(instruction)
    }

    /// Builds `model` as the intrinsic of another row, with `place` for all its operands up to the position.
    pub(super) fn in_row(
        self,
        builder: &mut impl Build,
        model: &Instruction<'_>,
        (row, place): (usize, &[Source]),
        displacement: u32,
    ) -> Source {
        let operands: SmallVec<[Source; 5]> =
            place.iter().chain(&model.operands[self.position + 1..]).copied().collect();
        let attributes = (Attributes::new(self.rows[row]).like(&model.copy_attributes()))
            .with_if_listed(ALIGNMENT, self.access.alignment)
            .with(DISPLACEMENT, displacement);
        let instruction = Instruction::new(Operation::Intrinsic(self.rows[row]), model.ty, &operands);
        // An address may differ between invocations without a mark.
        builder.instruction(
            instruction.with_attributes(&attributes).with_flags(model.flags.without(Flags::NON_UNIFORM)),
        )
    }
}
