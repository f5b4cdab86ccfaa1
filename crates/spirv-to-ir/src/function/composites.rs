//! Building composites and vectors, taking them apart, and choosing between them.

use arrayvec::ArrayVec;
use hashbrown::HashSet;
use nacre_ir::{Build, Flags, Intrinsic, Source, Value};
use nacre_spirv::Op;

use super::MemoryOperands;
use crate::context::{Context, Held, mismatch};
use crate::error::Result;
use crate::families;
use crate::ty::{Sort, Ty};

pub(super) type Scalars = ArrayVec<Source, 16>;

impl Context<'_> {
    /// `vector` with one lane replaced.
    pub(super) fn with_lane(&mut self, vector: Source, lane: u8, scalar: Source) -> Source {
        let lanes = 0..self.builder.ty(vector).lanes();
        let scalars: Scalars =
            lanes.map(|at| if at == lane { scalar.lane(0) } else { vector.lane(at) }).collect();
        self.builder.vector(&scalars)
    }

    #[inline]
    pub(super) fn extract(&mut self, result: Ty, words: &[u32]) -> Result<Held> {
        let (mut held, mut ty) = self.operand(words[3])?;
        for &position in &words[4..] {
            if ty.is_composite() {
                (held, ty) = self.part(held, ty, position)?;
                continue;
            }
            let (part, whole) = (self.index.checked_part_type(ty, position)?, self.source_of(held, ty)?);
            held = Held::Leaf(if ty.is_number() {
                whole.lane(position as u8)
            } else {
                let position = self.builder.integer(32, position.into());
                families::matrix_extract(self, whole, position.into())?
            });
            ty = part;
        }
        ensure!(self.index.same_type(ty, result), "the part has the type {ty}, not {result}");
        match held {
            Held::Memory(pointer) if !ty.is_composite() => {
                self.read_memory(pointer, ty, MemoryOperands::default())
            }
            _ => Ok(held),
        }
    }

    pub(super) fn insert(&mut self, ty: Ty, words: &[u32]) -> Result<Held> {
        let (object, whole) = (self.operand(words[3])?, self.typed(words[4], ty)?);
        let mut path = &words[5..];
        if self.index.is_small(ty) {
            return self.replace(whole, ty, path, object);
        }
        let temporary = match whole {
            Held::Memory(temporary) if self.may_consume(words[4]) => temporary,
            _ => self.in_temporary(whole, ty)?,
        };
        let (mut pointer, mut inner) = (temporary, ty);
        while let (true, [position, rest @ ..]) = (inner.is_composite(), path) {
            inner = self.index.checked_part_type(inner, *position)?;
            (pointer, path) = (self.builder.part(pointer, *position), rest);
        }
        let part = self.replace(Held::Memory(pointer), inner, path, object)?;
        self.write_memory(pointer, part, inner, MemoryOperands::default())?;
        Ok(Held::Memory(temporary))
    }

    /// `whole` with `object` at the end of `path`. It shares all that is not on the path.
    fn replace(&mut self, whole: Held, ty: Ty, path: &[u32], object: (Held, Ty)) -> Result<Held> {
        let Some((&position, rest)) = path.split_first() else {
            ensure!(self.index.same_type(ty, object.1), "the part has the type {ty}, not {}", object.1);
            return Ok(object.0);
        };
        let part_type = self.index.checked_part_type(ty, position)?;
        if ty.is_composite() {
            return self.gather(ty, |context, at, inner| {
                let part = context.part(whole, ty, at)?.0;
                if at == position { context.replace(part, inner, rest, object) } else { Ok(part) }
            });
        }
        let element = self.replace(object.0, part_type, rest, object)?;
        let (old, element) = (self.source_of(whole, ty)?, self.source_of(element, part_type)?);
        if ty.is_number() {
            return Ok(Held::Leaf(self.with_lane(old, position as u8, element)));
        }
        let position = self.builder.integer(32, position.into());
        families::matrix_insert(self, old, position.into(), element).map(Held::Leaf)
    }

    #[inline]
    pub(super) fn construct(&mut self, ty: Ty, ids: &[u32]) -> Result<Held> {
        if ty.is_number() {
            let mut scalars = Scalars::new();
            for &id in ids {
                let part = self.leaf(id)?;
                if !part.ty.is_like(Ty { lanes: part.ty.lanes, ..ty }) {
                    return Err(mismatch(id, part.ty, &format_args!("a part of {ty}")));
                }
                ensure!(
                    scalars.len() as u8 + part.ty.lanes <= ty.lanes,
                    "there are too many components for {ty}"
                );
                (0..part.ty.lanes).for_each(|lane| scalars.push(part.source.lane(lane)));
            }
            ensure!(scalars.len() == usize::from(ty.lanes), "there are too few components for {ty}");
            return Ok(Held::Leaf(self.builder.vector(&scalars)));
        }
        if let (Sort::CooperativeMatrix, &[element]) = (ty.sort, ids) {
            return self.replicate(ty, element);
        }
        self.importer().check_loadable(ty)?;
        ensure!(
            ty.is_composite() && self.index.part_count(ty) as usize == ids.len(),
            "a {ty} cannot be made of {} parts",
            ids.len()
        );
        self.assemble(ty, |position| ids[position as usize])
    }

    pub(super) fn replicate(&mut self, ty: Ty, id: u32) -> Result<Held> {
        self.importer().check_loadable(ty)?;
        if ty.is_composite() {
            return self.assemble(ty, |_| id);
        }
        let element = self.like(id, self.index.part_type(ty, 0)?)?;
        if ty.is_number() {
            return Ok(Held::Leaf(element.splat(0, ty.lanes)));
        }
        let matrix = self.memory_type(ty)?;
        families::matrix_splat(self, matrix, element).map(Held::Leaf)
    }

    fn assemble(&mut self, ty: Ty, id_at: impl Fn(u32) -> u32) -> Result<Held> {
        if self.index.is_small(ty) {
            return self.gather(ty, |context, position, part| context.typed(id_at(position), part));
        }
        let temporary = self.temporary_for(ty)?;
        self.spend(self.index.part_count(ty).into())?;
        for position in 0..self.index.part_count(ty) {
            let part_type = self.index.part_type(ty, position)?;
            let (part, pointer) =
                (self.typed(id_at(position), part_type)?, self.builder.part(temporary, position));
            self.write_memory(pointer, part, part_type, MemoryOperands::default())?;
        }
        Ok(Held::Memory(temporary))
    }

    #[inline]
    pub(super) fn shuffle(&mut self, ty: Ty, words: &[u32]) -> Result<Source> {
        let (left, right, picks) = (self.leaf(words[3])?, self.leaf(words[4])?, &words[5..]);
        let fits = |side: Ty| side.is_like(Ty { lanes: side.lanes, ..ty });
        let fits = fits(left.ty) && fits(right.ty) && picks.len() == usize::from(ty.lanes);
        ensure!(fits, "a shuffle of {} and {} cannot give {ty}", left.ty, right.ty);
        let (split, total) = (u32::from(left.ty.lanes), u32::from(left.ty.lanes + right.ty.lanes));
        let mut scalars = Scalars::new();
        for &pick in picks {
            // An undefined component repeats a defined one, which keeps a swizzle a swizzle.
            let pick = if pick == u32::MAX {
                picks.iter().copied().find(|&other| other != pick).unwrap_or(0)
            } else {
                pick
            };
            ensure!(pick < total, "the shuffle's component {pick} is out of range");
            scalars.push(if pick < split {
                left.source.lane(pick as u8)
            } else {
                right.source.lane((pick - split) as u8)
            });
        }
        Ok(self.builder.vector(&scalars))
    }

    /// The lane of `vector` that `index` names; any lane if that is out of range.
    pub(crate) fn extract_dynamic(&mut self, vector: Source, index: Source) -> Source {
        let (lanes, bits) = (self.builder.ty(vector).lanes(), self.builder.ty(index).bits());
        if let Some(lane) = self.builder.body().constant_splat(index) {
            return vector.lane(lane.min(u64::from(lanes) - 1) as u8);
        }
        (1..lanes).fold(vector.lane(0), |earlier, lane| {
            let number = self.builder.integer(bits, lane.into());
            let is_it = self.builder.ieq(index, number);
            self.builder.bcsel(is_it, vector.lane(lane), earlier)
        })
    }

    pub(super) fn dynamic_lane(&mut self, op: Op, ty: Ty, words: &[u32]) -> Result<Source> {
        let vector = self.number(words[3])?;
        if op == Op::VectorExtractDynamic {
            let index = self.scalar_integer(words[4])?;
            return Ok(self.extract_dynamic(vector.source, index.source));
        }
        ensure!(vector.ty.is_like(ty), "the vector has the type {}, not {ty}", vector.ty);
        let (scalar, index) = (self.like(words[4], Ty { lanes: 1, ..ty })?, self.scalar_integer(words[5])?);
        if let Some(lane) = self.builder.body().constant_splat(index.source) {
            return Ok(self.with_lane(vector.source, lane.min(u8::MAX.into()) as u8, scalar));
        }
        let numbers: ArrayVec<u64, 16> = (0..ty.lanes.into()).collect();
        let numbers = self.builder.constant(index.ty.bits, &numbers);
        let is_it = self.builder.ieq(index.source, numbers);
        Ok(self.builder.bcsel(is_it, scalar, vector.source))
    }

    pub(super) fn select(&mut self, ty: Ty, words: &[u32]) -> Result<Held> {
        if ty.is_number() {
            let condition = self.leaf(words[3])?;
            if condition.ty.sort != Sort::Bool || condition.ty.lanes != 1 && condition.ty.lanes != ty.lanes {
                return Err(mismatch(words[3], condition.ty, &"a condition"));
            }
            let (then, otherwise) = (self.like(words[4], ty)?, self.like(words[5], ty)?);
            return Ok(Held::Leaf(self.builder.bcsel(condition.source, then, otherwise)));
        }
        self.importer().check_loadable(ty)?;
        let (condition, sides) =
            (self.condition(words[3])?, [self.typed(words[4], ty)?, self.typed(words[5], ty)?]);
        if self.index.is_small(ty) {
            return self.select_leaves(condition, sides, ty);
        }
        let place = self.new_place(ty)?;
        self.builder.open_if(condition);
        self.put(place, sides[0], ty)?;
        self.builder.open_else();
        self.put(place, sides[1], ty)?;
        self.builder.close();
        Ok(place)
    }

    fn select_leaves(&mut self, condition: Source, sides: [Held; 2], ty: Ty) -> Result<Held> {
        if ty.is_composite() {
            return self.gather(ty, |context, position, part| {
                let parts =
                    [context.part(sides[0], ty, position)?.0, context.part(sides[1], ty, position)?.0];
                context.select_leaves(condition, parts, part)
            });
        }
        let (then, otherwise) = (self.source_of(sides[0], ty)?, self.source_of(sides[1], ty)?);
        if ty.is_number() {
            return Ok(Held::Leaf(self.builder.bcsel(condition, then, otherwise)));
        }
        // Two pointers that agree on a layout, or on a space, keep it.
        let agreed = self.builder.ty(then);
        let wanted = if agreed == self.builder.ty(otherwise) { agreed } else { self.value_type(ty)? };
        let operands = [condition, self.conform(then, wanted)?, self.conform(otherwise, wanted)?];
        let chosen = self.builder.intrinsic(Intrinsic::SELECT, wanted, &operands, &[]);
        Ok(self.held_leaf(chosen.into(), ty))
    }

    pub(super) fn copy_object(&mut self, ty: Ty, id: u32) -> Result<Held> {
        let held = self.typed(id, ty)?;
        // A non-uniform index is seen by the access chain that takes it.
        if !ty.is_number() {
            self.pass_on_non_uniform(held);
        }
        Ok(held)
    }

    /// For a result that is an older value: marks that if the result is non-uniform. Its accesses in
    /// this function know without, but not those in a function that it is passed to.
    pub(super) fn pass_on_non_uniform(&mut self, held: Held) {
        if self.builder.flags().contains(Flags::NON_UNIFORM)
            && let Held::Pointer(value, _) | Held::Leaf(Source { value, .. }) = held
            && self.builder.body().block(value).is_some()
        {
            let flags = self.builder.body().flags(value) | Flags::NON_UNIFORM;
            self.builder.body_mut().set_flags(value, flags);
        }
    }

    /// Values hold no layout, so a logical copy is the value itself once the shapes are known to match.
    pub(super) fn copy_logical(&mut self, ty: Ty, id: u32) -> Result<Held> {
        let (held, from) = self.operand(id)?;
        let (index, mut seen, mut pending) = (self.index, HashSet::new(), vec![(from, ty)]);
        while let Some((left, right)) = pending.pop() {
            if index.same_type(left, right) || !seen.insert((left.id, right.id)) {
                continue;
            }
            let alike = matches!(left.sort, Sort::Array | Sort::Struct) && left.sort == right.sort;
            ensure!(
                alike && index.part_count(left) == index.part_count(right),
                "the {from} does not have the shape of the {ty}"
            );
            let count = if left.sort == Sort::Array { 1 } else { index.part_count(left) };
            self.spend(count.into())?;
            for position in 0..count {
                pending.push((index.part_type(left, position)?, index.part_type(right, position)?));
            }
        }
        if !index.facts(ty).has_pointers {
            return Ok(held);
        }
        if index.is_small(ty) {
            return self.with_own_pointers(held, from, ty);
        }
        let temporary = self.temporary_for(ty)?;
        self.copy_parts(temporary, held, from, ty)?;
        Ok(Held::Memory(temporary))
    }

    /// Two structs may store one pointer type differently, so they cannot be copied whole.
    fn copy_parts(&mut self, target: Value, held: Held, from: Ty, ty: Ty) -> Result<()> {
        let mut pending = vec![(target, held, from, ty)];
        while let Some((target, mut held, from, ty)) = pending.pop() {
            if self.index.is_small(ty) {
                held = self.with_own_pointers(held, from, ty)?;
            } else if self.index.facts(ty).has_pointers {
                self.spend(self.index.part_count(ty).into())?;
                for position in 0..self.index.part_count(ty) {
                    let (part, part_type) = self.part(held, from, position)?;
                    let place = self.builder.part(target, position);
                    pending.push((place, part, part_type, self.index.part_type(ty, position)?));
                }
                continue;
            }
            self.write_memory(target, held, ty, MemoryOperands::default())?;
        }
        Ok(())
    }

    /// A small value as one of `ty`, with each pointer as it is outside any struct.
    fn with_own_pointers(&mut self, held: Held, from: Ty, ty: Ty) -> Result<Held> {
        let mut leaves = Vec::new();
        self.each_leaf(held, from, &mut |_, source| leaves.push(source))?;
        let mut leaves = leaves.into_iter();
        self.of_leaves(ty, &mut |context, wanted| {
            leaves.next().unwrap_or_else(|| context.builder.undef(wanted).into())
        })
    }
}
