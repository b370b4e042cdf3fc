//! The grammar of `ISOKERN_DEVICE`.
//!
//! Errors here are the second half of a sentence that begins with where the text came from.

use std::fmt::Write;

use super::backend::Listing;
use super::{Backend, Device};
use crate::{Error, ErrorKind, Result};

/// In order of preference.
const GPUS: &[Backend] = &[Backend::Cuda, Backend::Vulkan, Backend::OpenCl];

/// Their software drivers are slow to load, and PoCL installs signal handlers. So `gpu` leaves them
/// alone on a machine that has no GPU.
const MAY_BE_SOFTWARE: &[Backend] = &[Backend::Vulkan, Backend::OpenCl];

/// Asked only for the back ends that a term names, since loading a driver is slow.
type Discover<'a> = &'a dyn Fn(Backend) -> Result<Listing>;

/// Why a device that the terms match is passed over, if it is.
type Objection<'a> = &'a dyn Fn(&Device) -> Option<String>;

pub(super) struct Selection {
    wanted: Vec<Term>,
    excluded: Vec<Term>,
    is_default: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    First,
    /// Those of the first back end that has any.
    FirstBackend,
    /// Each GPU through its best driver alone.
    Distinct,
    All,
}

fn is_another_driver_of(one: &Device, other: &Device) -> bool {
    one.backend() != other.backend() && one.name() == other.name()
}

struct Term {
    text: String,
    backends: &'static [Backend],
    pick: Pick,
    hardware_only: bool,
}

enum Pick {
    Any,
    Index(usize),
    Name(String),
}

impl Selection {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut wanted, mut excluded) = (Vec::new(), Vec::new());
        for term in normalize(text).split(',').filter(|term| !term.is_empty()) {
            match term.strip_prefix('!') {
                Some(term) => excluded.push(Term::parse(term)?),
                None => wanted.push(Term::parse(term)?),
            }
        }
        let is_default = wanted.is_empty();
        if is_default {
            wanted = vec![Term::parse("gpu")?, Term::parse("cpu")?];
        }
        Ok(Self { wanted, excluded, is_default })
    }

    /// At least one device, in order of preference.
    pub fn find(
        &self,
        discover: Discover<'_>,
        may_have_gpu: fn() -> bool,
        objection: Objection<'_>,
        wanted: Wanted,
    ) -> Result<Vec<Device>> {
        let (mut found, mut reasons) = (Vec::new(), Vec::new());
        let mut pass_over = |reason: String| {
            tracing::debug!(target: "isokern", "{reason}");
            reasons.push(reason);
        };
        for term in &self.wanted {
            // The default is a choice between the two, where a list is a request for both.
            if wanted == Wanted::Distinct && self.is_default && !found.is_empty() {
                break;
            }
            for &backend in term.backends {
                if let Some(by) = self.excluded.iter().find(|by| by.covers(term, backend)) {
                    pass_over(format!("{backend} is excluded by `!{}`", by.text));
                    continue;
                }
                if term.hardware_only && MAY_BE_SOFTWARE.contains(&backend) && !may_have_gpu() {
                    pass_over(format!("{backend} was not tried: /dev has no GPU's device node"));
                    continue;
                }
                let Listing { devices, refusals } = match discover(backend) {
                    Ok(listing) => listing,
                    Err(error) if error.kind() == ErrorKind::NoDevice => {
                        pass_over(format!("{backend} is absent: {error}"));
                        continue;
                    }
                    Err(error) => {
                        let message = format!("leads to {backend}, but {error}");
                        return Err(Error::new(error.kind(), message));
                    }
                };
                for refusal in refusals {
                    pass_over(format!("{backend} leaves out a device: {refusal}"));
                }
                for device in devices {
                    let exclusion = self.excluded.iter().find(|by| by.matches(&device, discover));
                    let reason = match (term.matches(&device, discover), exclusion) {
                        _ if found.contains(&device) => continue,
                        _ if wanted == Wanted::Distinct
                            && term.hardware_only
                            && found.iter().any(|it| is_another_driver_of(it, &device)) =>
                        {
                            continue;
                        }
                        (true, None) => objection(&device),
                        (true, Some(by)) => Some(format!("is excluded by `!{}`", by.text)),
                        (false, _) if term.hardware_only && device.is_software() => {
                            Some(format!("runs on the CPU; ask for `{backend}` to use it"))
                        }
                        (false, _) => Some(format!("does not match `{}`", term.text)),
                    };
                    match reason {
                        Some(reason) => pass_over(format!("{device} {reason}")),
                        None => found.push(device),
                    }
                    if wanted == Wanted::First && !found.is_empty() {
                        return Ok(found);
                    }
                }
                if wanted == Wanted::FirstBackend && !found.is_empty() {
                    return Ok(found);
                }
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
        let mut message = String::from("matches no device:");
        for reason in reasons {
            _ = write!(message, "\n  {reason}");
        }
        message += "\n`isokern devices` lists the devices; `cpu` and `check` are always there";
        Err(Error::new(ErrorKind::NoDevice, message))
    }
}

impl Term {
    fn parse(text: &str) -> Result<Self> {
        let (kind, suffix) = text.split_once(':').map_or((text, None), |(k, s)| (k, Some(s)));
        let named = Backend::ALL.iter().find(|backend| backend.name() == kind);
        let backends = match (kind, named) {
            ("gpu", _) => GPUS,
            (_, Some(backend)) => std::slice::from_ref(backend),
            (_, None) => return Err(invalid(&format!("has the unknown term {text:?}"))),
        };
        let pick = match suffix {
            None => Pick::Any,
            Some("") => return Err(invalid(&format!("has nothing after the colon in {text:?}"))),
            // A longer number, as in `cuda:4090`, is a model.
            Some(suffix) => match suffix.parse() {
                Ok(index) if suffix.len() <= 2 => Pick::Index(index),
                _ => Pick::Name(suffix.into()),
            },
        };
        Ok(Self { text: text.into(), backends, pick, hardware_only: kind == "gpu" })
    }

    /// Whether it matches every device of the back end that `wanted` might.
    fn covers(&self, wanted: &Term, backend: Backend) -> bool {
        matches!(self.pick, Pick::Any)
            && self.backends.contains(&backend)
            && (wanted.hardware_only || !self.hardware_only)
    }

    fn matches(&self, device: &Device, discover: Discover<'_>) -> bool {
        let Some(place) = self.backends.iter().position(|&b| b == device.backend()) else {
            return false;
        };
        if self.hardware_only && device.is_software() {
            return false;
        }
        match &self.pick {
            Pick::Any => true,
            Pick::Name(part) => normalize(device.name()).contains(part),
            Pick::Index(index) => {
                // `gpu:N` counts through the GPUs of all its back ends, which list them first.
                let gpus = |it: Listing| it.devices.iter().filter(|it| !it.is_software()).count();
                let count = |&backend| discover(backend).map_or(0, gpus);
                let before: usize = self.backends[..place].iter().map(count).sum();
                *index == before + device.index()
            }
        }
    }
}

fn normalize(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace()).flat_map(char::to_lowercase).collect()
}

