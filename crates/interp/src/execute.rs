//! One instruction of one invocation.

use nacre_ir::attribute::{
    ACCESS, ADDRESSING, DESCRIPTOR, FILTER, FORMAT, MATRIX, MEMBER, NORMALIZED, OPERATION, SPACE, STRIDE,
    TYPES,
};
use nacre_ir::{
    Access, AddressSpace, AluOp, Evaluation, Instruction, Intrinsic, Operation, Type, Value, ValueType,
};
use smallvec::SmallVec;

use crate::access::Update;
use crate::datum::{Datum, sign_extend, width};
use crate::error::{Result, fail};
use crate::machine::{Code, Machine};
use crate::memory::{Backing, Origin, Pointer, heap_slot};
use crate::stage::quad::is_derivative;
use crate::{Ending, Request, Resource, alu};

/// An instruction, with the values that its operands have in one invocation.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) code: Code<'a>,
    pub(crate) who: usize,
    /// All the invocations that are running it, in order.
    pub(crate) active: &'a [usize],
    pub(crate) instruction: Instruction<'a>,
    pub(crate) operands: &'a [Datum],
    pub(crate) types: &'a [ValueType],
}

impl<'a> Step<'a> {
    pub(crate) fn request(&self, resources: &'a [Resource]) -> Request<'a> {
        let &Self { who: invocation, operands, types: operand_types, .. } = self;
        let Instruction { operation, ty, attributes, .. } = self.instruction;
        Request { operation, ty, operands, operand_types, attributes, invocation, resources }
    }

    pub(crate) fn pointee(&self, operand: usize) -> Type {
        self.types[operand].pointer().expect("the validator has seen a pointer here").1
    }

    pub(crate) fn has_undefined_operand(&self) -> bool {
        self.operands.iter().any(Datum::is_undefined)
    }
}

/// A volatile input is left out: it may be computed, so long as that is done afresh.
fn is_volatile_access(code: Code<'_>, instruction: &Instruction<'_>) -> bool {
    instruction.find_attribute(ACCESS).is_some_and(|access| access.contains(Access::VOLATILE))
        && instruction.operation != Operation::Intrinsic(Intrinsic::LOAD_BUILT_IN_INPUT)
        && !matches!(code.body.ty(instruction.operand(0)).pointer(), Some((AddressSpace::Input, _)))
}

impl<'a> Machine<'a> {
    /// Carries out anything but a phi, a call or a kill.
    pub(crate) fn execute(&mut self, code: Code<'a>, value: Value, active: &[usize]) -> Result {
        if !self.settings.strict {
            return self.carry_out(code, value, active);
        }
        self.check_strictly(code, value, active)?;
        self.carry_out(code, value, active)?;
        self.regroup(&code.body.instruction(value), active)?;
        self.check_definedness()
    }

    fn carry_out(&mut self, code: Code<'a>, value: Value, active: &[usize]) -> Result {
        let instruction = code.body.instruction(value);
        if is_volatile_access(code, &instruction) {
            self.outcome.volatile_accesses += active.len() as u64;
        }
        if self.execute_together(code, value, active)?
            || self.execute_on_unit(code, value, active)?
            || self.execute_on_matrices(code, value, active)?
        {
            return Ok(());
        }
        let relaxation = if self.settings.strict { instruction.relaxation() } else { None };
        let types: SmallVec<[ValueType; 4]> =
            instruction.operands.iter().map(|&operand| code.body.source_type(operand)).collect();
        let mut operands = SmallVec::<[Datum; 4]>::new();
        for &who in active {
            operands.clear();
            operands.extend(instruction.operands.iter().map(|&operand| self.read(code, who, operand)));
            if let (Operation::Alu(op), Some(relaxation)) = (instruction.operation, relaxation) {
                self.narrow_operands(op, relaxation, &mut operands, &types);
            }
            let result =
                self.evaluate(&Step { code, who, active, instruction, operands: &operands, types: &types })?;
            self.write(code, who, value, &result);
        }
        Ok(())
    }

