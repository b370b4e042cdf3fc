//! The profiler, its table and its trace. It sees the whole process, so each test has its own.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use isokern::{Activity, ErrorKind, Profile, ProfileRow, Profiler};
use isokern_runtime::launch::Kernel;
use serde_json::Value as Json;

use crate::folder::Folder;
use crate::prelude::*;

#[kernel]
fn increment(values: &mut [u32]) {
    values[global_id().x] += 1;
}

fn increment_often(queue: &Queue, values: &mut BufferSlice<u32>, times: usize) -> Result {
    for _ in 0..times {
        increment::launch(queue, Grid::items(values.len()), values)?;
    }
    Ok(())
}

#[track_caller]
fn row<'a>(profile: &'a Profile, activity: Activity, name: &str) -> &'a ProfileRow {
    let found = profile.rows().find(|row| row.activity() == activity && row.name() == name);
    found.unwrap_or_else(|| panic!("no {activity:?} is called {name:?} in\n{profile}"))
}

struct Slice {
    /// The names of its process and its thread.
    track: [String; 2],
    category: String,
    name: String,
    nanoseconds: std::ops::Range<u64>,
    arguments: Json,
}

/// Also checks what Perfetto needs: that tracks have ids of their own, and that their slices nest.
fn read_trace(path: &Path) -> Result<(Vec<Slice>, u64)> {
    let trace: Json = serde_json::from_str(&fs::read_to_string(path)?)?;
    let (mut names, mut slices) = (BTreeMap::new(), Vec::new());
    for event in trace["traceEvents"].as_array().ok_or("there are no events")? {
        let text = |value: &Json| value.as_str().map(String::from).ok_or(format!("{event}"));
        let time = |key: &str| event[key].as_f64().map(|time| (time * 1000.0).round() as u64);
        let [process, thread] = ["pid", "tid"].map(|key| event[key].as_u64().expect("an id"));
        if event["ph"] == "M" {
            let id = if event["name"] == "process_name" { process } else { thread };
            assert_eq!(names.insert(id, text(&event["args"]["name"])?), None, "{event}");
        } else {
            assert_eq!(event["ph"], "X");
            let (start, length) = time("ts").zip(time("dur")).ok_or("a slice has no time")?;
            slices.push(Slice {
                track: [process, thread].map(|id| names[&id].clone()),
                category: text(&event["cat"])?,
                name: text(&event["name"])?,
                nanoseconds: start..start + length,
                arguments: event["args"].clone(),
            });
        }
    }
    for (a, b) in slices.iter().flat_map(|a| slices.iter().map(move |b| (a, b))) {
        let (first, second) = (&a.nanoseconds, &b.nanoseconds);
        let crosses =
            first.start < second.start && second.start < first.end && first.end < second.end;
        assert!(a.track != b.track || !crosses, "{first:?} and {second:?} on {:?}", a.track);
    }
    Ok((slices, trace["otherData"]["untraced"].as_u64().ok_or("nothing says if it is whole")?))
}

fn trace_of(profile: &Profile) -> Result<(Vec<Slice>, u64)> {
    let folder = Folder::new()?;
    profile.save_trace(folder.join("trace.json"))?;
    assert_eq!(folder.names()?, ["trace.json"]);
    read_trace(&folder.join("trace.json"))
}