fn invalid(problem: &str) -> Error {
    let message = format!(
        "{problem}. Terms are separated by commas. Each is cpu, check, gpu, cuda, vulkan or \
         opencl, with `:N` or `:text` after it to pick by index or name, or `!` before it to exclude"
    );
    Error::new(ErrorKind::InvalidSetting, message)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::driver::Found;
    use crate::{Capability, DeviceFilter, interpreter, testing};

    fn machine(backend: Backend) -> Result<Listing> {
        let names: &[&str] = match backend {
            Backend::Cpu => &["Zen"],
            Backend::Check => &["interpreter"],
            Backend::Cuda => &["NVIDIA H100", "GeForce RTX 4090"],
            Backend::Vulkan => &["Intel Arc"],
            Backend::OpenCl => return Err(Error::new(ErrorKind::NoDevice, "no libOpenCL")),
        };
        let drivers = names.iter().copied().map(interpreter::driver).collect();
        let mut found = Found { drivers, refusals: Vec::new() };
        if backend == Backend::Vulkan {
            found.drivers.insert(0, interpreter::software_driver("llvmpipe"));
            found.refusals.push("Mali-T880 has only Vulkan 1.0".into());
        }
        backend.list(Ok(found))
    }

    fn choose(text: &str) -> Result<String> {
        Ok(Selection::parse(text)?.find(&machine, || true, &|_| None, Wanted::First)?[0]
            .name()
            .to_owned())
    }

    #[test]
    fn the_first_term_with_a_device_wins() {
        for (text, name) in [
            ("", "NVIDIA H100"),
            (" , ", "NVIDIA H100"),
            ("cpu,cuda", "Zen"),
            ("opencl,cuda:7,check,", "interpreter"),
            (" Cu Da : 1 ", "GeForce RTX 4090"),
            ("cuda:4090", "GeForce RTX 4090"),
            ("GPU:rtx 40", "GeForce RTX 4090"),
            ("gpu:2", "Intel Arc"),
            ("gpu:arc", "Intel Arc"),
        ] {
            assert_eq!(choose(text).unwrap(), name, "{text}");
        }
    }

    #[test]
    fn an_exclusion_holds_wherever_it_stands() {
        for (text, name) in [
            ("!cuda", "Intel Arc"),
            ("!gpu", "Zen"),
            ("gpu,!cuda:h100", "GeForce RTX 4090"),
            ("!gpu:0,cuda", "GeForce RTX 4090"),
            ("vulkan:arc,cpu,!gpu:2", "Zen"),
            ("gpu:2,!cuda", "Intel Arc"),
            ("!opencl:3", "NVIDIA H100"),
        ] {
            assert_eq!(choose(text).unwrap(), name, "{text}");
        }
    }

    #[test]
    fn a_missing_device_gives_each_reason_and_no_substitute() {
        let error = choose("opencl,cuda:2,vulkan,cpu,!vulkan,!cpu:zen").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoDevice);
        for reason in [
            "opencl is absent: no libOpenCL",
            "cuda:1 (GeForce RTX 4090, interpreter) does not match `cuda:2`",
            "vulkan is excluded by `!vulkan`",
            "cpu:0 (Zen, interpreter) is excluded by `!cpu:zen`",
        ] {
            assert!(error.to_string().contains(reason), "{error}");
        }
        assert_eq!(choose("!gpu,!cpu").unwrap_err().kind(), ErrorKind::NoDevice);
    }

    #[test]
    fn a_software_device_is_listed_last_and_is_no_gpu() {
        for (text, name) in [
            ("vulkan", "Intel Arc"),
            ("vulkan:1", "llvmpipe"),
            ("vulkan,!gpu", "llvmpipe"),
            ("!cuda,!vulkan:arc", "Zen"),
        ] {
            assert_eq!(choose(text).unwrap(), name, "{text}");
        }
        for text in ["gpu:3", "gpu:llvmpipe"] {
            let error = choose(text).unwrap_err().to_string();
            assert!(error.contains("(llvmpipe, interpreter) runs on the CPU"), "{error}");
            assert!(error.contains("Mali-T880 has only Vulkan 1.0"), "{error}");
        }
    }

    #[test]
    fn a_misspelt_term_is_refused_even_after_one_that_matches() {
        for text in ["cdua", "cpu,cdua", "!cdua", "!", "!!cpu", ":0", "cuda:", "cpu;cuda", "é"] {
            let error = choose(text).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidSetting, "{text}");
            assert!(error.to_string().contains("cpu, check, gpu, cuda"), "{error}");
        }
    }

    #[test]
    fn a_filter_gives_each_suitable_device_once_or_each_objection() {
        let mut devices = [Backend::Cpu, Backend::Cuda, Backend::Vulkan].map(machine);
        let arc = &mut devices[2].as_mut().unwrap().devices[0];
        *arc = testing::restricted(arc, &[Capability::F64, Capability::Progress]);
        let discover = |backend| match backend {
            Backend::Cpu => devices[0].clone(),
            Backend::Cuda => devices[1].clone(),
            Backend::Vulkan => devices[2].clone(),
            _ => machine(backend),
        };
        let names = |text, filter: &DeviceFilter| {
            let objection = |device: &Device| filter.objection(device);
            let found =
                Selection::parse(text)?.find(&discover, || true, &objection, Wanted::All)?;
            Ok::<_, Error>(found.iter().map(Device::name).collect::<Vec<_>>().join("; "))
        };
        let any = DeviceFilter::from_env();
        let all = "GeForce RTX 4090; Zen; NVIDIA H100; Intel Arc";
        assert_eq!(names("cuda:1,cpu,gpu", &any).unwrap(), all);
        let choosy = any.require(Capability::F64).require(Capability::Progress);
        let choosy = choosy.require_that("no toys", |device| !device.name().contains("GeForce"));
        assert_eq!(names("", &choosy).unwrap(), "NVIDIA H100; Zen");
        let error = names("gpu,!cuda:0", &choosy).unwrap_err().to_string();
        for reason in [
            "(NVIDIA H100, interpreter) is excluded by `!cuda:0`",
            "(GeForce RTX 4090, interpreter) does not meet the requirement \"no toys\"",
            "(Intel Arc, interpreter) lacks `f64`, `progress`",
            "opencl is absent",
        ] {
            assert!(error.contains(reason), "{error}");
        }
    }

    #[test]
    fn only_the_drivers_that_are_needed_are_loaded() {
        let [gpu, none]: [fn() -> bool; 2] = [|| true, || false];
        for (text, may_have_gpu, expected) in [
            ("", gpu, Backend::Cuda),
            ("cpu,gpu", gpu, Backend::Cpu),
            ("!gpu", gpu, Backend::Cpu),
            ("!cuda", gpu, Backend::Vulkan),
            ("!cuda", none, Backend::Cpu),
            ("vulkan", none, Backend::Vulkan),
        ] {
            let asked = RefCell::new(Vec::new());
            let discover = |backend| {
                asked.borrow_mut().push(backend);
                machine(backend)
            };
            Selection::parse(text)
                .unwrap()
                .find(&discover, may_have_gpu, &|_| None, Wanted::First)
                .unwrap();
            assert_eq!(asked.into_inner(), [expected]);
        }
    }
}
