//! What an instruction does besides computing its result, and what that result depends on besides
//! its operands. [`Motion`](crate::Motion) turns these facts into what a pass may do.

mod motion;

use nacre_spirv::BuiltIn;

pub use self::motion::Motion;
use crate::named::named_bits;
use crate::{
    AddressSpace, Body, Deref, Flags, Globals, Instruction, Intrinsic, Operation, Texture, TextureKind,
    Value, ValueType, attribute,
};

named_bits! {
    /// What an instruction does besides computing its result, and what else that result depends on.
    ///
    /// Having no effects is not being free to move: such an instruction may fault where it was not
    /// meant to run, or need its operands to be uniform. Passes ask [`Globals::motion`].
    Effects: u8 {
        /// It depends on state that may change: on what its pointer operands point to, or, if it
        /// has none, on anything outside the invocation's private variables. Whether the
        /// invocation is a helper is such state.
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
        /// It depends on the invocation's place in its subgroup, or on that subgroup's size.
        PLACED "placed" = 6,
        /// The invocation may come out of it in another place, or another subgroup, as after a
        /// shader call. It is a `BARRIER` too.
        REGROUPS "regroups" = 7,
    }
}

impl Effects {
    /// The effects that keep an instruction whose result is not used.
    pub const OBSERVABLE: Self = Self::WRITES.with(Self::BARRIER).with(Self::TERMINATES);
    /// The effects of something unknown.
    pub const ANY: Self =
        Self::OBSERVABLE.with(Self::READS).with(Self::CONVERGENT).with(Self::PLACED).with(Self::REGROUPS);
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

/// The effects of a read. `usually_constant` is for a kind of memory that shaders cannot write.
#[inline]
fn read(instruction: &Instruction<'_>, usually_constant: bool) -> Effects {
    // The access is the first attribute of all that read, which saves looking for it here.
    let access = Access::from_attribute(instruction.attributes[0]);
    debug_assert_eq!(instruction.find_attribute(attribute::ACCESS), Some(access));
    if access.intersects(Access::ORDERED) {
        // Another invocation may be what a loop of these waits for, so each one has to happen.
        Effects::READS | Effects::WRITES
    } else if access.contains(Access::NON_PRIVATE) && !access.contains(Access::READ_ONLY) {
        // The memory model orders it with writes to the same memory through another descriptor.
        Effects::READS
    } else if usually_constant || access.contains(Access::READ_ONLY) {
        Effects::NONE
    } else {
        Effects::READS
    }
}

/// What can change a built-in input while the shader runs, whether or not it is marked volatile.
fn built_in_dependence(built_in: BuiltIn) -> Effects {
    match built_in {
        // A demotion changes the first, and an accepted intersection the second.
        BuiltIn::HelperInvocation | BuiltIn::RayTmaxKHR => Effects::READS,
        BuiltIn::SubgroupSize
        | BuiltIn::SubgroupLocalInvocationId
        | BuiltIn::SubgroupEqMask
        | BuiltIn::SubgroupGeMask
        | BuiltIn::SubgroupGtMask
        | BuiltIn::SubgroupLeMask
        | BuiltIn::SubgroupLtMask
        | BuiltIn::WarpIDNV
        | BuiltIn::SMIDNV
        | BuiltIn::WarpIDARM
        | BuiltIn::CoreIDARM => Effects::PLACED,
        _ => Effects::NONE,
    }
}

fn texture_effects(texture: Texture, instruction: &Instruction<'_>) -> Effects {
    let memory = match texture.kind() {
        TextureKind::Write => Effects::WRITES,
        TextureKind::Read => read(instruction, false),
        _ => read(instruction, true),
    };
    if texture.has_implicit_derivatives() { memory | Effects::CONVERGENT } else { memory }
}

impl Globals {
    /// The effects of an instruction whose operands are in `body`.
    ///
    /// Integer division and conversions from floats are not `SPECULATABLE` here, since that is up
    /// to the [`Target`](crate::Target).
    #[inline(always)]
    pub fn effects(&self, body: &Body, instruction: &Instruction<'_>) -> Effects {
        match instruction.operation {
            Operation::Alu(op) if op.info().has_undefined_corner() => Effects::NONE,
            Operation::Alu(_) | Operation::Deref(_) => Effects::SPECULATABLE,
            Operation::Intrinsic(Intrinsic::LOAD) => self.load_effects(body, instruction),
            _ => self.other_effects(instruction),
        }
    }

