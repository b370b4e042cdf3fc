//! `isokern cc` as a Makefile uses it.

use std::fs;

use isokern_hip::container::{HEADER_BYTES, MAGIC};

use crate::scene::Scene;

const PRINTS: &str = r#"
    __global__ void print(float a, float b) { printf("%a\n", a * a + b); }
    int main() { print<<<1, 1>>>(1 + 0x1p-13f, -1 - 0x1p-12f); return cudaGetLastError() + cudaDeviceSynchronize(); }"#;

#[test]
fn sources_of_each_kind_are_built_with_the_usual_flags_in_paths_with_spaces() {
    let kernels = r#"#include "a header.h"
        __global__ void scale(int *value) { *value *= FACTOR; }
        extern "C" void launch(int *value) { scale<<<1, 1>>>(value); }"#;
    let hip = r#"#include <hip/hip_runtime.h>
        static __global__ void add(int *value) { *value += 1; }
        void add_one(int *value) { hipLaunchKernelGGL(add, 1, 1, 0, 0, value); }"#;
    let main = r#"#include <cstdio>
        #include <cuda_runtime.h>
        extern "C" { int *make(void); void launch(int *); }
        void add_one(int *);
        // No __global__ here.
        int max(int, int) { return 0; }
        int main() { int *value = make(); launch(value); add_one(value); cudaDeviceSynchronize(); std::printf("%d", *value); }"#;
    let c = "#include <cuda_runtime_api.h>
        int *make(void) { int *new; cudaMallocHost((void **)&new, 4); *new = START; return new; }";
    let files = [
        ("my src/k.cu", kernels),
        ("hip.cpp", hip),
        ("main.cpp", main),
        ("c.c", c),
        ("empty.cu", ""),
    ];
    let scene =
        Scene::with_files(&[&files[..], &[("my inc/a header.h", "#define FACTOR 6")]].concat());
    let ignored = [
        "-gencode",
        "arch=compute_70,code=sm_70",
        "-arch=sm_80",
        "--offload-arch=gfx90a",
        "-lineinfo",
    ];
    let flags = [
        "-c",
        "my src/k.cu",
        "-I",
        "my inc",
        "-MD",
        "-O3",
        "-g",
        "-std=c++11",
        "-Xcompiler",
        "-Wall,-fPIC",
    ];
    scene.cc(&[&ignored[..], &flags].concat());
    assert!(fs::read_to_string(scene.path("k.d")).unwrap().contains(r"my\ inc/a\ header.h"));
    scene.cc(&["-lib", "k.o", "-o", "my src/libk.a"]);
    scene.cc(&["-shared", "hip.cpp", "-o", "libhip.so"]);
    scene.cc(&[
        "main.cpp",
        "c.c",
        "empty.cu",
        "-DSTART=7",
        "-Lmy src",
        "-lk",
        "./libhip.so",
        "-lcudart",
        "-o",
        "app",
    ]);
    assert_eq!(scene.printed(), "43");
}

#[test]
fn relocatable_device_code_is_linked_across_files_and_archives() {
    let library = "__device__ int total = 40; static __device__ int own = 1;
        __device__ int bump() { return total += own; }";
    let main = r#"extern __device__ int total; static __constant__ int own; __device__ int bump();
        static __global__ void run() { printf("%d ", bump() + own); }
        int main() {
            int seen = 100;
            cudaMemcpyToSymbol(own, &seen, sizeof seen);
            run<<<1, 1>>>();
            cudaMemcpyFromSymbol(&seen, total, sizeof seen);
            printf("%d", seen);
        }"#;
    let scene = Scene::with_files(&[("library.cu", library), ("main.cu", main)]);
    scene.cc(&["-dc", "library.cu", "main.cu"]);
    scene.cc(&["-lib", "library.o", "-o", "library.a"]);
    scene.cc(&["main.o", "library.a", "-o", "app"]);
    assert_eq!(scene.printed(), "141 41");
    scene.cc(&["-dlink", "main.o", "library.o", "-o", "linked.o"]);
    scene.cc(&["main.o", "library.o", "linked.o", "-o", "app"]);
    assert_eq!(scene.printed(), "141 41");
    scene
        .try_cc(&["-dlink", "main.o"])
        .assert(1, &["main.cu:2:", "`bump()`, which has no definition"]);
}

