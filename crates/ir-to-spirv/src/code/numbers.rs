//! Instructions that move numbers: casts between classes, swizzles and vectors.

use nacre_ir_opcodes::float_from_bits;
use nacre_spirv::{GlslStd450, Op};

use super::{Code, Derived};
use crate::number::{Class, Content, Id, Number, Shape, Words};

impl Code<'_, '_> {
    /// The id of a number, in its own class.
    pub(crate) fn id(&mut self, number: Number) -> Id {
        let shape = number.shape;
        match number.physical().content {
            Content::Id(id) => id,
            _ if !self.profile.computes(shape.class, shape.bits) && shape.bits < 32 => {
                let wide = self.profile.movable(shape);
                let id = self.id(Number { shape: wide, ..number });
                self.id_as(wide.holding(id), shape.class)
            }
            // naga refuses a literal that is not finite, and folding makes those from code that it reads.
            Content::Constant(lanes) if self.needs_bitcast(shape, &lanes) => {
                let bits = self.module.constant(shape.with_class(Class::Uint), &lanes);
                self.id_as(shape.with_class(Class::Uint).holding(bits), Class::Float)
            }
            Content::Constant(lanes) => self.module.constant(shape.physical(), &lanes),
            Content::Undef => {
                let ty = self.module.number_type(shape);
                self.module.intern_constant(Op::Undef, ty, &[])
            }
        }
    }

    /// Whether these are floats with an infinity or a NaN, whose bits an integer constant can hold.
    fn needs_bitcast(&self, shape: Shape, lanes: &[u64; 4]) -> bool {
        shape.class == Class::Float
            && lanes[..shape.lanes.into()].iter().any(|&lane| !float_from_bits(lane, shape.bits).is_finite())
            && self.profile.computes(Class::Uint, shape.bits)
    }

    pub(crate) fn id_as(&mut self, number: Number, class: Class) -> Id {
        let number = self.cast(number, class);
        self.id(number)
    }

    /// The id of a number as an integer, in whichever signedness costs no bitcast.
    pub(crate) fn integer_id(&mut self, number: Number, preferred: Class) -> Id {
        let keep = number.id().is_some() && number.shape.class.is_integer();
        self.id_as(number, if keep { number.shape.class } else { preferred })
    }

    /// An instruction on numbers in their own classes.
    pub(crate) fn compute(&mut self, op: Op, shape: Shape, operands: &[Number]) -> Number {
        let ids: Words = operands.iter().map(|operand| self.id(*operand)).collect();
        self.result(op, shape, &ids)
    }

    pub(crate) fn result(&mut self, op: Op, shape: Shape, operands: &[u32]) -> Number {
        let ty = self.module.number_type(shape);
        shape.holding(self.op(op, ty, operands))
    }

    pub(crate) fn glsl(&mut self, instruction: GlslStd450, shape: Shape, operands: &[Id]) -> Number {
        let ty = self.module.number_type(shape);
        shape.holding(self.extended("GLSL.std.450", instruction.0, ty, operands))
    }

    /// The same bits in another class.
    pub(crate) fn cast(&mut self, number: Number, class: Class) -> Number {
        let shape = number.shape.with_class(class);
        let Some(id) = number.id().filter(|_| shape != number.shape) else {
            return Number { shape, ..number };
        };
        let key = (id, Derived::Cast(class));
        if let Some(known) = self.derived.get(&self.graph, key).filter(|known| known.shape == shape) {
            return known;
        }
        let result = self.change_class(number, shape);
        self.derived.insert(&self.graph, key, result);
        if let Some(id) = result.id() {
            self.derived.insert(&self.graph, (id, Derived::Cast(number.shape.class)), number);
        }
        result
    }

    fn change_class(&mut self, number: Number, to: Shape) -> Number {
        let from = number.shape;
        let is_plain =
            |class| !matches!(class, Class::Word | Class::Single) && self.profile.computes(class, from.bits);
        let (from_plain, to_plain) = (is_plain(from.class), is_plain(to.class));
        let in_a_word = to.with_lanes(32 / from.bits.min(32));
        let through = |out: &mut Self, class| {
            let halfway = out.cast(number, class);
            out.cast(halfway, to.class)
        };
        match (from.class, to.class) {
            _ if from.bits >= 32 || (from_plain && to_plain) => self.compute(Op::Bitcast, to, &[number]),
            (Class::Float, Class::Single) | (Class::Single, Class::Float) => {
                self.compute(Op::FConvert, to, &[number])
            }
            (Class::Uint | Class::Int, Class::Word) | (Class::Word, Class::Uint) => {
                self.compute(Op::UConvert, to, &[number])
            }
            (Class::Word, Class::Int) => self.compute(Op::SConvert, to, &[number]),
            (Class::Float, Class::Word) if !from_plain => through(self, Class::Single),
            (Class::Word, Class::Float) if !to_plain => through(self, Class::Single),
            (Class::Single, Class::Word) => self.each_lane(number, |out, lane| {
                let pair = out.construct(&[lane.physical(), lane.shape.physical().constant(0)], Class::Float);
                let pair = out.id(pair);
                out.glsl(GlslStd450::PackHalf2x16, to.with_lanes(1), &[pair])
            }),
            (Class::Word, Class::Single) => self.each_lane(number, |out, lane| {
                let word = out.id(lane);
                let pair = out.glsl(GlslStd450::UnpackHalf2x16, to.with_lanes(2), &[word]);
                out.lane(pair, 0)
            }),
            (class, Class::Word) => self.each_lane(number, |out, lane| {
                let mut parts = [lane.shape.constant(0); 4];
                parts[0] = lane;
                let padded = out.construct(&parts[..in_a_word.lanes.into()], class);
                out.compute(Op::Bitcast, to.with_lanes(1), &[padded])
            }),
            (Class::Word, _) => self.each_lane(number, |out, lane| {
                let padded = out.compute(Op::Bitcast, in_a_word, &[lane]);
                out.lane(padded, 0)
            }),
            _ => through(self, Class::Word),
        }
    }

