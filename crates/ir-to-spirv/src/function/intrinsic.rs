//! Intrinsics: those that are exactly one SPIR-V instruction, and the way to the others.

use nacre_ir::{
    self as ir, AddressSpace, AluOp, AttributeKind, Intrinsic, Operation, Scalar, Text, Type, Value,
    ValueType,
};
use nacre_spirv::{
    AmdShaderExplicitVertexParameter, Capability, DebugPrintf, GlslStd450, Op, OperandKind, StorageClass,
};

use super::Emitter;
use super::pointer::Pointer;
use super::value::Held;
use crate::number::{Class, Shape};
use crate::output::Words;

impl Emitter<'_, '_> {
    pub(super) fn intrinsic(&mut self, value: Value, intrinsic: Intrinsic) -> Held {
        use Intrinsic as I;
        let attributes = self.body.attributes(value);
        let is_nv = self.out.has(Capability::RayTracingNV) && !self.out.has(Capability::RayTracingKHR);
        match intrinsic {
            I::STORE => self.store(value),
            I::COPY => self.copy(value),
            I::COPY_BYTES => self.copy_bytes(value),
            I::EMIT_VERTEX => self.on_stream(attributes[0], [Op::EmitVertex, Op::EmitStreamVertex]),
            I::END_PRIMITIVE => self.on_stream(attributes[0], [Op::EndPrimitive, Op::EndStreamPrimitive]),
            I::DEBUG_PRINTF => self.print(value),
            I::ABORT => self.abort(value),
            I::TRACE_RAY if is_nv => self.with_payload_location(value, intrinsic, Op::TraceNV),
            I::TRACE_RAY_MOTION if is_nv => self.with_payload_location(value, intrinsic, Op::TraceMotionNV),
            I::EXECUTE_CALLABLE if is_nv => {
                self.with_payload_location(value, intrinsic, Op::ExecuteCallableNV)
            }
            _ => {
                return match self.intrinsic_with_result(value, intrinsic) {
                    // Booleans may have been lowered to 32 bits.
                    Held::Number(truth) if truth.shape.bits == 1 && self.body.ty(value).bits() == 32 => {
                        Held::Number(self.out.apply(AluOp::B2b32, &[truth]))
                    }
                    held => held,
                };
            }
        }
        Held::Nothing
    }

    fn intrinsic_with_result(&mut self, value: Value, intrinsic: Intrinsic) -> Held {
        use Intrinsic as I;
        let (body, attributes) = (self.body, self.body.attributes(value));
        match intrinsic {
            I::LOAD => self.load(value),
            I::ATOMIC | I::ATOMIC_LOAD | I::ATOMIC_STORE | I::ATOMIC_COMPARE_EXCHANGE => {
                self.atomic(value, intrinsic)
            }
            I::ARRAY_LENGTH => self.array_length(value),
            I::ADDRESS_OF => Held::Number(self.address_of(body.operand(value, 0))),
            I::POINTER_EQUAL | I::POINTER_DIFFERENCE => {
                self.compare_pointers(value, attributes.first().copied())
            }
            I::DESCRIPTOR_SIZE => {
                let size =
                    Shape::UINT.holding(self.out.descriptor_size(Type::from_index(attributes[0] as usize)));
                Held::Number(
                    self.out
                        .apply(if body.ty(value).bits() == 64 { AluOp::U2u64 } else { AluOp::Imov }, &[size]),
                )
            }
            I::BUFFER_POINTER => {
                let descriptor = self.handle(body.operand(value, 0));
                let ty = self.out.untyped_pointer_type(self.pointee(value).0.storage_class());
                let id = self.out.op(Op::BufferPointerEXT, ty.id, &[descriptor]);
                Held::Pointer(Pointer { id: self.inherit(id, body.flags(value), &[descriptor]), ty })
            }
            I::INTERPOLATE_AT_CENTROID
            | I::INTERPOLATE_AT_SAMPLE
            | I::INTERPOLATE_AT_OFFSET
            | I::INTERPOLATE_AT_VERTEX => self.interpolate(value, intrinsic),
            I::CLOCK
                if !self.out.may_use(Capability::ShaderClockKHR)
                    && attributes[0] == nacre_spirv::Scope::Subgroup.0
                    && body.ty(value).bits() == 64 =>
            {
                let shape = self.shape(value, Class::Uint);
                let ty = self.out.number_type(shape);
                Held::Number(shape.holding(self.out.extended(
                    "SPV_AMD_gcn_shader",
                    nacre_spirv::AmdGcnShader::TimeAMD.0,
                    ty,
                    &[],
                )))
            }
            _ => (self.subgroup(value, intrinsic))
                .or_else(|| self.matrix(value, intrinsic))
                .or_else(|| self.ray_column(value, intrinsic))
                .or_else(|| Some(self.exactly(value, intrinsic, intrinsic.info().spirv()?)))
                .unwrap_or_else(|| {
                    self.fail(value, format_args!("the intrinsic `{}`", intrinsic.info().name()))
                }),
        }
    }

