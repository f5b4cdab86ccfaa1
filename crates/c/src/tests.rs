//! What needs no C compiler. `examples/c/run` tests the rest, from C.
//!
//! Each unsafe block passes what the test has just made.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use crate::blob::{nacre_blob_data, nacre_blob_destroy, nacre_blob_size};
use crate::boundary::Growing;
use crate::engine::{NACRE_OPTIMIZE_DROP_UNUSED, NACRE_OPTIMIZE_SIZE, nacre_optimize};
use crate::numbers::{OP, SPACE, nacre_op_name};
use crate::source::{NacreSource, NacreSpecialization, NacreSpecializationEntry};
use crate::status::{NACRE_ERROR_INTERNAL, NACRE_OK, guard, nacre_error_destroy, nacre_error_message};

#[test]
fn a_panic_stops_at_the_boundary() {
    let mut error = null_mut();
    unsafe {
        assert_eq!(guard(&mut error, || panic!("planted\0")), NACRE_ERROR_INTERNAL);
        assert_eq!(CStr::from_ptr(nacre_error_message(error)), c"Nacre panicked: planted\\0");
        nacre_error_destroy(error);
    }
}

#[test]
fn the_library_and_the_header_agree_on_numbers() {
    let mut count = 0;
    for line in include_str!("../include/nacre.h").lines() {
        let Some((name, number)) = line.strip_prefix("#define NACRE_").and_then(|rest| rest.split_once(' '))
        else {
            continue;
        };
        let name = name.to_lowercase();
        if let Some(name) = name.strip_prefix("op_").filter(|name| *name != "driver") {
            let number = number.parse().unwrap();
            assert_eq!(OP.number(name).unwrap(), number);
            assert_eq!(unsafe { CStr::from_ptr(nacre_op_name(number)) }.to_str(), Ok(name));
            count += 1;
        } else if let Some(name) = name.strip_prefix("space_") {
            assert_eq!(SPACE.number(name).unwrap().to_string(), number);
            assert!(number.parse::<usize>().unwrap() < crate::driver::machine::NACRE_SPACES);
        }
    }
    assert!(count > 500);
}

fn optimize(source: &NacreSource, flags: u32) -> Vec<u32> {
    let mut blob = null_mut();
    unsafe {
        assert_eq!(nacre_optimize(source, flags, &mut blob, null_mut()), NACRE_OK);
        let words =
            std::slice::from_raw_parts(nacre_blob_data(blob).cast(), nacre_blob_size(blob) / 4).to_vec();
        nacre_blob_destroy(blob);
        words
    }
}

#[test]
fn a_module_is_specialized_and_optimized_in_one_call() {
    let code = include_bytes!("../../../examples/shaders/power.spvasm");
    let (entry, exponent) = (NacreSpecializationEntry { id: 0, offset: 0, size: 4 }, 4u32);
    let values = NacreSpecialization {
        entry_count: 1,
        entries: &entry,
        data_size: 4,
        data: (&raw const exponent).cast(),
    };
    let source = NacreSource {
        size: size_of::<NacreSource>(),
        code: code.as_ptr().cast(),
        code_size: code.len(),
        entry_point: null(),
        stage: 0,
        flags: 0,
        specialization: &values,
    };
    let text = nacre::spirv::disassemble(&optimize(&source, 0)).unwrap();
    assert!(text.contains("OpIMul") && !text.contains("OpLoopMerge") && !text.contains("SpecId"), "{text}");
}

#[test]
fn the_result_is_that_of_the_rust_call() {
    let code = include_bytes!("../../../examples/shaders/tint.spvasm");
    let source = NacreSource {
        size: size_of::<NacreSource>(),
        code: code.as_ptr().cast(),
        code_size: code.len(),
        ..Growing::zeroed()
    };
    for (flags, level) in [(0, "-O"), (NACRE_OPTIMIZE_SIZE, "-Os")] {
        let options = nacre::OptimizeOptions::from_flags([level]).unwrap();
        let expected = nacre::optimize(&nacre::spirv::decode(code).unwrap(), &options).unwrap();
        assert_eq!(optimize(&source, flags | NACRE_OPTIMIZE_DROP_UNUSED), expected, "{level}");
    }
}
