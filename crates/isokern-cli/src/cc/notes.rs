//! Names what isokern lacks, where clang's own error would not.

const VENDOR_LIBRARIES: &str = "cublas cufft curand cusparse cusolver cudnn cutensor nccl npp nvjpeg \
    nvrtc nvml nvToolsExt nvtx thrust/ cub/ hipblas hipfft hiprand hipsparse hipsolver hiprtc \
    hip/hiprtc hipcub rocblas rocfft rocrand rocsparse rocsolver rocprim miopen rccl mma.h";

fn is_vendors(name: &str) -> bool {
    VENDOR_LIBRARIES.split_whitespace().any(|start| name.starts_with(start))
}

pub fn refuse_library(name: &str) -> Result<(), String> {
    match is_vendors(name) {
        true => Err(format!("`-l{name}`: the vendors' libraries are not supported")),
        false => Ok(()),
    }
}

pub fn refuse_flag(name: &str) -> Result<(), String> {
    match name {
        "-run" | "--run" => {
            Err("`-run` is not supported; build the program, and then run it".into())
        }
        "-ptx" | "--ptx" | "--cuda-device-only" | "-optix-ir" | "-S" => Err(format!(
            "`{name}` is not supported: device code is compiled when it is launched; \
             `--genco` saves it as a module"
        )),
        _ => Ok(()),
    }
}

/// For each of clang's errors that is about such a thing, a note at the same place.
pub fn for_errors(printed: &str) -> impl Iterator<Item = String> {
    // Clang says this of each overload, so once is enough.
    let phrases = ["call to __host__ function", "reference to __host__ function"];
    let advice = "note: device code calls only what is marked `__device__`, unless `--call-unmarked` is given";
    let advice = phrases.iter().any(|it| printed.contains(it)).then(|| advice.to_owned());
    let notes = printed.lines().filter_map(|line| {
        let (place, error) = line.split_once(": error: ").or(line.split_once(": fatal error: "))?;
        let missing =
            error.strip_prefix('\'').and_then(|rest| rest.strip_suffix("' file not found"));
        let note = match missing {
            Some(header) if is_vendors(header) => "the vendors' libraries are not supported",
            Some(header) if header.contains("interop") => "graphics are not supported",
            _ if error.ends_with(" in asm") || error.contains("inline asm") => {
                "inline assembly is not supported in device code"
            }
            _ if error.starts_with("reference to __global__ function")
                || error.contains("kernel launch from") =>
            {
                "dynamic parallelism is not supported: only the host can launch a kernel"
            }
            _ => return None,
        };
        Some(format!("{place}: note: {note}"))
    });
    notes.chain(advice)
}
