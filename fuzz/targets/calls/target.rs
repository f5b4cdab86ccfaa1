//! A compiler for a made-up machine.

use std::ffi::{CStr, c_void};
use std::ptr;

use nacre_c::driver::compiler::{NacreCompiler, nacre_compiler_create};
use nacre_c::driver::intrinsics::{NacreIntrinsic, NacreShape};
use nacre_c::driver::machine::{NacreElement, NacreMatrixUnit};
use nacre_c::driver::target::{NacreAccess, NacreTarget, nacre_target_init};
use nacre_c::numbers::nacre_op_name;
use nacre_fuzz::Random;

use crate::arguments::{Arguments, zeroed};
use crate::results::call;

/// A callback must always give the same answer to the same question. Its `user_data` is just a seed.
fn answers(seed: *mut c_void, question: [u32; 2]) -> Random {
    Random(seed.addr() as u64 ^ u64::from(question[0]) << 40 ^ u64::from(question[1]) << 20)
}

extern "C" fn has_operation(seed: *mut c_void, operation: u32, bits: u32, preset: bool) -> bool {
    preset != answers(seed, [operation, bits]).one_in(4 << (seed.addr() % 6))
}

extern "C" fn lanes_or_cost(seed: *mut c_void, operation: u32, bits: u32, preset: u32) -> u32 {
    let mut random = answers(seed, [operation, bits]);
    if random.one_in(2) { random.edge() } else { preset }
}

unsafe extern "C" fn has_access(seed: *mut c_void, access: *const NacreAccess) -> bool {
    let NacreAccess { space, alignment, bits, lanes, writes, .. } = unsafe { *access };
    let shape = bits << 8 | u32::from(lanes) << 1 | u32::from(writes);
    let is_plain = bits == 32 && lanes == 1 && !seed.addr().is_multiple_of(8);
    is_plain || answers(seed, [space ^ alignment << 5, shape]).one_in(2)
}

extern "C" fn has_subgroup_operation(seed: *mut c_void, operation: u32) -> bool {
    let name = unsafe { CStr::from_ptr(nacre_op_name(operation)) };
    [c"ballot", c"shuffle"].contains(&name) || answers(seed, [operation, 0]).one_in(2)
}

extern "C" fn has_system_value(seed: *mut c_void, built_in: u32) -> bool {
    answers(seed, [built_in, 1]).one_in(2)
}

extern "C" fn descriptor_size(seed: *mut c_void, kind: u32) -> u32 {
    answers(seed, [kind, 2]).edge()
}

unsafe extern "C" fn variable_layout(
    seed: *mut c_void,
    space: u32,
    bits: u32,
    lanes: u32,
    bytes: *mut u32,
    alignment: *mut u32,
) {
    let mut random = answers(seed, [space, bits << 8 | lanes]);
    unsafe {
        *alignment <<= random.below(3);
        *bytes = if random.one_in(200) { random.edge() } else { *bytes + random.among([0, 0, 1, 4, 16]) };
    }
}

fn matrix_unit(arguments: &mut Arguments) -> NacreMatrixUnit {
    let subgroup_size = arguments.among([16, 32, 64]);
    let [rows, columns, depth] = [(); 3].map(|()| arguments.among([8, 16]));
    let shapes: [(u32, u32); 3] = [(rows, depth), (depth, columns), (rows, columns)];
    let elements = shapes.map(|(height, width)| {
        let element = |index| NacreElement { row: index / width, column: index % width };
        arguments.array((0..height * width).map(element).collect()).0
    });
    // NACRE_SCALAR_F16 and NACRE_SCALAR_F32.
    let [narrow, wide] = [arguments.usually([10]), arguments.usually([10, 11])];
    NacreMatrixUnit {
        size: arguments.size::<NacreMatrixUnit>(),
        rows: arguments.number(rows),
        columns: arguments.number(columns),
        depth: arguments.number(depth),
        subgroup_size,
        scalars: [narrow, narrow, wide, wide],
        lanes: shapes.map(|(height, width)| height * width / subgroup_size),
        reserved: 0,
        elements,
    }
}

fn change_spaces(target: &mut NacreTarget, arguments: &mut Arguments) {
    // NACRE_SPACE_UNIFORM, NACRE_SPACE_STORAGE and NACRE_SPACE_IMAGE.
    let [uniform, storage, image] = [5, 6, 14];
    for space in [uniform, storage, image] {
        target.spaces[space].robustness = arguments.within(1, 3);
    }
    for space in [uniform, storage] {
        let space = &mut target.spaces[space];
        space.bounds_granularity = arguments.usually([1, 4, 16, 256]);
        space.buffer_alignment = arguments.usually([1, 4, 16, 256]);
        if arguments.one_in(3) {
            space.address_format = arguments.usually([1, 3, 4, 5]);
        }
    }
    for space in &mut target.spaces {
        if arguments.one_in(4) {
            space.most_displacement = arguments.edge();
        }
        if arguments.one_in(100) {
            space.address_format = arguments.within(1, 5);
        }
    }
}

