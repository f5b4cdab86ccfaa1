//! Maps structured control flow to the IR's tree, with no recursion and no flag variables.
//!
//! ```text
//! header: OpLoopMerge merge step      loop {
//!         ...body...                    scope { ...body... }     a branch to `step` leaves the scope
//! step:   ...                           ...step...
//! merge:                              }                          a branch to `merge` leaves the loop
//! ```
//!
//! The scope is left out when only the end of the body branches to the continue target. Likewise,
//! the cases of a switch get scopes only if one of them falls through from anywhere but its end.

use bumpalo::Bump;
use bumpalo::collections::Vec;
use nacre_ir::{Construct, ConstructKind, Hint, Source};

use super::Exit;
use crate::context::Context;
use crate::error::Result;
use crate::graph::Lists;
use crate::{Error, Limit};

/// What a branch to a block means.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// The block is lowered at that place.
    Inline,
    Break(Construct),
    Continue(Construct),
    /// It falls into an arm of the switch at this level of the stack.
    Case(u32),
}

#[derive(Clone, Copy)]
struct State {
    target: Target,
    is_lowered: bool,
    /// Whether [`Walk::falls_into`] has passed it, which it does once at most.
    is_scanned: bool,
    /// The header of the last switch that has it as a target, and its arm there.
    arm: (u32, u32),
}

struct Arm<'b> {
    block: u32,
    values: Vec<'b, u64>,
    is_default: bool,
    /// Whether it has a block of its own, rather than jumping at once.
    is_case: bool,
    is_open: bool,
}

struct Switch<'b> {
    arms: Vec<'b, Arm<'b>>,
    /// The arms, last first, with those that another falls into before the rest.
    order: Vec<'b, u32>,
    has_scopes: bool,
    scope: Option<Construct>,
    /// The arm that the present one falls into.
    next: Option<u32>,
}

enum Inside<'b> {
    /// The first arm of an `if`, whose second starts at this block.
    Then(u32),
    Loop(u32),
    Switch(Switch<'b>),
    Other,
}

/// A construct that is open.
struct Open<'b> {
    inside: Inside<'b>,
    /// The block after it, and what a branch to that meant before.
    merge: Option<(u32, Target)>,
}

struct Walk<'c, 'a, 'b> {
    context: &'c mut Context<'a>,
    memory: &'b Bump,
    states: &'b mut [State],
    stack: Vec<'b, Open<'b>>,
    /// The joins that no construct declares, by the block that gives them scopes.
    joins: Option<Lists>,
}

impl Context<'_> {
    /// Lowers all the blocks of a function whose control flow is structured.
    pub(crate) fn lower_structured(&mut self) -> Result<()> {
        let count = self.block_count() as usize;
        let memory = Bump::with_capacity(count * size_of::<State>() + 8 * size_of::<Open<'_>>());
        let state =
            State { target: Target::Inline, is_lowered: false, is_scanned: false, arm: (u32::MAX, 0) };
        let states = memory.alloc_slice_fill_copy(count, state);
        let (stack, joins) = (Vec::with_capacity_in(8, &memory), self.undeclared_joins());
        let mut walk = Walk { context: self, memory: &memory, states, stack, joins };
        let mut next = Some(0);
        loop {
            next = match next {
                Some(block) if walk.target(block) == Target::Inline => walk.enter(block)?,
                Some(block) => walk.jump(block, true).map(|()| None)?,
                None if walk.stack.is_empty() => return Ok(()),
                None => walk.resume(),
            };
        }
    }
}

impl<'b> Walk<'_, '_, 'b> {
    fn target(&self, block: u32) -> Target {
        self.states[block as usize].target
    }

    /// How many blocks branch to `block`, other than by a back edge.
    fn entries(&self, block: u32) -> u32 {
        let is_loop = matches!(self.context.merge_of(block), Some((_, Some(_))));
        self.context.frame.blocks[block as usize].predecessors.saturating_sub(is_loop.into())
    }

