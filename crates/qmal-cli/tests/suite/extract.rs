#[path = "../../../qmal-extract/tests/suite/apk/apps.rs"]
mod apps;
#[path = "../../../qmal-extract/tests/suite/pe/programs.rs"]
#[allow(dead_code, reason = "these tests need only plain programs")]
mod programs;

use std::fs;

use apps::{App, Entry, archive};
use programs::{CODE, FILE_HEADER, Program};

use crate::sandbox::Sandbox;

/// An odd one has random code, as a packed program does.
fn program(number: usize, imports: usize) -> Vec<u8> {
    let mut program = Program::new(number.is_multiple_of(3));
    program.set(FILE_HEADER + 4, &[number as u32 * 7_919 % 1_000]);
    program.import(&[("KERNEL32.dll", &vec!["Sleep"; 1 + imports].join(" "))]);
    if number % 2 == 1 {
        program.put(CODE, &Vec::from_iter(0..=255));
    }
    program.bytes()
}

/// A folder `samples` of 120 programs, and `known.csv` for the first 20.
fn with_programs() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("samples")).unwrap();
    (0..120).for_each(|at| sandbox.write(&format!("samples/{at:03}.exe"), program(at, at % 7)));
    sandbox.write("samples/readme.txt", "no program");
    let known: String = (0..20).map(|at| format!("{at:03}.exe,{}\n", label(at % 2 == 1))).collect();
    sandbox.write("known.csv", format!("file,label\n{known}"));
    sandbox
}

#[test]
fn a_folder_and_a_few_labels_become_a_labelled_list() {
    let sandbox = with_programs();
    let messages = sandbox.messages("extract samples --labels known.csv --out samples.csv");
    assert!(messages.contains("readme.txt: not a PE file"), "{messages}");
    sandbox.refuses("extract samples --out samples/000.exe", 2, "would destroy the input");
    sandbox.output("train samples.csv --model rfot --tensors 20 --out samples.qmal");
    let verdicts = sandbox.output("predict samples.qmal samples.csv --id path");
    assert_eq!(column(&verdicts, "label"), Vec::from_iter((0..120).map(|at| label(at % 2 == 1))));
    assert!(sandbox.output("predict samples.qmal samples").starts_with(&verdicts));

    sandbox.output("extract samples --features ember --labels known.csv --out samples.json");
    sandbox.output("train samples.json --model tree --out samples.qmal");
    let [of_table, of_folder] = ["samples.json", "samples"]
        .map(|data| sandbox.output(&format!("predict samples.qmal {data}")));
    assert_eq!(column(&of_table, "label"), column(&of_folder, "label")[..120]);
}

#[test]
fn a_folder_without_programs_gives_no_table() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "text");
    sandbox.refuses("extract . --out a.csv", 1, "no readable PE file");
    sandbox.refuses("extract absent --out a.csv", 1, "cannot read absent");
    sandbox.refuses("extract . --labels a.txt --out a.txt", 2, "would destroy the input");
}

#[test]
fn a_command_for_tables_sends_executables_to_extract() {
    let sandbox = with_programs();
    for command in ["inspect samples", "train samples/000.exe --model tree --out a.qmal"] {
        sandbox.refuses(command, 2, "`qmal extract`");
    }
}

#[test]
fn the_library_does_not_write_over_the_label_file() {
    let (sandbox, context) = (with_programs(), Default::default());
    let (labels, before) = (sandbox.path("known.csv"), sandbox.read("known.csv"));
    let options = qmal::ExtractOptions { labels: Some(labels.clone()), ..Default::default() };
    let folder = qmal::Extraction::of(sandbox.path("samples"), &options, &context).unwrap();
    assert!(folder.write(labels, &context, &mut |_, _| {}).is_err());
    assert_eq!(sandbox.read("known.csv"), before);
}

