//! What a shader declares, as flat arrays.

pub mod types;
pub mod variables;

use std::ffi::c_char;

use nacre::Input;
use nacre::frontend::{Frontend, SpecializationConstant};
use nacre::ir::analysis::ShaderInfo;
use nacre::ir::{EntryPoint, Module};

use self::types::NacreType;
use self::variables::{NacreVariable, Usage};
use crate::boundary::{self, Growing};
use crate::numbers::{SCALAR, STAGE};
use crate::source::{NacreSource, Source};
use crate::status::{NacreError, NacreStatus, Outcome, guard};
use crate::storage::NacreStorage;

/// A specialization constant.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreConstant {
    /// Its name, which may be empty.
    pub name: *const c_char,
    /// Its SpecId.
    pub id: u32,
    /// Its NACRE_SCALAR_*.
    pub scalar: u32,
    /// The bits of its default.
    pub default_bits: u64,
}

/// An execution mode.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreMode {
    /// Its operands.
    pub operands: *const u32,
    /// How many there are.
    pub operand_count: u32,
    /// SPIR-V's number for it.
    pub mode: u32,
}

/// The code may write memory that others can see.
pub const NACRE_DOES_WRITE_MEMORY: u32 = 1 << 0;
/// It has a control barrier.
pub const NACRE_DOES_BARRIERS: u32 = 1 << 1;
/// It takes derivatives.
pub const NACRE_DOES_DERIVATIVES: u32 = 1 << 2;
/// It has subgroup operations.
pub const NACRE_DOES_SUBGROUP_OPERATIONS: u32 = 1 << 3;
/// It may discard the fragment.
pub const NACRE_DOES_DISCARD: u32 = 1 << 4;
/// It may demote the invocation to a helper.
pub const NACRE_DOES_DEMOTE: u32 = 1 << 5;
/// It writes the fragment's depth.
pub const NACRE_DOES_WRITE_DEPTH: u32 = 1 << 6;
/// It writes the stencil reference.
pub const NACRE_DOES_WRITE_STENCIL: u32 = 1 << 7;
/// It writes the sample mask.
pub const NACRE_DOES_WRITE_SAMPLE_MASK: u32 = 1 << 8;
/// It runs for each sample.
pub const NACRE_DOES_RUN_PER_SAMPLE: u32 = 1 << 9;
/// It reads attachments.
pub const NACRE_DOES_READ_ATTACHMENTS: u32 = 1 << 10;

/// An entry point, and what its code does.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreEntryPoint {
    /// Its name.
    pub name: *const c_char,
    /// Its NACRE_STAGE_*.
    pub stage: u32,
    /// NACRE_DOES_*.
    pub flags: u32,
    /// The size of its workgroup, or zeroes.
    pub workgroup_size: [u32; 3],
    /// How many execution modes it has.
    pub mode_count: u32,
    /// Those modes.
    pub modes: *const NacreMode,
    /// The bytes of workgroup memory that it uses.
    pub shared_size: u64,
    /// The bytes of private memory that it uses.
    pub scratch_size: u64,
    /// The bytes of push constants that it uses.
    pub push_constant_size: u64,
}

/// What a module or a shader declares. Set `size`; a call fills in the rest.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreReflection {
    /// sizeof(NacreReflection).
    pub size: usize,
    /// Give this to nacre_storage_destroy when you are done.
    pub storage: *mut NacreStorage,
    /// The entry points.
    pub entry_points: *const NacreEntryPoint,
    /// How many there are.
    pub entry_point_count: usize,
    /// The resources, inputs, outputs and other variables.
    pub variables: *const NacreVariable,
    /// How many there are.
    pub variable_count: usize,
    /// The types that everything else gives indices of.
    pub types: *const NacreType,
    /// How many there are.
    pub type_count: usize,
    /// The specialization constants of SPIR-V. Only nacre_reflect lists them.
    pub constants: *const NacreConstant,
    /// How many there are.
    pub constant_count: usize,
    /// SPIR-V's numbers for the capabilities that are declared.
    pub capabilities: *const u32,
    /// How many there are.
    pub capability_count: usize,
    /// The names of the extensions that are declared.
    pub extensions: *const *const c_char,
    /// How many there are.
    pub extension_count: usize,
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growing for NacreReflection {}

/// The bits whose conditions hold.
pub(crate) fn bits<const N: usize>(rows: [(u32, bool); N]) -> u32 {
    rows.into_iter().filter(|row| row.1).fold(0, |all, row| all | row.0)
}

