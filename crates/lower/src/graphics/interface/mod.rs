//! The shape of a stage's inputs and outputs.

pub(crate) mod distances;
pub(crate) mod halves;
pub(crate) mod join;
pub(crate) mod marks;
pub(crate) mod temporaries;

use nacre_ir::attribute::{Attributes, MASK};
use nacre_ir::{AddressSpace, Instruction, Intrinsic, Operation, ValueType};

/// What kind of lowered access to an input or an output an instruction is.
#[derive(Clone, Copy)]
struct Kind {
    space: AddressSpace,
    is_store: bool,
}

impl Kind {
    fn of(instruction: &Instruction<'_>) -> Option<Self> {
        use Intrinsic as I;
        let Operation::Intrinsic(intrinsic) = instruction.operation else { return None };
        let (space, is_store) = match intrinsic {
            I::LOAD_INPUT | I::LOAD_INTERPOLATED_INPUT | I::LOAD_BUILT_IN_INPUT => {
                (AddressSpace::Input, false)
            }
            I::LOAD_OUTPUT | I::LOAD_BUILT_IN_OUTPUT => (AddressSpace::Output, false),
            I::STORE_OUTPUT | I::STORE_BUILT_IN_OUTPUT => (AddressSpace::Output, true),
            _ => return None,
        };
        Some(Self { space, is_store })
    }

    /// The position of the operand `slot`, or for a built-in `element`.
    fn slot(self) -> usize {
        self.is_store.into()
    }
}

/// A bit for each component of a location that a value of type `ty` covers from `component` on.
fn mask_of(ty: ValueType, component: u32) -> u32 {
    let words = u32::from(ty.lanes()) * u32::from(ty.bits().div_ceil(32));
    ((1 << words.min(4)) - 1) << component.min(4) & 15
}

/// The same attributes for an access of another shape, with its mask if they stated one.
fn with_mask(attributes: Attributes, ty: ValueType, component: u32) -> Attributes {
    if attributes.get(MASK).unwrap_or(0) == 0 {
        attributes
    } else {
        attributes.with(MASK, mask_of(ty, component))
    }
}
