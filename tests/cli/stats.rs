//! `stats` and `report`.

use std::collections::BTreeMap;

use crate::{POWER, THREE_ENTRY_POINTS, TINT, mistyped, nacre, piped};

fn rows(table: &str) -> Vec<BTreeMap<&str, &str>> {
    let header: Vec<_> = table.lines().next().unwrap().split('\t').collect();
    let row = |line| {
        let cells: Vec<_> = str::split(line, '\t').collect();
        assert_eq!(cells.len(), header.len(), "{line}");
        header.iter().copied().zip(cells).collect()
    };
    table.lines().skip(1).map(row).collect()
}

const COUNTED: &str = "nacre 1
var @in: input f32x2 [Location 0]
var @out: output array<f32x2, 2> [Location 0]
entry vertex @main
fn @main() {
  %pair = load @in
  %sum = fadd %pair, %pair
  %less = flt %sum.x, 1.0
  if %less { %swapped = vec2 %sum.y, %pair.x }
  %either = phi then: %swapped, else: %sum
  %second = element @out, 1
  store %second, %either
}";

#[test]
fn instructions_are_counted_by_class() {
    let table = piped(&["stats", "-O0", "-"], COUNTED).ok().out;
    let row = &rows(&table)[0];
    let columns = ["status", "alu", "moves", "tex", "intrinsic", "deref", "phi", "const", "blocks", "loops"];
    assert_eq!(columns.map(|name| row[name]), ["ok", "2", "1", "0", "2", "3", "1", "2", "4", "0"]);
    assert!(row["heap_bytes"].parse::<u32>().unwrap() > 500);
}

#[test]
fn the_census_gives_a_comparison_the_size_of_its_operands() {
    let census = piped(&["stats", "-O0", "--census", "-"], COUNTED).ok().out;
    assert_eq!(census, "op\tbits\tlanes\tcount\nfadd\t32\t2\t1\nflt\t32\t1\t1\nvec2\t32\t2\t1\n");
}

#[test]
fn each_entry_point_gets_a_row() {
    let table = piped(&["stats", "-"], THREE_ENTRY_POINTS).ok().out;
    let names: Vec<_> = rows(&table).iter().map(|row| [row["entry"], row["stage"]]).collect();
    assert_eq!(names, [["main", "vertex"], ["main", "fragment"], ["other", "compute"]]);
}

#[test]
fn a_failure_gets_a_row_and_the_run_goes_on() {
    let ran = piped(&["stats", "missing.spv", "-", TINT, "--jobs", "3"], mistyped()).fails(1, "OpFAdd");
    let statuses: Vec<_> = rows(&ran.out).iter().map(|row| [row["file"], row["status"]]).collect();
    assert_eq!(statuses, [["missing.spv", "invalid"], ["-", "failed"], [TINT, "ok"]]);
}

#[test]
fn optimizing_unrolls_the_loop() {
    let loops = |level| rows(&nacre(&["stats", level, POWER]).ok().out)[0]["loops"].to_owned();
    assert_eq!([loops("-O0"), loops("-O")], ["1", "0"]);
}