fn entry_point(storage: &NacreStorage, entry: &EntryPoint, info: &ShaderInfo) -> Outcome<NacreEntryPoint> {
    let mode = |(mode, operands): (nacre::spirv::ExecutionMode, &[u32])| NacreMode {
        operands: storage.array(operands).0,
        operand_count: operands.len() as u32,
        mode: mode.0,
    };
    let (modes, mode_count) = storage.array(&entry.modes.iter().map(mode).collect::<Vec<_>>());
    let any = bits([
        (NACRE_DOES_WRITE_MEMORY, info.writes_memory),
        (NACRE_DOES_BARRIERS, info.has_control_barrier),
        (NACRE_DOES_DERIVATIVES, info.has_derivatives),
        (NACRE_DOES_SUBGROUP_OPERATIONS, info.has_subgroup_operations),
    ]);
    let fragment = info.fragment.as_ref().map_or(0, |fragment| {
        bits([
            (NACRE_DOES_DISCARD, fragment.discards),
            (NACRE_DOES_DEMOTE, fragment.demotes),
            (NACRE_DOES_WRITE_DEPTH, fragment.writes_depth),
            (NACRE_DOES_WRITE_STENCIL, fragment.writes_stencil),
            (NACRE_DOES_WRITE_SAMPLE_MASK, fragment.writes_sample_mask),
            (NACRE_DOES_RUN_PER_SAMPLE, fragment.per_sample),
            (NACRE_DOES_READ_ATTACHMENTS, fragment.reads_attachments),
        ])
    });
    Ok(NacreEntryPoint {
        name: storage.text(&entry.name),
        stage: STAGE.number(entry.stage.name())?,
        flags: any | fragment,
        workgroup_size: info.workgroup_size.unwrap_or_default(),
        mode_count: mode_count as u32,
        modes,
        shared_size: info.shared_size,
        scratch_size: info.scratch_size,
        push_constant_size: info.push_constant_size,
    })
}

pub(crate) fn reflect(module: &Module, constants: &[SpecializationConstant]) -> Outcome<NacreReflection> {
    let (storage, header) = (NacreStorage::default(), module.header());
    let mut reflection = NacreReflection::zeroed();
    let mut usage = Usage::new(module);
    let mut entries = Vec::new();
    for entry in module.entry_points() {
        let info = module.shader_info(entry);
        usage.add(&info);
        entries.push(entry_point(&storage, entry, &info)?);
    }
    (reflection.entry_points, reflection.entry_point_count) = storage.array(&entries);
    (reflection.variables, reflection.variable_count) =
        storage.array(&usage.variables(&storage, module.globals())?);
    (reflection.types, reflection.type_count) = storage.array(&types::all(&storage, module.globals())?);
    let constant = |constant: &SpecializationConstant| {
        Ok(NacreConstant {
            name: storage.text(constant.name().unwrap_or_default()),
            id: constant.id(),
            scalar: SCALAR.number(constant.scalar().name())?,
            default_bits: constant.default_bits(),
        })
    };
    let constants = constants.iter().map(constant).collect::<Outcome<Vec<_>>>()?;
    (reflection.constants, reflection.constant_count) = storage.array(&constants);
    let capabilities: Vec<_> = header.capabilities.iter().map(|capability| capability.0).collect();
    (reflection.capabilities, reflection.capability_count) = storage.array(&capabilities);
    let extensions: Vec<_> = header.extensions.iter().map(|name| storage.text(name)).collect();
    (reflection.extensions, reflection.extension_count) = storage.array(&extensions);
    reflection.storage = storage.into_handle();
    Ok(reflection)
}

/// Describes the whole module, or just one entry point if the source names one or its stage. Sizes are those
/// for the given specialization values, and the other constants' defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_reflect(
    source: *const NacreSource,
    reflection: *mut NacreReflection,
    error: *mut *mut NacreError,
) -> NacreStatus {
    let describe = || {
        // SAFETY: the crate's contract.
        let mut source = unsafe { Source::new(&boundary::read(source, "source")?, Default::default()) }?;
        source.options.frontend.keep_specialization = false;
        let module = source.module()?;
        match &source.input {
            Input::Spirv(words) => {
                reflect(&module, Frontend::new(words, &source.options.frontend)?.specialization_constants())
            }
            _ => reflect(&module, &[]),
        }
    };
    // SAFETY: likewise.
    unsafe { guard(error, || boundary::fill(reflection, "reflection", describe)) }
}
