//! What isokern lacks is an error that names it and its line.

use crate::scene::Scene;

#[test]
fn each_lacking_feature_in_a_kernel_is_named_at_its_line() {
    let lacking = [
        (r#"asm volatile("exit;");"#, "inline assembly"),
        ("*p = *(int *)malloc(4);", "device `malloc`"),
        ("*(int **)p = new int;", "device `malloc` and `new`"),
        ("*p = fibonacci(*p);", "unbounded recursion"),
        ("*p = (__int128)*p * p[1] >> 64;", "more than 64 bits"),
        ("*p = *(long double *)p;", "`long double`"),
        ("*p = elsewhere(1);", "`elsewhere(int)`, which has no definition"),
        ("*p = far_away;", "`far_away`, which has no definition"),
        ("printf(text, *p);", "must be a string literal"),
        (r#"printf("%d %d", *p);"#, "fewer arguments"),
    ];
    let mut source = "__device__ int elsewhere(int); extern __device__ int far_away;\n".to_owned();
    for (index, (statement, _)) in lacking.iter().enumerate() {
        let helper = "__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }";
        let helper = if statement.contains("fibonacci") { helper } else { "" };
        source +=
            &format!("{helper} __global__ void k{index}(int *p, char *text) {{ {statement} }}\n");
    }
    source += r#"__device__ void unused() { asm("exit;"); }"#;
    let scene = Scene::with_files(&[("app.cu", &source)]);
    let ran = scene.try_cc(&["-c", "app.cu"]);
    ran.assert(1, &[]);
    for (line, (_, name)) in (2..).zip(lacking) {
        let is_it = |text: &str| text.contains(&format!("app.cu:{line}:")) && text.contains(name);
        assert!(ran.err.lines().any(is_it), "{name} at line {line}: {}", ran.err);
    }
    assert_eq!(ran.err.matches("error:").count(), lacking.len(), "{}", ran.err);
    assert!(!scene.path("app.o").exists());
}

#[test]
fn an_error_of_clangs_gets_a_note_that_names_the_feature() {
    let source = r#"__global__ void child() {}
        __global__ void parent() { child<<<1, 1>>>(); }
        __device__ void load(float x) { asm("mov.f32 %0, 0;" : "=f"(x)); }
        #include <cublas_v2.h>"#;
    let ran = Scene::with_files(&[("app.cu", source)]).try_cc(&["-c", "app.cu"]);
    ran.assert(
        1,
        &["note: dynamic parallelism", "note: inline assembly", "note: the vendors' libraries"],
    );
}

#[test]
fn a_bad_command_line_says_what_is_wrong() {
    let scene = Scene::with_files(&[("a.cu", ""), ("b.cu", ""), ("flags", "@flags")]);
    for (arguments, phrase) in [
        (&[][..], "no file was given"),
        (&["missing.cu"], "cannot read \"missing.cu\""),
        (&["a.cu", "-o", "./a.cu"], "would overwrite an input"),
        (&["@flags"], "does one name itself"),
        (&["a.cu", "-o"], "`-o` needs a value"),
        (&["a.cu", "-c", "-lib"], "only one of"),
        (&["a.cu", "-dlink", "-dc"], "only one of"),
        (&["a.cu", "-fmad=maybe"], "`true` or `false`"),
        (&["a.cu", "--default-stream", "per_thread"], "takes legacy, null or per-thread"),
        (&["a.cu", "-Xarch_device", "-fshort-enums"], "`-Xarch_device` takes"),
        (&["a.cu", "-Xarch_device", "-D", "NAME"], "`-Xarch_device` takes"),
        (&["a.cu", "-lcufft"], "the vendors' libraries"),
        (&["a.cu", "--ptx"], "`--ptx` is not supported"),
        (&["-c", "a.cu", "b.cu", "-o", "c.o"], "one for each source"),
    ] {
        scene.try_cc(arguments).assert(2, &[phrase]);
    }
    let mut command = scene.isokern("cc", &["a.cu"]);
    scene
        .finish(command.env("PATH", "").env_remove("ISOKERN_CLANG"))
        .assert(2, &["apt install clang-19"]);
}

#[test]
fn flags_that_are_only_refused_are_not_listed_as_api() {
    let listing = concat!(env!("CARGO_MANIFEST_DIR"), "/../../api/command.txt");
    let (scene, listing) = (Scene::new(), std::fs::read_to_string(listing).unwrap());
    for flag in ["-run", "--run", "-ptx", "--ptx", "--cuda-device-only", "-optix-ir", "-S"] {
        scene.try_cc(&[flag]).assert(2, &["is not supported"]);
    }
    for flag in listing.lines().filter_map(|line| line.strip_prefix("isokern cc ")) {
        assert!(!scene.try_cc(&[flag]).err.contains("is not supported"), "{flag}");
    }
}
