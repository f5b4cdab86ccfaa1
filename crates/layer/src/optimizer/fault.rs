//! Breaks a shader on purpose, to show that the swapped one is what runs.
//!
//! ```text
//! store %p, %x    =>    %y = ixor %x, 0x80000000
//!                       store %p, %y
//! ```

use nacre::ir::{AddressSpace, Build, Edit, Intrinsic, Operation, Shader, Stage, rewrite};

/// Flips the top bit of each 32-bit number that is stored to a buffer or to a fragment's output.
pub(super) fn plant(shader: &mut Shader) {
    let is_fragment = shader.entry_point().stage == Stage::Fragment;
    rewrite(
        shader,
        |body, instruction| {
            instruction.operation == Operation::Intrinsic(Intrinsic::STORE)
                && body.ty(instruction.operand(1)).bits() == 32
                && body.ty(instruction.operand(0)).pointer().is_some_and(|(space, _)| match space {
                    AddressSpace::Storage | AddressSpace::Physical => true,
                    space => space == AddressSpace::Output && is_fragment,
                })
        },
        |builder, instruction| {
            let top = builder.constant(32, &[1 << 31]);
            let flipped = builder.ixor(instruction.operands[1], top);
            builder.instruction(instruction.with_operands(&[instruction.operands[0], flipped]));
            Edit::Remove
        },
    );
}
