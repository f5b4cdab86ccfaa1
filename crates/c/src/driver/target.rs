//! A machine, as a plain structure with callbacks.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use nacre::ir::{AddressSpace, AluOp, Operation, Target, TextureChanges, TextureForms, TypeKind};
use nacre::spirv::BuiltIn;

use super::machine::{self, NACRE_SPACES, NacreMatrixUnit, NacreSpace};
use super::{UserData, switches};
use crate::boundary::{self, Growing};
use crate::numbers::{NacreOp, Operations, SPACE};
use crate::reflection::types::{
    NACRE_TYPE_ACCELERATION_STRUCTURE, NACRE_TYPE_BUFFER, NACRE_TYPE_IMAGE, NACRE_TYPE_OTHER,
    NACRE_TYPE_SAMPLED_IMAGE, NACRE_TYPE_SAMPLER,
};
use crate::status::{NacreError, NacreStatus, Outcome, guard};

/// A load or a store that a target is asked about.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreAccess {
    /// sizeof(NacreAccess), as the library has it.
    pub size: usize,
    /// NACRE_SPACE_*. It is NACRE_SPACE_GLOBAL for anything that is reached by an address.
    pub space: u32,
    /// A power of two that divides the address.
    pub alignment: u32,
    /// The size of a lane: 8, 16, 32 or 64.
    pub bits: u32,
    /// How many consecutive lanes.
    pub lanes: u16,
    /// 1 for a store, 0 for a load.
    pub writes: u16,
}

/// What a machine can do. Set `size`, call nacre_target_init, and change what differs from the preset.
///
/// A callback may be NULL, which leaves the preset's answers. It must always give the same answer to the same
/// question. It may be called on any thread that uses the compiler or one of its shaders, on several at once.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreTarget {
    /// sizeof(NacreTarget).
    pub size: usize,
    /// The preset that decides all that is not said here.
    pub preset: *const c_char,
    /// NACRE_TARGET_*.
    pub flags: u32,
    /// NACRE_GRAPHICS_*.
    pub graphics_flags: u32,
    /// The NACRE_TEXTURE_FORM_* that the machine has.
    pub texture_forms: u32,
    /// The most trips of a loop that is unrolled without a hint.
    pub unroll_trips: u32,
    /// The most elements of a private array among which an index chooses by selects.
    pub select_elements: u32,
    /// The most invocations in a subgroup: a power of two up to 128.
    pub most_subgroup_size: u32,
    /// How many 32-bit words an invocation can keep in registers before fewer run at once.
    pub register_budget: u32,
    /// The exact size of a subgroup, or 0 if it is not known.
    pub subgroup_size: u32,
    /// The NACRE_TEXTURE_CHANGE_* that the machine wants.
    pub texture_changes: u32,
    /// 0.
    pub reserved: u32,
    /// How the machine reaches each NACRE_SPACE_*.
    pub spaces: [NacreSpace; NACRE_SPACES],
    /// The BuiltIns of SPIR-V's on which a subgroup agrees on this machine, such as ViewIndex. NULL leaves the preset's.
    pub uniform_built_ins: *const u32,
    /// How many there are.
    pub uniform_built_in_count: usize,
    /// The multiplications of cooperative matrices that the machine has. NULL leaves the preset's.
    pub matrix_units: *const NacreMatrixUnit,
    /// How many there are.
    pub matrix_unit_count: usize,
    /// What each callback is given. It must outlive the compiler and its shaders.
    pub user_data: *mut c_void,
    /// Whether the machine has an ALU operation where its unsized operands have so many bits.
    pub has_operation: Option<
        unsafe extern "C" fn(user_data: *mut c_void, operation: NacreOp, bits: u32, preset: bool) -> bool,
    >,
    /// On how many lanes it does one at once. With this, NACRE_TARGET_SCALAR does not count.
    pub lanes: Option<
        unsafe extern "C" fn(user_data: *mut c_void, operation: NacreOp, bits: u32, preset: u32) -> u32,
    >,
    /// What one lane of one costs. An addition of 32 bits costs 1.
    pub cost: Option<
        unsafe extern "C" fn(user_data: *mut c_void, operation: NacreOp, bits: u32, preset: u32) -> u32,
    >,
    /// Whether a load or a store is one instruction.
    pub has_access: Option<unsafe extern "C" fn(user_data: *mut c_void, access: *const NacreAccess) -> bool>,
    /// Whether it has a subgroup operation. It must have NACRE_OP_BALLOT and NACRE_OP_SHUFFLE.
    pub has_subgroup_operation:
        Option<unsafe extern "C" fn(user_data: *mut c_void, operation: NacreOp) -> bool>,
    /// Whether it supplies a BuiltIn of SPIR-V's that could be computed from others.
    pub has_system_value: Option<unsafe extern "C" fn(user_data: *mut c_void, built_in: u32) -> bool>,
    /// The bytes in a heap of the descriptor for a NACRE_TYPE_*.
    pub descriptor_size: Option<unsafe extern "C" fn(user_data: *mut c_void, kind: u32) -> u32>,
    /// Changes the size and the alignment, in bytes, of a scalar or a vector in NACRE_SPACE_WORKGROUP or NACRE_SPACE_PRIVATE.
    pub variable_layout: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            space: u32,
            bits: u32,
            lanes: u32,
            bytes: *mut u32,
            alignment: *mut u32,
        ),
    >,
}

