//! Compares many generated kernels with the interpreter, and prints each failure shrunk.

use std::mem::discriminant;
use std::num::NonZero;
use std::ops::Range;
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use isokern_conformance::seeded::{Abilities, Sample, Subject, Verdict, shrink};
use isokern_ir::passes::Tuning;
use isokern_runtime::{Queue, testing};

const USAGE: &str = "\
usage: soak SEED|FIRST..END SUBJECT... [--keep-going] [--no-shrink] [--verbose] [--threads=N]
       soak SEED|FIRST..END DEVICE... --fields
       soak SEED [SUBJECT] --show

A subject is `passes` (prepared IR on the interpreter), `check`, `cpu`, `cuda`, `vulkan`,
`opencl`, or one part of these, such as `passes-gpu` or `cpu-avx2`. Each gets kernels that use only
what it has.

  --keep-going  go on after a failure
  --no-shrink   only name the seeds that fail
  --verbose     name each seed before it runs, to find one that crashes or hangs
  --threads=N   run this many seeds at once, instead of one for each core
  --fields      compare random sparse fields with hash maps instead
  --show        print the seed's kernel";

const THREADS: &str = "--threads=";

const FLAGS: [&str; 5] = ["--fields", "--keep-going", "--no-shrink", "--verbose", "--show"];

enum Runner {
    Prepared(Tuning),
    Portable,
    Device(Queue),
}

impl Runner {
    /// One for another thread: a queue's printed text is captured as a whole.
    fn another(&self) -> Result<Self, String> {
        Ok(match self.subject() {
            Subject::Prepared(tuning) => Runner::Prepared(tuning),
            Subject::Portable => Runner::Portable,
            Subject::Device(queue) => {
                Runner::Device(queue.device().queue().map_err(|error| error.to_string())?)
            }
        })
    }

    fn abilities(&self) -> Abilities {
        if let Runner::Device(queue) = self {
            Abilities::of(queue.device())
        } else {
            Abilities::ALL
        }
    }

    fn subject(&self) -> Subject<'_> {
        match self {
            Runner::Prepared(tuning) => Subject::Prepared(*tuning),
            Runner::Portable => Subject::Portable,
            Runner::Device(queue) => Subject::Device(queue),
        }
    }
}

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match soak(&args) {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(problem) => {
            eprintln!("{problem}\n\n{USAGE}");
            ExitCode::from(2)
        }
    }
}

/// Gives the number of failures.
fn soak(args: &[String]) -> Result<u64, String> {
    let flag = |name: &str| args.iter().any(|arg| arg == name);
    let is_word = |arg: &&String| !FLAGS.contains(&arg.as_str()) && !arg.starts_with(THREADS);
    let mut words = args.iter().filter(is_word);
    let seeds = seeds(words.next().ok_or("no seeds were given")?)?;
    let threads = match args.iter().find_map(|arg| arg.strip_prefix(THREADS)) {
        Some(count) => count.parse().map_err(|_| format!("`{count}` is no count of threads"))?,
        None => thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
    };
    let mut runners = Vec::new();
    for name in words {
        runners.extend(runners_named(name)?);
    }
    if flag("--show") {
        let abilities = runners.first().map_or(Abilities::ALL, |(_, runner)| runner.abilities());
        seeds.for_each(|seed| println!("// seed {seed}\n{}", Sample::within(seed, &abilities)));
        return Ok(0);
    }
    if runners.is_empty() {
        return Err("no subject was given".into());
    }
    // A verdict carries the panic's message, and shrinking would print it hundreds of times.
    if !flag("--no-shrink") && !flag("--fields") {
        std::panic::set_hook(Box::new(|_| {}));
    }
    let (seeds, count, failures) = (Mutex::new(seeds), AtomicU64::new(0), AtomicU64::new(0));
    let work = || {
        let own = runners.iter().map(|(name, runner)| Ok((name, runner.another()?)));
        let own = own.collect::<Result<Vec<_>, String>>()?;
        let next = || seeds.lock().ok()?.next();
        while let Some(seed) = next() {
            if flag("--verbose") {
                eprintln!("seed {seed}");
            }
            count.fetch_add(1, Relaxed);
            let passes = |(name, runner): &(&String, Runner)| match flag("--fields") {
                true => fields_agree(seed, name, runner),
                false => agrees(seed, name, runner, !flag("--no-shrink")),
            };
            if !own.iter().all(passes) {
                failures.fetch_add(1, Relaxed);
            }
            if failures.load(Relaxed) > 0 && !flag("--keep-going") {
                break;
            }
        }
        Ok::<_, String>(())
    };
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(64 << 20).spawn_scoped(scope, work);
        let threads = (0..threads.get()).map(spawn).collect::<Result<Vec<_>, _>>();
        let mut threads = threads.map_err(|error| error.to_string())?.into_iter();
        threads.try_for_each(|thread| thread.join().unwrap_or(Err("a thread panicked".into())))
    })?;
    let names: Vec<_> = runners.iter().map(|(name, _)| name.as_str()).collect();
    let (count, failures) = (count.into_inner(), failures.into_inner());
    println!("// {failures} of {count} seeds failed on {}", names.join(", "));
    Ok(failures)
}

