//! Counts the instructions of a module, in the classes that NIR has.

use std::collections::BTreeMap;

use nacre::ir::{AluOp, Body, ConstructKind, Intrinsic, Module, Operation, Value};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    alu: usize,
    moves: usize,
    textures: usize,
    intrinsics: usize,
    derefs: usize,
    phis: usize,
    constants: usize,
    blocks: usize,
    loops: usize,
}

/// The instructions in blocks, and the floating ones that something uses.
fn live(body: &Body) -> impl Iterator<Item = Value> {
    let mut uses = body.value_table(0);
    body.values().for_each(|value| uses[value] = body.use_count(value));
    body.values()
        .filter(|&value| is_declaration(body, value))
        .for_each(|value| uses[body.operand(value, 0)] -= 1);
    body.values()
        .filter(move |&value| body.block(value).is_some() && !is_declaration(body, value) || uses[value] > 0)
}

/// A declaration is no code, and so is not counted.
fn is_declaration(body: &Body, value: Value) -> bool {
    body.operation(value) == Operation::Intrinsic(Intrinsic::DECLARE_RESOURCE)
}

/// The number of instructions in blocks.
pub(crate) fn size(module: &Module) -> usize {
    module
        .functions()
        .bodies()
        .map(|body| body.values().filter(|&value| body.block(value).is_some()).count())
        .sum()
}

/// The most 32-bit words that any function keeps at once.
pub(crate) fn live_words(module: &Module) -> usize {
    let peaks = module.functions().bodies().map(|body| body.pressure(module.globals()).peak());
    peaks.max().unwrap_or(0) as usize
}

impl Counts {
    pub(crate) const COLUMNS: [&str; 9] =
        ["alu", "moves", "tex", "intrinsic", "deref", "phi", "const", "blocks", "loops"];

    pub(crate) fn of(module: &Module) -> Self {
        let mut counts = Self::default();
        let registry = module.globals().registry();
        for body in module.functions().bodies() {
            counts.blocks += body.blocks().len();
            counts.loops += body.constructs().filter(|&each| body.kind(each) == ConstructKind::Loop).count();
            for value in live(body) {
                *match body.operation(value) {
                    Operation::Alu(op) if op.is_vec() || matches!(op, AluOp::Imov | AluOp::Fmov) => {
                        &mut counts.moves
                    }
                    Operation::Alu(_) => &mut counts.alu,
                    Operation::Extension(extension) if registry[extension].is_alu() => &mut counts.alu,
                    Operation::Texture(_) if !is_image_access(module, body, value) => &mut counts.textures,
                    Operation::Deref(_) | Operation::Variable(_) => &mut counts.derefs,
                    Operation::Phi => &mut counts.phis,
                    Operation::Constant => &mut counts.constants,
                    Operation::Undef | Operation::Call(_) => continue,
                    _ => &mut counts.intrinsics,
                } += 1;
            }
        }
        counts
    }

    /// The number for each of [`Self::COLUMNS`].
    pub(crate) fn cells(self) -> [usize; 9] {
        let Self { alu, moves, textures, intrinsics, derefs, phis, constants, blocks, loops } = self;
        [alu, moves, textures, intrinsics, derefs, phis, constants, blocks, loops]
    }
}

/// Whether a texture instruction works on a storage image, which makes it an intrinsic in NIR.
fn is_image_access(module: &Module, body: &Body, value: Value) -> bool {
    module.globals().image_of(body, &body.instruction(value)).is_some_and(|image| image.sampled != Some(true))
}

/// How often each ALU operation occurs, by name, bit size and lanes.
pub(crate) type Census = BTreeMap<(&'static str, u8, u8), usize>;

/// Adds a module's ALU instructions. The size is that of the unsized operands, or else the result's.
pub(crate) fn add_to_census(census: &mut Census, module: &Module) {
    for body in module.functions().bodies() {
        for value in live(body) {
            let Operation::Alu(op) = body.operation(value) else { continue };
            let unsized_input = op.info().inputs().iter().position(|input| input.bits() == 0);
            let sized = unsized_input.map_or(value, |index| body.operand(value, index));
            *census.entry((op.name(), body.ty(sized).bits(), body.ty(value).lanes())).or_default() += 1;
        }
    }
}
