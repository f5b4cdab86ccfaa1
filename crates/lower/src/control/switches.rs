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

use nacre_ir::{Block, Body, Build, Case, Construct, ConstructKind, Globals, Source, Terminator};

use super::copier::Copier;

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
    let mut copier = Copier::new(globals, old);
    let mut constructs = vec![Construct::from_index(0); old.constructs().len()];
    let mut steps = vec![Step::Blocks(Block::ENTRY, Block::from_index(old.blocks().len()))];
    while let Some(step) = steps.pop() {
        match step {
            Step::Blocks(block, end) if block == end => {}
            Step::Blocks(block, end) => copy_block(&mut copier, old, block, end, &mut constructs, &mut steps),
            Step::Run(switch, selector, arms) => {
                plan_run(&mut copier, old, switch, selector, arms, &mut steps)
            }
            Step::Test(condition, expected) => {
                copier.builder.open_if(condition);
                if !expected {
                    copier.builder.open_else();
                }
            }
            Step::Close => copier.builder.close(),
        }
    }
    copier.builder.finish()
}

fn copy_block(
    copier: &mut Copier<'_>,
    old: &Body,
    block: Block,
    end: Block,
    constructs: &mut [Construct],
    steps: &mut Vec<Step>,
) {
    if !matches!(old.role(block), nacre_ir::Role::Arm(parent, _) if old.kind(parent) == ConstructKind::Switch)
    {
        copier.builder.copy_role(old, block);
    }
    let operand = copier.copy_block(block);
    if let Some((target, edge)) = old.jump(block) {
        copier.take_edge(target, edge);
    }
    match (old.terminator(block), operand) {
        (Terminator::Enter(construct), _) => {
            copier.forget_incoming(construct);
            old.arms(construct).iter().for_each(|&arm| copier.take_edge(arm, 0));
            if let (ConstructKind::Switch, Some(selector)) = (old.kind(construct), operand) {
                constructs[construct.index()] = copier.builder.open_scope();
                steps.push(Step::Blocks(old.merge(construct), end));
                let mut runs = runs(old, construct);
                runs.sort_by_key(|run| old.cases(construct)[run.clone()].iter().any(Case::is_default));
                steps.extend(runs.into_iter().rev().map(|run| Step::Run(construct, selector, run)));
                return;
            }
            constructs[construct.index()] =
                copier.builder.open(old.kind(construct), operand, old.hint(construct));
        }
        (Terminator::Break(construct), _) => copier.builder.break_from(constructs[construct.index()]),
        (Terminator::Continue(construct), _) => copier.builder.continue_loop(constructs[construct.index()]),
        (Terminator::Fallthrough, _) => {}
        (Terminator::Return, Some(result)) => copier.builder.return_value(result),
        (Terminator::Return, None) => copier.builder.return_void(),
        _ => copier.builder.unreachable(),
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
    copier: &mut Copier<'_>,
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
    let earlier = matches_so_far(&mut copier.builder, selector, cases[..before].iter());
    let later = matches_so_far(&mut copier.builder, selector, cases.iter().skip(before + 1).rev());
    if default.is_none() {
        copier.builder.open_if(earlier[cases.len() - 1]);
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
