//! Specialization constants that have no value yet, and giving them one.
//!
//! A constant is *symbolic* if it is such a constant, or is computed from one. It may be an operand,
//! an array's length, a cooperative matrix's size, the workgroup size, or part of an initializer.

mod retype;

use hashbrown::HashMap;
use nacre_ir_opcodes::{AluOp, FloatMode, evaluate, float_to_bits};
use nacre_spirv::ExecutionMode;
use smallvec::SmallVec;

use crate::{Constant, ConstantData, Globals, Module, PassError, Scalar, SideTable};

/// The value to give a specialization constant.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Specialization {
    /// Raw bits, as Vulkan passes them, cut to the constant's size. For a boolean, any but 0 is true.
    Bits(u64),
    /// A whole number, converted to the constant's type. It must fit that size, signed or not.
    Integer(i128),
    /// A real number, rounded to the constant's type. For an integer it must be whole.
    Float(f64),
    /// A truth value; 0 or 1 for a number.
    Bool(bool),
}

impl Specialization {
    /// Reads `true`, `false`, a number, or bits such as `0x3f800000`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(Self::Bits),
            None => (text.parse().ok().map(Self::Bool))
                .or_else(|| text.parse().ok().filter(|_| text != "-0").map(Self::Integer))
                .or_else(|| text.parse().ok().map(Self::Float)),
        }
    }

    /// Its bits as a constant of this type, if it can be one.
    pub fn bits(self, scalar: Scalar) -> Option<u64> {
        let (bits, is_float) = (scalar.bits(), scalar.is_float());
        let mask = u64::MAX >> (64 - bits);
        let narrowed = |op, number| Some(apply(op, 32, &[float_to_bits(number, 32)], FloatMode::default()));
        match (self, scalar) {
            (Self::Bits(given), Scalar::Bool) => Some((given != 0).into()),
            (Self::Bits(given), _) => Some(given & mask),
            (Self::Bool(truth), _) => Self::Integer(truth.into()).bits(scalar),
            (Self::Integer(number), Scalar::Bool) => Some((number != 0).into()),
            (Self::Integer(number), _) if is_float => Self::Float(number as f64).bits(scalar),
            (Self::Integer(number), _) => {
                (-(1 << (bits - 1))..=mask.into()).contains(&number).then_some(number as u64 & mask)
            }
            (Self::Float(number), Scalar::BFloat16) => narrowed(AluOp::F2bf, number),
            (Self::Float(number), Scalar::Float8E4M3) => narrowed(AluOp::F2e4m3, number),
            (Self::Float(number), Scalar::Float8E5M2) => narrowed(AluOp::F2e5m2, number),
            (Self::Float(number), _) if is_float => Some(float_to_bits(number, bits)),
            (Self::Float(number), _) if number.fract() == 0.0 => Self::Integer(number as i128).bits(scalar),
            _ => None,
        }
    }
}

/// A specialization constant that has no value yet. Several may share an id.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct OpenConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// Its name in the source.
    pub name: Option<Box<str>>,
    /// Its type.
    pub scalar: Scalar,
    /// The bits of its default, which no pass takes for its value.
    pub default_bits: u64,
}

impl OpenConstant {
    /// A constant with no name.
    pub fn new(id: u32, scalar: Scalar, default_bits: u64) -> Self {
        Self { id, name: None, scalar, default_bits }
    }
}

/// A workgroup size that depends on specialization constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SymbolicSize {
    /// A 32-bit constant for each dimension.
    pub sizes: [Constant; 3],
    /// Whether the source gave it as the built-in `WorkgroupSize`, and not as `LocalSizeId`, which
    /// takes a device feature.
    pub is_built_in: bool,
}

impl SymbolicSize {
    /// A size that is written back in the form that it came in.
    #[doc(hidden)]
    pub fn new(sizes: [Constant; 3], is_built_in: bool) -> Self {
        Self { sizes, is_built_in }
    }
}

/// Why a module cannot take the values of its specialization constants.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SpecializeError {
    /// A value does not fit its constant.
    #[error("specialization constant {id} has the type {scalar}, which cannot hold {value:?}")]
    #[non_exhaustive]
    Value {
        /// The constant's id.
        id: u32,
        /// Its type.
        scalar: Scalar,
        /// What it was given.
        value: Specialization,
    },
    /// An array or a cooperative matrix would have this size in one dimension.
    #[error("with these specialization constants, an array or a matrix would have a size of {0}")]
    Size(i64),
    /// A constant would differ between functions.
    #[error("unsupported: a constant that depends on float controls, on which the entry points disagree")]
    FloatModes,
}

fn apply(op: AluOp, bits: u8, operands: &[u64], mode: FloatMode) -> u64 {
    let inputs: SmallVec<[&[u64]; 4]> = operands.iter().map(std::slice::from_ref).collect();
    let mut output = [0];
    evaluate(op, bits, &inputs, &mut output, mode);
    output[0]
}

/// The bits of each scalar constant that has a value.
type Values = SideTable<Constant, Option<u64>>;

impl Globals {
    /// The specialization constants that have no value yet, in the source's order.
    pub fn open_constants(&self) -> impl Iterator<Item = (Constant, &OpenConstant)> {
        self.constants().filter_map(|(constant, data)| match data {
            ConstantData::Open(open) => Some((constant, &**open)),
            _ => None,
        })
    }

    /// The bit size of a symbolic constant; none for any other.
    #[doc(hidden)]
    pub fn symbolic_bits(&self, constant: Constant) -> Option<u8> {
        match &self[constant] {
            ConstantData::Open(open) => Some(open.scalar.bits()),
            ConstantData::Computed { op, bits, .. } => Some(op.info().output().bits_or(*bits)),
            _ => None,
        }
    }

