//! Each transformation as a pass of its own.

use nacre_ir::{Body, Globals, Module, Pass, PassContext, PassError};

use crate::algebra::{CancelNegations, DivideByConstants, Reassociate};
use crate::engine::Engine;
use crate::features::Features;
use crate::variables::{self, Remedy};
use crate::{Optimize, precise, sink};

#[derive(Clone, Copy)]
enum Work {
    /// A walk with just these features.
    Walk(Features),
    /// A sweep, and a walk with these features if it has left something to them.
    Sweep(Features),
    /// Something that changes bodies in place.
    InPlace(BodyChange),
    Whole(fn(&mut Module, &mut PassContext) -> bool),
    /// Something that replaces variables.
    Variables(Remedy),
}

use Work::{InPlace, Sweep, Variables, Walk, Whole};

type BodyChange = fn(&Globals, &mut Body, &mut PassContext) -> bool;

const COPIES: Features = Features::COPIES;

#[rustfmt::skip]
const TABLE: &[(&str, &str, Work)] = &[
    ("inline", "inlines every call", Walk(Features::INLINE)),
    ("promote", "turns variables whose indices are constants into SSA values", Walk(Features::PROMOTE.union(COPIES))),
    ("split-variables", "splits a struct or array into a variable for each part", Variables(variables::SPLIT)),
    ("shrink-variables", "drops the elements and lanes of an array that are never read", Variables(variables::SHRINK)),
    ("remove-copies", "reads the original instead of a whole copy of it", Variables(variables::COPIES)),
    ("constant-tables", "turns an array that is filled with constants into data", Variables(variables::TABLES)),
    ("propagate-precise", "makes what feeds an invariant or uncontracted value precise", Whole(precise::propagate)),
    ("propagate-copies", "sees through moves and vectors", Walk(COPIES)),
    ("fold", "evaluates operations on constants, and loads from constant tables", Walk(Features::FOLD.union(COPIES))),
    ("algebra", "applies the algebraic rules", Walk(Features::RULES.union(Features::FOLD).union(COPIES))),
    ("number-values", "merges equal instructions", Walk(Features::NUMBER.union(COPIES))),
    ("prune", "drops arms that cannot run and constructs that do nothing", Walk(Features::PRUNE)),
    ("simplify-phis", "removes phis that choose nothing", Walk(Features::PHIS.union(Features::NUMBER).union(COPIES))),
    ("branch-facts", "uses what a branch's condition implies", Walk(Features::FACTS.union(Features::NUMBER).union(Features::FOLD).union(Features::PRUNE).union(COPIES))),
    ("flatten", "turns short ifs into selects", Walk(Features::FLATTEN)),
    ("unroll", "unrolls loops whose number of trips is known", Walk(Features::UNROLL.union(Features::FOLD).union(COPIES))),
    ("forward-loads", "reuses what was last loaded or stored", Walk(Features::FORWARD.union(Features::NUMBER).union(COPIES))),
    ("dead-stores", "removes stores that nothing reads", Walk(Features::DEAD_STORES.union(Features::NUMBER))),
    ("hoist", "moves arithmetic out of loops, and out of arms that share it", Walk(Features::HOIST.union(Features::NUMBER))),
    ("sink", "moves an instruction into the one arm that needs it", InPlace(sink::sink)),
    ("scalarize", "splits arithmetic and phis into one for each lane", Walk(Features::SCALARIZE_ALL.union(COPIES))),
    ("dead-code", "removes what no effect depends on", Sweep(Features::PRUNE)),
    ("dead-lanes", "narrows vectors to the lanes that are read", Sweep(Features::PRUNE.union(Features::NARROW).union(COPIES))),
    ("late-algebra", "applies the rules that fuse operations for the target", Walk(Features::LATE_RULES.union(Features::FOLD).union(COPIES))),
];

struct Single {
    name: &'static str,
    summary: &'static str,
    work: Work,
    engine: Engine,
}

pub(crate) fn for_each_body(module: &mut Module, context: &mut PassContext, change: BodyChange) -> bool {
    let (globals, functions) = module.parts_mut();
    let bodies = functions.bodies_mut();
    bodies.fold(false, |changed, body| change(globals, body, context) | changed)
}

impl Pass for Single {
    fn name(&self) -> &'static str {
        self.name
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn run(&mut self, module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
        let engine = &mut self.engine;
        engine.begin(module, context);
        let features = match self.work {
            InPlace(change) => return Ok(for_each_body(module, context, change)),
            Whole(change) => return Ok(change(module, context)),
            Variables(remedy) => {
                let changed = variables::improve(
                    module,
                    engine.survey(module, context, Features::empty()),
                    context,
                    &[remedy],
                );
                return Ok(module.remove_unused_variables(|variable| variable.space.is_private()) | changed);
            }
            Walk(features) => features,
            Sweep(features) => {
                // A swept function must be walked, and only those that are reached are.
                let removed = module.remove_unreachable_functions();
                let swept = engine.sweep(module);
                if !(swept.has_dead_constructs || swept.has_dead_lanes && features.contains(Features::NARROW))
                {
                    return Ok(module.remove_unused_variables(|variable| variable.space.is_private())
                        | swept.removed
                        | removed);
                }
                features
            }
        };
        engine.survey(module, context, features);
        engine.walk(module, context, features, Engine::always)?;
        module.remove_unreachable_functions();
        module.remove_unused_variables(|variable| variable.space.is_private());
        Ok(true)
    }
}

/// Every pass of the optimizer: [`Optimize`], and then each of its transformations alone.
pub fn passes() -> Vec<Box<dyn Pass>> {
    let single = |&(name, summary, work)| {
        Box::new(Single { name, summary, work, engine: Engine::default() }) as Box<dyn Pass>
    };
    std::iter::once(Box::new(Optimize::default()) as Box<dyn Pass>)
        .chain(TABLE.iter().map(single))
        .chain([
            Box::new(DivideByConstants) as Box<dyn Pass>,
            Box::new(CancelNegations),
            Box::new(Reassociate),
        ])
        .collect()
}
