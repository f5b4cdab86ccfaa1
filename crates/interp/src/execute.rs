//! One instruction of one invocation.

use nacre_ir::spirv::{SamplerAddressingMode, SamplerFilterMode};
use nacre_ir::{
    AddressSpace, AluOp, Evaluation, Instruction, Intrinsic, Operation, Stage, Text, TextureKind, Type,
    Value, ValueType,
};
use smallvec::SmallVec;

use crate::access::Update;
use crate::datum::{Datum, sign_extend, width};
use crate::error::{Result, fail};
use crate::machine::{Code, Machine};
use crate::memory::{Origin, Pointer};
use crate::{ErrorKind, Request, Resource, alu};

/// An instruction, with the values that its operands have in one invocation.
pub(crate) struct Step<'a> {
    pub(crate) code: Code<'a>,
    pub(crate) who: usize,
    pub(crate) instruction: Instruction<'a>,
    pub(crate) operands: &'a [Datum],
    pub(crate) types: &'a [ValueType],
}

impl Step<'_> {
    pub(crate) fn pointee(&self, operand: usize) -> Type {
        self.types[operand].pointer().expect("the validator has seen a pointer here").1
    }

    pub(crate) fn has_undefined_operand(&self) -> bool {
        self.operands.iter().any(Datum::is_undefined)
    }
}

impl<'a> Machine<'a> {
    /// Carries out anything but a phi, a call or the end of an invocation.
    pub(crate) fn execute(&mut self, code: Code<'a>, value: Value, active: &[usize]) -> Result {
        let instruction = code.body.instruction(value);
        if let Operation::Intrinsic(intrinsic) = instruction.operation
            && self.execute_together(code, value, intrinsic, active)?
        {
            return Ok(());
        }
        let types: SmallVec<[ValueType; 4]> =
            instruction.operands.iter().map(|&operand| code.body.source_type(operand)).collect();
        let mut operands = SmallVec::<[Datum; 4]>::new();
        for &who in active {
            operands.clear();
            operands.extend(instruction.operands.iter().map(|&operand| self.read(code, who, operand)));
            let result =
                self.evaluate(&Step { code, who, instruction, operands: &operands, types: &types })?;
            self.write(code, who, value, &result);
        }
        Ok(())
    }