fn change(target: &mut NacreTarget, arguments: &mut Arguments) {
    target.flags ^= arguments.flags((1 << 25) - 1) & arguments.word();
    target.graphics_flags ^= arguments.flags((1 << 9) - 1);
    target.texture_forms ^= arguments.flags((1 << 4) - 1);
    target.texture_changes ^= arguments.flags((1 << 12) - 1);
    for number in [&mut target.unroll_trips, &mut target.select_elements, &mut target.register_budget] {
        if arguments.one_in(4) {
            *number = arguments.edge();
        }
    }
    if arguments.one_in(2) {
        target.most_subgroup_size = arguments.usually([1, 4, 32, 64, 128]);
        target.subgroup_size = arguments.usually([0, 0, 1, 4, 32, 64, 128]);
    }
    if arguments.one_in(2) {
        change_spaces(target, arguments);
    }
    if arguments.one_in(4) {
        (target.uniform_built_ins, target.uniform_built_in_count) = arguments.list(4, |it| it.within(0, 43));
    }
    if arguments.one_in(4) {
        (target.matrix_units, target.matrix_unit_count) = arguments.list(2, matrix_unit);
    }
    target.user_data = ptr::without_provenance_mut(arguments.word() as usize);
    target.has_operation = arguments.one_in(4).then_some(has_operation);
    target.lanes = arguments.one_in(4).then_some(lanes_or_cost);
    target.cost = arguments.one_in(4).then_some(lanes_or_cost);
    target.has_access = arguments.one_in(4).then_some(has_access);
    target.has_subgroup_operation = arguments.one_in(4).then_some(has_subgroup_operation);
    target.has_system_value = arguments.one_in(4).then_some(has_system_value);
    target.descriptor_size = arguments.one_in(4).then_some(descriptor_size);
    target.variable_layout = arguments.one_in(4).then_some(variable_layout);
}

fn intrinsic(arguments: &mut Arguments) -> NacreIntrinsic {
    let is_arithmetic = arguments.one_in(2);
    let shape = |arguments: &mut Arguments| NacreShape {
        // The classes of numbers, or any NACRE_CLASS_*.
        kind: if is_arithmetic { arguments.within(3, 6) } else { arguments.within(1, 10) },
        bits: arguments.usually([0, 0, 0, 32, 32, 1, 64]) as u16,
        lanes: arguments.usually([0, 0, 0, 1, 2, 4]) as u16,
    };
    let operands = (0..usize::from(is_arithmetic) + arguments.below(3)).map(|_| shape(arguments)).collect();
    let (operands, operand_count) = arguments.array(operands);
    let names = ["first", "second"][..if is_arithmetic { 0 } else { arguments.below(3) }].iter();
    let names = names.map(|name| arguments.text(name)).collect();
    let (attributes, attribute_count) = arguments.array(names);
    let name = format!("driver.own{}", arguments.below(100));
    NacreIntrinsic {
        size: arguments.size::<NacreIntrinsic>(),
        name: arguments.text(&name),
        operands,
        operand_count,
        attributes,
        attribute_count,
        result: shape(arguments),
        flags: arguments.number(is_arithmetic.into()),
        effects: arguments.flags(0xff),
        divergence: arguments.within(0, 3),
        reserved: 0,
    }
}

/// Null if it is refused.
pub fn compiler(arguments: &mut Arguments) -> *mut NacreCompiler {
    let mut target = NacreTarget { size: arguments.size::<NacreTarget>(), ..zeroed() };
    let preset = arguments.among(["generic", "scalar", "minimal", "minimal", "gpu", "gpu", "gpu"]);
    let (preset, place) = (arguments.text(preset), arguments.or_null(&raw mut target));
    call(arguments, |error| unsafe { nacre_target_init(place, preset, error) });
    if !arguments.one_in(4) {
        change(&mut target, arguments);
    }
    let (intrinsics, count) = arguments.list(3, intrinsic);
    let mut compiler = ptr::null_mut();
    let (target, place) = (arguments.pointer(target), arguments.or_null(&raw mut compiler));
    call(arguments, |error| unsafe { nacre_compiler_create(target, intrinsics, count, place, error) });
    compiler
}
