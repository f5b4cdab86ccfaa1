//! What the functions of a module share: types, variables, constants and strings.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use nacre_ir_opcodes::AluOp;
use nacre_spirv::{AddressingModel, BuiltIn, Decoration};
use slotmap::{DefaultKey, SlotMap};

use crate::debug::DebugInfo;
use crate::{
    AddressSpace, Constant, Decorations, Linkage, OpenConstant, Registry, Stage, Text, Type, Types,
    ValueType, Variable,
};

/// A variable. One in the `Function` space has no initializer, and each call of a function that
/// mentions it has an instance of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VariableData {
    /// Its name in the source.
    pub name: Option<Box<str>>,
    /// Where it lives.
    pub space: AddressSpace,
    /// What it holds.
    pub ty: Type,
    /// What it holds at first.
    pub initializer: Option<Constant>,
    /// Its binding, location, built-in, interpolation, memory qualifiers and so on.
    pub decorations: Decorations,
    /// How other modules see it, under `name`.
    pub linkage: Linkage,
    /// For reflection: the buffer that holds this one's counter, as `CounterBuffer` names it. It
    /// does not keep that variable, and is cleared when that is removed.
    pub counter: Option<Variable>,
    /// For reflection: what the source calls its image, sampler or acceleration structure type.
    pub type_name: Option<Box<str>>,
}

impl VariableData {
    /// A variable with no name, initializer or decoration.
    pub fn new(space: AddressSpace, ty: Type) -> Self {
        let decorations = Decorations::default();
        Self {
            name: None,
            space,
            ty,
            initializer: None,
            decorations,
            linkage: Linkage::Internal,
            counter: None,
            type_name: None,
        }
    }

    /// The type of a pointer to it.
    #[inline]
    pub fn pointer_type(&self) -> ValueType {
        ValueType::Pointer { space: self.space, pointee: self.ty }
    }

    /// Whether it is an input or an output of `stage` whose outermost array has an element for each
    /// vertex or primitive. That array takes no locations of its own: `in vec4 color[3]` of a geometry
    /// shader is at one, and `patch out vec4 color[3]` at three.
    pub fn is_arrayed(&self, types: &Types, stage: Stage) -> bool {
        let block = types.without_arrays(self.ty);
        // A block has its qualifiers on its members, below any number of arrays.
        let has = |decoration: Decoration| {
            self.decorations.has(decoration)
                || types.members(block).iter().any(|member| member.decorations.has(decoration))
        };
        let built_in = self.decorations.built_in();
        let is_of_vertex = built_in.is_none_or(|built_in| {
            matches!(
                built_in,
                BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance
            )
        });
        block != self.ty
            && match (stage, self.space) {
                (Stage::Mesh, AddressSpace::Output) => {
                    built_in != Some(BuiltIn::PrimitiveIndicesNV) && !has(Decoration::PerTaskNV)
                }
                (Stage::Fragment, AddressSpace::Input) => has(Decoration::PerVertexKHR),
                (Stage::TessellationControl, AddressSpace::Input | AddressSpace::Output)
                | (Stage::TessellationEvaluation | Stage::Geometry, AddressSpace::Input) => {
                    is_of_vertex && !has(Decoration::Patch)
                }
                _ => false,
            }
    }
}

/// Constant data, which gets its type from where it is used. It refers only to earlier constants.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ConstantData {
    /// Zeroes and null pointers, for any type.
    Zero,
    /// Anything, for any type.
    Undef,
    /// The lanes of a scalar or vector, or of each element in turn of an array of such.
    Lanes(Box<[u64]>),
    /// Each member, element or column. Where some are symbolic, also each lane of a vector, or the
    /// one element of a cooperative matrix.
    Composite(Box<[Constant]>),
    /// A pointer into a variable.
    Address {
        /// The variable.
        variable: Variable,
        /// The bytes from its start.
        offset: u64,
    },
    /// The size of a descriptor of this type, which only a device knows.
    DescriptorSize(Type),
    /// A 32-bit scalar operation on constants, some of which depend on descriptor sizes.
    Expression(AluOp, Box<[Constant]>),
    /// A specialization constant that has no value yet.
    Open(Box<OpenConstant>),
    /// A scalar operation on scalar constants, some of which are open or computed in turn.
    Computed {
        /// What it does.
        op: AluOp,
        /// The size of the operands whose size the operation leaves open.
        bits: u8,
        /// Its operands.
        operands: Box<[Constant]>,
    },
}

impl ConstantData {
    /// The constants that it is made of.
    pub(crate) fn parts(&self) -> &[Constant] {
        match self {
            Self::Composite(parts) | Self::Expression(_, parts) | Self::Computed { operands: parts, .. } => {
                parts
            }
            _ => &[],
        }
    }
}

