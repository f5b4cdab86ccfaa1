//! Readable names for ids, in the style of `spirv-dis`.

use hashbrown::HashMap;

use crate::number::{FloatFormat, NumberType};
use crate::pattern::Context;
use crate::{BuiltIn, Decoration, Instruction, Op, Reader, StorageClass};

/// Names are built from other names, so nested types would otherwise grow without bound.
const LONGEST: usize = 200;

#[derive(Default)]
pub(crate) struct Names {
    by_id: HashMap<u32, String>,
    /// Each name in use, with the next suffix to try for it.
    used: HashMap<String, u32>,
}

impl Names {
    pub(crate) fn of(reader: Reader<'_>) -> Self {
        let (mut names, mut context) = (Self::default(), Context::default());
        for instruction in reader.map_while(Result::ok) {
            context.record(instruction.op(), instruction.operands());
            if let Some((id, name)) = names.suggest(&instruction, &context) {
                names.assign(id, &name);
            }
        }
        names
    }

    pub(crate) fn get(&self, id: u32) -> Option<&str> {
        self.by_id.get(&id).map(String::as_str)
    }

    fn assign(&mut self, id: u32, suggestion: &str) {
        if self.by_id.contains_key(&id) {
            return;
        }
        let legal = |each: char| if each.is_ascii_alphanumeric() { each } else { '_' };
        let mut base: String = suggestion.chars().take(LONGEST).map(legal).collect();
        // A name must not pass for the number of another id.
        if base.chars().next().is_none_or(|first| first.is_ascii_digit()) {
            base.insert(0, '_');
        }
        let mut name = base.clone();
        while self.used.contains_key(&name) {
            let suffix = self.used.entry_ref(&base).or_default();
            name = format!("{base}_{suffix}");
            *suffix += 1;
        }
        self.used.insert(name.clone(), 0);
        self.by_id.insert(id, name);
    }

    fn suggest(&self, instruction: &Instruction<'_>, context: &Context) -> Option<(u32, String)> {
        let name = |id: u32| self.get(id).map_or_else(|| id.to_string(), String::from);
        let suggestion = match (instruction.op(), instruction.operands()) {
            (Op::Name, &[id, ..]) => return Some((id, instruction.string(1).ok()?.0.to_text())),
            (Op::Decorate, &[id, decoration, built_in]) if Decoration(decoration) == Decoration::BuiltIn => {
                return Some((id, format!("gl_{}", BuiltIn(built_in).name()?)));
            }
            (Op::TypeVoid, _) => "void".into(),
            (Op::TypeBool, _) => "bool".into(),
            (Op::TypeInt, &[_, bits, signed]) => {
                let sign = if signed == 0 { "u" } else { "" };
                match bits {
                    8 => format!("{sign}char"),
                    16 => format!("{sign}short"),
                    32 => format!("{sign}int"),
                    64 => format!("{sign}long"),
                    _ => format!("{sign}int{bits}"),
                }
            }
            (Op::TypeFloat, &[id, bits, ..]) => match context.number_type(id)? {
                NumberType::Float(FloatFormat::HALF) => "half".into(),
                NumberType::Float(FloatFormat::SINGLE) => "float".into(),
                NumberType::Float(FloatFormat::DOUBLE) => "double".into(),
                NumberType::Float(FloatFormat::BFLOAT) => "bfloat16".into(),
                _ => format!("fp{bits}"),
            },
            (Op::TypeVector, &[_, lane, count]) => format!("v{count}{}", name(lane)),
            (Op::TypeMatrix, &[_, column, count]) => format!("mat{count}{}", name(column)),
            (Op::TypeArray, &[_, element, length]) => format!("_arr_{}_{}", name(element), name(length)),
            (Op::TypeRuntimeArray, &[_, element]) => format!("_runtimearr_{}", name(element)),
            (Op::TypePointer, &[_, class, pointee]) => {
                format!("_ptr_{}_{}", StorageClass(class), name(pointee))
            }
            (Op::TypeUntypedPointerKHR, &[_, class]) => format!("_ptr_{}", StorageClass(class)),
            (Op::TypeStruct, &[id, ..]) => format!("_struct_{id}"),
            (Op::ConstantTrue, _) => "true".into(),
            (Op::ConstantFalse, _) => "false".into(),
            (Op::Constant, &[result_type, _, low, ref high @ ..]) => {
                let number = context.number_type(result_type)?;
                let value = u64::from(low) | high.first().map_or(0, |high| u64::from(*high) << 32);
                let mut text = format!("{}_", name(result_type));
                number.write(&mut text, number.canonical(value)).ok()?;
                text.replace('-', "n")
            }
            _ => return None,
        };
        Some((instruction.result()?, suggestion))
    }
}
