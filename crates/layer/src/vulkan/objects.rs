//! Makes shader objects from copies of the application's descriptions, with other code.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk;

use super::device::{Device, dispatch};
use super::pipelines::take_back;
use super::{OPTIMIZER, array, stage};
use crate::log::Times;
use crate::shader::{Seen, Verdict};

type Description<'a> = vk::ShaderCreateInfoEXT<'a>;

/// The objects of one call that ask to be linked must be bound together, with no stage between them.
/// Any other may meet any neighbour.
unsafe fn plan(device: &Device, descriptions: &[Description<'_>]) -> (Vec<Seen>, Vec<Verdict>) {
    // SAFETY: the module's contract.
    let seen: Vec<Seen> = descriptions.iter().map(|each| unsafe { stage::of_object(each) }).collect();
    let is_linked = |index: &usize| descriptions[*index].flags.contains(vk::ShaderCreateFlagsEXT::LINK_STAGE);
    let (linked, alone): (Vec<_>, Vec<_>) = (0..descriptions.len()).partition(is_linked);
    // SAFETY: likewise.
    let is_mapped = linked.iter().any(|&index| unsafe { stage::maps_bindings(descriptions[index].p_next) });
    let mut verdicts = vec![Err(String::new()); descriptions.len()];
    for (indices, adjoining) in [(linked, !is_mapped), (alone, false)] {
        let stages: Vec<Seen> = indices.iter().map(|&index| seen[index].clone()).collect();
        for (index, verdict) in indices.into_iter().zip(OPTIMIZER.judge(&stages, adjoining, &device.features))
        {
            verdicts[index] = verdict;
        }
    }
    (seen, verdicts)
}

fn swapped<'a>(description: Description<'a>, verdict: &Verdict) -> Description<'a> {
    let Ok(swap) = verdict else { return description };
    Description { p_code: swap.words.as_ptr().cast(), code_size: size_of_val(&*swap.words), ..description }
}

pub(super) unsafe extern "system" fn create_shaders(
    handle: vk::Device,
    count: u32,
    first: *const Description<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    shaders: *mut vk::ShaderEXT,
) -> vk::Result {
    // SAFETY: the module's contract. `shaders` has room for `count` handles, and the verdicts outlive the copies.
    unsafe {
        dispatch(
            handle,
            |next| next.create_shaders,
            |device, next| {
                let times = Times::start();
                let next = |given| times.in_driver(|| next(handle, count, given, allocator, shaders));
                let descriptions = array(first, count as usize);
                let Ok((seen, mut verdicts)) = catch_unwind(AssertUnwindSafe(|| plan(device, descriptions)))
                else {
                    return next(first);
                };
                let mut outcome = None;
                if verdicts.iter().any(Result::is_ok) {
                    let copies: Vec<_> =
                        descriptions.iter().zip(&verdicts).map(|(&old, new)| swapped(old, new)).collect();
                    shaders.write_bytes(0, descriptions.len());
                    let result = next(copies.as_ptr());
                    if result.as_raw() >= 0 {
                        outcome = Some(result);
                    } else {
                        for &shader in array(shaders, descriptions.len()) {
                            device.next.destroy_shader.inspect(|destroy| destroy(handle, shader, allocator));
                        }
                        take_back(&mut verdicts, result);
                    }
                }
                let result = outcome.unwrap_or_else(|| next(first));
                OPTIMIZER.log.record(seen.iter().zip(&verdicts), &times);
                result
            },
        )
    }
}
