//! Optimizes the stages of one graphics pipeline together.
//!
//! Outputs that nobody reads go, with what feeds them. Constants and uniform expressions move into the
//! stage that reads them, equal outputs become one, and the rest are packed into the fewest locations.
//!
//! ```
//! use nacre::ir::Target;
//! use nacre::link;
//!
//! let shader = |text: &str| nacre::load(text).map(|module| module.into_shader(0).unwrap());
//! let mut stages = [
//!     shader(
//!         "nacre 1
//!          var @shade: output f32 [Location 3]
//!          entry vertex @main (@shade)
//!          fn @main() { store @shade, 0.5 }",
//!     )?,
//!     shader(
//!         "nacre 1
//!          var @shade: input f32 [Location 3]
//!          var @color: output f32 [Location 0]
//!          entry fragment @main (@shade, @color) [OriginUpperLeft]
//!          fn @main() { %shade = load @shade; store @color, %shade }",
//!     )?,
//! ];
//! let report = link::link(&mut stages, &Target::generic(), &link::Options::default())?;
//! assert_eq!((report.slots_before(), report.slots_after()), (1, 0));
//! assert!(stages[1].to_string().contains("store @color, 0.5"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod boundary;
mod built_ins;
mod error;
mod forward;
mod lanes;
mod layout;
mod matching;
mod prepare;
mod rewrite;
mod side;

use nacre_ir::spirv::Capability;
use nacre_ir::{AddressSpace, Shader, Stage, Target};

use self::boundary::{Arrangement, relink};
pub use self::error::{Error, Mismatch};
use self::side::Side;
use crate::{Input, Pipeline};

/// The most times that the pipeline is gone through. Each trip that changes something leaves fewer
/// varyings, and real pipelines settle in two or three.
const MOST_SWEEPS: usize = 16;

/// What linking may do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Whether varyings move to other locations, to take the fewest. They do by default.
    pub pack: bool,
    /// Whether every stage can read every uniform buffer and push constant. By default a stage is taken
    /// to see only what it already reads, since a pipeline layout may hide the rest from it.
    pub share_uniforms: bool,
    /// The most arithmetic instructions that a stage repeats in order to save one varying; 4 by default.
    pub most_repeated: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { pack: true, share_uniforms: false, most_repeated: 4 }
    }
}

/// What linking did between two stages.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Boundary {
    /// The earlier stage.
    pub producer: Stage,
    /// The later stage.
    pub consumer: Stage,
    /// How many locations the earlier stage's outputs took.
    pub slots_before: u32,
    /// How many they take now.
    pub slots_after: u32,
}

/// What linking did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// One for each pair of neighbouring stages, in the pipeline's order.
    pub boundaries: Vec<Boundary>,
    /// The inputs that no output matches, but that no code mentions either. They have been removed.
    pub warnings: Vec<Mismatch>,
}

impl Report {
    /// The locations that all varyings took.
    pub fn slots_before(&self) -> u32 {
        self.boundaries.iter().map(|boundary| boundary.slots_before).sum()
    }

    /// The locations that they take now.
    pub fn slots_after(&self) -> u32 {
        self.boundaries.iter().map(|boundary| boundary.slots_after).sum()
    }
}

/// Compiles a whole pipeline from SPIR-V, given each stage's words and the name of its entry point: links
/// the stages, and then lowers each for `target`. The shaders come back in the order given.
///
/// # Errors
/// As for [`link`], or if a module is refused.
pub fn compile(stages: &[(&[u32], &str)], target: Target, options: &Options) -> Result<Vec<Shader>, Error> {
    let mut loading = crate::Options::default();
    loading.frontend.leave_invariance_to_optimizer = true;
    let load = |(index, &(words, entry)): (usize, &(&[u32], &str))| {
        Input::Spirv(words.into()).shader(entry, &loading).map_err(|cause| Error::in_shader(index, cause))
    };
    let mut shaders = stages.iter().enumerate().map(load).collect::<Result<Vec<_>, _>>()?;
    link(&mut shaders, &target, options)?;
    let mut pipeline = Pipeline::for_target(target);
    for (index, shader) in shaders.iter_mut().enumerate() {
        pipeline.run(shader).map_err(|cause| Error::in_shader(index, cause))?;
    }
    Ok(shaders)
}

/// Links and optimizes the stages of one pipeline, which may come in any order.
///
/// They may have been lowered or not. Nothing is lowered here, and the optimizer may undo the last round of
/// lowering: so run [`Pipeline::for_target`] on each afterwards, if the target lacks anything.
///
/// The inputs of the first stage and the outputs of the last stay as they are.
///
/// # Errors
/// If the stages are no pipeline, or their interfaces do not match; the shaders are then unchanged. Or if
/// the optimizer refuses one; they are then valid, and still match each other.
pub fn link(shaders: &mut [Shader], target: &Target, options: &Options) -> Result<Report, Error> {
    link_with(shaders, Pipeline::empty(target.clone()).push_optimizer(), options)
}

