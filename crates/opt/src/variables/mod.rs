//! Passes for the private variables that cannot become SSA values, since they are indexed.

mod copies;
mod shrink;
mod split;
mod tables;

use std::cell::OnceCell;

use hashbrown::HashMap;
use nacre_ir::{
    Body, Build, Builder, Deref, Edit, Globals, Instruction, Intrinsic, Linkage, Module, Operation,
    PassContext, SideTable, Source, Value, Variable, rebuild,
};

use crate::features::Features;
use crate::memory::chain_variable;
use crate::survey::{Fate, Survey, Usage};

/// Every access to a variable, in program order.
#[derive(Debug)]
struct Accesses {
    variable: Variable,
    /// Loads, and copies from it.
    reads: Vec<Value>,
    /// Stores, and copies to it.
    writes: Vec<Value>,
}

impl Accesses {
    /// The pointer into the variable that each access uses.
    fn pointers(&self, body: &Body) -> impl Iterator<Item = Value> {
        let reads = self.reads.iter().map(|&read| body.operand(read, body.operands(read).len() - 1));
        reads.chain(self.writes.iter().map(|&write| body.operand(write, 0)))
    }
}

/// What takes a variable's place.
enum Replacement {
    /// The part of another variable that these indices lead to, which needs no writes.
    Existing(Variable, Vec<u32>),
    /// What this pointer points to, which needs no writes either. It is put in place before the rebuild.
    Through(Value),
    /// A variable for each member or element.
    Parts(Vec<Variable>),
    /// A shorter array, of just these lanes of each element.
    Smaller(Variable, Vec<u8>),
}

/// What a pass is told about a function.
struct Scene<'a> {
    globals: &'a mut Globals,
    body: &'a Body,
    survey: &'a Survey,
    variables: &'a HashMap<Variable, Accesses>,
    lanes_read: OnceCell<SideTable<Value, u16>>,
}

