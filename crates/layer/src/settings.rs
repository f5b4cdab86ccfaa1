//! What the user asks of the layer, through the environment.

use std::ffi::OsString;
use std::path::PathBuf;

use nacre::ir::Stage;

use crate::shader::Shader;

const MEBIBYTE: usize = 1 << 20;

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) log: Option<PathBuf>,
    pub(crate) save: Option<PathBuf>,
    pub(crate) cache_bytes: usize,
    pub(crate) link: bool,
    pub(crate) plant_fault: bool,
    skip: Vec<Choice>,
    only: Option<Vec<Choice>>,
    /// A setting that cannot be understood. It may have been meant to spare a shader, so all are spared.
    pub(crate) fault: Option<String>,
}

#[derive(Debug)]
enum Choice {
    Stage(Stage),
    /// The modules whose names, cut to the length of each bound, lie between the two.
    Names(String, String),
}

impl Choice {
    fn parse(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let (first, last) = text.split_once('-').unwrap_or((&text, &text));
        let is_prefix = |part: &str| {
            (1..=16).contains(&part.len()) && part.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        let names = (is_prefix(first) && is_prefix(last)).then(|| Self::Names(first.into(), last.into()));
        Stage::from_name(&text).map(Self::Stage).or(names)
    }

    fn holds(&self, shader: &Shader) -> bool {
        match self {
            Self::Stage(stage) => *stage == shader.stage,
            Self::Names(first, last) => {
                let name = shader.code.name();
                name[..first.len()] >= **first && name[..last.len()] <= **last
            }
        }
    }
}

impl Settings {
    /// `variable` looks a name up in the environment. An empty value is as good as none.
    pub(crate) fn read(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let value = |name: &str| variable(&format!("NACRE_LAYER_{name}")).filter(|value| !value.is_empty());
        let mut fault = None;
        let mut parsed = Parser { value: &value, fault: &mut fault };
        let choices = |text: &str| text.split(',').map(|choice| Choice::parse(choice.trim())).collect();
        let switch = |text: &str| matches!(text, "0" | "1").then_some(text == "1");
        let list = "a list of stages, modules' names or ranges of them";
        Self {
            log: value("LOG").map(PathBuf::from),
            save: value("SAVE").map(PathBuf::from),
            cache_bytes: (parsed.get("CACHE", "a number of mebibytes", |text| text.parse().ok()))
                .unwrap_or(64_usize)
                .saturating_mul(MEBIBYTE),
            link: parsed.get("LINK", "0 or 1", switch).unwrap_or(true),
            plant_fault: parsed.get("PLANT_FAULT", "0 or 1", switch).unwrap_or(false),
            skip: parsed.get("SKIP", list, choices).unwrap_or_default(),
            only: parsed.get("ONLY", list, choices),
            fault,
        }
    }

    /// Why a shader is to be left alone, if it is.
    pub(crate) fn spares(&self, shader: &Shader) -> Option<&str> {
        let among = |choices: &[Choice]| choices.iter().any(|choice| choice.holds(shader));
        if among(&self.skip) {
            Some("NACRE_LAYER_SKIP has it")
        } else if self.only.as_deref().is_some_and(|only| !among(only)) {
            Some("NACRE_LAYER_ONLY lacks it")
        } else {
            self.fault.as_deref()
        }
    }
}

struct Parser<'a> {
    value: &'a dyn Fn(&str) -> Option<OsString>,
    fault: &'a mut Option<String>,
}

impl Parser<'_> {
    fn get<T>(&mut self, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let value = (self.value)(name)?;
        let parsed = value.to_str().and_then(parse);
        if parsed.is_none() {
            *self.fault = Some(format!("NACRE_LAYER_{name} is {value:?}, which is not {expected}"));
        }
        parsed
    }
}