fn the_totals_are_those_of_the_devices_timestamps(device: &Device) -> Result {
    let queue = device.timed_queue()?;
    let mut values = queue.zeros(1000)?;
    increment_often(&queue, &mut values, 2)?;
    let profiler = Profiler::start()?;
    let launch = |len| increment::launch(&queue, Grid::items(len), &mut values);
    let events = [1000, 10, 500].map(launch);
    queue.fill(&mut values, 7)?;
    queue.fill(&mut values.slice_mut(..10)?, 7)?;
    queue.download(&values)?;
    let profile = profiler.finish()?;

    let mut times = Vec::new();
    for event in events {
        let time = event?.timestamps()?;
        times.push(time.end - time.start);
    }
    times.sort();
    let kernel = row(&profile, Activity::Kernel, "increment");
    assert_eq!((kernel.calls(), kernel.total()), (3, times.iter().sum()));
    assert_eq!((kernel.least(), kernel.most()), (times[0], times[2]));
    assert!(kernel.mean().abs_diff(kernel.total() / 3) <= Duration::from_nanos(1));
    assert_eq!((kernel.device(), kernel.bytes()), (device, 0));
    let fill = row(&profile, Activity::Fill, "fill");
    assert_eq!((fill.calls(), fill.bytes()), (2, 4040));
    assert_eq!(row(&profile, Activity::Copy, "device to pageable").bytes(), 4000);

    let table = profile.to_string();
    let line = |end: &str| table.lines().find(|line| line.ends_with(end)).expect(&table);
    assert!(table.starts_with(&format!("{device}\n")), "{table}");
    assert!(line("kernel    increment").trim_start().starts_with("3 "), "{table}");
    assert!(line("device to pageable").contains("B/s"), "{table}");
    let shares =
        table.split_whitespace().filter_map(|word| word.strip_suffix('%')?.parse::<f64>().ok());
    assert!((shares.sum::<f64>() - 100.0).abs() < 0.2, "{table}");
    Ok(())
}

fn the_trace_has_a_track_for_each_queue_and_for_the_host(device: &Device) -> Result {
    let queues = [device.queue()?, device.queue()?];
    let mut values = queues[0].zeros(64)?;
    let (began, profiler) = (Instant::now(), Profiler::start()?);
    for queue in queues.iter().cycle().take(6) {
        increment_often(queue, &mut values, 1)?;
    }
    queues[0].callback(|| ())?;
    queues[1].download(&values)?;
    let profile = profiler.finish()?;
    let (elapsed, (mut slices, untraced)) = (began.elapsed(), trace_of(&profile)?);

    assert_eq!((slices.len() as u64, untraced), (profile.rows().map(ProfileRow::calls).sum(), 0));
    assert!(slices.iter().all(|slice| u128::from(slice.nanoseconds.end) < elapsed.as_nanos()));
    slices.sort_by_key(|slice| slice.nanoseconds.start);
    let of = |category: &str| Vec::from_iter(slices.iter().filter(|it| it.category == category));
    let launches = of("kernel");
    assert_eq!(launches.len(), 6);
    for (launch, queue) in launches.iter().zip(queues.iter().cycle()) {
        let [device, name] = &launch.track;
        assert_eq!(format!("{name} of {device}"), format!("{queue:?}"));
        assert_eq!((&*launch.name, &launch.arguments["items"]), ("increment", &64.into()));
    }
    assert!(launches.windows(2).all(|two| two[0].nanoseconds.end <= two[1].nanoseconds.start));
    let traced: u64 = launches.iter().map(|it| it.nanoseconds.end - it.nanoseconds.start).sum();
    assert_eq!(Duration::from_nanos(traced), row(&profile, Activity::Kernel, "increment").total());
    assert_eq!((of("callback").len(), &of("copy")[0].arguments["bytes"]), (1, &256.into()));
    let (compiled, wait) = ([of("compile"), of("load")].concat(), of("wait")[0]);
    assert_eq!(Vec::from_iter(compiled.iter().map(|slice| &slice.name)), ["increment"]);
    assert!(compiled[0].track[0] == "host" && compiled[0].track[1].starts_with("compilation"));
    assert!(wait.track[0] == "host" && wait.track[1].starts_with("waits"));
    Ok(())
}

