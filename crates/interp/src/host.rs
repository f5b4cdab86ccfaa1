//! What the caller does for the interpreter.

use nacre_ir::spirv::{SamplerAddressingMode, SamplerFilterMode};
use nacre_ir::{Function, Operation, TextureOperand, Value, ValueType};

use crate::Ending;
use crate::datum::Datum;

/// The world outside the interpreter. `()` is a host that can do nothing.
pub trait Host {
    /// Carries out what the interpreter cannot: a texture instruction on an image that it was not
    /// given, a driver's own operation that has no evaluator, a ray query and so on. Derivatives are
    /// offered too. An atomic on a texel comes as a read and a write.
    ///
    /// `result` starts as zeroes. Returns whether the host knew what to do.
    fn execute(&mut self, _request: &Request<'_>, _result: &mut [u64]) -> bool {
        false
    }

    /// Plays the shaders that an instruction calls, and says how they ended, if it can.
    ///
    /// For a ray or a callable shader, `payload` is the bytes of the instruction's variable, in its
    /// natural layout, to be read and changed. For `report_intersection` it is the hit's attributes,
    /// and the answer is how the any-hit shader ended. `None` is an undefined byte.
    fn call_shader(&mut self, _request: &Request<'_>, _payload: &mut [Option<u8>]) -> Option<Ending> {
        None
    }

    /// Whether to call [`observe`](Self::observe), which slows a run down. It is asked once.
    fn observes(&self) -> bool {
        false
    }

    /// Told of each value as a subgroup computes it, with its lanes in each active invocation.
    /// A pointer is shown as its address, and a value with an undefined lane as `None`.
    fn observe(&mut self, _function: Function, _value: Value, _results: &[Option<&[u64]>]) {}
}

impl Host for () {}

/// An image, a sampler or an acceleration structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resource {
    /// A descriptor. A kernel's argument *i* is binding *i* of set 0.
    Bound {
        /// Its set.
        set: u32,
        /// Its binding.
        binding: u32,
        /// Its place in an array of descriptors, or 0.
        element: u32,
    },
    /// A sampler that a kernel describes itself.
    LiteralSampler {
        /// What happens outside the image.
        addressing: SamplerAddressingMode,
        /// Whether coordinates run from 0 to 1.
        normalized: bool,
        /// How texels are filtered.
        filter: SamplerFilterMode,
    },
    /// The descriptor at this byte offset in the resource heap.
    InResourceHeap(u32),
    /// The descriptor at this byte offset in the sampler heap.
    InSamplerHeap(u32),
}

/// An instruction that one invocation asks its [`Host`] to carry out.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub(crate) operation: Operation,
    pub(crate) ty: ValueType,
    pub(crate) operands: &'a [Datum],
    pub(crate) operand_types: &'a [ValueType],
    pub(crate) attributes: &'a [u32],
    pub(crate) invocation: usize,
    pub(crate) resources: &'a [Resource],
}

impl Request<'_> {
    /// What is to be done.
    pub fn operation(&self) -> Operation {
        self.operation
    }

    /// The type of the result.
    pub fn ty(&self) -> ValueType {
        self.ty
    }

    /// The instruction's attributes.
    pub fn attributes(&self) -> &[u32] {
        self.attributes
    }

    /// The invocation's index in its workgroup.
    pub fn invocation(&self) -> usize {
        self.invocation
    }

    /// The type of each operand.
    pub fn operand_types(&self) -> &[ValueType] {
        self.operand_types
    }

    /// The lanes of a number, or the address of a pointer.
    pub fn operand(&self, index: usize) -> Option<&[u64]> {
        let count = self.operand_types.get(index)?.lanes().max(1);
        Some(&self.operands[index].lanes[..count.into()])
    }

    /// The lanes of a texture instruction's operand.
    pub fn texture_operand(&self, role: TextureOperand) -> Option<&[u64]> {
        self.operand(self.position(role)?)
    }

    /// What a handle stands for: the image, if it has a sampler too.
    pub fn resource(&self, index: usize) -> Option<Resource> {
        self.half(index, 0)
    }

    /// The image of a texture instruction.
    pub fn image(&self) -> Option<Resource> {
        self.resource(self.position(TextureOperand::Image)?)
    }

    /// The sampler of a texture instruction, whether or not it is combined with the image.
    pub fn sampler(&self) -> Option<Resource> {
        match self.position(TextureOperand::Sampler) {
            Some(index) => self.resource(index),
            None => self.half(self.position(TextureOperand::Image)?, 32),
        }
    }

    fn position(&self, role: TextureOperand) -> Option<usize> {
        if let Operation::Texture(texture) = self.operation { texture.position(role) } else { None }
    }

    /// A handle holds a resource's number, from 1, in its low half and a sampler's in its high one.
    fn half(&self, index: usize, shift: u32) -> Option<Resource> {
        let ValueType::Opaque(_) = self.operand_types.get(index)? else { return None };
        let number = (self.operands[index].first() >> shift) as u32;
        self.resources.get(number.checked_sub(1)? as usize).copied()
    }
}
