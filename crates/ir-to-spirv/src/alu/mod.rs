//! Writes ALU operations: as the instruction that is selected for one, or else as its expansion.

mod convert;
mod expand;
mod float;
mod integer;
mod pack;

use nacre_ir::{AluOp, Flags, FloatMode, Relaxation};
use nacre_ir_opcodes::expansion::unsized_bits;
use nacre_ir_opcodes::{AluOperand, BaseType};
use nacre_spirv::{Capability, Op};
use smallvec::SmallVec;

use crate::code::{Code, FloatUse};
use crate::number::{Class, Id, Number, Shape, Words, common_class};
use crate::selection::{Selection, Single, is_bitcast, is_count, is_sign_neutral, select};

/// An operation on its way to being written.
#[derive(Clone, Copy)]
struct Request {
    op: AluOp,
    /// The size of the unsized operands.
    bits: u8,
    /// As wide as the operation takes them. The last repeats to fill the array.
    sources: [Number; 4],
    /// The result. Where the operation leaves its class open, this is the one preferred.
    shape: Shape,
    /// It passes only to an instruction that does the whole operation, never to a step of it.
    relaxation: Option<Relaxation>,
}

impl Request {
    fn inputs(&self) -> impl Iterator<Item = (AluOperand, Number)> + use<> {
        self.op.info().inputs().iter().copied().zip(self.sources)
    }

    /// The one class of its integer operands and its integer result, counts apart.
    fn integer_class(&self) -> Class {
        let info = self.op.info();
        if !is_sign_neutral(self.op) {
            let mut bases = info.inputs().iter().copied().chain([info.output()]).map(AluOperand::base);
            return bases.find(|base| *base != BaseType::Float).map_or(Class::Uint, Class::of_base);
        }
        let operands = self.inputs().enumerate().filter(|(index, _)| !is_count(self.op, *index));
        let held = operands.filter_map(|(_, (_, source))| source.id().map(|_| source.shape.class));
        let mut classes = held.filter(|class| class.is_integer());
        let first = classes.next();
        match (self.relaxation, first) {
            (Some(Relaxation::Signed), _) => Class::Int,
            (Some(Relaxation::Unsigned), _) => Class::Uint,
            (_, Some(first)) if classes.all(|class| class == first) => first,
            _ if self.shape.class.is_integer() => self.shape.class,
            _ => first.unwrap_or(Class::Uint),
        }
    }
}

/// Writes the arithmetic of one instruction of the IR.
pub(crate) struct Alu<'c, 'a, 'm> {
    code: &'c mut Code<'a, 'm>,
    /// The restrictions on every float instruction that it writes.
    flags: Flags,
    mode: FloatMode,
}

impl<'c, 'a, 'm> Alu<'c, 'a, 'm> {
    pub(crate) fn new(code: &'c mut Code<'a, 'm>, flags: Flags, mode: FloatMode) -> Self {
        Self { code, flags: flags & Flags::EXACT, mode }
    }

    /// Writes an instruction of the IR, preferably with a result of the class `hint`.
    pub(crate) fn instruction(
        &mut self,
        op: AluOp,
        sources: &[Number],
        hint: Class,
        relaxation: Option<Relaxation>,
    ) -> Number {
        let request = Request { relaxation, ..self.request(op, sources, hint) };
        // Each width of `OpFmaKHR` is a device feature of its own, so it is written only for what
        // was one in the source: the frontend makes no other `ffma` precise beside it.
        let is_fused = op == AluOp::Ffma
            && self.flags.contains(Flags::PRECISE)
            && self.code.profile.has(Capability::FMAKHR)
            && self.code.profile.computes(Class::Float, request.bits);
        if is_fused { self.single(&request, Single::Core(Op::FmaKHR)) } else { self.perform(&request) }
    }

    /// Writes a step of something larger, at full precision.
    pub(crate) fn apply(&mut self, op: AluOp, sources: &[Number]) -> Number {
        self.apply_as(op, sources, Class::Uint)
    }

    fn apply_as(&mut self, op: AluOp, sources: &[Number], hint: Class) -> Number {
        let request = self.request(op, sources, hint);
        self.perform(&request)
    }

    /// A step whose second operand is this constant in every lane.
    pub(crate) fn with_constant(&mut self, op: AluOp, number: Number, lane: u64) -> Number {
        let bits = op.info().inputs()[1].bits_or(number.shape.bits);
        self.apply(op, &[number, Shape::new(Class::Uint, bits, 1).constant(lane)])
    }

    /// A scalar among the up to four `sources` is repeated where it meets vectors.
    fn request(&mut self, op: AluOp, sources: &[Number], hint: Class) -> Request {
        let (inputs, output) = (op.info().inputs(), op.info().output());
        let pairs = || inputs.iter().zip(sources);
        let bits = unsized_bits(op, sources.iter().map(|source| source.shape.bits));
        let lanes =
            pairs().filter(|(input, _)| input.lanes() == 0).map(|(_, source)| source.shape.lanes).max();
        let lanes = lanes.unwrap_or(output.lanes());
        let mut ready = [sources[0]; 4];
        for (index, (input, &source)) in pairs().enumerate() {
            let is_short = input.lanes() == 0 && source.shape.lanes < lanes;
            ready[index..].fill(if is_short {
                self.code.swizzle(source, &[0; 4][..lanes.into()])
            } else {
                source
            });
        }
        let class = match output.base() {
            _ if matches!(op, AluOp::Bcsel | AluOp::B32csel) || is_bitcast(op) => hint,
            BaseType::Float => Class::Float,
            _ if hint.is_integer() => hint,
            _ => Class::Uint,
        };
        Request {
            op,
            bits,
            sources: ready,
            shape: Shape::new(class, output.bits_or(bits), lanes),
            relaxation: None,
        }
    }