fn each_profiler_has_what_any_thread_submitted_while_it_ran(device: &Device) -> Result {
    let queue = device.queue()?;
    let mut values = queue.zeros(8)?;
    let (release, released) = mpsc::channel::<()>();
    queue.callback(move || _ = released.recv())?;
    increment_often(&queue, &mut values, 1)?;
    let (outer, dropped) = (Profiler::start()?, Profiler::start()?);
    increment_often(&queue, &mut values, 2)?;
    let inner = Profiler::start()?;
    let mut on_a_thread = || increment_often(&queue, &mut values, 4);
    thread::scope(|scope| scope.spawn(&mut on_a_thread).join().expect("it does not panic"))?;
    drop((dropped, release));
    let inner = inner.finish()?;
    let event = increment::launch(&queue, Grid::items(8), &mut values)?;
    let calls = |profile| row(&profile, Activity::Kernel, "increment").calls();
    assert_eq!((calls(inner), calls(outer.finish()?)), (4, 7));
    assert!(event.timestamps().is_err(), "a profiler does not change what a program sees");
    assert_eq!(Profiler::start()?.finish()?.to_string(), "Nothing ran while the profiler did.\n");
    Ok(())
}

fn a_full_trace_says_so_and_the_totals_stay_right(device: &Device) -> Result {
    let queue = device.queue()?;
    let mut values = queue.zeros(8)?;
    let profiler = Profiler::with_trace_limit(10)?;
    increment_often(&queue, &mut values, 100)?;
    let profile = profiler.finish()?;
    let all: u64 = profile.rows().map(ProfileRow::calls).sum();
    assert_eq!(
        (row(&profile, Activity::Kernel, "increment").calls(), profile.untraced()),
        (100, all - 10)
    );
    let note = format!("The trace is full: it has the first 10 of these {all} calls.\n");
    assert!(profile.to_string().ends_with(&note), "{profile}");
    let (slices, untraced) = trace_of(&profile)?;
    assert_eq!((slices.len(), untraced), (10, all - 10));
    Ok(())
}

fn a_fault_is_timed_and_stays_with_its_queue(device: &Device) -> Result {
    let (queue, profiler) = (device.queue()?, Profiler::start()?);
    increment::launch(&queue, Grid::items(9), &mut queue.zeros(8)?)?;
    assert_eq!(row(&profiler.finish()?, Activity::Kernel, "increment").calls(), 1);
    assert!(queue.wait().is_err_and(|error| error.kind() == ErrorKind::Fault));
    Ok(())
}

