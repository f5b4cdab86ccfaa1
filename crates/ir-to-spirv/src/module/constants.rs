//! Variables' initializers, and constants that depend on a device's descriptor sizes.

use hashbrown::HashMap;
use nacre_ir::{AddressSpace, AluOp, Constant, ConstantData, Type, TypeKind};
use nacre_spirv::Op;

use super::{Layout, ModuleWriter};
use crate::number::{Class, Content, Id, Number, Shape};
use crate::selection::core_instruction;

impl ModuleWriter<'_> {
    /// Constant data of type `ty`, for a variable in `space`. It recurses as deeply as the type nests.
    pub(crate) fn data(&mut self, constant: Constant, space: AddressSpace, ty: Type) -> Id {
        let type_id = self.type_in(space, ty);
        // A type that nests too deeply has been refused, and has no id.
        if type_id == 0 {
            return 0;
        }
        if let Some(&known) = self.constants.get(&(constant, type_id)) {
            return known;
        }
        let globals = self.ir.globals();
        let id = match &globals[constant] {
            ConstantData::Zero | ConstantData::Undef => self.intern_constant(Op::ConstantNull, type_id, &[]),
            ConstantData::Lanes(lanes) => self.lanes(lanes, space, ty),
            ConstantData::Open(_) | ConstantData::Computed { .. }
                if let Some(shape) = self.scalar_shape(ty) =>
            {
                self.scalar_constant(constant, shape)
            }
            ConstantData::Composite(parts) if let Some(element) = globals.types().matrix_element(ty) => {
                let element =
                    self.scalar_constant(parts[0], Shape::new(Class::of(element), element.bits(), 1));
                self.composite(type_id, &[element])
            }
            ConstantData::Composite(parts) => {
                let part_types = (0..).map_while(|index| globals.types().part(ty, index));
                let parts: Vec<Id> =
                    parts.iter().zip(part_types).map(|(part, ty)| self.data(*part, space, ty)).collect();
                self.composite(type_id, &parts)
            }
            _ => self.unsupported("an initializer that holds an address or a descriptor's size"),
        };
        self.constants.insert((constant, type_id), id);
        id
    }

    fn lanes(&mut self, lanes: &[u64], space: AddressSpace, ty: Type) -> Id {
        if let Some(shape) = self.scalar_shape(ty) {
            return self.constant(shape, lanes);
        }
        let types = self.ir.globals().types();
        let type_id = self.type_in(space, ty);
        let parts = match types[ty] {
            TypeKind::CooperativeMatrix { element, .. } | TypeKind::SymbolicMatrix { element, .. } => {
                vec![self.constant(Shape::new(Class::of(element), element.bits(), 1), lanes)]
            }
            _ => {
                let (Some(element), Some(count @ 1..)) = (types.element(ty), types.part_count(ty)) else {
                    return self.unsupported("an initializer that does not fit its type");
                };
                let chunks = lanes.chunks((lanes.len() / count as usize).max(1));
                chunks.map(|lanes| self.lanes(lanes, space, element)).collect()
            }
        };
        self.intern_constant(Op::ConstantComposite, type_id, &parts)
    }

    pub(crate) fn descriptor_size(&mut self, descriptor: Type) -> Id {
        let (word, descriptor) = (self.number_type(Shape::UINT), self.ty(descriptor, Layout::AsGiven));
        self.intern_constant(Op::ConstantSizeOfEXT, word, &[descriptor])
    }

    /// An expression over descriptor sizes, as specialization-constant operations.
    pub(crate) fn symbolic(&mut self, root: Constant) -> Id {
        let globals = self.ir.globals();
        let mut done: HashMap<Constant, Number> = HashMap::new();
        let mut stack = vec![root];
        while let Some(&constant) = stack.last() {
            let number = match &globals[constant] {
                _ if done.contains_key(&constant) => done[&constant],
                ConstantData::DescriptorSize(ty) => Shape::UINT.holding(self.descriptor_size(*ty)),
                ConstantData::Lanes(lanes) => Shape::UINT.constant(lanes.first().copied().unwrap_or(0)),
                ConstantData::Open(_) | ConstantData::Computed { .. } => {
                    let shape = self.symbolic_shape(constant, Class::Uint).with_class(Class::Uint);
                    shape.holding(self.scalar_constant(constant, shape))
                }
                ConstantData::Expression(op, operands) => {
                    if let Some(pending) = operands.iter().find(|operand| !done.contains_key(*operand)) {
                        stack.push(*pending);
                        continue;
                    }
                    let operands: Vec<Number> = operands.iter().map(|operand| done[operand]).collect();
                    self.constant_operation(*op, &operands)
                }
                _ => Shape::UINT.constant(0),
            };
            done.insert(constant, number);
            stack.pop();
        }
        self.as_shape(done[&root], Shape::UINT)
    }

    /// Expressions hold booleans as words, so each side is converted where it has to be.
    fn as_shape(&mut self, number: Number, shape: Shape) -> Id {
        let (zero, one) = (Shape::UINT.constant(0), Shape::UINT.constant(1));
        match number.content {
            Content::Constant([lane, ..]) if shape == Shape::BOOL => {
                self.constant(shape, &[(lane != 0).into()])
            }
            _ if number.shape == shape => self.scalar_id(number),
            _ if shape == Shape::BOOL => self.specialized(Op::INotEqual, shape, &[number, zero]),
            _ => self.specialized(Op::Select, shape, &[number, one, zero]),
        }
    }

    fn scalar_id(&mut self, number: Number) -> Id {
        number.id().unwrap_or_else(|| self.constant(number.shape, &[number.splat().unwrap_or(0)]))
    }

    fn specialized(&mut self, op: Op, shape: Shape, operands: &[Number]) -> Id {
        let ty = self.number_type(shape);
        let words: Vec<u32> = [op.0.into()]
            .into_iter()
            .chain(operands.iter().map(|operand| self.scalar_id(*operand)))
            .collect();
        self.intern_constant(Op::SpecConstantOp, ty, &words)
    }

    fn constant_operation(&mut self, op: AluOp, operands: &[Number]) -> Number {
        let on_booleans = operands.iter().any(|operand| operand.shape == Shape::BOOL);
        let instruction = match op {
            AluOp::Bcsel => Some(Op::Select),
            AluOp::Inot if on_booleans => Some(Op::LogicalNot),
            _ => core_instruction(op),
        };
        let Some(instruction) = instruction else {
            return Shape::UINT
                .holding(self.unsupported(format_args!("`{op}` in a descriptor's offset or stride")));
        };
        let operands: Vec<Number> = (operands.iter().enumerate())
            .map(|(index, operand)| {
                let is_condition = index == 0 && matches!(instruction, Op::Select | Op::LogicalNot);
                let shape = if is_condition { Shape::BOOL } else { Shape::UINT };
                shape.holding(self.as_shape(*operand, shape))
            })
            .collect();
        let is_boolean = op.info().output().bits() == 1 || instruction == Op::LogicalNot;
        let shape = if is_boolean { Shape::BOOL } else { Shape::UINT };
        shape.holding(self.specialized(instruction, shape, &operands))
    }
}
