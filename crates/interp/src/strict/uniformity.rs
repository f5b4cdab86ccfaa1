//! Operands on which the active invocations of a subgroup must agree.

use nacre_ir::spirv::{Capability, Decoration};
use nacre_ir::{
    AddressSpace, Body, Deref, Flags, FunctionData, Instruction, Intrinsic, Operation, Source,
    TextureOperand, TypeKind, Value, ValueType,
};

use crate::error::{Result, fail};
use crate::machine::{Code, Machine};
use crate::memory::{Origin, Pointer};

/// Whether an instruction only leads from a pointer or a handle to another for the same resource.
fn is_step(operation: Operation, ty: ValueType) -> bool {
    match operation {
        Operation::Deref(_) => true,
        Operation::Intrinsic(Intrinsic::LOAD) => matches!(ty, ValueType::Opaque(_)),
        Operation::Intrinsic(intrinsic) => matches!(
            intrinsic,
            Intrinsic::COMBINE
                | Intrinsic::IMAGE_OF
                | Intrinsic::HANDLE_OF
                | Intrinsic::TEXEL_POINTER
                | Intrinsic::BUFFER_POINTER
                | Intrinsic::BUFFER_DESCRIPTOR
                | Intrinsic::BUFFER_START
        ),
        _ => false,
    }
}

/// For each value, whether it is marked as non-uniform, or is made by steps from one that is.
///
/// A mark does not pass through a phi, a select, a call or a variable, just as in SPIR-V.
pub(crate) fn marks(function: &FunctionData, body: &Body) -> Vec<bool> {
    let mut marked = vec![false; body.value_bound()];
    for value in body.values() {
        marked[value.index()] = body.flags(value).contains(Flags::NON_UNIFORM)
            || matches!(body.operation(value), Operation::Parameter(index)
                if function.parameters[index as usize].decorations.has(Decoration::NonUniform));
    }
    // Program order has each step after its operands.
    for value in body.blocks().flat_map(|block| body.instructions(block)) {
        if is_step(body.operation(value), body.ty(value)) {
            marked[value.index()] |= body.operands(value).iter().any(|operand| marked[operand.value.index()]);
        }
    }
    marked
}

impl<'a> Machine<'a> {
    pub(super) fn check_uniformity(&self, code: Code<'a>, value: Value, active: &[usize]) -> Result {
        let instruction = code.body.instruction(value);
        let accessed = match instruction.operation {
            Operation::Intrinsic(
                Intrinsic::SELECT
                | Intrinsic::WRITE_REGISTER
                | Intrinsic::POINTER_EQUAL
                | Intrinsic::POINTER_DIFFERENCE,
            ) => return Ok(()),
            operation if is_step(operation, instruction.ty) => return Ok(()),
            // Keeping a pointer or a handle in a variable does not use it.
            Operation::Intrinsic(Intrinsic::STORE) => &instruction.operands[..1],
            Operation::Intrinsic(_) | Operation::Texture(_) => instruction.operands,
            _ => return Ok(()),
        };
        let size = self.settings.subgroup_size as usize;
        for subgroup in active.chunk_by(|left, right| left / size == right / size) {
            for (position, &operand) in accessed.iter().enumerate() {
                self.check_descriptor(code, &instruction, position, subgroup)?;
                self.check_push_constant(code, operand.value, subgroup)?;
            }
            if let Operation::Intrinsic(intrinsic) = instruction.operation
                && let Some(position) = match intrinsic {
                    Intrinsic::BROADCAST | Intrinsic::ROTATE => Some(1),
                    Intrinsic::INVERSE_BALLOT => Some(0),
                    _ => None,
                }
                && let Some([first, other]) = self.disagree(code, accessed[position], subgroup)
            {
                let name = intrinsic.info().operands()[position].0;
                fail!(Undefined, "invocations {first} and {other} differ in `{name}`, which must be uniform");
            }
        }
        Ok(())
    }

    /// Two invocations in which a number differs.
    fn disagree(&self, code: Code<'a>, source: Source, active: &[usize]) -> Option<[usize; 2]> {
        let first = self.read(code, active[0], source);
        let other = active.iter().find(|&&who| self.read(code, who, source).lanes() != first.lanes())?;
        Some([active[0], *other])
    }

