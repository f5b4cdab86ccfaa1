//! Runs Nacre on one shader, or on the stages of a pipeline.

use std::sync::Arc;
use std::thread;

use nacre::frontend::{Frontend, Options, Specialization};
use nacre::ir::{self, AddressSpace, Robustness, Target};
use nacre::{Pipeline, backend, link};

use super::cache::Compiled;
use super::{fault, repair};
use crate::shader::Shader;

/// Far more than Nacre needs even when it is built without optimization. Only what is touched counts.
const STACK_BYTES: usize = 16 << 20;

/// Does `work` on a thread of its own, since the application's may have a small stack, or flush
/// denormals. A panic becomes the work's refusal. The outer error says that there was no thread to be had.
pub(super) fn apart(work: impl FnOnce() -> Compiled + Send) -> Result<Compiled, String> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("nacre".into()).stack_size(STACK_BYTES);
        let worker = builder.spawn_scoped(scope, || {
            crate::vulkan::reset_float_environment();
            work()
        });
        let worker = worker.map_err(|error| format!("no thread could be started: {error}"))?;
        Ok(worker.join().unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            Err(format!("Nacre panicked: {}", text.or(panic.downcast_ref().copied()).unwrap_or("no message")))
        }))
    })
}

/// All that a result depends on, and so the cache's key.
#[derive(Hash)]
pub(super) struct Job<'a> {
    pub(super) shaders: &'a [&'a Shader],
    pub(super) robust: bool,
    pub(super) plant_fault: bool,
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

impl Job<'_> {
    fn target(&self) -> Target {
        let mut target = Target::generic().for_spirv();
        if self.robust {
            // The strictest kind, since code that is right for it is right for the others.
            for space in [AddressSpace::Uniform, AddressSpace::Storage, AddressSpace::Image] {
                target.set_robustness(space, Robustness::Robust2);
            }
        }
        target
    }

    pub(super) fn run(&self) -> Compiled {
        let mut pipeline = Pipeline::empty(self.target());
        pipeline.push_optimizer();
        let mut stages = self.shaders.iter().map(|shader| read(shader)).collect::<Result<Vec<_>, _>>()?;
        if self.plant_fault {
            stages.iter_mut().for_each(fault::plant);
        }
        match &mut stages[..] {
            [only] => _ = pipeline.run(only).map_err(text)?,
            // By default nothing moves to a stage that the pipeline's layout might hide it from.
            all => _ = link::link_with(all, &mut pipeline, &link::Options::default()).map_err(text)?,
        }
        let write = |stage: &ir::Shader| -> Result<Arc<[u32]>, String> {
            stage.validate().map_err(text)?;
            Ok(backend::write(stage, &backend::Options::default()).map_err(text)?.into())
        };
        stages.iter().map(write).collect()
    }
}

fn read(shader: &Shader) -> Result<ir::Shader, String> {
    let mut options = Options::default();
    options.allow_undeclared = true;
    options.leave_invariance_to_optimizer = true;
    options.keep_inverse_trigonometry = true;
    // Some drivers choose their workarounds by the source's language.
    options.keep_source_description = true;
    // Backwards: of two values for one id, drivers take the first and the frontend the last.
    let values = shader.specialization.iter().rev();
    options.specializations =
        values.filter_map(|&(id, bits)| Some((id, Specialization::Bits(bits?)))).collect();

    let words = repair::repaired(&shader.code.words);
    let mut frontend = Frontend::new(&words, &options).map_err(text)?;
    let mut entries = frontend.entry_points().iter();
    let index = entries.position(|entry| entry.name() == shader.entry && entry.stage() == shader.stage);
    let read = frontend.shader(index.ok_or("the module has no such entry point")?).map_err(text)?;

    let defaulted = &read.header().defaulted_specializations;
    match shader.specialization.iter().find(|(id, _)| defaulted.contains(id)) {
        Some((id, _)) => Err(format!("unsupported: the value of the specialization constant {id}")),
        None => Ok(read),
    }
}
