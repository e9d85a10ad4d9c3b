//! An input of a test, in C, C++, Fortran, Rust or textual IR.

use std::path::PathBuf;

use super::{Project, repository};

/// Where Debian puts Eigen.
pub const INCLUDES: &str = "-I/usr/include/eigen3";

/// Makes `input.bc` from the parts of `whole.bc` that `f` uses.
const KEEP_F: &str =
    "opt-22 -passes=internalize,globaldce -internalize-public-api-list=f whole.bc -o input.bc";

/// The flags that docs/cli.md gives for rustc.
const UNVECTORISED: &str = "-Cno-vectorize-loops -Cno-vectorize-slp -Cllvm-args=-unroll-runtime=false";

#[derive(Clone)]
pub struct Source(PathBuf);

impl Source {
    pub fn new(path: &str) -> Self {
        Self(repository(path))
    }

    /// The sources in a directory of the repository, by name.
    pub fn all(directory: &str) -> Vec<Self> {
        let entries = walkdir::WalkDir::new(repository(directory)).min_depth(1).sort_by_file_name();
        let files = entries.into_iter().map(|entry| Self(entry.unwrap().into_path()));
        files.filter(|file| ["c", "cpp", "f90", "rs", "ll"].contains(&file.extension())).collect()
    }

    pub fn name(&self) -> &str {
        self.0.file_stem().unwrap().to_str().unwrap()
    }

    pub fn extension(&self) -> &str {
        self.0.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
    }

    /// The file of the same name with another extension.
    pub fn sibling(&self, extension: &str) -> PathBuf {
        self.0.with_extension(extension)
    }

    pub fn text(&self) -> String {
        std::fs::read_to_string(&self.0).unwrap()
    }

    /// Copies the file into a project, and gives its name there.
    pub fn copy_to(&self, project: &Project) -> String {
        let name = format!("{}.{}", self.name(), self.extension());
        project.write(&name, self.text());
        name
    }

    /// A project in which its front end has compiled the file to `input.bc`. Rust's comes with the
    /// parts of the standard library that its `f` uses.
    pub fn compile(&self, flags: &str) -> Project {
        let project = Project::new(&[]);
        let file = self.copy_to(&project);
        project.run(&match self.extension() {
            // rustc runs LTO only when it links.
            "rs" => format!(
                "rustc --edition=2021 --crate-type=staticlib --crate-name=whole -Clto=fat \
                    --emit=llvm-bc,link {flags} {file}
                {KEEP_F}"
            ),
            "f90" => format!("flang-22 -c -emit-llvm {flags} {file} -o input.bc"),
            _ => format!("clang-22 {INCLUDES} -c -emit-llvm {flags} {file} -o input.bc"),
        });
        project
    }

    /// As [`Self::compile`], for an example of the cargo package in the file's directory.
    pub fn compile_with_cargo(&self) -> Project {
        let project = Project::new(&[]);
        project.run(&format!(
            "cargo rustc --locked --release --manifest-path '{manifest}' --target-dir '{target}' \
                --example {name} -- {UNVECTORISED} --emit='link,llvm-bc={target}/{name}.bc'
            cp '{target}/{name}.bc' whole.bc
            {KEEP_F}",
            manifest = self.0.with_file_name("Cargo.toml").display(),
            target = repository("target/libraries").display(),
            name = self.name(),
        ));
        project
    }

    /// As [`Self::compile`], with the flags that suit differentiation.
    pub fn compile_for_llgrad(&self) -> Project {
        self.compile(if self.extension() == "rs" { "-O" } else { "-O2 -Xclang -disable-llvm-passes" })
    }
}
