//! Finds out whether a late rule would fire, which is much cheaper than a walk that applies them.

use nacre_ir::{Body, Build, Flags, FloatMode, Globals, Instruction, Operation, Rewriter, Source, Target};

use crate::algebra;

/// A rewriter that lets no rule fire, and so is never asked to build.
struct Probe<'a> {
    globals: &'a Globals,
    body: &'a Body,
    target: &'a Target,
    float_mode: FloatMode,
    asked: bool,
}

pub(crate) fn late_rule_matches(
    globals: &Globals,
    body: &Body,
    target: &Target,
    float_mode: FloatMode,
) -> bool {
    let mut probe = Probe { globals, body, target, float_mode, asked: false };
    let has_rules =
        |operation| matches!(operation, Operation::Alu(op) if algebra::has_late_rules(target, op));
    body.values_with(has_rules).any(|value| {
        algebra::simplify_late(&mut probe, &body.instruction(value));
        probe.asked
    })
}

const NEVER_BUILDS: &str = "a rule builds only after it has been allowed to fire";

impl Build for Probe<'_> {
    fn body(&self) -> &Body {
        self.body
    }

    fn body_mut(&mut self) -> &mut Body {
        unreachable!("{NEVER_BUILDS}")
    }

    fn globals(&self) -> &Globals {
        self.globals
    }

    fn globals_mut(&mut self) -> &mut Globals {
        unreachable!("{NEVER_BUILDS}")
    }

    fn flags(&self) -> Flags {
        Flags::NONE
    }

    fn set_flags(&mut self, _: Flags) {}

    fn emit(&mut self, _: Instruction<'_>) -> Source {
        unreachable!("{NEVER_BUILDS}")
    }
}

impl Rewriter for Probe<'_> {
    fn target(&self) -> &Target {
        self.target
    }

    fn float_mode(&self) -> FloatMode {
        self.float_mode
    }

    fn fire(&mut self, _: &'static str) -> bool {
        self.asked = true;
        false
    }

    fn is_used_once(&self, operand: Source) -> bool {
        self.body.use_count(operand.value) <= 1
    }
}
