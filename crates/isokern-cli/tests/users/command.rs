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
pub fn assert_has(text: &str, phrases: &[&str]) {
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
    assert_has(&out, &[" i8 i16 i32 i64 f16 f32 f64\n", " sub-group group device system\n"]);
    assert_has(&out, &["subnormals     f32 f64\n", "pointers       arguments stored host\n"]);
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
        let capabilities = device["capabilities"].as_array().unwrap();
        assert!(
            ["f32", "order-acquire", "scope-device"]
                .iter()
                .all(|name| capabilities.contains(&(*name).into()))
        );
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
fn selftest_names_the_device_and_has_a_row_for_each_chosen_feature() {
    for (device, jobs) in [("cpu", "1"), ("check", "3")] {
        let arguments = ["selftest", "-j", jobs, "buffers::a_fill", "fills_reach", "a_wrong_size"];
        let Output { code, out, err } = isokern(&[("ISOKERN_DEVICE", device)], &arguments);
        assert_eq!(code, 0);
        assert!(out.starts_with(concat!("    isokern  ", env!("CARGO_PKG_VERSION"))), "{out}");
        let target = isokern::Device::select(device).unwrap().target().to_owned();
        assert_has(&out, &[&format!("device   {device}:0 ("), &format!("driver   {target}\n")]);
        assert_has(&out, &[std::env::consts::ARCH, "\n\n3 passed, 0 failed, 0 not run\n"]);
        assert_has(&out, &["| buffers |      2 |         |        |\n| images  |      1 |"]);
        assert_has(&err, &["[1/3] buffers::", "[3/3] images::a_wrong_size_is_refused\n"]);
    }
}

#[test]
fn selftest_says_why_a_case_did_not_run_and_never_passes_with_none() {
    let check = isokern::Device::check(0);
    let slow = isokern_conformance::cases().find(|case| case.is_soak_on(&check)).unwrap().name();
    let settings = [("ISOKERN_DEVICE", "check")];
    let Output { code, out, .. } = isokern(&settings, &["selftest", slow, "a_wrong_size"]);
    assert_eq!(code, 0);
    assert_has(&out, &[&format!("--soak\n\n    {slow}\n"), "1 passed, 0 failed, 1 not run"]);
    let Output { code, err, .. } = isokern(&settings, &["selftest", slow]);
    assert_eq!(code, 2);
    assert_has(&err, &["none of the chosen cases could run"]);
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
    let warnings = err.lines().filter(|line| !line.starts_with('['));
    assert_eq!((code, warnings.count()), (0, 1), "{out}{err}");
    assert_has(&out, &["device   cpu:0 (", "interpreter"]);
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

#[test]
fn cache_shows_and_clears_its_own_entries() {
    let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/a cache");
    _ = std::fs::remove_dir_all(folder);
    let settings = [("ISOKERN_CACHE", folder), ("ISOKERN_CACHE_SIZE", "2M")];
    let run = |arguments: &[&str]| {
        let Output { code, out, err } = isokern(&settings, arguments);
        assert_eq!((code, &*err), (0, ""));
        out
    };
    assert_has(&run(&["cache", "clear"]), &["Removed 0 entries"]);
    assert_eq!(isokern(&settings, &["selftest", "sizes::a_sum"]).code, 0);
    assert!(!std::fs::exists(folder).unwrap(), "selftest used the cache");

    std::fs::create_dir(folder).unwrap();
    let [entry, other] = [&format!("{:032}-{:016}.isokern", 1, 2), "notes.txt"];
    for name in [entry, other] {
        std::fs::write(format!("{folder}/{name}"), [0; 5000]).unwrap();
    }
    assert_has(&run(&["cache"]), &[folder, "entries  1\n", "8 KiB of 2 MiB"]);
    let shown: Value = serde_json::from_str(&run(&["cache", "--json"])).unwrap();
    let expected = serde_json::json!({ "folder": folder, "entries": 1, "bytes": 8192, "limit_bytes": 2 << 20 });
    assert_eq!(shown, expected);
    assert_has(&run(&["cache", "clear"]), &["Removed 1 entry (8 KiB)"]);
    let left: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().file_name()).collect();
    assert_eq!(left, [other]);
}

#[test]
fn cache_follows_its_settings() {
    let show = |settings: &[(&str, &str)]| isokern(settings, &["cache"]);
    assert_has(&show(&[("ISOKERN_CACHE", " Off ")]).out, &["The cache is off"]);
    let Output { code, err, .. } = show(&[("ISOKERN_CACHE_SIZE", "lots")]);
    assert_eq!(code, 2);
    assert_has(&err, &["ISOKERN_CACHE_SIZE=\"lots\"", "`500M`"]);
    if cfg!(target_os = "linux") {
        let home = concat!(env!("CARGO_TARGET_TMPDIR"), "/home");
        for (xdg, rest) in [(home, "/isokern\n"), ("relative", "/.cache/isokern\n")] {
            let out = show(&[("ISOKERN_CACHE", ""), ("HOME", home), ("XDG_CACHE_HOME", xdg)]).out;
            assert_has(&out, &[&format!("folder   {home}{rest}")]);
        }
    }
}

#[test]
fn each_shell_gets_a_script_and_bash_completes_with_it() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let output = isokern(&[], &["completions", shell]);
        assert_eq!(output.code, 0);
        assert_has(&output.out, &["selftest", "seeds"]);
    }
    let script = isokern(&[], &["completions", "bash"]).out
        + "COMP_WORDS=(isokern check --see); COMP_CWORD=2; _isokern isokern --see check; echo ${COMPREPLY[*]}";
    let completed = Command::new("bash").args(["-c", &script]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(completed).unwrap(), "--seed --seeds\n");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let cases: [&[&str]; 6] = [
        &["devices"],
        &["devices", "--json"],
        &["cache"],
        &["completions", "zsh"],
        &["--help"],
        &["selftest", "barriers::"],
    ];
    for arguments in cases {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_isokern"));
        let output =
            command.env("ISOKERN_DEVICE", "check").args(arguments).stdout(writer).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{arguments:?}");
        assert!(matches!(output.status.code(), Some(0 | 2)), "{arguments:?}: {}", output.status);
    }
}
