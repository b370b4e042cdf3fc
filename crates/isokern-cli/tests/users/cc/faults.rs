//! What the checker finds in C++ programs.

use std::fs;

use serde_json::Value;

use super::program;
use crate::scene::Scene;

const WARNINGS: [&str; 4] = ["missing-acquire", "same-value-race", "partial-barrier", "leak"];

/// Each fault's name, the code that it is to be reported with, and the line.
fn planted() -> Vec<(String, String, u64)> {
    let source = fs::read_to_string(program("faulty.cu")).unwrap();
    let mut all = Vec::new();
    for (line, text) in (1..).zip(source.lines()).filter(|(_, text)| !text.starts_with("//")) {
        let Some((_, comment)) = text.split_once(" // ") else { continue };
        for (names, code) in comment.split("; ").map(|part| part.split_once(": ").unwrap()) {
            all.extend(names.split(", ").map(|name| (name.to_owned(), code.to_owned(), line)));
        }
    }
    all
}

fn each_is_found_on_the_first_run(level: &str) {
    let (scene, planted) =
        (Scene::built("faulty.cu", &[level, "-Wno-sometimes-uninitialized"]), planted());
    assert!(planted.len() > 30);
    for (name, code, line) in planted {
        let ran =
            scene.finish(&mut scene.isokern("check", &["--json", "report", "--", "./app", &name]));
        let report: Value =
            serde_json::from_slice(&fs::read(scene.path("report")).unwrap()).unwrap();
        let findings = report["findings"].as_array().unwrap();
        let sites = findings.iter().flat_map(|finding| finding["sites"].as_array().unwrap());
        let is_there = |frame: &Value| {
            frame["file"].as_str().unwrap().ends_with("/faulty.cu") && frame["line"] == line
        };
        assert!(
            sites.map(|site| &site["stack"][0]).any(is_there),
            "{name} at line {line}: {}",
            ran.err
        );
        assert!(findings.iter().all(|finding| finding["code"] == *code), "{name}: {}", ran.err);
        assert_eq!(ran.status.success(), WARNINGS.contains(&&*code), "{name}: {}", ran.err);
    }
    let strictly =
        scene.finish(&mut scene.isokern("check", &["--strict", "--", "./app", "one_value"]));
    strictly.assert(1, &["error[same-value-race]"]);
    // With no command to collect them, the program prints its own findings, and goes on.
    let alone = scene.finish(scene.app_on("check").arg("shared"));
    alone.assert(0, &["error[data-race]", "`atomicAdd`"]);
}

#[test]
fn each_fault_is_found_in_an_unoptimised_build() {
    each_is_found_on_the_first_run("-O0");
}

#[test]
fn each_fault_is_found_in_an_optimised_build() {
    each_is_found_on_the_first_run("-O3");
}

#[test]
fn a_missing_edge_in_a_graph_is_a_race() {
    let source = r#"__global__ void set(int *p, int value) { *p = value; }
        int main(int is_joined, char **) {
            int *p; cudaGraph_t graph; cudaGraphNode_t nodes[2]; cudaGraphExec_t executable;
            cudaMalloc(&p, 4), cudaGraphCreate(&graph, 0);
            for (int i = 0; i < 2; i++) {
                void *given[] = {&p, &i};
                cudaKernelNodeParams kernel = {(void *)set, 1, 1, 0, given, nullptr};
                cudaGraphAddKernelNode(&nodes[i], graph, nodes, is_joined > 1 ? i : 0, &kernel);
            }
            return cudaGraphInstantiate(&executable, graph) || cudaGraphLaunch(executable, 0) || cudaFree(p);
        }"#;
    let scene = Scene::with_files(&[("app.cu", source)]);
    scene.cc(&["app.cu", "-o", "app"]);
    let check = |words: &[&str]| scene.finish(&mut scene.isokern("check", words));
    check(&["--", "./app"]).assert(1, &["race", "app.cu:10:"]);
    check(&["--strict", "--", "./app", "joined"]).assert(0, &["2 launches"]);
}