    /// The class that the signature gives a number, or else the inferred one.
    fn class_for(&self, shape: ir::Shape, value: Value) -> Class {
        match shape.class() {
            ir::Class::Float => Class::Float,
            ir::Class::Integer => Class::Uint,
            _ => self.classes[value.index()],
        }
    }

    /// An intrinsic's operands, each in the type that its signature asks for.
    pub(super) fn typed_operands(&mut self, value: Value, intrinsic: Intrinsic) -> Words {
        let (body, info) = (self.body, intrinsic.info());
        let shapes =
            info.operands().iter().map(|operand| operand.1).chain(std::iter::repeat(ir::Shape::REST));
        let operands = body.operands(value).iter().zip(shapes).map(|(source, shape)| match shape.class() {
            ir::Class::LikeResult => {
                let carrier = self.out.carrier(body.ty(value), self.class_for(info.result(), value));
                self.carry(source.value, carrier)
            }
            ir::Class::Boolean => self.truth(source.value),
            _ if body.ty(source.value).is_number() => {
                let number = self.number(source.value);
                let shape = self.out.movable(number.shape.with_class(self.class_for(shape, source.value)));
                self.out.id_as(number, shape.class)
            }
            _ => self.handle(source.value),
        });
        operands.collect()
    }

    /// Writes an intrinsic as `op`, with `operands`.
    pub(super) fn with_operands(
        &mut self,
        value: Value,
        intrinsic: Intrinsic,
        op: Op,
        operands: &[u32],
    ) -> Held {
        let ends_block = matches!(
            op,
            Op::Kill
                | Op::TerminateInvocation
                | Op::IgnoreIntersectionKHR
                | Op::TerminateRayKHR
                | Op::EmitMeshTasksEXT
        );
        match self.body.ty(value) {
            _ if ends_block => self.exit(op, operands),
            ValueType::Void => self.out.statement(op, operands),
            _ if intrinsic.info().result() == ir::Shape::BOOL => {
                return Held::Number(self.out.result(op, Shape::BOOL, operands));
            }
            ty => {
                let carrier = self.out.carrier(ty, self.class_for(intrinsic.info().result(), value));
                return carrier.holding(self.out.op(op, carrier.ty, operands));
            }
        }
        Held::Nothing
    }

    fn exactly(&mut self, value: Value, intrinsic: Intrinsic, op: Op) -> Held {
        let attributes = intrinsic.info().attributes().iter().zip(self.body.attributes(value));
        let is_constant =
            |kind| matches!(kind, AttributeKind::Spirv(OperandKind::Scope | OperandKind::MemorySemantics));
        let mut operands: Words = attributes
            .filter(|(attribute, _)| is_constant(attribute.kind()))
            .map(|(_, word)| self.out.word(*word))
            .collect();
        operands.extend(self.typed_operands(value, intrinsic));
        self.with_operands(value, intrinsic, op, &operands)
    }

    fn on_stream(&mut self, stream: u32, [plain, streamed]: [Op; 2]) {
        if stream == 0 && !self.out.has(Capability::GeometryStreams) {
            return self.out.statement(plain, &[]);
        }
        let stream = self.out.word(stream);
        self.out.statement(streamed, &[stream]);
    }

    /// NV's ray tracing names a payload by its location.
    fn with_payload_location(&mut self, value: Value, intrinsic: Intrinsic, op: Op) {
        let payload = self.body.operands(value).last().map(|source| self.body.operation(source.value));
        let location = match payload {
            Some(Operation::Variable(variable)) => self.out.module.globals()[variable].decorations.location(),
            _ => None,
        };
        let mut operands = self.typed_operands(value, intrinsic);
        operands.pop();
        operands.push(match location {
            Some(location) => self.out.word(location),
            None => self.out.unsupported("a payload without a location, in NV's ray tracing"),
        });
        self.out.statement(op, &operands);
    }

