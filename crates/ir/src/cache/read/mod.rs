//! Reads everything but code. What could not be built is refused here, and the rest by the validator.

mod code;
mod debug;
mod input;

use std::sync::Arc;

use nacre_ir_opcodes::Rounding;
use nacre_spirv::{
    AccessQualifier, AddressingModel, Capability, CooperativeMatrixUse, Dim, ExecutionMode, ImageFormat,
    MemoryModel, Scope, SourceLanguage, Version,
};
use smallvec::SmallVec;

use self::code::Template;
use self::input::{Input, Read};
use super::format::{CHECKED_FROM, FLOAT_WIDTHS, VERSION_2, definition as tag, extent, value_type};
use super::{CacheError, VERSION};
use crate::text::syntax::DENORMALS;
use crate::{
    AddressSpace, AluOp, Constant, ConstantData, EntryPoint, Extent, FloatMode, Function, FunctionData,
    Globals, Image, Length, Member, Module, OpenConstant, Parameter, Registry, Scalar, Stage, Struct,
    SymbolicSize, Text, Type, TypeKind, ValueType, Variable, VariableData,
};

/// The tables hold the handle of each thing so far, by its position in the file.
struct Reader<'a> {
    input: Input<'a>,
    types: Vec<Type>,
    constants: Vec<Constant>,
    texts: Vec<Text>,
    variables: Vec<Variable>,
    functions: Vec<Function>,
    templates: Vec<Template>,
}

fn header(input: &mut Input<'_>) -> Read<Module> {
    let version = input.number()?;
    if !(1..=VERSION).contains(&version) {
        return Err(Box::new(CacheError::Version(version)));
    }
    input.is_version_2 = version >= VERSION_2;
    let spirv = Version::new(input.number()?, input.number()?);
    let mut module = Module::new(spirv, AddressingModel(input.number()?), MemoryModel(input.number()?));
    let header = module.header_mut();
    header.capabilities = input.list(|input| input.number().map(Capability))?;
    header.extensions = input.list(|input| input.string().map(Into::into))?;
    header.defaulted_specializations = input.list(Input::number)?;
    if input.is_version_2
        && let Some(language) = input.optional()?
    {
        header.source = Some((SourceLanguage(language), input.number()?));
    }
    Ok(module)
}

pub(super) fn module(bytes: &[u8], registry: Option<Arc<Registry>>) -> Read<Module> {
    let mut input = Input::new(bytes, CHECKED_FROM);
    let mut module = header(&mut input)?;
    let (globals, functions) = module.parts_mut();
    if let Some(registry) = registry {
        globals.set_registry(registry);
    }
    // Constants and calls refer to variables and functions that come later.
    let blank = VariableData::new(AddressSpace::Private, Type::from_index(0));
    let mut reader = Reader {
        variables: input.list(|_| Ok(globals.add_variable(blank.clone())))?,
        functions: input.list(|_| Ok(functions.add(FunctionData::default())))?,
        input,
        types: Vec::with_capacity(32),
        constants: Vec::new(),
        texts: Vec::new(),
        templates: Vec::with_capacity(32),
    };
    while reader.definition(globals)? {}
    // The rest was written apart, and spells its names out again.
    reader.input.names.clear();
    for position in 0..reader.variables.len() {
        globals[reader.variables[position]] = reader.variable()?;
    }
    for position in 0..reader.functions.len() {
        functions[reader.functions[position]] = reader.function(globals)?;
    }
    for _ in 0..reader.input.count()? {
        module.entry_points_mut().push(reader.entry_point()?);
    }
    if reader.input.is_version_2 {
        reader.debug_info(module.globals_mut())?;
    }
    if reader.input.remaining() == 0 {
        Ok(module)
    } else {
        Err(reader.input.malformed("it goes on after its end"))
    }
}

