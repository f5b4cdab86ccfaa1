//! The table of the optimizer's steps, and each as a pass of its own.

use nacre_ir::{Module, Pass, PassContext, PassError};

use crate::engine::{Engine, Wanted};
use crate::features::Features;
use crate::settled::Conditions;
use crate::{Optimize, algebra, placement, precise, variables};

/// Changes bodies in place, and tells whether it has.
type Edit = fn(&mut Module, &mut PassContext) -> bool;

/// How a step is done alone.
#[derive(Clone, Copy)]
enum Work {
    /// A walk with the step's feature, and these that it needs.
    Walk(Features),
    /// A sweep, and a walk with these features if it has left something to them.
    Sweep(Features),
    InPlace(Edit),
    /// It replaces variables.
    Variables,
    /// It is part of the last step, which moves instructions down.
    Placing,
}

use Work::{InPlace, Placing, Sweep, Variables, Walk};

pub(crate) struct Row {
    pub(crate) name: &'static str,
    summary: &'static str,
    pub(crate) feature: Features,
    work: Work,
}

const fn row(name: &'static str, summary: &'static str, feature: Features, work: Work) -> Row {
    Row { name, summary, feature, work }
}

const NOTHING: Features = Features::empty();
const COPIES: Features = Features::COPIES;
const FOLDING: Features = Features::FOLD.union(COPIES);
const NUMBERING: Features = Features::NUMBER.union(COPIES);

#[rustfmt::skip]
pub(crate) const TABLE: &[Row] = &[
    row("inline", "inlines calls", Features::INLINE, Walk(NOTHING)),
    row("promote", "turns variables whose indices are constants into SSA values", Features::PROMOTE, Walk(COPIES)),
    row("split-variables", "splits a struct or array into a variable for each part", Features::SPLIT_VARIABLES, Variables),
    row("shrink-variables", "drops the elements and lanes of an array that are never read", Features::SHRINK_VARIABLES, Variables),
    row("remove-copies", "reads the original instead of a whole copy of it", Features::REMOVE_COPIES, Variables),
    row("constant-tables", "turns an array that is filled with constants into data", Features::CONSTANT_TABLES, Variables),
    row("propagate-precise", "makes what feeds an invariant or uncontracted value precise", Features::PRECISE, InPlace(precise::propagate)),
    row("propagate-copies", "sees through moves and vectors", Features::COPIES, Walk(NOTHING)),
    row("fold", "evaluates operations on constants, and loads from constant tables", Features::FOLD, Walk(COPIES)),
    row("algebra", "applies the algebraic rules", Features::RULES, Walk(FOLDING.union(Features::DIVIDE))),
    row("number-values", "merges equal instructions", Features::NUMBER, Walk(COPIES)),
    row("prune", "drops arms that cannot run and constructs that do nothing", Features::PRUNE, Walk(NOTHING)),
    row("thread-jumps", "goes straight to the arm that the way out of a construct decides on", Features::THREAD, Walk(FOLDING)),
    row("simplify-phis", "removes phis that choose nothing", Features::PHIS, Walk(NUMBERING)),
    row("branch-facts", "uses what a branch's condition implies", Features::FACTS, Walk(NUMBERING.union(FOLDING).union(Features::PRUNE))),
    row("flatten", "turns short ifs and switches into selects", Features::FLATTEN, Walk(NOTHING)),
    row("unroll", "unrolls loops whose number of trips is known", Features::UNROLL, Walk(FOLDING)),
    row("forward-loads", "reuses what was last loaded or stored", Features::FORWARD, Walk(NUMBERING)),
    row("dead-stores", "removes stores that nothing reads", Features::DEAD_STORES, Walk(Features::NUMBER)),
    row("hoist", "moves arithmetic out of loops, and out of arms that share it", Features::HOIST, Walk(Features::NUMBER)),
    row("sink", "moves an instruction into the one arm that needs it", Features::SINK, Placing),
    row("schedule", "moves an instruction down to its first use, where registers are short", Features::SCHEDULE, Placing),
    row("rematerialize", "computes a value again instead of keeping it, where registers are short", Features::REMATERIALIZE, Placing),
    row("scalarize", "splits arithmetic and phis into one for each lane", Features::SCALARIZE, Walk(Features::SCALARIZE_ALL.union(COPIES))),
    row("dead-code", "removes what no effect depends on", Features::DEAD_CODE, Sweep(Features::PRUNE)),
    row("dead-lanes", "narrows vectors to the lanes that are read", Features::NARROW, Sweep(Features::PRUNE.union(COPIES))),
    row("late-algebra", "applies the rules that fuse operations for the target", Features::LATE_RULES, Walk(FOLDING)),
    row("divide-by-constants", "replaces integer division by a constant with a multiplication", Features::DIVIDE, InPlace(algebra::divide_by_constants)),
    row("cancel-negations", "computes floats with the other sign where that saves negations", Features::NEGATIONS, InPlace(algebra::cancel_negations)),
    row("factor", "regroups a product of matrices and a vector, so that no two matrices are multiplied", Features::FACTOR, InPlace(algebra::factor_all)),
    row("reassociate", "regroups sums and products so that constants meet and common terms are shared", Features::REASSOCIATE, InPlace(algebra::reassociate_all)),
];

