//! A shader on its way through a driver.

use std::ffi::c_char;
use std::sync::Arc;

use nacre::Pipeline;
use nacre::ir::{Shader, cache};

use super::compiler::{Compiler, NacreCompiler};
use super::pass::{self, NacrePass};
use crate::blob::NacreBlob;
use crate::boundary;
use crate::reflection::{NacreReflection, reflect};
use crate::source::{NacreSource, Source};
use crate::status::{NacreError, NacreStatus, Outcome, guard};

/// One entry point, as IR. Any number of threads may read it at once, through pointers to const. A call that
/// changes it must be the only one on it. If such a call fails after it has begun, the shader can only be destroyed.
#[derive(Debug)]
pub struct NacreShader {
    /// None after a change has failed. It comes first, so that it is dropped before the compiler's intrinsics.
    shader: Option<Shader>,
    pub(super) compiler: Arc<Compiler>,
}

fn spoiled() -> NacreError {
    NacreError::argument("the shader cannot be used while it is being changed, or after a change has failed")
}

impl NacreShader {
    pub(super) fn get(&self) -> Outcome<&Shader> {
        self.shader.as_ref().ok_or_else(spoiled)
    }
}

/// Runs `work` on the shader, which is out of its handle meanwhile. So a callback that uses the handle meets
/// an error, and no shader that is half changed is ever seen again.
pub(super) unsafe fn change(handle: *mut NacreShader, work: impl FnOnce(&mut Shader) -> Outcome) -> Outcome {
    // SAFETY: the crate's contract. No reference to the handle lives while callbacks run.
    unsafe {
        let mut shader = boundary::mutable(handle, "shader")?.shader.take().ok_or_else(spoiled)?;
        work(&mut shader)?;
        (*handle).shader = Some(shader);
    }
    Ok(())
}

pub(super) unsafe fn compiler_of(handle: *const NacreShader) -> Outcome<Arc<Compiler>> {
    // SAFETY: the crate's contract.
    Ok(Arc::clone(&unsafe { boundary::reference(handle, "shader") }?.compiler))
}

/// Reads one entry point from SPIR-V, or from what nacre_shader_print or nacre_shader_store gave. It is not
/// optimized. Damaged bytes are an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_load(
    compiler: *const NacreCompiler,
    source: *const NacreSource,
    shader: *mut *mut NacreShader,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        let make = || {
            let compiler = Arc::clone(&boundary::reference(compiler, "compiler")?.shared);
            let mut source = Source::new(&boundary::read(source, "source")?)?;
            source.options.registry = Some(Arc::clone(&compiler.intrinsics.registry));
            Ok(NacreShader { shader: Some(source.shader()?), compiler })
        };
        guard(error, || boundary::create(shader, "shader", make))
    }
}

/// Copies a shader, as for each pipeline that uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_clone(
    shader: *const NacreShader,
    copy: *mut *mut NacreShader,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        let make = || {
            let original = boundary::reference(shader, "shader")?;
            Ok(NacreShader {
                shader: Some(original.get()?.clone()),
                compiler: Arc::clone(&original.compiler),
            })
        };
        guard(error, || boundary::create(copy, "copy", make))
    }
}

/// Runs some of Nacre's passes by name, with commas between: "optimize" optimizes without lowering, and "lcssa"
/// makes every value leave its loop through a phi. The command `nacre passes` lists them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_run(
    shader: *mut NacreShader,
    passes: *const c_char,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        guard(error, || {
            let mut pipeline = Pipeline::empty(compiler_of(shader)?.target.clone());
            for name in boundary::text(passes, "passes")?.split(',') {
                pipeline.push_named(name.trim())?;
            }
            pipeline.check()?;
            change(shader, |shader| Ok(pipeline.run(shader).map(drop)?))
        })
    }
}

/// Optimizes a shader and makes it legal for the target, with the driver's passes in their places.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_lower(
    shader: *mut NacreShader,
    passes: *const NacrePass,
    pass_count: usize,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        guard(error, || {
            let compiler = compiler_of(shader)?;
            let pipeline = Pipeline::for_target(compiler.target.clone());
            let mut run =
                pass::Run::new(pipeline, &compiler, &boundary::read_all(passes, pass_count, "passes")?)?;
            change(shader, |shader| run.on(shader))
        })
    }
}

/// Runs one of the driver's passes now. Its `after` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_rewrite(
    shader: *mut NacreShader,
    pass: *const NacrePass,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        guard(error, || {
            let compiler = compiler_of(shader)?;
            let pipeline = Pipeline::empty(compiler.target.clone());
            let mut run = pass::Run::new(pipeline, &compiler, &[boundary::read(pass, "pass")?])?;
            change(shader, |shader| run.on(shader))
        })
    }
}

unsafe fn write(
    shader: *const NacreShader,
    (blob, name): (*mut *mut NacreBlob, &str),
    error: *mut *mut NacreError,
    bytes: fn(&Shader) -> Vec<u8>,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        let make = || Ok(NacreBlob::of_bytes(&bytes(boundary::reference(shader, "shader")?.get()?)));
        guard(error, || boundary::create(blob, name, make))
    }
}

/// The shader as IR text.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_print(
    shader: *const NacreShader,
    text: *mut *mut NacreBlob,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe { write(shader, (text, "text"), error, |shader| shader.to_string().into()) }
}

/// The shader as compact bytes, which this and every later release can load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_store(
    shader: *const NacreShader,
    bytes: *mut *mut NacreBlob,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe { write(shader, (bytes, "bytes"), error, |shader| cache::write(shader)) }
}

/// Describes a shader as it is now. Its code gives indices of these variables and types.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_reflect(
    shader: *const NacreShader,
    reflection: *mut NacreReflection,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        let make = || reflect(boundary::reference(shader, "shader")?.get()?, &[]);
        guard(error, || boundary::fill(reflection, "reflection", make))
    }
}

/// Frees a shader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_destroy(shader: *mut NacreShader) {
    // SAFETY: the crate's contract.
    unsafe { boundary::destroy(shader) }
}
