//! Keeps each output in a private variable, and stores it once: at the end, or before each vertex is emitted.
//!
//! ```text
//! store @color, %a                        store @temporary, %a
//! if %c {                                 if %c {
//!   %x = load @color             =>         %x = load @temporary
//!   store @color, (fmul %x, 2.0)            store @temporary, (fmul %x, 2.0)
//! }                                       }
//!                                         store @color, (load @temporary)
//! ```
//!
//! Only what some store may reach is copied out. The outputs of tessellation control and mesh shaders belong to
//! all the invocations together, and so stay as they are.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashSet;
use nacre_ir::attribute::STREAM;
use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressSpace, Block, Body, Build, Builder, Construct, Deref, Edit, EntryPoint, Instruction, Intrinsic,
    Module, Operation, PassError, Rebuild, Rebuilder, SideTable, Stage, Terminator, Value, Variable,
    VariableData,
};

use crate::common::{Budget, path_of, sweep, unsupported};
use crate::graphics::common::{copy, follow, is_intrinsic, roots};

/// The members and elements that lead to a part of a variable.
type Path = Vec<u32>;

struct Output {
    variable: Variable,
    /// The parts that stores may reach: the path of each up to its first variable index.
    written: BTreeSet<Path>,
    is_stored_once: bool,
    temporary: Option<Variable>,
}

pub(crate) fn run(module: &mut Module) -> Result<bool, PassError> {
    let (mut changed, mut budget) = (false, Budget::new());
    let mut users = module.functions().table(0);
    module
        .entry_points()
        .iter()
        .flat_map(|entry| module.functions().reached_from(entry.function))
        .for_each(|it| users[it] += 1);
    for (index, entry) in module.entry_points().to_vec().iter().enumerate() {
        if !matches!(
            entry.stage,
            Stage::Vertex | Stage::TessellationEvaluation | Stage::Geometry | Stage::Fragment
        ) {
            continue;
        }
        let mut outputs = survey(module, entry);
        outputs.retain(|_, output| !output.is_stored_once);
        if outputs.is_empty() {
            continue;
        }
        let is_touched = |body: &Body| {
            body.variables().any(|it| outputs.contains_key(&it.0.index()))
                || body.values().any(|value| is_intrinsic(body, value, Intrinsic::EMIT_VERTEX))
        };
        let mut functions = module.functions().reached_from(entry.function);
        functions.retain(|&mut it| {
            it == entry.function || module.functions()[it].body.as_ref().is_some_and(is_touched)
        });
        if functions.iter().any(|&function| users[function] > 1) {
            return unsupported("a function that writes outputs, and is shared by several entry points");
        }
        for output in outputs.values_mut() {
            let old = &module.globals()[output.variable];
            let mut data = VariableData::new(AddressSpace::Private, old.ty);
            data.name.clone_from(&old.name);
            output.temporary = Some(module.globals_mut().add_variable(data));
            // The variable may lose its last use, and its marks are still to be found.
            let interface = &mut module.entry_points_mut()[index].interface;
            interface.extend((!interface.contains(&output.variable)).then_some(output.variable));
        }
        let (globals, bodies) = module.parts_mut();
        let mut rebuilt = Vec::new();
        for function in functions {
            let Some(old) = &bodies[function].body else { continue };
            let mut hooks =
                Redirect { outputs: &outputs, roots: roots(old), exit: None, budget: &mut budget };
            let rebuilder = Rebuilder::new(globals, old);
            let mut body = if function == entry.function && entry.stage != Stage::Geometry {
                hooks.store_at_end(rebuilder)?
            } else {
                rebuilder.run(&mut hooks)?
            };
            sweep(globals, &mut body);
            rebuilt.push((function, body));
        }
        rebuilt.into_iter().for_each(|(function, body)| bodies[function].body = Some(body));
        changed = true;
    }
    Ok(changed)
}

fn returns(body: &Body) -> impl Iterator<Item = Block> {
    body.blocks().filter(|&block| body.terminator(block) == Terminator::Return)
}

/// The outputs that an entry point uses, by their indices.
fn survey(module: &Module, entry: &EntryPoint) -> BTreeMap<usize, Output> {
    let mut outputs = BTreeMap::new();
    for function in module.functions().reached_from(entry.function) {
        let Some(body) = &module.functions()[function].body else { continue };
        let (roots, exits) = (roots(body), returns(body).collect::<Vec<_>>());
        for block in body.blocks() {
            // Backwards, with the parts that are stored before the outputs are next handed on, if they will be.
            let is_end = function == entry.function && entry.stage != Stage::Geometry && exits == [block];
            let mut ahead = is_end.then(HashSet::new);
            for value in std::iter::successors(body.last(block), |&value| body.previous(value))
                .filter(|&it| roots[it].is_none() && !matches!(body.operation(it), Operation::Alu(_)))
            {
                if is_intrinsic(body, value, Intrinsic::EMIT_VERTEX) {
                    ahead = Some(HashSet::new());
                }
                let is_output =
                    |variable: &Variable| module.globals()[*variable].space == AddressSpace::Output;
                for (position, operand) in body.operands(value).iter().enumerate() {
                    let Some(variable) = roots[operand.value].filter(is_output) else { continue };
                    let is_store = is_intrinsic(body, value, Intrinsic::STORE);
                    if position > 0 || !is_store && !is_intrinsic(body, value, Intrinsic::LOAD) {
                        // Such a variable cannot be lowered to locations either, and that pass will say so.
                        return BTreeMap::new();
                    }
                    let new =
                        Output { variable, written: BTreeSet::new(), is_stored_once: true, temporary: None };
                    let output = outputs.entry(variable.index()).or_insert(new);
                    let (path, is_whole) = known_path(body, operand.value);
                    output.is_stored_once &= is_store
                        && is_whole
                        && ahead.as_mut().is_some_and(|it| it.insert((variable, path.clone())));
                    output.written.extend(is_store.then_some(path));
                }
            }
        }
    }
    outputs
}

