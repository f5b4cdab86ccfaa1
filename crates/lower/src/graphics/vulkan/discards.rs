//! Moves each discard of a fragment, with what its condition needs, above the work that it would waste.
//!
//! ```text
//! %lit = ...a long loop...                   %alpha = texture sample ...
//! %alpha = texture sample ...         =>     if (flt %alpha, 0.5) { demote }
//! if (flt %alpha, 0.5) { demote }            %lit = ...a long loop...
//! ```
//!
//! A discard that moves is the first thing in one arm of an `if` at the top level of an entry point. It never
//! passes a write that others can see, a subgroup operation, a return or another discard. Only a `demote`
//! passes a derivative, since a helper still counts in those.

use std::convert::Infallible;

use hashbrown::{HashMap, HashSet};
use nacre_ir::{
    AddressSpace, Block, Body, Build, Construct, ConstructKind, Edit, Effects, Flags, Globals, Instruction,
    Intrinsic, Module, Operation, PassContext, Rebuild, Rebuilder, Source, Stage, Terminator, Value,
    ValueType,
};

/// What stands at the top level of a body.
#[derive(Clone, Copy)]
enum Item {
    Instruction(Value),
    Construct(Construct),
}

#[derive(Clone, Copy)]
struct Discard {
    construct: Construct,
    intrinsic: Intrinsic,
    condition: Value,
    /// The value of the condition for which it happens.
    when: bool,
}

pub(crate) fn run(module: &mut Module, context: &mut PassContext) -> bool {
    let fragments = module.entry_points().iter().filter(|entry| entry.stage == Stage::Fragment);
    let entries: Vec<_> = fragments.map(|entry| entry.function).collect();
    let (globals, functions) = module.parts_mut();
    let mut changed = false;
    for function in entries {
        let Some(body) = &mut functions[function].body else { continue };
        let (items, mut hooks) = (top_level(body), Hoisted::default());
        let mut start = 0;
        for (end, &item) in items.iter().enumerate() {
            let Some(discard) = discard_of(body, item) else { continue };
            let since_last = &items[std::mem::replace(&mut start, end + 1)..end];
            if let Some((before, needed)) = plan(globals, body, since_last, discard)
                && context.fire("move-discards")
            {
                hooks.hoist(body, before, &needed, discard);
            }
        }
        if !hooks.old.is_empty() {
            let Ok(new) = Rebuilder::new(globals, body).run(&mut hooks);
            (*body, changed) = (new, true);
        }
    }
    changed
}

fn top_level(body: &Body) -> Vec<Item> {
    let (mut items, mut block) = (Vec::new(), Block::ENTRY);
    loop {
        items.extend(
            body.instructions(block)
                .filter(|&it| body.operation(it) != Operation::Phi)
                .map(Item::Instruction),
        );
        let Terminator::Enter(construct) = body.terminator(block) else { return items };
        items.push(Item::Construct(construct));
        block = body.merge(construct);
    }
}

fn discard_of(body: &Body, item: Item) -> Option<Discard> {
    let Item::Construct(construct) = item else { return None };
    let condition =
        body.block_operand(body.header(construct)).filter(|_| body.kind(construct) == ConstructKind::If)?;
    body.block(condition)?;
    body.arms(construct).iter().zip([true, false]).find_map(|(&arm, when)| {
        let Operation::Intrinsic(intrinsic) = body.operation(body.first(arm)?) else { return None };
        let discards = matches!(intrinsic, Intrinsic::DEMOTE | Intrinsic::TERMINATE | Intrinsic::KILL);
        discards.then_some(Discard { construct, intrinsic, condition, when })
    })
}

/// Whether a discard may come before an instruction that it came after.
fn may_pass(globals: &Globals, body: &Body, value: Value, demotes: bool) -> bool {
    use Intrinsic as I;
    let instruction = body.instruction(value);
    let effects = globals.effects(body, &instruction);
    let space = instruction.operands.first().and_then(|first| body.ty(first.value).pointer()).map(|it| it.0);
    match instruction.operation {
        Operation::Intrinsic(I::STORE) => {
            space.is_some_and(|space| space.is_private() || space == AddressSpace::Output)
        }
        Operation::Intrinsic(I::STORE_OUTPUT | I::STORE_BUILT_IN_OUTPUT) => true,
        _ if effects.intersects(Effects::OBSERVABLE) => false,
        Operation::Texture(_)
        | Operation::Intrinsic(I::DDX | I::DDY | I::DDX_FINE | I::DDY_FINE | I::DDX_COARSE | I::DDY_COARSE)
        | Operation::Intrinsic(I::INTERPOLATE_AT_OFFSET | I::BARYCENTRIC_AT_OFFSET) => {
            demotes || !effects.contains(Effects::CONVERGENT)
        }
        // Any other read may be of whether the fragment is a helper.
        Operation::Intrinsic(I::LOAD) if space != Some(AddressSpace::Input) => true,
        _ => !effects.intersects(Effects::CONVERGENT | Effects::READS),
    }
}