// SAFETY: it has only numbers, raw pointers and optional functions.
unsafe impl Growing for NacreTarget {}

unsafe fn preset(name: *const c_char) -> Outcome<Target> {
    // SAFETY: the crate's contract.
    let name = unsafe { boundary::text(name, "preset") }?;
    let unknown =
        || NacreError::argument(format_args!("there is no preset {name:?}, only {:?}", Target::NAMES));
    Target::from_name(name).ok_or_else(unknown)
}

fn describe(name: *const c_char, mut target: Target) -> Outcome<NacreTarget> {
    let mut described = NacreTarget {
        preset: name,
        flags: switches::GENERAL.of(&mut target),
        graphics_flags: switches::GRAPHICS.of(&mut target),
        texture_changes: target.texture_changes.bits(),
        subgroup_size: target.subgroup_size.unwrap_or(0),
        texture_forms: target.texture_forms.bits().into(),
        unroll_trips: target.unroll_trips,
        select_elements: target.select_elements,
        most_subgroup_size: target.most_subgroup_size,
        register_budget: target.register_budget,
        ..NacreTarget::zeroed()
    };
    for &space in AddressSpace::ALL {
        described.spaces[SPACE.number(space.name())? as usize] = machine::describe_space(&target, space)?;
    }
    Ok(described)
}

/// Fills in a target, whose `size` is set, from a preset: "generic", "scalar", "minimal" or "gpu". The
/// target keeps the pointer to the name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nacre_target_init(
    target: *mut NacreTarget,
    preset: *const c_char,
    error: *mut *mut NacreError,
) -> NacreStatus {
    // SAFETY: the crate's contract.
    unsafe { guard(error, || boundary::fill(target, "target", || describe(preset, self::preset(preset)?))) }
}