fn a_name_stays_text(device: &Device) -> Result {
    let name = "a\"},{\"ph\":\"X\\\n\t\u{1b}[2J\u{202e}é{}%s";
    let text = format!("kernel {name:?} @f ()\nfunc @f \"f\" () {{\n  return\n}}");
    let (kernel, queue) = (Kernel::new(isokern_ir::parse(&text)?, 0)?, device.queue()?);
    let profiler = Profiler::start()?;
    // SAFETY: the kernel accesses no memory.
    unsafe { kernel.launch(&queue, Grid::items(1), &[]) }?;
    let profile = profiler.finish()?;
    let (table, (slices, _)) = (profile.to_string(), trace_of(&profile)?);
    assert!(!slices.is_empty() && slices.iter().all(|slice| slice.name == name));
    assert_eq!(table.lines().count(), 2 + profile.rows().count(), "{table}");
    assert!(table.contains(r#"a"},{"ph":"X\\n\t\u{1b}[2J\u{202e}é{}%s"#), "{table}");
    Ok(())
}

fn a_trace_replaces_a_file_whole_or_gives_an_error() -> Result {
    let (folder, profile) = (Folder::new()?, Profiler::with_trace_limit(0)?.finish()?);
    let [file, inner] = ["old.json", "inner"].map(|name| folder.join(name));
    fs::write(&file, "old")?;
    fs::create_dir(&inner)?;
    let bad = ["missing/trace.json", "inner", "new/", "old.json/trace.json", "nul\0.json"];
    for path in bad.map(|name| folder.join(name)).into_iter().chain(["".into()]) {
        let error = profile.save_trace(&path).err().ok_or(format!("{path:?} was written"))?;
        assert_eq!(error.kind(), ErrorKind::Io);
        assert!(error.to_string().contains(&format!("{path:?}")), "{error}");
    }
    assert_eq!(folder.names()?, ["inner", "old.json"]);
    // Whoever has the old file open never sees part of the new one.
    fs::hard_link(&file, inner.join("kept"))?;
    profile.save_trace(&file)?;
    assert_eq!((read_trace(&file)?.0.len(), &*fs::read_to_string(inner.join("kept"))?), (0, "old"));
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(inner.join("kept"), folder.join("link"))?;
        profile.save_trace(folder.join("link"))?;
        assert!(folder.join("link").is_symlink() && read_trace(&inner.join("kept")).is_ok());
    }
    Ok(())
}

fn know_nothing_of_profiling() -> Result {
    let queue = Device::from_env()?.queue()?;
    let mut values = queue.zeros(8)?;
    increment_often(&queue, &mut values, 5)?;
    println!("{} {}", queue.download(&values)?[0], std::process::id());
    if let Some(folder) = std::env::var_os("REMOVE") {
        fs::remove_dir(folder)?;
        std::process::exit(0);
    }
    Ok(())
}

fn a_variable_profiles_an_unmodified_program(device: &Device) -> Result {
    let child = || Child::new(know_nothing_of_profiling).on(device);
    let has_table = |errors: &str| {
        let is_the_row = |line: &str| {
            line.trim_start().starts_with("5 ") && line.ends_with("kernel    increment")
        };
        errors.contains(&format!("isokern: profile\n{device}\n")) && errors.lines().any(is_the_row)
    };
    let folder = Folder::new()?;
    let output = child().env("ISOKERN_PROFILE", folder.join("run-%p.json")).succeed()?;
    let name =
        format!("run-{}.json", output.stdout.strip_prefix("5 ").ok_or("a wrong sum")?.trim());
    assert!(has_table(&output.stderr) && output.stderr.contains(&name), "{output}");
    assert_eq!(folder.names()?, [&*name]);
    let (slices, _) = read_trace(&folder.join(name))?;
    assert_eq!(slices.iter().filter(|slice| slice.category == "kernel").count(), 5);

    let output = child().env("ISOKERN_PROFILE", " On ").succeed()?;
    assert!(has_table(&output.stderr) && !output.stderr.contains("trace"), "{output}");
    assert_eq!(child().env("ISOKERN_PROFILE", "off").succeed()?.stderr, "");

    let gone = Folder::new()?;
    let output =
        child().env("ISOKERN_PROFILE", gone.join("a.json")).env("REMOVE", &*gone).succeed()?;
    assert!(
        has_table(&output.stderr) && output.stderr.contains("cannot write a trace"),
        "{output}"
    );
    Ok(())
}

fn a_bad_variable_is_an_error_before_anything_runs() -> Result {
    let folder = Folder::new()?;
    for (value, phrase) in
        [("yes please".into(), "`on`"), (folder.join("no/a.json"), "cannot write")]
    {
        let output = Child::new(know_nothing_of_profiling).env("ISOKERN_PROFILE", &value).run()?;
        assert_eq!((output.status.code(), &*output.stdout), (Some(1), ""));
        let setting = format!("ISOKERN_PROFILE={value:?}");
        assert!(output.stderr.contains(&setting) && output.stderr.contains(phrase), "{output}");
    }
    Ok(())
}

suite! {
    AloneOnEachDevice:
        the_totals_are_those_of_the_devices_timestamps,
        the_trace_has_a_track_for_each_queue_and_for_the_host,
        each_profiler_has_what_any_thread_submitted_while_it_ran,
        a_full_trace_says_so_and_the_totals_stay_right,
        a_fault_is_timed_and_stays_with_its_queue,
        a_name_stays_text;
    OnEachDevice: a_variable_profiles_an_unmodified_program;
    Once:
        a_trace_replaces_a_file_whole_or_gives_an_error,
        a_bad_variable_is_an_error_before_anything_runs;
    Body: know_nothing_of_profiling;
}