/// The item that a discard should come before, and the instructions that have to move there with it.
fn plan(globals: &Globals, body: &Body, items: &[Item], discard: Discard) -> Option<(Item, Vec<Value>)> {
    let demotes = discard.intrinsic == Intrinsic::DEMOTE;
    let (mut needed, mut moved, mut passed) =
        (HashSet::<Value>::from_iter([discard.condition]), Vec::new(), None);
    for &item in items.iter().rev() {
        let is_passed = match item {
            Item::Instruction(value) if needed.contains(&value) => {
                // The same invocations are active all along the way, so even a derivative can move.
                let effects = globals.effects(body, &body.instruction(value));
                if effects.intersects(Effects::OBSERVABLE | Effects::READS) {
                    break;
                }
                needed.extend(body.operands(value).iter().map(|operand| operand.value));
                moved.push(value);
                continue;
            }
            Item::Instruction(value) => may_pass(globals, body, value, demotes),
            Item::Construct(construct) => {
                let mut values = body
                    .blocks_in(construct)
                    .flat_map(|block| body.instructions(block))
                    .chain(body.phis(body.merge(construct)));
                values.all(|value| !needed.contains(&value) && may_pass(globals, body, value, demotes))
                    && body.blocks_in(construct).all(|block| body.terminator(block) != Terminator::Return)
            }
        };
        if !is_passed {
            break;
        }
        passed = Some((item, moved.len()));
    }
    let (item, count) = passed?;
    Some((item, moved[..count].iter().rev().copied().collect()))
}

/// Builds each discard at its new place, and removes an old `demote`. An old `terminate` is left under a condition
/// that never holds, for the optimizer to prune.
#[derive(Default)]
struct Hoisted {
    before_instruction: HashMap<Value, Discard>,
    at_end: HashMap<Block, Discard>,
    old: HashMap<Construct, Discard>,
    demotions: HashSet<Value>,
}

impl Hoisted {
    fn hoist(&mut self, body: &mut Body, before: Item, needed: &[Value], discard: Discard) {
        let (block, next) = match before {
            Item::Instruction(value) => (body.block(value).expect("it is in a block"), Some(value)),
            Item::Construct(construct) => (body.header(construct), None),
        };
        needed.iter().for_each(|&value| body.move_to(value, block, next));
        match next {
            Some(value) => self.before_instruction.insert(value, discard),
            None => self.at_end.insert(block, discard),
        };
        self.old.insert(discard.construct, discard);
        let arm = body.arms(discard.construct)[usize::from(!discard.when)];
        self.demotions.extend(body.first(arm).filter(|_| discard.intrinsic == Intrinsic::DEMOTE));
    }
}

fn build(new: &mut Rebuilder<'_>, discard: Option<&Discard>) {
    let Some(discard) = discard else { return };
    let condition = new.get(discard.condition);
    new.set_flags(Flags::NONE);
    new.open_if(condition);
    if !discard.when {
        new.open_else();
    }
    new.intrinsic(discard.intrinsic, ValueType::Void, &[], &[]);
    if discard.intrinsic != Intrinsic::DEMOTE {
        new.unreachable();
    }
    new.close();
}

impl Rebuild for Hoisted {
    type Error = Infallible;

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        _: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        build(new, self.before_instruction.get(&value));
        Ok(if self.demotions.contains(&value) { Edit::Remove } else { Edit::Keep })
    }

    fn terminator(&mut self, new: &mut Rebuilder<'_>, block: Block) -> Result<(), Infallible> {
        build(new, self.at_end.get(&block));
        Ok(())
    }

    fn open(
        &mut self,
        new: &mut Rebuilder<'_>,
        construct: Construct,
        operand: Option<Source>,
    ) -> Result<Construct, Infallible> {
        let old = new.old();
        let operand = match self.old.get(&construct).zip(operand) {
            Some((discard, condition)) if discard.intrinsic != Intrinsic::DEMOTE => {
                let bits = new.ty(condition).bits();
                Some(new.integer(bits, if discard.when { 0 } else { -1 }).into())
            }
            _ => operand,
        };
        Ok(new.open(old.kind(construct), operand, old.hint(construct)))
    }
}
