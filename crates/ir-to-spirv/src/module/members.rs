//! Finds the members of buffers that no code reaches. Each of the others states its offset, so these
//! can be left out.

use hashbrown::HashMap;
use nacre_ir::{AddressSpace, Deref, Extent, Module, Operation, Type, TypeKind, ValueType};

/// For each struct that loses a member, the new position of each that it keeps.
#[derive(Default)]
pub(super) struct Members(HashMap<Type, Vec<Option<u32>>>);

impl Members {
    pub(super) fn of(module: &Module) -> Self {
        let types = module.globals().types();
        let (mut is_whole, mut reached) = (vec![false; types.len()], hashbrown::HashSet::new());
        let is_buffer = |space| {
            matches!(space, AddressSpace::Uniform | AddressSpace::Storage | AddressSpace::PushConstant)
        };
        let mut keep_pointee = |ty: ValueType| {
            ty.pointer().into_iter().for_each(|(_, pointee)| is_whole[pointee.index()] = true)
        };
        module
            .globals()
            .variables()
            .filter(|(_, data)| !is_buffer(data.space))
            .for_each(|(_, data)| keep_pointee(data.pointer_type()));
        for body in module.functions().bodies() {
            for value in body.values() {
                let base = body
                    .operands(value)
                    .first()
                    .and_then(|base| body.ty(base.value).pointer())
                    .filter(|base| is_buffer(base.0));
                match (body.operation(value), base) {
                    (Operation::Deref(Deref::Member(index)), Some((_, record))) => {
                        _ = reached.insert((record, index))
                    }
                    (Operation::Deref(Deref::Element), Some(_)) | (Operation::Variable(_), _) => {}
                    _ => body
                        .operands(value)
                        .iter()
                        .map(|operand| operand.value)
                        .chain([value])
                        .for_each(|it| keep_pointee(body.ty(it))),
                }
            }
        }
        let mut members = Self::default();
        // A type comes after its parts.
        for (ty, kind) in types.iter().rev() {
            let is_kept = is_whole[ty.index()]
                || types.members(ty).iter().any(|member| !matches!(member.offset, Extent::Bytes(_)));
            match kind {
                TypeKind::Pointer { pointee, .. } => is_whole[pointee.index()] = true,
                _ if is_kept => types
                    .members(ty)
                    .iter()
                    .map(|member| member.ty)
                    .chain(types.element(ty))
                    .for_each(|part| is_whole[part.index()] = true),
                TypeKind::Struct(record) => {
                    let all = 0..record.members.len() as u32;
                    // A struct needs a member.
                    let spared = Some(0).filter(|_| !all.clone().any(|index| reached.contains(&(ty, index))));
                    let mut positions = 0..;
                    let position = |index| {
                        (reached.contains(&(ty, index)) || spared == Some(index))
                            .then(|| positions.next())
                            .flatten()
                    };
                    members.0.insert(ty, all.map(position).collect());
                }
                _ => {}
            }
        }
        members
    }

    /// Where a member is in the output, if it is.
    pub(super) fn position(&self, record: Type, index: u32) -> Option<u32> {
        self.0.get(&record).map_or(Some(index), |positions| positions[index as usize])
    }
}