#[test]
fn a_report_sums_what_both_runs_compiled() {
    let scratch = tempfile::tempdir().unwrap();
    let before = scratch.path().join("before.tsv");
    let table = |rows: &str| format!("file entry stage status optimize_us alu\n{rows}").replace(' ', "\t");
    std::fs::write(
        &before,
        table("a m vertex ok 1.0 10\nb m vertex ok 2.0 20\nc m vertex ok 4.0 5\nd m vertex ok 1 9"),
    )
    .unwrap();
    let after = table(
        "b m vertex ok 1.0 25\na m vertex ok 1.5 4\nc m vertex ok 1.0 5\nd m vertex failed  \ne m vertex ok 1 1",
    );
    let arguments = ["report", before.to_str().unwrap(), "-"];
    insta::assert_snapshot!(piped(&arguments, &after).ok().out, @r"
    Shaders that compiled in both runs: 3

                       before        after    change  helped    hurt
    optimize_us           7.0          3.5   -50.00%
    alu                    35           34    -2.86%       1       1

    Helped most, by alu:
      10 -> 4 (-60.00%)  a m vertex

    Hurt most, by alu:
      20 -> 25 (+25.00%)  b m vertex

    Compiled only before:
      d m vertex

    Compiled only after:
      e m vertex
    ");
    assert_eq!(
        piped(&arguments, after.replace('\n', "\tremark\r\n")).ok().out,
        piped(&arguments, &after).out
    );
    assert!(
        piped(&arguments, after.replace("optimize_us", "time"))
            .ok()
            .out
            .contains("one run only:\n  optimize_us")
    );
    assert_eq!(
        piped(&arguments, after.replace('\n', "\t\"two\nlines\"\n")).ok().out,
        piped(&arguments, &after).out
    );
    for (line_end, line) in [("\n", 3), ("\r\n", 3), ("\n\n", 5)] {
        let message = format!("line {line}: `1,5` in the column optimize_us");
        piped(&arguments, after.replace("1.5", "1,5").replace('\n', line_end)).fails(1, &message);
    }
    piped(&arguments, after.replace('\t', ",")).fails(1, "separated by tabs");
}

/// Names, and the cells that a script finds for them when it splits a line at tabs.
const AWKWARD_NAMES: [(&str, &str); 12] = [
    ("plain-name+1@2=3", "plain-name+1@2=3"),
    ("it's \"fine\", too", "it's \"fine\", too"),
    ("\"open", "\"\"\"open\""),
    ("\"=1+1\"", "\"\"\"=1+1\"\"\""),
    ("=1+1", "'=1+1"),
    ("+1", "'+1"),
    ("-1+2", "'-1+2"),
    ("@SUM(1)", "'@SUM(1)"),
    ("  =2", "'  =2"),
    ("\t=3", "\\t=3"),
    ("a\r\n=4", "a\\r\\n=4"),
    ("a\u{2028}b", "a\\u{2028}b"),
];

fn with_entry_point(name: &str) -> String {
    let quoted = format!("%main \"{}\" %", name.replace('"', "\\\""));
    let source = crate::source(TINT);
    assert!(source.contains("%main \"main\" %"));
    source.replace("%main \"main\" %", &quoted)
}

#[cfg(unix)]
#[test]
fn names_stay_one_cell_of_text() {
    let scratch = tempfile::tempdir().unwrap();
    let mut arguments = vec!["stats", "--repeat=1", "--"];
    for (name, _) in AWKWARD_NAMES {
        std::fs::write(scratch.path().join(name), crate::binary(&with_entry_point(&name.replace('\r', ""))))
            .unwrap();
        arguments.push(name);
    }
    arguments.push("=missing");
    let table = crate::nacre_in(scratch.path(), &arguments).fails(1, "=missing").out;
    let found = rows(&table);
    for (row, (_, cell)) in found.iter().zip(AWKWARD_NAMES) {
        assert_eq!([row["file"], row["entry"], row["status"]], [cell, &cell.replace("\\r", ""), "ok"]);
    }
    assert_eq!(found[AWKWARD_NAMES.len()]["file"], "'=missing");

    let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').from_reader(table.as_bytes());
    let records: Vec<_> = reader.records().map(Result::unwrap).collect();
    assert_eq!((records.len(), &records[2][0], &records[3][1]), (found.len(), "\"open", "\"=1+1\""));

    // A spreadsheet may drop the marks when it saves the table.
    std::fs::write(scratch.path().join("saved.tsv"), table.replace("\t'", "\t").replace("\n'", "\n"))
        .unwrap();
    let report = piped(&["report", "-", crate::text(&scratch.path().join("saved.tsv"))], &table).ok().out;
    assert!(report.starts_with("Shaders that compiled in both runs: 12\n"), "{report}");
}
