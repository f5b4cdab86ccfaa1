//! SPIR-V in, SPIR-V out.

use nacre::ir::Module;
use nacre::{Input, OptimizeOptions, Pipeline, link};

use crate::blob::NacreBlob;
use crate::boundary;
use crate::source::{NacreSource, Source};
use crate::status::{NacreError, NacreStatus, Outcome, guard};

/// Aims for the smallest module, and not the fastest.
pub const NACRE_OPTIMIZE_SIZE: u32 = 1 << 0;
/// Keeps every float operation as it is written: none is regrouped or fused.
pub const NACRE_OPTIMIZE_STRICT_FLOATS: u32 = 1 << 1;
/// Leaves out the bindings, inputs and specialization constants that no code uses.
pub const NACRE_OPTIMIZE_DROP_UNUSED: u32 = 1 << 2;
/// Every stage can read every uniform buffer and push constant, so uniform expressions may move to a later stage.
pub const NACRE_LINK_SHARE_UNIFORMS: u32 = 1 << 16;
/// Varyings keep their locations.
pub const NACRE_LINK_IN_PLACE: u32 = 1 << 17;

const OPTIMIZE_FLAGS: u32 = NACRE_OPTIMIZE_SIZE | NACRE_OPTIMIZE_STRICT_FLOATS | NACRE_OPTIMIZE_DROP_UNUSED;
pub(crate) const LINK_FLAGS: u32 = NACRE_LINK_SHARE_UNIFORMS | NACRE_LINK_IN_PLACE;

pub(crate) fn link_options(flags: u32) -> link::Options {
    let mut options = link::Options::default();
    options.share_uniforms = flags & NACRE_LINK_SHARE_UNIFORMS != 0;
    options.pack = flags & NACRE_LINK_IN_PLACE == 0;
    options
}

/// The options of `nacre opt` that mean the same.
fn options(flags: u32) -> OptimizeOptions {
    let mut words = vec![if flags & NACRE_OPTIMIZE_SIZE != 0 { "-Os" } else { "-O" }];
    if flags & NACRE_OPTIMIZE_STRICT_FLOATS != 0 {
        words.push("--strict-floats");
    }
    if flags & NACRE_OPTIMIZE_DROP_UNUSED == 0 {
        words.extend(["--preserve-bindings", "--preserve-interface", "--preserve-spec-constants"]);
    }
    OptimizeOptions::from_flags(words).expect("these flags are known")
}

fn optimizer(options: &OptimizeOptions) -> Pipeline {
    let mut pipeline = Pipeline::empty(options.context.target.clone());
    pipeline.push_optimizer().context_mut().clone_from(&options.context);
    pipeline
}

unsafe fn open<'a>(given: &NacreSource, options: &OptimizeOptions) -> Outcome<Source<'a>> {
    let mut frontend = options.frontend.clone();
    frontend.leave_invariance_to_optimizer = true;
    frontend.keep_compound_instructions = options.context.prefers_size;
    // SAFETY: the crate's contract.
    unsafe { Source::new(given, frontend) }
}

fn write(module: &Module, source: &Source<'_>, options: &OptimizeOptions) -> Outcome<NacreBlob> {
    let mut writing = options.backend;
    writing.prefers_size = options.context.prefers_size;
    writing.strip_names = source.options.frontend.strip_names;
    // Stored IR may have been optimized for hardware, whose shifts wrap.
    writing.wrap_shifts = !matches!(source.input, Input::Spirv(_));
    Ok(NacreBlob::of_words(nacre::backend::write(module, &writing)?))
}

/// Optimizes a module into SPIR-V that can take its place. If the source names an entry point or a stage, the result
/// has only that one. `flags` are NACRE_OPTIMIZE_*.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_optimize(
    source: *const NacreSource,
    flags: u32,
    spirv: *mut *mut NacreBlob,
    error: *mut *mut NacreError,
) -> NacreStatus {
    let make = || {
        let options = options(boundary::flags(flags, OPTIMIZE_FLAGS, "flags")?);
        // SAFETY: the crate's contract.
        let source = unsafe { open(&boundary::read(source, "source")?, &options) }?;
        let mut module = source.module()?;
        optimizer(&options).run(&mut module)?;
        write(&module, &source, &options)
    };
    // SAFETY: likewise.
    unsafe { guard(error, || boundary::create(spirv, "spirv", make)) }
}

/// Optimizes neighbouring stages of one graphics pipeline together, and gives a module for each, in the order of the
/// sources, which may be any. The results fit only each other. `flags` are NACRE_OPTIMIZE_* and NACRE_LINK_*.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_link(
    sources: *const NacreSource,
    count: usize,
    flags: u32,
    spirv: *mut *mut NacreBlob,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract. `spirv` has room for `count` handles.
    unsafe {
        guard(error, || {
            boundary::array(spirv.cast::<std::mem::MaybeUninit<*mut NacreBlob>>(), count, "spirv")?;
            (0..count).for_each(|index| spirv.add(index).write(std::ptr::null_mut()));
            let options = options(boundary::flags(flags, OPTIMIZE_FLAGS | LINK_FLAGS, "flags")?);
            let (mut opened, mut shaders) = (Vec::new(), Vec::new());
            for (index, given) in boundary::read_all(sources, count, "sources")?.iter().enumerate() {
                let source = open(given, &options).map_err(|error| error.in_shader(index))?;
                shaders.push(source.shader().map_err(|error| error.in_shader(index))?);
                opened.push(source);
            }
            link::link_with(&mut shaders, &mut optimizer(&options), &link_options(flags))
                .map_err(NacreError::of_linking)?;
            let written = (0..count).map(|index| {
                write(&shaders[index], &opened[index], &options).map_err(|error| error.in_shader(index))
            });
            for (index, blob) in written.collect::<Outcome<Vec<_>>>()?.into_iter().enumerate() {
                spirv.add(index).write(Box::into_raw(blob.into()));
            }
            Ok(())
        })
    }
}
