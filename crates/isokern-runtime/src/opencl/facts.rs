//! What a device says of itself, and what we make of that.

use isokern_codegen::opencl::{Atomics, Dialect};
use isokern_ir::MAX_GROUP_COUNT;
use isokern_ir::lower::Support;
use isokern_ir::lower::portable::{Features, FloatFeatures};

use super::api::{self, Handle, Info, Status};
use crate::device::Capabilities;
use crate::{Capability, Limits};

const TYPE: u32 = 0x1000;
const COMPUTE_UNITS: u32 = 0x1002;
const GROUP_ITEMS: u32 = 0x1004;
const GROUP_SIZE: u32 = 0x1005;
const ADDRESS_BITS: u32 = 0x100d;
const LARGEST_ALLOCATION: u32 = 0x1010;
const PARAMETER_BYTES: u32 = 0x1017;
const SINGLE: u32 = 0x101b;
const MEMORY_BYTES: u32 = 0x101f;
const SHARED_BYTES: u32 = 0x1023;
const LITTLE_ENDIAN: u32 = 0x1026;
const AVAILABLE: u32 = 0x1027;
const HAS_COMPILER: u32 = 0x1028;
pub const NAME: u32 = 0x102b;
const DRIVER_VERSION: u32 = 0x102d;
const PROFILE: u32 = 0x102e;
const VERSION: u32 = 0x102f;
const EXTENSIONS: u32 = 0x1030;
const DOUBLE: u32 = 0x1032;
const UNIFIED_MEMORY: u32 = 0x1035;
const LANGUAGE_VERSION: u32 = 0x103d;
const SVM: u32 = 0x1053;
const LANGUAGE_FEATURES: u32 = 0x106f;
const NVIDIA_ARCHITECTURE: u32 = 0x4000;

const TYPE_CPU: u64 = 1 << 1;
const SVM_COARSE: u64 = 1 << 0;
const SVM_FINE: u64 = 1 << 1;
const SVM_ATOMICS: u64 = 1 << 3;
const FLOAT_SUBNORMALS: u64 = 1 << 0;
/// Infinities and NaNs, and rounding to nearest.
const FLOAT_IEEE: u64 = 1 << 1 | 1 << 2;
const FLOAT_FUSED: u64 = 1 << 5;
const FLOAT_EXACT_DIVISION: u64 = 1 << 7;

/// As on the other devices. PoCL would take more, but keeps each item's values on one stack.
const MOST_ITEMS: usize = 1024;
/// NVIDIA's and AMD's drivers keep a little of a group's memory for themselves.
const DRIVERS_SHARED_BYTES: u64 = 32;
const LOWERINGS_SHARED_BYTES: u64 = 16;

/// What tests may take from a device, to reach the code for poorer ones.
const TEST_SETTING: &str = "ISOKERN_TEST_OPENCL_WITHOUT";
const OPTIONAL: [&str; 11] = [
    "svm",
    "fine-svm",
    "orders",
    "wide-atomics",
    "exact-floats",
    "sub-groups",
    "zero-copy",
    "f64",
    "subnormals",
    "turns",
    "builtins",
];

/// The shared virtual memory that a device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Svm {
    Absent,
    /// Addresses are the same for every kernel, but the host cannot use them while a kernel might.
    Coarse,
    /// The host can too.
    Fine {
        atomics: bool,
    },
}

pub struct Facts {
    pub name: String,
    /// Tells the driver from every other.
    pub toolchain: String,
    pub target: String,
    pub is_cpu: bool,
    pub is_nvidia: bool,
    pub is_pocl: bool,
    /// Whether it is a CPU of the PoCL whose library `builtins.cl` is known to match.
    pub is_pocl_3: bool,
    pub uses_host_memory: bool,
    /// Whether it has `cl_nv_create_buffer`.
    pub has_zero_copy: bool,
    pub svm: Svm,
    pub largest_allocation: u64,
    /// All that a kernel may use, with what the lowering adds.
    pub shared_bytes: u64,
    pub limits: Limits,
    pub features: Features,
    pub dialect: Dialect,
    pub options: String,
}

/// A platform or a device, with the call that describes it.
#[derive(Clone, Copy)]
pub struct Subject(pub Info, pub Handle);

impl Subject {
    fn bytes(self, question: u32) -> Result<Vec<u8>, String> {
        // SAFETY: the handle is of the call's kind, and the call writes no more than the room.
        let ask = |room, to, len| unsafe { (self.0)(self.1, question, room, to, len) };
        api::bytes(ask).map_err(|status: Status| format!("query {question:#x} gave {status}"))
    }

    pub fn text(self, question: u32) -> Result<String, String> {
        self.bytes(question).map(|bytes| api::text_in(&bytes))
    }