#[test]
fn an_app_without_code_gets_no_verdict_on_its_calls() {
    let sandbox = with_apps(60);
    sandbox.write("bare.apk", App { code: Vec::new(), ..App::numbered(0, true) }.bytes());
    for set in ["mamadroid", "mamadroid-packages"] {
        sandbox.output(&format!(
            "train apps --labels known.csv --features {set} --model tree --out a.qmal"
        ));
        let verdicts = sandbox.output("predict a.qmal bare.apk");
        assert_eq!(column(&verdicts, "reason"), ["the row has no features"], "{set}");
    }
}

#[test]
fn a_model_of_goodware_reads_every_table() {
    let sandbox = Sandbox::new();
    let rows = |first: usize| {
        String::from_iter(
            (first..first + 20).map(|at| format!("{},{}\n", at * 7 % 11, at * 5 % 13)),
        )
    };
    sandbox.write("a.csv", format!("calls,strings\n{}", rows(0)));
    sandbox.write("b.csv", format!("calls,strings\n{}", rows(20)));
    let messages =
        sandbox.messages("train a.csv b.csv --model one-class-svm --allow-trivial --out a.qmal");
    assert!(messages.contains("40 rows of goodware"), "{messages}");
}

fn label(is_malware: bool) -> &'static str {
    ["benign", "malware"][usize::from(is_malware)]
}

/// A folder `apps` of 240 apps over two years, a file that is none, and `known.csv` for the first `known`.
fn with_apps(known: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("apps/deep")).unwrap();
    let mut labels = String::from("File;Class;first_seen;family;vt_detection\n");
    for number in 0..240 {
        let sends = number % 3 == 0;
        sandbox.write(&format!("apps/{number:03}.apk"), App::numbered(number, sends).bytes());
        let (year, month, family) =
            (2020 + number / 120, 1 + number / 10 % 12, usize::from(sends) * (1 + number % 2));
        if number < known {
            labels += &format!(
                "{number:03}.apk;{};{year}-{month:02}-15;{family};{}\n",
                label(sends),
                9 * family
            );
        }
    }
    sandbox.write("apps/deep/cut.apk", &App::default().bytes()[..50]);
    sandbox.write("known.csv", labels);
    sandbox
}

/// The cells of a column of CSV, whose cells before it have no comma.
fn column<'a>(csv: &'a str, name: &str) -> Vec<&'a str> {
    let at = csv.lines().next().unwrap().split(',').position(|found| found == name).unwrap();
    csv.lines().skip(1).map(|line| line.split(',').nth(at).unwrap()).collect()
}

#[test]
fn extracted_apps_keep_their_dates_and_families_for_a_timeline() {
    let sandbox = with_apps(240);
    let mut results = Vec::new();
    for table in ["apps.json", "apps.jsonl", "apps.csv"] {
        let messages = sandbox.messages(&format!("extract apps --labels known.csv --out {table}"));
        assert!(
            messages.contains("cut.apk: its archive is damaged")
                && messages.contains("vt_detection"),
            "{messages}"
        );
        results.push(
            sandbox.json(&format!("evaluate {table} --model logistic --baseline none --json")),
        );
    }
    results.push(
        sandbox.json("evaluate apps --labels known.csv --model logistic --baseline none --json"),
    );
    for result in results {
        assert!(result.to_string().contains("2021-12"), "{result}");
    }
    let rows: serde_json::Value = serde_json::from_str(&sandbox.read("apps.json")).unwrap();
    assert_eq!(rows[0]["features"][0], "ActivityList_.Screen0");
    assert_eq!([&rows[0]["family"], &rows[0]["label"]], ["family 1", "malware"]);
    assert_eq!(rows[0]["sha256"], column(&sandbox.read("apps.csv"), "sha256")[0]);
}

