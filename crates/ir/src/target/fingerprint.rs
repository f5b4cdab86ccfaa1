//! A hash of a target, for the keys of a driver's cache.
//!
//! A target is written out as named facts, and those that differ from the generic preset's are
//! hashed. Facts are spelled with names, so the hash does not depend on the host, nor on the
//! numbers behind enums.

use std::fmt::{Debug, Write};
use std::hash::{Hash, Hasher};

use nacre_ir_opcodes::AluOp;
use nacre_spirv::{BuiltIn, Dim, ImageFormat, OperandKind};
use siphasher::sip128::SipHasher13;

use super::callbacks::DescriptorSizes;
use super::{MemoryAccess, Target};
use crate::{AddressSpace, Image, Intrinsic, Scalar, Type, TypeKind};

impl Target {
    /// A hash of all that the target says. For one release it is the same in every process and on
    /// every host.
    ///
    /// A callback counts by its answers, since its code has no lasting identity. It is asked every
    /// question that it could get: about each intrinsic, each built-in, each access (every space,
    /// direction, size, lane count and alignment) and each type of descriptor. So it must answer them
    /// all without a panic, and the same each time. That can take milliseconds: hash a target once.
    ///
    /// ```
    /// use nacre_ir::Target;
    ///
    /// let with_widest_access = |bytes: u32| {
    ///     let mut target = Target::scalar();
    ///     target.set_accesses(move |access| access.bytes() <= bytes);
    ///     target.fingerprint()
    /// };
    /// assert_eq!(with_widest_access(16), with_widest_access(16));
    /// assert_ne!(with_widest_access(16), with_widest_access(8));
    /// ```
    pub fn fingerprint(&self) -> u128 {
        let mut description = String::new();
        for (fact, generic) in self.facts().into_iter().zip(Self::generic().facts()) {
            if fact != generic {
                _ = writeln!(description, "{}: {}", fact.0, fact.1);
            }
        }
        SipHasher13::new().hash(description.as_bytes()).as_u128()
    }

    /// Hashes what the optimizer asks of a target, quickly enough to do so for each shader.
    #[doc(hidden)]
    pub fn hash_for_optimizer(&self, state: &mut impl Hasher) {
        let switches = [
            self.speculate_undefined,
            self.shifts_wrap,
            self.extremes_commute,
            self.fuse_ffma,
            self.scalar,
            self.wide_booleans,
            self.uniform_registers,
            self.checks_bounds(AddressSpace::Uniform),
            self.checks_bounds(AddressSpace::Storage),
        ];
        (switches.map(u8::from), self.unroll_trips, self.register_budget, self.phi_lanes).hash(state);
        (&self.operations, self.lanes.as_ref().map(|table| table.as_flattened())).hash(state);
        (self.costs.as_ref().map(|table| table.as_flattened()), &self.intrinsic_costs).hash(state);
    }

    /// The same names, in the same order, for every target.
    fn facts(&self) -> Vec<(&'static str, String)> {
        // Each row names a field, and says how to write it if its `Debug` will not do. The rows are
        // also a pattern with no `..`, so a field that has no row does not compile.
        macro_rules! facts {
            (@text $field:ident) => { format!("{:?}", $field) };
            (@text $field:ident $text:expr) => { $text };
            ($($field:ident $(=> $text:expr)?,)*) => {{
                let Self { $($field),* } = self;
                vec![$((stringify!($field), facts!(@text $field $($text)?))),*]
            }};
        }
        facts! {
            speculate_undefined,
            shifts_wrap,
            extremes_commute,
            fuse_ffma,
            scalar,
            unroll_trips,
            simple_control_flow,
            wide_booleans,
            explicit_interface,
            non_uniform_descriptors,
            texture_forms,
            select_elements,
            most_subgroup_size,
            register_budget,
            uniform_registers,
            defined_division,
            null_descriptors,
            checks_each_word,
            based_accesses,
            bounded_accesses,
            separate_buffers,
            numeric_handles,
            subgroup_size,
            short_ballots,
            base_workgroup,
            combine_atomics,
            uniform_built_ins,
            texture_changes,
            relaxed_floats,
            relaxed_integers,
            pair_halves,
            explicit_matrices,
            matrix_units,
            leave_ssa,
            stages,
            subgroup_operations => list(subgroup_operations.iter().flat_map(|_| self.lacking_intrinsics())),
            system_values => list(system_values.iter().flat_map(|_| self.lacking_built_ins())),
            accesses => accesses.as_ref().map_or_else(String::new, |_| self.access_answers()),
            descriptor_sizes => descriptor_sizes.as_ref().map_or_else(String::new, |it| size_answers(&*it.0)),
            operations => list(AluOp::ALL.iter().map(|op| op.name()).zip(operations)),
            lanes => list(lanes.iter().flat_map(|table| AluOp::ALL.iter().map(|op| op.name()).zip(table.iter()))),
            phi_lanes,
            costs => list(costs.iter().flat_map(|table| AluOp::ALL.iter().map(|op| op.name()).zip(table.iter()))),
            intrinsic_costs => list(Intrinsic::all().filter_map(|it| intrinsic_costs.iter().find(|said| said.0 == it))),
            spaces => list(AddressSpace::ALL.iter().zip(spaces)),
            variable_layouts,
            address_formats => list(AddressSpace::ALL.iter().zip(address_formats)),
        }
    }

