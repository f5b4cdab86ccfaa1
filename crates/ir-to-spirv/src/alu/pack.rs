//! Packing and unpacking.

use nacre_ir::AluOp;
use nacre_ir_opcodes::expansion::mask;
use nacre_spirv::GlslStd450 as Glsl;

use super::{Alu, Request};
use crate::number::{Class, Content, Number, Shape, common_class};

impl Alu<'_, '_, '_> {
    pub(super) fn regroup(&mut self, request: &Request) -> Number {
        use AluOp::*;
        let Request { op, shape, sources: [a, b, ..], .. } = *request;
        match op {
            Pack32_2x16Split | Pack64_2x32Split => {
                let halves = self.code.construct(&[a, b], common_class(&[a, b], Class::Uint));
                self.reinterpret(halves, shape)
            }
            Unpack32_2x16SplitX | Unpack32_2x16SplitY | Unpack64_2x32SplitX | Unpack64_2x32SplitY => {
                let halves = self.reinterpret(a, shape.with_lanes(2));
                self.code.lane(halves, matches!(op, Unpack32_2x16SplitY | Unpack64_2x32SplitY).into())
            }
            _ => self.reinterpret(a, shape),
        }
    }

    pub(super) fn split_halves(&mut self, request: &Request) -> Number {
        let Request { op, sources: [a, b, ..], .. } = *request;
        if op == AluOp::PackHalf2x16Split {
            let halves = self.code.construct(&[a, b], Class::Float);
            return self.apply(AluOp::PackHalf2x16, &[halves]);
        }
        let halves = self.apply(AluOp::UnpackHalf2x16, &[a]);
        self.code.lane(halves, (op == AluOp::UnpackHalf2x16SplitY).into())
    }

    /// The same bits in lanes of another size, where one side is a scalar of 32 or 64 bits.
    pub(super) fn reinterpret(&mut self, number: Number, wanted: Shape) -> Number {
        let (number, shape) = (self.code.make_movable(number), self.code.profile.movable(wanted));
        let is_widened = |shape: Shape| matches!(shape.class, Class::Word | Class::Single);
        let pair = Shape::UINT.with_lanes(2);
        match (is_widened(number.shape), is_widened(shape)) {
            (false, false) if number.shape.physical() == shape.physical() => {
                shape.holding(self.code.id(number))
            }
            (false, false) => self.code.regroup(number, shape),
            (true, _) if shape.bits == 64 => {
                let words = [[0, 1], [2, 3]].map(|lanes| {
                    let half = self.code.swizzle(number, &lanes);
                    self.reinterpret(half, Shape::UINT)
                });
                let words = self.code.construct(&words, Class::Uint);
                self.reinterpret(words, shape)
            }
            (true, _) if number.shape.class == Class::Single => {
                let halves = self.code.id(number);
                self.code.glsl(Glsl::PackHalf2x16, Shape::UINT, &[halves])
            }
            (true, _) => {
                let join =
                    if number.shape.lanes == 2 { AluOp::PackUvec2ToUint } else { AluOp::PackUvec4ToUint };
                self.apply(join, &[number.physical()])
            }
            _ if number.shape.bits == 64 => {
                let words = self.reinterpret(number, pair);
                let halves = [0, 1].map(|index| {
                    let word = self.code.lane(words, index);
                    self.reinterpret(word, shape.with_lanes(2))
                });
                self.code.construct(&halves, shape.class)
            }
            _ if shape.class == Class::Single => {
                let word = self.code.id_as(number, Class::Uint);
                self.code.glsl(Glsl::UnpackHalf2x16, shape, &[word])
            }
            _ => {
                let starts = Content::Constant([0, 1, 2, 3].map(|lane| lane * u64::from(shape.bits) % 32));
                let shifted =
                    self.apply(AluOp::Ushr, &[number, Number { shape: shape.physical(), content: starts }]);
                let fields = self.with_constant(AluOp::Iand, shifted, mask(shape.bits));
                shape.holding(self.code.id_as(fields, Class::Uint))
            }
        }
    }
}