    fn open(
        &mut self,
        kind: ConstructKind,
        operand: Option<Source>,
        hint: Hint,
        merge: Option<u32>,
        inside: Inside<'b>,
    ) -> Result<Construct> {
        let most = self.context.index.limits.nesting as usize;
        if self.stack.len() >= most {
            return Err(Error::limit(Limit::Nesting, most));
        }
        let construct = self.context.builder.open(kind, operand, hint);
        let replace = |block: u32| {
            (block, std::mem::replace(&mut self.states[block as usize].target, Target::Break(construct)))
        };
        let merge = merge.map(replace);
        self.stack.push(Open { inside, merge });
        Ok(construct)
    }

    /// The block that `wanted` accepts and that the end of the list from `start` branches to, if
    /// there is one. With `inside`, the list is that of the loop that `start` heads.
    fn falls_into(
        &mut self,
        start: u32,
        mut inside: bool,
        wanted: impl Fn(u32, Target) -> bool,
    ) -> Option<u32> {
        let mut block = start;
        loop {
            let is_wanted = |next: u32| wanted(next, self.target(next));
            let goes_on = |next: u32| !is_wanted(next) && self.target(next) == Target::Inline;
            block = match (
                self.context.merge_of(block).filter(|_| !std::mem::take(&mut inside)),
                self.context.successors(block),
            ) {
                (Some((merge, _)), _) if goes_on(merge) => merge,
                (None, targets @ (&[first] | &[first, _])) => {
                    let last = targets[targets.len() - 1];
                    match (goes_on(first), goes_on(last)) {
                        (false, false) => return [first, last].into_iter().find(|&next| is_wanted(next)),
                        _ if is_wanted(first) || is_wanted(last) => return None,
                        (true, true) if first != last => return None,
                        (true, _) => first,
                        _ => last,
                    }
                }
                _ => return None,
            };
            if std::mem::replace(&mut self.states[block as usize].is_scanned, true) {
                return None;
            }
        }
    }

    /// Lowers a block, opens what it heads, and gives the block to go on with.
    fn enter(&mut self, block: u32) -> Result<Option<u32>> {
        if std::mem::replace(&mut self.states[block as usize].is_lowered, true) {
            let label = self.context.frame.blocks[block as usize].label;
            return Err(invalid!(
                "the block %{label} is entered from two places, but no construct merges there"
            ));
        }
        let merges = self.context.merge_of(block);
        if let Some((merge, Some(step))) = merges {
            let hint = self.context.loop_hint(block);
            let construct = self.open(ConstructKind::Loop, None, hint, Some(merge), Inside::Loop(block))?;
            self.states[block as usize].target = Target::Continue(construct);
            let needs_scope = step != block
                && match self.entries(step) {
                    0 => false,
                    1 => self.falls_into(block, true, |next, _| next == step).is_none(),
                    _ => true,
                };
            if needs_scope {
                self.open(ConstructKind::Scope, None, Hint::Unspecified, Some(step), Inside::Other)?;
            }
        }
        let selection = merges.filter(|merges| merges.1.is_none()).map(|merges| merges.0);
        let exit = self.context.lower_block(block)?;
        if let Exit::Branch(condition, then, otherwise) = exit
            && self.joins.is_some()
            && merges.is_some()
            && self.open_joins(block, selection)?
            && selection.is_some()
        {
            let hint = self.context.selection_hint(block);
            self.open(ConstructKind::If, Some(condition), hint, None, Inside::Then(otherwise))?;
            return Ok(Some(then));
        }
        match (exit, selection) {
            (Exit::End, _) => Ok(None),
            (Exit::Jump(next), _) => Ok(Some(next)),
            (Exit::Branch(_, then, otherwise), None) if then == otherwise => Ok(Some(then)),
            (Exit::Branch(condition, then, otherwise), None) => {
                self.exit_early(condition, then, otherwise, merges.is_some())
            }
            (Exit::Switch(_), None) => Err(invalid!("a switch needs an OpSelectionMerge")),
            (_, Some(merge)) if self.has_one_target(block) => {
                self.open(ConstructKind::Scope, None, Hint::Unspecified, Some(merge), Inside::Other)?;
                Ok(Some(self.context.successors(block)[0]))
            }
            (Exit::Branch(condition, then, otherwise), Some(merge)) => {
                let hint = self.context.selection_hint(block);
                self.open(ConstructKind::If, Some(condition), hint, Some(merge), Inside::Then(otherwise))?;
                Ok(Some(then))
            }
            (Exit::Switch(selector), Some(merge)) => self.open_switch(block, selector, merge).map(|()| None),
        }
    }

