//! Marks the loads from buffers and images that nothing in the shader can write.
//!
//! ```text
//! %x = load (element @source, %i)    =>    %x = load (element @source, %i) [access=read_only]
//! ```
//!
//! Such loads merge, move and may use a constant cache. `NonWritable` alone does not say this: another
//! variable may be bound to the same memory, and be written. So a load is marked if the shader writes
//! to no buffer, image or address at all, or only to others that cannot overlap its own.

use hashbrown::HashSet;
use nacre_ir::attribute::{ACCESS, Key, SOURCE_ACCESS};
use nacre_ir::spirv::{Decoration, Dim};
use nacre_ir::{
    Access, AddressSpace, Body, Effects, Globals, Instruction, Intrinsic, Linkage, Module, Operation,
    SideTable, Target, TextureKind, Value, ValueType, Variable,
};

use super::lowered::{BY_OFFSET, Lowered};
use crate::common::is_intrinsic_or_texture;

fn is_device_memory(ty: ValueType) -> bool {
    use AddressSpace::*;
    matches!(ty.pointer(), Some((Storage | Physical | Global | Generic | Image | AtomicCounter, _)))
}

/// For each pointer and handle, the bound variable that it comes from, if that is plain to see.
fn origins(globals: &Globals, body: &Body) -> SideTable<Value, Option<Variable>> {
    let mut origins = body.value_table(None);
    for (variable, pointer) in body.variables().filter(|it| globals[it.0].decorations.binding().is_some()) {
        origins[pointer] = Some(variable);
    }
    body.blocks().flat_map(|block| body.instructions(block)).for_each(|value| {
        let is_step = match body.operation(value) {
            Operation::Deref(_) | Operation::Intrinsic(Intrinsic::TEXEL_POINTER) => true,
            Operation::Intrinsic(Intrinsic::LOAD) => matches!(body.ty(value), ValueType::Opaque(_)),
            _ => false,
        };
        if is_step {
            origins[value] = origins[body.operand(value, 0)];
        }
    });
    origins
}

/// What one shader may write.
#[derive(Default)]
struct Writes {
    bindings: HashSet<(u32, u32)>,
    /// Whether it writes memory of unknown origin.
    anywhere: bool,
    /// Whether it writes a variable that is not `Restrict`, and one that is `Aliased`.
    unrestricted: bool,
    aliased: bool,
}

impl Writes {
    fn add(&mut self, globals: &Globals, origin: Option<Variable>) {
        let Some(marks) = origin.map(|variable| &globals[variable].decorations) else {
            return self.anywhere = true;
        };
        self.bindings.extend(marks.binding());
        self.unrestricted |= !marks.has(Decoration::Restrict);
        self.aliased |= marks.has(Decoration::Aliased);
    }

    fn add_body(&mut self, module: &Module, target: &Target, body: &Body) {
        let (globals, origins) = (module.globals(), origins(module.globals(), body));
        for value in
            body.values_with(|it| !it.floats() && !matches!(it, Operation::Alu(_) | Operation::Deref(_)))
        {
            let instruction = body.instruction(value);
            let effects = globals.effects(body, &instruction);
            let written = match instruction.operation {
                Operation::Texture(texture) => {
                    &instruction.operands[..usize::from(texture.kind() == TextureKind::Write)]
                }
                Operation::Call(callee) | Operation::Callback(_, callee) => {
                    self.anywhere |= module.functions()[callee].body.is_none();
                    continue;
                }
                _ if !effects.intersects(Effects::WRITES | Effects::REGROUPS) => continue,
                // Another shader runs, or something of the driver's.
                _ if effects.contains(Effects::REGROUPS) => return self.anywhere = true,
                Operation::Extension(_) => return self.anywhere = true,
                Operation::Intrinsic(
                    Intrinsic::LOAD | Intrinsic::ATOMIC_LOAD | Intrinsic::DECLARE_RESOURCE,
                ) => continue,
                Operation::Intrinsic(Intrinsic::STORE | Intrinsic::COPY | Intrinsic::COPY_BYTES) => {
                    &instruction.operands[..1]
                }
                Operation::Intrinsic(Intrinsic::ATOMIC_IMAGE | Intrinsic::COMPARE_EXCHANGE_IMAGE) => {
                    return self.anywhere = true;
                }
                _ if Lowered::of(target, body, &instruction).is_some_and(|it| it.row != BY_OFFSET) => {
                    return self.anywhere = true;
                }
                _ => instruction.operands,
            };
            let is_image = matches!(instruction.operation, Operation::Texture(_));
            for operand in written.iter().filter(|it| is_image || is_device_memory(body.ty(it.value))) {
                self.add(globals, origins[operand.value]);
            }
        }
    }

