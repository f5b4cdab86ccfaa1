//! Numbers: the IR's untyped bits, held in SPIR-V's types.
//!
//! A module may store 8- or 16-bit values, or hold addresses, without the capability to compute
//! with such types. SPIR-V then allows next to nothing on them, not even a phi or a constant, so
//! they are held in 32-bit types between their loads and stores.

use nacre_ir::Scalar;
use nacre_ir_opcodes::{float_from_bits, float_to_bits};
use nacre_spirv::{Capability, FPEncoding, GlslStd450, Op};

use crate::output::{Derived, Id, Output, Words};

/// The SPIR-V type that holds some bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Bool,
    Uint,
    Int,
    Float,
    BFloat,
    E4m3,
    E5m2,
    /// 8 or 16 bits, zero-extended to a 32-bit integer.
    Word,
    /// A half float, as the 32-bit float of the same value.
    Single,
    /// A 64-bit scalar, as two 32-bit integers.
    Pair,
}

impl Class {
    pub(crate) fn of(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Bool => Self::Bool,
            Scalar::BFloat16 => Self::BFloat,
            Scalar::Float8E4M3 => Self::E4m3,
            Scalar::Float8E5M2 => Self::E5m2,
            _ if scalar.is_float() => Self::Float,
            _ if scalar.is_signed() => Self::Int,
            _ => Self::Uint,
        }
    }

    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Uint | Self::Int)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) class: Class,
    pub(crate) bits: u8,
    pub(crate) lanes: u8,
}

impl Shape {
    pub(crate) const UINT: Self = Self::new(Class::Uint, 32, 1);
    pub(crate) const BOOL: Self = Self::new(Class::Bool, 1, 1);

    pub(crate) const fn new(class: Class, bits: u8, lanes: u8) -> Self {
        Self { class: if bits == 1 { Class::Bool } else { class }, bits, lanes }
    }

    pub(crate) const fn with_class(self, class: Class) -> Self {
        Self::new(class, self.bits, self.lanes)
    }

    pub(crate) const fn with_lanes(self, lanes: u8) -> Self {
        Self { lanes, ..self }
    }

    /// The SPIR-V type that stands in for this one.
    pub(crate) fn physical(self) -> Self {
        match self.class {
            Class::Word => Self::UINT.with_lanes(self.lanes),
            Class::Single => Self::new(Class::Float, 32, self.lanes),
            Class::Pair => Self::UINT.with_lanes(2),
            _ => self,
        }
    }

    pub(crate) const fn holding(self, id: Id) -> Number {
        Number { shape: self, content: Content::Id(id) }
    }

    pub(crate) const fn constant(self, lane: u64) -> Number {
        Number { shape: self, content: Content::Constant([lane & mask(self.bits); 4]) }
    }
}

pub(crate) const fn mask(bits: u8) -> u64 {
    if bits == 0 { u64::MAX } else { u64::MAX >> (64 - bits) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Id(Id),
    /// Declared only once the type that it is wanted in is known.
    Constant([u64; 4]),
    Undef,
}

/// Up to four lanes. A literal has 0 bits until an operation gives it a size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Number {
    pub(crate) shape: Shape,
    pub(crate) content: Content,
}

impl Number {
    pub(crate) const fn int(value: i64) -> Self {
        Shape::new(Class::Uint, 0, 1).constant(value as u64)
    }

    pub(crate) const fn real(value: f64) -> Self {
        Shape::new(Class::Float, 0, 1).constant(value.to_bits())
    }

    /// A literal at a size; any other number as it is.
    pub(crate) fn sized(self, bits: u8) -> Self {
        match (self.shape, self.content) {
            (Shape { bits: 0, class, .. }, Content::Constant([lane, ..])) => {
                let lane =
                    if class == Class::Float { float_to_bits(f64::from_bits(lane), bits) } else { lane };
                Shape::new(class, bits, 1).constant(lane)
            }
            _ => self,
        }
    }

    pub(crate) fn id(self) -> Option<Id> {
        if let Content::Id(id) = self.content { Some(id) } else { None }
    }

    /// The constant in every lane.
    pub(crate) fn splat(self) -> Option<u64> {
        let Content::Constant(lanes) = self.content else { return None };
        lanes[..self.shape.lanes.into()].iter().all(|lane| *lane == lanes[0]).then_some(lanes[0])
    }