    fn perform(&mut self, request: &Request) -> Number {
        let Request { op, bits, sources, shape, .. } = *request;
        let Some(selection) = select(self.code.profile, op, bits, self.flags) else {
            return self.expand(request);
        };
        let is_for_scalars = matches!(
            selection,
            Selection::PackedDot(..) | Selection::SmallDot(..) | Selection::Regroup | Selection::SplitHalves
        );
        if is_for_scalars && shape.lanes > 1 && op.info().output().lanes() == 0 {
            return self.scalarize(request);
        }
        match selection {
            Selection::Move => sources[0],
            Selection::Select => self.select(request),
            Selection::Logical(logical) => {
                self.code.compute(logical, shape, &sources[..op.info().inputs().len()])
            }
            Selection::Single(single) => {
                self.test_for_special(request).unwrap_or_else(|| self.single(request, single))
            }
            Selection::Reduction(reduce, compare) => {
                let lanes = self.apply(compare, &sources[..2]);
                self.code.compute(reduce, Shape::BOOL, &[lanes])
            }
            Selection::Saturate => self.saturate(request),
            Selection::Frexp => self.frexp(request),
            Selection::HighPart(op) => self.high_part(request, op),
            Selection::BitField(op) => self.bit_field(request, op),
            Selection::Extract(op, width) => self.extract(request, op, width),
            Selection::PackedDot(width, signed) => self.packed_dot(request, width, signed),
            Selection::Convert(conversion) => self.convert(request, conversion),
            Selection::Decode(class) => self.float_conversion(sources[0], class, shape),
            Selection::Encode(class) => self.encode(request, class),
            Selection::SmallDot(op, classes) => self.small_dot(request, op, classes),
            Selection::Regroup => self.regroup(request),
            Selection::SplitHalves => self.split_halves(request),
        }
    }

    fn select(&mut self, request: &Request) -> Number {
        let Request { sources, shape, relaxation, .. } = *request;
        let class =
            relaxation.map_or_else(|| common_class(&sources[1..3], shape.class), Class::of_relaxation);
        let shape = self.code.profile.movable(shape.with_class(class));
        let condition =
            if shape.class == Class::Pair { self.code.swizzle(sources[0], &[0, 0]) } else { sources[0] };
        let [then, otherwise] = [1, 2].map(|index| self.code.cast(sources[index], shape.class));
        let result = self.code.compute(Op::Select, shape, &[condition, then, otherwise]);
        if shape.class == Class::Float {
            self.restrict(result, FloatUse::Moves);
        }
        self.code.relax(result, relaxation);
        result
    }

    /// Writes an operation that is one instruction.
    fn single(&mut self, request: &Request, single: Single) -> Number {
        let integer = request.integer_class();
        let ids: Words = (request.inputs().enumerate())
            .map(|(index, (input, source))| match input.base() {
                BaseType::Float => self.code.id_as(source, Class::Float),
                _ if is_count(request.op, index) => self.code.integer_id(source, integer),
                _ => self.code.id_as(source, integer),
            })
            .collect();
        let makes_float = request.shape.class == Class::Float;
        let shape = if makes_float { request.shape } else { request.shape.with_class(integer) };
        let result = match single {
            Single::Core(op) => self.code.result(op, shape, &ids),
            Single::Glsl(instruction) => self.code.glsl(instruction, shape, &ids),
            Single::Gcn(instruction) => {
                let ty = self.code.module.number_type(shape);
                shape.holding(self.code.extended("SPV_AMD_gcn_shader", instruction.0, ty, &ids))
            }
        };
        if request.op.info().inputs()[0].base() == BaseType::Float && !matches!(single, Single::Gcn(_)) {
            self.restrict(result, if makes_float { FloatUse::Computes } else { FloatUse::Reads });
        }
        self.code.relax(result, request.relaxation);
        result
    }

    fn restrict(&mut self, result: Number, usage: FloatUse) {
        if let Some(id) = result.id() {
            self.code.restrict(id, self.flags, usage);
        }
    }

    /// Writes the operation once for each lane.
    fn scalarize(&mut self, request: &Request) -> Number {
        let lanes: SmallVec<[Number; 4]> = (0..request.shape.lanes)
            .map(|index| {
                let sources = request.sources.map(|source| self.code.lane(source, index));
                self.perform(&Request { sources, shape: request.shape.with_lanes(1), ..*request })
            })
            .collect();
        self.code.construct(&lanes, lanes[0].shape.class)
    }

    /// Member `index` of an instruction whose result is a struct of two.
    fn member_of_pair(
        &mut self,
        shapes: [Shape; 2],
        index: usize,
        make: impl FnOnce(&mut Code<'_, '_>, Id) -> Id,
    ) -> Number {
        let members = shapes.map(|shape| self.code.module.number_type(shape));
        let ty = self.code.module.intern_type(Op::TypeStruct, &members);
        let pair = make(self.code, ty);
        self.code.result(Op::CompositeExtract, shapes[index], &[pair, index as u32])
    }
}