    fn spare(&self, globals: &Globals, target: &Target, origin: Option<Variable>) -> bool {
        let Some(marks) = origin.map(|variable| &globals[variable].decorations) else {
            return !self.anywhere && self.bindings.is_empty();
        };
        let is_apart = !self.unrestricted
            || marks.has(Decoration::Restrict)
            || target.separate_buffers && !self.aliased && !marks.has(Decoration::Aliased);
        !self.anywhere && is_apart && marks.binding().is_some_and(|binding| !self.bindings.contains(&binding))
    }
}

/// The operand that an instruction reads through, and the attribute that says how.
fn read_by(body: &Body, instruction: &Instruction<'_>) -> Option<(Value, Key<Access>)> {
    let (operand, key) = match instruction.operation {
        Operation::Texture(texture) if texture.kind() == TextureKind::Read => {
            return Some((instruction.operand(0), ACCESS));
        }
        Operation::Intrinsic(Intrinsic::LOAD | Intrinsic::MATRIX_LOAD) => (instruction.operand(0), ACCESS),
        Operation::Intrinsic(Intrinsic::COPY) => (instruction.operand(1), SOURCE_ACCESS),
        _ => return None,
    };
    // A generic pointer may lead into shared memory.
    let is_buffer =
        matches!(body.ty(operand).pointer(), Some((AddressSpace::Storage | AddressSpace::Physical, _)));
    is_buffer.then_some((operand, key))
}

pub(crate) fn run(module: &mut Module, target: &Target) -> bool {
    let reads = |body: &Body| {
        body.values_with(is_intrinsic_or_texture)
            .any(|value| read_by(body, &body.instruction(value)).is_some())
    };
    if !module.functions().bodies().any(reads) {
        return false;
    }
    // A function that is exported has callers of which nothing is known.
    let exported = module
        .functions()
        .iter()
        .filter(|(_, data)| data.linkage != Linkage::Internal)
        .map(|it| (it.0, true));
    let roots: Vec<_> =
        module.entry_points().iter().map(|entry| (entry.function, false)).chain(exported).collect();
    let mut verdicts = module.functions().table(SideTable::<Value, Option<bool>>::new());
    for (root, anywhere) in roots {
        let reached = module.functions().reached_from(root);
        let bodies = || reached.iter().filter_map(|&it| Some((it, module.functions()[it].body.as_ref()?)));
        let (globals, mut writes) = (module.globals(), Writes { anywhere, ..Writes::default() });
        bodies().for_each(|(_, body)| writes.add_body(module, target, body));
        for (function, body) in bodies() {
            let origins = origins(globals, body);
            for value in body.values_with(is_intrinsic_or_texture) {
                let instruction = body.instruction(value);
                let Some((operand, key)) = read_by(body, &instruction) else { continue };
                // These are meant to see what other shaders write meanwhile, and so is a read of an attachment.
                let is_shared = instruction
                    .attribute(key)
                    .intersects(Access::ORDERED | Access::NON_PRIVATE | Access::READ_ONLY)
                    || globals.image_of(body, &instruction).is_some_and(|it| is_attachment(it.dimension));
                let verdict = verdicts[function].entry(value);
                *verdict = Some(
                    *verdict != Some(false) && !is_shared && writes.spare(globals, target, origins[operand]),
                );
            }
        }
    }
    let mut changed = false;
    for (function, data) in module.functions_mut().iter_mut() {
        let Some(body) = &mut data.body else { continue };
        for (value, _) in verdicts[function].iter().filter(|it| *it.1 == Some(true)) {
            if let Some((_, key)) = read_by(body, &body.instruction(value)) {
                body.change_attribute(value, key, body.attribute(value, key) | Access::READ_ONLY);
                changed = true;
            }
        }
    }
    changed
}

fn is_attachment(dimension: Dim) -> bool {
    matches!(dimension, Dim::SubpassData | Dim::TileImageDataEXT)
}