    pub(crate) fn evaluate(&mut self, step: &Step<'_>) -> Result<Datum> {
        let Instruction { operation, ty, attributes, .. } = step.instruction;
        let result = match operation {
            Operation::Alu(op) => {
                let sized = op.info().inputs().iter().position(|input| input.bits() == 0);
                let bits = sized.map_or(ty.bits(), |operand| step.types[operand].bits());
                if self.settings.spirv_corners && alu::hits_corner(op, bits, step.operands) {
                    fail!(
                        Undefined,
                        "SPIR-V does not define {op} for the operands of invocation {}",
                        step.who
                    );
                }
                let mut result = alu::apply(op, bits, step.operands, ty.lanes(), step.code.mode);
                if self.settings.spirv_corners && matches!(op, AluOp::Ishl | AluOp::Ishr | AluOp::Ushr) {
                    let counts = step.operands[1].lanes().iter().enumerate();
                    for (lane, _) in counts.filter(|&(_, &count)| count >= bits.into()) {
                        result.lanes[lane] = self.undefined(ty).first();
                        result.undefined |= 1 << lane;
                    }
                }
                if self.settings.strict {
                    self.poison(op, bits, step, &mut result);
                }
                return Ok(result);
            }
            Operation::Deref(deref) => return self.deref(deref, step.operands, step.types),
            Operation::Intrinsic(intrinsic) => self.intrinsic(intrinsic, step)?,
            Operation::Extension(extension) => {
                self.module.globals().registry()[extension].evaluator().map(|evaluator| {
                    let operands: SmallVec<[&[u64]; 4]> = step.operands.iter().map(Datum::lanes).collect();
                    let mut result = Datum::zero(ty.lanes());
                    let types: SmallVec<[ValueType; 4]> = (step.types.iter().zip(&operands))
                        .map(|(&ty, lanes)| {
                            if ty.is_number() { ValueType::number(ty.bits(), lanes.len() as u8) } else { ty }
                        })
                        .collect();
                    let mut evaluation = Evaluation::new(ty, &operands, &types);
                    (evaluation.attributes, evaluation.float_mode) = (attributes, step.code.mode);
                    evaluator(&evaluation, result.lanes_mut());
                    result.tainted(step.has_undefined_operand())
                })
            }
            Operation::Texture(texture) => return self.texture_or_host(texture, step),
            _ => None,
        };
        self.or_by_host(result, step)
    }

    /// `result`, or else the host's.
    pub(crate) fn or_by_host(&mut self, result: Option<Datum>, step: &Step<'_>) -> Result<Datum> {
        match result.or_else(|| self.ask_host(step)) {
            Some(result) => Ok(result.fit(step.instruction.ty)),
            None => {
                fail!(Unsupported, "the interpreter leaves this to its caller, which did not carry it out")
            }
        }
    }

    fn ask_host(&mut self, step: &Step<'_>) -> Option<Datum> {
        let ty = step.instruction.ty;
        // A host gives only a pointer's address.
        let mut result = Datum::zero(if ty.is_number() { ty.lanes() } else { width(ty).min(1) });
        let is_done = self.host.execute(&step.request(&self.resources), result.lanes_mut());
        is_done.then(|| result.fit(ty).tainted(step.has_undefined_operand()))
    }