/// The path of a pointer up to its first index that is not a constant in range, and whether it has none.
fn known_path(body: &Body, pointer: Value) -> (Path, bool) {
    let steps = path_of(body, pointer).map(|it| it.1).unwrap_or_default();
    let index = |&step: &Value| match body.operation(step) {
        Operation::Deref(Deref::Member(index)) => Some(index),
        _ => u32::try_from(body.constant_splat(body.operand(step, 1))?).ok(),
    };
    let path: Path = steps.iter().map_while(index).collect();
    let is_whole = path.len() == steps.len();
    (path, is_whole)
}

struct Redirect<'a> {
    outputs: &'a BTreeMap<usize, Output>,
    roots: SideTable<Value, Option<Variable>>,
    /// The scope that each return leaves, where there are several.
    exit: Option<Construct>,
    budget: &'a mut Budget,
}

impl Redirect<'_> {
    fn store_at_end(&mut self, mut rebuilder: Rebuilder<'_>) -> Result<Body, PassError> {
        let old = rebuilder.old();
        let last = old.blocks().last().expect("a body has a block");
        if returns(old).ne([last]) {
            self.exit = Some(rebuilder.open_scope());
        }
        rebuilder.start(self)?;
        for block in old.blocks() {
            rebuilder.start_block(block);
            rebuilder.copy_instructions(block, self)?;
            if block != last || self.exit.is_some() {
                rebuilder.end_block(block, self)?;
            }
        }
        if self.exit.is_some() {
            rebuilder.close();
        }
        self.copy_out(&mut rebuilder, 0)?;
        Ok(rebuilder.finish())
    }

    fn copy_out(&mut self, builder: &mut Builder<'_>, stream: u32) -> Result<(), PassError> {
        for output in self.outputs.values() {
            let own = builder.globals()[output.variable].decorations.get(Decoration::Stream);
            let mut covered: Option<&Path> = None;
            for path in &output.written {
                // The paths are sorted, so each comes directly after those that it is a part of.
                if covered.is_some_and(|whole| path.starts_with(whole)) {
                    continue;
                }
                covered = Some(path);
                let mut pointers =
                    [output.variable, output.temporary.expect("it was added")].map(|it| builder.variable(it));
                let (mut own, mut is_in_range) = (own, true);
                for &index in path {
                    let (ty, types) =
                        (builder.ty(pointers[0]).pointer().expect("a pointer").1, builder.globals().types());
                    is_in_range &= index < types.part_count(ty).unwrap_or(0);
                    own = types
                        .members(ty)
                        .get(index as usize)
                        .and_then(|it| it.decorations.get(Decoration::Stream))
                        .or(own);
                    pointers = pointers.map(|pointer| builder.part(pointer, index));
                }
                if is_in_range && own.unwrap_or(0) == stream {
                    copy(builder, pointers, self.budget)?;
                }
            }
        }
        Ok(())
    }
}

impl Rebuild for Redirect<'_> {
    type Error = PassError;

    fn edits_arithmetic(&self) -> bool {
        false
    }

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        it: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        match it.operation {
            Operation::Intrinsic(Intrinsic::EMIT_VERTEX) => self.copy_out(new, it.attribute(STREAM))?,
            Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::STORE) => {
                let output = self.roots[new.old().operand(value, 0)]
                    .and_then(|variable| self.outputs.get(&variable.index()));
                if let Some((temporary, (_, steps))) =
                    output.and_then(|output| output.temporary.zip(path_of(new.body(), it.operand(0))))
                {
                    let mut operands = it.operands.to_vec();
                    operands[0] = follow(new.builder(), temporary, &steps).into();
                    return Ok(new.instruction(it.with_operands(&operands)).into());
                }
            }
            _ => {}
        }
        Ok(Edit::Keep)
    }

    fn terminator(&mut self, new: &mut Rebuilder<'_>, block: Block) -> Result<(), PassError> {
        if let (Some(exit), Terminator::Return) = (self.exit, new.old().terminator(block)) {
            new.break_from(exit);
        }
        Ok(())
    }
}
