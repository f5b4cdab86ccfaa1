//! What one pipeline adds to a target: a layout, graphics state and passes.

use std::ffi::c_void;
use std::ptr;

use nacre_c::driver::graphics::{NacreBinding, NacreGraphics, NacreVarying, NacreYcbcrSampler};
use nacre_c::driver::layout::{NacreDescriptorPlace, NacreDescriptorRequest};
use nacre_c::driver::lowering::NacreLowering;
use nacre_c::numbers::NACRE_NONE;

use crate::arguments::Arguments;
use crate::rewrite;

unsafe extern "C" fn place_descriptor(
    seed: *mut c_void,
    request: *const NacreDescriptorRequest,
    place: *mut NacreDescriptorPlace,
) -> bool {
    let (request, place) = unsafe { (&*request, &mut *place) };
    let question = request.set << 16 ^ request.binding << 1 ^ request.is_sampler;
    let arguments = &mut Arguments::new(seed.addr() as u32 ^ question);
    place.kind = arguments.usually([1, 2, 2, 2, 2, 3, 4, 5]);
    place.bits = arguments.usually([32, 32, 32, 32, 64, 16]);
    place.lanes = arguments.usually([1, 2, 4, 4, 4, 8, 16]);
    let numbers = [&mut place.set, &mut place.offset, &mut place.stride, &mut place.first_offset];
    for number in numbers.into_iter().chain([&mut place.byte_size]).chain(&mut place.words) {
        *number = arguments.edge();
    }
    !arguments.slips()
}

fn binding(arguments: &mut Arguments) -> NacreBinding {
    NacreBinding { set: arguments.usually([0, 0, 0, 1]), binding: arguments.within(0, 3) }
}

fn ycbcr_sampler(arguments: &mut Arguments) -> NacreYcbcrSampler {
    NacreYcbcrSampler {
        size: arguments.size::<NacreYcbcrSampler>(),
        planes: [(); 3].map(|()| binding(arguments)),
        plane_count: arguments.within(1, 3),
        element: arguments.usually([NACRE_NONE, NACRE_NONE, 0, 1]),
        model: arguments.within(0, 4),
        range: arguments.within(0, 1),
        components: [(); 4].map(|()| arguments.within(0, 6)),
        cosited: [(); 2].map(|()| arguments.within(0, 1)),
        bits: arguments.within(8, 16),
        reserved: 0,
    }
}

fn graphics(arguments: &mut Arguments) -> NacreGraphics {
    let (built_in_varyings, built_in_varying_count) =
        arguments.list(4, |it| NacreVarying { built_in: it.within(0, 23), location: it.edge() });
    let (ycbcr_samplers, ycbcr_sampler_count) = arguments.list(2, ycbcr_sampler);
    NacreGraphics {
        size: arguments.size::<NacreGraphics>(),
        view_mask: arguments.optional(2, |it| it.edge()),
        input_clip_distances: arguments.optional(2, |it| it.edge()),
        control_patch_vertices: arguments.within(0, 4),
        evaluation_patch_vertices: arguments.within(0, 4),
        input_attachments: arguments.within(0, 4),
        reserved: 0,
        built_in_varyings,
        built_in_varying_count,
        ycbcr_samplers,
        ycbcr_sampler_count,
    }
}

pub fn lowering(arguments: &mut Arguments) -> NacreLowering {
    let most_passes = arguments.among([0, 0, 1, 2]);
    let (passes, pass_count) = arguments.list(most_passes, |arguments| {
        let mut pass = rewrite::pass(arguments);
        let any = arguments.pass_name();
        let after = arguments.among([any, "optimize", "optimize", "lower-addresses", "lower-interface"]);
        if !arguments.one_in(3) {
            pass.after = arguments.text(after);
        }
        pass
    });
    NacreLowering {
        size: arguments.size::<NacreLowering>(),
        passes,
        pass_count,
        graphics: arguments.optional(2, graphics),
        printf_buffer: arguments.optional(3, binding),
        place_descriptor: arguments.one_in(3).then_some(place_descriptor),
        user_data: ptr::without_provenance_mut(arguments.word() as usize),
    }
}
