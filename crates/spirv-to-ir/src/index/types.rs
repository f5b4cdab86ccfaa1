//! Checks type declarations, and sums up each so that later questions need no recursion.

use nacre_ir::{Scalar, ValueType};
use nacre_spirv::{
    AccessQualifier, Capability, Decoration, Dim, FPEncoding, ImageFormat, Instruction, Missing, Op,
    StorageClass,
};

use super::{Index, Indexer, Kind, Marks, undeclared};
use crate::error::Result;
use crate::ty::{Sort, Ty};
use crate::{Error, Limit};

/// The most nodes, leaves and composites together, that a value is split into. A larger one stays
/// in memory, so no instruction costs more than this.
const MOST_NODES: u32 = 256;

/// What is known of a type besides its [`Ty`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    /// The id of its elements, columns, lanes or pointee, or 0.
    element: u32,
    /// How many parts it has, or a pointer's storage class.
    count: u32,
    /// The nodes of its tree, saturated.
    nodes: u32,
    /// The leaves of its tree, saturated.
    pub(crate) leaves: u32,
    depth: u32,
    /// `VOLATILE` and `COHERENT`, if any member at any depth has them.
    pub(crate) marks: Marks,
    /// A pointer's `ArrayStride`, or 0.
    pub(crate) stride: u32,
    /// Whether it is a `BufferBlock`, or arrays of one.
    pub(crate) is_buffer_block: bool,
    /// Whether it is a `Block` or a `BufferBlock`, or arrays of one. Only known with descriptor heaps.
    pub(super) is_block: bool,
    /// Whether a value can have it.
    pub(crate) is_loadable: bool,
    /// Whether its leaves are all numbers and addresses, of which phis may be made.
    pub(crate) is_plain: bool,
    /// Whether any leaf is a pointer.
    pub(crate) has_pointers: bool,
    /// Whether the length of any array in it is symbolic.
    pub(crate) is_symbolic: bool,
    /// False for a pointer that has only been declared forward.
    pub(crate) is_complete: bool,
}

const LEAF: Facts = Facts {
    element: 0,
    count: 0,
    nodes: 1,
    leaves: 1,
    depth: 0,
    marks: Marks::empty(),
    stride: 0,
    is_buffer_block: false,
    is_block: false,
    is_loadable: true,
    is_plain: true,
    has_pointers: false,
    is_symbolic: false,
    is_complete: true,
};
const HANDLE: Facts = Facts { is_plain: false, ..LEAF };
const NO_VALUE: Facts = Facts { is_loadable: false, ..HANDLE };

impl Facts {
    fn include(&mut self, part: &Self, times: u32) {
        self.nodes = self.nodes.saturating_add(part.nodes.saturating_mul(times));
        self.leaves = self.leaves.saturating_add(part.leaves.saturating_mul(times));
        self.depth = self.depth.max(part.depth + 1);
        self.marks |= part.marks;
        self.is_loadable &= part.is_loadable;
        self.is_plain &= part.is_plain;
        self.has_pointers |= part.has_pointers;
        self.is_symbolic |= part.is_symbolic;
    }
}