    /// Opens a scope that ends at each undeclared join of the paths from `block`, and around those
    /// one that ends at its merge block. Says whether there are any.
    #[cold]
    fn open_joins(&mut self, block: u32, merge: Option<u32>) -> Result<bool> {
        let joins = self.joins.as_ref().map_or(&[][..], |joins| joins.of(block));
        if joins.is_empty() {
            return Ok(false);
        }
        for &end in self.memory.alloc_slice_copy(joins).iter().chain(&merge).rev() {
            self.open(ConstructKind::Scope, None, Hint::Unspecified, Some(end), Inside::Other)?;
        }
        Ok(true)
    }

    fn has_one_target(&self, block: u32) -> bool {
        self.context.successors(block).windows(2).all(|pair| pair[0] == pair[1])
    }

    /// Lowers a conditional branch that has no merge block: an `if` holds the side that jumps
    /// farther, and the other side follows it.
    fn exit_early(
        &mut self,
        condition: Source,
        then: u32,
        otherwise: u32,
        heads_loop: bool,
    ) -> Result<Option<u32>> {
        let nearness = |block: u32| match self.target(block) {
            Target::Break(construct) => 2 * construct.index(),
            Target::Continue(construct) => 2 * construct.index() + 1,
            Target::Case(_) => usize::MAX - 1,
            Target::Inline => usize::MAX,
        };
        let (leaves, stays) =
            if nearness(then) < nearness(otherwise) { (then, otherwise) } else { (otherwise, then) };
        if self.target(leaves) == Target::Inline {
            ensure!(heads_loop, "a branch to two blocks of the same construct needs an OpSelectionMerge");
            self.open(ConstructKind::If, Some(condition), Hint::Unspecified, None, Inside::Then(otherwise))?;
            return Ok(Some(then));
        }
        self.context.builder.open_if(condition);
        if leaves == otherwise {
            self.context.builder.open_else();
        }
        self.jump(leaves, false)?;
        self.context.builder.close();
        Ok(Some(stays))
    }

    /// Branches to a block that is not lowered here. `at_end` says that no `if` of our own is open.
    fn jump(&mut self, block: u32, at_end: bool) -> Result<()> {
        let State { target, arm: (_, arm), .. } = self.states[block as usize];
        let builder = &mut self.context.builder;
        match target {
            Target::Break(construct) => builder.break_from(construct),
            Target::Continue(construct) => builder.continue_loop(construct),
            Target::Case(level) => {
                let is_innermost = at_end && level as usize + 1 == self.stack.len();
                let Some(Open { inside: Inside::Switch(switch), .. }) = self.stack.get_mut(level as usize)
                else {
                    return Err(invalid!("this branches into a case of a switch that has ended"));
                };
                let is_arm =
                    switch.arms.get(arm as usize).is_some_and(|arm| arm.block == block && !arm.is_open);
                ensure!(
                    is_arm && switch.next.is_none_or(|next| next == arm),
                    "a case can fall into only one other case"
                );
                switch.next = Some(arm);
                match switch.scope {
                    Some(scope) => builder.break_from(scope),
                    None if is_innermost => builder.fall_through(),
                    None => return Err(invalid!("this branch into another case leaves a nested construct")),
                }
            }
            Target::Inline => {}
        }
        Ok(())
    }