    /// The result of an intrinsic, unless it is left to the host.
    fn intrinsic(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Option<Datum>> {
        let &Step { who, operands, instruction, .. } = step;
        let from_operands = |result: Datum| result.tainted(step.has_undefined_operand());
        Ok(Some(match intrinsic {
            Intrinsic::INTERPOLATE_AT_CENTROID
            | Intrinsic::INTERPOLATE_AT_SAMPLE
            | Intrinsic::INTERPOLATE_AT_OFFSET
            | Intrinsic::INTERPOLATE_AT_VERTEX => self.interpolate(intrinsic, step)?,
            Intrinsic::LOAD => {
                let pointer = self.accessed(step, 0);
                self.load(who, pointer, step.pointee(0))?
            }
            Intrinsic::STORE => {
                let pointer = self.accessed(step, 0);
                self.store(who, pointer, step.pointee(0), &operands[1])?;
                Datum::VOID
            }
            Intrinsic::COPY => {
                let (target, source) = (self.accessed(step, 0), self.accessed(step, 1));
                self.copy(who, (target, step.pointee(0)), (source, step.pointee(1)))?;
                Datum::VOID
            }
            Intrinsic::COPY_BYTES => {
                let (target, source) = (self.follow(&operands[0]), self.follow(&operands[1]));
                self.memory.copy(who, target, source, operands[2].first())?;
                self.spend_on_bytes(operands[2].first())?;
                Datum::VOID
            }
            Intrinsic::ATOMIC_LOAD
            | Intrinsic::ATOMIC_STORE
            | Intrinsic::ATOMIC
            | Intrinsic::ATOMIC_COMPARE_EXCHANGE => {
                let update = match (intrinsic, operands) {
                    (Intrinsic::ATOMIC, [_, value]) => {
                        Update::Combine(instruction.attribute(OPERATION), value)
                    }
                    (_, [_, value]) => Update::Combine(AluOp::Imov, value),
                    (_, [_, value, expected]) => Update::CompareExchange { value, expected },
                    _ => Update::Keep,
                };
                let pointer = self.accessed(step, 0);
                self.atomic(step, pointer, update)?
            }
            Intrinsic::CONTROL_BARRIER
            | Intrinsic::MEMORY_BARRIER
            | Intrinsic::WAIT_EVENTS
            | Intrinsic::BEGIN_INTERLOCK
            | Intrinsic::END_INTERLOCK => Datum::VOID,
            Intrinsic::ARRAY_LENGTH => {
                let block = self.follow(&operands[0]);
                Datum::scalar(self.array_length(
                    who,
                    block,
                    step.pointee(0),
                    instruction.attribute(MEMBER),
                )?)
            }
            Intrinsic::FREEZE => Datum::new(operands[0].lanes()),
            Intrinsic::ARITHMETIC_FENCE => operands[0],
            Intrinsic::ADDRESS_OF => from_operands(Datum::scalar(operands[0].first())),
            Intrinsic::POINTER_EQUAL => {
                from_operands(Datum::boolean(operands[0].first() == operands[1].first()))
            }
            Intrinsic::POINTER_DIFFERENCE => {
                let bytes = sign_extend(
                    operands[0].first().wrapping_sub(operands[1].first()),
                    self.memory.address_bits,
                );
                from_operands(Datum::scalar(
                    bytes.checked_div(instruction.attribute(STRIDE).into()).unwrap_or(0) as u64,
                ))
            }
            Intrinsic::POINTS_INTO => {
                let found = self.memory.find(Pointer::from(&operands[0])).ok();
                let space = found.map(|(region, _)| match self.memory.regions[region].space {
                    AddressSpace::Private => AddressSpace::Function,
                    space => space,
                });
                from_operands(Datum::boolean(space == Some(instruction.attribute(SPACE))))
            }
            Intrinsic::SELECT => {
                operands[if operands[0].first() != 0 { 1 } else { 2 }].tainted(operands[0].is_undefined())
            }
            Intrinsic::TEXEL_POINTER => {
                let pointer = self.follow(&operands[0]);
                let image = self.load(who, pointer, step.pointee(0))?;
                // The table only grows, so its size is charged to the budget.
                self.spend(size_of::<[Datum; 3]>() as u64)?;
                let types = [ValueType::Opaque(step.pointee(0)), step.types[1], step.types[2]];
                self.texels.push(([image, operands[1], operands[2]], types));
                Pointer { address: self.texels.len() as u64 - 1, origin: Origin::Texel }.into()
            }
            Intrinsic::COMBINE => {
                from_operands(Datum::scalar(operands[1].first() << 32 | operands[0].first()))
            }
            Intrinsic::IMAGE_OF => from_operands(Datum::scalar(operands[0].first() & u64::from(u32::MAX))),
            Intrinsic::LITERAL_SAMPLER => Datum::scalar(self.handle(Resource::LiteralSampler {
                addressing: instruction.attribute(ADDRESSING),
                normalized: instruction.attribute(NORMALIZED),
                filter: instruction.attribute(FILTER),
            })),
            Intrinsic::TEXELS_RESIDENT => from_operands(Datum::boolean(operands[0].first() == 0)),
            Intrinsic::DESCRIPTOR_SIZE => Datum::scalar(self.types.size(instruction.attribute(DESCRIPTOR))),
            Intrinsic::BUFFER_POINTER => {
                let descriptor = self.follow(&operands[0]);
                let (region, offset) = self.memory.find(descriptor)?;
                let Backing::Heap { .. } = self.memory.regions[region].backing else { return Ok(None) };
                let buffer = self.buffer(heap_slot(offset as u32));
                self.memory.start(buffer).into()
            }
            Intrinsic::MATRIX_LENGTH => {
                return Ok(self.matrix_length(instruction.attribute(MATRIX)));
            }
            _ if is_derivative(intrinsic) => {
                return Ok(self.ask_host(step).or_else(|| self.derivative(intrinsic, step)));
            }
            Intrinsic::DEMOTE => {
                self.invocations[who].ending = Ending::Discarded;
                self.load_inputs(who)?;
                Datum::VOID
            }
            Intrinsic::IS_HELPER => Datum::boolean(self.invocations[who].is_helper()),
            Intrinsic::CLOCK if instruction.ty.bits() == 64 => Datum::scalar(self.outcome.steps),
            Intrinsic::CLOCK => Datum::new(&[self.outcome.steps, self.outcome.steps >> 32]),
            Intrinsic::PRINTF => {
                let format = self.follow(&operands[0]);
                let format = self.string(who, format)?;
                self.print(who, &format, &operands[1..], &step.types[1..], instruction.attribute(TYPES))?;
                Datum::scalar(0)
            }
            Intrinsic::DEBUG_PRINTF => {
                let [format, scalars] = [FORMAT, TYPES].map(|key| instruction.attribute(key));
                self.print(who, &self.module.globals()[format], operands, step.types, scalars)?;
                Datum::VOID
            }
            _ => {
                for family in [
                    Self::lowered,
                    Self::device_step,
                    Self::lowered_interface,
                    Self::primitive_step,
                    Self::ray_step,
                ] {
                    if let Some(result) = family(self, intrinsic, step)? {
                        return Ok(Some(result));
                    }
                }
                return Ok(None);
            }
        }))
    }
}
