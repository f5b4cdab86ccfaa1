//! Reads the command lines that builds give `spirv-opt`.

use nacre_ir::Specialization;
use nacre_spirv::Version;

use super::{OptimizeOptions, WHOLE_OPTIMIZER};

/// Why a flag cannot be taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FlagError {
    /// Nacre has nothing that does what it asks for, or does not know it.
    #[error("unsupported flag {0:?}: Nacre cannot honour it")]
    Unsupported(String),
    /// Its value is missing or makes no sense.
    #[error("the flag {flag:?} needs {expected}")]
    #[non_exhaustive]
    Value {
        /// The flag, as it was given.
        flag: String,
        /// What it takes.
        expected: &'static str,
    },
}

/// The passes of `spirv-opt`, and those of Nacre that do their work. One with none asks for what
/// reading and writing a module always does.
#[rustfmt::skip]
const PASSES: &[(&[&str], &[&str])] = &[
    (&["inline-entry-points-exhaustive", "inline-entry-points-opaque"], &["inline"]),
    (&["eliminate-dead-code-aggressive"], &["dead-stores", "dead-code"]),
    (&["eliminate-dead-functions", "eliminate-dead-variables"], &["dead-code"]),
    (&["eliminate-dead-branches"], &["fold", "prune"]),
    (&["eliminate-local-single-block", "eliminate-local-single-store", "eliminate-local-multi-store", "ssa-rewrite",
       "convert-local-access-chains", "private-to-local"], &["promote"]),
    (&["scalar-replacement"], &["split-variables", "promote"]),
    (&["copy-propagate-arrays"], &["remove-copies"]),
    (&["ccp"], &["fold", "simplify-phis"]),
    (&["simplify-instructions", "strength-reduction"], &["algebra"]),
    (&["eliminate-insert-extract"], &["propagate-copies"]),
    (&["vector-dce", "eliminate-dead-inserts"], &["dead-lanes"]),
    (&["redundancy-elimination", "local-redundancy-elimination"], &["number-values"]),
    (&["if-conversion"], &["flatten"]),
    (&["loop-unroll"], &["unroll"]),
    (&["loop-invariant-code-motion"], &["hoist"]),
    (&["code-sink"], &["sink"]),
    (&["cfg-cleanup", "merge-blocks"], &["prune"]),
    (&["compact-ids", "unify-const", "eliminate-dead-const", "remove-duplicates", "flatten-decorations",
       "combine-access-chains", "reduce-load-size", "fold-spec-const-op-composite", "merge-return", "wrap-opkill"], &[]),
];

/// The passes that are part of legalization, which needs the whole optimizer.
const LEGALIZING: [&str; 4] =
    ["legalize-hlsl", "fix-storage-class", "interpolate-fixup", "descriptor-composite-scalar-replacement"];

/// These loosen a validator's rules that Nacre does not check. It keeps every layout as it is given.
const VALIDATOR_FLAGS: [&str; 8] = [
    "relax-block-layout",
    "uniform-buffer-standard-layout",
    "scalar-block-layout",
    "workgroup-scalar-block-layout",
    "skip-block-layout",
    "relax-logical-pointer",
    "relax-struct-store",
    "before-hlsl-legalization",
];

/// The newest SPIR-V of an environment.
fn newest_version(environment: &str) -> Option<Version> {
    let minor = match environment {
        "vulkan1.0" | "opengl4.0" | "opengl4.1" | "opengl4.2" | "opengl4.3" | "opengl4.5" => 0,
        "vulkan1.1" => 3,
        "vulkan1.1spv1.4" => 4,
        "vulkan1.2" => 5,
        "vulkan1.3" | "vulkan1.4" => 6,
        other => other.strip_prefix("spv1.")?.parse().ok().filter(|minor| *minor <= 6)?,
    };
    Some(Version::new(1, minor))
}

fn defaults(list: &str) -> Option<Vec<(u32, Specialization)>> {
    let pair = |pair: &str| {
        pair.split_once(':').and_then(|(id, value)| id.parse().ok().zip(Specialization::parse(value)))
    };
    list.split_whitespace().map(pair).collect()
}

