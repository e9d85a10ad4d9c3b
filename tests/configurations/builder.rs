//! Builds one case in any configuration. It runs clang's front end once for each set of flags that
//! can change its output, and notices when two configurations would give llgrad the same IR.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Mutex;

use super::{Configuration, Route};
use crate::common::{Project, Source, Subject};

type Bitcode = Vec<u8>;

pub struct Builder {
    source: Source,
    unoptimised: Mutex<HashMap<String, Bitcode>>,
    first_with_ir: Mutex<HashMap<(Route, Bitcode), Configuration>>,
}

/// A configuration whose IR is known, and that llgrad has yet to see.
pub struct Input<'a> {
    source: &'a Source,
    configuration: Configuration,
    bitcode: Bitcode,
    /// An earlier configuration with the same route and the same IR, byte for byte.
    pub twin: Option<Configuration>,
}

impl Builder {
    pub fn new(source: Source) -> Self {
        Self { source, unoptimised: Mutex::default(), first_with_ir: Mutex::default() }
    }

    pub fn prepare(&self, configuration: Configuration) -> Input<'_> {
        let bitcode = self.bitcode(configuration);
        let twin = match self.first_with_ir.lock().unwrap().entry((configuration.route, bitcode.clone())) {
            Entry::Occupied(first) => Some(*first.get()),
            Entry::Vacant(place) => {
                place.insert(configuration);
                None
            }
        };
        Input { source: &self.source, configuration, bitcode, twin }
    }

    /// The IR that llgrad would differentiate. It does not name the directory that it was built in.
    fn bitcode(&self, configuration: Configuration) -> Bitcode {
        let flags = configuration.flags();
        match configuration.route {
            Route::Driver | Route::Sanitised => self.unoptimised(configuration),
            Route::Clang => {
                let project = Project::new(&[]);
                project.write("raw.bc", self.unoptimised(configuration));
                project.run(&format!("clang-22 {flags} -c -emit-llvm raw.bc -o input.bc"));
                project.read("input.bc")
            }
            Route::Rustc => {
                self.source.compile(&format!("{flags} --remap-path-prefix=\"$PWD\"=.")).read("input.bc")
            }
        }
    }

    fn unoptimised(&self, configuration: Configuration) -> Bitcode {
        let flags =
            configuration.front_end_flags() + " -Xclang -disable-llvm-passes -fdebug-compilation-dir=.";
        if let Some(bitcode) = self.unoptimised.lock().unwrap().get(&flags) {
            return bitcode.clone();
        }
        let bitcode = self.source.compile(&flags).read("input.bc");
        self.unoptimised.lock().unwrap().insert(flags, bitcode.clone());
        bitcode
    }
}

impl Input<'_> {
    pub fn build(self) -> Subject {
        match self.configuration.route {
            Route::Driver | Route::Sanitised => {
                Subject::from_source(self.source, &self.configuration.flags())
            }
            Route::Clang | Route::Rustc => {
                let project = Project::new(&[]);
                project.write("input.bc", self.bitcode);
                Subject::from_bitcode(project, "clang++-22")
            }
        }
    }
}