impl Reader<'_> {
    fn ty(&mut self) -> Read<Type> {
        self.input.one_of(&self.types)
    }

    fn space(&mut self) -> Read<AddressSpace> {
        self.input.name(AddressSpace::from_name)
    }

    fn value_type(&mut self) -> Read<ValueType> {
        Ok(match self.input.wide()? {
            value_type::VOID => ValueType::Void,
            value_type::NUMBER => self.number_type()?,
            value_type::POINTER => ValueType::Pointer { space: self.space()?, pointee: self.ty()? },
            value_type::OPAQUE => ValueType::Opaque(self.ty()?),
            _ => return Err(self.input.malformed("unknown kind of value")),
        })
    }

    fn number_type(&mut self) -> Read<ValueType> {
        let (bits, lanes) = (self.input.number()?, self.input.number()?);
        if ValueType::is_bit_size(bits) && ValueType::is_lane_count(lanes) {
            return Ok(ValueType::number(bits, lanes));
        }
        Err(self.input.malformed("no number has this size"))
    }

    /// Reads a type, a constant or a string, unless their list ends.
    fn definition(&mut self, globals: &mut Globals) -> Read<bool> {
        match self.input.wide()? {
            tag::END => return Ok(false),
            tag::STRING => self.texts.push(globals.add_text(self.input.string()?)),
            code @ tag::ZERO.. => {
                self.constant(code).map(|data| self.constants.push(globals.add_constant(data)))?
            }
            code => self.type_kind(code).map(|kind| self.types.push(globals.types_mut().add(kind)))?,
        }
        Ok(true)
    }

    fn extent(&mut self) -> Read<Extent> {
        match self.input.wide()? {
            extent::NATURAL => Ok(Extent::Natural),
            extent::BYTES => self.input.number().map(Extent::Bytes),
            extent::SYMBOLIC => self.input.one_of(&self.constants).map(Extent::Symbolic),
            _ => Err(self.input.malformed("unknown kind of offset or stride")),
        }
    }

    /// A length is stored as an extent is.
    fn length(&mut self) -> Read<Length> {
        Ok(match self.extent()? {
            Extent::Natural => Length::RunTime,
            Extent::Bytes(count) => Length::Fixed(count),
            Extent::Symbolic(constant) => Length::Symbolic(constant),
        })
    }

    fn type_kind(&mut self, code: u64) -> Read<TypeKind> {
        Ok(match code {
            tag::VOID => TypeKind::Void,
            tag::SCALAR => TypeKind::Scalar(self.input.name(Scalar::from_name)?),
            tag::VECTOR => TypeKind::Vector {
                element: self.ty()?,
                lanes: self.input.number()?,
                stride: self.input.number()?,
            },
            tag::MATRIX => TypeKind::Matrix {
                column: self.ty()?,
                columns: self.input.number()?,
                stride: self.input.number()?,
                row_major: self.input.flag()?,
            },
            tag::ARRAY => TypeKind::Array {
                element: self.ty()?,
                length: self.input.optional()?,
                stride: self.extent()?,
            },
            tag::STRUCT => TypeKind::Struct(Box::new(self.record()?)),
            tag::POINTER => TypeKind::Pointer { space: self.space()?, pointee: self.ty()? },
            tag::IMAGE => TypeKind::Image(Image {
                texel: self.input.optional_name(Scalar::from_name)?,
                dimension: Dim(self.input.number()?),
                arrayed: self.input.flag()?,
                multisampled: self.input.flag()?,
                format: ImageFormat(self.input.number()?),
                depth: self.input.optional()?.map(|depth| depth != 0),
                sampled: self.input.optional()?.map(|sampled| sampled != 0),
                access: self.input.optional()?.map(AccessQualifier),
            }),
            tag::SAMPLER => TypeKind::Sampler,
            tag::SAMPLED_IMAGE => TypeKind::SampledImage(self.ty()?),
            tag::ACCELERATION_STRUCTURE => TypeKind::AccelerationStructure,
            tag::RAY_QUERY => TypeKind::RayQuery,
            tag::COOPERATIVE_MATRIX => TypeKind::CooperativeMatrix {
                element: self.input.name(Scalar::from_name)?,
                scope: Scope(self.input.number()?),
                rows: self.input.number()?,
                columns: self.input.number()?,
                usage: CooperativeMatrixUse(self.input.number()?),
            },
            tag::SYMBOLIC_ARRAY => TypeKind::SymbolicArray {
                element: self.ty()?,
                length: self.input.one_of(&self.constants)?,
                stride: self.extent()?,
            },
            tag::SYMBOLIC_MATRIX => TypeKind::SymbolicMatrix {
                element: self.input.name(Scalar::from_name)?,
                shape: [self.length()?, self.length()?, self.length()?, self.length()?],
            },
            tag::BUFFER => TypeKind::Buffer(self.space()?),
            tag::HIT_OBJECT => TypeKind::HitObject,
            tag::NAMED_BARRIER => TypeKind::NamedBarrier,
            tag::EVENT => TypeKind::Event,
            tag::INCOMPLETE => TypeKind::Incomplete(self.input.string()?.into()),
            _ => return Err(self.input.malformed("unknown kind of type")),
        })
    }

    fn record(&mut self) -> Read<Struct> {
        let (name, decorations) = (self.input.optional_string()?, self.input.decorations()?);
        let count = self.input.count()?;
        let mut members = Vec::with_capacity(count);
        for _ in 0..count {
            members.push(Member {
                name: self.input.optional_string()?,
                ty: self.ty()?,
                offset: self.extent()?,
                decorations: self.input.decorations()?,
            });
        }
        Ok(Struct { name, decorations, members })
    }

    fn parts(&mut self) -> Read<Box<[Constant]>> {
        self.input.list(|input| input.one_of(&self.constants)).map(Into::into)
    }

    fn constant(&mut self, code: u64) -> Read<ConstantData> {
        Ok(match code {
            tag::ZERO => ConstantData::Zero,
            tag::UNDEF => ConstantData::Undef,
            tag::LANES => ConstantData::Lanes(self.input.list(Input::wide)?.into()),
            tag::COMPOSITE => ConstantData::Composite(self.parts()?),
            tag::ADDRESS => ConstantData::Address {
                variable: self.input.one_of(&self.variables)?,
                offset: self.input.wide()?,
            },
            tag::DESCRIPTOR_SIZE => ConstantData::DescriptorSize(self.ty()?),
            tag::OPEN => ConstantData::Open(Box::new(OpenConstant {
                id: self.input.number()?,
                name: self.input.optional_string()?,
                scalar: self.input.name(Scalar::from_name)?,
                default_bits: self.input.wide()?,
            })),
            tag::COMPUTED => ConstantData::Computed {
                op: self.input.name(AluOp::from_name)?,
                bits: self.input.number()?,
                operands: self.parts()?,
            },
            tag::EXPRESSION => ConstantData::Expression(self.input.name(AluOp::from_name)?, self.parts()?),
            _ => return Err(self.input.malformed("unknown kind of constant")),
        })
    }

    fn variable(&mut self) -> Read<VariableData> {
        let mut data = VariableData {
            name: self.input.optional_string()?,
            space: self.space()?,
            ty: self.ty()?,
            initializer: self
                .input
                .optional()?
                .map(|at| self.input.look_up(&self.constants, at as usize))
                .transpose()?,
            decorations: self.input.decorations()?,
            linkage: self.input.linkage()?,
            counter: None,
            type_name: None,
        };
        if self.input.is_version_2 {
            let counter = self.input.optional()?;
            data.counter = counter.map(|at| self.input.look_up(&self.variables, at as usize)).transpose()?;
            data.type_name = self.input.optional_string()?;
        }
        Ok(data)
    }

    fn function(&mut self, globals: &mut Globals) -> Read<FunctionData> {
        let debug = if self.input.is_version_2 { self.optional_node()? } else { None };
        let mut data = FunctionData { name: self.input.optional_string()?, debug, ..FunctionData::default() };
        for _ in 0..self.input.count()? {
            let (name, ty) = (self.input.optional_string()?, self.value_type()?);
            data.parameters.push(Parameter { name, ty, decorations: self.input.decorations()? });
        }
        (data.result, data.linkage, data.inline) =
            (self.value_type()?, self.input.linkage()?, self.input.hint()?);
        if self.input.flag()? {
            data.float_mode = self.float_mode()?;
        }
        if self.input.flag()? {
            data.body = Some(self.body(globals, &data.parameters)?);
        }
        Ok(data)
    }

    fn float_mode(&mut self) -> Read<FloatMode> {
        FLOAT_WIDTHS.into_iter().try_fold(FloatMode::default(), |mode, bits| {
            let rounding = self.input.name(|name| Rounding::ALL.iter().find(|known| known.name() == name))?;
            let denormals = self.input.name(|name| DENORMALS.into_iter().find(|known| known.1 == name))?;
            Ok(mode.with_rounding(bits, *rounding).with_denormals(bits, denormals.0))
        })
    }

    fn entry_point(&mut self) -> Read<EntryPoint> {
        let input = &mut self.input;
        let mut entry =
            EntryPoint::new(input.string()?, input.name(Stage::from_name)?, input.one_of(&self.functions)?);
        entry.interface = input.list(|input| input.one_of(&self.variables))?;
        for _ in 0..input.count()? {
            let mode = ExecutionMode(input.number()?);
            let operands: SmallVec<[u32; 3]> =
                (0..input.count()?).map(|_| input.number()).collect::<Read<_>>()?;
            entry.modes.add(mode, &operands);
        }
        if input.is_version_2
            && let Some(form) = input.optional()?
        {
            let mut size = || input.one_of(&self.constants);
            entry.symbolic_size = Some(SymbolicSize::new([size()?, size()?, size()?], form != 0));
        }
        Ok(entry)
    }
}
