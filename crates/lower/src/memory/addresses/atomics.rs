//! Lowers the atomics that take a pointer.
//!
//! ```text
//! %x = atomic_load %p [scope=Device,          %x = load_buffer %d, %offset [access=volatile|coherent|...]
//!        semantics=Acquire|UniformMemory]  => memory_barrier [memory=Device, semantics=Acquire|UniformMemory]
//! ```
//!
//! An atomic load has to stay a load, since its memory may be mapped for reading only. An atomic store
//! becomes an exchange.

use nacre_ir::attribute::{ACCESS, ALIGNMENT, Attributes, MEMORY, OPERATION, SCOPE, SEMANTICS};
use nacre_ir::spirv::{Decoration, MemorySemantics};
use nacre_ir::{
    Access, AddressFormat, AddressSpace, AluOp, Build, Builder, Globals, Instruction, Intrinsic,
    MemoryAccess, Operation, PassError, Source, ValueType,
};

use crate::common::unsupported;
use crate::memory::layout::pool_of;
use crate::memory::lowered::{ATOMICS, EXCHANGES, LOADS};
use crate::memory::pointer::{Memory, Pointer};
use crate::memory::transfer::Transfer;

/// What makes a load atomic: it happens once, and sees the writes of its scope.
pub(crate) const ATOMIC_ACCESS: Access =
    Access::VOLATILE.with(Access::COHERENT).with(Access::NON_PRIVATE).with(Access::MAKE_VISIBLE);

impl Memory<'_> {
    /// Lowers any atomic at `pointer`, which leads into `space`.
    pub(super) fn atomic(
        &self,
        builder: &mut Builder<'_>,
        pointer: Pointer,
        space: AddressSpace,
        atomic: &Instruction<'_>,
    ) -> Result<Source, PassError> {
        let (own, mut data) = (atomic.copy_attributes(), &atomic.operands[1..]);
        let combining = |op: AluOp| Attributes::new(Intrinsic::ATOMIC).like(&own).with(OPERATION, op);
        let zero;
        let (rows, attributes) = match atomic.operation {
            Operation::Intrinsic(Intrinsic::ATOMIC_COMPARE_EXCHANGE) => (EXCHANGES, own),
            Operation::Intrinsic(Intrinsic::ATOMIC_STORE) => (ATOMICS, combining(AluOp::Imov)),
            Operation::Intrinsic(Intrinsic::ATOMIC_LOAD) => {
                if self.loads_at_once(space, atomic.ty) {
                    return self.atomic_load(builder, pointer, space, atomic);
                }
                if pool_of(space).is_none() && has_read_only_memory(builder.globals()) {
                    return unsupported(
                        "an atomic load that is wider than the target's loads, from memory that may be read-only",
                    );
                }
                zero = [builder.zero(atomic.ty).into()];
                data = &zero;
                (ATOMICS, combining(AluOp::Ior))
            }
            _ => (ATOMICS, own),
        };
        let ty = builder.ty(data[0]);
        self.transfer(builder, pointer, Transfer { rows, space, ty, data, attributes })
    }

    /// Whether `split-accesses` will leave an aligned load of type `ty` one instruction.
    fn loads_at_once(&self, space: AddressSpace, ty: ValueType) -> bool {
        let bytes = bytes_of(ty);
        // As the target is asked about them once they are lowered.
        let spaces: &[AddressSpace] = match self.format(space) {
            _ if space == AddressSpace::Generic => &[AddressSpace::Global, AddressSpace::Workgroup],
            AddressFormat::Global | AddressFormat::BoundedGlobal => &[AddressSpace::Global],
            _ => &[pool_of(space).unwrap_or(space)],
        };
        let has_access = |space: AddressSpace, bits: u8| {
            let lanes = (bytes * 8 / u32::from(bits)) as u8;
            ValueType::is_lane_count(lanes)
                && self.target.has_access(MemoryAccess::new(space, false, bits, lanes, bytes))
        };
        // Up to a word is at worst cut from the word around it.
        bytes <= 4
            || spaces.iter().all(|&space| [ty.bits(), 32].into_iter().any(|bits| has_access(space, bits)))
    }

    fn atomic_load(
        &self,
        builder: &mut Builder<'_>,
        pointer: Pointer,
        space: AddressSpace,
        atomic: &Instruction<'_>,
    ) -> Result<Source, PassError> {
        let (scope, semantics) = (atomic.attribute(SCOPE), atomic.attribute(SEMANTICS).0);
        let ordering = MemorySemantics(semantics & !MemorySemantics::Volatile.0 | own_storage(space));
        let barrier =
            Attributes::new(Intrinsic::MEMORY_BARRIER).with(MEMORY, scope).with(SEMANTICS, ordering);
        let is_sequential = semantics & MemorySemantics::SequentiallyConsistent.0 != 0;
        let acquires = semantics & (MemorySemantics::Acquire.0 | MemorySemantics::AcquireRelease.0) != 0;
        if is_sequential {
            builder.intrinsic(Intrinsic::MEMORY_BARRIER, ValueType::Void, &[], &barrier);
        }
        let attributes = (Attributes::new(Intrinsic::LOAD).with(ACCESS, ATOMIC_ACCESS))
            .with(ALIGNMENT, bytes_of(atomic.ty))
            .with(SCOPE, scope);
        let load = Transfer { rows: LOADS, space, ty: atomic.ty, data: &[], attributes };
        let loaded = self.transfer(builder, pointer, load)?;
        if is_sequential || acquires {
            builder.intrinsic(Intrinsic::MEMORY_BARRIER, ValueType::Void, &[], &barrier);
        }
        Ok(loaded)
    }
}

/// The size of an atomic, to which it is also aligned.
fn bytes_of(ty: ValueType) -> u32 {
    (u32::from(ty.bits()) / 8 * u32::from(ty.lanes())).next_power_of_two()
}

/// The bits of the semantics for an atomic's own memory, which it orders without saying so.
fn own_storage(space: AddressSpace) -> u32 {
    match space {
        AddressSpace::Workgroup | AddressSpace::TaskPayload => MemorySemantics::WorkgroupMemory.0,
        AddressSpace::Global => MemorySemantics::CrossWorkgroupMemory.0,
        AddressSpace::Generic => MemorySemantics::WorkgroupMemory.0 | MemorySemantics::CrossWorkgroupMemory.0,
        _ => MemorySemantics::UniformMemory.0,
    }
}

fn has_read_only_memory(globals: &Globals) -> bool {
    let types = globals.types();
    let members = types.iter().flat_map(|(ty, _)| types.members(ty)).map(|member| &member.decorations);
    members
        .chain(globals.variables().map(|(_, data)| &data.decorations))
        .any(|marks| marks.has(Decoration::NonWritable))
}
