//! Constants as the IR's data: initializers, tables and symbolic extents.

use nacre_ir::{AddressSpace, Constant, ConstantData, Extent, Length, OpenConstant, Variable, VariableData};
use nacre_spirv::Op;

use super::Importer;
use crate::error::Result;
use crate::index::{Kind, Known, KnownId};
use crate::ty::{Sort, Ty};

impl Importer<'_> {
    /// The offset or stride that the constant `id` gives.
    pub(super) fn extent(&mut self, id: u32) -> Result<Extent> {
        let (known, ty) = self.index.constant(id)?;
        ensure!(ty.sort == Sort::Integer && ty.lanes == 1, "an offset or a stride cannot be a {ty}");
        if self.index.is_plain(known) {
            return Ok(Extent::Bytes(self.index.word_constant(id)?));
        }
        Ok(Extent::Symbolic(self.symbolic(known)?))
    }

    /// The length, or the rows or columns, that the constant `id` gives.
    pub(super) fn length(&mut self, id: u32) -> Result<Length> {
        match self.index.symbolic_integer(id) {
            Some(known) => self.scalar(known).map(Length::Symbolic),
            None => self.index.word_constant(id).map(Length::Fixed),
        }
    }

    /// Declares each specialization constant that is kept, used or not.
    pub(crate) fn declare_open_constants(&mut self) -> Result<()> {
        let all = (0..self.index.constant_count() as u32).map(KnownId);
        all.filter(|&known| matches!(self.index.known(known), Known::Open(_)))
            .try_for_each(|known| self.scalar(known).map(drop))
    }

    /// A scalar that may depend on specialization constants, through a chain of any length.
    pub(crate) fn scalar(&mut self, root: KnownId) -> Result<Constant> {
        let (index, mut pending) = (self.index, vec![root]);
        while let Some(known) = pending.pop() {
            let made = |known| self.tables.constants.get(&(known, 0)).copied();
            let data = match index.known(known) {
                _ if made(known).is_some() => continue,
                Known::Open(position) => {
                    let declared = &index.specializations[position as usize];
                    let mut open =
                        OpenConstant::new(declared.id(), declared.scalar(), declared.default_bits());
                    open.name = declared.name().filter(|_| !index.strip_names).map(Into::into);
                    ConstantData::Open(Box::new(open))
                }
                Known::Computed { op, bits, .. } => {
                    let operands = (0..op.info().inputs().len() as u32).map(|at| index.known_part(known, at));
                    let Some(operands) = operands.clone().map(made).collect() else {
                        pending.extend([known].into_iter().chain(operands));
                        continue;
                    };
                    ConstantData::Computed { op, bits, operands }
                }
                _ => ConstantData::Lanes(index.known_lanes(known, 1)?.as_slice().into()),
            };
            self.tables.constants.insert((known, 0), self.globals.add_constant(data));
        }
        Ok(self.tables.constants[&(root, 0)])
    }

    /// A scalar that may depend on the device. The index bounds its depth.
    fn symbolic(&mut self, known: KnownId) -> Result<Constant> {
        if let Some(&made) = self.tables.constants.get(&(known, 0)) {
            return Ok(made);
        }
        let data = match self.index.known(known) {
            Known::DescriptorSize(id) => ConstantData::DescriptorSize(self.ty(id)?),
            Known::Expression { op, .. } => {
                let operands = (0..op.info().inputs().len() as u32)
                    .map(|at| self.symbolic(self.index.known_part(known, at)));
                ConstantData::Expression(op, operands.collect::<Result<_>>()?)
            }
            _ => return self.scalar(known),
        };
        let made = self.globals.add_constant(data);
        self.tables.constants.insert((known, 0), made);
        Ok(made)
    }

    /// A constant of type `ty` as data. Recurses once for each level of `ty`.
    pub(super) fn constant(&mut self, known: KnownId, ty: Ty) -> Result<Constant> {
        if let Some(&made) = self.tables.constants.get(&(known, ty.id)) {
            return Ok(made);
        }
        let data = match self.index.known(known) {
            Known::Zero => ConstantData::Zero,
            Known::Undef => ConstantData::Undef,
            Known::DescriptorSize(_) | Known::Expression { .. } if ty.lanes == 1 => {
                return self.symbolic(known);
            }
            Known::Open(_) | Known::Computed { .. } => return self.scalar(known),
            Known::SymbolicVector(_) => {
                let index = self.index;
                ConstantData::Composite(
                    (0..ty.lanes.into())
                        .map(|lane| self.scalar(index.known_part(known, lane)))
                        .collect::<Result<_>>()?,
                )
            }
            Known::Repeat(element) if !ty.is_composite() && self.index.is_symbolic(element) => {
                ConstantData::Composite([self.scalar(element)?].into())
            }
            Known::Parts(_) | Known::Repeat(_) if ty.is_composite() => self.composite(known, ty)?,
            _ => self.leaf_data(known, ty)?,
        };
        let made = self.globals.add_constant(data);
        self.tables.constants.insert((known, ty.id), made);
        Ok(made)
    }

    #[inline(never)]
    fn leaf_data(&mut self, known: KnownId, ty: Ty) -> Result<ConstantData> {
        Ok(match self.index.known(known) {
            Known::Variable(_) | Known::Derived { .. } => {
                let (variable, offset) = self.address(known)?;
                ConstantData::Address { variable, offset }
            }
            Known::Repeat(element) => {
                ConstantData::Lanes(self.index.known_lanes(element, 1)?.as_slice().into())
            }
            _ => ConstantData::Lanes(self.index.known_lanes(known, ty.lanes)?.as_slice().into()),
        })
    }

    fn composite(&mut self, known: KnownId, ty: Ty) -> Result<ConstantData> {
        let (index, count) = (self.index, self.index.part_count(ty));
        self.tables.spend(index, count.into())?;
        if ty.sort == Sort::Array
            && let Some(lanes) = self.packed(known, index.part_type(ty, 0)?, count)?
        {
            return Ok(ConstantData::Lanes(lanes));
        }
        let mut parts = Vec::with_capacity(count as usize);
        for position in 0..count {
            parts.push(self.constant(index.known_part(known, position), index.part_type(ty, position)?)?);
        }
        Ok(ConstantData::Composite(parts.into()))
    }

    /// The lanes of each element in turn, if they are all plain numbers.
    #[inline(never)]
    fn packed(&mut self, known: KnownId, element: Ty, count: u32) -> Result<Option<Box<[u64]>>> {
        let index = self.index;
        let parts = (0..count).map(|position| index.known_part(known, position));
        if !element.is_number() || !parts.clone().all(|part| index.is_plain(part)) {
            return Ok(None);
        }
        self.tables.spend(index, u64::from(count) * u64::from(element.lanes / 4))?;
        let mut lanes = Vec::with_capacity(count as usize * usize::from(element.lanes));
        for part in parts {
            match index.known(part) {
                Known::Scalar(lane) => lanes.push(lane),
                _ => lanes.extend_from_slice(&index.known_lanes(part, element.lanes)?),
            }
        }
        Ok(Some(lanes.into()))
    }

    /// A private variable that holds a constant composite, and is never written.
    pub(crate) fn constant_variable(&mut self, known: KnownId, ty: Ty) -> Result<Variable> {
        if let Some(&made) = self.tables.constant_variables.get(&(known, ty.id)) {
            return Ok(made);
        }
        let mut data = VariableData::new(AddressSpace::Private, self.sized_type(ty)?);
        data.initializer = Some(self.constant(known, ty)?);
        let made = self.globals.add_variable(data);
        self.tables.constant_variables.insert((known, ty.id), made);
        Ok(made)
    }

    /// The distance between neighbours of `pointee`, for a pointer of the type `pointer`.
    pub(crate) fn pointer_stride(&mut self, pointer: Ty, pointee: Ty) -> Result<u32> {
        if let stride @ 1.. = self.index.facts(pointer).stride {
            return Ok(stride);
        }
        let ty = self.ty(pointee.id)?;
        let types = self.globals.types();
        let stride = types.size(ty).checked_next_multiple_of(types.alignment(ty).into());
        stride
            .and_then(|stride| stride.try_into().ok())
            .ok_or_else(|| unsupported!("steps over the {pointee}, of 4 GiB or more"))
    }

    /// Where a constant pointer or a global variable points, and its type.
    fn known_pointer(&mut self, id: u32) -> Result<((Variable, u64), Ty)> {
        let definition = self.index.definition(id)?;
        let address = match definition.kind {
            Kind::Variable => (self.variable(id)?, 0),
            _ => self.address(self.index.constant(id)?.0)?,
        };
        Ok((address, definition.ty))
    }

    /// The variable that a constant pointer points into, and the bytes from its start.
    pub(crate) fn address(&mut self, known: KnownId) -> Result<(Variable, u64)> {
        let index = self.index;
        let words = match index.known(known) {
            Known::Variable(id) => return Ok((self.variable(id)?, 0)),
            Known::Derived { offset, .. } => index.words_at(offset),
            Known::Unsupported(_) => return Err(index.not_known(known)),
            _ => return Err(unsupported!("a constant pointer that does not point into a variable")),
        };
        self.tables.spend(index, words.len() as u64)?;
        let ((variable, mut offset), base) = self.known_pointer(words[4])?;
        let signed = |id: u32| -> Result<u64> {
            let unused = 64 - index.constant(id)?.1.bits.max(1);
            Ok(((index.scalar_constant(id)? << unused) as i64 >> unused) as u64)
        };
        let op = Op(words[3] as u16);
        let (mut path, pointee) = (&words[5..], index.pointee(base));
        match (op, pointee) {
            (Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr, _) => return Ok((variable, offset)),
            (Op::AccessChain | Op::InBoundsAccessChain, Some(_)) => {}
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, Some(pointee)) => {
                let stride = self.pointer_stride(base, pointee)?;
                offset = offset.wrapping_add(signed(path[0])?.wrapping_mul(stride.into()));
                path = &path[1..];
            }
            _ => return Err(unsupported!("this use of {op} in a constant")),
        }
        let mut ty = self.ty(pointee.map_or(base.id, |pointee| pointee.id))?;
        for &id in path {
            let (types, position) = (self.globals.types(), signed(id)?);
            let step = match types.element_stride(ty) {
                Some(stride) => Some(stride.wrapping_mul(position)),
                None => types.member_offset(ty, position as u32),
            };
            let Some((step, part)) = step.zip(types.part(ty, position as u32)) else {
                return Err(invalid!("the index %{id} of a constant pointer is out of range"));
            };
            (offset, ty) = (offset.wrapping_add(step), part);
        }
        Ok((variable, offset))
    }
}