impl Index<'_> {
    /// The type that `id` declares.
    #[inline]
    pub(crate) fn ty(&self, id: u32) -> Result<Ty> {
        Ok(self.expect(id, Kind::Type)?.ty)
    }

    #[inline]
    pub(crate) fn facts(&self, ty: Ty) -> &Facts {
        self.facts.get(self.definitions[ty.id as usize].data as usize).unwrap_or(&NO_VALUE)
    }

    /// Whether a value of `ty` is split into its leaves.
    #[inline]
    pub(crate) fn is_small(&self, ty: Ty) -> bool {
        self.facts(ty).nodes <= MOST_NODES
    }

    /// How many members, elements, columns or lanes a composite or a vector has.
    #[inline]
    pub(crate) fn part_count(&self, ty: Ty) -> u32 {
        self.facts(ty).count
    }

    /// The type of member, element, column or lane `position`. Only a member's position is checked.
    #[inline]
    pub(crate) fn part_type(&self, ty: Ty, position: u32) -> Result<Ty> {
        if !matches!(ty.sort, Sort::Struct | Sort::Pointer)
            && let Some(element) =
                self.definitions.dense(self.facts(ty).element).filter(|it| it.kind == Kind::Type)
        {
            return Ok(element.ty);
        }
        self.other_part_type(ty, position)
    }

    #[inline(never)]
    fn other_part_type(&self, ty: Ty, position: u32) -> Result<Ty> {
        let id = match ty.sort {
            Sort::Struct => self.words_of(ty.id)[2..].get(position as usize).copied().ok_or_else(|| {
                invalid!("the {ty} has {} members, and so no member {position}", self.part_count(ty))
            })?,
            Sort::Pointer => 0,
            _ => self.facts(ty).element,
        };
        ensure!(id != 0, "the type {ty} has no parts to index");
        Ok(self.definitions[id as usize].ty)
    }

    /// The same, where the position is checked against the number of parts.
    #[inline]
    pub(crate) fn checked_part_type(&self, ty: Ty, position: u32) -> Result<Ty> {
        let part = self.part_type(ty, position)?;
        let fits = position < self.part_count(ty) || ty.sort == Sort::CooperativeMatrix;
        ensure!(fits, "the index {position} is out of range for the type {ty}");
        Ok(part)
    }

    /// What a pointer type points to, unless it is untyped.
    #[inline]
    pub(crate) fn pointee(&self, pointer: Ty) -> Option<Ty> {
        let id = self.facts(pointer).element;
        (id != 0).then(|| self.definitions[id as usize].ty)
    }

    #[inline]
    pub(crate) fn storage_class(&self, pointer: Ty) -> StorageClass {
        StorageClass(self.facts(pointer).count)
    }

    /// Whether two types are the same. Some tools declare a number, matrix or pointer type twice.
    #[inline]
    pub(crate) fn same_type(&self, left: Ty, right: Ty) -> bool {
        left.id == right.id || self.equal_types(left, right)
    }

    fn equal_types(&self, left: Ty, right: Ty) -> bool {
        let (one, other) = (self.facts(left), self.facts(right));
        let alike = (left.sort, left.scalar, left.lanes, one.count)
            == (right.sort, right.scalar, right.lanes, other.count);
        alike
            && (left.is_number()
                || left.sort == Sort::Matrix
                || left.sort == Sort::Pointer && one.element == other.element)
    }
}

/// The capabilities of which any allows a scalar type.
fn capabilities_for(scalar: Scalar) -> &'static [Capability] {
    use Capability as C;
    match scalar {
        Scalar::I8 | Scalar::U8 => &[
            C::Int8,
            C::StorageBuffer8BitAccess,
            C::StoragePushConstant8,
            C::WorkgroupMemoryExplicitLayout8BitAccessKHR,
        ],
        Scalar::I16 | Scalar::U16 => &[
            C::Int16,
            C::StorageBuffer16BitAccess,
            C::StoragePushConstant16,
            C::StorageInputOutput16,
            C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ],
        Scalar::F16 => &[
            C::Float16,
            C::Float16Buffer,
            C::StorageBuffer16BitAccess,
            C::StoragePushConstant16,
            C::StorageInputOutput16,
            C::WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ],
        Scalar::I64 | Scalar::U64 => &[C::Int64],
        Scalar::F64 => &[C::Float64],
        _ => &[],
    }
}

impl Indexer<'_, '_> {
    pub(super) fn forward_pointer(&mut self, words: &[u32]) -> Result<()> {
        if !std::mem::replace(&mut self.has_types, true) {
            self.resolve_names();
        }
        self.forward_pointers.push(words[1]);
        let facts = Facts { is_complete: false, ..self.pointer_facts(StorageClass(words[2]), 0)? };
        self.add_type(Ty::new(words[1], Sort::Pointer), facts)
    }

    fn add_type(&mut self, ty: Ty, facts: Facts) -> Result<()> {
        let most = self.index.limits.type_depth.min(nacre_ir::Types::MAX_DEPTH - 1);
        if facts.depth > most {
            return Err(Error::limit(Limit::TypeDepth, most as usize));
        }
        self.define(ty.id, Kind::Type, ty, self.index.facts.len() as u32)?;
        self.index.facts.push(facts);
        Ok(())
    }

