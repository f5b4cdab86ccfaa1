//! `nacre ops`: the ALU table and the conversion selector.

use std::fmt::Write;

use nacre::opcodes::{AluOp, AluOperand, Conversion};

use crate::failure::Outcome;
use crate::files;

/// Print the ALU table as TSV
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  nacre ops | grep ^fmin\n  nacre ops --conversions | grep ^float32")]
pub(crate) struct Arguments {
    /// Print instead which operation converts between which types
    #[arg(long)]
    conversions: bool,
}

impl Arguments {
    pub(crate) fn run(self) -> Outcome {
        files::print(if self.conversions { conversions() } else { operations() })
    }
}

fn operations() -> String {
    let mut out = String::from(
        "name\toutput_size\toutput_type\tinput_sizes\tinput_types\tconversion\tcommutative\tassociative\t\
         first_two_commute\texactly_associative\tdescription\n",
    );
    let mut all = AluOp::ALL.to_vec();
    all.sort_by_key(|op| op.name());
    for op in all {
        let info = op.info();
        let inputs =
            |show: fn(&AluOperand) -> String| info.inputs().iter().map(show).collect::<Vec<_>>().join(",");
        let (sizes, types) = (inputs(|input| input.lanes().to_string()), inputs(AluOperand::to_string));
        _ = write!(out, "{op}\t{}\t{}\t{sizes}\t{types}", info.output().lanes(), info.output());
        for flag in [
            info.is_conversion(),
            info.is_commutative(),
            info.is_associative(),
            info.first_two_commute(),
            info.is_exactly_associative(),
        ] {
            _ = write!(out, "\t{}", u8::from(flag));
        }
        _ = writeln!(out, "\t{}", info.description());
    }
    out
}

fn conversions() -> String {
    let mut out = String::from("src\tdst\trounding\top\tsaturates\n");
    for (conversion, op) in Conversion::all() {
        let (from, to, rounding) = (conversion.source(), conversion.destination(), conversion.rounding());
        _ = writeln!(out, "{from}\t{to}\t{rounding}\t{op}\t{}", u8::from(conversion.saturates()));
    }
    out
}
