//! SPIR-V in, optimized SPIR-V out, in one call.

mod flags;

use nacre_ir::{Edit, Intrinsic, Module, Operation, PassContext, Specialization, Target, rewrite};
use nacre_spirv::Version;

pub use self::flags::FlagError;
use crate::{Error, Pipeline, backend, frontend};

/// How to [`optimize`] a module.
///
/// The default runs the whole optimizer, and keeps all that an application can see: specialization
/// constants, debug information, reflection, and unused bindings and inputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OptimizeOptions {
    /// How to read the module: values for specialization constants, what to keep, and limits.
    pub frontend: frontend::Options,
    /// The target, and what the optimizer aims for.
    pub context: PassContext,
    /// The [passes](crate::passes) to run, in order. The default is just `optimize`.
    pub passes: Vec<String>,
    /// How to write the module.
    pub backend: backend::Options,
    /// New defaults for specialization constants, by id.
    pub specialization_defaults: Vec<(u32, Specialization)>,
    /// The newest SPIR-V that the output may be. The version never changes, so a newer input is refused.
    pub newest_version: Option<Version>,
    /// Whether to leave out every non-semantic instruction, `DebugPrintf` among them.
    pub strip_non_semantic: bool,
    /// Whether to validate the IR after each step.
    pub validate: bool,
}

impl Default for OptimizeOptions {
    fn default() -> Self {
        let mut frontend = frontend::Options::default();
        frontend.keep_specialization = true;
        frontend.keep_debug_information = true;
        frontend.keep_source_description = true;
        frontend.keep_inverse_trigonometry = true;
        frontend.before_legalization = true;
        let mut context = PassContext::new(Target::default().for_spirv());
        (context.has_calls, context.legalizes) = (true, true);
        Self {
            frontend,
            context,
            passes: vec![WHOLE_OPTIMIZER.into()],
            backend: backend::Options::default(),
            specialization_defaults: Vec::new(),
            newest_version: None,
            strip_non_semantic: false,
            validate: false,
        }
    }
}

const WHOLE_OPTIMIZER: &str = "optimize";

/// Optimizes a Vulkan module, as `nacre opt` does. The result takes the source's place.
///
/// ```
/// use nacre::OptimizeOptions;
///
/// # let words = nacre::spirv::decode(include_bytes!("../../examples/shaders/power.spvasm"))?;
/// let options = OptimizeOptions::from_flags(["-Os", "--strip-debug"])?;
/// let smaller = nacre::optimize(&words, &options)?;
/// assert!(nacre::spirv::disassemble(&smaller)?.contains("SpecId 0"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the module is invalid, unsupported or past a limit, or cannot be made legal.
pub fn optimize(words: &[u32], options: &OptimizeOptions) -> Result<Vec<u32>, Error> {
    let mut pipeline = Pipeline::empty(options.context.target.clone());
    pipeline.set_validation(options.validate).context_mut().clone_from(&options.context);
    options.passes.iter().try_for_each(|name| pipeline.push_named(name).map(drop))?;

    let mut reading = options.frontend.clone();
    reading.leave_invariance_to_optimizer =
        options.passes.first().is_some_and(|name| name == WHOLE_OPTIMIZER);
    reading.keep_compound_instructions |= options.context.prefers_size && options.context.has_calls;
    if !reading.keep_specialization {
        reading.specializations.splice(..0, options.specialization_defaults.iter().copied());
    }
    let mut module = frontend::lower(words, &reading)?;
    if let Some(newest) = options.newest_version.filter(|newest| *newest < module.header().version) {
        return Err(Error::Version { version: module.header().version, newest });
    }
    module.set_specialization_defaults(&options.specialization_defaults)?;
    if options.strip_non_semantic {
        strip_non_semantic(&mut module);
    }
    pipeline.run(&mut module)?;
    let mut writing = options.backend;
    writing.prefers_size |= options.context.prefers_size;
    Ok(backend::write(&module, &writing)?)
}

fn strip_non_semantic(module: &mut Module) {
    module.strip_debug_nodes();
    let prints = Operation::Intrinsic(Intrinsic::DEBUG_PRINTF);
    rewrite(module, |_, instruction| instruction.operation == prints, |_, _| Edit::Remove);
    let theirs = ["SPV_KHR_non_semantic_info", "SPV_KHR_relaxed_extended_instruction"];
    module.header_mut().extensions.retain(|name| !theirs.contains(&&**name));
}
