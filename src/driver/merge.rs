//! Gathers the units that the requests of a link need into one module, and differentiates there.
//!
//! A unit joins if its requests wait, if it defines a function that a request calls, or if it takes
//! the address of a function with the type of an open call. The last is a guess, so where it leads to
//! a refusal, requests that can do without those units do.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, anyhow};
use inkwell::context::Context;
use inkwell::module::Module;
use llgrad::llvm::gaps::{self, Signatures};
use llgrad::llvm::{self, cuda, file, lending, requests};
use llgrad::options::Options;

use super::inputs::Selection;
use super::unit::{Recipe, Unit};
use super::{Build, compile};

/// The unit of each input that has one.
pub type Units<'a> = BTreeMap<usize, Unit<'a>>;

/// A module with its requests resolved.
pub struct Merged<'a> {
    /// The inputs that it stands for.
    pub members: BTreeSet<usize>,
    pub bitcode: Vec<u8>,
    pub recipe: &'a Recipe,
}

/// Gives nothing if the inputs can be linked as they are.
pub fn differentiate<'a>(
    units: &'a Units,
    selection: Selection<'a>,
    build: &Build,
) -> Result<Option<Merged<'a>>> {
    let mut wide =
        Group { units, selection, members: BTreeSet::new(), follows_pointers: true, guessed: false };
    let mut narrow = Group { follows_pointers: false, ..wide.clone() };
    match wide.differentiate(build) {
        Err(error) if wide.guessed => {
            let Ok(merged) = narrow.differentiate(build) else { return Err(error) };
            eprintln!("warning: {error:#}; so a derivative will stop if a pointer leads it to another file");
            Ok(merged)
        }
        outcome => outcome,
    }
}

/// A growing set of units.
#[derive(Clone)]
struct Group<'a> {
    units: &'a Units<'a>,
    selection: Selection<'a>,
    members: BTreeSet<usize>,
    follows_pointers: bool,
    /// Whether any member joined only because of an open call.
    guessed: bool,
}

