//! Entry points: their interfaces and execution modes.

use arrayvec::ArrayVec;
use nacre_ir::{EntryPoint, ExecutionModes, Module, Stage, SymbolicSize};
use nacre_spirv::{Category, ExecutionMode, Op, StorageClass};
use smallvec::SmallVec;

use super::{Importer, Tables};
use crate::EntryPointInfo;
use crate::error::Result;
use crate::function::Environment;
use crate::index::{Index, Kind, KnownId, Note};
use crate::ty::{Sort, Ty};

impl Tables {
    /// Adds an entry point to `module`, with a function that has no body yet.
    pub(crate) fn declare_entry_point(
        &mut self,
        index: &Index<'_>,
        module: &mut Module,
        info: &EntryPointInfo,
    ) -> Result<Environment> {
        declare(index, self, module, info).map_err(|error| error.at(index.words, info.offset as usize))
    }
}

fn declare(
    index: &Index<'_>,
    tables: &mut Tables,
    module: &mut Module,
    info: &EntryPointInfo,
) -> Result<Environment> {
    let words = index.words_at(info.offset);
    let (id, ids) = (words[2], &words[info.interface..]);
    let (globals, functions) = module.parts_mut();
    let mut importer = Importer { index, tables, globals };
    let mut interface = Vec::with_capacity(ids.len());
    for &variable in ids {
        index.expect(variable, Kind::Variable)?;
        if index.words_of(variable)[3] != StorageClass::Private.0 {
            interface.push(importer.variable(variable)?);
        }
    }
    // Before SPIR-V 1.4 a variable may be listed twice.
    interface.sort_unstable();
    interface.dedup();
    let function = importer.signature(index.function(id)?, true)?;
    ensure!(index.result_of(id)?.sort == Sort::Void, "an entry point cannot return a value");
    ensure!(
        function.parameters.is_empty() || info.stage() == Stage::Kernel,
        "only a kernel can have parameters"
    );
    let mut entry = EntryPoint::new(info.name(), info.stage(), functions.add(function));
    let mut environment = Environment::of_stage(index, info.stage());
    entry.interface = interface;
    let notes: SmallVec<[&Note; 8]> = index.notes(id).collect();
    importer.tables.spend(index, notes.len() as u64)?;
    for note in notes.into_iter().rev().filter(|note| note.decoration == Note::OTHER) {
        let words = index.note_words(note);
        if matches!(Op(words[0] as u16), Op::ExecutionMode | Op::ExecutionModeId) {
            let (mode, operands) = (ExecutionMode(words[2]), &words[3..]);
            if mode == ExecutionMode::LocalSizeId
                && operands.iter().any(|&id| index.symbolic_integer(id).is_some())
            {
                let sizes = operands.iter().map(|&id| index.constant(id)).collect::<Result<Vec<_>>>()?;
                entry.symbolic_size = Some(symbolic_size(&mut importer, &sizes, false)?);
            } else {
                add_mode(index, mode, operands, &mut entry.modes, &mut environment)?;
            }
        }
    }
    if let (Some(size), Stage::Compute | Stage::Task | Stage::Mesh | Stage::Kernel) =
        (index.workgroup_size, info.stage())
    {
        let (size, ty) = index.constant(size)?;
        entry.modes.remove(ExecutionMode::LocalSize);
        entry.symbolic_size = if index.is_symbolic(size) {
            let sizes = [0, 1, 2].map(|lane| (index.known_part(size, lane), ty));
            Some(symbolic_size(&mut importer, &sizes, true)?)
        } else {
            let lanes = index.known_lanes(size, 3)?;
            entry.modes.add(ExecutionMode::LocalSize, &[lanes[0] as u32, lanes[1] as u32, lanes[2] as u32]);
            None
        };
    }
    ensure!(entry.symbolic_size.is_none() || entry.workgroup_size().is_none(), "it has two workgroup sizes");
    module.entry_points_mut().push(entry);
    Ok(environment)
}

fn symbolic_size(
    importer: &mut Importer<'_>,
    sizes: &[(KnownId, Ty)],
    is_built_in: bool,
) -> Result<SymbolicSize> {
    if sizes.iter().any(|(_, ty)| ty.sort != Sort::Integer || ty.bits != 32) {
        return Err(unsupported!("keeping a workgroup size that is not of 32-bit integers"));
    }
    let mut size = |dimension: usize| importer.scalar(sizes[dimension].0);
    Ok(SymbolicSize::new([size(0)?, size(1)?, size(2)?], is_built_in))
}

fn add_mode(
    index: &Index<'_>,
    mode: ExecutionMode,
    operands: &[u32],
    modes: &mut ExecutionModes,
    environment: &mut Environment,
) -> Result<()> {
    let takes_ids = || {
        mode.info()
            .is_some_and(|info| info.parameters().iter().any(|each| each.kind().category() == Category::Id))
    };
    let literal_form = match mode {
        ExecutionMode::FPFastMathDefault => {
            let ty = index.ty(operands[0])?;
            ensure!(ty.is_any_float(), "FPFastMathDefault needs a float type, not {ty}");
            let mask = index.word_constant(operands[1])?;
            environment.set_fast_math(ty, mask);
            if ty.sort == Sort::Float {
                modes.add(mode, &[ty.bits.into(), mask]);
            }
            return Ok(());
        }
        ExecutionMode::LocalSizeId => ExecutionMode::LocalSize,
        ExecutionMode::LocalSizeHintId => ExecutionMode::LocalSizeHint,
        ExecutionMode::SubgroupsPerWorkgroupId => ExecutionMode::SubgroupsPerWorkgroup,
        _ if takes_ids() => return Err(unsupported!("the execution mode {mode}")),
        _ => {
            environment.apply(index, mode, operands);
            modes.add(mode, operands);
            return Ok(());
        }
    };
    let literals =
        operands.iter().map(|&id| index.word_constant(id)).collect::<Result<ArrayVec<u32, 3>>>()?;
    modes.add(literal_form, &literals);
    Ok(())
}
