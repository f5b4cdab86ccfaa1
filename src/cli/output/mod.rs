//! What a command makes, and writing it out.

mod destination;

use std::io::{self, IsTerminal};
use std::path::Path;

use clap::ValueEnum;
use nacre::ir::Module;

pub(crate) use self::destination::{Identity, create_folder};
use crate::failure::{Failure, Outcome, say, warning};
use crate::files::{self, is_standard, print};
use crate::highlight::Code;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Form {
    /// IR text
    Ir,
    /// Binary SPIR-V
    Spirv,
    /// SPIR-V assembly
    Spvasm,
    /// The compact stored form of the IR
    Cache,
    /// A page that shows what each pass did
    Html,
    /// The control-flow graph, for Graphviz
    Dot,
}

impl Form {
    /// The extensions that stand for it, with the one that Nacre gives first.
    pub(crate) fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Ir => &["nacre"],
            Self::Spirv => &["spv", "spirv"],
            Self::Spvasm => &["spvasm"],
            Self::Cache => &["ncache"],
            Self::Html => &["html", "htm"],
            Self::Dot => &["dot", "gv"],
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Ir => "IR text",
            Self::Spirv => "binary SPIR-V",
            Self::Spvasm => "SPIR-V assembly",
            Self::Cache => "the cache form",
            Self::Html => "a viewer page",
            Self::Dot => "a graph",
        }
    }

    /// The form that a file's name promises.
    pub(crate) fn of_name(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let has_it = |form: &Self| form.extensions().iter().any(|each| extension.eq_ignore_ascii_case(each));
        Self::value_variants().iter().copied().find(has_it)
    }

    /// Warns if a file that was written in this form has another form's name.
    pub(crate) fn warn_if_misnamed(self, path: Option<&Path>) {
        let Some(path) = path else { return };
        if let Some(promised) = Self::of_name(path).filter(|&promised| promised != self)
            && let Some(value) = promised.to_possible_value()
        {
            say(&warning(format_args!(
                "{} now holds {}, though its name says {}; `compile --emit {}` writes that",
                files::name(path),
                self.description(),
                promised.description(),
                value.get_name()
            )));
        }
    }
}

/// What a command makes. A terminal shows IR and assembly in colour.
pub(crate) enum Product {
    Ir(Box<Module>),
    Assembly(String),
    Text(String),
    Binary(Vec<u8>),
}

impl Product {
    pub(crate) fn words(words: &[u32]) -> Self {
        Self::Binary(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    fn into_bytes(self) -> Vec<u8> {
        match self {
            Self::Ir(module) => module.to_string().into(),
            Self::Assembly(text) | Self::Text(text) => text.into(),
            Self::Binary(bytes) => bytes,
        }
    }

    /// Writes it to a file, or to standard output for `-` or none.
    pub(crate) fn write(self, path: Option<&Path>) -> Outcome {
        let colours = || anstream::stdout().current_choice() != anstream::ColorChoice::Never;
        match (self, path) {
            (product, Some(path)) if !is_standard(path) => destination::write(path, &product.into_bytes())
                .map_err(|error| Failure::of_writing(files::name(path), &error)),
            (Self::Binary(_), None) if io::stdout().is_terminal() => {
                Err(Failure::usage("the output is binary; name a file with `-o`, or `-o -` for the terminal"))
            }
            (Self::Ir(module), _) if colours() => print(Code::of_module(&module).for_terminal()),
            (Self::Assembly(text), _) if colours() => print(Code::of_assembly(&text).for_terminal()),
            (product, _) => print(product.into_bytes()),
        }
    }
}
