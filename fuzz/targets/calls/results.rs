//! What the header promises of a call's results: an error that fits the status, and indices that are in range.

use std::ffi::{CStr, c_char};
use std::hint::black_box;
use std::ptr;

use nacre_c::blob::{NacreBlob, nacre_blob_data, nacre_blob_destroy, nacre_blob_size};
use nacre_c::driver::code::NacreCode;
use nacre_c::driver::instruction::NacreInstruction;
use nacre_c::numbers::NACRE_NONE;
use nacre_c::reflection::NacreReflection;
use nacre_c::reflection::variables::NacreVariable;
use nacre_c::status::*;
use nacre_fuzz::Random;

/// Makes a call, with or without a place for the error, and says whether it has worked.
pub fn call(random: &mut Random, function: impl FnOnce(*mut *mut NacreError) -> NacreStatus) -> bool {
    let mut error = ptr::null_mut();
    let has_place = !random.one_in(8);
    let status = function(if has_place { &raw mut error } else { ptr::null_mut() });
    let message = unsafe { CStr::from_ptr(nacre_error_message(error)) }.to_str().expect("a message is UTF-8");
    assert!((NACRE_OK..NACRE_ERROR_INTERNAL).contains(&status), "the status {status}: {message}");
    assert_eq!(!message.is_empty(), has_place && status != NACRE_OK, "the status {status}: {message}");
    unsafe { nacre_error_destroy(error) };
    status == NACRE_OK
}

pub fn elements<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    assert!(!first.is_null() && first.is_aligned(), "an array of {count} is at {first:?}");
    unsafe { std::slice::from_raw_parts(first, count) }
}

fn text(text: *const c_char) {
    assert!(!text.is_null(), "a string is null");
    unsafe { CStr::from_ptr(text) }.to_str().expect("a string is UTF-8");
}

fn optional_index(index: u32, count: usize) {
    assert!(index == NACRE_NONE || (index as usize) < count, "the index {index} of {count}");
}

fn indices(first: *const u32, length: u32, count: usize) {
    let indices = elements(first, length as usize);
    assert!(indices.iter().all(|&index| (index as usize) < count), "the indices {indices:?} of {count}");
}

/// The bytes of a blob, which is destroyed.
pub fn take(blob: *mut NacreBlob) -> Vec<u8> {
    unsafe {
        let bytes = elements(nacre_blob_data(blob).cast::<u8>(), nacre_blob_size(blob)).to_vec();
        nacre_blob_destroy(blob);
        bytes
    }
}

pub fn instruction(instruction: &NacreInstruction) {
    for operand in elements(instruction.operands, instruction.operand_count as usize) {
        assert!(usize::from(operand.lane_count) <= operand.lanes.len(), "{operand:?}");
    }
    black_box(elements(instruction.attributes, instruction.attribute_count as usize).last().copied());
    if !instruction.constant.is_null() {
        black_box(elements(instruction.constant, instruction.lanes as usize).last().copied());
    }
    if !instruction.file.is_null() {
        text(instruction.file);
    }
}

pub fn variable(variable: &NacreVariable) {
    text(variable.name);
    black_box(elements(variable.decorations, variable.decoration_count as usize).last().copied());
    if !variable.contents.is_null() {
        black_box(elements(variable.contents.cast::<u8>(), variable.byte_size as usize).last().copied());
    }
}

pub fn reflection(reflection: &NacreReflection) {
    for entry in elements(reflection.entry_points, reflection.entry_point_count) {
        text(entry.name);
        for mode in elements(entry.modes, entry.mode_count as usize) {
            black_box(elements(mode.operands, mode.operand_count as usize).last().copied());
        }
    }
    for each in elements(reflection.variables, reflection.variable_count) {
        variable(each);
        indices(&each.type_index, 1, reflection.type_count);
    }
    for each in elements(reflection.types, reflection.type_count) {
        optional_index(each.element, reflection.type_count);
    }
    elements(reflection.constants, reflection.constant_count).iter().for_each(|constant| text(constant.name));
    elements(reflection.extensions, reflection.extension_count).iter().for_each(|&name| text(name));
}

pub fn code(code: &NacreCode) {
    let (values, blocks) = (code.instruction_count, code.block_count);
    for each in elements(code.instructions, values) {
        instruction(each);
        optional_index(each.block, blocks);
        for operand in elements(each.operands, each.operand_count as usize) {
            indices(&operand.value, 1, values);
        }
    }
    for block in elements(code.blocks, blocks) {
        indices(block.predecessors, block.predecessor_count, blocks);
        indices(block.successors, block.successor_count, blocks);
        indices(block.live_in, block.live_in_count, values);
        indices(block.live_out, block.live_out_count, values);
        elements(block.cases, block.case_count as usize)
            .iter()
            .for_each(|case| indices(&case.block, 1, blocks));
        assert!((block.first_instruction + block.instruction_count) as usize <= values, "{block:?}");
        optional_index(block.operand, values);
        [block.default_block, block.merge, block.dominator]
            .into_iter()
            .for_each(|it| optional_index(it, blocks));
    }
    elements(code.strings, code.string_count).iter().for_each(|&string| text(string));
}
