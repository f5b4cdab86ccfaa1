//! A ray-tracing shader, split at its calls.

use std::sync::Arc;

use nacre::ir::PassError;

use super::shader::NacreShader;
use crate::boundary::{self, Growing};
use crate::status::{NACRE_ERROR_LIMIT, NACRE_ERROR_UNSUPPORTED, NacreError, NacreStatus, guard};
use crate::storage::NacreStorage;

/// The parts of a shader. Set `size`; a call fills in the rest.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreParts {
    /// sizeof(NacreParts).
    pub size: usize,
    /// Give this to nacre_storage_destroy when you are done with the array. The shaders are yours to destroy too.
    pub storage: *mut NacreStorage,
    /// The first starts the shader. Each other goes on after the call whose NACRE_ATTRIBUTE_RESUME is its index.
    pub shaders: *const *mut NacreShader,
    /// How many there are.
    pub shader_count: usize,
    /// The bytes of the frame on a stack that the parts share.
    pub stack_size: u64,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growing for NacreParts {}

/// Splits a shader at each trace and call into parts that resume. Specialize and optimize it first, and lower each
/// part afterwards. A shader without calls is its only part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_split(
    shader: *const NacreShader,
    parts: *mut NacreParts,
    error: *mut *mut NacreError,
) -> NacreStatus {
    let make = || {
        // SAFETY: the crate's contract.
        let whole = unsafe { boundary::reference(shader, "shader") }?;
        whole.get()?.require_specialized().map_err(NacreError::argument)?;
        let split = nacre::lower::split_at_calls(whole.get()?).map_err(|cause| match cause {
            PassError::Limit { .. } => NacreError::new(NACRE_ERROR_LIMIT, cause),
            _ => NacreError::new(NACRE_ERROR_UNSUPPORTED, cause),
        })?;
        let handle = |part| Box::into_raw(NacreShader::new(part, Arc::clone(&whole.compiler)).into());
        let storage = NacreStorage::default();
        let (shaders, shader_count) = storage.array(&split.parts.into_iter().map(handle).collect::<Vec<_>>());
        Ok(NacreParts {
            storage: storage.into_handle(),
            shaders,
            shader_count,
            stack_size: split.stack_size.into(),
            ..Growing::zeroed()
        })
    };
    // SAFETY: likewise.
    unsafe { guard(error, || boundary::fill(parts, "parts", make)) }
}
