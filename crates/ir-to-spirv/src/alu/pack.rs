//! Packing and unpacking.

use nacre_ir::AluOp;
use nacre_spirv::{GlslStd450 as Glsl, Op};

use super::Request;
use crate::number::{Class, Content, Number, Shape};
use crate::output::Output;

/// Whether `op` only regroups bits, so that its operands and its result may be of any class.
pub(crate) fn is_bitcast(op: AluOp) -> bool {
    use AluOp::*;
    matches!(op, Pack32_2x16 | Pack32_4x8 | Pack64_2x32 | Pack64_4x16 | Pack32_2x16Split | Pack64_2x32Split)
        || matches!(op, Unpack32_2x16 | Unpack32_4x8 | Unpack64_2x32 | Unpack64_4x16)
        || matches!(op, Unpack32_2x16SplitX | Unpack32_2x16SplitY | Unpack64_2x32SplitX | Unpack64_2x32SplitY)
}

impl Output<'_> {
    pub(super) fn pack(&mut self, request: &Request) -> Option<Number> {
        use AluOp::*;
        let Request { op, shape, sources: [a, b, ..], .. } = *request;
        Some(match op {
            Pack32_2x16 | Pack32_4x8 | Pack64_2x32 | Pack64_4x16 => self.reinterpret(a, shape),
            Unpack32_2x16 | Unpack32_4x8 | Unpack64_2x32 | Unpack64_4x16 => self.reinterpret(a, shape),
            UnpackHalf2x16SplitX | UnpackHalf2x16SplitY if shape.lanes > 1 => self.scalarize(request),
            _ if is_bitcast(op) && shape.lanes > 1 => self.scalarize(request),
            Pack32_2x16Split | Pack64_2x32Split => {
                let halves = self.construct(&[a, b], self.common_class(&[a, b], Class::Uint));
                self.reinterpret(halves, shape)
            }
            _ if is_bitcast(op) => {
                let halves = self.reinterpret(a, shape.with_lanes(2));
                self.lane(halves, matches!(op, Unpack32_2x16SplitY | Unpack64_2x32SplitY).into())
            }
            UnpackHalf2x16SplitX | UnpackHalf2x16SplitY => {
                let halves = alu!(self, UnpackHalf2x16(a));
                self.lane(halves, (op == UnpackHalf2x16SplitY).into())
            }
            PackHalf2x16Split => {
                let halves = self.construct(&[a, b], Class::Float);
                alu!(self, PackHalf2x16(halves))
            }
            PackUvec2ToUint | PackUvec4ToUint => {
                let fields = alu!(self, Iand(a, int((1 << (32 / a.shape.lanes)) - 1)));
                self.join_fields(fields)
            }
            _ => return None,
        })
    }

    /// The word made of lanes that each fit their share of it.
    fn join_fields(&mut self, fields: Number) -> Number {
        let shifts = self.ramp(fields.shape.lanes, |lane| lane * 32 / u64::from(fields.shape.lanes));
        let placed = alu!(self, Ishl(fields, shifts));
        self.fold_lanes(AluOp::Ior, placed)
    }

    /// The same bits in lanes of another size, where one side is a scalar of 32 or 64 bits.
    pub(crate) fn reinterpret(&mut self, number: Number, wanted: Shape) -> Number {
        let (number, shape) = (self.make_movable(number), self.movable(wanted));
        let is_widened = |shape: Shape| matches!(shape.class, Class::Word | Class::Single);
        let pair = Shape::UINT.with_lanes(2);
        match (is_widened(number.shape), is_widened(shape)) {
            (false, false) if number.shape.physical() == shape.physical() => shape.holding(self.id(number)),
            (false, false) => self.compute(Op::Bitcast, shape, &[number]),
            (true, _) if shape.bits == 64 => {
                let words = [[0, 1], [2, 3]].map(|lanes| {
                    let half = self.swizzle(number, &lanes);
                    self.reinterpret(half, Shape::UINT)
                });
                let words = self.construct(&words, Class::Uint);
                self.reinterpret(words, shape)
            }
            (true, _) if number.shape.class == Class::Single => {
                let halves = self.id(number);
                self.glsl(Glsl::PackHalf2x16, Shape::UINT, &[halves])
            }
            (true, _) => self.join_fields(number.physical()),
            _ if number.shape.bits == 64 => {
                let words = self.reinterpret(number, pair);
                let halves = [0, 1].map(|index| {
                    let word = self.lane(words, index);
                    self.reinterpret(word, shape.with_lanes(2))
                });
                self.construct(&halves, shape.class)
            }
            _ if shape.class == Class::Single => {
                let word = self.integer_id(number, Class::Uint);
                self.glsl(Glsl::UnpackHalf2x16, shape, &[word])
            }
            _ => {
                let fields = self.fields(number, shape.bits, false);
                Number { shape, content: Content::Id(self.id(fields)) }
            }
        }
    }
}
