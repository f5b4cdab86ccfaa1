//! What an instruction does besides computing its result. Every pass asks here.

use crate::named::named_bits;
use crate::{Body, Globals, Instruction, Intrinsic, Operation, TextureKind};

named_bits! {
    /// What an instruction does besides computing its result. One with no effects depends on its
    /// operands alone, but may fault where it was not meant to run.
    Effects: u8 {
        /// It depends on state that may change: on what its pointer operands point to, or, if it
        /// has none, on anything outside the invocation's private variables.
        READS "reads" = 0,
        /// It changes state: what its pointer operands point to, and state that no pointer can
        /// reach, such as an image's. It is never removed.
        WRITES "writes" = 1,
        /// It may read, change or order any memory but the invocation's private variables.
        BARRIER "barrier" = 2,
        /// It depends on which other invocations are running it.
        CONVERGENT "convergent" = 3,
        /// It is harmless to run where the source would not have run it.
        SPECULATABLE "speculatable" = 4,
        /// It may end the invocation, or make it a helper.
        TERMINATES "terminates" = 5,
    }
}

impl Effects {
    /// The effects that keep an instruction whose result is not used.
    pub const OBSERVABLE: Self = Self::WRITES.with(Self::BARRIER).with(Self::TERMINATES);
    /// The effects of something unknown.
    pub const ANY: Self = Self::OBSERVABLE.with(Self::READS).with(Self::CONVERGENT);
}

named_bits! {
    /// How memory is accessed. The frontend gathers these from the access's own operands and from
    /// the decorations of its variable and members.
    Access: u32 {
        /// It happens exactly as often as written.
        VOLATILE "volatile" = 0,
        /// Other invocations' accesses are visible to it, and it to theirs.
        COHERENT "coherent" = 1,
        /// It is unlikely to be repeated soon.
        NONTEMPORAL "nontemporal" = 2,
        /// It obeys the memory model's ordering between invocations.
        NON_PRIVATE "non_private" = 3,
        /// The write is made available to the access's scope.
        MAKE_AVAILABLE "make_available" = 4,
        /// Writes in the access's scope are made visible to the read.
        MAKE_VISIBLE "make_visible" = 5,
        /// Nothing writes to the memory while the shader runs.
        READ_ONLY "read_only" = 6,
    }
}

impl Access {
    /// The qualities that forbid merging an access with another, or removing it.
    pub const ORDERED: Self =
        Self::VOLATILE.with(Self::COHERENT).with(Self::MAKE_AVAILABLE).with(Self::MAKE_VISIBLE);

    /// The access that an attribute holds. Unknown bits count as volatile.
    #[inline]
    pub fn from_attribute(attribute: u32) -> Self {
        Self::from_bits(attribute).unwrap_or(Self::VOLATILE)
    }
}

impl Globals {
    /// The effects of an instruction whose operands are in `body`.
    ///
    /// Integer division and conversions from floats are not `SPECULATABLE` here, since that is up
    /// to the [`Target`](crate::Target).
    #[inline]
    pub fn effects(&self, body: &Body, instruction: &Instruction<'_>) -> Effects {
        let read = |read_only: bool| {
            let access = Access::from_attribute(instruction.attributes[0]);
            if access.contains(Access::VOLATILE) {
                Effects::READS | Effects::WRITES
            } else if read_only || access.contains(Access::READ_ONLY) {
                Effects::NONE
            } else {
                Effects::READS
            }
        };
        match instruction.operation {
            Operation::Alu(op) if op.info().has_undefined_corner() => Effects::NONE,
            Operation::Intrinsic(Intrinsic::LOAD) => {
                read(body.ty(instruction.operand(0)).pointer().is_some_and(|(space, _)| space.is_read_only()))
            }
            Operation::Intrinsic(intrinsic) => {
                let info = intrinsic.info();
                if info.effects() == Effects::READS && info.has_access() {
                    read(false)
                } else {
                    info.effects()
                }
            }
            Operation::Extension(extension) => self.registry()[extension].effects(),
            Operation::Texture(texture) if texture.has_implicit_derivatives() => Effects::CONVERGENT,
            Operation::Texture(texture) => match texture.kind() {
                TextureKind::Read => read(false),
                TextureKind::Write => Effects::WRITES,
                _ => Effects::NONE,
            },
            Operation::Call(_) | Operation::Callback(..) => Effects::ANY,
            Operation::Phi => Effects::NONE,
            _ => Effects::SPECULATABLE,
        }
    }
}