impl OptimizeOptions {
    /// The options that these flags of `spirv-opt` stand for. As there, no flag means no pass, and
    /// dead code takes unused bindings, inputs and constants with it unless a flag preserves them.
    ///
    /// # Errors
    /// For a flag that Nacre cannot honour, or a faulty value.
    pub fn from_flags<S: AsRef<str>>(flags: impl IntoIterator<Item = S>) -> Result<Self, FlagError> {
        let mut options = Self { passes: Vec::new(), ..Self::default() };
        let (mut flags, mut drops_unused) = (flags.into_iter(), false);
        let [mut bindings, mut interface, mut constants] = [false; 3];
        while let Some(flag) = flags.next() {
            let flag = flag.as_ref();
            let (name, given) =
                flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let needs = |expected| FlagError::Value { flag: flag.into(), expected };
            let mut value = || given.map(String::from).or_else(|| Some(flags.next()?.as_ref().into()));
            match (name, name.strip_prefix("--").unwrap_or("")) {
                ("--target-env", _) => {
                    let version = value().and_then(|name| newest_version(&name));
                    options.newest_version =
                        Some(version.ok_or_else(|| needs("an environment for shaders, such as vulkan1.2"))?);
                }
                ("--set-spec-const-default-value", _) => {
                    let list = value().and_then(|list| defaults(&list));
                    let list =
                        list.ok_or_else(|| needs("pairs of an id and a value, such as \"0:64 1:true\""))?;
                    // Constants that have been frozen have no defaults any more.
                    options
                        .specialization_defaults
                        .extend(list.into_iter().filter(|_| options.frontend.keep_specialization));
                }
                ("--max-id-bound", _) => {
                    let bound = value().and_then(|bound| bound.parse().ok());
                    options.frontend.limits.id_bound = bound.ok_or_else(|| needs("a number"))?;
                }
                // Only scalar replacement has a value that may be passed over: how far it goes.
                (_, pass) if given.is_some() && pass != "scalar-replacement" => {
                    return Err(FlagError::Unsupported(flag.into()));
                }
                (_, pass) if matches!(name, "-O" | "-Os") || LEGALIZING.contains(&pass) => {
                    options.context.prefers_size |= name == "-Os";
                    if pass == "legalize-hlsl" {
                        options.context.constant_offsets.get_or_insert(true);
                    }
                    drops_unused = true;
                    if options.passes.last().is_none_or(|last| last != WHOLE_OPTIMIZER) {
                        options.passes.push(WHOLE_OPTIMIZER.into());
                    }
                }
                ("--strip-debug", _) => {
                    (options.frontend.keep_debug_information, options.frontend.strip_names) = (false, true);
                    options.backend.strip_names = true;
                }
                ("--strip-nonsemantic" | "--strip-reflect", _) => {
                    (options.strip_non_semantic, options.backend.strip_reflection) = (true, true);
                }
                ("--preserve-bindings", _) => bindings = true,
                ("--preserve-interface", _) => interface = true,
                ("--preserve-spec-constants", _) => constants = true,
                ("--freeze-spec-const", _) => options.frontend.keep_specialization = false,
                ("--remove-unused-interface-variables", _) => options.backend.drop_unused_inputs = true,
                ("--skip-validation", _) => options.frontend.allow_undeclared = true,
                ("--validate-after-all", _) => options.validate = true,
                ("--allow-offset-texture-operand", _) => options.context.constant_offsets = Some(false),
                ("--strict-floats", _) => options.context.strict_floats = true,
                (_, name) if VALIDATOR_FLAGS.contains(&name) => {}
                (_, name) => {
                    let row = PASSES.iter().find(|row| row.0.contains(&name));
                    options.passes.extend(
                        row.ok_or_else(|| FlagError::Unsupported(flag.into()))?
                            .1
                            .iter()
                            .map(|&pass| pass.into()),
                    );
                    drops_unused |= name == "eliminate-dead-code-aggressive";
                }
            }
        }
        if options.context.strict_floats
            && options.passes.first().is_some_and(|first| first != WHOLE_OPTIMIZER)
        {
            options.passes.insert(0, "propagate-precise".into());
        }
        let backend = &mut options.backend;
        // From SPIR-V 1.4 on, the interface lists the resources too.
        backend.drop_unused_resources = drops_unused && !bindings && !interface;
        backend.drop_unused_inputs = (drops_unused || backend.drop_unused_inputs) && !interface;
        backend.drop_unused_specializations = drops_unused && !constants;
        backend.drop_unused_members = options.context.prefers_size && backend.drop_unused_resources;
        Ok(options)
    }
}
