//! Turns each read of an input attachment into a fetch from an image, at the fragment's own position.
//!
//! ```text
//! var @depth: resource image<f32, SubpassData, storage>      var @depth: resource image<f32, 2D, arrayed>
//! %d = texture read image: %i, coordinate: (0, 0)      =>    %p = f2i32 (FragCoord).xy
//!                                                            %d = texture fetch image: %i,
//!                                                                     coordinate: (%p.x, %p.y, Layer), lod: 0
//! ```

use hashbrown::HashMap;
use nacre_ir::spirv::{BuiltIn, Dim};
use nacre_ir::{
    AttachmentLayer, Build, Edit, Instruction, Module, Operation, PassError, Rebuild, Rebuilder, Source,
    StageOptions, TextureKind, TextureOperand as Role, Type, TypeKind, Types, Value, ValueType,
};

use crate::common::{in_place_of, is_in_use, resize};
use crate::graphics::common::system_value;

pub(crate) fn run(module: &mut Module, options: &StageOptions) -> Result<bool, PassError> {
    let Some(layer) = options.input_attachments else { return Ok(false) };
    let (globals, functions) = module.parts_mut();
    let mut fetch = Fetch { layer, types: plain_images(globals.types_mut(), layer) };
    let variables: Vec<_> = globals
        .variables()
        .filter_map(|(variable, data)| Some((variable, *fetch.types.get(&data.ty)?)))
        .collect();
    variables.iter().for_each(|&(variable, ty)| globals[variable].ty = ty);
    let mut changed = !variables.is_empty();
    for (_, data) in functions.iter_mut().filter(|_| !fetch.types.is_empty()).collect::<Vec<_>>() {
        for ty in data.parameters.iter_mut().map(|parameter| &mut parameter.ty).chain([&mut data.result]) {
            changed |= std::mem::replace(ty, fetch.retyped(*ty)) != *ty;
        }
        let Some(body) = &mut data.body else { continue };
        if body
            .values()
            .any(|value| is_in_use(body, value) && fetch.retyped(body.ty(value)) != body.ty(value))
        {
            (*body, changed) = (Rebuilder::new(globals, body).run(&mut fetch)?, true);
        }
    }
    Ok(changed)
}

/// What each type of attachment, or of an array of them, becomes.
fn plain_images(types: &mut Types, layer: AttachmentLayer) -> HashMap<Type, Type> {
    let mut new = HashMap::new();
    for ty in types.iter().map(|it| it.0).collect::<Vec<_>>() {
        let kind = match types[ty] {
            TypeKind::Image(mut image) if image.dimension == Dim::SubpassData => {
                (image.dimension, image.arrayed, image.sampled) =
                    (Dim::Dim2D, layer != AttachmentLayer::None, Some(true));
                TypeKind::Image(image)
            }
            TypeKind::Array { element, length, stride } if new.contains_key(&element) => {
                TypeKind::Array { element: new[&element], length, stride }
            }
            _ => continue,
        };
        new.insert(ty, types.add(kind));
    }
    new
}

struct Fetch {
    layer: AttachmentLayer,
    types: HashMap<Type, Type>,
}

impl Fetch {
    fn retyped(&self, ty: ValueType) -> ValueType {
        let new = |ty: Type| self.types.get(&ty).copied().unwrap_or(ty);
        match ty {
            ValueType::Pointer { space, pointee } => ValueType::Pointer { space, pointee: new(pointee) },
            ValueType::Opaque(handle) => ValueType::Opaque(new(handle)),
            _ => ty,
        }
    }

    /// The texel that is `offset` from the fragment's own.
    fn position(&self, builder: &mut impl Build, offset: Source) -> Source {
        let (centre, offset) =
            (system_value(builder, BuiltIn::FragCoord, 4), resize(builder, offset, true, 32));
        let pixel = [0, 1].map(|axis| {
            let own = builder.f2i32(centre.lane(axis));
            if axis < builder.ty(offset).lanes() { builder.iadd(own, offset.lane(axis)) } else { own }
        });
        let layer = match self.layer {
            AttachmentLayer::None => return builder.vector(&pixel),
            AttachmentLayer::View => system_value(builder, BuiltIn::ViewIndex, 1),
            _ => system_value(builder, BuiltIn::Layer, 1),
        };
        builder.vec3(pixel[0], pixel[1], layer)
    }
}

impl Rebuild for Fetch {
    type Error = PassError;

    fn floating(&mut self, new: &mut Rebuilder<'_>, value: Value) -> Result<Edit, PassError> {
        let (operation, ty) = (new.old().operation(value), new.old().ty(value));
        Ok(if self.retyped(ty) == ty {
            Edit::Keep
        } else {
            new.body_mut().add_floating(operation, self.retyped(ty)).into()
        })
    }

    fn phi_types(&mut self, _: &Rebuilder<'_>, _: Value, types: &mut Vec<ValueType>) {
        types[0] = self.retyped(types[0]);
    }

    fn instruction(
        &mut self,
        new: &mut Rebuilder<'_>,
        value: Value,
        mut it: Instruction<'_>,
    ) -> Result<Edit, PassError> {
        let image = it.operands.first().map(|_| new.old().ty(new.old().operand(value, 0)));
        let (Operation::Texture(texture), true) =
            (it.operation, image.is_some_and(|ty| self.retyped(ty) != ty))
        else {
            it.ty = self.retyped(it.ty);
            return Ok(new.emit(it).into());
        };
        let mut operands: Vec<(Role, Source)> = texture.operands().zip(it.operands.iter().copied()).collect();
        for (_, coordinate) in operands.iter_mut().filter(|operand| operand.0 == Role::Coordinate) {
            *coordinate = self.position(new.builder(), *coordinate);
        }
        let kind = if texture.kind() == TextureKind::Read { TextureKind::Fetch } else { texture.kind() };
        if kind == TextureKind::Fetch && !texture.has(Role::Sample) && !texture.has(Role::Lod) {
            operands.push((Role::Lod, new.integer(32, 0).into()));
        }
        let fetch = |builder: &mut nacre_ir::Builder<'_>| {
            builder.texture_with(kind, texture.options(), it.ty, &operands, it.attributes)
        };
        Ok(in_place_of(new.builder(), &it, fetch).into())
    }
}