    /// What tells apart the resources that an operand may stand for, if it stands for one.
    fn descriptor(&self, code: Code<'a>, user: &Instruction<'_>, position: usize, who: usize) -> Option<u64> {
        let operand = user.operands[position];
        let datum = || self.read(code, who, operand);
        match code.body.source_type(operand) {
            ValueType::Opaque(ty) => {
                let is_bound = matches!(
                    self.types[ty],
                    TypeKind::Image(_) | TypeKind::Sampler | TypeKind::SampledImage(_)
                );
                is_bound.then(|| datum().first())
            }
            ValueType::Pointer { space: AddressSpace::Uniform | AddressSpace::Storage, .. } => {
                Some(self.memory.find(Pointer::from(&datum())).ok()?.0 as u64)
            }
            ValueType::Pointer { space: AddressSpace::Image, .. } => {
                let texel = Some(Pointer::from(&datum())).filter(|texel| texel.origin == Origin::Texel)?;
                Some(self.texels.get(texel.address as usize)?.0[0].first())
            }
            ValueType::Number { .. } => {
                let is_descriptor = match user.operation {
                    Operation::Intrinsic(intrinsic) => {
                        intrinsic.info().operands().get(position)?.0 == "descriptor"
                    }
                    Operation::Texture(texture) => {
                        position == 0 || texture.position(TextureOperand::Sampler) == Some(position)
                    }
                    _ => false,
                };
                // The words of a descriptor that the interpreter wrote differ only in the first two.
                is_descriptor
                    .then(|| datum().lanes().iter().take(2).rev().fold(0, |all, lane| all << 32 | lane))
            }
            _ => None,
        }
    }

    /// VUID-RuntimeSpirv-subgroupSize-10149, or the rule of a machine that has one descriptor at a time.
    fn check_descriptor(
        &self,
        code: Code<'a>,
        user: &Instruction<'_>,
        position: usize,
        active: &[usize],
    ) -> Result {
        let Some(first) = self.descriptor(code, user, position, active[0]) else { return Ok(()) };
        let differs =
            |&&who: &&usize| self.descriptor(code, user, position, who).is_some_and(|it| it != first);
        let Some(other) = active.iter().find(differs) else { return Ok(()) };
        self.check_quads(code, user, position, active)?;
        let marked = &self.layouts[code.function.index()].non_uniform;
        let reason = if !self.settings.non_uniform_descriptors {
            "but the machine serves one at a time"
        } else if user.flags.contains(Flags::NON_UNIFORM)
            || marked[user.operand(position).index()]
            || self.module.header().capabilities.contains(&Capability::DescriptorHeapEXT)
        {
            return Ok(());
        } else {
            "and the access is not marked as non-uniform"
        };
        fail!(Undefined, "invocations {} and {other} use different descriptors, {reason}", active[0]);
    }

    /// Without `quadDivergentImplicitLod`, a level is defined only if the whole quad has one descriptor.
    fn check_quads(
        &self,
        code: Code<'a>,
        user: &Instruction<'_>,
        position: usize,
        active: &[usize],
    ) -> Result {
        let Operation::Texture(texture) = user.operation else { return Ok(()) };
        let descriptor = |who| self.descriptor(code, user, position, who);
        let differ =
            |pair: &&[usize]| pair[0] / 4 == pair[1] / 4 && descriptor(pair[0]) != descriptor(pair[1]);
        if self.has_quads()
            && self.has_implicit_level(texture)
            && let Some([first, other]) = active.windows(2).find(differ)
        {
            fail!(
                Undefined,
                "invocations {first} and {other} of one quad take an implicit level of different descriptors"
            );
        }
        Ok(())
    }

    /// VUID-RuntimeSpirv-None-04745, from which no mark is an exemption.
    fn check_push_constant(&self, code: Code<'a>, mut pointer: Value, active: &[usize]) -> Result {
        let body = code.body;
        while let Operation::Deref(step) = body.operation(pointer)
            && let Some((AddressSpace::PushConstant, whole)) = body.ty(body.operand(pointer, 0)).pointer()
        {
            if step == Deref::Element
                && matches!(self.types[whole], TypeKind::Array { .. })
                && let Some([first, other]) = self.disagree(code, body.operands(pointer)[1], active)
            {
                fail!(
                    Undefined,
                    "invocations {first} and {other} index an array of push constants differently"
                );
            }
            pointer = body.operand(pointer, 0);
        }
        Ok(())
    }
}