/// The name and the work of the step that edits in place for `feature`.
pub(crate) fn edit_of(feature: Features) -> (&'static str, Edit) {
    let edit = |row: &Row| match row.work {
        InPlace(edit) if row.feature == feature => Some((row.name, edit)),
        _ => None,
    };
    TABLE.iter().rev().find_map(edit).expect("the table has such a step")
}

/// Removes those that nothing outside the module can see.
pub(crate) fn remove_unused_variables(module: &mut Module) -> bool {
    module.remove_unused_variables(|variable| variable.space.is_private())
}

struct Single {
    row: &'static Row,
    engine: Engine,
}

impl Pass for Single {
    fn name(&self) -> &'static str {
        self.row.name
    }

    fn summary(&self) -> &'static str {
        self.row.summary
    }

    fn run(&mut self, module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
        let (&Row { feature, work, .. }, engine) = (self.row, &mut self.engine);
        // These two do alone what the whole optimizer does only for some targets.
        let goes_further = feature.intersects(Features::SCALARIZE | Features::DIVIDE);
        if !goes_further && Conditions::new(context, Features::all()).are_met(module) {
            return Ok(module.remove_unreachable_functions() | remove_unused_variables(module));
        }
        engine.begin(module, context, |_| false);
        let features = match work {
            // Alone, it regroups matrices too.
            InPlace(edit) if feature == Features::REASSOCIATE => {
                return Ok(algebra::factor_all(module, context) | edit(module, context));
            }
            InPlace(edit) => return Ok(edit(module, context)),
            Placing => return Ok(placement::place(module, context, feature)),
            Variables => {
                let survey = engine.survey(module, context, Features::empty());
                return Ok(
                    variables::improve(module, survey, context, feature) | remove_unused_variables(module)
                );
            }
            Walk(needed) => Some(feature | needed),
            Sweep(needed) => {
                // A swept function must be walked, and only those that are reached are.
                engine.note(module.remove_unreachable_functions());
                let swept = engine.sweep(module, context);
                let narrows = swept.has_dead_lanes && feature == Features::NARROW;
                (swept.has_dead_constructs || narrows).then_some(feature | needed)
            }
        };
        if let Some(features) = features {
            engine.survey(module, context, features);
            engine.walk(module, context, features, Wanted::Unsettled)?;
        }
        engine.note(module.remove_unreachable_functions() | remove_unused_variables(module));
        Ok(engine.end(module))
    }
}

/// Every pass of the optimizer: [`Optimize`], and then each of its steps alone. Each reports a
/// change only if it has made one.
pub fn passes() -> Vec<Box<dyn Pass>> {
    let single = |row| Box::new(Single { row, engine: Engine::default() }) as Box<dyn Pass>;
    std::iter::once(Box::new(Optimize::default()) as Box<dyn Pass>).chain(TABLE.iter().map(single)).collect()
}
