//! `--emit html`: one self-contained page with the code after each step that changed it.

mod marks;

use std::fmt::Write;
use std::ops::Range;

use nacre::ir::Module;
use nacre::ir::text::Token;

use self::marks::Marks;
use crate::highlight::Code;

/// The text of all steps together, past which the later steps share one column.
const TEXT_BUDGET: usize = 8 << 20;

pub(crate) struct Viewer {
    spirv: Option<Code>,
    steps: Vec<(&'static str, Code)>,
    size: usize,
}

impl Viewer {
    /// Starts with the disassembled input, if it was SPIR-V, and the module that it became.
    pub(crate) fn new(assembly: Option<&str>, module: &Module) -> Self {
        let mut viewer = Self { spirv: assembly.map(Code::of_assembly), steps: Vec::new(), size: 0 };
        viewer.add_if_new(if assembly.is_some() { "frontend" } else { "input" }, module);
        viewer
    }

    fn add_if_new(&mut self, title: &'static str, module: &Module) {
        let code = Code::of_module(module);
        if self.steps.last().is_none_or(|(_, last)| last.text() != code.text()) {
            self.size += code.text().len();
            self.steps.push((title, code));
        }
    }

    pub(crate) fn observe(&mut self, step: nacre::Step<'_>) {
        if step.changed() && self.size < TEXT_BUDGET {
            self.add_if_new(step.name(), step.module());
        }
    }

    /// The page, given the module as the pipeline left it.
    pub(crate) fn finish(mut self, title: &str, module: &Module) -> String {
        self.add_if_new("all later steps", module);
        let (title, style, script) = (escape(title), include_str!("page.css"), include_str!("page.js"));
        let mut out = format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<title>{title}</title>\n\
             <style>\n{style}</style>\n<header><h1>{title}</h1>\n\
             <span class=\"new\">new in this step</span> <span class=\"gone\">gone in the next</span>\n\
             <span>Click a value to light up its definition and uses, and a step to open it.</span>\n\
             <button id=\"all\">Open all</button> <button id=\"ends\">First and last</button></header>\n<main>\n"
        );
        if let Some(code) = &self.spirv {
            write_column(&mut out, "SPIR-V", "open spirv", code, None);
        }
        let marks = marks::between(self.steps.iter().map(|(_, code)| code));
        for (index, (name, code)) in self.steps.iter().enumerate() {
            let count = |flags: &[bool]| flags.iter().filter(|flag| **flag).count();
            let mut heading = escape(name);
            if let Some(previous) = index.checked_sub(1) {
                let (new, gone) = (count(&marks[index].new), count(&marks[previous].gone));
                _ = write!(heading, " <small>+{new} &minus;{gone}</small>");
            }
            let class = if index == 0 || index + 1 == marks.len() { "open" } else { "" };
            write_column(&mut out, &heading, class, code, Some(&marks[index]));
        }
        out + "</main>\n<script>\n" + script + "</script>\n</html>\n"
    }
}

/// A column opens on its code: the declarations before the first function are folded away.
fn write_column(out: &mut String, heading: &str, class: &str, code: &Code, marks: Option<&Marks>) {
    _ = write!(out, "<section class=\"{class}\"><button>{heading}</button><div>");
    let class_of = |lines: Range<usize>| marks.map_or("", |marks| marks.class(lines));
    let declarations = code.first_function().unwrap_or(0);
    if declarations > 0 {
        let class = class_of(0..declarations);
        _ = write!(out, "<details><summary class=\"{class}\">{declarations} lines of declarations</summary>");
    }
    out.push_str("<pre><code>");
    for (index, line) in code.lines().enumerate() {
        if index == declarations && declarations > 0 {
            out.push_str("</code></pre></details><pre><code>");
        } else if code.starts_function(index) {
            out.push_str("</code><code>");
        }
        write_line(out, class_of(index..index + 1), line);
    }
    out.push_str("</code></pre></div></section>\n");
}

fn write_line<'a>(out: &mut String, class: &str, line: impl Iterator<Item = (Token, &'a str)>) {
    _ = if class.is_empty() { write!(out, "<span>") } else { write!(out, "<span class=\"{class}\">") };
    let mut declares = false;
    for (token, piece) in line {
        let (tag, defines) = match token {
            Token::Definition(_) => ("var", true),
            Token::Use(_) => ("var", false),
            Token::Symbol if piece.starts_with('@') => ("dfn", std::mem::take(&mut declares)),
            Token::Keyword => ("strong", false),
            Token::Operation => ("b", false),
            Token::Literal => ("i", false),
            Token::String => ("samp", false),
            Token::Type | Token::Attribute => ("small", false),
            _ => {
                out.push_str(&escape(piece));
                continue;
            }
        };
        declares |= token == Token::Keyword && matches!(piece, "var" | "fn" | "const");
        _ = write!(out, "<{tag}{}>{}</{tag}>", if defines { " data-d" } else { "" }, escape(piece));
    }
    out.push_str("\n</span>");
}

/// Text that stays text between tags.
fn escape(text: &str) -> String {
    crate::files::printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
