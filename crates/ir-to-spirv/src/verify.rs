//! Reads the finished module, and refuses it if a handle or a pointer is where Vulkan has none.
//!
//! The IR lets these go wherever a number can. Mostly they end up back at their variables, but a
//! source that is only valid after legalization, or a function that returns one of two images, can
//! leave one in a phi or in memory. Many paths write those, so the rules are checked once, here.

use nacre_spirv::{Capability, Op, Reader, StorageClass};

use crate::Error;
use crate::number::Id;
use crate::profile::Profile;

/// What matters here of a type, or of a value's type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Other,
    /// An image, a sampler, or both.
    Handle,
    AccelerationStructure,
    /// A pointer that is no address.
    Pointer(StorageClass),
}

struct Checker<'a> {
    profile: &'a Profile,
    /// For each id. An array or a struct has the kind of the first special thing in it.
    kinds: Vec<Kind>,
    /// For each typed pointer type, the kind of what it points to.
    pointees: Vec<Kind>,
}

impl Checker<'_> {
    fn kind(&self, id: Id) -> Kind {
        self.kinds[id as usize]
    }

    /// Checks something that is chosen while the shader runs; `how` completes the message.
    fn vary(&self, kind: Kind, how: &str) -> Result<(), Error> {
        let may_use = |capability| self.profile.has(capability);
        let what = match kind {
            Kind::Other => return Ok(()),
            Kind::Handle if may_use(Capability::BindlessTextureNV) => return Ok(()),
            Kind::Handle => "an image or a sampler".into(),
            Kind::AccelerationStructure => "an acceleration structure".into(),
            Kind::Pointer(class) => {
                let needed = match class {
                    StorageClass::StorageBuffer => Some(Capability::VariablePointersStorageBuffer),
                    StorageClass::Workgroup => Some(Capability::VariablePointers),
                    _ => None,
                };
                match needed {
                    Some(needed) if may_use(needed) => return Ok(()),
                    Some(needed) => format!("a pointer, without the capability {needed},"),
                    None => format!("a pointer into {class} memory"),
                }
            }
        };
        Err(Error::Unsupported(format!("{what} that is {how}")))
    }

    fn instruction(&mut self, op: Op, operands: &[u32]) -> Result<(), Error> {
        let (id, kind) = match (op, operands) {
            (Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage, &[id, ..]) => (id, Kind::Handle),
            (Op::TypeAccelerationStructureKHR, &[id]) => (id, Kind::AccelerationStructure),
            (Op::TypePointer | Op::TypeUntypedPointerKHR, &[id, class, ref pointee @ ..]) => {
                self.pointees[id as usize] =
                    pointee.first().map_or(Kind::Other, |pointee| self.kind(*pointee));
                let is_address = StorageClass(class) == StorageClass::PhysicalStorageBuffer;
                (id, if is_address { Kind::Other } else { Kind::Pointer(StorageClass(class)) })
            }
            (Op::TypeArray | Op::TypeRuntimeArray, &[id, element, ..]) => (id, self.kind(element)),
            (Op::TypeStruct, &[id, ref members @ ..]) => {
                let mut kinds = members.iter().map(|member| self.kind(*member));
                (id, kinds.find(|kind| *kind != Kind::Other).unwrap_or(Kind::Other))
            }
            (Op::Variable, &[ty, ..]) if matches!(self.pointees[ty as usize], Kind::Pointer(_)) => {
                return self.vary(self.pointees[ty as usize], "kept in a variable");
            }
            (Op::Phi | Op::Select, &[ty, id, ..]) => {
                self.vary(self.kind(ty), "chosen by a branch or a select")?;
                (id, self.kind(ty))
            }
            (Op::Function, &[ty, ..]) if matches!(self.kind(ty), Kind::Pointer(_)) => {
                return self.vary(self.kind(ty), "returned from a function");
            }
            (Op::ConstantNull, &[ty, id]) if matches!(self.kind(ty), Kind::Pointer(_)) => {
                self.vary(self.kind(ty), "null or undefined")?;
                (id, self.kind(ty))
            }
            (Op::Store, &[_, object, ..]) => return self.vary(self.kind(object), "stored to memory"),
            (_, &[ty, id, ..]) if GIVES_HANDLES.contains(&op) => (id, self.kind(ty)),
            _ => return Ok(()),
        };
        self.kinds[id as usize] = kind;
        Ok(())
    }
}

/// The other instructions whose results can be, or hold, a handle. A pointer needs no list: it can
/// only be stored to a variable that has been checked.
const GIVES_HANDLES: [Op; 8] = [
    Op::Load,
    Op::CopyLogical,
    Op::FunctionParameter,
    Op::FunctionCall,
    Op::SampledImage,
    Op::Image,
    Op::ConvertUToAccelerationStructureKHR,
    Op::Undef,
];

pub(crate) fn check(words: &[u32], profile: &Profile) -> Result<(), Error> {
    let malformed = |error| Error::Unsupported(format!("operands that the grammar refuses ({error})"));
    let reader = Reader::new(words).map_err(malformed)?;
    let kinds = vec![Kind::Other; reader.header().bound as usize];
    let mut checker = Checker { profile, pointees: kinds.clone(), kinds };
    for instruction in reader {
        let instruction = instruction.map_err(malformed)?;
        checker.instruction(instruction.op(), &instruction.words()[1..])?;
    }
    Ok(())
}