    fn evaluate(&mut self, step: &Step<'_>) -> Result<Datum> {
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
            Operation::Texture(texture) if texture.kind() == TextureKind::Write && self.outcome.discarded => {
                Some(Datum::VOID)
            }
            _ => None,
        };
        match result {
            Some(result) => Ok(result.fit(ty)),
            None => self.ask_host(step.who, operation, ty, step.operands, step.types, attributes),
        }
    }

    pub(crate) fn ask_host(
        &mut self,
        invocation: usize,
        operation: Operation,
        ty: ValueType,
        operands: &[Datum],
        operand_types: &[ValueType],
        attributes: &[u32],
    ) -> Result<Datum> {
        let resources = &self.resources;
        let request = Request { operation, ty, operands, operand_types, attributes, invocation, resources };
        // A host gives only a pointer's address.
        let mut result = Datum::zero(if ty.is_number() { ty.lanes() } else { width(ty).min(1) });
        if !self.host.execute(&request, result.lanes_mut()) {
            fail!(Unsupported, "the interpreter leaves this to its caller, which did not carry it out");
        }
        Ok(result.fit(ty).tainted(operands.iter().any(Datum::is_undefined)))
    }

    /// The result of an intrinsic, unless it is left to the host.
    fn intrinsic(&mut self, intrinsic: Intrinsic, step: &Step<'_>) -> Result<Option<Datum>> {
        let &Step { who, operands, instruction: Instruction { operation, ty, attributes, .. }, .. } = step;
        let from_operands = |result: Datum| result.tainted(step.has_undefined_operand());
        Ok(Some(match intrinsic {
            Intrinsic::LOAD
            | Intrinsic::INTERPOLATE_AT_CENTROID
            | Intrinsic::INTERPOLATE_AT_SAMPLE
            | Intrinsic::INTERPOLATE_AT_OFFSET
            | Intrinsic::INTERPOLATE_AT_VERTEX => {
                let pointer = self.follow(&operands[0]);
                self.load(who, pointer, step.pointee(0))?
            }
            Intrinsic::STORE => {
                let pointer = self.follow(&operands[0]);
                self.store(who, pointer, step.pointee(0), &operands[1])?;
                Datum::VOID
            }
            Intrinsic::COPY => {
                let (target, source) = (self.follow(&operands[0]), self.follow(&operands[1]));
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
                        Update::Combine(AluOp::ALL[attributes[2] as usize], value)
                    }
                    (_, [_, value]) => Update::Combine(AluOp::Imov, value),
                    (_, [_, value, expected]) => Update::CompareExchange { value, expected },
                    _ => Update::Keep,
                };
                let pointer = self.follow(&operands[0]);
                self.atomic(who, pointer, step.pointee(0), update, step.code.mode)?
            }
            Intrinsic::CONTROL_BARRIER
            | Intrinsic::MEMORY_BARRIER
            | Intrinsic::WAIT_EVENTS
            | Intrinsic::BEGIN_INTERLOCK
            | Intrinsic::END_INTERLOCK => Datum::VOID,
            Intrinsic::ARRAY_LENGTH => {
                let block = self.follow(&operands[0]);
                Datum::scalar(self.array_length(who, block, step.pointee(0), attributes[0])?)
            }
            Intrinsic::ADDRESS_OF => from_operands(Datum::scalar(operands[0].first())),
            Intrinsic::POINTER_EQUAL => {
                from_operands(Datum::boolean(operands[0].first() == operands[1].first()))
            }
            Intrinsic::POINTER_DIFFERENCE => {
                let bytes = sign_extend(
                    operands[0].first().wrapping_sub(operands[1].first()),
                    self.memory.address_bits,
                );
                from_operands(Datum::scalar(bytes.checked_div(attributes[0].into()).unwrap_or(0) as u64))
            }
            Intrinsic::POINTS_INTO => {
                let found = self.memory.find(Pointer::from(&operands[0])).ok();
                let space = found.map(|(region, _)| match self.memory.regions[region].space {
                    AddressSpace::Private => AddressSpace::Function,
                    space => space,
                });
                from_operands(Datum::boolean(space == Some(AddressSpace::ALL[attributes[0] as usize])))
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
                addressing: SamplerAddressingMode(attributes[0]),
                normalized: attributes[1] != 0,
                filter: SamplerFilterMode(attributes[2]),
            })),
            Intrinsic::TEXELS_RESIDENT => from_operands(Datum::boolean(operands[0].first() == 0)),
            Intrinsic::DESCRIPTOR_SIZE => {
                Datum::scalar(self.types.size(Type::from_index(attributes[0] as usize)))
            }
            Intrinsic::DDX
            | Intrinsic::DDY
            | Intrinsic::DDX_FINE
            | Intrinsic::DDY_FINE
            | Intrinsic::DDX_COARSE
            | Intrinsic::DDY_COARSE
                if self.entry.stage == Stage::Fragment =>
            {
                // Unless the host knows better, the fragment's neighbours are just like it.
                match self.ask_host(who, operation, ty, operands, step.types, attributes) {
                    Err(error) if error.kind() == ErrorKind::Unsupported => {
                        from_operands(Datum::zero(ty.lanes()))
                    }
                    result => result?,
                }
            }
            Intrinsic::DEMOTE => {
                self.outcome.discarded = true;
                self.load_inputs(who)?;
                Datum::VOID
            }
            Intrinsic::IS_HELPER => Datum::boolean(self.outcome.discarded),
            Intrinsic::CLOCK if ty.bits() == 64 => Datum::scalar(self.outcome.steps),
            Intrinsic::CLOCK => Datum::new(&[self.outcome.steps, self.outcome.steps >> 32]),
            Intrinsic::PRINTF => {
                let format = self.follow(&operands[0]);
                let format = self.string(who, format)?;
                self.print(
                    who,
                    &format,
                    &operands[1..],
                    &step.types[1..],
                    Text::from_index(attributes[0] as usize),
                )?;
                Datum::scalar(0)
            }
            Intrinsic::DEBUG_PRINTF => {
                let [format, scalars] = [0, 1].map(|at| Text::from_index(attributes[at] as usize));
                self.print(who, &self.module.globals()[format], operands, step.types, scalars)?;
                Datum::VOID
            }
            _ => return self.lowered(intrinsic, step),
        }))
    }
}
