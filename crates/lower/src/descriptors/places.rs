//! From a pointer to a resource, to the code that gives its descriptor.

use nacre_ir::analysis::ResourceKind;
use nacre_ir::attribute::{ACCESS, ALIGNMENT, Attributes, SET};
use nacre_ir::{
    Access, Body, Build, Deref, DescriptorMemory, DescriptorPlace, DescriptorRequest, Flags, Globals,
    Intrinsic, Module, Operation, PassError, SideTable, Source, TypeKind, Value, ValueType, Variable,
};
use smallvec::SmallVec;

use super::Layout;
use crate::common::{add_constant, add_scaled, aligned_after, unsupported};

/// What `descriptor_set_address` is a multiple of.
const SET_ALIGNMENT: u32 = 64;
/// More derefs than any array of descriptors has levels. It bounds the work on a long chain.
const MOST_STEPS: usize = 64;

/// For each variable that has descriptors, the place of each part: an image before its sampler.
pub(super) struct Places(SideTable<Variable, SmallVec<[(DescriptorRequest, DescriptorPlace); 2]>>);

/// The way from a resource's variable to one of its descriptors.
pub(super) struct Path {
    pub(super) variable: Variable,
    /// The derefs, the last first.
    steps: SmallVec<[Value; 2]>,
    /// `NON_UNIFORM`, if anything on the way has that mark.
    pub(super) mark: Flags,
}

/// What an error calls a resource.
pub(super) fn describe(globals: &Globals, variable: Variable) -> String {
    let name =
        globals[variable].name.as_ref().map_or_else(|| "the resource".into(), |name| format!("{name:?}"));
    globals[variable]
        .decorations
        .binding()
        .map_or(name.clone(), |(set, binding)| format!("{name} at set {set}, binding {binding}"))
}

/// Why a place cannot serve a request, if it cannot.
fn fault(request: &DescriptorRequest, place: &DescriptorPlace) -> Option<&'static str> {
    let is_buffer = matches!(request.kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer);
    let ty = type_of(place);
    match place {
        _ if !(matches!(ty.bits(), 16 | 32 | 64) && ValueType::is_lane_count(ty.lanes())) => {
            Some("a type that is no number or vector")
        }
        DescriptorPlace::Dynamic { .. } | DescriptorPlace::Inline { .. } if !is_buffer => {
            Some("a place that is only for buffers")
        }
        DescriptorPlace::Dynamic { .. } if ty.bits() < 32 || ty == ValueType::WORD => {
            Some("a dynamic offset, but no address to add it to")
        }
        _ => None,
    }
}

pub(super) fn type_of(place: &DescriptorPlace) -> ValueType {
    match place {
        DescriptorPlace::Memory(descriptor) | DescriptorPlace::Dynamic { descriptor, .. } => descriptor.ty,
        DescriptorPlace::Inline { .. } => ValueType::number(32, 4),
        DescriptorPlace::Constant(words) => {
            ValueType::Number { bits: 32, lanes: words.len().try_into().unwrap_or(0) }
        }
        _ => ValueType::WORD,
    }
}

impl Places {
    pub(super) fn new(module: &Module, layout: &mut Layout<'_>) -> Result<Self, PassError> {
        let globals = module.globals();
        let mut places = Self(globals.variable_table(SmallVec::new()));
        for variable in module.declared_resources() {
            for request in DescriptorRequest::all_for(globals, variable) {
                let Some(place) = layout(&request) else {
                    return unsupported(format!(
                        "{}, which the pipeline layout lacks",
                        describe(globals, variable)
                    ));
                };
                if let Some(fault) = fault(&request, &place) {
                    return unsupported(format!(
                        "{}, for which the pipeline layout gives {fault}",
                        describe(globals, variable)
                    ));
                }
                places.0[variable].push((request, place));
            }
        }
        Ok(places)
    }

    pub(super) fn of(&self, variable: Variable) -> &[(DescriptorRequest, DescriptorPlace)] {
        self.0.get(variable).map_or(&[], |parts| parts)
    }

    /// The way to `pointer`, if it comes by derefs from a variable that has descriptors.
    pub(super) fn path(&self, body: &Body, mut pointer: Value) -> Option<Path> {
        let (mut steps, mut mark) = (SmallVec::new(), Flags::NONE);
        for _ in 0..MOST_STEPS {
            let values = body.operands(pointer).iter().map(|operand| operand.value).chain([pointer]);
            mark = values.fold(mark, |mark, value| mark | body.flags(value) & Flags::NON_UNIFORM);
            match body.operation(pointer) {
                Operation::Variable(variable) => {
                    return (!self.of(variable).is_empty()).then_some(Path { variable, steps, mark });
                }
                Operation::Deref(_) => steps.push(pointer),
                Operation::Intrinsic(Intrinsic::BUFFER_POINTER) => {}
                _ => return None,
            }
            pointer = body.operand(pointer, 0);
        }
        None
    }