    fn other_effects(&self, instruction: &Instruction<'_>) -> Effects {
        match instruction.operation {
            Operation::Intrinsic(intrinsic) => self.intrinsic_effects(intrinsic, instruction),
            Operation::Extension(extension) => {
                // A driver's barrier may be its own shader call.
                let effects = self.registry()[extension].effects();
                if effects.contains(Effects::BARRIER) { effects | Effects::REGROUPS } else { effects }
            }
            Operation::Texture(texture) => texture_effects(texture, instruction),
            Operation::Call(_) if instruction.flags.contains(Flags::PURE) => Effects::NONE,
            Operation::Call(_) if instruction.flags.contains(Flags::READS_ONLY) => {
                Effects::READS | Effects::CONVERGENT | Effects::PLACED
            }
            Operation::Call(_) | Operation::Callback(..) => Effects::ANY,
            Operation::Phi => Effects::NONE,
            _ => Effects::SPECULATABLE,
        }
    }

    #[inline]
    fn intrinsic_effects(&self, intrinsic: Intrinsic, instruction: &Instruction<'_>) -> Effects {
        let info = intrinsic.info();
        match (intrinsic, instruction.ty) {
            (Intrinsic::LOAD_SYSTEM_VALUE, _) => {
                let dependence = built_in_dependence(instruction.attribute(attribute::BUILT_IN));
                if dependence == Effects::READS { dependence } else { dependence | info.effects() }
            }
            (Intrinsic::SELECT, ValueType::Opaque(ty)) if self.types().matrix_element(ty).is_some() => {
                Effects::CONVERGENT
            }
            _ if info.effects() == Effects::READS && info.has_access() => read(instruction, false),
            _ => info.effects(),
        }
    }

    #[inline(always)]
    fn load_effects(&self, body: &Body, instruction: &Instruction<'_>) -> Effects {
        let pointer = instruction.operand(0);
        let Some((space, _)) = body.ty(pointer).pointer() else { return Effects::ANY };
        let effects = read(instruction, space.is_read_only());
        if effects.is_empty() && matches!(space, AddressSpace::Input | AddressSpace::PushConstant) {
            self.given_effects(body, pointer)
        } else {
            effects
        }
    }

    /// The effects of loading an input or a push constant. These are always there to be read,
    /// unlike a descriptor, which need not be bound if the shader does not reach it.
    #[inline(never)]
    fn given_effects(&self, body: &Body, mut pointer: Value) -> Effects {
        let mut is_in_bounds = true;
        let variable = loop {
            match body.operation(pointer) {
                Operation::Deref(Deref::Member(_)) => {}
                Operation::Deref(Deref::Element) => {
                    let whole = body.ty(body.operand(pointer, 0)).pointer();
                    let count = whole.and_then(|(_, ty)| self.types().part_count(ty)).unwrap_or(0);
                    let index = body.constant_signed(body.operand(pointer, 1));
                    is_in_bounds &= index.is_some_and(|index| (0..i64::from(count)).contains(&index));
                }
                Operation::Variable(variable) => break variable,
                // A parameter, which may point to any built-in.
                _ => return Effects::READS,
            }
            pointer = body.operand(pointer, 0);
        };
        let dependence = self[variable].decorations.built_in().map_or(Effects::NONE, built_in_dependence);
        if is_in_bounds && dependence != Effects::READS {
            dependence | Effects::SPECULATABLE
        } else {
            dependence
        }
    }
}