    /// The same id, seen as the 32-bit number that it is.
    pub(crate) fn physical(self) -> Self {
        let content = match (self.shape.class, self.content) {
            (Class::Single, Content::Constant(lanes)) => {
                Content::Constant(lanes.map(|lane| float_to_bits(float_from_bits(lane, 16), 32)))
            }
            (Class::Pair, Content::Constant([lane, ..])) => {
                Content::Constant([lane & mask(32), lane >> 32, 0, 0])
            }
            (_, content) => content,
        };
        Self { shape: self.shape.physical(), content }
    }
}

/// The capability to compute with a type, unless every module has it.
fn arithmetic_capability(class: Class, bits: u8) -> Option<Capability> {
    Some(match (class, bits) {
        (Class::Uint | Class::Int, 8) => Capability::Int8,
        (Class::Uint | Class::Int, 16) => Capability::Int16,
        (Class::Uint | Class::Int, 64) => Capability::Int64,
        (Class::Float, 16) => Capability::Float16,
        (Class::Float, 64) => Capability::Float64,
        (Class::BFloat, _) => Capability::BFloat16TypeKHR,
        (Class::E4m3 | Class::E5m2, _) => Capability::Float8EXT,
        _ => return None,
    })
}

impl Output<'_> {
    /// Whether instructions other than loads, stores and conversions may take the type.
    pub(crate) fn computes(&self, class: Class, bits: u8) -> bool {
        arithmetic_capability(class, bits).is_none_or(|capability| self.may_use(capability))
    }

    /// Whether a narrow type may be declared for the sake of memory.
    pub(crate) fn stores(&self, bits: u8) -> bool {
        use Capability as C;
        let any = |capabilities: &[C]| capabilities.iter().any(|capability| self.has(*capability));
        match bits {
            8 => any(&[
                C::StorageBuffer8BitAccess,
                C::StoragePushConstant8,
                C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
            ]),
            16 => any(&[
                C::StorageBuffer16BitAccess,
                C::StoragePushConstant16,
                C::StorageInputOutput16,
                C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
            ]),
            _ => false,
        }
    }

    /// The nearest shape that may be shuffled, selected, and kept in a phi or a local variable.
    pub(crate) fn movable(&self, shape: Shape) -> Shape {
        let fits = match shape.class {
            Class::Bool => shape.bits == 1,
            Class::Float => shape.bits >= 16,
            Class::BFloat | Class::Single => shape.bits == 16,
            Class::E4m3 | Class::E5m2 => shape.bits == 8,
            Class::Word => shape.bits < 32,
            Class::Pair => shape.bits == 64 && shape.lanes == 1,
            Class::Uint | Class::Int => true,
        };
        shape.with_class(match (shape.class, shape.bits) {
            (class, bits) if fits && self.computes(class, bits) => class,
            (Class::Float, 16) => Class::Single,
            (_, bits) if self.computes(Class::Uint, bits) => Class::Uint,
            (_, 64) if shape.lanes == 1 => Class::Pair,
            (_, 64) => Class::Float,
            _ => Class::Word,
        })
    }

    pub(crate) fn number_type(&mut self, shape: Shape) -> Id {
        let Shape { class, bits, lanes } = shape.physical();
        if let Some(capability) = arithmetic_capability(class, bits).filter(|needed| !self.has(*needed)) {
            if self.may_use(capability) {
                self.require(capability);
            } else if !self.stores(bits) {
                self.unsupported(format_args!(
                    "a {bits}-bit operation that would add the capability {capability}"
                ));
            }
        }
        let width = bits.into();
        let scalar = match class {
            Class::Bool => self.intern_type(Op::TypeBool, &[]),
            Class::Float => self.intern_type(Op::TypeFloat, &[width]),
            Class::BFloat => self.intern_type(Op::TypeFloat, &[width, FPEncoding::BFloat16KHR.0]),
            Class::E4m3 => self.intern_type(Op::TypeFloat, &[width, FPEncoding::Float8E4M3EXT.0]),
            Class::E5m2 => self.intern_type(Op::TypeFloat, &[width, FPEncoding::Float8E5M2EXT.0]),
            _ => self.intern_type(Op::TypeInt, &[width, (class == Class::Int).into()]),
        };
        match lanes {
            1 => scalar,
            2..=4 => self.intern_type(Op::TypeVector, &[scalar, lanes.into()]),
            _ => self.unsupported(format_args!("a vector of {lanes} lanes")),
        }
    }

    /// A constant of a type that SPIR-V has.
    pub(crate) fn constant(&mut self, shape: Shape, lanes: &[u64]) -> Id {
        let ty = self.number_type(shape);
        if shape.lanes > 1 {
            let lanes = lanes.iter().take(shape.lanes.into());
            let parts: Words = lanes.map(|lane| self.constant(shape.with_lanes(1), &[*lane])).collect();
            return self.intern_constant(Op::ConstantComposite, ty, &parts);
        }
        let unused = 64 - shape.bits;
        let lane =
            if shape.class == Class::Int { ((lanes[0] << unused) as i64 >> unused) as u64 } else { lanes[0] };
        match shape.bits {
            1 => self.intern_constant(if lane == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, ty, &[]),
            64 => self.intern_constant(Op::Constant, ty, &[lane as u32, (lane >> 32) as u32]),
            _ => self.intern_constant(Op::Constant, ty, &[lane as u32]),
        }
    }

    /// A constant unsigned 32-bit integer.
    pub(crate) fn word(&mut self, value: u32) -> Id {
        self.constant(Shape::UINT, &[value.into()])
    }

    /// The id of a number, in its own class.
    pub(crate) fn id(&mut self, number: Number) -> Id {
        let shape = number.shape;
        match number.physical().content {
            Content::Id(id) => id,
            _ if !self.computes(shape.class, shape.bits) && shape.bits < 32 => {
                let wide = self.movable(shape);
                let id = self.id(Number { shape: wide, ..number });
                self.id_as(wide.holding(id), shape.class)
            }
            Content::Constant(lanes) => self.constant(shape.physical(), &lanes),
            Content::Undef => {
                let ty = self.number_type(shape);
                self.intern_constant(Op::Undef, ty, &[])
            }
        }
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
        let ty = self.number_type(shape);
        let id = self.op(op, ty, operands);
        if matches!(op, Op::FConvert | Op::ConvertSToF | Op::ConvertUToF | Op::ConvertFToS | Op::ConvertFToU)
        {
            self.restrict(id, false);
        }
        shape.holding(id)
    }

    pub(crate) fn glsl(&mut self, instruction: GlslStd450, shape: Shape, operands: &[Id]) -> Number {
        let ty = self.number_type(shape);
        shape.holding(self.extended("GLSL.std.450", instruction.0, ty, operands))
    }

    /// The same bits in another class.
    pub(crate) fn cast(&mut self, number: Number, class: Class) -> Number {
        let shape = number.shape.with_class(class);
        let Some(id) = number.id().filter(|_| shape != number.shape) else {
            return Number { shape, ..number };
        };
        let key = (self.current, id, Derived::Cast(class));
        if let Some(&known) = self.derived.get(&key).filter(|known| known.shape == shape) {
            return known;
        }
        let result = self.change_class(number, shape);
        self.derived.insert(key, result);
        if let Some(id) = result.id() {
            self.derived.insert((self.current, id, Derived::Cast(number.shape.class)), number);
        }
        result
    }

    fn change_class(&mut self, number: Number, to: Shape) -> Number {
        let from = number.shape;
        let is_plain =
            |class| !matches!(class, Class::Word | Class::Single) && self.computes(class, from.bits);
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

    pub(crate) fn make_movable(&mut self, number: Number) -> Number {
        self.cast(number, self.movable(number.shape).class)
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
        let key = (self.current, id, Derived::Lanes(count, chosen));
        let shape = self.movable(shape);
        if let Some(&known) = self.derived.get(&key).filter(|known| known.shape == shape) {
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
        self.derived.insert(key, result);
        result
    }

    /// The vector of the lanes of `parts`, at most four in all.
    pub(crate) fn construct(&mut self, parts: &[Number], class: Class) -> Number {
        if let [only] = parts {
            return *only;
        }
        let lanes = parts.iter().map(|part| part.shape.lanes).sum();
        let shape = self.movable(Shape::new(class, parts[0].shape.bits, lanes));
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

    /// The class in which to move several numbers together: that which those with ids share, or the hint.
    pub(crate) fn common_class(&self, numbers: &[Number], hint: Class) -> Class {
        let mut classes =
            numbers.iter().filter(|number| number.id().is_some()).map(|number| number.shape.class);
        classes.next().filter(|first| classes.all(|class| class == *first)).unwrap_or(hint)
    }
}
