//! What a driver needs: a compiler for its target, shaders, passes of its own, and code to select from.

pub mod builder;
pub mod code;
pub mod compiler;
pub mod control;
pub mod graphics;
pub mod instruction;
pub mod intrinsics;
pub mod layout;
pub mod lowering;
pub mod machine;
pub mod parts;
pub mod pass;
pub mod shader;
pub mod switches;
pub mod target;

use std::ffi::c_void;

/// The pointer that a callback is given.
#[derive(Clone, Copy, Debug)]
struct UserData(*mut c_void);

// SAFETY: the library only hands it back. The header says on which threads it does so.
unsafe impl Send for UserData {}
// SAFETY: likewise.
unsafe impl Sync for UserData {}

impl UserData {
    /// A method, so that a closure captures the wrapper and not its field.
    fn pointer(self) -> *mut c_void {
        self.0
    }
}
