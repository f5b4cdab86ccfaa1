//! The `nacre` command.

mod assembly;
mod batch;
mod compile;
mod counts;
mod dot;
mod failure;
mod files;
mod folder;
mod heap;
mod highlight;
mod info;
mod job;
mod layer;
mod link;
mod ops;
mod opt;
mod output;
mod profile;
mod report;
mod run;
mod settings;
mod stats;
mod table;
mod target;
mod viewer;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::failure::Outcome;

/// A shader compiler's middle end: SPIR-V in, optimized SSA IR out.
#[derive(Parser)]
#[command(name = "nacre", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// When to colour the output; `auto` honours NO_COLOR
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 900)]
    color: clap::ColorChoice,
}

const EXAMPLES: &str = "\
Examples:
  nacre compile shader.spv                          print the optimized IR
  nacre compile shader.spv --emit spirv -o out.spv  optimize SPIR-V
  nacre compile shader.spv --emit html -o out.html  see what each pass did
  nacre stats shaders/ > before.tsv                 time and count a folder
  nacre run double.spv --buffer 0:0=1,2,3,4         interpret a compute shader

An input is recognized by its content: SPIR-V as binary, assembly or a list of words; IR text; or
the cache form. `-` is standard input or output.

Exit status: 0 for success, 1 for refused input, 2 for a wrong call.";

#[derive(Subcommand)]
enum Command {
    Compile(compile::Arguments),
    Opt(opt::Arguments),
    Link(link::Arguments),
    Layer(layer::Arguments),
    Stats(stats::Arguments),
    Run(run::Arguments),
    Info(info::Arguments),
    Report(report::Arguments),
    As(assembly::Assemble),
    Dis(assembly::Disassemble),
    Ops(ops::Arguments),
    /// List the passes that `--passes` and `--skip` take
    Passes,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  source <(nacre completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "nacre", &mut script);
    files::print(&script)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match arguments.color {
        clap::ColorChoice::Auto => {}
        clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
    }
    let outcome = match arguments.command {
        Command::Compile(arguments) => arguments.run(),
        Command::Opt(arguments) => arguments.run(),
        Command::Link(arguments) => arguments.run(),
        Command::Layer(arguments) => arguments.run(),
        Command::Stats(arguments) => arguments.run(),
        Command::Run(arguments) => arguments.run(),
        Command::Info(arguments) => arguments.run(),
        Command::Passes => profile::list(),
        Command::Report(arguments) => arguments.run(),
        Command::As(arguments) => arguments.run(),
        Command::Dis(arguments) => arguments.run(),
        Command::Ops(arguments) => arguments.run(),
        Command::Completions { shell } => completions(shell),
    };
    outcome.map_or_else(|failure| failure.exit(), |()| ExitCode::SUCCESS)
}
