//! The parts of a target that have rules of their own. Each is checked here, since Rust's setters panic.

use std::collections::{HashMap, HashSet};

use nacre::ir::{AddressFormat, AddressSpace, MatrixUnit, Robustness, Scalar, Target, ValueType};

use crate::boundary::{self, Growing};
use crate::numbers::{ADDRESS, ROBUSTNESS, SCALAR, SPACE};
use crate::status::{NacreError, Outcome};

/// The length of an array that NACRE_SPACE_* indexes.
pub const NACRE_SPACES: usize = 48;

/// How a machine reaches one address space.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreSpace {
    /// The NACRE_ADDRESS_* that its pointers become.
    pub address_format: u32,
    /// NACRE_ROBUSTNESS_*. Only uniform buffers, storage buffers and images can be robust.
    pub robustness: u32,
    /// For buffers, the bytes to a multiple of which a size is rounded up for checking: a power of two up to 256.
    pub bounds_granularity: u32,
    /// For buffers, what divides the address at which any starts: a power of two up to 256.
    pub buffer_alignment: u32,
    /// The greatest constant that an access can add to its offset or address.
    pub most_displacement: u32,
    /// 0.
    pub reserved: u32,
}

pub(super) fn describe_space(target: &Target, space: AddressSpace) -> Outcome<NacreSpace> {
    Ok(NacreSpace {
        address_format: ADDRESS.number(target.address_format(space).name())?,
        robustness: ROBUSTNESS.number(target.robustness(space).name())?,
        bounds_granularity: target.bounds_granularity(space),
        buffer_alignment: target.buffer_alignment(space),
        most_displacement: target.most_displacement(space),
        reserved: 0,
    })
}

fn is_alignment(bytes: u32) -> bool {
    bytes.is_power_of_two() && bytes <= 256
}

pub(super) fn set_space(target: &mut Target, space: AddressSpace, given: &NacreSpace) -> Outcome {
    let wrong = |what: &str| Err(NacreError::argument(format_args!("{space} memory cannot have {what}")));
    boundary::reserved(given.reserved, "NacreSpace")?;
    let format = ADDRESS.find(given.address_format, "address_format", AddressFormat::from_name)?;
    if !format.suits(space) {
        return wrong(&format!("the address format {format}"));
    }
    target.set_address_format(space, format);
    target.set_most_displacement(space, given.most_displacement);
    let has_buffers = matches!(space, AddressSpace::Uniform | AddressSpace::Storage);
    match ROBUSTNESS.find(given.robustness, "robustness", Robustness::from_name)? {
        robustness if has_buffers || space == AddressSpace::Image => target.set_robustness(space, robustness),
        Robustness::Unchecked => {}
        _ => return wrong("robust accesses"),
    }
    if has_buffers {
        if !is_alignment(given.bounds_granularity) || !is_alignment(given.buffer_alignment) {
            return wrong("a granularity or an alignment that is no power of two up to 256");
        }
        target.set_bounds_granularity(space, given.bounds_granularity);
        target.set_buffer_alignment(space, given.buffer_alignment);
    }
    Ok(())
}

/// `ask` is given a space, bits and lanes, and may change the size and the alignment that they have so far.
pub(super) fn set_variable_layouts(
    target: &mut Target,
    ask: impl Fn(u32, u32, u32, &mut u32, &mut u32),
) -> Outcome {
    let mut layouts = HashMap::new();
    for space in [AddressSpace::Workgroup, AddressSpace::Private] {
        for (bits, lanes) in
            [8, 16, 32, 64].into_iter().flat_map(|bits: u8| (1..=16).map(move |lanes: u8| (bits, lanes)))
        {
            let lane = u32::from(bits / 8);
            let least = lane * u32::from(lanes);
            let (mut bytes, mut alignment) =
                target.variable_layout(space, bits, lanes).unwrap_or((least, lane));
            ask(SPACE.number(space.name())?, bits.into(), lanes.into(), &mut bytes, &mut alignment);
            if bytes < least || alignment < lane || !is_alignment(alignment) {
                let what = format_args!(
                    "{lanes} lanes of {bits} bits cannot have {bytes} bytes and the alignment {alignment}"
                );
                return Err(NacreError::argument(what));
            }
            layouts.insert((space, bits, lanes), (bytes, alignment));
        }
    }
    target.set_variable_layouts(|space, bits, lanes| layouts[&(space, bits, lanes)]);
    Ok(())
}

/// An element of a cooperative matrix.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NacreElement {
    /// Its row.
    pub row: u32,
    /// Its column.
    pub column: u32,
}

/// An instruction that multiplies a left matrix by a right one, and adds a third.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct NacreMatrixUnit {
    /// sizeof(NacreMatrixUnit).
    pub size: usize,
    /// The rows of the left matrix.
    pub rows: u32,
    /// The columns of the right one.
    pub columns: u32,
    /// The columns of the left one, and the rows of the right one.
    pub depth: u32,
    /// The size of subgroup that it works in.
    pub subgroup_size: u32,
    /// The NACRE_SCALAR_* of the left matrix, the right one, the addend and the result.
    pub scalars: [u32; 4],
    /// How many elements an invocation holds of the left, the right and the accumulating matrix.
    pub lanes: [u32; 3],
    /// 0.
    pub reserved: u32,
    /// For those three, what each invocation holds in lane 0, then what each holds in lane 1, and so on.
    pub elements: [*const NacreElement; 3],
}

// SAFETY: it has only numbers and raw pointers.
unsafe impl Growing for NacreMatrixUnit {}

pub(super) unsafe fn matrix_unit(given: &NacreMatrixUnit) -> Outcome<MatrixUnit> {
    let wrong = |how: &str| Err(NacreError::argument(format_args!("a matrix unit {how}")));
    boundary::reserved(given.reserved, "NacreMatrixUnit")?;
    let &NacreMatrixUnit { rows, columns, depth, subgroup_size, .. } = given;
    let lanes = given.lanes.map(|count| u8::try_from(count).unwrap_or(0));
    if !lanes.into_iter().all(ValueType::is_lane_count)
        || !subgroup_size.is_power_of_two()
        || subgroup_size > 128
    {
        return wrong("has a count of lanes or of invocations that cannot be");
    }
    let mut tables = Vec::new();
    for (which, (height, width)) in [(rows, depth), (depth, columns), (rows, columns)].into_iter().enumerate()
    {
        // SAFETY: the crate's contract.
        let table = unsafe {
            boundary::array(given.elements[which], (given.lanes[which] * subgroup_size) as usize, "elements")
        }?;
        let distinct = table.iter().collect::<HashSet<_>>().len() as u64;
        if table.iter().any(|each| each.row >= height || each.column >= width)
            || distinct != u64::from(height) * u64::from(width)
        {
            return wrong("must hold each element of its matrices, and no other");
        }
        tables.push(table);
    }
    let [left, right, addend, result] =
        given.scalars.map(|number| SCALAR.find(number, "scalars", Scalar::from_name));
    Ok(MatrixUnit::new(
        [rows, columns, depth],
        [left?, right?, addend?, result?],
        subgroup_size,
        lanes,
        |usage, invocation, lane| {
            let element = tables[usage.0 as usize][(lane * subgroup_size + invocation) as usize];
            (element.row, element.column)
        },
    ))
}