#[test]
fn a_model_of_a_few_labelled_apps_judges_the_folder_as_it_does_the_table() {
    let sandbox = with_apps(60);
    for set in ["drebin", "drebin-calls", "mamadroid", "mamadroid-packages"] {
        sandbox
            .output(&format!("extract apps --features {set} --labels known.csv --out apps.json"));
        sandbox.output("train apps.json --model logistic --out apps.qmal");
        let [of_table, of_folder] =
            ["apps.json", "apps"].map(|data| sandbox.output(&format!("predict apps.qmal {data}")));
        assert_eq!(column(&of_table, "score"), column(&of_folder, "score")[..240], "{set}");
        assert_eq!(column(&of_folder, "label")[237..], ["malware", "benign", "benign", ""]);
        assert!(
            of_folder.contains("apps/deep/cut.apk,")
                && of_folder.contains("its archive is damaged")
        );
    }
    let reasons = sandbox.output("explain apps.qmal apps/000.apk --top 1");
    assert_eq!(column(&reasons, "feature"), ["self-defined>android.telephony"]);
    assert_eq!(column(&reasons, "path"), ["apps/000.apk"]);
    assert_eq!(
        column(&sandbox.output("predict apps.qmal apps/000.apk --id sha256"), "sha256")[0].len(),
        64
    );
    sandbox.refuses("predict apps.qmal absent.apk", 1, "cannot read absent.apk");

    let scorer = qmal::Scorer::new(qmal::SavedModel::load(sandbox.path("apps.qmal")).unwrap());
    let extractor = scorer.model().extractor(None, false, &Default::default()).unwrap();
    let verdict = |file: &[u8]| scorer.score_bytes(&extractor, file).unwrap();
    assert_eq!(verdict(&App::numbered(1_000, true).bytes()).label, Some("malware"));
    assert!(matches!(verdict(b"MZ").reason, Some(qmal::NoVerdict::Unreadable(_))));
}

#[test]
fn columns_that_cannot_be_extracted_stop_a_model_only_if_they_matter() {
    let sandbox = with_apps(0);
    let header = "usedpermissionslist_android.permission.send_sms,requestedpermissionlist_android.permission.send_sms,\
                  requestedpermissionlist_android.permission.internet,downloads,label\n";
    let row = |number: usize| {
        let (used, noise) = (number % 2, number / 2 % 2);
        format!(
            "{used},{},{},{noise},{}\n",
            used | usize::from(number.is_multiple_of(10)),
            1 - used * noise,
            label(used == 1)
        )
    };
    sandbox.write("table.csv", [header.into(), String::from_iter((0..160).map(row))].concat());
    sandbox.output("train table.csv --model tree --out all.qmal");
    sandbox.refuses("predict all.qmal apps", 1, "2 of the model's 4 columns cannot be extracted");
    sandbox.refuses("explain all.qmal apps", 1, "--extractable");
    assert!(sandbox.messages("predict all.qmal apps --accept-changes").contains("they matter"));

    for map in [
        "Method;Permission\r\nandroid.telephony.SmsManager.sendTextMessage;android.permission.SEND_SMS\r\n",
        "class,method,permission\nandroid/telephony/SmsManager,sendTextMessage,SEND_SMS\n",
        "android.telephony.SmsManager.sendTextMessage(int)void  ::  android.permission.NFC, android.permission.SEND_SMS\n",
    ] {
        sandbox.write("map", map);
        let command = "predict all.qmal apps/000.apk apps/001.apk --permission-map map";
        assert!(sandbox.messages(command).contains("1 of the model's 4 columns"));
        assert_eq!(column(&sandbox.output(command), "label"), ["malware", "benign"]);
    }
    for command in [
        "monitor all.qmal apps --permission-map map",
        "update all.qmal table.csv --pool apps --permission-map map --accept-changes --out new.qmal",
    ] {
        assert!(sandbox.messages(command).contains("1 of the model's 4 columns"), "{command}");
    }
    sandbox.refuses("monitor all.qmal apps --time first_seen", 1, "executables have no times");

    sandbox.output("train table.csv --model tree --extractable --out some.qmal");
    assert_eq!(sandbox.messages("predict some.qmal apps/000.apk"), "");
    let (other, _) = Sandbox::with_apps(100);
    other.output("train apps.csv --model tree --out other.qmal");
    other.refuses("predict other.qmal .", 1, "none of the columns");
}

