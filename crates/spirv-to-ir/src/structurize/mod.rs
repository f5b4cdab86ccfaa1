//! The control flow of kernels, which need not be structured.
//!
//! ```text
//! a: branch %c, b, d          a
//! b: branch %e, d, f          scope s {
//! d: jump f              =>     if %c { b; if %e { } else { break s } }
//! f: return                     d
//!                             }
//!                             f
//! ```
//!
//! A block with one predecessor goes where that jumps to it. A block where paths join goes after a
//! construct that holds the rest of what its immediate dominator dominates, and a loop's exits go
//! after the loop. So every edge is a break or a continue, and a reducible graph needs no flag.
//!
//! A cycle with several entries gets a `switch` for a header, and each edge to an entry says which
//! case to take. No block is copied, so neither is a barrier. Every definition still dominates its
//! uses: a path through the switch leaves out only blocks of the cycle, and none of those dominates
//! one of its entries.

mod irreducible;
mod plan;
#[cfg(test)]
mod tests;

use nacre_ir::{Build, ConstructKind, Hint, ValueType};

use self::plan::{Step, plan};
use crate::context::Context;
use crate::error::Result;
use crate::function::Exit;
use crate::graph::Lists;
use crate::{Error, ErrorKind, Limit};

/// The distinct successors of each block, in the order of their first edges.
fn graph(context: &Context<'_>) -> Lists {
    let mut successors = Lists::default();
    let mut last_source = vec![u32::MAX; context.block_count() as usize];
    for block in 0..context.block_count() {
        let targets = context.successors(block).iter().copied();
        successors
            .push(targets.filter(|&to| std::mem::replace(&mut last_source[to as usize], block) != block));
    }
    successors
}

/// The case values of a `switch`, grouped by the position of their target in `targets`.
fn cases(context: &Context<'_>, block: u32, targets: &[u32], positions: &mut [u32]) -> Vec<Vec<u64>> {
    (0..).zip(targets).for_each(|(position, &target)| positions[target as usize] = position);
    let mut cases = vec![Vec::new(); targets.len()];
    for (value, &target) in context.case_values(block).zip(&context.successors(block)[1..]) {
        cases[positions[target as usize] as usize].push(value);
    }
    cases
}

/// Lowers the blocks of a kernel's function that has more than one.
pub(crate) fn lower(context: &mut Context<'_>) -> Result<()> {
    let successors = graph(context);
    let Some(steps) = plan(&successors) else {
        let cause = format_args!("cycles are nested too deeply in a function with irreducible control flow");
        return Err(Error::new(ErrorKind::Limit(Limit::Nesting), cause));
    };
    let most = context.index.limits.nesting as usize;
    let choice = context.builder.add_slot(ValueType::WORD);
    let mut positions = vec![0; successors.len()];
    let mut exit = Exit::End;
    // Each open construct, with its case values if it is a source's `switch`.
    let mut open = Vec::new();
    for (position, &step) in steps.iter().enumerate() {
        let builder = &mut context.builder;
        match step {
            Step::Block(block) => exit = context.lower_block(block)?,
            Step::OpenScope => open.push((builder.open_scope(), Vec::new())),
            Step::OpenLoop => {
                let hint = match steps[position + 1] {
                    Step::Block(header) => context.loop_hint(header),
                    _ => Hint::Unspecified,
                };
                open.push((context.builder.open(ConstructKind::Loop, None, hint), Vec::new()));
            }
            Step::OpenBranch(block) => open.push(match exit {
                Exit::Branch(condition, ..) => (builder.open_if(condition), Vec::new()),
                Exit::Switch(selector) => (
                    builder.open_switch(selector),
                    cases(context, block, successors.of(block), &mut positions),
                ),
                Exit::End | Exit::Jump(_) => unreachable!("a block with two successors branches"),
            }),
            Step::Arm(index) => match open.last().and_then(|(_, cases)| cases.get(index as usize)) {
                Some(_) if index == 0 => builder.open_case(&[], true),
                Some(values) => builder.open_case(values, false),
                None if index == 1 => builder.open_else(),
                None => {}
            },
            Step::OpenDispatch => {
                let chosen = builder.read_slot(choice);
                open.push((builder.open_switch(chosen), Vec::new()));
            }
            Step::Case { default: true, .. } => builder.open_case(&[], true),
            Step::Case { block, .. } => builder.open_case(&[block.into()], false),
            Step::Choose(block) => {
                let number = builder.integer(32, block.into());
                builder.write_slot(choice, number);
            }
            Step::Break(depth) => builder.break_from(open[depth as usize].0),
            Step::Continue(depth) => builder.continue_loop(open[depth as usize].0),
            Step::Close => {
                builder.close();
                open.pop();
            }
        }
        if open.len() > most {
            return Err(Error::limit(Limit::Nesting, most));
        }
    }
    Ok(())
}