    /// What each scalar constant comes to if `given` has the values of the open ones.
    #[doc(hidden)]
    pub fn evaluate_constants(
        &self,
        mode: FloatMode,
        given: impl Fn(&OpenConstant) -> Option<u64>,
    ) -> Values {
        let mut values = Values::new();
        for (_, data) in self.constants() {
            let value = match data {
                ConstantData::Lanes(lanes) if lanes.len() == 1 => Some(lanes[0]),
                ConstantData::Open(open) => given(open),
                ConstantData::Computed { op, bits, operands } => {
                    let known: Option<SmallVec<[u64; 4]>> = operands.iter().map(|&it| values[it]).collect();
                    known.map(|known| apply(*op, *bits, &known, mode))
                }
                _ => None,
            };
            values.push(value);
        }
        values
    }
}

impl Module {
    /// Gives specialization constants their values, by id, and returns whether it had any of them.
    /// The last value for an id counts, and the other constants stay open. Run the optimizer next.
    ///
    /// Variables and functions keep their handles; types and values do not.
    ///
    /// ```
    /// use nacre_ir::{Module, Specialization};
    ///
    /// let mut module: Module = "nacre 1
    ///     constant #COUNT = specialization(7, u32(4))
    ///     var @tile: workgroup array<f32, #COUNT>"
    ///     .parse()?;
    /// module.specialize(&[(7, Specialization::Integer(64))])?;
    /// assert!(module.to_string().contains("array<f32, 64>"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a value does not fit its constant, or makes a size negative. The module is then unchanged.
    pub fn specialize(&mut self, values: &[(u32, Specialization)]) -> Result<bool, SpecializeError> {
        let given = self.encode(values)?;
        self.specialize_by(|open| given.get(&(open.id, open.scalar)).copied())
    }

    /// Gives every open specialization constant its default, and returns whether there was any.
    /// The header lists them as [defaulted](crate::Header::defaulted_specializations).
    ///
    /// # Errors
    /// If that makes a size negative. The module is then unchanged.
    pub fn specialize_defaults(&mut self) -> Result<bool, SpecializeError> {
        let ids: Vec<u32> = self.globals().open_constants().map(|(_, open)| open.id).collect();
        let changed = self.specialize_by(|open| Some(open.default_bits))?;
        let defaulted = &mut self.header_mut().defaulted_specializations;
        defaulted.extend(ids);
        if changed {
            defaulted.sort_unstable();
            defaulted.dedup();
        }
        Ok(changed)
    }

    /// Changes the defaults of open specialization constants, which stay open.
    ///
    /// # Errors
    /// If a value does not fit its constant. The module is then unchanged.
    pub fn set_specialization_defaults(
        &mut self,
        values: &[(u32, Specialization)],
    ) -> Result<(), SpecializeError> {
        let given = self.encode(values)?;
        for data in self.globals_mut().constants_mut() {
            if let ConstantData::Open(open) = data {
                open.default_bits = given.get(&(open.id, open.scalar)).copied().unwrap_or(open.default_bits);
            }
        }
        Ok(())
    }

    /// Refuses a module that has open specialization constants. Whatever needs sizes or values, as
    /// lowering and the interpreter do, calls this first.
    ///
    /// # Errors
    /// One that names the first such constant.
    pub fn require_specialized(&self) -> Result<(), PassError> {
        let Some((_, open)) = self.globals().open_constants().next() else { return Ok(()) };
        let name = open.name.as_ref().map_or(String::new(), |name| format!(" {name:?}"));
        Err(PassError::Unsupported(format!(
            "specialization constant {}{name} has no value yet; specialize the module first",
            open.id
        )))
    }

    fn encode(
        &self,
        values: &[(u32, Specialization)],
    ) -> Result<HashMap<(u32, Scalar), u64>, SpecializeError> {
        let values: HashMap<u32, Specialization> = values.iter().copied().collect();
        let wanted =
            self.globals().open_constants().filter_map(|(_, open)| Some((open, *values.get(&open.id)?)));
        wanted
            .map(|(&OpenConstant { id, scalar, .. }, value)| {
                Ok(((id, scalar), value.bits(scalar).ok_or(SpecializeError::Value { id, scalar, value })?))
            })
            .collect()
    }

    fn specialize_by(
        &mut self,
        given: impl Fn(&OpenConstant) -> Option<u64>,
    ) -> Result<bool, SpecializeError> {
        if self.globals().open_constants().all(|(_, open)| given(open).is_none()) {
            return Ok(false);
        }
        let mut modes = Vec::new();
        for (_, data) in self.functions().iter() {
            if !modes.contains(&data.float_mode) {
                modes.push(data.float_mode);
            }
        }
        let values = self.globals().evaluate_constants(modes.pop().unwrap_or_default(), &given);
        if modes
            .iter()
            .any(|&mode| !self.globals().evaluate_constants(mode, &given).values().eq(values.values()))
        {
            return Err(SpecializeError::FloatModes);
        }
        retype::apply(self, &values)?;
        for entry in self.entry_points_mut() {
            if let Some([Some(x), Some(y), Some(z)]) =
                entry.symbolic_size.map(|it| it.sizes.map(|size| values[size]))
            {
                entry.symbolic_size = None;
                entry.modes.add(ExecutionMode::LocalSize, &[x as u32, y as u32, z as u32]);
            }
        }
        Ok(true)
    }
}