#[test]
fn labels_find_their_files_by_hash_path_or_name_and_go_to_copies() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("apps/deep")).unwrap();
    for (name, number) in [("a copy", 1), ("b.apk", 1), ("deep/a copy", 2), ("deep/c.apk", 3)] {
        sandbox.write(&format!("apps/{name}"), App::numbered(number, true).bytes());
    }
    let hash = qmal::extract::sha256_of(&sandbox.path("apps/deep/c.apk")).unwrap().to_uppercase();
    let command = "extract apps --labels known.csv --features mamadroid --out apps.csv";
    for (heading, first, second) in [
        ("File", "b.apk", "c.apk"),
        ("path", "./a copy", "deep\\c.apk"),
        ("SHA-256", "b.apk", &hash),
    ] {
        sandbox.write(
            "known.csv",
            format!("{heading};Class\n{first};=good\n{second};bad\ngone.apk;bad\nnotes.txt;\n"),
        );
        assert!(sandbox.messages(command).contains("gone.apk"));
        assert_eq!(column(&sandbox.read("apps.csv"), "label"), ["'=good", "'=good", "", "bad"]);
    }
    sandbox.write("known.csv", "file,legitimate\nb.apk,1\n");
    sandbox.output(command);
    assert_eq!(column(&sandbox.read("apps.csv"), "legitimate")[0], "1");

    fs::rename(sandbox.path("apps"), sandbox.path("inner")).unwrap();
    fs::create_dir(sandbox.path("apps")).unwrap();
    fs::rename(sandbox.path("inner"), sandbox.path("apps/inner")).unwrap();
    for (text, cause) in [
        ("file,label\n,1\n", "line 2: the label names no file"),
        ("file,label\nb.apk,1\ninner/a copy,0\n", "line 3: `inner/a copy` has another label"),
        ("file,label\na copy,1\n", "several different files"),
        ("b.apk,malware\nc.apk,benign\n", "header needs"),
    ] {
        sandbox.write("known.csv", text);
        sandbox.refuses(command, 1, cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn bombs_and_links_cost_a_line_each_under_a_cap_on_memory_and_time() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("apps")).unwrap();
    let app = App::numbered(0, true);
    sandbox.write(
        "apps/bomb.apk",
        archive(&[app.entries()[0].clone(), Entry::bomb("classes.dex", 8_000)]),
    );
    sandbox.write("apps/plain.apk", app.bytes());
    std::os::unix::fs::symlink("..", sandbox.path("apps/loop")).unwrap();
    let (status, messages) = sandbox
        .limited("ulimit -d 700000; ulimit -t 10", "extract apps --out apps/a.json --threads 1");
    assert_eq!(status, Some(0), "{messages}");
    assert!(
        messages.contains("bomb.apk: it passes the limit")
            && messages.contains("loop: not a regular"),
        "{messages}"
    );
    assert_eq!(
        (messages.matches("Skipped").count(), sandbox.read("apps/a.json").lines().count()),
        (2, 3)
    );
}

#[test]
fn a_model_of_an_earlier_extraction_warns() {
    let sandbox = with_programs();
    sandbox.output("extract samples --labels known.csv --out samples.csv");
    let warns = |table| {
        sandbox.output(&format!("train {table} --model tree --out samples.qmal"));
        sandbox.messages("predict samples.qmal samples").contains("an earlier qmal")
    };
    assert!(!warns("samples.csv"));
    let table = sandbox.read("samples.csv");
    sandbox.write("records.csv", table.replacen("path", "name", 1));
    // The table now differs from its files in the number of imports, as an earlier one does.
    sandbox.write("samples/000.exe", program(0, 5));
    assert!(warns("samples.csv") && !warns("records.csv"));
}
