//! Chooses between numbers in place of resources, and copies each use for each resource.
//!
//! ```text
//! if %c { %a = load @day } else { %b = load @night[%i] }
//! %image = phi %a, %b                                         %which = phi 0, 1
//! %r = texture %image                                  =>     %index = phi undef, %i
//!                                                             if %which == 0 { texture (load @day) }
//!                                                             else { texture (load @night[%index]) }
//! ```
//!
//! A pointer or a handle is a [`Recipe`]: steps from variables, with holes for the numbers that it
//! takes. A phi or a select of them becomes one of the recipe's number, and one for each hole.

use std::convert::Infallible;
use std::rc::Rc;

use hashbrown::HashMap;
use nacre_ir::{
    Body, Build, Edit, Flags, Globals, Instruction, Intrinsic, Module, Operation, PassContext, PassError,
    Rebuild, Rebuilder, Source, Value, ValueType,
};

use super::Freedom;

/// The most recipes of one value or use, and the most steps in one recipe.
const MOST_RECIPES: usize = 1024;
const MOST_STEPS: u32 = 64;

/// A place among the recipes of a body.
type Id = usize;

/// How a value is made. Its [`Value`]s belong to the old body.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Recipe {
    /// A variable, a parameter or a constant, which is at hand everywhere.
    Floating(Value),
    /// A number that is known only at run time.
    Hole(ValueType),
    Step {
        operation: Operation,
        ty: ValueType,
        flags: Flags,
        attributes: Vec<u32>,
        operands: Vec<Id>,
    },
}

/// The recipes of what a body chooses between.
struct Recipes<'a> {
    body: &'a Body,
    /// Each with the types of its holes in order, and its number of steps.
    all: Vec<(Recipe, Rc<[ValueType]>, u32)>,
    ids: HashMap<Recipe, Id>,
    /// For each forbidden phi and select, what it may be.
    choices: HashMap<Value, Vec<Id>>,
    /// How many more recipes may be looked at.
    budget: u64,
}

/// One thing that a value may be.
#[derive(Clone)]
struct Case {
    recipe: Id,
    /// It is that if each of these choices is its recipe.
    conditions: Vec<(Value, Id)>,
    holes: Vec<Filling>,
}

#[derive(Clone, Copy)]
enum Filling {
    Number(Value),
    /// This part of a choice.
    Part(Value, usize),
}

/// Whether a value is no number, and is made from its operands alone.
fn is_step(globals: &Globals, body: &Body, value: Value) -> bool {
    !body.ty(value).is_number()
        && body.operation(value) != Operation::Phi
        && globals.motion(body, &body.instruction(value)).is_pure()
}

