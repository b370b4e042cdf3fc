//! The command, as a user runs it.

use std::process::Command;

use serde_json::Value;

struct Output {
    code: i32,
    out: String,
    err: String,
}

fn isokern(settings: &[(&str, &str)], arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_isokern"));
    command.env_remove("ISOKERN_DEVICE").envs(settings.iter().copied()).args(arguments);
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        code: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

#[track_caller]
fn assert_has(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

/// Whatever the machine has, CUDA then shows no GPU.
const NO_GPU: (&str, &str) = ("CUDA_VISIBLE_DEVICES", "-1");

#[test]
fn devices_marks_the_selected_one_and_explains_the_absent() {
    let Output { code, out, .. } = isokern(&[("ISOKERN_DEVICE", " Check "), NO_GPU], &["devices"]);
    assert_eq!(code, 0);
    assert_has(&out, &["cpu:0  ", "check:0  interpreter  (selected)", "cuda is absent: "]);
    assert_eq!(out.matches("(selected)").count(), 1);
}

#[test]
fn the_json_has_every_back_end_and_ids_that_select_their_device() {
    let list = |settings: &[(&str, &str)]| -> Value {
        serde_json::from_str(&isokern(settings, &["devices", "--json"]).out).unwrap()
    };
    let all = list(&[]);
    let (devices, absent) = (all["devices"].as_array().unwrap(), all["absent"].as_array().unwrap());
    for backend in ["cpu", "check", "cuda", "vulkan", "opencl"] {
        let is_in = |entries: &[Value]| entries.iter().any(|entry| entry["backend"] == backend);
        assert_ne!(is_in(devices), is_in(absent), "{backend}");
    }
    for device in devices {
        assert!(device["limits"]["group_items"].as_u64().unwrap() >= 256);
        let id = device["id"].as_str().unwrap();
        assert_eq!(list(&[("ISOKERN_DEVICE", id)])["selected"], id);
    }
    assert_eq!(list(&[NO_GPU])["selected"], "cpu:0");
    assert_eq!(list(&[NO_GPU, ("ISOKERN_DEVICE", "cuda,check")])["selected"], "check:0");
    let misspelt = list(&[("ISOKERN_DEVICE", "\"cdua\\")]);
    assert!(misspelt["selected"].is_null() && misspelt["selection_error"].is_string());
}

#[test]
fn a_bad_setting_or_a_missing_device_is_an_error_and_nothing_runs() {
    for (settings, phrases) in [
        (&[("ISOKERN_DEVICE", "cdua")][..], ["ISOKERN_DEVICE=\"cdua\"", "cpu, check, gpu"]),
        (&[("ISOKERN_DEVICE", "cuda"), NO_GPU], ["matches no device", "cuda is absent: "]),
        (&[("ISOKERN_DEVICE", "cpu:1")], ["cpu:0 (", "does not match `cpu:1`"]),
        (&[("ISOKERN_DEVICE", "cpu,check"), ("ISOKERN_THREADS", "0")], ["THREADS=\"0\"", "from 1"]),
    ] {
        let Output { code, out, err } = isokern(settings, &["selftest"]);
        assert_eq!((code, &*out), (2, ""));
        assert_has(&err, &phrases);
        let listing = isokern(settings, &["devices"]);
        assert_eq!((listing.code, listing.err), (2, err));
        assert_has(&listing.out, &["check:0"]);
    }
}

#[test]
fn selftest_names_the_device_and_runs_the_chosen_cases() {
    for device in ["cpu", "check"] {
        let Output { code, out, .. } =
            isokern(&[("ISOKERN_DEVICE", device)], &["selftest", "buffers::a_fill", "any_offset"]);
        assert_eq!(code, 0);
        assert!(out.starts_with(&format!("Testing {device}:0 (")), "{out}");
        assert_has(&out, &["any_offset ... ok\n", "\n2 passed, 0 failed, 0 skipped\n"]);
    }
}

#[test]
fn selftest_refuses_a_filter_that_matches_nothing() {
    let Output { code, err, .. } = isokern(&[], &["selftest", "buffers", "bariers"]);
    assert_eq!(code, 2);
    assert_has(&err, &["\"bariers\"", "buffers"]);
}

#[test]
fn without_llvm_the_cpu_interprets_and_warns_once() {
    let settings = [("ISOKERN_DEVICE", "cpu"), ("ISOKERN_LLVM", "off")];
    let Output { code, out, err } = isokern(&settings, &["selftest", "buffers::", "sizes::a_sum"]);
    assert_eq!((code, err.lines().count()), (0, 1), "{out}{err}");
    assert_has(&out, &["Testing cpu:0 (", "interpreter"]);
    assert_has(&err, &["warning", "`off`", "15 or later"]);
    assert_has(&isokern(&settings, &["devices", "--json"]).out, &["\"native\": false", "`off`"]);
}

#[test]
fn a_named_llvm_that_is_missing_is_an_error() {
    let settings = [("ISOKERN_DEVICE", "cpu"), ("ISOKERN_LLVM", "no-such-library.so")];
    let Output { code, err, .. } = isokern(&settings, &["selftest", "buffers::"]);
    assert_eq!(code, 2);
    assert_has(&err, &["no-such-library.so", "15 or later"]);
}