    fn open_switch(&mut self, header: u32, selector: Source, merge: u32) -> Result<()> {
        let (targets, level) = (self.context.successors(header), self.stack.len() as u32);
        let hint = self.context.selection_hint(header);
        self.open(ConstructKind::Switch, Some(selector), hint, Some(merge), Inside::Other)?;
        let mut arms: Vec<'b, Arm<'b>> = Vec::with_capacity_in(targets.len(), self.memory);
        let cases = targets[1..].iter().zip(self.context.case_values(header).map(Some));
        for (&block, value) in cases.chain([(&targets[0], None)]) {
            let state = &mut self.states[block as usize];
            // A case of an outer switch keeps its arm there.
            let is_outer = matches!(state.target, Target::Case(outer) if outer != level);
            let mut arm = state.arm.1 as usize;
            if state.arm.0 != header {
                arm = arms.len();
                let is_case = state.target == Target::Inline;
                if is_case {
                    state.target = Target::Case(level);
                }
                if !is_outer {
                    state.arm = (header, arm as u32);
                }
                arms.push(Arm {
                    block,
                    values: Vec::new_in(self.memory),
                    is_default: false,
                    is_case,
                    is_open: false,
                });
            }
            match value {
                Some(value) => arms[arm].values.push(value),
                None => arms[arm].is_default = true,
            }
        }
        let is_entered = |arm: u32| arms[arm as usize].is_case && self.entries(arms[arm as usize].block) > 1;
        let mut order = Vec::with_capacity_in(arms.len(), self.memory);
        order.extend((0..arms.len() as u32).rev().filter(|&arm| is_entered(arm)));
        let entered = order.len();
        order.extend((0..arms.len() as u32).rev().filter(|&arm| !is_entered(arm)));
        let mut simple = 0;
        for arm in arms.iter().filter(|arm| entered > 0 && arm.is_case) {
            let fallen = self.falls_into(arm.block, false, |_, target| target == Target::Case(level));
            simple += usize::from(fallen.is_some_and(|block| self.entries(block) == 2));
        }
        let switch = Switch { arms, order, has_scopes: simple < entered, scope: None, next: None };
        self.stack[level as usize].inside = Inside::Switch(switch);
        Ok(())
    }

    /// Goes on when a list has ended: with the next arm of the innermost construct, or after it.
    fn resume(&mut self) -> Option<u32> {
        let (open, builder) = (self.stack.last_mut()?, &mut self.context.builder);
        match &mut open.inside {
            &mut Inside::Then(otherwise) => {
                open.inside = Inside::Other;
                builder.open_else();
                return Some(otherwise);
            }
            Inside::Switch(switch) => {
                if switch.scope.take().is_some() {
                    builder.close();
                    builder.fall_through();
                }
                let mut rest = std::iter::from_fn(|| switch.order.pop());
                if let Some(position) =
                    switch.next.take().or_else(|| rest.find(|&arm| !switch.arms[arm as usize].is_open))
                {
                    let arm = &mut switch.arms[position as usize];
                    arm.is_open = true;
                    builder.open_case(&arm.values, arm.is_default);
                    if arm.is_case {
                        self.states[arm.block as usize].target = Target::Inline;
                        switch.scope = switch.has_scopes.then(|| builder.open_scope());
                    }
                    return Some(arm.block);
                }
            }
            &mut Inside::Loop(header) => self.states[header as usize].target = Target::Inline,
            Inside::Other => {}
        }
        builder.close();
        let (merge, before) = self.stack.pop()?.merge?;
        self.states[merge as usize].target = before;
        builder.is_reachable().then_some(merge)
    }
}