    /// Builds the index that a path leads to: among all the elements of its arrays, or in a heap's bytes.
    pub(super) fn index(&self, builder: &mut impl Build, path: &Path) -> Source {
        let (is_heap, mut index) =
            (self.of(path.variable)[0].0.binding.is_none(), builder.integer(32, 0).into());
        for &step in path.steps.iter().rev() {
            let (body, types) = (builder.body(), builder.globals().types());
            let (Some((_, whole)), Some((_, mut part))) =
                (body.ty(body.operand(step, 0)).pointer(), body.ty(step).pointer())
            else {
                continue;
            };
            let stride = match body.operation(step) {
                Operation::Deref(Deref::Member(member)) if is_heap => {
                    let offset = types.member_offset(whole, member).unwrap_or(0);
                    index = add_constant(builder, index, offset as i64);
                    continue;
                }
                Operation::Deref(Deref::Offset(stride)) if is_heap => stride.into(),
                Operation::Deref(Deref::Element) if is_heap => types.element_stride(whole).unwrap_or(0),
                Operation::Deref(Deref::Element) => {
                    let mut count = 1u64;
                    while let TypeKind::Array { element, length, .. } = types[part] {
                        (part, count) = (element, count.wrapping_mul(length.unwrap_or(0).into()));
                    }
                    count
                }
                _ => continue,
            };
            index = add_scaled(builder, index, builder.body().operands(step)[1], stride);
        }
        index
    }
}

fn set_address(builder: &mut impl Build, set: u32) -> Source {
    let attributes = Attributes::new(Intrinsic::DESCRIPTOR_SET_ADDRESS).with(SET, set);
    builder.intrinsic(Intrinsic::DESCRIPTOR_SET_ADDRESS, ValueType::number(64, 1), &[], &attributes).into()
}

fn read(
    builder: &mut impl Build,
    DescriptorMemory { set, offset, stride, ty, .. }: DescriptorMemory,
    index: Source,
) -> Source {
    let mut address = set_address(builder, set);
    let (constant, step) = match builder.body().constant_splat(index) {
        Some(known) => (u64::from(offset) + known * u64::from(stride), 0),
        None => {
            let zero = builder.integer(32, 0).into();
            let scaled = add_scaled(builder, zero, index, stride.into());
            let scaled = builder.u2u64(scaled);
            address = builder.iadd(address, scaled);
            (offset.into(), stride.into())
        }
    };
    let address = add_constant(builder, address, constant as i64);
    let attributes = (Attributes::new(Intrinsic::LOAD_GLOBAL).with(ACCESS, Access::READ_ONLY))
        .with(ALIGNMENT, aligned_after(SET_ALIGNMENT, constant | step));
    builder.intrinsic(Intrinsic::LOAD_GLOBAL, ty, &[address], &attributes).into()
}

fn halves(builder: &mut impl Build, address: Source) -> [Source; 2] {
    [builder.unpack_64_2x32_split_x(address), builder.unpack_64_2x32_split_y(address)]
}

/// Builds the descriptor of element `index`.
pub(super) fn descriptor(
    builder: &mut impl Build,
    place: &DescriptorPlace,
    index: Source,
) -> Result<Source, PassError> {
    Ok(match *place {
        DescriptorPlace::Table { first, stride } => {
            let first = builder.constant(32, &[first.into()]).into();
            add_scaled(builder, first, index, stride.into())
        }
        DescriptorPlace::Memory(memory) => read(builder, memory, index),
        DescriptorPlace::Dynamic { descriptor, first_offset } => {
            let (stored, position) =
                (read(builder, descriptor, index), add_constant(builder, index, first_offset.into()));
            let mut lanes: Vec<Source> = (0..descriptor.ty.lanes()).map(|lane| stored.lane(lane)).collect();
            let offset = builder.intrinsic(Intrinsic::DYNAMIC_OFFSET, ValueType::WORD, &[position], &[]);
            let offset = builder.u2u64(offset);
            if descriptor.ty.bits() == 64 {
                lanes[0] = builder.iadd(lanes[0], offset);
            } else {
                let address = builder.pack_64_2x32_split(lanes[0], lanes[1]);
                let address = builder.iadd(address, offset);
                lanes[..2].copy_from_slice(&halves(builder, address));
            }
            builder.vector(&lanes)
        }
        DescriptorPlace::Inline { set, offset, size } => {
            let start = set_address(builder, set);
            let address = add_constant(builder, start, offset.into());
            let ([low, high], size, zero) =
                (halves(builder, address), builder.constant(32, &[size.into()]), builder.integer(32, 0));
            builder.vec4(low, high, size, zero)
        }
        DescriptorPlace::Constant(ref words) => {
            builder.constant(32, &words.iter().map(|&word| word.into()).collect::<Vec<_>>()).into()
        }
        _ => return unsupported("this place of a descriptor"),
    })
}
