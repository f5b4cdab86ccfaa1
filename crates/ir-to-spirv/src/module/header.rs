//! Joins the sections, under a header that declares all that they need.
//!
//! For a module from SPIR-V that is what its source declared, since the code is chosen to fit.
//! For one that was built by hand, it is found here from the grammar.

use nacre_spirv::{
    AddressingModel, BuiltIn, Capability, Category, Extension, Features, HEADER_WORDS, Header, Missing, Op,
    OperandKind, Parser, Reader, Requirements, Version, Writer,
};

use super::ModuleWriter;
use crate::Error;

struct Declared {
    features: Features,
    capabilities: Vec<Capability>,
    extensions: Vec<Extension>,
}

impl Declared {
    fn add_capability(&mut self, capability: Capability) -> Result<(), Missing> {
        if self.features.capabilities.contains(capability) {
            return Ok(());
        }
        self.features.capabilities.insert(capability);
        self.capabilities.push(capability);
        capability.info().map_or(Ok(()), |info| self.meet(info.requirements()))
    }

    fn add_extension(&mut self, extension: Extension) {
        if !self.features.extensions.contains(extension) {
            self.features.extensions.insert(extension);
            self.extensions.push(extension);
        }
    }

    fn meet(&mut self, needs: &Requirements) -> Result<(), Missing> {
        loop {
            match self.features.check(needs) {
                Err(Missing::Capability([.., any])) => {
                    let first = needs.capabilities().iter().find(|each| **each != Capability::Kernel);
                    self.add_capability(*first.unwrap_or(any))?;
                }
                Err(Missing::Version { extensions: [first, ..], .. }) => self.add_extension(*first),
                other => return other,
            }
        }
    }

    fn meet_all(&mut self, words: &[u32]) -> Result<(), Error> {
        let malformed = |error| Error::Unsupported(format!("operands that the grammar refuses ({error})"));
        let lacks = |name: &str, missing| Error::Unsupported(format!("{name}, which {missing}"));
        let mut parser = Parser::new();
        for instruction in Reader::new(words).map_err(malformed)? {
            let instruction = instruction.map_err(malformed)?;
            if let Some(info) = instruction.info() {
                self.meet(info.requirements()).map_err(|missing| lacks(info.name(), missing))?;
            }
            for operand in parser.operands(&instruction).map_err(malformed)? {
                let (kind, word) = (operand.kind(), operand.words()[0]);
                // Vertex blocks declare these whether or not they are used.
                let declared_freely = kind == OperandKind::BuiltIn
                    && matches!(BuiltIn(word), BuiltIn::ClipDistance | BuiltIn::CullDistance);
                // The grammar does not know that AMD's extension brings scans to the capability Groups.
                let declared_freely = declared_freely
                    || kind == OperandKind::GroupOperation
                        && self.features.capabilities.contains(Capability::Groups);
                let rows = match kind.category() {
                    Category::BitEnum => kind.enumerants(),
                    _ => kind
                        .enumerant(word)
                        .filter(|_| !declared_freely)
                        .map_or(&[][..], std::slice::from_ref),
                };
                for row in rows.iter().filter(|row| word & row.value() == row.value()) {
                    self.meet(row.requirements()).map_err(|missing| lacks(row.name(), missing))?;
                }
            }
        }
        Ok(())
    }
}

impl ModuleWriter<'_> {
    pub(crate) fn finish(mut self) -> Result<Vec<u32>, Error> {
        self.check()?;
        let source = self.ir.header();
        // Stored IR may give one by its number. The grammar's check below does not see the capabilities.
        if let Some(unknown) = source.capabilities.iter().find(|capability| capability.info().is_none()) {
            return Err(Error::Unsupported(format!("the unknown capability {}", unknown.0)));
        }
        let mut declared = Declared {
            features: *self.profile.features(),
            capabilities: source.capabilities.clone(),
            extensions: Vec::new(),
        };
        for (name, _) in &self.imports {
            let non_semantic = name.starts_with("NonSemantic.") && source.version < Version::V1_6;
            let extension = if non_semantic {
                Some(Extension::SPV_KHR_non_semantic_info)
            } else {
                Extension::from_name(name)
            };
            extension.into_iter().for_each(|extension| declared.add_extension(extension));
        }
        let mut addressing = self.ir.globals().types().addressing();
        if self.required.contains(&Capability::PhysicalStorageBufferAddresses) {
            addressing = AddressingModel::PhysicalStorageBuffer64;
        }
        if self.ir.entry_points().is_empty() {
            self.require(Capability::Linkage);
        }
        for &capability in [Capability::Shader].iter().chain(&self.required) {
            let lacks = |missing| Error::Unsupported(format!("{capability}, which {missing}"));
            declared.add_capability(capability).map_err(lacks)?;
        }

        let sections = &mut self.sections;
        let mut body = std::mem::take(&mut sections.imports);
        body.instruction(Op::MemoryModel, &[addressing.0, source.memory_model.0]);
        for section in [
            &mut sections.entry_points,
            &mut sections.modes,
            &mut sections.strings,
            &mut sections.sources,
            &mut sections.names,
            &mut sections.processes,
            &mut sections.annotations,
            &mut sections.declarations,
            &mut sections.debug,
            &mut sections.prototypes,
            &mut sections.functions,
        ] {
            body.append(section);
        }
        let header = Header { version: source.version, generator: 0, bound: self.bound };
        let too_long = |_| Error::Limit { what: "words in an instruction", limit: 0xffff };
        let mut words = body.finish(header).map_err(too_long)?;
        declared.meet_all(&words)?;

        let mut opening = Writer::new();
        declared
            .capabilities
            .iter()
            .for_each(|capability| opening.instruction(Op::Capability, &[capability.0]));
        let added = declared.extensions.iter().map(|extension| extension.name());
        let is_kept =
            |name: &&str| !self.options.strip_reflection || !super::reflection::EXTENSIONS.contains(name);
        for name in added.chain(source.extensions.iter().map(|name| &**name).filter(is_kept)) {
            opening.begin(Op::Extension).string(name);
        }
        words.splice(..HEADER_WORDS, opening.finish(header).map_err(too_long)?);
        Ok(words)
    }
}
