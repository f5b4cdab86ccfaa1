//! The whole optimizer.

use nacre_ir::{Module, Pass, PassContext, PassError};

use crate::algebra::{CancelNegations, Reassociate, factor_all};
use crate::engine::{Engine, Wanted};
use crate::features::Features;
use crate::passes::for_each_body;
use crate::variables::{self, COPIES, SHRINK, SPLIT, TABLES};
use crate::{precise, sink};

/// Each round inlines, promotes and unrolls all that it can see. Real shaders settle in two to
/// four; the bound keeps the time in step with the input for the rest.
const ROUNDS: usize = 8;

/// Hears of each step: its name, the module after it, and whether it may have changed anything.
type Observer<'a> = &'a mut dyn FnMut(&'static str, &Module, bool);

/// The whole optimizer, as one pass.
///
/// It keeps scratch memory from one run to the next, so keep one for each thread.
///
/// ```
/// use nacre_ir::{Module, Pass, PassContext, Target};
///
/// let mut module = Module::default();
/// nacre_opt::Optimize::default().run(&mut module, &mut PassContext::new(Target::scalar()))?;
/// # Ok::<(), nacre_ir::PassError>(())
/// ```
#[derive(Debug, Default)]
pub struct Optimize {
    engine: Engine,
}

impl Optimize {
    /// Runs the optimizer, and after each of its steps tells `observer` the step's name, the
    /// module, and whether the step may have changed it.
    ///
    /// # Errors
    /// If inlining would pass [`PassContext::inlined_size_limit`].
    #[doc(hidden)]
    pub fn run_observed(
        &mut self,
        module: &mut Module,
        context: &mut PassContext,
        observer: Observer<'_>,
    ) -> Result<bool, PassError> {
        let engine = &mut self.engine;
        engine.begin(module, context);
        if precise::is_wanted(module) {
            engine.survey(module, context, Features::PREPARE);
            engine.walk(module, context, Features::PREPARE, Engine::always)?;
            observer("prepare", module, true);
            let changed = precise::propagate(module, context);
            observer("propagate-precise", module, changed);
        }
        // Code that arrives as scalars is then walked once, and in its shorter form.
        if factor_all(module, context) {
            observer("factor", module, true);
        }
        let mut settled = false;
        for round in 0..ROUNDS {
            let survey = engine.survey(module, context, Features::MAIN);
            if round > 0 && variables::improve(module, survey, context, &[TABLES, COPIES, SPLIT, SHRINK]) {
                observer("variables", module, true);
                engine.invalidate(module);
                engine.survey(module, context, Features::MAIN);
            }
            let wanted: Wanted = if round == 0 { Engine::always } else { Engine::has_more_to_gain };
            settled = !engine.walk(module, context, Features::MAIN, wanted)?;
            if settled {
                break;
            }
            observer("simplify", module, true);
            sweep(engine, module, observer);
        }
        for pass in [&mut CancelNegations as &mut dyn Pass, &mut Reassociate] {
            if pass.run(module, context)? {
                observer(pass.name(), module, true);
                engine.invalidate(module);
            }
        }
        if !settled {
            engine.survey(module, context, Features::MAIN);
        }
        if engine.walk(module, context, Features::LATE, Engine::has_leftovers)? {
            observer("finish", module, true);
            sweep(engine, module, observer);
        }
        let changed = for_each_body(module, context, sink::sink);
        observer("sink", module, changed);
        Ok(true)
    }
}

fn sweep(engine: &mut Engine, module: &mut Module, observer: Observer<'_>) {
    let swept = engine.sweep(module);
    let removed = module.remove_unused_variables(|variable| variable.space.is_private());
    observer("sweep", module, swept.removed || removed);
}

impl Pass for Optimize {
    fn name(&self) -> &'static str {
        "optimize"
    }

    fn summary(&self) -> &'static str {
        "the whole optimizer"
    }

    fn includes(&self) -> &'static [&'static str] {
        &["inline", "promote", "propagate-precise"]
    }

    fn run(&mut self, module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
        self.run_observed(module, context, &mut |_, _, _| {})
    }
}