    /// The answer, or the first of several, whether it has 32 bits or 64.
    fn number(self, question: u32) -> Result<u64, String> {
        let bytes = self.bytes(question)?;
        Ok(bytes.iter().take(8).rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The major and minor version in a text such as `OpenCL C 1.2 PoCL`.
    fn version(self, question: u32) -> Result<(u32, u32), String> {
        let text = self.text(question)?;
        let parse = |word: &str| {
            let (major, minor) = word.split_once('.')?;
            Some((major.parse().ok()?, minor.parse().ok()?))
        };
        text.split(' ').find_map(parse).ok_or_else(|| format!("{text:?} holds no version"))
    }
}

/// The names in the setting for tests.
pub fn withheld() -> Result<Vec<String>, String> {
    let text = std::env::var(TEST_SETTING).unwrap_or_default();
    let names: Vec<_> = text.split(',').filter(|name| !name.is_empty()).map(String::from).collect();
    match names.iter().find(|name| !OPTIONAL.contains(&name.as_str())) {
        Some(name) => Err(format!("{TEST_SETTING} has `{name}`, which is not one of {OPTIONAL:?}")),
        None => Ok(names),
    }
}

impl Facts {
    /// An error is a clause that says why the device is unfit.
    pub fn of(device: Subject, platform: &str, withheld: &[String]) -> Result<Self, String> {
        let may_use = |name: &str| !withheld.iter().any(|other| other == name);
        let (version, extensions) = (device.version(VERSION)?, device.text(EXTENSIONS)?);
        let has = |extension: &str| extensions.split(' ').any(|name| name == extension);
        refuse_if_unfit(device, version, has("cles_khr_int64"))?;

        let sharing = if version >= (2, 0) && may_use("svm") { device.number(SVM)? } else { 0 };
        let svm = match sharing {
            _ if sharing & SVM_FINE != 0 && may_use("fine-svm") => {
                Svm::Fine { atomics: sharing & SVM_ATOMICS != 0 }
            }
            _ if sharing & SVM_COARSE != 0 => Svm::Coarse,
            _ => Svm::Absent,
        };
        let is_pocl = platform.to_lowercase().contains("pocl");
        let is_nvidia = platform.contains("NVIDIA");
        let atomics = match may_use("orders") {
            false => Atomics::Relaxed,
            true if is_nvidia && device.number(NVIDIA_ARCHITECTURE)? >= 7 => Atomics::Ptx,
            true => standard_atomics(device, version, svm)?,
        };
        let is_ptx = atomics == Atomics::Ptx;

        let (kept, flush) = match may_use("subnormals") {
            true => (!0, ""),
            false => (!FLOAT_SUBNORMALS, " -cl-denorms-are-zero"),
        };
        let single = device.number(SINGLE)? & kept;
        let has_double = has("cl_khr_fp64") && may_use("f64");
        let double = if has_double { Some(device.number(DOUBLE)? & kept) } else { None };
        let rounds = single & FLOAT_EXACT_DIVISION != 0 && may_use("exact-floats");
        let floats = |exact: bool, fused: bool, in_ptx: Support| FloatFeatures {
            fused: fused && may_use("exact-floats"),
            exact_division: exact && may_use("exact-floats"),
            exact_root: exact && may_use("exact-floats"),
            exact_rounding: true,
            atomic_add: if is_ptx { in_ptx } else { Support::Missing },
        };
        let wide_atomics = has("cl_khr_int64_base_atomics") && has("cl_khr_int64_extended_atomics");
        let features = Features {
            narrow_memory: true,
            wide_atomics: wide_atomics && may_use("wide-atomics"),
            sub_groups: is_ptx && may_use("sub-groups"),
            multiply_in_halves: is_nvidia,
            hide_patterns: is_nvidia,
            single: floats(rounds || is_ptx, single & FLOAT_FUSED != 0, Support::FlushesSubnormals),
            // OpenCL requires all three to be exact for doubles.
            double: double.map(|_| floats(true, true, Support::Exact)),
        };
        let standard = match atomics {
            Atomics::Ordered { .. } if version >= (3, 0) => "3.0",
            Atomics::Ordered { .. } => "2.0",
            _ => "1.2",
        };
        let rounding = if rounds { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" };

        let items = device.number(GROUP_ITEMS)?.min(device.number(GROUP_SIZE)?) as usize;
        let shared_bytes = device.number(SHARED_BYTES)?.saturating_sub(DRIVERS_SHARED_BYTES) & !15;
        let (driver, is_cpu) = (device.text(DRIVER_VERSION)?, device.number(TYPE)? & TYPE_CPU != 0);
        Ok(Self {
            name: device.text(NAME)?,
            toolchain: format!("{platform}, {}, {driver}", device.text(VERSION)?),
            target: format!("OpenCL C {standard}, driver {driver}"),
            is_cpu,
            is_nvidia,
            is_pocl,
            is_pocl_3: is_cpu && platform.contains("PoCL 3."),
            uses_host_memory: is_cpu || device.number(UNIFIED_MEMORY).is_ok_and(|it| it != 0),
            has_zero_copy: has("cl_nv_create_buffer") && may_use("zero-copy"),
            svm,
            largest_allocation: device.number(LARGEST_ALLOCATION)?,
            shared_bytes,
            limits: Limits {
                group_items: items.min(MOST_ITEMS),
                group_size: [items.min(MOST_ITEMS); 3],
                group_count: [MAX_GROUP_COUNT as usize; 3],
                shared_bytes: shared_bytes.saturating_sub(LOWERINGS_SHARED_BYTES) as usize,
                memory_bytes: device.number(MEMORY_BYTES)?,
                compute_units: device.number(COMPUTE_UNITS)? as usize,
                capabilities: capabilities(&features, atomics, svm, [Some(single), double]),
            },
            features,
            dialect: Dialect {
                atomics,
                parameter_bytes: device.number(PARAMETER_BYTES)?,
                has_addresses: svm != Svm::Absent,
                takes_turns: is_pocl && is_cpu && may_use("turns"),
                rounds_by_builtins: is_pocl && is_cpu && may_use("builtins"),
            },
            options: format!("-w -cl-std=CL{standard}{rounding}{flush}"),
        })
    }
}

fn refuse_if_unfit(device: Subject, version: (u32, u32), has_int64: bool) -> Result<(), String> {
    let reason = if version < (1, 2) {
        "it is older than OpenCL 1.2"
    } else if device.number(AVAILABLE)? == 0 {
        "its driver says that it is not available"
    } else if device.number(HAS_COMPILER)? == 0 {
        "its driver has no compiler"
    } else if device.number(ADDRESS_BITS)? != 64 || usize::BITS != 64 {
        "its addresses, or the host's, have fewer than 64 bits"
    } else if device.number(LITTLE_ENDIAN)? == 0 {
        "it is big-endian"
    } else if device.text(PROFILE)? != "FULL_PROFILE" && !has_int64 {
        "it has no 64-bit integers"
    } else if device.number(SINGLE)? & FLOAT_IEEE != FLOAT_IEEE {
        "its floats do not round to nearest, or have no infinities"
    } else {
        return Ok(());
    };
    Err(reason.into())
}

/// OpenCL C 2.0 has every order and scope. In 3.0 each is optional.
fn standard_atomics(device: Subject, version: (u32, u32), svm: Svm) -> Result<Atomics, String> {
    let system = svm == Svm::Fine { atomics: true };
    if version < (3, 0) {
        let has_orders = device.version(LANGUAGE_VERSION)? >= (2, 0);
        return Ok(if has_orders { Atomics::Ordered { system } } else { Atomics::Relaxed });
    }
    // Each is a version in 4 bytes, and a name in 64.
    let features = device.bytes(LANGUAGE_FEATURES)?;
    let has = |name: &str| {
        let is_it = |entry: &[u8]| api::text_in(&entry[4..]) == format!("__opencl_c_atomic_{name}");
        features.chunks_exact(68).any(is_it)
    };
    Ok(match ["order_acq_rel", "order_seq_cst", "scope_device"].into_iter().all(has) {
        true => Atomics::Ordered { system: system && has("scope_all_devices") },
        false => Atomics::Relaxed,
    })
}

fn capabilities(
    features: &Features,
    atomics: Atomics,
    svm: Svm,
    [single, double]: [Option<u64>; 2],
) -> Capabilities {
    use Capability::*;
    let keeps_subnormals =
        |floats: Option<u64>| floats.is_some_and(|it| it & FLOAT_SUBNORMALS != 0);
    let rows: [(bool, &[Capability]); 11] = [
        (true, &[I8, I16, I32, I64, F16, F32, AtomicI32, AtomicF32]),
        (true, &[OrderRelaxed, ScopeSubGroup, ScopeGroup, ScopeDevice]),
        (double.is_some(), &[F64]),
        (features.wide_atomics, &[AtomicI64]),
        (features.wide_atomics && double.is_some(), &[AtomicF64]),
        (atomics != Atomics::Relaxed, &[OrderAcquire, OrderRelease, OrderAcqRel, OrderSeqCst]),
        (atomics == Atomics::Ordered { system: true }, &[ScopeSystem]),
        (keeps_subnormals(single), &[SubnormalsF32]),
        (keeps_subnormals(double), &[SubnormalsF64]),
        (svm != Svm::Absent, &[StoredPointers]),
        (matches!(svm, Svm::Fine { .. }), &[HostPointers]),
    ];
    rows.into_iter().filter(|(holds, _)| *holds).flat_map(|(_, all)| all).copied().collect()
}
