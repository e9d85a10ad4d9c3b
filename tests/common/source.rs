//! An input of a test, in C, C++, Rust or textual IR.

use std::path::PathBuf;

use super::{Project, repository};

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
        files.filter(|file| ["c", "cpp", "rs", "ll"].contains(&file.extension())).collect()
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

    /// A project in which clang or rustc has compiled the file to `input.bc`. Rust's comes with the
    /// parts of the standard library that its `f` uses.
    pub fn compile(&self, flags: &str) -> Project {
        let project = Project::new(&[]);
        let file = self.copy_to(&project);
        project.run(&match self.extension() {
            // rustc runs LTO only when it links.
            "rs" => format!(
                "rustc --edition=2021 --crate-type=staticlib --crate-name=whole -Clto=fat \
                    --emit=llvm-bc,link {flags} {file}
                opt-22 -passes=internalize,globaldce -internalize-public-api-list=f whole.bc -o input.bc"
            ),
            _ => format!("clang-22 -I/usr/include/eigen3 -c -emit-llvm {flags} {file} -o input.bc"),
        });
        project
    }

    /// As [`Self::compile`], with the flags that suit differentiation.
    pub fn compile_for_llgrad(&self) -> Project {
        self.compile(if self.extension() == "rs" { "-O" } else { "-O2 -Xclang -disable-llvm-passes" })
    }
}