    fn lacking_intrinsics(&self) -> impl Iterator<Item = Intrinsic> {
        Intrinsic::all().filter(|&intrinsic| !self.has_subgroup_operation(intrinsic))
    }

    fn lacking_built_ins(&self) -> impl Iterator<Item = u32> {
        values_of(OperandKind::BuiltIn).filter(|&number| !self.has_system_value(BuiltIn(number)))
    }

    /// For each space, direction, size and lane count: a bit for each alignment that is native.
    fn access_answers(&self) -> String {
        let mut text = String::new();
        for &space in AddressSpace::ALL {
            _ = write!(text, "{space}");
            for (writes, bits) in pairs([false, true], [8, 16, 32, 64]) {
                for lanes in 1..=16 {
                    let is_native = |&alignment: &u32| {
                        self.has_access(MemoryAccess::new(space, writes, bits, lanes, alignment))
                    };
                    let alignments: u32 = (0..u32::BITS).map(|shift| 1 << shift).filter(is_native).sum();
                    _ = write!(text, " {alignments:x}");
                }
            }
        }
        text
    }
}

/// The size of each type of descriptor, written only where it differs from the one before.
fn size_answers(size_of: &DescriptorSizes) -> String {
    let (mut text, mut count, mut last) = (String::new(), 0_u32, None);
    let mut ask = |kind: TypeKind| {
        let size = size_of(&kind);
        if last.replace(size) != Some(size) {
            _ = write!(text, "{count}={size} ");
        }
        count += 1;
    };
    // A callback cannot look a handle up, so one sampled image stands for all.
    [TypeKind::Sampler, TypeKind::AccelerationStructure, TypeKind::SampledImage(Type::from_index(0))]
        .into_iter()
        .chain(AddressSpace::ALL.iter().map(|&space| TypeKind::Buffer(space)))
        .for_each(&mut ask);
    // Kernels have no descriptor heaps, so an image has a texel type and no access qualifier.
    let (either, maybe) = ([false, true], [None, Some(false), Some(true)]);
    for ((sampled, depth), (arrayed, multisampled)) in pairs(pairs(maybe, maybe), pairs(either, either)) {
        for (dimension, format) in pairs(values_of(OperandKind::Dim), values_of(OperandKind::ImageFormat)) {
            for &texel in Scalar::ALL {
                let (texel, dimension, format) = (Some(texel), Dim(dimension), ImageFormat(format));
                let image =
                    Image { texel, dimension, depth, arrayed, multisampled, sampled, format, access: None };
                ask(TypeKind::Image(image));
            }
        }
    }
    text
}

fn values_of(kind: OperandKind) -> impl Iterator<Item = u32> + Clone {
    kind.enumerants().iter().map(|enumerant| enumerant.value())
}

/// Each of `left` with each of `right`.
fn pairs<L: Copy, R>(
    left: impl IntoIterator<Item = L, IntoIter: Clone>,
    right: impl IntoIterator<Item = R, IntoIter: Clone>,
) -> impl Iterator<Item = (L, R)> + Clone {
    let right = right.into_iter();
    left.into_iter().flat_map(move |first| right.clone().map(move |second| (first, second)))
}

fn list<T: Debug>(items: impl Iterator<Item = T>) -> String {
    format!("{:?}", items.collect::<Vec<_>>())
}
