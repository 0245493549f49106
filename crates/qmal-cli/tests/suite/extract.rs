#[path = "../../../qmal-data/tests/suite/programs.rs"]
mod programs;

use std::fs;

use programs::Program;

use crate::sandbox::Sandbox;

#[test]
fn a_folder_and_a_few_labels_become_a_labelled_list() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("samples")).unwrap();
    let label = |number: u32| ["benign", "malware"][number as usize % 2];
    for number in 0..120 {
        let (is_64_bit, looks_packed) = (number % 3 == 0, number % 2 == 1);
        let program = Program {
            is_64_bit,
            looks_packed,
            imports: number % 7,
            link_time: number * 7_919 % 1_000,
        };
        sandbox.write(&format!("samples/{number:03}.exe"), program.bytes());
    }
    sandbox.write("samples/readme.txt", "no program");
    let known: String =
        (0..20).map(|number| format!("{number:03}.exe,{}\n", label(number))).collect();
    sandbox.write("known.csv", format!("file,label\n{known}"));

    let messages = sandbox.messages("extract samples --labels known.csv --out samples.csv");
    assert!(messages.contains("readme.txt: not a PE file"), "{messages}");
    sandbox.refuses("extract samples --out samples/000.exe", 2, "would destroy the input");
    sandbox.output("train samples.csv --model rfot --tensors 20 --out samples.qmal");
    let verdicts = sandbox.output("predict samples.qmal samples.csv --id path");
    assert_eq!(verdicts.lines().count(), 121);
    for (number, line) in (0..).zip(verdicts.lines().skip(1)) {
        let is_right = line.starts_with(&format!("{number},{},", label(number)));
        assert!(is_right && line.ends_with(&format!("{number:03}.exe,")), "{line}");
    }
}

#[test]
fn a_folder_without_programs_gives_no_table() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "text");
    sandbox.refuses("extract . --out a.csv", 1, "no readable PE file");
    sandbox.refuses("extract absent --out a.csv", 1, "cannot read absent");
    sandbox.refuses("extract . --labels a.txt --out a.txt", 2, "would destroy the input");
}