    /// The `OpBitcast` to lanes of another size.
    pub(crate) fn regroup(&mut self, number: Number, shape: Shape) -> Number {
        let id = self.id(number);
        let key = (id, Derived::Regrouped(shape));
        let result =
            self.derived.get(&self.graph, key).unwrap_or_else(|| self.result(Op::Bitcast, shape, &[id]));
        self.derived.insert(&self.graph, key, result);
        result
    }

    pub(crate) fn make_movable(&mut self, number: Number) -> Number {
        self.cast(number, self.profile.movable(number.shape).class)
    }

    /// The vector of what `each` makes of every lane.
    pub(crate) fn each_lane(
        &mut self,
        number: Number,
        mut each: impl FnMut(&mut Self, Number) -> Number,
    ) -> Number {
        let mut parts = [number; 4];
        for index in 0..number.shape.lanes {
            let lane = self.lane(number, index);
            parts[usize::from(index)] = each(self, lane);
        }
        self.construct(&parts[..number.shape.lanes.into()], parts[0].shape.class)
    }

    pub(crate) fn lane(&mut self, number: Number, index: u8) -> Number {
        self.swizzle(number, &[index])
    }

    /// The id of some lanes of a number, if that takes no instruction.
    pub(crate) fn known_swizzle(&self, number: Number, lanes: &[u8]) -> Option<Id> {
        if lanes.iter().copied().eq(0..number.shape.lanes) {
            return number.id();
        }
        let chosen: [u8; 4] = std::array::from_fn(|at| lanes.get(at).copied().unwrap_or(0));
        let known =
            self.derived.get(&self.graph, (number.id()?, Derived::Lanes(lanes.len() as u8, chosen)))?;
        known.id().filter(|_| known.shape.class == number.shape.class)
    }

    /// One to four lanes of a number.
    pub(crate) fn swizzle(&mut self, number: Number, lanes: &[u8]) -> Number {
        if lanes.iter().copied().eq(0..number.shape.lanes) {
            return number;
        }
        let count = lanes.len() as u8;
        let chosen: [u8; 4] = std::array::from_fn(|at| lanes.get(at).copied().unwrap_or(0));
        let shape = number.shape.with_lanes(count);
        let id = match number.content {
            Content::Id(id) => id,
            Content::Constant(all) => {
                return Number {
                    shape,
                    content: Content::Constant(chosen.map(|lane| all[usize::from(lane)])),
                };
            }
            Content::Undef => return Number { shape, content: Content::Undef },
        };
        let key = (id, Derived::Lanes(count, chosen));
        let shape = self.profile.movable(shape);
        if let Some(known) = self.derived.get(&self.graph, key).filter(|known| known.shape == shape) {
            return known;
        }
        let id = self.id_as(number, shape.class);
        let result = match (number.shape.lanes, count) {
            (1, _) => self.result(Op::CompositeConstruct, shape, &[id; 4][..lanes.len()]),
            (_, 1) => self.result(Op::CompositeExtract, shape, &[id, lanes[0].into()]),
            _ => {
                let words: Words =
                    [id, id].into_iter().chain(lanes.iter().map(|lane| u32::from(*lane))).collect();
                self.result(Op::VectorShuffle, shape, &words)
            }
        };
        if let Some(lanes) = result.id().filter(|_| self.relaxed.contains(&id)) {
            self.mark_relaxed(lanes);
        }
        self.derived.insert(&self.graph, key, result);
        result
    }

    /// The vector of the lanes of `parts`, at most four in all.
    pub(crate) fn construct(&mut self, parts: &[Number], class: Class) -> Number {
        if let [only] = parts {
            return *only;
        }
        let lanes = parts.iter().map(|part| part.shape.lanes).sum();
        let shape = self.profile.movable(Shape::new(class, parts[0].shape.bits, lanes));
        let constant = |part: &Number| match part.content {
            Content::Constant(lanes) => Some(lanes.into_iter().take(part.shape.lanes.into())),
            _ => None,
        };
        if parts.iter().all(|part| constant(part).is_some()) {
            let mut lanes = parts.iter().filter_map(constant).flatten();
            return Number {
                shape,
                content: Content::Constant([0; 4].map(|zero| lanes.next().unwrap_or(zero))),
            };
        }
        let ids: Words = parts.iter().map(|part| self.id_as(*part, shape.class)).collect();
        self.result(Op::CompositeConstruct, shape, &ids)
    }
}
