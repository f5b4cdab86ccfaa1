//! ALU operations: those that are one SPIR-V instruction, and the way to the others.

/// Applies a tree of operations, whose leaves are numbers and the literals `int(..)` and `real(..)`.
macro_rules! alu {
    ($out:ident, int($value:expr)) => { $crate::number::Number::int($value) };
    ($out:ident, real($value:expr)) => { $crate::number::Number::real($value) };
    ($out:ident, $number:ident) => { $number };
    ($out:ident, $op:ident($($head:ident $(($($inner:tt)*))?),*)) => {{
        let sources = [$(alu!($out, $head $(($($inner)*))?)),*];
        $out.apply(nacre_ir::AluOp::$op, &sources)
    }};
}

mod convert;
mod emulate;
mod float;
mod integer;
mod pack;

use nacre_ir::{AluOp, Flags};
use nacre_ir_opcodes::{AluOperand, BaseType};
use nacre_spirv::{Capability, GlslStd450 as Glsl, Op};
use smallvec::SmallVec;

pub(crate) use self::pack::is_bitcast;
use crate::number::{Class, Number, Shape};
use crate::output::{Output, Words};

/// An operation on its way to being written.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    op: AluOp,
    /// The size of the unsized operands.
    bits: u8,
    /// Sized, and as wide as the operation takes them. The last repeats to fill the array.
    sources: [Number; 4],
    /// The result. Where the operation leaves its class open, this is the one preferred.
    shape: Shape,
}

impl Request {
    fn inputs(&self) -> impl Iterator<Item = (AluOperand, Number)> + use<> {
        self.op.info().inputs().iter().copied().zip(self.sources)
    }
}

enum Direct {
    Core(Op),
    Extended(Glsl),
}

fn class_of(base: BaseType) -> Class {
    if base == BaseType::Float { Class::Float } else { Class::Uint }
}

fn logical(op: AluOp) -> Option<Op> {
    Some(match op {
        AluOp::Iand => Op::LogicalAnd,
        AluOp::Ior => Op::LogicalOr,
        AluOp::Inot => Op::LogicalNot,
        AluOp::Ieq => Op::LogicalEqual,
        AluOp::Ixor | AluOp::Ine => Op::LogicalNotEqual,
        _ => return None,
    })
}

/// The one core instruction that does `op`.
pub(crate) fn core_instruction(op: AluOp) -> Option<Op> {
    use AluOp::*;
    Some(match op {
        Fneg => Op::FNegate,
        Fadd => Op::FAdd,
        Fsub => Op::FSub,
        Fmul => Op::FMul,
        Fdiv => Op::FDiv,
        Fmod => Op::FMod,
        Frem => Op::FRem,
        Fdot2 | Fdot3 | Fdot4 => Op::Dot,
        Fddx => Op::DPdx,
        Fddy => Op::DPdy,
        FddxFine => Op::DPdxFine,
        FddyFine => Op::DPdyFine,
        FddxCoarse => Op::DPdxCoarse,
        FddyCoarse => Op::DPdyCoarse,
        Feq => Op::FOrdEqual,
        Fne => Op::FUnordNotEqual,
        Flt => Op::FOrdLessThan,
        Fge => Op::FOrdGreaterThanEqual,
        Fneo => Op::FOrdNotEqual,
        Fequ => Op::FUnordEqual,
        Fltu => Op::FUnordLessThan,
        Fgeu => Op::FUnordGreaterThanEqual,
        Ineg => Op::SNegate,
        Iadd => Op::IAdd,
        Isub => Op::ISub,
        Imul => Op::IMul,
        Idiv => Op::SDiv,
        Udiv => Op::UDiv,
        Umod => Op::UMod,
        Irem => Op::SRem,
        Imod => Op::SMod,
        Inot => Op::Not,
        Iand => Op::BitwiseAnd,
        Ior => Op::BitwiseOr,
        Ixor => Op::BitwiseXor,
        Ishl => Op::ShiftLeftLogical,
        Ishr => Op::ShiftRightArithmetic,
        Ushr => Op::ShiftRightLogical,
        BitfieldReverse => Op::BitReverse,
        Ieq => Op::IEqual,
        Ine => Op::INotEqual,
        Ilt => Op::SLessThan,
        Ige => Op::SGreaterThanEqual,
        Ult => Op::ULessThan,
        Uge => Op::UGreaterThanEqual,
        _ => return None,
    })
}

