//! A temporary directory in which to run shell commands, with `llgrad` on the path.

use std::path::Path;
use std::process::{Command, Output};

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// Runs a script, and gives its outcome and its standard error.
    pub fn shell(&self, script: &str) -> (Output, String) {
        let ours = Path::new(env!("CARGO_BIN_EXE_llgrad")).parent().unwrap();
        let mut shell = Command::new("sh");
        shell.env("PATH", format!("{}:{}", ours.display(), std::env::var("PATH").unwrap()));
        shell.env("EXAMPLES", Path::new(env!("CARGO_MANIFEST_DIR")).join("examples"));
        let output = shell.args(["-ec", script]).current_dir(&self.0).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        (output, errors)
    }

    /// Runs a script that must succeed, and gives its standard output.
    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        let (output, errors) = self.shell(script);
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "`{script}` ended with {}\n{printed}{errors}", output.status);
        printed.trim_end().to_owned()
    }

    /// Runs a script that must exit with 1 and one error, and gives what it said.
    #[track_caller]
    pub fn error(&self, script: &str) -> String {
        let (output, errors) = self.shell(script);
        assert_eq!(output.status.code(), Some(1), "`{script}`\n{errors}");
        assert_eq!(errors.matches("error:").count(), 1, "`{script}`\n{errors}");
        errors
    }

    /// As [`Self::error`], for an error that must hold `message`.
    #[track_caller]
    pub fn fails(&self, script: &str, message: &str) {
        let errors = self.error(script);
        assert!(errors.contains(message), "`{script}` did not say `{message}`\n{errors}");
    }
}
