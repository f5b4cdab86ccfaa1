//! A shader on its way through a driver.

use std::borrow::Cow;
use std::ffi::c_char;
use std::sync::Arc;

use nacre::ir::{Shader, cache};
use nacre::{Input, Pipeline, link};

use super::compiler::{Compiler, NacreCompiler};
use super::pass::{self, NacrePass};
use crate::blob::NacreBlob;
use crate::boundary;
use crate::engine::{LINK_FLAGS, link_options};
use crate::reflection::{NacreReflection, reflect};
use crate::source::{self, NacreSource, NacreSpecialization, Source};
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
    pub(super) fn new(shader: Shader, compiler: Arc<Compiler>) -> Self {
        Self { shader: Some(shader), compiler }
    }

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
            let mut source = Source::new(&boundary::read(source, "source")?, Default::default())?;
            source.options.frontend.leave_invariance_to_optimizer = true;
            source.options.registry = Some(Arc::clone(&compiler.intrinsics.registry));
            let mut loaded = source.shader()?;
            if let Input::Spirv(_) = source.input {
                // Now, since a pass of the driver's may come before the optimizer.
                Pipeline::empty(compiler.target.clone()).push_named("propagate-precise")?.run(&mut loaded)?;
            }
            Ok(NacreShader::new(loaded, compiler))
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
            Ok(NacreShader::new(original.get()?.clone(), Arc::clone(&original.compiler)))
        };
        guard(error, || boundary::create(copy, "copy", make))
    }
}

/// Gives values to some of the specialization constants that are still open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_specialize(
    shader: *mut NacreShader,
    specialization: *const NacreSpecialization,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        guard(error, || {
            let values = source::values(boundary::reference(specialization, "specialization")?)?;
            change(shader, |shader| Ok(shader.specialize(&values).map(drop)?))
        })
    }
}

/// Optimizes neighbouring stages of one graphics pipeline together, before they are lowered. They come from one
/// compiler, in any order. `flags` are NACRE_LINK_*. If the stages do not match, they stay as they were.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shaders_link(
    shaders: *const *mut NacreShader,
    count: usize,
    flags: u32,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract. The handles are distinct before any is changed.
    unsafe {
        guard(error, || {
            let options = link_options(boundary::flags(flags, LINK_FLAGS, "flags")?);
            let handles = boundary::array(shaders, count, "shaders")?;
            let Some(&first) = handles.first() else { return Ok(()) };
            let compiler = compiler_of(first)?;
            let mut stages = Vec::new();
            for &handle in handles {
                let stage = boundary::reference(handle, "shader")?;
                if !Arc::ptr_eq(&stage.compiler, &compiler) || handles[..stages.len()].contains(&handle) {
                    return Err(NacreError::argument(
                        "a shader is given twice, or comes from another compiler",
                    ));
                }
                // Copies, so that no failure spoils a shader.
                stages.push(stage.get()?.clone());
            }
            link::link(&mut stages, &compiler.target, &options).map_err(NacreError::of_linking)?;
            handles.iter().zip(stages).for_each(|(&handle, stage)| (*handle).shader = Some(stage));
            Ok(())
        })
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

/// Describes a shader as it is now. Its code gives indices of these variables and types. Sizes are those for the
/// defaults of any open specialization constants.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_reflect(
    shader: *const NacreShader,
    reflection: *mut NacreReflection,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe {
        let make = || {
            let mut described = Cow::Borrowed(boundary::reference(shader, "shader")?.get()?);
            if described.require_specialized().is_err() {
                described.to_mut().specialize_defaults()?;
            }
            reflect(&described, &[])
        };
        guard(error, || boundary::fill(reflection, "reflection", make))
    }
}

/// Frees a shader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_shader_destroy(shader: *mut NacreShader) {
    // SAFETY: the crate's contract.
    unsafe { boundary::destroy(shader) }
}