impl Recipes<'_> {
    fn intern(&mut self, recipe: Recipe) -> Option<Id> {
        self.budget = self.budget.checked_sub(1)?;
        if let Some(&known) = self.ids.get(&recipe) {
            return Some(known);
        }
        let (holes, steps) = match &recipe {
            Recipe::Floating(_) => (Rc::default(), 0),
            Recipe::Hole(ty) => (Rc::from([*ty]), 0),
            Recipe::Step { operands, .. } => (
                operands.iter().flat_map(|&id| self.all[id].1.iter().copied()).collect(),
                1 + operands.iter().map(|&id| self.all[id].2).sum::<u32>(),
            ),
        };
        self.ids.insert(recipe.clone(), self.all.len());
        self.all.push((recipe, holes, steps));
        (steps <= MOST_STEPS).then_some(self.all.len() - 1)
    }

    /// Each of `cases` with each thing that one more value may be.
    fn product<T: Clone>(
        cases: Vec<(Vec<Id>, T)>,
        more: &[Case],
        join: impl Fn(&mut T, &Case),
    ) -> Option<Vec<(Vec<Id>, T)>> {
        let pair = |(mut ids, mut rest): (Vec<Id>, T), case: &Case| {
            ids.push(case.recipe);
            join(&mut rest, case);
            (ids, rest)
        };
        (cases.len() * more.len() <= MOST_RECIPES).then(|| {
            cases.iter().flat_map(|so_far| more.iter().map(|case| pair(so_far.clone(), case))).collect()
        })
    }

    /// All that `values` may be together: a recipe for each, and one case for the conditions and holes of all.
    fn together(&mut self, globals: &Globals, values: &[Value], depth: u32) -> Option<Vec<(Vec<Id>, Case)>> {
        let mut all = vec![(Vec::new(), Case { recipe: 0, conditions: Vec::new(), holes: Vec::new() })];
        for &value in values {
            all = Self::product(all, &self.cases(globals, value, depth)?, |sum, case| {
                sum.conditions.extend(&case.conditions);
                sum.holes.extend(&case.holes);
            })?;
        }
        Some(all)
    }

    /// All that `value` may be; none if that is too much, or cannot be made again.
    fn cases(&mut self, globals: &Globals, value: Value, depth: u32) -> Option<Vec<Case>> {
        let (body, instruction) = (self.body, self.body.instruction(value));
        let only = |recipe, holes| Some(vec![Case { recipe, conditions: Vec::new(), holes }]);
        if let Some(recipes) = self.choices.get(&value) {
            self.budget = self.budget.checked_sub(recipes.len() as u64)?;
            let mut parts = 1..;
            let case = |&recipe: &Id| {
                let holes = self.all[recipe]
                    .1
                    .iter()
                    .zip(&mut parts)
                    .map(|(_, part)| Filling::Part(value, part))
                    .collect();
                Case { recipe, conditions: vec![(value, recipe)], holes }
            };
            return Some(recipes.iter().map(case).collect());
        }
        match instruction.operation {
            // Nothing may use these, so any other resource will do.
            Operation::Undef | Operation::Constant if !instruction.ty.is_number() => Some(Vec::new()),
            operation if operation.floats() => only(self.intern(Recipe::Floating(value))?, Vec::new()),
            _ if globals.types().may_have_phi(instruction.ty) => {
                only(self.intern(Recipe::Hole(instruction.ty))?, vec![Filling::Number(value)])
            }
            operation if depth < MOST_STEPS && is_step(globals, body, value) => {
                let operands: Vec<Value> = instruction.operands.iter().map(|operand| operand.value).collect();
                // A number's mark would be lost in a hole.
                let flags = operands
                    .iter()
                    .fold(instruction.flags, |all, &it| all | body.flags(it) & Flags::NON_UNIFORM);
                let step = |operands| Recipe::Step {
                    operation,
                    ty: instruction.ty,
                    flags,
                    attributes: instruction.attributes.into(),
                    operands,
                };
                let all = self.together(globals, &operands, depth + 1)?;
                all.into_iter()
                    .map(|(ids, case)| Some(Case { recipe: self.intern(step(ids))?, ..case }))
                    .collect()
            }
            _ => None,
        }
    }

    /// Finds what each choice may be. They only gain recipes, of which there are few.
    fn settle(&mut self, globals: &Globals, choices: &[Value]) -> Option<()> {
        let (body, mut changed) = (self.body, true);
        while std::mem::take(&mut changed) {
            for &choice in choices {
                for operand in
                    body.operands(choice).iter().filter(|operand| !body.ty(operand.value).is_number())
                {
                    for case in self.cases(globals, operand.value, 0)? {
                        let known =
                            self.choices.get_mut(&choice).filter(|known| known.len() < MOST_RECIPES)?;
                        if !known.contains(&case.recipe) {
                            known.push(case.recipe);
                            changed = true;
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// The types of the numbers that stand for a choice.
    fn parts(&self, choice: Value) -> Vec<ValueType> {
        let holes = self.choices[&choice].iter().flat_map(|&recipe| self.all[recipe].1.iter().copied());
        std::iter::once(ValueType::WORD).chain(holes).collect()
    }

    /// Builds a recipe. Recurses once for each of its steps.
    fn make(&self, new: &mut Rebuilder<'_>, recipe: Id, holes: &mut impl Iterator<Item = Source>) -> Source {
        match &self.all[recipe].0 {
            Recipe::Floating(value) => new.get(*value),
            Recipe::Hole(_) => new.value(holes.next().expect("a case fills each hole")).into(),
            Recipe::Step { operation, ty, flags, attributes, operands } => {
                let operands: Vec<Source> =
                    operands.iter().map(|&operand| self.make(new, operand, holes)).collect();
                new.emit(
                    Instruction::new(*operation, *ty, &operands)
                        .with_flags(*flags)
                        .with_attributes(attributes),
                )
            }
        }
    }
}

/// The hooks, which follow a plan so that none can fail.
struct Spelling<'a> {
    recipes: Recipes<'a>,
    /// The choices, and the steps from them. None is built.
    is_chosen: nacre_ir::SideTable<Value, bool>,
    /// What each operand of a choice may be.
    inputs: HashMap<Value, Vec<Case>>,
    /// For each other use, which of its operands are chosen, and what those may be.
    uses: HashMap<Value, Vec<(Vec<Id>, Case)>>,
}

fn condition(new: &mut Rebuilder<'_>, case: &Case) -> Source {
    new.set_flags(Flags::NONE);
    let always = new.boolean(true).into();
    case.conditions.iter().fold(always, |all, &(choice, recipe)| {
        let (which, wanted) = (new.parts(choice)[0], new.integer(32, recipe as i64));
        let is_wanted = new.ieq(which, wanted);
        new.iand(all, is_wanted)
    })
}

fn fillings(new: &mut Rebuilder<'_>, case: &Case) -> Vec<Source> {
    let fill = |filling: &Filling| match *filling {
        Filling::Number(value) => new.get(value),
        Filling::Part(choice, part) => new.parts(choice)[part],
    };
    case.holes.iter().map(fill).collect()
}

fn select(new: &mut Rebuilder<'_>, condition: Source, then: Source, otherwise: Source) -> Source {
    match new.ty(then) {
        ty if ty.is_number() && new.ty(condition).bits() == 32 => new.b32csel(condition, then, otherwise),
        ty if ty.is_number() => new.bcsel(condition, then, otherwise),
        ty => new.intrinsic(Intrinsic::SELECT, ty, &[condition, then, otherwise], &[]).into(),
    }
}

impl Spelling<'_> {
    /// The numbers that stand for `choice` where it takes `operand`.
    fn encode(&self, new: &mut Rebuilder<'_>, choice: Value, operand: Value) -> Vec<Source> {
        let mut parts: Vec<Source> =
            self.recipes.parts(choice).into_iter().map(|ty| new.undef(ty).into()).collect();
        for case in &self.inputs[&operand] {
            let before = self.recipes.choices[&choice].iter().take_while(|&&recipe| recipe != case.recipe);
            let first = 1 + before.map(|&recipe| self.recipes.all[recipe].1.len()).sum::<usize>();
            let (holds, which) = (condition(new, case), new.integer(32, case.recipe as i64).into());
            for (position, number) in
                [0].into_iter().chain(first..).zip([which].into_iter().chain(fillings(new, case)))
            {
                let is_first = new.body().operation(parts[position].value) == Operation::Undef;
                parts[position] = if is_first { number } else { select(new, holds, number, parts[position]) };
            }
        }
        // A choice between choices passes the recipe's number on as it is.
        if self.recipes.choices.contains_key(&operand) {
            parts[0] = new.parts(operand)[0];
        }
        parts
    }

    /// Builds a use once for each case, each in an arm of its own.
    fn copy_use(&self, new: &mut Rebuilder<'_>, value: Value, instruction: Instruction<'_>) -> Edit {
        let (old, cases) = (new.old(), &self.uses[&value]);
        let mut selector: Source = new.integer(32, 0).into();
        for (position, (_, case)) in cases.iter().enumerate().skip(1) {
            let (holds, position) = (condition(new, case), new.integer(32, position as i64));
            selector = new.bcsel(holds, position, selector);
        }
        let holes: Vec<Vec<Source>> = cases.iter().map(|(_, case)| fillings(new, case)).collect();
        let result = (instruction.ty != ValueType::Void).then(|| new.add_slot(instruction.ty));
        if !cases.is_empty() {
            new.open_switch(selector);
        }
        for (position, ((recipes, _), holes)) in cases.iter().zip(holes).enumerate().rev() {
            new.open_case(&[position as u64][..usize::from(position > 0)], position == 0);
            let (mut operands, mut holes) = (instruction.operands.to_vec(), holes.into_iter());
            let chosen =
                operands.iter_mut().zip(old.operands(value)).filter(|(_, old)| self.is_chosen[old.value]);
            chosen
                .zip(recipes)
                .for_each(|((operand, _), &recipe)| *operand = self.recipes.make(new, recipe, &mut holes));
            let copy = new.emit(instruction.with_operands(&operands));
            result.into_iter().for_each(|slot| new.write_slot(slot, copy));
        }
        if !cases.is_empty() {
            new.close();
        }
        result.map_or(Edit::Remove, |slot| new.read_slot(slot).into())
    }
}

impl Rebuild for Spelling<'_> {
    type Error = Infallible;

    fn phi_types(&mut self, _: &Rebuilder<'_>, phi: Value, types: &mut Vec<ValueType>) {
        if self.is_chosen[phi] {
            *types = self.recipes.parts(phi);
        }
    }

    fn phi_operand(
        &mut self,
        new: &mut Rebuilder<'_>,
        phi: Value,
        operand: Value,
        sources: &mut Vec<Source>,
    ) -> Result<(), Infallible> {
        if self.is_chosen[phi] {
            *sources = self.encode(new, phi, operand);
        }
        Ok(())
    }

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        instruction: Instruction<'_>,
    ) -> Result<Edit, Infallible> {
        Ok(if self.recipes.choices.contains_key(&value) {
            let [then, otherwise] =
                [1, 2].map(|side| self.encode(new, value, new.old().operand(value, side)));
            let parts: Vec<Source> = then
                .into_iter()
                .zip(otherwise)
                .map(|(then, otherwise)| select(new, instruction.operands[0], then, otherwise))
                .collect();
            new.split(value, &parts)
        } else if self.uses.contains_key(&value) {
            self.copy_use(new, value, instruction)
        } else if self.is_chosen[value] {
            Edit::Remove
        } else {
            Edit::Keep
        })
    }
}

/// None if the body has no such choice, or one that cannot be spelled out within `budget`.
fn plan<'a>(globals: &Globals, body: &'a Body, freedom: Freedom, budget: u64) -> Option<Spelling<'a>> {
    let in_order = || body.blocks().flat_map(|block| body.instructions(block));
    let choices: Vec<Value> =
        in_order().filter(|&value| freedom.forbids_choice(globals.types(), body, value)).collect();
    choices.first()?;
    let known = choices.iter().map(|&choice| (choice, Vec::new())).collect();
    let mut recipes = Recipes { body, all: Vec::new(), ids: HashMap::new(), choices: known, budget };
    recipes.settle(globals, &choices)?;
    let (mut is_chosen, mut inputs, mut uses) = (body.value_table(false), HashMap::new(), HashMap::new());
    choices.iter().for_each(|&choice| is_chosen[choice] = true);
    for value in in_order() {
        let operands = body.operands(value).iter().map(|operand| operand.value);
        let chosen: Vec<Value> = operands.clone().filter(|&operand| is_chosen[operand]).collect();
        if is_chosen[value] {
            for operand in operands.filter(|&operand| !body.ty(operand).is_number()) {
                inputs.insert(operand, recipes.cases(globals, operand, 0)?);
            }
        } else if chosen.is_empty() {
        } else if !globals.types().may_have_phi(body.ty(value)) {
            is_chosen[value] = true;
            is_step(globals, body, value).then_some(())?;
        } else {
            uses.insert(value, recipes.together(globals, &chosen, 0)?);
        }
    }
    let is_returned =
        body.blocks().filter_map(|block| body.block_operand(block)).any(|value| is_chosen[value]);
    (!is_returned).then_some(Spelling { recipes, is_chosen, inputs, uses })
}

pub(super) fn spell_out(module: &mut Module, context: &mut PassContext) -> Result<bool, PassError> {
    let (freedom, mut changed) = (Freedom::of(module), false);
    let (globals, functions) = module.parts_mut();
    for body in functions.bodies_mut() {
        if let Some(mut spelling) = plan(globals, body, freedom, context.inlined_size_limit) {
            let Ok(new) = Rebuilder::new(globals, body).run(&mut spelling);
            (*body, changed) = (new, true);
        }
    }
    Ok(changed)
}
