//! Register pressure: how many 32-bit words are live at each point.
//!
//! The points of a body are taken in program order, which is how a GPU runs the arms of a branch
//! that its invocations disagree on. A value is live from its definition to its last use in that
//! order, and to the end of a loop that uses it but does not define it. So one backward scan finds
//! every range, however many blocks it crosses.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{
    AddressSpace, Block, Body, ConstructKind, Deref, Globals, Operation, Role, SideTable, TypeKind, Value,
    ValueType,
};

/// A place in a body: just after an instruction, or at the end of a block. Later places are greater.
#[doc(hidden)]
pub type Point = u32;

/// How many 32-bit words are live at each point of a body. It is not updated as the body changes.
///
/// ```
/// let module = nacre_ir::text::parse(
///     "nacre 1
///      fn @f(%v: 32x4, %k: 32) -> 32 {
///        %scaled = fmul %v, %k.xxxx
///        %length = fdot4 %v, %scaled
///        return %length
///      }",
/// )?;
/// let body = module.functions().bodies().next().unwrap();
/// let pressure = body.pressure(module.globals());
/// let words: Vec<u32> = body.instructions(nacre_ir::Block::ENTRY).map(|it| pressure.after(it)).collect();
/// assert_eq!((words, pressure.peak()), (vec![8, 1], 8));
/// # Ok::<(), nacre_ir::text::ParseError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pressure {
    /// For each value, its point and that of its last use. Zero for what has none.
    ranges: SideTable<Value, [Point; 2]>,
    /// For each block, its first point and its last.
    blocks: SideTable<Block, [Point; 2]>,
    /// By point.
    live: Vec<u32>,
    peak: u32,
}

/// The size of subgroup among which a cooperative matrix is taken to be shared.
const MATRIX_SHARERS: u64 = 32;

impl Globals {
    /// How many 32-bit words it takes to keep `value`.
    ///
    /// Constants, undefs and pointers to fixed parts of variables take none. Any other pointer takes
    /// an address or an offset, and a handle one word.
    #[inline]
    pub fn words(&self, body: &Body, value: Value) -> u32 {
        match body.ty(value) {
            ValueType::Void => 0,
            _ if matches!(body.operation(value), Operation::Constant | Operation::Undef) => 0,
            ValueType::Number { bits, lanes } => (u32::from(bits) * u32::from(lanes)).div_ceil(32),
            ty => self.other_words(body, value, ty),
        }
    }

    fn other_words(&self, body: &Body, mut value: Value, ty: ValueType) -> u32 {
        if let ValueType::Opaque(ty) = ty
            && let TypeKind::CooperativeMatrix { element, rows, columns, .. } = self.types()[ty]
        {
            let bits = (u64::from(rows) * u64::from(columns)).saturating_mul(element.bits().into());
            return bits.div_ceil(32 * MATRIX_SHARERS).min(u16::MAX.into()) as u32;
        }
        // A longer chain counts as not fixed, which keeps the time in bounds.
        for _ in 0..16 {
            match body.operation(value) {
                Operation::Variable(_) => return 0,
                Operation::Deref(Deref::Member(_)) => {}
                Operation::Deref(Deref::Element) if body.constant(body.operand(value, 1)).is_some() => {}
                _ => break,
            }
            value = body.operand(value, 0);
        }
        match ty.pointer() {
            Some((AddressSpace::Physical | AddressSpace::Global | AddressSpace::Generic, _)) => {
                u32::from(self.types().address_bits() / 32)
            }
            _ => 1,
        }
    }
}

impl Body {
    /// The words that are live at each point, as [`Globals::words`] counts them.
    pub fn pressure(&self, globals: &Globals) -> Pressure {
        self.pressure_by(|value| globals.words(self, value))
    }

    /// The same with a size of your own for each value, say to count one kind of register.
    pub fn pressure_by(&self, words: impl Fn(Value) -> u32) -> Pressure {
        let mut pressure = Pressure::of_ranges(self);
        pressure.count(words);
        pressure
    }
}