pub(super) unsafe fn read(pointer: *const NacreTarget, operations: &Arc<Operations>) -> Outcome<Target> {
    // SAFETY: the crate's contract. What a caller's older header lacks is as the preset has it.
    let (mut target, given) = unsafe {
        let name = boundary::read(pointer, "target")?.preset;
        let target = preset(name)?;
        let given = boundary::read_over(pointer, "target", describe(name, target.clone())?)?;
        (target, given)
    };
    let wrong = |field: &str, value: u32| {
        NacreError::argument(format_args!("the target's `{field}` cannot be {value:#x}"))
    };
    boundary::reserved(given.reserved, "NacreTarget")?;
    switches::GENERAL.set(&mut target, given.flags, "flags")?;
    switches::GRAPHICS.set(&mut target, given.graphics_flags, "graphics_flags")?;
    let forms = given.texture_forms.try_into().ok().and_then(TextureForms::from_bits);
    target.texture_forms = forms.ok_or_else(|| wrong("texture_forms", given.texture_forms))?;
    if !given.most_subgroup_size.is_power_of_two() || given.most_subgroup_size > 128 {
        return Err(wrong("most_subgroup_size", given.most_subgroup_size));
    }
    target.most_subgroup_size = given.most_subgroup_size;
    target.unroll_trips = given.unroll_trips;
    target.select_elements = given.select_elements;
    target.register_budget = given.register_budget;
    for &space in AddressSpace::ALL {
        machine::set_space(&mut target, space, &given.spaces[SPACE.number(space.name())? as usize])?;
    }
    let changes = TextureChanges::from_bits(given.texture_changes);
    target.texture_changes = changes.ok_or_else(|| wrong("texture_changes", given.texture_changes))?;
    target.subgroup_size = match given.subgroup_size {
        0 => None,
        size if size.is_power_of_two() && size <= 128 => Some(size),
        size => return Err(wrong("subgroup_size", size)),
    };
    // SAFETY: the crate's contract.
    unsafe {
        if !given.uniform_built_ins.is_null() {
            let built_ins =
                boundary::array(given.uniform_built_ins, given.uniform_built_in_count, "uniform_built_ins")?;
            target.uniform_built_ins = built_ins.iter().copied().map(BuiltIn).collect();
        }
        if !given.matrix_units.is_null() {
            let units = boundary::read_all(given.matrix_units, given.matrix_unit_count, "matrix_units")?;
            target.matrix_units =
                units.iter().map(|unit| machine::matrix_unit(unit)).collect::<Outcome<_>>()?;
        }
        if let Some(ask) = given.variable_layout {
            machine::set_variable_layouts(&mut target, |space, bits, lanes, bytes, alignment| {
                ask(given.user_data, space, bits, lanes, bytes, alignment)
            })?;
        }
        connect(&mut target, &given, operations);
    }
    Ok(target)
}

/// Each unsafe block calls the driver's function as its type says, which the caller vouches for.
unsafe fn connect(target: &mut Target, given: &NacreTarget, operations: &Arc<Operations>) {
    let user = UserData(given.user_data);
    // An operation without a number is asked about as 0, which no driver knows.
    let number = |op: AluOp| operations.number(Operation::Alu(op)).unwrap_or(0);
    if let Some(ask) = given.has_operation {
        target.set_operations(|op, bits, had| unsafe { ask(user.pointer(), number(op), bits.into(), had) });
    }
    if let Some(ask) = given.lanes {
        let before = target.clone();
        target.set_lanes(|op, bits| {
            unsafe { ask(user.pointer(), number(op), bits.into(), before.lanes(op, bits).into()) }.min(16)
                as u8
        });
    }
    if let Some(ask) = given.cost {
        target.set_costs(|op, bits, had| unsafe { ask(user.pointer(), number(op), bits.into(), had) });
    }
    if let Some(ask) = given.has_access {
        target.set_accesses(move |access| {
            let access = NacreAccess {
                size: size_of::<NacreAccess>(),
                space: SPACE.number(access.space.name()).unwrap_or(0),
                alignment: access.alignment,
                bits: access.bits.into(),
                lanes: access.lanes.into(),
                writes: access.writes.into(),
            };
            unsafe { ask(user.pointer(), &access) }
        });
    }
    if let Some(ask) = given.has_subgroup_operation {
        let operations = Arc::clone(operations);
        target.set_subgroup_operations(move |intrinsic| {
            operations
                .number(Operation::Intrinsic(intrinsic))
                .is_ok_and(|number| unsafe { ask(user.pointer(), number) })
        });
    }
    if let Some(ask) = given.has_system_value {
        target.set_system_values(move |built_in| unsafe { ask(user.pointer(), built_in.0) });
    }
    if let Some(ask) = given.descriptor_size {
        target.set_descriptor_sizes(move |ty| {
            let kind = match ty {
                TypeKind::Image(_) => NACRE_TYPE_IMAGE,
                TypeKind::Sampler => NACRE_TYPE_SAMPLER,
                TypeKind::SampledImage(_) => NACRE_TYPE_SAMPLED_IMAGE,
                TypeKind::Buffer(_) => NACRE_TYPE_BUFFER,
                TypeKind::AccelerationStructure => NACRE_TYPE_ACCELERATION_STRUCTURE,
                _ => NACRE_TYPE_OTHER,
            };
            unsafe { ask(user.pointer(), kind) }
        });
    }
}