/// A pass: decides what should replace a variable.
#[derive(Clone, Copy)]
struct Remedy {
    name: &'static str,
    feature: Features,
    find: fn(&mut Scene<'_>, &Accesses) -> Option<Replacement>,
}

/// In the order in which they are tried.
const REMEDIES: [Remedy; 4] = [
    Remedy { name: "constant-tables", feature: Features::CONSTANT_TABLES, find: tables::find },
    Remedy { name: "remove-copies", feature: Features::REMOVE_COPIES, find: copies::find },
    Remedy { name: "split-variables", feature: Features::SPLIT_VARIABLES, find: split::find },
    Remedy { name: "shrink-variables", feature: Features::SHRINK_VARIABLES, find: shrink::find },
];

fn is_candidate(globals: &Globals, survey: &Survey, variable: Variable) -> bool {
    let data = &globals[variable];
    data.space.is_private()
        && data.initializer.is_none()
        && data.linkage == Linkage::Internal
        && survey.fate(variable) == Fate::Kept
        && !survey.usage(variable).contains(Usage::ESCAPES)
}

/// Tries the remedies among `features` on each variable that only one function uses. It waits while
/// a call is yet to be inlined, since it would not see what the callee does with an argument.
pub(crate) fn improve(
    module: &mut Module,
    survey: &Survey,
    context: &mut PassContext,
    features: Features,
) -> bool {
    if survey.counts_on_inlining {
        return false;
    }
    let (globals, functions) = module.parts_mut();
    let mut users = HashMap::<Variable, u32>::new();
    for (variable, _) in functions
        .bodies()
        .flat_map(Body::variables)
        .filter(|&(variable, _)| is_candidate(globals, survey, variable))
    {
        *users.entry(variable).or_default() += 1;
    }
    if users.is_empty() {
        return false;
    }
    let mut changed = false;
    for &function in &survey.order {
        let Some(body) = &mut functions[function].body else { continue };
        let variables = gather(body, |variable| users.get(&variable) == Some(&1));
        let mut scene = Scene { globals, body, survey, variables: &variables, lanes_read: OnceCell::new() };
        let mut replacements = HashMap::new();
        // A variable that stands in for another stays as it is until the next run.
        let mut pinned = hashbrown::HashSet::new();
        for accesses in body.variables().filter_map(|(variable, _)| variables.get(&variable)) {
            // A remedy makes its variables before it asks for fuel.
            if pinned.contains(&accesses.variable) || context.fuel == Some(0) {
                continue;
            }
            let mut remedies = REMEDIES.iter().filter(|remedy| features.contains(remedy.feature));
            let found = remedies.find_map(|remedy| Some((remedy.name, (remedy.find)(&mut scene, accesses)?)));
            let Some((name, replacement)) = found else { continue };
            if let Replacement::Existing(other, _) = replacement {
                if replacements.contains_key(&other) {
                    continue;
                }
                pinned.insert(other);
            }
            if context.fire(name) {
                replacements.insert(accesses.variable, replacement);
            }
        }
        if !replacements.is_empty() {
            for (variable, _) in body.variables().collect::<Vec<_>>() {
                if let Some(&Replacement::Through(whole)) = replacements.get(&variable) {
                    copies::read_through(globals, body, &variables[&variable], whole);
                }
            }
            *body = rebuild(globals, body, |builder, old, instruction| {
                Replacer { builder, old_body: body, replacements: &replacements }.edit(old, instruction)
            });
            changed = true;
        }
    }
    changed
}

fn gather(body: &Body, wanted: impl Fn(Variable) -> bool) -> HashMap<Variable, Accesses> {
    let entry = |(variable, _)| {
        wanted(variable).then(|| (variable, Accesses { variable, reads: Vec::new(), writes: Vec::new() }))
    };
    let mut variables: HashMap<_, _> = body.variables().filter_map(entry).collect();
    if variables.is_empty() {
        return variables;
    }
    for value in body.blocks().flat_map(|block| body.instructions(block)) {
        let (written, read) = match body.operation(value) {
            Operation::Intrinsic(Intrinsic::LOAD) => (None, Some(0)),
            Operation::Intrinsic(Intrinsic::STORE) => (Some(0), None),
            Operation::Intrinsic(Intrinsic::COPY) => (Some(0), Some(1)),
            _ => continue,
        };
        let variable = |operand: Option<usize>| chain_variable(body, body.operand(value, operand?));
        if let Some(accesses) = variable(written).and_then(|variable| variables.get_mut(&variable)) {
            accesses.writes.push(value);
        }
        if let Some(accesses) = variable(read).and_then(|variable| variables.get_mut(&variable)) {
            accesses.reads.push(value);
        }
    }
    variables
}

struct Replacer<'a, 'b> {
    builder: &'a mut Builder<'b>,
    old_body: &'a Body,
    replacements: &'a HashMap<Variable, Replacement>,
}

impl<'a> Replacer<'a, '_> {
    /// The replacement of the variable that an old pointer points into.
    fn around(&self, old: Value, operand: usize) -> Option<&'a Replacement> {
        self.replacements.get(&chain_variable(self.old_body, self.old_body.operand(old, operand))?)
    }

    /// The replacement of the variable that a new pointer is.
    fn at(&self, pointer: Value) -> Option<&'a Replacement> {
        let Operation::Variable(variable) = self.builder.body().operation(pointer) else { return None };
        self.replacements.get(&variable)
    }

    fn redirect(&mut self, pointer: Value) -> Value {
        match self.at(pointer) {
            Some(Replacement::Existing(variable, path)) => {
                let root = self.builder.variable(*variable);
                path.iter().fold(root, |pointer, &index| self.builder.part(pointer, index))
            }
            Some(Replacement::Smaller(variable, _)) => self.builder.variable(*variable),
            _ => pointer,
        }
    }

    fn part(&mut self, pointer: Value, index: u32) -> Value {
        match self.at(pointer) {
            Some(Replacement::Parts(parts)) => {
                self.builder.variable(parts[(index as usize).min(parts.len() - 1)])
            }
            _ => {
                let pointer = self.redirect(pointer);
                self.builder.part(pointer, index)
            }
        }
    }

    fn edit(&mut self, old: Value, instruction: Instruction<'_>) -> Edit {
        let replacement = match instruction.operation {
            Operation::Deref(_)
            | Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::STORE | Intrinsic::COPY) => {
                self.around(old, 0)
            }
            _ => return Edit::Keep,
        };
        let pointer = instruction.operand(0);
        match (instruction.operation, replacement) {
            (Operation::Intrinsic(Intrinsic::STORE | Intrinsic::COPY), Some(Replacement::Existing(..))) => {
                Edit::Remove
            }
            (Operation::Intrinsic(Intrinsic::COPY), _)
                if replacement.is_some() || self.around(old, 1).is_some() =>
            {
                self.copy(instruction)
            }
            (Operation::Deref(Deref::Member(index)), Some(_)) => self.part(pointer, index).into(),
            (Operation::Deref(Deref::Element), Some(_))
                if matches!(self.at(pointer), Some(Replacement::Parts(_))) =>
            {
                let index = self.builder.body().constant_splat(instruction.operands[1]).unwrap_or(0);
                self.part(pointer, index as u32).into()
            }
            // The lane may be gone. Nothing uses the pointer, or the array would not have shrunk.
            (Operation::Deref(Deref::Element), Some(Replacement::Smaller(..)))
                if self.at(pointer).is_none() =>
            {
                Edit::Remove
            }
            (Operation::Deref(Deref::Element), Some(_)) => {
                let pointer = self.redirect(pointer);
                self.builder.element(pointer, instruction.operands[1]).into()
            }
            (Operation::Intrinsic(Intrinsic::LOAD), Some(Replacement::Smaller(_, lanes))) => {
                let loaded = self.builder.load(pointer);
                let position = |lane| lanes.iter().position(|&kept| kept == lane).unwrap_or(0) as u8;
                self.builder
                    .swizzle(loaded, &(0..instruction.ty.lanes()).map(position).collect::<Vec<_>>())
                    .into()
            }
            (Operation::Intrinsic(Intrinsic::STORE), Some(Replacement::Smaller(_, lanes))) => {
                if !shrink::is_past_the_end(self.builder, pointer) {
                    let stored = self.builder.swizzle(instruction.operands[1], lanes);
                    self.builder.store(pointer, stored);
                }
                Edit::Remove
            }
            // The new variable need not be aligned as the old one was.
            (Operation::Intrinsic(Intrinsic::LOAD), Some(_)) => {
                let pointer = self.redirect(pointer);
                self.builder.load(pointer).into()
            }
            (Operation::Intrinsic(Intrinsic::STORE), Some(_)) => {
                self.builder.store(pointer, instruction.operands[1]);
                Edit::Remove
            }
            _ => Edit::Keep,
        }
    }

    fn copy(&mut self, instruction: Instruction<'_>) -> Edit {
        let pointers = [instruction.operand(0), instruction.operand(1)];
        let count = pointers.iter().find_map(|&pointer| match self.at(pointer) {
            Some(Replacement::Parts(parts)) => Some(parts.len() as u32),
            _ => None,
        });
        let mut attributes = instruction.attributes.to_vec();
        for alignment in [1, 4] {
            attributes[alignment] = attributes[alignment].min(1);
        }
        for index in 0..count.unwrap_or(1) {
            let operands = pointers.map(|pointer| {
                Source::from(if count.is_some() { self.part(pointer, index) } else { self.redirect(pointer) })
            });
            self.builder.emit(instruction.with_operands(&operands).with_attributes(&attributes));
        }
        Edit::Remove
    }
}

/// The indices from a variable to `pointer`, if all are constants within bounds.
fn constant_path(globals: &Globals, body: &Body, mut pointer: Value) -> Option<(Variable, Vec<u32>)> {
    let mut path = Vec::new();
    loop {
        let index = match body.operation(pointer) {
            Operation::Deref(Deref::Member(index)) => index,
            Operation::Deref(Deref::Element) => {
                body.constant_signed(body.operand(pointer, 1))?.try_into().ok()?
            }
            Operation::Variable(variable) => {
                path.reverse();
                return Some((variable, path));
            }
            _ => return None,
        };
        pointer = body.operand(pointer, 0);
        let count = globals.types().part_count(body.ty(pointer).pointer()?.1)?;
        path.push(Some(index).filter(|&index| index < count)?);
    }
}
