//! What one pipeline adds to a target: its layout, and the driver's passes.

use std::ffi::c_void;

use nacre::Pipeline;

use super::UserData;
use super::graphics::{self, NacreBinding, NacreGraphics};
use super::layout::{NacreDescriptorPlace, NacreDescriptorRequest};
use super::pass::{self, NacrePass};
use super::shader::{NacreShader, change, compiler_of};
use crate::boundary::{self, Growing};
use crate::status::{NacreError, NacreStatus, guard};

/// How to lower one shader. It is needed only during the call, and its callbacks run on the caller's thread.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreLowering {
    /// sizeof(NacreLowering).
    pub size: usize,
    /// The driver's passes.
    pub passes: *const NacrePass,
    /// How many there are.
    pub pass_count: usize,
    /// The state of a graphics pipeline, or NULL.
    pub graphics: *const NacreGraphics,
    /// The storage buffer that debug messages are written to. With NULL they stay intrinsics.
    pub printf_buffer: *const NacreBinding,
    /// Says where the pipeline's layout puts a binding, or returns false if it lacks it. It is for a target with
    /// NACRE_TARGET_NUMERIC_HANDLES. With NULL, Nacre makes up a layout from the shader's own bindings.
    pub place_descriptor: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            request: *const NacreDescriptorRequest,
            place: *mut NacreDescriptorPlace,
        ) -> bool,
    >,
    /// What `place_descriptor` is given.
    pub user_data: *mut c_void,
}

// SAFETY: it has only numbers, raw pointers and an optional function.
unsafe impl Growing for NacreLowering {}

/// Optimizes a shader and makes it legal for the target. Specialization constants that are still open take their
/// defaults. `lowering` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_lower(
    shader: *mut NacreShader,
    lowering: *const NacreLowering,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        guard(error, || {
            let compiler = compiler_of(shader)?;
            let given = if lowering.is_null() {
                NacreLowering::zeroed()
            } else {
                boundary::read(lowering, "lowering")?
            };
            let mut target = compiler.target.clone();
            if !given.graphics.is_null() {
                graphics::apply(&boundary::read(given.graphics, "graphics")?, &mut target.stages)?;
            }
            target.stages.printf_buffer = boundary::optional(given.printf_buffer, "printf_buffer")?
                .map(|place| (place.set, place.binding));
            let pipeline = Pipeline::for_target(target);
            let passes = boundary::read_all(given.passes, given.pass_count, "passes")?;
            let mut run = pass::Run::new(pipeline, &compiler, &passes)?;
            if let Some(callback) = given.place_descriptor {
                if !compiler.target.numeric_handles {
                    return Err(NacreError::argument(
                        "`place_descriptor` needs NACRE_TARGET_NUMERIC_HANDLES",
                    ));
                }
                run.set_layout(callback, UserData(given.user_data))?;
            }
            change(shader, |shader| {
                shader.specialize_defaults()?;
                run.on(shader)
            })
        })
    }
}
