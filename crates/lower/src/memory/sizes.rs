//! The sizes of types in shared and scratch memory, where the target chooses those of numbers.

use hashbrown::HashMap;
use nacre_ir::spirv::Decoration;
use nacre_ir::{
    AddressSpace, Deref, Extent, Intrinsic, Linkage, Module, Operation, SideTable, Target, Type, TypeKind,
    Types,
};

use super::layout::pool_of;

/// Where a pool has no table, its types keep their own layout.
pub(super) struct Layouts {
    /// For shared memory, and for scratch.
    pools: [Option<Table>; 2],
}

struct Table {
    /// Each type's size and alignment.
    measures: SideTable<Type, (u64, u32)>,
    offsets: HashMap<Type, Vec<u64>>,
}

fn round_up(size: u64, alignment: u32) -> u64 {
    size.checked_next_multiple_of(alignment.into()).unwrap_or(u64::MAX)
}

fn is_explicit(kind: &TypeKind) -> bool {
    match kind {
        TypeKind::Vector { stride, .. } | TypeKind::Matrix { stride, .. } => *stride != 0,
        TypeKind::Array { stride, .. } => *stride != Extent::Natural,
        TypeKind::Struct(record) => {
            record.decorations.has(Decoration::CPacked)
                || record.members.iter().any(|it| it.offset != Extent::Natural)
        }
        _ => false,
    }
}

impl Table {
    /// There is none if the module could tell that the layout has changed: a type of the pool states
    /// its own, or a pointer into the pool is used for more than its parts.
    fn new(module: &Module, target: &Target, pool: AddressSpace) -> Option<Self> {
        let types = module.globals().types();
        target.variable_layout(pool, 32, 1).filter(|_| !types.is_physical())?;
        let is_linked = module.functions().iter().any(|(_, data)| data.linkage != Linkage::Internal);
        if !is_linked && module.globals().variables().all(|(_, data)| pool_of(data.space) != Some(pool)) {
            return None;
        }
        let mut table = Self { measures: SideTable::new(), offsets: HashMap::new() };
        let mut is_fixed = SideTable::<Type, bool>::new();
        for (ty, kind) in types.iter() {
            let mut parts = types.members(ty).iter().map(|member| member.ty).chain(types.element(ty));
            is_fixed.push(is_explicit(kind) || parts.any(|part| is_fixed[part]));
            let measure = table.measure(types, target, pool, ty);
            table.measures.push(measure);
        }
        let in_pool =
            |ty: nacre_ir::ValueType| ty.pointer().filter(|it| pool_of(it.0) == Some(pool)).map(|it| it.1);
        for body in module.functions().bodies() {
            for value in body.values() {
                let is_plain = match body.operation(value) {
                    Operation::Deref(step) => matches!(step, Deref::Member(_) | Deref::Element),
                    Operation::Intrinsic(intrinsic) => {
                        use Intrinsic as I;
                        matches!(intrinsic, I::LOAD | I::STORE | I::COPY | I::SELECT | I::POINTER_EQUAL)
                            || matches!(
                                intrinsic,
                                I::ATOMIC | I::ATOMIC_LOAD | I::ATOMIC_STORE | I::ATOMIC_COMPARE_EXCHANGE
                            )
                    }
                    Operation::Call(callee) => module.functions()[callee].body.is_some(),
                    operation => operation == Operation::Phi,
                };
                let mut pointees =
                    body.operands(value).iter().filter_map(|operand| in_pool(body.ty(operand.value)));
                if pointees.any(|pointee| !is_plain || is_fixed[pointee]) {
                    return None;
                }
            }
        }
        Some(table)
    }

    /// The size and alignment of a type whose parts have been measured.
    fn measure(&mut self, types: &Types, target: &Target, pool: AddressSpace, ty: Type) -> (u64, u32) {
        match (&types[ty], types.value_type(ty).filter(|it| it.is_number())) {
            (_, Some(number)) => {
                let bits = if number.bits() == 1 { 32 } else { number.bits() };
                target
                    .variable_layout(pool, bits, number.lanes())
                    .map(|(size, alignment)| (size.into(), alignment))
            }
            (&(TypeKind::Array { element, .. } | TypeKind::Matrix { column: element, .. }), _) => {
                let ((size, alignment), count) = (self.measures[element], types.part_count(ty).unwrap_or(0));
                Some((round_up(size, alignment).saturating_mul(count.into()), alignment))
            }
            (TypeKind::Struct(record), _) => {
                let (mut end, mut most, offsets) = (0, 1, self.offsets.entry(ty).or_default());
                for (size, alignment) in record.members.iter().map(|member| self.measures[member.ty]) {
                    offsets.push(round_up(end, alignment));
                    (end, most) = (round_up(end, alignment).saturating_add(size), most.max(alignment));
                }
                Some((round_up(end, most), most))
            }
            _ => None,
        }
        .unwrap_or((types.size(ty), types.alignment(ty)))
    }
}

impl Layouts {
    pub(super) fn new(module: &Module, target: &Target) -> Self {
        Self {
            pools: [AddressSpace::Workgroup, AddressSpace::Private]
                .map(|pool| Table::new(module, target, pool)),
        }
    }

    /// Types that were added since the table was made keep their own layout.
    fn table(&self, space: AddressSpace, ty: Type) -> Option<&Table> {
        let table = self.pools[usize::from(pool_of(space)? == AddressSpace::Private)].as_ref();
        table.filter(|table| table.measures.get(ty).is_some())
    }

    pub(super) fn size(&self, types: &Types, space: AddressSpace, ty: Type) -> u64 {
        self.table(space, ty).map_or(types.size(ty), |table| table.measures[ty].0)
    }

    pub(super) fn alignment(&self, types: &Types, space: AddressSpace, ty: Type) -> u32 {
        self.table(space, ty).map_or(types.alignment(ty), |table| table.measures[ty].1)
    }

    pub(super) fn stride(&self, types: &Types, space: AddressSpace, whole: Type) -> u64 {
        match (self.table(space, whole), &types[whole]) {
            (Some(table), &(TypeKind::Array { element, .. } | TypeKind::Matrix { column: element, .. })) => {
                round_up(table.measures[element].0, table.measures[element].1)
            }
            _ => types.element_stride(whole).unwrap_or(0),
        }
    }

    pub(super) fn member_offset(&self, types: &Types, space: AddressSpace, whole: Type, member: u32) -> u64 {
        match self.table(space, whole) {
            Some(table) => table.offsets[&whole][member as usize],
            None => types.member_offset(whole, member).unwrap_or(0),
        }
    }
}
