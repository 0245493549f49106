//! A folder of files to run `qmal` in.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use qmal::core::{Context, Dataset};
use qmal::data::Synthetic;
use tempfile::TempDir;

pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A sandbox with a synthetic `apps.csv` of this many rows, which it returns too.
    pub(crate) fn with_apps(rows: usize) -> (Self, Dataset) {
        Self::with_table(Synthetic { rows, ..Synthetic::default() })
    }

    pub(crate) fn with_table(table: Synthetic) -> (Self, Dataset) {
        let data = table.generate(&Context::default()).unwrap();
        let mut text: String = data.columns().iter().map(|column| format!("{column},")).collect();
        text += if data.times().is_some() { "label,month\n" } else { "label\n" };
        for (number, row) in data.features().rows().enumerate() {
            (0..data.ncols()).for_each(|column| write!(text, "{},", row.get(column)).unwrap());
            let time = data.times().map_or(String::new(), |times| format!(",{}", times[number]));
            writeln!(text, "{}{time}", data.classes().names()[data.labels()[number].unwrap()])
                .unwrap();
        }
        let sandbox = Self::new();
        sandbox.write("apps.csv", text);
        (sandbox, data)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The exit status, standard output and standard error of `qmal` with these words.
    fn run(&self, arguments: &str) -> (Option<i32>, String, String) {
        self.run_as(&mut Command::new(env!("CARGO_BIN_EXE_qmal")), arguments)
    }

    fn run_as(&self, command: &mut Command, arguments: &str) -> (Option<i32>, String, String) {
        let output =
            command.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code(), text(output.stdout), text(output.stderr))
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub(crate) fn output(&self, arguments: &str) -> String {
        let (status, output, messages) = self.run(arguments);
        assert_eq!(status, Some(0), "qmal {arguments}: {messages}");
        output
    }

    /// The standard error of a command that must succeed.
    #[track_caller]
    pub(crate) fn messages(&self, arguments: &str) -> String {
        let (status, _, messages) = self.run(arguments);
        assert_eq!(status, Some(0), "qmal {arguments}: {messages}");
        messages
    }

    /// The exit status and standard error of a command under the `limits` that a shell sets.
    #[cfg(unix)]
    pub(crate) fn limited(&self, limits: &str, arguments: &str) -> (Option<i32>, String) {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{limits}; exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_qmal")]);
        let (status, _, messages) = self.run_as(&mut shell, arguments);
        (status, messages)
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.output(arguments)).unwrap()
    }

    /// Checks that a command ends with `status`, names `cause`, and prints and leaves nothing.
    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str, status: i32, cause: &str) {
        let files = || fs::read_dir(&self.0).unwrap().count();
        let (before, (found, output, messages)) = (files(), self.run(arguments));
        assert_eq!(
            (found, &*output, files()),
            (Some(status), "", before),
            "qmal {arguments}: {messages}"
        );
        assert!(messages.contains(cause), "qmal {arguments} does not name {cause}: {messages}");
    }
}