impl<'a> Group<'a> {
    fn differentiate(&mut self, build: &Build) -> Result<Option<Merged<'a>>> {
        self.add_requesters();
        loop {
            self.add_copies();
            // Linking renames local symbols, so each round starts again from the units.
            let context = file::context();
            let units: Vec<_> = self.members.iter().map(|index| &self.units[index]).collect();
            let own = self.members.iter().filter(|&&index| !self.selection.is_shared(index));
            let own: Vec<_> = own.map(|index| &self.units[index]).collect();
            let Some(module) = self.merge(&context)? else { return Ok(None) };
            let requests = requests::collect(&module)?;
            let missing = [gaps::missing_bodies(&module, &requests), cuda::undefined(&module)].concat();
            self.add_definers(missing.iter().map(String::as_str));
            if self.members.len() > units.len() {
                continue;
            }

            let options = options(&units, leader(&own), build);
            let attempt = llvm::attempt(&module, &requests, &options);
            if attempt.outcome.is_ok() || attempt.lacks_code() {
                self.add_definers(attempt.missing_body());
                self.add_guesses(self.holders(&attempt.open_calls));
            }
            if self.members.len() == units.len() {
                attempt.outcome?;
                if own.len() < units.len() {
                    lending::give_back(&module).map_err(|error| anyhow!(error))?;
                }
                // Code for the newest architecture may need its features.
                let devices = units.iter().filter_map(|unit| unit.recipe.device.as_ref());
                if let Some(settings) = devices.max_by_key(|settings| settings.architecture()) {
                    super::cuda::finish(&module, settings, &options, build)?;
                }
                let (members, recipe) = (self.members.clone(), &leader(&own).recipe);
                return Ok(Some(Merged { members, bitcode: file::bitcode(&module), recipe }));
            }
        }
    }

    /// The program's own units come first, so that its symbols keep their properties.
    fn merge<'c>(&self, context: &'c Context) -> Result<Option<Module<'c>>> {
        let (borrowed, own): (Vec<_>, Vec<_>) =
            self.members.iter().partition(|&&index| self.selection.is_shared(index));
        let read = |index: usize| -> Result<_> {
            let Unit { recipe, bitcode } = &self.units[&index];
            let module =
                file::parse(context, bitcode, "unit").context("an object file must be compiled again")?;
            Ok((module, recipe.offer.as_ref().map(|offer| offer.stamp.as_str())))
        };
        let mut modules = own.into_iter().map(|index| {
            read(index).map(|(module, stamp)| {
                stamp.into_iter().for_each(|stamp| lending::offer(&module, stamp));
                module
            })
        });
        let Some(merged) = modules.next().transpose()? else { return Ok(None) };
        for module in modules {
            file::link(&merged, module?)?;
        }
        cuda::bind_twins(&merged);
        if !borrowed.is_empty() {
            let hidden = self.selection.hidden().map(String::from).chain(lending::hidden(&merged)).collect();
            for index in borrowed {
                let (module, stamp) = read(index)?;
                let (stamp, lender) = stamp.zip(self.selection.lender(index, &hidden)).expect("it was lent");
                lending::borrow(&module, stamp, &lender).map_err(|reason| {
                    anyhow!("cannot differentiate the code of `{}`: {reason}", lender.path.display())
                })?;
                file::link(&merged, module)?;
            }
            lending::settle(&merged);
        }
        Ok(Some(merged))
    }

    /// Adds the units whose requests wait, and those with open calls that may lead to another.
    fn add_requesters(&mut self) {
        for (index, recipe) in self.linked().collect::<Vec<_>>() {
            self.members.extend(recipe.needs.pending.then_some(index));
            let holders = self.holders(&recipe.needs.open_calls);
            if holders.iter().any(|&holder| holder != index) {
                self.add_guesses(holders.into_iter().chain([index]));
            }
        }
    }

    fn add_definers<'s>(&mut self, symbols: impl IntoIterator<Item = &'s str>) {
        let definers = symbols.into_iter().filter_map(|symbol| self.selection.require(symbol));
        self.members.extend(definers.filter(|index| self.units.contains_key(index)));
        // A definer from an archive may have brought other members into the link.
        self.add_requesters();
    }

    /// Adds each library's copy of a member, once any code is borrowed. Their names are the same, so
    /// borrowing must find that they have no state of their own.
    fn add_copies(&mut self) {
        let stamp = |index: &usize| Some(&self.units.get(index)?.recipe.offer.as_ref()?.stamp);
        if self.members.iter().any(|&index| self.selection.is_shared(index)) {
            let stamps: BTreeSet<_> = self.members.iter().filter_map(stamp).collect();
            let borrowed = self.units.keys().filter(|&&index| self.selection.is_shared(index));
            let copies = borrowed.filter(|index| stamp(index).is_some_and(|stamp| stamps.contains(stamp)));
            self.members.extend(copies.collect::<Vec<_>>());
        }
    }

    fn add_guesses(&mut self, guesses: impl IntoIterator<Item = usize>) {
        guesses.into_iter().for_each(|index| self.guessed |= self.members.insert(index));
    }

    /// The linked units that take the address of a function that one of these calls may reach.
    fn holders(&self, calls: &Signatures) -> Vec<usize> {
        if calls.is_empty() || !self.follows_pointers {
            return Vec::new();
        }
        let holders = self.linked().filter(|(_, recipe)| !recipe.stored_functions.is_disjoint(calls));
        holders.map(|(index, _)| index).collect()
    }

    fn linked(&self) -> impl Iterator<Item = (usize, &'a Recipe)> {
        self.selection.linked().filter_map(|index| Some((index, &self.units.get(&index)?.recipe)))
    }
}

/// The unit whose flags compile them all. Functions from `-O0` are marked to stay as they are, so
/// this is an optimised one if there is any, and among those one that makes requests.
fn leader<'u, 'a>(units: &[&'u Unit<'a>]) -> &'u Unit<'a> {
    let is_optimised =
        |unit: &Unit| unit.recipe.flags.iter().any(|flag| flag.starts_with("-O") && flag != "-O0");
    units
        .iter()
        .copied()
        .max_by_key(|unit| (is_optimised(unit), unit.recipe.needs.any()))
        .expect("there is a unit")
}

/// A setting holds if the link or any of the compilations asked for it.
fn options(units: &[&Unit], leader: &Unit, build: &Build) -> Options {
    let optimiser_follows = compile::optimises(&leader.recipe.flags);
    units.iter().map(|unit| &unit.recipe.options).fold(build.options.clone(), |a, b| Options {
        strict_fp: a.strict_fp || b.strict_fp,
        save_everything: a.save_everything || b.save_everything,
        tape_budget: a.tape_budget.or(b.tape_budget),
        explain: a.explain || b.explain,
        print_after_all: a.print_after_all || b.print_after_all,
        emulate: a.emulate || b.emulate,
        export: a.export,
        optimiser_follows,
        ..a
    })
}