    pub(super) fn declare_type(&mut self, instruction: &Instruction<'_>) -> Result<()> {
        let (op, words) = (instruction.op(), instruction.words());
        let id = words[1];
        let of = |sort| Ty::new(id, sort);
        let (ty, facts) = match op {
            Op::TypeVoid => (of(Sort::Void), NO_VALUE),
            Op::TypeBool => (Ty { bits: 1, lanes: 1, ..of(Sort::Bool) }, LEAF),
            Op::TypeInt | Op::TypeFloat => (self.scalar_type(op, words)?, LEAF),
            Op::TypeVector => self.vector_type(id, words[2], words[3])?,
            // Without this capability it is a cooperative vector, of which nothing else is known.
            Op::TypeVectorIdEXT if self.index.features.capabilities.contains(Capability::LongVectorEXT) => {
                match self.index.word_constant(words[3])? {
                    1 => return Err(unsupported!("a vector of one component")),
                    count => self.vector_type(id, words[2], count)?,
                }
            }
            Op::TypeMatrix => {
                let column = self.index.ty(words[2])?;
                let fits =
                    column.is_any_float() && (2..=4).contains(&column.lanes) && (2..=4).contains(&words[3]);
                ensure!(fits, "a matrix cannot have {} columns of {column}", words[3]);
                (Ty { id, sort: Sort::Matrix, ..column }, self.repeated(column, words[3])?)
            }
            Op::TypeArray => {
                let length = self.array_length(words[3])?;
                let facts = self.repeated(self.index.ty(words[2])?, length)?;
                (
                    of(Sort::Array),
                    Facts {
                        is_symbolic: facts.is_symbolic || self.index.symbolic_integer(words[3]).is_some(),
                        ..facts
                    },
                )
            }
            Op::TypeRuntimeArray => {
                let facts = self.repeated(self.index.ty(words[2])?, u32::MAX)?;
                (of(Sort::RuntimeArray), Facts { count: 0, is_loadable: false, is_plain: false, ..facts })
            }
            Op::TypeStruct => {
                let marks = self.slot(id)?.marks & Marks::ORDERED;
                let mut facts = Facts { count: words.len() as u32 - 2, leaves: 0, depth: 1, marks, ..LEAF };
                for &member in &words[2..] {
                    ensure!(member != id, "a struct cannot contain itself");
                    facts.include(self.part_facts(self.index.ty(member)?)?, 1);
                }
                facts.is_buffer_block =
                    self.has_buffer_blocks && self.index.decoration(id, Decoration::BufferBlock).is_some();
                facts.is_block = self.index.features.capabilities.contains(Capability::DescriptorHeapEXT)
                    && (facts.is_buffer_block || self.index.decoration(id, Decoration::Block).is_some());
                (of(Sort::Struct), facts)
            }
            Op::TypePointer => return self.pointer_type(id, StorageClass(words[2]), Some(words[3])),
            Op::TypeUntypedPointerKHR => return self.pointer_type(id, StorageClass(words[2]), None),
            Op::TypeFunction => {
                words[2..].iter().try_for_each(|&part| self.index.ty(part).map(drop))?;
                (of(Sort::Function), NO_VALUE)
            }
            Op::TypeImage => {
                self.check_image(words)?;
                (of(Sort::Handle), HANDLE)
            }
            Op::TypeSampledImage => {
                let image = self.index.ty(words[2])?;
                ensure!(
                    self.index.op_of(image.id) == Op::TypeImage,
                    "a sampled image cannot be made of {image}"
                );
                (of(Sort::Handle), HANDLE)
            }
            Op::TypeSampler | Op::TypeAccelerationStructureKHR | Op::TypeEvent | Op::TypeNamedBarrier => {
                (of(Sort::Handle), HANDLE)
            }
            Op::TypeCooperativeMatrixKHR => {
                let element = self.index.ty(words[2])?;
                let fits = element.is_number() && element.lanes == 1 && element.sort != Sort::Bool;
                ensure!(fits, "a cooperative matrix cannot be made of {element}");
                (
                    Ty { id, sort: Sort::CooperativeMatrix, lanes: 0, ..element },
                    Facts { element: element.id, ..HANDLE },
                )
            }
            _ => (of(Sort::Other), NO_VALUE),
        };
        self.add_type(ty, facts)
    }

    fn require_any(&mut self, any: &'static [Capability], what: impl std::fmt::Display) -> Result<()> {
        if any.is_empty()
            || any.iter().any(|&capability| self.index.features.capabilities.contains(capability))
        {
            return Ok(());
        }
        self.excuse(undeclared(&what, &Missing::Capability(&any[..1])))
    }

    fn scalar_type(&mut self, op: Op, words: &[u32]) -> Result<Ty> {
        let bits = u8::try_from(words[2]).unwrap_or(0);
        let (sort, scalar) = match (op, words.get(3).copied()) {
            (Op::TypeInt, signed) => {
                (Sort::Integer, Scalar::integer(bits, signed != Some(0)).filter(|_| bits > 1))
            }
            (_, None) => (Sort::Float, Scalar::float(bits)),
            (_, Some(encoding)) => {
                self.require_enumerant("float encoding", encoding, FPEncoding(encoding).info())?;
                let scalar = match FPEncoding(encoding) {
                    FPEncoding::BFloat16KHR => Some(Scalar::BFloat16),
                    FPEncoding::Float8E4M3EXT => Some(Scalar::Float8E4M3),
                    FPEncoding::Float8E5M2EXT => Some(Scalar::Float8E5M2),
                    _ => None,
                };
                (Sort::OtherFloat, scalar.filter(|scalar| scalar.bits() == bits))
            }
        };
        let scalar = scalar.ok_or_else(|| unsupported!("a number of {} bits", words[2]))?;
        let exempt = bits == 16 && self.has_narrow_types[usize::from(sort != Sort::Integer)];
        if !exempt {
            self.require_any(capabilities_for(scalar), format_args!("the type {scalar}"))?;
        }
        Ok(Ty { id: words[1], sort, scalar, bits, lanes: 1 })
    }

