//! Nacre's algebraic rule language: matchers for a build script, and SMT-LIB.
//!
//! A rule is one line, `name: pattern => replacement`, with optional guards after `if` and the
//! float restrictions that forbid it after `unless`. The language is described in `docs/rules.md`.
//!
//! ```
//! let rules = nacre_rules::Rules::parse(
//!     "example.rules",
//!     "op toy.mad(a: int, b: int, c: int) -> int commutes = iadd(imul(a, b), c)
//!      fuse: iadd(imul!(a, b), c) => toy.mad(a, b, c)",
//! )?;
//! for instance in rules.rules()[0].instances() {
//!     assert!(instance.sample(100)? > 0);
//! }
//! // A build script writes this to a file, and the crate has
//! // `static RULES: nacre_ir::matcher::RuleSet = include!(...);`.
//! let expression = rules.to_rust("nacre_ir")?;
//! assert!(expression.contains("\"fuse\""));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod emit;
mod lines;
mod parse;
mod permission;
mod rule;
mod sample;
pub mod smt;
mod tree;

pub use rule::{Instance, Rule};
pub use sample::{Counterexample, Example};

/// A fault in a rule file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}: {message}")]
pub struct Error {
    file: String,
    line: usize,
    message: String,
}

impl Error {
    /// The line of the fault, counting from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// A set of rules is too large for the matcher's 16-bit indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the rules need a table of more than 65,535 entries: split them into two sets")]
#[non_exhaustive]
pub struct TooLarge;

/// A set of rules, in which an earlier one is preferred, and the operations declared for them.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    rules: Vec<Rule>,
    declarations: Vec<rule::Declaration>,
}

impl Rules {
    /// Parses the text of one file. `file` names it in errors.
    ///
    /// # Errors
    /// For the first line that is malformed or ill-typed, or repeats a name.
    pub fn parse(file: &str, text: &str) -> Result<Rules, Error> {
        let mut rules = Rules::default();
        rules.add(file, text)?;
        Ok(rules)
    }

    /// Appends the rules of another file, which may use the operations declared so far.
    ///
    /// # Errors
    /// As for [`parse`](Self::parse). The rules before the fault have been added.
    pub fn add(&mut self, file: &str, text: &str) -> Result<(), Error> {
        for (line, text) in (1..).zip(text.lines()) {
            let code = text.split_once("//").map_or(text, |(code, _)| code).trim();
            self.add_line(code).map_err(|message| Error { file: file.to_owned(), line, message })?;
        }
        Ok(())
    }

    fn add_line(&mut self, line: &str) -> Result<(), String> {
        if let Some(text) = line.strip_prefix("op ") {
            self.declarations.push(parse::declaration(text, &self.declarations)?);
        } else if !line.is_empty() {
            let mut tokens = lines::Tokens::new(line);
            let stem = tokens.word()?;
            tokens.expect(":")?;
            for (suffix, text) in lines::expand(tokens.rest())? {
                let name = format!("{stem}{suffix}");
                if self.rules.iter().any(|rule| rule.name == name) {
                    return Err(format!("there is already a rule `{name}`"));
                }
                let rule = parse::rule(name.clone(), &text, &self.declarations);
                self.rules.push(rule.map_err(|message| format!("{name}: {message}"))?);
            }
        }
        Ok(())
    }

    /// The rules, in order.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// A constant Rust expression of type `matcher::RuleSet`, for `include!`. `ir` is the path by
    /// which the including crate knows the IR crate: `nacre_ir` or `nacre::ir`.
    ///
    /// # Errors
    /// If the tables would be too large.
    pub fn to_rust(&self, ir: &str) -> Result<String, TooLarge> {
        emit::rule_set(self, ir)
    }
}