#[test]
fn a_file_may_hold_only_device_functions_and_sees_the_hosts_macros() {
    let function = "__device__ int has_avx() {\n#ifdef __AVX2__\nreturn 1;\n#endif\nreturn 0; }";
    let main = r#"__device__ int has_avx(); __global__ void run() { printf("%d", has_avx()); }
        int main() { run<<<1, 1>>>(); cudaDeviceSynchronize(); }"#;
    let flags = "-dc\r\n-odir 'my objects'\r\n-O 2 -Xcompiler -mavx2";
    let scene = Scene::with_files(&[
        ("f.cu", function),
        ("main.cu", main),
        ("flags", flags),
        ("my objects/empty", ""),
    ]);
    scene.cc(&["@flags", "f.cu"]);
    scene.cc(&["-rdc=true", "main.cu", "my objects/f.o", "-o", "app"]);
    assert_eq!(scene.printed(), "1");
}

#[test]
fn a_lambda_that_only_the_host_has_cannot_make_another_run() {
    let source = r#"template <class F> __global__ void run(F f) { f(); }
        int main() {
        #ifndef __CUDA_ARCH__
            [] __device__ () {};
        #endif
            run<<<1, 1>>>([] __device__ () { printf("first"); });
            run<<<1, 1>>>([] __device__ () { printf("second"); });
            return cudaDeviceSynchronize() + cudaGetLastError();
        }"#;
    let scene = Scene::with_files(&[("app.cu", source)]);
    scene.cc(&["-w", "app.cu", "-o", "app"]);
    let ran = scene.finish(&mut scene.app_on("cpu"));
    ran.assert(98, &["a lambda that the device's lacks"]);
    assert_eq!(ran.out, "");
}

#[test]
fn fusing_can_be_turned_off() {
    let scene = Scene::with_files(&[("app.cu", PRINTS)]);
    let unfused =
        ["-fmad=false", "--use_fast_math", "-Xcompiler", "-ffast-math,-Wshadow,-pedantic"];
    for (flags, printed) in [(&["--use_fast_math"][..], "0x1p-26\n"), (&unfused, "0x0p+0\n")] {
        scene.cc(&[flags, &["app.cu", "-o", "app"]].concat());
        assert_eq!(scene.printed(), printed);
    }
}

#[test]
fn a_later_flag_about_floats_undoes_an_earlier_one() {
    let keeps_nans = "#if __FINITE_MATH_ONLY__\n#error\n#endif\n";
    let scene = Scene::with_files(&[("a.c", keeps_nans), ("app.cu", PRINTS)]);
    for flags in [
        &["-ffast-math", "-fno-finite-math-only"][..],
        &["-ffast-math", "-fno-fast-math"],
        &["-Xcompiler", "-ffast-math,-fno-fast-math"],
    ] {
        scene.cc(&[flags, &["-c", "a.c"]].concat());
    }
    let module = |flags: &[&str]| {
        scene.cc(&[flags, &["--genco", "app.cu"]].concat());
        fs::read(scene.path("app.ikm")).unwrap()
    };
    let exact = module(&[]);
    assert!(module(&["-ffast-math", "-fno-fast-math"]) == exact);
    assert!(module(&["--use_fast_math", "-Xcompiler", "-fno-fast-math"]) != exact);
}

#[test]
fn flags_for_the_device_reach_only_kernels() {
    let macros =
        "#if defined(__CUDA_ARCH__) != defined(ADDED) || defined(__CUDA_ARCH__) == defined(REMOVED)
        #error
        #endif
        #if __FAST_MATH__
        #error
        #endif\n";
    let scene = Scene::with_files(&[("app.cu", &format!("{macros}{PRINTS}"))]);
    let flags = ["-DADDED=1", "-UREMOVED", "-ffast-math", "-ffp-contract=off", "-O2"];
    let flags = flags.map(|flag| ["-Xarch_device", flag]).concat();
    scene.cc(&[&["-DREMOVED", "app.cu", "-o", "app"], &flags[..]].concat());
    assert_eq!(scene.printed(), "0x0p+0\n");
}

