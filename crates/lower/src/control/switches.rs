//! Turns each `switch` into a `scope` of tests.
//!
//! ```text
//! switch @s %x {                    scope @s {
//!     default: A; break @s              if %x == 1 || %x == 2 {
//!     case 1: B; fallthrough   =>           if %x == 1 { B }
//!     case 2: C; break @s                   C; break @s
//! }                                     }
//!                                       A
//!                                   }
//! ```
//!
//! Arms that fall into each other form a run. The run that holds the default goes last, where it
//! needs no test.

use std::ops::Range;

use nacre_ir::{
    Block, Body, Build, Case, Construct, ConstructKind, Globals, Rebuilder, Role, Source, Terminator,
};

enum Step {
    /// Copies the blocks from the first up to the second.
    Blocks(Block, Block),
    /// Starts the run of these arms.
    Run(Construct, Source, Range<usize>),
    /// Opens an `if` whose first arm runs, or whose second does.
    Test(Source, bool),
    Close,
}

pub(super) fn lower(globals: &mut Globals, old: &Body) -> Body {
    let mut rebuilder = Rebuilder::new(globals, old);

    let mut steps = vec![Step::Blocks(Block::ENTRY, Block::from_index(old.blocks().len()))];
    while let Some(step) = steps.pop() {
        match step {
            Step::Blocks(block, end) if block == end => {}
            Step::Blocks(block, end) => copy_block(&mut rebuilder, old, block, end, &mut steps),
            Step::Run(switch, selector, arms) => {
                plan_run(&mut rebuilder, old, switch, selector, arms, &mut steps)
            }
            Step::Test(condition, expected) => {
                rebuilder.open_if(condition);
                if !expected {
                    rebuilder.open_else();
                }
            }
            Step::Close => rebuilder.close(),
        }
    }
    rebuilder.finish()
}

fn copy_block(rebuilder: &mut Rebuilder<'_>, old: &Body, block: Block, end: Block, steps: &mut Vec<Step>) {
    if !matches!(old.role(block), Role::Arm(parent, _) if old.kind(parent) == ConstructKind::Switch) {
        rebuilder.start_block(block);
    }
    let Ok(()) = rebuilder.copy_instructions(block, &mut ());
    match (old.terminator(block), old.block_operand(block)) {
        (Terminator::Enter(switch), Some(selector)) if old.kind(switch) == ConstructKind::Switch => {
            let selector = rebuilder.get(selector);
            let Ok(()) = rebuilder.take_edges(block, &mut ());
            let scope = rebuilder.open_scope();
            rebuilder.set_copy(switch, scope);
            steps.push(Step::Blocks(old.merge(switch), end));
            let mut runs = runs(old, switch);
            runs.sort_by_key(|run| old.cases(switch)[run.clone()].iter().any(Case::is_default));
            steps.extend(runs.into_iter().rev().map(|run| Step::Run(switch, selector, run)));
            return;
        }
        (Terminator::Fallthrough, _) => {
            let Ok(()) = rebuilder.take_edges(block, &mut ());
        }
        _ => {
            let Ok(()) = rebuilder.end_block(block, &mut ());
        }
    }
    steps.push(Step::Blocks(block.next(), end));
}

fn runs(old: &Body, switch: Construct) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (arm, &start) in old.arms(switch).iter().enumerate() {
        match runs.last_mut() {
            Some(run) if old.predecessors(start).len() > 1 => run.end += 1,
            _ => runs.push(arm..arm + 1),
        }
    }
    runs
}

/// For each of `cases`, whether the selector matches it or one before it.
fn matches_so_far<'a>(
    builder: &mut impl Build,
    selector: Source,
    cases: impl Iterator<Item = &'a Case>,
) -> Vec<Source> {
    let bits = builder.ty(selector).bits();
    let mut any = None;
    cases
        .map(|case| {
            for &value in case.values() {
                let value = builder.constant(bits, &[value]);
                let equal = builder.ieq(selector, value);
                any = Some(any.map_or(equal, |any| builder.ior(any, equal)));
            }
            any.unwrap_or_else(|| builder.boolean(false).into())
        })
        .collect()
}

fn plan_run(
    rebuilder: &mut Rebuilder<'_>,
    old: &Body,
    switch: Construct,
    selector: Source,
    arms: Range<usize>,
    steps: &mut Vec<Step>,
) {
    let cases = &old.cases(switch)[arms.clone()];
    let default = cases.iter().position(Case::is_default);
    let before = default.unwrap_or(cases.len());
    // An arm runs if it or an earlier one was chosen; from the default on, unless a later one was.
    let earlier = matches_so_far(rebuilder.builder(), selector, cases[..before].iter());
    let later = matches_so_far(rebuilder.builder(), selector, cases.iter().skip(before + 1).rev());
    if default.is_none() {
        rebuilder.open_if(earlier[cases.len() - 1]);
        steps.push(Step::Close);
    }
    for (position, arm) in arms.enumerate().rev() {
        let blocks = Step::Blocks(old.arms(switch)[arm], old.arm_end(switch, arm));
        match cases.len() - 1 - position {
            0 => steps.push(blocks),
            _ if position < before => {
                steps.extend([Step::Close, blocks, Step::Test(earlier[position], true)])
            }
            following => steps.extend([Step::Close, blocks, Step::Test(later[following - 1], false)]),
        }
    }
}
