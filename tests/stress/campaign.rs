//! Runs `llgrad` on one input after another, and judges how each run ends.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use crate::common::Project;

/// A command that takes more processor time than this has hung.
const SECONDS: u32 = 20;

/// clang's exit code after a fatal error, which is how it refuses some invalid IR.
const CLANG_GAVE_UP: i32 = 70;

/// The seeds that `LLGRAD_SEEDS` names, or else the first few.
pub fn seeds(quick: u64) -> Range<u64> {
    let Ok(text) = std::env::var("LLGRAD_SEEDS") else { return 0..quick };
    let number = |text: &str| text.parse::<u64>().expect("LLGRAD_SEEDS is SEED or FIRST..END");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

pub struct Campaign {
    name: &'static str,
    pub project: Project,
    accepted: usize,
    /// How often each message began so.
    refused: BTreeMap<String, usize>,
    faults: Vec<String>,
}

impl Campaign {
    pub fn new(name: &'static str, files: &[(&str, &str)]) -> Self {
        Self { name, project: Project::new(files), accepted: 0, refused: BTreeMap::new(), faults: Vec::new() }
    }

    /// Runs a command, and says whether it succeeded. If it writes `out.bc`, that must be valid.
    pub fn attempt(&mut self, label: impl std::fmt::Display, command: &str) -> bool {
        let (output, said) = self
            .project
            .shell(&format!("rm -f out.bc; ulimit -t {SECONDS}; ulimit -c 0; exec timeout 600 {command}"));
        let message = said.lines().find_map(|line| Some(line.split_once("error:")?.1));
        // LLVM may stop at a processor that it does not know. Anything else is our misuse of it.
        let is_misuse = said.contains("LLVM stopped") && !said.contains("not a recognized");
        let fault = match (output.status.code(), message) {
            (Some(0), _) => {
                self.accepted += 1;
                command.contains("out.bc").then(|| self.invalid_output()).flatten()
            }
            (Some(1 | 2 | CLANG_GAVE_UP), Some(message)) if !is_misuse => {
                let gist: String = message.split('`').step_by(2).collect::<Vec<_>>().join("_");
                *self.refused.entry(gist.chars().take(60).collect()).or_default() += 1;
                None
            }
            (Some(1), None) if said.contains("/ld:") => None,
            _ => Some(format!("{}: {}", output.status, said.lines().take(4).collect::<Vec<_>>().join("\n"))),
        };
        if let Some(fault) = fault {
            let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("stress/{}-{label}", self.name));
            self.project.run(&format!("mkdir -p '{0}'; cp -r . '{0}'", folder.display()));
            self.faults.push(format!("cd {}; {command}\n{fault}", folder.display()));
            eprintln!("{}\n", self.faults[self.faults.len() - 1]);
        }
        output.status.success()
    }

    fn invalid_output(&self) -> Option<String> {
        let (output, said) = self.project.shell("opt-22 -mtriple=x86_64 -disable-output out.bc");
        (!output.status.success()).then_some(said)
    }

    /// Fails on any fault, or if a run of some length had less than this share of its inputs accepted, as it
    /// would then have tested little but the first check.
    pub fn finish(self, share: f64) {
        let total = self.accepted + self.refused.values().sum::<usize>();
        eprintln!("{}: {} of {total} accepted; refused: {:#?}", self.name, self.accepted, self.refused);
        assert!(self.faults.is_empty(), "{} faults", self.faults.len());
        assert!(total < 10 || self.accepted as f64 >= share * total as f64, "too few were accepted");
    }
}