    /// Whether two pointers are equal or, given a stride, how far apart they are.
    fn compare_pointers(&mut self, value: Value, stride: Option<u32>) -> Held {
        let [left, right] = [0, 1].map(|index| self.body.operand(value, index));
        let shape = if stride.is_some() { self.shape(value, Class::Int) } else { Shape::BOOL };
        if self.pointee(left).0 == AddressSpace::Physical {
            let (left, right) = (self.address_of(left), self.address_of(right));
            let out = &mut *self.out;
            let Some(stride) = stride else { return Held::Number(alu!(out, Ieq(left, right))) };
            let (bytes, stride) = (alu!(out, Isub(left, right)), i64::from(stride));
            let steps = if out.computes(Class::Int, 64) {
                alu!(out, Idiv(bytes, int(stride)))
            } else {
                alu!(out, Idiv(I2i32(bytes), int(stride)))
            };
            let resize = [AluOp::I2i8, AluOp::I2i16, AluOp::I2i32, AluOp::I2i64]
                [(shape.bits / 8).max(1).ilog2() as usize];
            return Held::Number(out.apply(resize, &[steps]));
        }
        let carrier = self.carrier(left);
        let operands = [left, right].map(|pointer| match stride {
            Some(stride) => self.strided(pointer, stride).id,
            None => self.carry(pointer, carrier),
        });
        Held::Number(self.out.result(
            if stride.is_some() { Op::PtrDiff } else { Op::PtrEqual },
            shape,
            &operands,
        ))
    }

    fn interpolate(&mut self, value: Value, intrinsic: Intrinsic) -> Held {
        let (set, number) = match intrinsic {
            Intrinsic::INTERPOLATE_AT_CENTROID => ("GLSL.std.450", GlslStd450::InterpolateAtCentroid.0),
            Intrinsic::INTERPOLATE_AT_SAMPLE => ("GLSL.std.450", GlslStd450::InterpolateAtSample.0),
            Intrinsic::INTERPOLATE_AT_OFFSET => ("GLSL.std.450", GlslStd450::InterpolateAtOffset.0),
            _ => (
                "SPV_AMD_shader_explicit_vertex_parameter",
                AmdShaderExplicitVertexParameter::InterpolateAtVertexAMD.0,
            ),
        };
        if intrinsic != Intrinsic::INTERPOLATE_AT_VERTEX {
            self.out.require(Capability::InterpolationFunction);
        }
        let input = self.body.operand(value, 0);
        if self.pointer(input).ty.class != StorageClass::Input {
            return self.fail(value, "interpolating something that is no input");
        }
        let shape = self.out.scalar_shape(self.pointee(input).1).unwrap_or(self.shape(value, Class::Float));
        let (ty, operands) = (self.out.number_type(shape), self.typed_operands(value, intrinsic));
        Held::Number(shape.holding(self.out.extended(set, number, ty, &operands)))
    }

    /// One vector of the matrix or array that a ray query or a hit object gives.
    fn ray_column(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Held> {
        use Intrinsic as I;
        let op = match intrinsic {
            I::QUERY_OBJECT_TO_WORLD => Op::RayQueryGetIntersectionObjectToWorldKHR,
            I::QUERY_WORLD_TO_OBJECT => Op::RayQueryGetIntersectionWorldToObjectKHR,
            I::QUERY_VERTEX_POSITION => Op::RayQueryGetIntersectionTriangleVertexPositionsKHR,
            I::HIT_OBJECT_TO_WORLD => Op::HitObjectGetObjectToWorldEXT,
            I::HIT_WORLD_TO_OBJECT => Op::HitObjectGetWorldToObjectEXT,
            I::HIT_VERTEX_POSITION => Op::HitObjectGetIntersectionTriangleVertexPositionsEXT,
            _ => return None,
        };
        let shape = self.shape(value, Class::Float);
        let column = self.out.number_type(shape);
        let whole = if matches!(intrinsic, I::QUERY_VERTEX_POSITION | I::HIT_VERTEX_POSITION) {
            let three = self.out.word(3);
            self.out.intern_type(Op::TypeArray, &[column, three])
        } else {
            self.out.intern_type(Op::TypeMatrix, &[column, 4])
        };
        let operands = self.typed_operands(value, intrinsic);
        let whole = self.out.op(op, whole, &operands);
        let part = self.out.result(Op::CompositeExtract, shape, &[whole, self.body.attributes(value)[0]]);
        Some(Held::Number(part))
    }

    fn print(&mut self, value: Value) {
        let [format, types] =
            [0, 1].map(|index| Text::from_index(self.body.attributes(value)[index] as usize));
        let mut scalars = self.out.module.globals()[types].split_whitespace().map(Scalar::from_name);
        let mut operands = Words::from_slice(&[self.out.string(format)]);
        for source in self.body.operands(value) {
            let class = scalars.next().flatten().map_or(Class::Uint, Class::of);
            operands.push(if self.body.ty(source.value).is_number() {
                self.number_as(source.value, class)
            } else {
                self.handle(source.value)
            });
        }
        let void = self.out.result_type(None);
        self.out.extended("NonSemantic.DebugPrintf", DebugPrintf::DebugPrintf.0, void, &operands);
    }
}