fn agrees(seed: u64, name: &str, runner: &Runner, shrinks: bool) -> bool {
    let abilities = runner.abilities();
    let verdict = Sample::within(seed, &abilities).compare(runner.subject());
    if verdict == Verdict::Same {
        return true;
    }
    println!("// seed {seed} on {name}: {verdict:?}");
    if shrinks {
        let kind = |sample: &Sample| discriminant(&sample.compare(runner.subject()));
        let small = shrink(seed, &abilities, |sample| kind(sample) == discriminant(&verdict));
        println!("// seed {seed}, shrunk: {:?}\n{small}", small.compare(runner.subject()));
    }
    false
}

fn fields_agree(seed: u64, name: &str, runner: &Runner) -> bool {
    let verdict = isokern_conformance::Verdict::of(|| match runner {
        Runner::Device(queue) => isokern_conformance::fields_agree(queue, seed..seed + 1)
            .and_then(|()| queue.wait())
            .map_err(|error| error.to_string()),
        _ => Err("fields need a device".into()),
    });
    let passed = matches!(verdict, isokern_conformance::Verdict::Passed);
    if !passed {
        println!("// seed {seed} on {name}: {verdict:?}");
    }
    passed
}

fn seeds(text: &str) -> Result<Range<u64>, String> {
    let seeds = match text.split_once("..") {
        Some((first, end)) => first.parse().ok().zip(end.parse().ok()).map(|(a, b)| a..b),
        None => text.parse().ok().map(|seed: u64| seed..seed.saturating_add(1)),
    };
    seeds.filter(|seeds| !seeds.is_empty()).ok_or(format!("`{text}` names no seeds"))
}

fn runners_named(name: &str) -> Result<Vec<(String, Runner)>, String> {
    let matches = |label: &str| label == name || label.split('-').next() == Some(name);
    let tunings = [
        ("passes-unoptimized", Tuning::unoptimized()),
        ("passes-cpu", Tuning::cpu()),
        ("passes-gpu", Tuning::gpu()),
    ];
    let mut runners: Vec<_> = (tunings.into_iter().filter(|(label, _)| matches(label)))
        .map(|(label, tuning)| (label.to_owned(), Runner::Prepared(tuning)))
        .collect();
    runners
        .extend(matches("passes-portable").then(|| ("passes-portable".into(), Runner::Portable)));
    if runners.is_empty() {
        for (label, device) in testing::candidates().into_iter().filter(|found| matches(&found.0)) {
            match device.and_then(|device| device.queue().map_err(|error| error.to_string())) {
                Ok(queue) => runners.push((label, Runner::Device(queue))),
                Err(reason) => eprintln!("not tested on {label}: {reason}"),
            }
        }
    }
    if runners.is_empty() { Err(format!("this machine has no `{name}`")) } else { Ok(runners) }
}
