//! The command, as a user runs it.

use std::process::{Command, Output};

use serde_json::Value;

fn bench(device: &str, arguments: &[&str]) -> Command {
    suite("kernels", device, arguments)
}

fn suite(name: &str, device: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_isokern-bench"));
    command.args([name, "--small", "--runs=1"]).args(arguments).env("ISOKERN_DEVICE", device);
    command
}

fn lines(command: &mut Command) -> Vec<Value> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn refusal(Output { status, stdout, stderr }: Output) -> String {
    assert_eq!((status.code(), stdout), (Some(2), Vec::new()));
    String::from_utf8(stderr).unwrap()
}

#[test]
fn every_workload_is_right_with_and_without_fast_maths() {
    for flags in [&[][..], &["--fast-math"]] {
        let lines = lines(&mut bench("cpu", flags));
        assert_eq!(lines.len(), 12);
        for line in lines {
            assert_eq!((&line["ok"], &line["peer"]), (&true.into(), &"isokern".into()), "{line}");
            assert_eq!(line["fast_math"], !flags.is_empty());
            assert!(line["min_ms"].is_f64() && line["compile_ms"].is_f64(), "{line}");
        }
    }
}

#[test]
fn the_runtime_suite_checks_its_results_and_times_its_peers() {
    let lines = lines(&mut suite("runtime", "cpu", &[]));
    assert_eq!(lines.len(), 18);
    for line in lines {
        let name = line["name"].as_str().unwrap();
        assert!(line["ok"] == true && line["min_ms"].is_f64(), "{line}");
        assert_eq!(line["memcpy_ms"].is_f64(), name.starts_with("copy"), "{line}");
        assert_eq!(line["cold_ms"].is_f64(), name.starts_with("first_launch"), "{line}");
    }
}

#[test]
fn the_algorithms_suite_checks_its_results_and_times_rayon() {
    let lines = lines(&mut suite("algorithms", "cpu", &[]));
    assert_eq!(lines.len(), 11);
    for line in lines {
        assert!(line["ok"] == true && line["min_ms"].is_f64(), "{line}");
        let is_sort = line["name"].as_str().unwrap().starts_with("sort");
        assert_eq!(line["rayon_ms"].is_f64(), is_sort, "{line}");
    }
}

#[test]
fn the_numerics_suite_checks_its_results_and_times_sprs() {
    let lines = lines(&mut suite("numerics", "cpu", &[]));
    assert_eq!(lines.len(), 8);
    for line in lines {
        assert!(line["ok"] == true && line["min_ms"].is_f64(), "{line}");
        let is_product = line["name"].as_str().unwrap().starts_with("spmv");
        assert_eq!(line["sprs_ms"].is_f64(), is_product, "{line}");
    }
}

#[test]
fn the_patterns_suite_checks_its_results() {
    let lines = lines(&mut suite("patterns", "cpu", &[]));
    assert_eq!(lines.iter().filter(|line| line["ok"] == true).count(), 5, "{lines:?}");
}

#[test]
fn the_fields_suite_checks_its_results() {
    let lines = lines(&mut suite("fields", "cpu", &[]));
    assert_eq!(lines.iter().filter(|line| line["ok"] == true).count(), 4, "{lines:?}");
}

#[test]
fn the_checker_takes_at_most_eight_times_the_words_that_are_touched() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_isokern-bench"));
    command.args(["checker", "--runs=1", "--only=own_words", "--only=neighbours"]);
    let found = lines(command.env("ISOKERN_DEVICE", "check"));
    let ratios = found.iter().map(|line| line["heap_over_touched"].as_f64().unwrap());
    assert_eq!(ratios.filter(|ratio| (1.0..=8.0).contains(ratio)).count(), 2, "{found:?}");
}

#[test]
fn every_kernel_is_right_and_clean_on_the_checker() {
    let suites = [
        ("kernels", 12),
        ("patterns", 5),
        ("checker", 7),
        ("algorithms", 11),
        ("numerics", 8),
        ("fields", 4),
    ];
    for (name, count) in suites {
        let mut command = suite(name, "check", &[]);
        assert_eq!(lines(command.env("ISOKERN_CHECK_STRICT", "1")).len(), count);
    }
}

#[test]
fn only_the_named_workloads_run() {
    let lines = lines(&mut bench("check", &["--only", "spmv", "--only", "matmul"]));
    let found: Vec<_> =
        lines.iter().map(|line| format!("{} {}", line["name"], line["items"])).collect();
    assert_eq!(found, [r#""spmv" 8192"#, r#""matmul" 4096"#]);
}

#[test]
fn a_misspelt_workload_is_refused_with_the_choices() {
    let error = refusal(bench("cpu", &["--only", "triad", "--only", "mat"]).output().unwrap());
    assert!(error.contains("no workload `mat`; choose from triad, black_scholes,"), "{error}");
}

#[test]
fn fast_maths_is_refused_where_it_would_change_nothing() {
    let error = refusal(suite("patterns", "cpu", &["--fast-math"]).output().unwrap());
    assert!(error.contains("only the `kernels` suite"), "{error}");
}

#[test]
fn the_interpreter_is_never_timed_as_the_cpu() {
    let error = refusal(bench("cpu", &[]).env("ISOKERN_LLVM", "off").output().unwrap());
    assert!(error.contains("interpret"), "{error}");
}
