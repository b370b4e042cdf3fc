//! Takes one barrier, fence, order or scope at a time from the project's kernels. The checker must
//! notice, unless the kernel did not need it.

mod change;
mod others;
mod survivors;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use change::{Change, is_in_library};
use isokern::check::Code;
use isokern_conformance::{Case, TIME_LIMIT, Verdict};
use isokern_ir::{Inst, Location};
use isokern_runtime::Device;
use isokern_runtime::testing::{record_kernels, rewrite_kernels};
use libtest_mimic::Trial;

use crate::clean::is_planted;

/// The topics that are mutated, and whether they are quick enough for a routine run. `fields`,
/// `graphs` and `modules` also have barriers or atomics, and are not.
const TOPICS: &[(&str, bool)] = &[
    ("arithmetic", false),
    ("arrays", false),
    ("atomics", true),
    ("barriers", true),
    ("capabilities", false),
    ("faults", false),
    ("globals", false),
    ("lanes", false),
    ("language", false),
    ("memory_order", false),
    ("pointers", false),
    ("printing", false),
    ("progress", true),
    ("shared_memory", true),
    ("sizes", false),
    ("sub_group_order", false),
    ("sub_groups", true),
];

const SEEDS: u64 = 3;

/// The name of the threads whose panics are expected.
const MUTATED: &str = "mutated";

/// A case, or else the kernels of [`others`].
type Subject = Option<&'static Case>;

/// A function's name after its file's, and a place in it.
type Site = (String, Arc<str>, u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Survived,
    WrongResult,
    Found,
}

pub fn trials() -> Vec<Trial> {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(MUTATED) {
            usual(panic);
        }
    }));
    let trial = |topic: &'static str, subjects: Vec<Subject>| {
        Trial::test(format!("mutants::{topic}::are_caught"), move || Ok(mutate(topic, &subjects)?))
    };
    let of_cases = TOPICS.iter().map(|&(topic, is_quick)| {
        let is_chosen = |case: &&Case| case.name().split("::").next() == Some(topic);
        let cases = isokern_conformance::cases().filter(is_chosen);
        trial(topic, cases.map(Some).collect()).with_ignored_flag(!is_quick)
    });
    of_cases.chain([trial("others", vec![None])]).collect()
}

fn run(subject: Subject, device: &Device) -> isokern::Result<()> {
    subject.map_or_else(|| others::launch(&device.queue()?), |case| case.run_here(device))
}

/// For each place, the changes that apply to it and the subjects that reach it.
fn sites(subjects: &[Subject]) -> BTreeMap<Site, (BTreeSet<Change>, BTreeSet<usize>)> {
    let (mut sites, device) = (BTreeMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new(), Device::check(0));
    for (index, &subject) in subjects.iter().enumerate() {
        if subject.is_some_and(|case| case.is_soak_on(&device)) {
            continue;
        }
        let kernels = record_kernels(|| {
            let verdict = Verdict::of(|| run(subject, &device));
            assert!(matches!(verdict, Verdict::Passed | Verdict::NotRun(_)), "{verdict:?}");
        });
        for module in kernels.iter().map(|launched| &launched.module) {
            for function in &module.functions {
                function.body.walk(&mut |inst: &Inst| {
                    let at = &module[inst.location];
                    let applies = |change: &Change| change.of(module, inst).is_some();
                    for change in Change::ALL.into_iter().filter(applies) {
                        if !is_in_library(at) {
                            let file = Path::new(&*at.file).file_stem().unwrap().display();
                            let name = function.name.split('<').next().unwrap();
                            let name = name.trim_end_matches(':').rsplit("::").next().unwrap();
                            let site =
                                (format!("{file}::{name}"), at.file.clone(), at.line, at.column);
                            let (changes, subjects) = sites.entry(site).or_default();
                            changes.insert(change);
                            subjects.insert(index);
                        }
                    }
                });
            }
        }
    }
    sites
}

fn fate(subject: Subject, at: &Location, change: Change, seed: u64) -> Fate {
    let (device, at) = (Device::check(seed), at.clone());
    let verdict = Verdict::within(TIME_LIMIT, MUTATED, {
        let device = device.clone();
        move || {
            rewrite_kernels(move |module| change.apply(&at, module));
            run(subject, &device)
        }
    });
    assert!(!matches!(verdict, Verdict::Hung(_)), "a mutant hung");
    // Any device would report a fault, and a case that fails may leak.
    let is_news = |code| {
        ![Code::Fault, Code::OutOfBounds, Code::Leak].contains(&code)
            && !subject.is_some_and(|case| is_planted(case, code))
    };
    match verdict {
        _ if device.report().unwrap().findings.iter().any(|it| is_news(it.code)) => Fate::Found,
        Verdict::Failed(_) => Fate::WrongResult,
        _ => Fate::Survived,
    }
}

/// A mutant's name has its place among those of the functions of one name, which outlasts edits.
fn mutate(topic: &str, subjects: &[Subject]) -> Result<(), String> {
    let (mut places, mut counts, mut errors) = (BTreeMap::new(), [0; 3], Vec::new());
    for ((function, file, line, column), (changes, reaching)) in sites(subjects) {
        let at = Location { file, line, column };
        let place = places.entry(function.clone()).and_modify(|place| *place += 1).or_insert(0);
        for change in changes {
            let mut worst = Fate::Survived;
            for (seed, &index) in
                (0..SEEDS).flat_map(|seed| reaching.iter().map(move |it| (seed, it)))
            {
                if worst != Fate::Found {
                    worst = worst.max(fate(subjects[index], &at, change, seed));
                }
            }
            counts[worst as usize] += 1;
            let name = format!("{function} {place} {change:?}");
            if worst == Fate::WrongResult {
                println!("{name} gives a wrong result and no finding");
            }
            let is_listed = survivors::SURVIVORS.iter().any(|(_, names)| names.contains(&&*name));
            if is_listed != (worst == Fate::Survived) {
                errors.push(format!("{name:?} at {at}: {worst:?}"));
            }
        }
    }
    let [survived, wrong, found] = counts;
    println!("{topic}: {found} found, {wrong} only gave a wrong result, {survived} survived");
    match errors[..] {
        [] if counts == [0; 3] => Err("there was nothing to change".into()),
        [] => Ok(()),
        _ => Err(format!("the list of survivors is wrong about:\n{}", errors.join("\n"))),
    }
}
