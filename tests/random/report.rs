//! Prints each failure with a way to repeat it, and counts the outcomes of a run.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::build;
use crate::check::{Case, Failure};
use crate::fault::Class;

/// Fewer programs than this say little about the generator.
const SAMPLE: usize = 20;

#[derive(Default)]
pub struct Tally {
    generated: usize,
    compared: usize,
    /// How many have a gradient other than zero.
    sloped: usize,
    /// The seeds that failed, by class and symptom.
    failed: BTreeMap<(Class, String), Vec<u64>>,
}

impl Tally {
    pub fn count(&mut self, generated: usize, cases: &[Case]) {
        self.generated += generated;
        self.compared += cases.len();
        self.sloped += cases.iter().filter(|case| case.expected.has_slope()).count();
    }

    pub fn report(&mut self, failure: &Failure) {
        let Failure { batch, mode, program, fault, .. } = failure;
        let directory = keep(failure).expect("the target directory is writable");
        println!(
            "{} seed {}, {}, {}: {fault}\n    cd {} && sh repeat.sh\n",
            batch.language.name,
            program.seed,
            batch.flags(),
            mode.name,
            directory.display()
        );
        self.failed.entry((fault.class, fault.symptom())).or_default().push(program.seed);
    }

    pub fn verdict(&self) -> Result<(), String> {
        match self.failed.values().flatten().count() {
            0 if self.generated >= SAMPLE && 4 * self.sloped < 3 * self.generated => {
                Err("too few programs test anything".into())
            }
            0 => Ok(()),
            count => Err(format!("{count} programs failed")),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { generated, compared, sloped, failed } = self;
        writeln!(f, "{generated} programs, {compared} compared, {sloped} with a non-zero gradient")?;
        for class in Class::ALL {
            let of_class = failed.iter().filter(|((other, _), _)| *other == class);
            writeln!(f, "{:>7} {class}", of_class.flat_map(|(_, seeds)| seeds).count())?;
        }
        failed.iter().try_for_each(|((_, symptom), seeds)| writeln!(f, "{symptom}\n    seeds {seeds:?}"))
    }
}

/// Writes a failure's source and script to a directory of their own.
fn keep(Failure { batch, mode, program, file, .. }: &Failure) -> std::io::Result<PathBuf> {
    let language = batch.language;
    let name = format!("random/{}_{}", language.name, program.seed);
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(&directory)?;
    std::fs::write(directory.join(language.file), language.source(file))?;
    std::fs::write(directory.join("repeat.sh"), build::script(*batch, mode, program))?;
    Ok(directory)
}