#[test]
fn a_flag_gives_each_thread_a_default_stream_of_its_own() {
    // A launch joins the capture only if it goes to the thread's stream.
    let source = r#"__global__ void nothing() {}
        int main() {
            cudaGraph_t graph;
            size_t nodes = 0;
            cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
            nothing<<<1, 1>>>();
            cudaLaunchKernel(nothing, 1, 1, nullptr);
            if (!cudaStreamEndCapture(cudaStreamPerThread, &graph)) cudaGraphGetNodes(graph, nullptr, &nodes);
            printf("%zu", nodes);
        }"#;
    let scene = Scene::with_files(&[("app.cu", source)]);
    for (value, nodes) in [("per-thread", "2"), ("legacy", "0"), ("null", "0")] {
        scene.cc(&["--default-stream", value, "app.cu", "-o", "app"]);
        assert_eq!(scene.printed(), nodes, "{value}");
    }
}

#[test]
fn dependencies_are_not_written_over_a_relocatable_object() {
    let scene = Scene::with_files(&[("a.cu", ""), ("a.o", "an object")]);
    let ran = scene.try_cc(&["-M", "-dc", "a.cu"]);
    ran.assert(0, &[]);
    assert!(ran.out.contains("a.cu"), "{}", ran.out);
    assert_eq!(fs::read_to_string(scene.path("a.o")).unwrap(), "an object");
}

#[test]
fn device_code_that_is_damaged_or_newer_and_a_missing_device_are_explained() {
    let scene = Scene::with_files(&[("app.cu", PRINTS)]);
    scene.cc(&["app.cu", "-o", "app"]);
    let missing = scene.finish(&mut scene.app_on("cpu:99"));
    missing.assert(200, &["cpu:99"]);
    let whole = fs::read(scene.path("app")).unwrap();
    let start = whole.windows(MAGIC.len()).position(|bytes| bytes == MAGIC).unwrap();
    for (at, phrase) in
        [(0, "not from `isokern cc`"), (16, "update isokern"), (HEADER_BYTES + 30, "damaged")]
    {
        let mut changed = whole.clone();
        changed[start + at] ^= 2;
        fs::write(scene.path("app"), changed).unwrap();
        scene.finish(&mut scene.app_on("cpu")).assert(200, &[phrase]);
    }
}

#[test]
fn the_records_that_objects_of_all_releases_share_keep_their_layout() {
    let source = r#"#include <cuda_runtime_api.h>
        #define SIZE(type, bytes) _Static_assert(sizeof(struct type) == bytes, "see records.h");
        #define AT(type, member, place) _Static_assert(offsetof(struct type, member) == place, "see records.h");
        SIZE(__isokern_record_list, 16) AT(__isokern_record_list, is_locked, 8)
        SIZE(__isokern_record, 32) AT(__isokern_record, kind, 8) AT(__isokern_record, device, 12)
        AT(__isokern_record, key, 16) AT(__isokern_record, keys, 24)
        SIZE(__isokern_pool, 48) SIZE(cudaArray, 88) SIZE(cudaMipmappedArray, 144)
        SIZE(__isokern_image_source, 136)
        _Static_assert(__isokern_pool_record == 2 && __isokern_surface_record == 6, "see records.h");"#;
    Scene::with_files(&[("a.c", source)]).cc(&["-c", "a.c"]);
}

#[test]
fn a_flag_lets_kernels_call_functions_that_are_not_marked() {
    let runs = r#"#include <algorithm>
        #include <cmath>
        #include <string>
        int root(int x) { return std::sqrt(x); }
        __global__ void print(int x) { int all[] = {x, 1, root(x)}; std::reverse(all, all + 3); printf("%d %d", all[0], all[2]); }
        int main() try { print<<<1, 1>>>(std::stoi("9")); return cudaDeviceSynchronize(); } catch (...) { return 1; }"#;
    let cannot = r#"int calls;
        int count() { return calls++; }
        int draw() { return rand(); }
        __global__ void first(int *p) { *p = count(); }
        __global__ void second(int *p) { *p = draw(); }"#;
    let scene = Scene::with_files(&[("runs.hip", runs), ("cannot.hip", cannot)]);
    scene.try_cc(&["runs.hip", "-o", "app"]).assert(1, &["'root'", "`--call-unmarked`"]);
    scene.cc(&["runs.hip", "--call-unmarked", "-o", "app"]);
    assert_eq!(scene.printed(), "3 9");
    let refused = scene.try_cc(&["-c", "cannot.hip", "--call-unmarked"]);
    refused.assert(1, &["cannot.hip:2:", "`calls`", "cannot.hip:3:", "`rand`"]);
}