/// What the functions of a module share.
#[derive(Clone, Debug)]
pub struct Globals {
    types: Types,
    variables: SlotMap<DefaultKey, VariableData>,
    constants: Vec<ConstantData>,
    texts: Vec<Box<str>>,
    registry: Option<Arc<Registry>>,
    debug: Option<Box<DebugInfo>>,
}

impl Globals {
    pub(crate) fn new(addressing: AddressingModel) -> Self {
        Self {
            types: Types::new(addressing),
            variables: SlotMap::with_capacity(8),
            constants: Vec::new(),
            texts: Vec::new(),
            registry: None,
            debug: None,
        }
    }

    /// The types.
    #[inline]
    pub fn types(&self) -> &Types {
        &self.types
    }

    /// The types, to add one.
    #[inline]
    pub fn types_mut(&mut self) -> &mut Types {
        &mut self.types
    }

    /// Adds a variable.
    pub fn add_variable(&mut self, variable: VariableData) -> Variable {
        Variable(self.variables.insert(variable))
    }

    /// The variable, unless it has been removed.
    pub fn variable(&self, variable: Variable) -> Option<&VariableData> {
        self.variables.get(variable.0)
    }

    /// Every variable.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = (Variable, &VariableData)> {
        self.variables.iter().map(|(key, data)| (Variable(key), data))
    }

    /// A number above the [`index`](Variable::index) of every variable.
    pub fn variable_bound(&self) -> usize {
        self.variables.capacity() + 1
    }

    /// Removes the variables that `keep` refuses, which nothing may mention any longer.
    pub fn retain_variables(&mut self, mut keep: impl FnMut(Variable, &VariableData) -> bool) {
        let mut counted = Vec::new();
        self.variables.retain(|key, data| {
            counted.extend(data.counter.map(|counter| (key, counter)));
            keep(Variable(key), data)
        });
        for (key, counter) in counted {
            if let (false, Some(data)) = (self.variables.contains_key(counter.0), self.variables.get_mut(key))
            {
                data.counter = None;
            }
        }
    }

    /// Adds a constant.
    pub fn add_constant(&mut self, constant: ConstantData) -> Constant {
        self.constants.push(constant);
        Constant::from_index(self.constants.len() - 1)
    }

    /// Every constant, each after those that it refers to, whether or not it is still in use.
    pub fn constants(&self) -> impl ExactSizeIterator<Item = (Constant, &ConstantData)> {
        self.constants.iter().enumerate().map(|(index, data)| (Constant::from_index(index), data))
    }

    pub(crate) fn constants_mut(&mut self) -> &mut [ConstantData] {
        &mut self.constants
    }

    pub(crate) fn variables_mut(&mut self) -> impl Iterator<Item = &mut VariableData> {
        self.variables.values_mut()
    }

    /// Adds a string: a format, or the name of a source file.
    pub fn add_text(&mut self, text: &str) -> Text {
        self.texts.push(text.into());
        Text::from_index(self.texts.len() - 1)
    }

    /// Every string.
    pub fn texts(&self) -> impl ExactSizeIterator<Item = (Text, &str)> {
        self.texts.iter().enumerate().map(|(index, text)| (Text::from_index(index), &**text))
    }

    /// What describes the source, if anything does.
    #[inline]
    pub fn debug(&self) -> Option<&DebugInfo> {
        self.debug.as_deref()
    }

    /// The same, to add to it.
    #[doc(hidden)]
    pub fn debug_mut(&mut self) -> &mut DebugInfo {
        self.debug.get_or_insert_default()
    }

    /// The driver's own operations.
    #[inline]
    pub fn registry(&self) -> &Registry {
        static EMPTY: Registry = Registry::new();
        self.registry.as_deref().unwrap_or(&EMPTY)
    }

    /// Gives the module a driver's own operations. Do this before any of them is built.
    pub fn set_registry(&mut self, registry: Arc<Registry>) {
        self.registry = Some(registry);
    }
}

impl Index<Variable> for Globals {
    type Output = VariableData;

    #[inline]
    fn index(&self, variable: Variable) -> &VariableData {
        &self.variables[variable.0]
    }
}

impl IndexMut<Variable> for Globals {
    fn index_mut(&mut self, variable: Variable) -> &mut VariableData {
        &mut self.variables[variable.0]
    }
}

impl Index<Constant> for Globals {
    type Output = ConstantData;

    fn index(&self, constant: Constant) -> &ConstantData {
        &self.constants[constant.index()]
    }
}

impl Index<Text> for Globals {
    type Output = str;

    fn index(&self, text: Text) -> &str {
        &self.texts[text.index()]
    }
}
