//! Reads the arguments of rustc and rustdoc.

use std::path::Path;

use anyhow::{Context, Result};

#[derive(Clone)]
pub struct Arguments(pub Vec<String>);

/// The options that are read here, in each spelling.
const CODEGEN: &[&str] = &["-C", "--codegen"];
const CRATE_TYPE: &[&str] = &["--crate-type"];
const EMIT: &[&str] = &["--emit"];

impl Arguments {
    /// Replaces each `@file` by its lines.
    pub fn new(args: &[String]) -> Result<Self> {
        let mut expanded = Vec::new();
        for arg in args {
            match arg.strip_prefix('@') {
                Some(path) => {
                    let text =
                        std::fs::read_to_string(path).with_context(|| format!("cannot read `{path}`"))?;
                    expanded.extend(text.lines().map(String::from));
                }
                None => expanded.push(arg.clone()),
            }
        }
        Ok(Self(expanded))
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|arg| arg == flag)
    }

    /// Removes each use of an option, and gives the values.
    fn take(&mut self, names: &[&str]) -> Vec<String> {
        let (mut values, mut args) = (Vec::new(), std::mem::take(&mut self.0).into_iter());
        while let Some(arg) = args.next() {
            let joined = |name: &&str| match arg.strip_prefix(name)? {
                rest if name.starts_with("--") => rest.strip_prefix('='),
                rest => Some(rest),
            };
            match names.iter().find_map(joined) {
                _ if names.contains(&arg.as_str()) => values.extend(args.next()),
                Some(value) => values.push(value.to_owned()),
                None => self.0.push(arg),
            }
        }
        values
    }

    pub fn values(&self, name: &str) -> Vec<String> {
        self.clone().take(&[name])
    }

    /// The values of one `-C` option. A bare one has an empty value.
    pub fn codegen(&self, key: &str) -> Vec<String> {
        let value = |option: String| {
            let (name, value) = option.split_once('=').unwrap_or((&option, ""));
            (name.replace('_', "-") == key).then(|| value.to_owned())
        };
        self.clone().take(CODEGEN).into_iter().filter_map(value).collect()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.codegen(key).pop().is_some_and(|value| !["n", "no", "off", "false"].contains(&value.as_str()))
    }

    /// clang's flags for the passes that rustc would have run.
    pub fn for_clang(&self) -> Vec<String> {
        let mut flags = vec![format!("-O{}", self.level())];
        for word in self.codegen("llvm-args").join(" ").split_whitespace() {
            flags.extend(["-mllvm", word].map(String::from));
        }
        for key in ["profile-generate", "profile-use"] {
            flags.extend(self.codegen(key).pop().map(|path| format!("-f{key}={path}")));
        }
        let switches = [
            ("instrument-coverage", "-fprofile-instr-generate"),
            ("no-vectorize-loops", "-fno-vectorize"),
            ("no-vectorize-slp", "-fno-slp-vectorize"),
        ];
        flags.extend(switches.iter().filter(|(key, _)| self.is_on(key)).map(|(_, flag)| flag.to_string()));
        flags
    }

    /// Removes the words of `-C llvm-args` that start with `-llgrad`, and gives what follows that in each.
    pub fn take_settings(&mut self) -> Vec<String> {
        let mut settings = Vec::new();
        if !self.0.iter().any(|arg| arg.contains("-llgrad")) {
            return settings;
        }
        for option in self.take(CODEGEN) {
            let Some(words) = option.strip_prefix("llvm-args=").or(option.strip_prefix("llvm_args=")) else {
                self.0.push(format!("-C{option}"));
                continue;
            };
            for word in words.split_whitespace() {
                match word.trim_start_matches('-').strip_prefix("llgrad") {
                    Some(setting) => settings.push(setting.to_owned()),
                    None => self.0.push(format!("-Cllvm-args={word}")),
                }
            }
        }
        settings
    }

    /// As clang spells it after `-O`.
    pub fn level(&self) -> String {
        self.codegen("opt-level").pop().unwrap_or_else(|| if self.has("-O") { "3" } else { "0" }.into())
    }

    pub fn crate_types(&self) -> Vec<String> {
        let types = list(self.clone().take(CRATE_TYPE));
        if types.is_empty() || self.has("--test") { vec!["bin".into()] } else { types }
    }

    /// Whether this makes code for llgrad's one platform, and not just answers or metadata.
    pub fn makes_code(&self) -> bool {
        let outputs = list(self.clone().take(EMIT));
        let is_question = |what: &String| !["link-args", "native-static-libs"].contains(&what.as_str());
        (outputs.is_empty() || outputs.iter().any(|output| output.starts_with("link")))
            && !self.values("--print").iter().any(is_question)
            && !["-V", "--version", "-h", "--help"].iter().any(|flag| self.has(flag))
            && self.values("--target").iter().all(|target| target == "x86_64-unknown-linux-gnu")
    }

    /// These arguments for just some of the crate types. Unless `is_first`, they make no other output.
    pub fn only(&self, types: &[String], is_first: bool) -> Self {
        let mut this = self.clone();
        this.take(CRATE_TYPE);
        this.0.push(format!("--crate-type={}", types.join(",")));
        if !is_first {
            this.take(EMIT);
            this.take(&["--json"]);
            this.0.push("-Awarnings".into());
        }
        this
    }

    /// Whether `llgrad-api` is among the dependencies. A crate's metadata names all of its own.
    pub fn uses_api(&self) -> bool {
        let holds_name = |path: &str| {
            std::fs::read(Path::new(path))
                .is_ok_and(|bytes| memchr::memmem::find(&bytes, b"llgrad_api").is_some())
        };
        let dependencies = self.values("--extern");
        dependencies.iter().any(|named| named.contains("llgrad_api"))
            || dependencies.iter().filter_map(|named| named.split_once('=')).any(|(_, path)| holds_name(path))
    }
}

fn list(values: Vec<String>) -> Vec<String> {
    values.iter().flat_map(|value| value.split(',')).map(String::from).collect()
}
