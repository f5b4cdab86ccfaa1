//! Chooses the SPIR-V construct for each construct of the IR.

use nacre_ir::{Block, Body, Construct, ConstructKind, Role, SideTable, Terminator};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Selection,
    /// An `if` that is left from a construct inside it. A selection cannot be, so it is put in a
    /// switch of one case.
    WrappedSelection,
    /// The `if` that ends a continue construct: it only repeats the loop or leaves it.
    Latch,
    Switch,
    /// A loop, and its scope of the form `Body`. Without one the continue construct is empty.
    Loop(Option<Construct>),
    /// A scope that is left only at its end, which needs no construct.
    Transparent,
    /// A scope whose merge block starts the continue construct of the loop around it.
    Body,
    /// Any other scope: a switch of one case.
    Once,
}

/// The block of an arm that does nothing but jump.
pub(super) fn bare_jump(body: &Body, construct: Construct, arm: usize) -> Option<Block> {
    let block = body.arms(construct)[arm];
    (body.first(block).is_none() && body.jump(block).is_some()).then_some(block)
}

/// The block whose jump an arm of a latch stands for: its own, or that of the empty block after the `if`.
pub(super) fn latch_jump(body: &Body, construct: Construct, arm: usize) -> Option<Block> {
    let (block, merge) = (bare_jump(body, construct, arm)?, body.merge(construct));
    if body.terminator(block) != Terminator::Break(construct) {
        return Some(block);
    }
    body.first(merge).is_none().then_some(merge)
}

/// What keeps a construct from being part of a continue construct.
#[derive(Clone, Copy)]
struct Exits {
    /// The outermost construct that a jump inside it names; `None`, which compares as least, if
    /// it holds a node without a successor.
    outermost: Option<Construct>,
    /// Whether a jump from a construct inside it names it.
    is_left_from_within: bool,
}

fn exits(body: &Body) -> SideTable<Construct, Exits> {
    let own = |construct| Exits { outermost: Some(construct), is_left_from_within: false };
    let mut exits: SideTable<Construct, Exits> = body.constructs().map(own).collect::<Vec<_>>().into();
    for block in body.blocks() {
        let Some(parent) = body.parent(block) else { continue };
        let target = match body.terminator(block) {
            Terminator::Break(target) | Terminator::Continue(target) => Some(target),
            Terminator::Enter(_) | Terminator::Fallthrough => continue,
            _ => None,
        };
        exits[parent].outermost = exits[parent].outermost.min(target);
        if let Some(target) = target.filter(|target| *target != parent) {
            exits[target].is_left_from_within = true;
        }
    }
    for construct in body.constructs().rev() {
        // Nothing reaches the merge block of a selection that is wrapped in a switch.
        if body.kind(construct) == ConstructKind::If && exits[construct].is_left_from_within {
            exits[construct].outermost = None;
        }
        if let Some(parent) = body.parent(body.header(construct)) {
            exits[parent].outermost = exits[parent].outermost.min(exits[construct].outermost);
        }
    }
    exits
}

pub(super) fn plan(body: &Body) -> SideTable<Construct, Form> {
    let exits = exits(body);
    let form = |construct: Construct| match (body.kind(construct), exits[construct].is_left_from_within) {
        (ConstructKind::If, false) => Form::Selection,
        (ConstructKind::If, true) => Form::WrappedSelection,
        (ConstructKind::Switch, _) => Form::Switch,
        (ConstructKind::Loop, _) => Form::Loop(None),
        (_, false) => Form::Transparent,
        (_, true) => Form::Once,
    };
    let mut forms: SideTable<Construct, Form> = body.constructs().map(form).collect::<Vec<_>>().into();
    for construct in body.constructs().filter(|construct| body.kind(*construct) == ConstructKind::Loop) {
        if let Some((scope, latch)) = continue_construct(body, construct, &forms, &exits) {
            forms[construct] = Form::Loop(Some(scope));
            forms[scope] = Form::Body;
            latch.into_iter().for_each(|latch| forms[latch] = Form::Latch);
        }
    }
    forms
}

/// The scope after which a loop's code can be its continue construct, and the latch that ends it.
/// Every path through a continue construct must reach its last block, which alone repeats the loop.
fn continue_construct(
    body: &Body,
    looped: Construct,
    forms: &SideTable<Construct, Form>,
    exits: &SideTable<Construct, Exits>,
) -> Option<(Construct, Option<Construct>)> {
    if body.predecessors(body.arms(looped)[0]).len() != 2 {
        return None;
    }
    let before =
        |block: Block| if let Role::Merge(construct) = body.role(block) { Some(construct) } else { None };
    let mut block = Block::from_index(body.merge(looped).index() - 1);
    let latch = before(block).filter(|&last| {
        let jump = |arm| latch_jump(body, last, arm).map(|block| body.terminator(block));
        let ends = [Terminator::Continue(looped), Terminator::Break(looped)].map(Some);
        forms[last] == Form::Selection && ([jump(0), jump(1)] == ends || [jump(1), jump(0)] == ends)
    });
    match latch {
        Some(latch) => block = body.header(latch),
        None if body.terminator(block) == Terminator::Continue(looped) => {}
        None => return None,
    }
    loop {
        let construct = before(block).filter(|_| body.is_reachable(block))?;
        if forms[construct] == Form::Once {
            return Some((construct, latch));
        }
        if exits[construct].outermost < Some(construct) {
            return None;
        }
        block = body.header(construct);
    }
}