    fn vector_type(&mut self, id: u32, element: u32, count: u32) -> Result<(Ty, Facts)> {
        let element = self.index.ty(element)?;
        ensure!(element.is_number() && element.lanes == 1, "a vector cannot be made of {element}");
        let lanes = u8::try_from(count).unwrap_or(0);
        if lanes > 4 {
            self.require_any(&[Capability::Vector16, Capability::LongVectorEXT], "a vector this long")?;
        }
        if lanes < 2 || !ValueType::is_lane_count(lanes) {
            ensure!(count > 4, "a vector cannot have {count} components");
            return Err(unsupported!("a vector of {count} components"));
        }
        Ok((Ty { id, lanes, ..element }, Facts { element: element.id, count, ..LEAF }))
    }

    fn array_length(&self, id: u32) -> Result<u32> {
        if self.index.symbolic_integer(id).is_some() {
            // So a value of it stays in memory, and any index is in range.
            return Ok(u32::MAX);
        }
        let length = self.index.signed_constant(id)?;
        // Real shaders size an array to nothing when specialization turns off the code that uses it.
        if length == 0 && matches!(self.index.op_of(id), Op::SpecConstant | Op::SpecConstantOp) {
            return Ok(1);
        }
        ensure!(length > 0, "an array cannot have {length} elements");
        u32::try_from(length).map_err(|_| unsupported!("an array of {length} elements"))
    }

    fn part_facts(&self, part: Ty) -> Result<&Facts> {
        ensure!(!matches!(part.sort, Sort::Void | Sort::Function), "a composite cannot hold a {part}");
        Ok(self.index.facts(part))
    }

    fn repeated(&self, element: Ty, count: u32) -> Result<Facts> {
        let mut facts = Facts { element: element.id, count, leaves: 0, ..LEAF };
        let part = self.part_facts(element)?;
        facts.include(part, count);
        (facts.is_buffer_block, facts.is_block) = (part.is_buffer_block, part.is_block);
        Ok(facts)
    }

    fn pointer_facts(&mut self, class: StorageClass, element: u32) -> Result<Facts> {
        let bit = 1u64.checked_shl(class.0).unwrap_or(0);
        if self.checked[1] & bit == 0 {
            self.require_enumerant("storage class", class.0, class.info())?;
            self.checked[1] |= bit;
        }
        let is_plain = self.index.is_kernel || class == StorageClass::PhysicalStorageBuffer;
        Ok(Facts { element, count: class.0, is_plain, has_pointers: true, ..LEAF })
    }

    fn pointer_type(&mut self, id: u32, class: StorageClass, pointee: Option<u32>) -> Result<()> {
        let element = pointee.map(|pointee| self.index.ty(pointee)).transpose()?.map_or(0, |ty| ty.id);
        let stride = self.index.literal(id, Decoration::ArrayStride).unwrap_or(0);
        let facts = Facts { stride, ..self.pointer_facts(class, element)? };
        let (offset, known) = (self.offset as u32, *self.slot(id)?);
        if known.kind == Kind::Type && !self.index.facts(known.ty).is_complete {
            ensure!(
                self.index.storage_class(known.ty) == class,
                "the storage class is not the one declared forward"
            );
            self.index.facts[known.data as usize] = facts;
            self.index.definitions[id as usize].offset = offset;
            return Ok(());
        }
        self.add_type(Ty::new(id, Sort::Pointer), facts)
    }

    fn check_image(&mut self, words: &[u32]) -> Result<()> {
        let texel = self.index.ty(words[2])?;
        let fits =
            texel.sort == Sort::Void || matches!(texel.sort, Sort::Integer | Sort::Float) && texel.lanes == 1;
        ensure!(fits, "an image's texels cannot be made of {texel}");
        ensure!(
            words[4] <= 2 && words[5] <= 1 && words[6] <= 1 && words[7] <= 2,
            "an operand is out of range"
        );
        self.require_enumerant("dimensionality", words[3], Dim(words[3]).info())?;
        self.require_enumerant("image format", words[8], ImageFormat(words[8]).info())?;
        if let Some(&access) = words.get(9) {
            self.require_enumerant("access qualifier", access, AccessQualifier(access).info())?;
        }
        Ok(())
    }
}