/// Like [`link`], with the passes that are to clean up a stage whenever its interface has changed.
///
/// # Errors
/// As for [`link`].
pub fn link_with(
    shaders: &mut [Shader],
    optimizer: &mut Pipeline,
    options: &Options,
) -> Result<Report, Error> {
    let order = matching::order(shaders)?;
    let pairs: Vec<[usize; 2]> = order.windows(2).map(|pair| [pair[0], pair[1]]).collect();
    let mut report = Report::default();
    for &pair in &pairs {
        let [outputs, inputs] = sides(shaders, pair)?;
        // Such a geometry shader hands its inputs on, and declares no outputs for them.
        if !passes_through(&shaders[pair[0]]) {
            matching::check(&outputs, &inputs, &mut report.warnings)?;
        }
        let (producer, consumer, slots) = (outputs.stage, inputs.stage, outputs.slots());
        report.boundaries.push(Boundary { producer, consumer, slots_before: slots, slots_after: slots });
    }

    let mut linker = Linker { shaders, optimizer, options };
    order.iter().try_for_each(|&index| linker.optimize(index))?;
    let is_linked = |pair: &[usize; 2]| !pair.iter().any(|&index| passes_through(&linker.shaders[index]));
    let mut linked: Vec<[usize; 2]> = pairs.iter().copied().filter(is_linked).collect();
    linked.iter().try_for_each(|&pair| linker.prepare(pair))?;
    // What is dead travels backwards and what is constant forwards, so the direction alternates.
    for _ in 0..MOST_SWEEPS {
        linked.reverse();
        let mut changed = false;
        for &pair in &linked {
            changed |= linker.relink(pair, Arrangement::InPlace)?;
        }
        if !changed {
            break;
        }
    }
    if options.pack {
        linked.iter().try_for_each(|&pair| linker.relink(pair, Arrangement::Packed).map(drop))?;
    }
    for (boundary, &pair) in report.boundaries.iter_mut().zip(&pairs) {
        boundary.slots_after = sides(shaders, pair)?[0].slots();
    }
    Ok(report)
}

fn passes_through(shader: &Shader) -> bool {
    shader.entry_point().stage == Stage::Geometry
        && shader.header().capabilities.contains(&Capability::GeometryShaderPassthroughNV)
}

/// The outputs of the first of a pair, and the inputs of the second.
fn sides(shaders: &[Shader], [producer, consumer]: [usize; 2]) -> Result<[Side; 2], Error> {
    let side = |index: usize, space| {
        Side::of(&shaders[index], space)
            .map_err(|cause| Error::in_shader(index, crate::Error::Pass { pass: "link", cause }))
    };
    Ok([side(producer, AddressSpace::Output)?, side(consumer, AddressSpace::Input)?])
}

struct Linker<'a> {
    shaders: &'a mut [Shader],
    optimizer: &'a mut Pipeline,
    options: &'a Options,
}

impl Linker<'_> {
    fn optimize(&mut self, index: usize) -> Result<(), Error> {
        self.optimizer.run(&mut self.shaders[index]).map(drop).map_err(|cause| Error::in_shader(index, cause))
    }

    fn optimize_changed(&mut self, pair: [usize; 2], changed: [bool; 2]) -> Result<bool, Error> {
        pair.into_iter().zip(changed).filter(|it| it.1).try_for_each(|(index, _)| self.optimize(index))?;
        Ok(changed.contains(&true))
    }

    fn prepare(&mut self, pair: [usize; 2]) -> Result<(), Error> {
        let copied = [(pair[0], AddressSpace::Output), (pair[1], AddressSpace::Input)]
            .map(|(index, space)| prepare::split_copies(&mut self.shaders[index], space));
        self.optimize_changed(pair, copied)?;
        let [outputs, _] = sides(self.shaders, pair)?;
        let shadowed = prepare::shadow_outputs(&mut self.shaders[pair[0]], &outputs);
        self.optimize_changed(pair, [shadowed, false]).map(drop)
    }

    fn relink(&mut self, pair: [usize; 2], arrangement: Arrangement) -> Result<bool, Error> {
        let sides = sides(self.shaders, pair)?;
        let shaders = self.shaders.get_disjoint_mut(pair).expect("two stages are two shaders");
        let changed = relink(shaders, &sides, arrangement, self.options);
        self.optimize_changed(pair, changed)
    }
}