impl Pressure {
    fn of_ranges(body: &Body) -> Self {
        let mut ranges = body.value_table([0; 2]);
        let mut blocks = body.block_table([0; 2]);
        // There is room for all, so the first points go unused. A parameter is live from point 0.
        let count = body.value_bound() + body.blocks().len() + 1;
        let mut point = count as Point;
        // The loops around the scan, outermost first, each with its header and its last point.
        let mut loops = SmallVec::<[(Block, Point); 8]>::new();
        for block in body.blocks().rev() {
            point -= 1;
            blocks[block][1] = point;
            if loops.last().is_some_and(|&(header, _)| header == block) {
                loops.pop();
            }
            // The scan meets a value's last use first. Only a loop can keep it longer.
            let note_use = |ranges: &mut SideTable<Value, [Point; 2]>, value: Value, point| {
                if ranges[value][1] == 0 {
                    let home = body.block(value).unwrap_or(Block::ENTRY);
                    let outermost = loops.get(loops.partition_point(|&(header, _)| header < home));
                    ranges[value][1] = outermost.map_or(point, |&(_, last)| last + 1);
                }
            };
            body.block_operand(block).into_iter().for_each(|operand| note_use(&mut ranges, operand, point));
            if let Some((target, edge)) = body.jump(block) {
                body.phis(target).for_each(|phi| note_use(&mut ranges, body.operand(phi, edge), point));
            } else {
                for arm in body.successors(block) {
                    body.phis(arm).for_each(|phi| note_use(&mut ranges, body.operand(phi, 0), point));
                }
            }
            for value in std::iter::successors(body.last(block), |&value| body.previous(value)) {
                point -= 1;
                ranges[value][0] = point;
                if !matches!(body.operation(value), Operation::Phi) {
                    body.operands(value)
                        .iter()
                        .for_each(|operand| note_use(&mut ranges, operand.value, point));
                }
            }
            blocks[block][0] = point;
            if let Role::Merge(construct) = body.role(block)
                && body.kind(construct) == ConstructKind::Loop
            {
                loops.push((body.header(construct), point - 1));
            }
        }
        Self { ranges, blocks, live: vec![0; count + 1], peak: 0 }
    }

    fn count(&mut self, words: impl Fn(Value) -> u32) {
        for (value, &[start, end]) in self.ranges.iter().filter(|(_, range)| range[0] < range[1]) {
            let words = words(value);
            self.live[start as usize] = self.live[start as usize].wrapping_add(words);
            self.live[end as usize] = self.live[end as usize].wrapping_sub(words);
        }
        let mut total = 0_u32;
        for live in &mut self.live {
            total = total.wrapping_add(*live);
            (*live, self.peak) = (total, self.peak.max(total));
        }
    }

    /// The most words that are live at once.
    pub fn peak(&self) -> u32 {
        self.peak
    }

    /// The words that are live just after an instruction, its own result among them.
    pub fn after(&self, instruction: Value) -> u32 {
        self.at(self.range(instruction).start)
    }

    /// The most words that are live anywhere in `block`.
    pub fn peak_in(&self, block: Block) -> u32 {
        self.points(block).map(|point| self.at(point)).max().unwrap_or(0)
    }

    /// The words that are live at a point.
    #[doc(hidden)]
    #[inline]
    pub fn at(&self, point: Point) -> u32 {
        self.live[point as usize]
    }

    /// The points at which `value` is live. They start at its own, even if nothing uses it.
    #[doc(hidden)]
    #[inline]
    pub fn range(&self, value: Value) -> Range<Point> {
        let [start, end] = self.ranges[value];
        start..end.max(start)
    }

    /// The points of `block`: one after each instruction, and then its end.
    #[doc(hidden)]
    #[inline]
    pub fn points(&self, block: Block) -> Range<Point> {
        let [first, last] = self.blocks[block];
        first..last + 1
    }
}