impl Output<'_> {
    /// The one instruction that does `op` at a size.
    fn direct(&self, op: AluOp, bits: u8) -> Option<Direct> {
        use AluOp::*;
        let keep_nan = self.flags.contains(Flags::KEEP_NAN);
        Some(Direct::Extended(match op {
            Fquantize2f16 if bits == 32 => return Some(Direct::Core(Op::QuantizeToF16)),
            BitCount if bits == 32 => return Some(Direct::Core(Op::BitCount)),
            Ffma if self.has(Capability::FMAKHR) => return Some(Direct::Core(Op::FmaKHR)),
            Ffma => Glsl::Fma,
            Fabs => Glsl::FAbs,
            Fsqrt => Glsl::Sqrt,
            Frsq => Glsl::InverseSqrt,
            Fsign if !keep_nan => Glsl::FSign,
            Ffloor => Glsl::Floor,
            Fceil => Glsl::Ceil,
            Ftrunc => Glsl::Trunc,
            FroundEven => Glsl::RoundEven,
            Ffract => Glsl::Fract,
            Flrp => Glsl::FMix,
            Fexp2 if bits < 64 => Glsl::Exp2,
            Flog2 if bits < 64 => Glsl::Log2,
            Fpow if bits < 64 => Glsl::Pow,
            Fsin if bits < 64 => Glsl::Sin,
            Fcos if bits < 64 => Glsl::Cos,
            ClAsin if bits < 64 => Glsl::Asin,
            ClAcos if bits < 64 => Glsl::Acos,
            ClAtan if bits < 64 => Glsl::Atan,
            ClAtan2 if bits < 64 => Glsl::Atan2,
            Ldexp => Glsl::Ldexp,
            Fmin if keep_nan => Glsl::NMin,
            Fmax if keep_nan => Glsl::NMax,
            Fmin => Glsl::FMin,
            Fmax => Glsl::FMax,
            Iabs => Glsl::SAbs,
            Isign => Glsl::SSign,
            Imin => Glsl::SMin,
            Imax => Glsl::SMax,
            Umin => Glsl::UMin,
            Umax => Glsl::UMax,
            FindLsb if bits == 32 => Glsl::FindILsb,
            UfindMsb if bits == 32 => Glsl::FindUMsb,
            IfindMsb => Glsl::FindSMsb,
            PackHalf2x16 => Glsl::PackHalf2x16,
            PackSnorm2x16 => Glsl::PackSnorm2x16,
            PackUnorm2x16 => Glsl::PackUnorm2x16,
            PackSnorm4x8 => Glsl::PackSnorm4x8,
            PackUnorm4x8 => Glsl::PackUnorm4x8,
            UnpackHalf2x16 => Glsl::UnpackHalf2x16,
            UnpackSnorm2x16 => Glsl::UnpackSnorm2x16,
            UnpackUnorm2x16 => Glsl::UnpackUnorm2x16,
            UnpackSnorm4x8 => Glsl::UnpackSnorm4x8,
            UnpackUnorm4x8 => Glsl::UnpackUnorm4x8,
            _ => return core_instruction(op).map(Direct::Core),
        }))
    }

    pub(crate) fn apply(&mut self, op: AluOp, sources: &[Number]) -> Number {
        self.apply_as(op, sources, Class::Uint)
    }

    /// Writes an operation of up to four sources, preferably with a result of the class `hint`.
    /// Literals take their sizes from the operation, and a scalar that meets vectors is repeated.
    pub(crate) fn apply_as(&mut self, op: AluOp, sources: &[Number], hint: Class) -> Number {
        self.applied += 1;
        let (inputs, output) = (op.info().inputs(), op.info().output());
        let pairs = || inputs.iter().zip(sources);
        let sizes = pairs().filter(|(input, _)| input.bits() == 0).map(|(_, source)| source.shape.bits);
        let bits = sizes.max().filter(|bits| *bits != 0).unwrap_or(32);
        let lanes =
            pairs().filter(|(input, _)| input.lanes() == 0).map(|(_, source)| source.shape.lanes).max();
        let lanes = lanes.unwrap_or(output.lanes());
        let mut ready = [sources[0]; 4];
        for (index, (input, source)) in pairs().enumerate() {
            let mut source = source.sized(input.bits_or(bits));
            if input.lanes() == 0 && source.shape.lanes < lanes {
                source = self.swizzle(source, &[0; 4][..lanes.into()]);
            }
            ready[index..].fill(source);
        }
        let class = match output.base() {
            _ if op == AluOp::Bcsel || is_bitcast(op) => hint,
            BaseType::Int | BaseType::Uint | BaseType::Bool if hint == Class::Int => hint,
            base => class_of(base),
        };
        let request =
            Request { op, bits, sources: ready, shape: Shape::new(class, output.bits_or(bits), lanes) };
        self.perform(&request).unwrap_or_else(|| {
            request.shape.holding(self.unsupported(format_args!("the ALU operation `{op}` on {bits} bits")))
        })
    }

    fn perform(&mut self, request: &Request) -> Option<Number> {
        let Request { op, bits, sources, shape } = *request;
        let count = op.info().inputs().len();
        match (op, logical(op).filter(|_| bits == 1)) {
            (AluOp::Imov | AluOp::Fmov, _) => Some(sources[0]),
            (AluOp::Bcsel, _) => {
                let shape = self.movable(shape.with_class(self.common_class(&sources[1..3], shape.class)));
                let condition =
                    if shape.class == Class::Pair { self.swizzle(sources[0], &[0, 0]) } else { sources[0] };
                let [then, otherwise] = [1, 2].map(|index| self.cast(sources[index], shape.class));
                Some(self.compute(Op::Select, shape, &[condition, then, otherwise]))
            }
            (_, Some(logical)) => Some(self.compute(logical, shape, &sources[..count])),
            _ if op.info().is_conversion() => self.convert(request),
            _ => (self.pack(request))
                .or_else(|| self.other_formats(request))
                .or_else(|| self.emulate(request))
                .or_else(|| self.test_for_special(request))
                .or_else(|| self.single(request))
                .or_else(|| self.expand_float(request))
                .or_else(|| self.expand_integer(request))
                .or_else(|| self.expand_by_name(request)),
        }
    }

    /// Writes an operation that is one instruction.
    fn single(&mut self, request: &Request) -> Option<Number> {
        let direct = self.direct(request.op, request.bits)?;
        // Most integer instructions take either signedness.
        let strict = matches!(request.op, AluOp::Udiv | AluOp::Umod | AluOp::BitfieldReverse);
        let shape = if strict { request.shape.with_class(Class::Uint) } else { request.shape };
        let preferred = if shape.class == Class::Int { Class::Int } else { Class::Uint };
        let ids: Words = (request.inputs())
            .map(|(input, source)| match input.base() {
                BaseType::Int | BaseType::Uint if !strict => self.integer_id(source, preferred),
                base => self.id_as(source, class_of(base)),
            })
            .collect();
        let result = match direct {
            Direct::Core(op) => self.result(op, shape, &ids),
            Direct::Extended(instruction) => self.glsl(instruction, shape, &ids),
        };
        if request.op.info().inputs()[0].base() == BaseType::Float {
            self.restrict(self.last_result, shape.class == Class::Float);
        }
        Some(result)
    }

    /// Writes the operations on other kinds of boolean, whose names tell what they are made of.
    fn expand_by_name(&mut self, request: &Request) -> Option<Number> {
        let (name, [a, b, ..]) = (request.op.name(), request.sources);
        let truth = if let Some(comparison) = name.strip_suffix("32").and_then(AluOp::from_name) {
            self.apply(comparison, &[a, b])
        } else {
            let (kind, _) = name.split_once('_').filter(|(_, rest)| rest.contains("equal"))?;
            let all = kind.ends_with("all");
            let is_float = request.op.info().inputs()[0].base() == BaseType::Float;
            let comparison = [[AluOp::Ine, AluOp::Ieq], [AluOp::Fne, AluOp::Feq]];
            let lanes = self.apply(comparison[usize::from(is_float)][usize::from(all)], &[a, b]);
            self.compute(if all { Op::All } else { Op::Any }, Shape::BOOL, &[lanes])
        };
        Some(match (request.shape.class, request.shape.bits) {
            (_, 1) => truth,
            (Class::Float, _) => alu!(self, B2f32(truth)),
            _ => alu!(self, B2b32(truth)),
        })
    }

    /// Writes the operation once for each lane.
    fn scalarize(&mut self, request: &Request) -> Number {
        let lanes: SmallVec<[Number; 4]> = (0..request.shape.lanes)
            .map(|index| {
                let sources: SmallVec<[Number; 4]> =
                    request.inputs().map(|(_, source)| self.lane(source, index)).collect();
                self.apply_as(request.op, &sources, request.shape.class)
            })
            .collect();
        self.construct(&lanes, lanes[0].shape.class)
    }

    /// Member `index` of an instruction whose result is a struct of two.
    fn member_of_pair(
        &mut self,
        shapes: [Shape; 2],
        index: usize,
        make: impl FnOnce(&mut Self, u32) -> u32,
    ) -> Number {
        let members = shapes.map(|shape| self.number_type(shape));
        let ty = self.intern_type(Op::TypeStruct, &members);
        let pair = make(self, ty);
        self.result(Op::CompositeExtract, shapes[index], &[pair, index as u32])
    }
}
