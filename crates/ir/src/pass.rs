//! What all passes have in common.

use std::collections::BTreeMap;

use crate::{Module, Target};

/// A transformation of a module. It may keep scratch memory between runs, but nothing else.
pub trait Pass: Send {
    /// The name that it is asked for by.
    fn name(&self) -> &'static str;

    /// What it does, in a line.
    fn summary(&self) -> &'static str {
        ""
    }

    /// The names of the passes that must have run before it.
    fn requires(&self) -> &'static [&'static str] {
        &[]
    }

    /// The names of the other passes whose work it does too.
    fn includes(&self) -> &'static [&'static str] {
        &[]
    }

    /// Transforms a valid module into a valid module, and returns whether anything changed.
    ///
    /// # Errors
    /// If the module is past a limit, or has something that the pass must but cannot handle. It
    /// is then still valid.
    fn run(&mut self, module: &mut Module, context: &mut PassContext) -> Result<bool, PassError>;
}

impl<P: Pass + ?Sized> Pass for Box<P> {
    fn name(&self) -> &'static str {
        (**self).name()
    }

    fn summary(&self) -> &'static str {
        (**self).summary()
    }

    fn requires(&self) -> &'static [&'static str] {
        (**self).requires()
    }

    fn includes(&self) -> &'static [&'static str] {
        (**self).includes()
    }

    fn run(&mut self, module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
        (**self).run(module, context)
    }
}

/// Why a pass gave up.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PassError {
    /// The result would be too large.
    #[error("{what} is over the limit of {limit}")]
    Limit {
        /// What is limited.
        what: &'static str,
        /// The limit.
        limit: u64,
    },
    /// The module has something that the pass cannot handle.
    #[error("unsupported: {0}")]
    Unsupported(String),
}

/// What passes are told, and where they keep count.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassContext {
    /// The machine that code is compiled for.
    pub target: Target,
    /// The most instructions that a module may have once its calls are inlined.
    pub inlined_size_limit: u64,
    /// The most instructions that unrolling may add to a function. Past it, loops are kept.
    pub unroll_budget: u64,
    /// How many more optional transformations may be made, for bisecting a miscompile.
    pub fuel: Option<u64>,
    /// How often each rule and transformation has fired, if that is wanted.
    pub counts: Option<BTreeMap<&'static str, u64>>,
    /// Whether the optimizer aims for the smallest code rather than the fastest.
    pub prefers_size: bool,
    /// Whether what follows can make calls. The optimizer then leaves those that ask for it, and
    /// with [`prefers_size`](Self::prefers_size) those that are smaller than their copies.
    /// Lowering for a driver needs this off.
    pub has_calls: bool,
    /// Whether the optimizer keeps every float operation as it is written: none is regrouped or
    /// fused, and signed zeroes, infinities and NaNs matter.
    pub strict_floats: bool,
    /// Whether the optimizer legalizes what HLSL compilers write, such as images in variables.
    pub legalizes: bool,
    /// Whether legalization fails if the offset of a texture instruction other than a gather is no
    /// constant, which takes a device feature. By default it does if the source is HLSL.
    pub constant_offsets: Option<bool>,
}

impl Default for PassContext {
    fn default() -> Self {
        Self::new(Target::default())
    }
}

impl PassContext {
    /// A context with the default limits, unlimited fuel and no counting.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            inlined_size_limit: 1 << 20,
            unroll_budget: 1 << 16,
            fuel: None,
            counts: None,
            prefers_size: false,
            has_calls: false,
            strict_floats: false,
            legalizes: false,
            constant_offsets: None,
        }
    }

    /// Asks to make the optional transformation `name`: spends fuel and counts it, or says no.
    #[inline]
    pub fn fire(&mut self, name: &'static str) -> bool {
        !self.is_accounting() || self.account(name)
    }

    /// Whether [`fire`](Self::fire) does anything but say yes.
    #[doc(hidden)]
    #[inline]
    pub fn is_accounting(&self) -> bool {
        self.fuel.is_some() || self.counts.is_some()
    }

    #[cold]
    fn account(&mut self, name: &'static str) -> bool {
        match &mut self.fuel {
            Some(0) => return false,
            Some(fuel) => *fuel -= 1,
            None => {}
        }
        if let Some(counts) = &mut self.counts {
            *counts.entry(name).or_default() += 1;
        }
        true
    }
}
