//! `isokern inspect`.

use std::fs;

use isokern::module::Target;
use isokern_conformance::sample_module;
use isokern_findings::text::is_control;
use isokern_module::format::Contents;
use serde_json::{Value, json};

use crate::command::assert_has;
use crate::scene::{Ran, Scene};

fn sample() -> Contents {
    Contents::from_bytes(&sample_module().unwrap().to_bytes().unwrap()).unwrap()
}

fn inspect(bytes: &[u8], flags: &[&str]) -> Ran {
    let scene = Scene::new();
    fs::write(scene.path("module"), bytes).unwrap();
    scene.finish(scene.isokern("inspect", flags).arg("module"))
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

#[test]
fn everything_in_a_module_is_listed() {
    let bytes = sample().to_bytes().unwrap();
    let ran = inspect(&bytes, &[]);
    ran.assert(0, &[]);
    assert_has(&ran.out, &["format 1, ", "kernel weigh(values: &mut [f32])", "graph harvest("]);
    assert_has(&ran.out, &["  launch scale_add(", "layout soil, 1D", "  level 0", "  field "]);
    assert_has(&ran.out, &["::WEIGHTS, 8 bytes, constant", "  capabilities   i"]);

    let listed: Value = serde_json::from_str(&inspect(&bytes, &["--json"]).out).unwrap();
    let needs = |kernel| &named(&listed["kernels"], kernel)["needs"];
    let has = |kernel, it| needs(kernel)["capabilities"].as_array().unwrap().contains(&json!(it));
    assert!(has("weigh_bytes", "i8") && !has("weigh", "i8") && !has("weigh", "f64"), "{listed}");
    assert!(needs("weigh")["group_size"].is_null() && needs("blend")["group_size"].is_array());
    assert_eq!(named(&listed["graphs"], "chain")["steps"][2]["kernel"], "scale_add");
}

#[test]
fn ready_code_says_whether_this_build_can_use_it() {
    let bytes = sample_module().unwrap().ready_for(&[Target::Cuda]).to_bytes().unwrap();
    assert_has(&inspect(&bytes, &[]).out, &["ready code for ptx, which this build can use"]);
    let mut foreign = Contents::from_bytes(&bytes).unwrap();
    foreign.abi[0] ^= 1;
    assert_has(&inspect(&foreign.to_bytes().unwrap(), &[]).out, &["ptx, which is from another"]);
}

#[test]
fn a_files_text_stays_text_and_a_bad_kernel_is_named() {
    let mut contents = sample();
    contents.kernels[0].signature.name = "left\u{202e}right".into();
    contents.kernels[0].text = "\u{1b}[2J\u{9b}".into();
    for flags in [&[][..], &["--json"]] {
        let ran = inspect(&contents.to_bytes().unwrap(), flags);
        ran.assert(1, &[]);
        assert_has(&ran.out, &["left\\u", "cannot be read", "weigh_bytes"]);
        assert!(!ran.out.contains(|c| is_control(c) && c != '\n'), "{:?}", ran.out);
    }
}

#[test]
fn a_file_that_is_no_whole_module_is_refused_with_the_reason() {
    let mut bytes = sample().to_bytes().unwrap();
    inspect(b"text", &[]).assert(2, &["cannot inspect \"module\": it is no isokern module"]);
    inspect(&bytes[..100], &[]).assert(2, &["cut short"]);
    bytes[100] ^= 1;
    inspect(&bytes, &["--json"]).assert(2, &["checksum"]);
}
