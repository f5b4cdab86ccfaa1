//! The options that an input is tried with.

use nacre::ir::{AddressSpace, PassContext, Robustness, Specialization, Target};
use nacre::{OptimizeOptions, backend, frontend};

use super::Random;

// The default limits allow more time and memory than a fuzzer gives one input.
const EXPANSION: u32 = 1 << 15;
const INLINED_SIZE: u64 = 1 << 15;
const UNROLL_BUDGET: u64 = 1 << 12;

/// Values for about half of these specialization constants.
pub(super) fn values(ids: impl IntoIterator<Item = u32>, random: &mut Random) -> Vec<(u32, Specialization)> {
    let value = |id| {
        let number = if random.one_in(4) { random.edge() } else { random.below(9) as u32 };
        random.one_in(2).then_some((id, Specialization::Bits(number.into())))
    };
    ids.into_iter().filter_map(value).collect()
}

pub(super) fn reading(random: &mut Random) -> frontend::Options {
    let mut options = frontend::Options::default();
    options.limits.expansion = EXPANSION;
    if random.one_in(4) {
        options.specializations = values(0..4, random);
    }
    options.keep_specialization = random.one_in(2);
    options.keep_debug_information = random.one_in(2);
    options.keep_source_lines = random.one_in(2);
    options.keep_source_description = random.one_in(2);
    options.keep_inverse_trigonometry = random.one_in(2);
    options.keep_compound_instructions = random.one_in(4);
    options.before_legalization = random.one_in(2);
    options.leave_invariance_to_optimizer = random.one_in(2);
    options.allow_undeclared = random.one_in(2);
    options.strip_names = random.one_in(8);
    options
}

/// The flags of `nacre opt`.
pub(super) fn optimizing(random: &mut Random) -> OptimizeOptions {
    let mut flags = vec![random.among(["-O", "-Os", "--legalize-hlsl"])];
    let others = [
        "--strip-debug",
        "--strip-nonsemantic",
        "--preserve-bindings",
        "--preserve-interface",
        "--preserve-spec-constants",
        "--freeze-spec-const",
        "--strict-floats",
    ];
    flags.extend(others.into_iter().filter(|_| random.one_in(5)));
    let mut options = OptimizeOptions::from_flags(flags).expect("these flags are known");
    if random.one_in(4) {
        options.specialization_defaults = values(0..4, random);
    }
    options.frontend.limits.expansion = EXPANSION;
    options.context.inlined_size_limit = INLINED_SIZE;
    options.context.unroll_budget = UNROLL_BUDGET;
    options.validate = true;
    options
}

fn context(target: Target, random: &mut Random) -> PassContext {
    let mut context = PassContext::new(target);
    context.inlined_size_limit = INLINED_SIZE;
    context.unroll_budget = UNROLL_BUDGET;
    context.prefers_size = random.one_in(3);
    context.strict_floats = random.one_in(8);
    context
}

pub(super) fn for_spirv(random: &mut Random) -> PassContext {
    let target = if random.one_in(4) { Target::scalar() } else { Target::generic() };
    let mut context = context(target.for_spirv(), random);
    context.has_calls = !random.one_in(4);
    context.legalizes = !random.one_in(4);
    context
}

pub(super) fn for_driver(random: &mut Random) -> PassContext {
    let mut target = if random.one_in(3) { Target::minimal() } else { Target::gpu() };
    let robustness = random.among([Robustness::Unchecked, Robustness::Robust, Robustness::Robust2]);
    for space in [AddressSpace::Uniform, AddressSpace::Storage, AddressSpace::Image] {
        target.set_robustness(space, robustness);
    }
    target.null_descriptors |= random.one_in(4);
    target.leave_ssa |= random.one_in(4);
    context(target, random)
}

pub(super) fn writing(random: &mut Random) -> backend::Options {
    let mut options = backend::Options::default();
    options.prefers_size = random.one_in(2);
    options.drop_unused_interface = random.one_in(4);
    options.drop_unused_members = random.one_in(4);
    options.drop_unused_specializations = random.one_in(4);
    options.strip_reflection = random.one_in(4);
    options.strip_names = random.one_in(4);
    options.wrap_shifts = random.one_in(4);
    options
}
