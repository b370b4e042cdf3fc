//! What a device says of itself, before it is opened.

use ash::{amd, ext, nv, vk};
use isokern_codegen::spirv::{FloatModes, Target};
use isokern_ir::SUB_GROUP_SIZE;
use isokern_ir::lower::Support;
use isokern_ir::lower::portable::{Features, FloatFeatures};

use super::instance::{Instance, explain, lists, text};
use super::memory::Class;
use super::options::Options;

/// More would cost each launch time on drivers that copy the whole range.
const MOST_PUSH_BYTES: u32 = 256;

#[derive(Clone)]
pub struct Hardware {
    pub instance: &'static Instance,
    pub physical: vk::PhysicalDevice,
    pub name: String,
    pub kind: vk::PhysicalDeviceType,
    /// The vendor's number and the device's.
    pub model: [u32; 2],
    /// The driver's name and version.
    pub driver: String,
    /// Differs for every other model and build of the driver.
    pub identity: String,
    pub options: Options,
    pub target: Target,
    pub group_items: u32,
    /// It binds only users' own shaders, since a group of ours runs as one row.
    pub group_size: [u32; 3],
    pub group_count: [u32; 3],
    pub shared_bytes: u32,
    pub compute_units: usize,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub largest_allocation: u64,
    pub most_allocations: u32,
    pub family: Family,
    /// Of a timestamp, in nanoseconds.
    pub tick: f64,
    /// The addresses of two GPUs may be the same. So for all but the first, this is not zero, and
    /// goes into the top bits of the pointers that users are given.
    pub pointer_tag: u16,
    version: u32,
    driver_id: vk::DriverId,
}

/// The family of queues that does all the work.
#[derive(Clone, Copy)]
pub struct Family {
    pub index: u32,
    pub queues: u32,
    pub timestamp_bits: u32,
}

impl Hardware {
    pub fn is_nvidia(&self) -> bool {
        self.driver_id == vk::DriverId::NVIDIA_PROPRIETARY
    }

    /// An error is the rest of a sentence about the device.
    pub fn of(instance: &'static Instance, physical: vk::PhysicalDevice) -> Result<Self, String> {
        let api = &instance.api;
        // SAFETY: the calls only ask.
        let (properties, memory, families, extensions) = unsafe {
            (
                api.get_physical_device_properties(physical),
                api.get_physical_device_memory_properties(physical),
                api.get_physical_device_queue_family_properties(physical),
                api.enumerate_device_extension_properties(physical),
            )
        };
        let (version, limits) = (properties.api_version, properties.limits);
        if version < vk::API_VERSION_1_2 {
            return Err(format!("has Vulkan {}, and isokern needs 1.2", version_text(version)));
        }
        let extensions =
            extensions.map_err(|status| format!("lists no extensions: {}", explain(status)))?;
        let mut options = Options::of(instance, physical, &extensions)?;
        let family = Family::best(&families).ok_or("has no queue that computes")?;

        let mut v1_1 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v1_2 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut buffers = vk::PhysicalDeviceMaintenance4Properties::default();
        let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
        let mut amd = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
        let mut head = vk::PhysicalDeviceProperties2::default();
        head = head.push_next(&mut v1_1).push_next(&mut v1_2);
        let limits_buffers = version.min(instance.version) >= vk::API_VERSION_1_3;
        if limits_buffers {
            head = head.push_next(&mut buffers);
        }
        if options.sub_groups {
            head = head.push_next(&mut sizes);
        }
        if lists(&extensions, nv::shader_sm_builtins::NAME) {
            head = head.push_next(&mut nvidia);
        }
        if lists(&extensions, amd::shader_core_properties2::NAME) {
            head = head.push_next(&mut amd);
        }
        // SAFETY: the device knows each structure in the chain.
        unsafe { api.get_physical_device_properties2(physical, &mut head) };

        let group_items =
            limits.max_compute_work_group_invocations.min(limits.max_compute_work_group_size[0]);
        options.sub_groups &= suits_sub_groups(&v1_1, &sizes, group_items);
        options.calibrated_clock = options.calibrated_clock && reads_its_clock(instance, physical);
        let [single, double] = float_modes(&v1_2, options.doubles);
        // lavapipe simplifies arithmetic with a zero even when it is told to keep signs and NaNs.
        let hide_zeros = v1_2.driver_id == vk::DriverId::MESA_LLVMPIPE
            || !single.keep_specials
            || options.doubles && !double.keep_specials;
        // lavapipe 26 loads from a shared address where no item is active, and crashes; 25.0 does not.
        let vary_addresses = v1_2.driver_id == vk::DriverId::MESA_LLVMPIPE
            && properties.driver_version >= vk::make_api_version(0, 25, 1, 0);
        let estimates_roots = !has_exact_arithmetic(v1_2.driver_id);
        let push_words = limits.max_push_constants_size.min(MOST_PUSH_BYTES) as usize / 8;
        let (name, model) =
            (instance.name_of(physical), [properties.vendor_id, properties.device_id]);
        let driver = [v1_2.driver_name_as_c_str(), v1_2.driver_info_as_c_str()].map(text).join(" ");
        let build = (properties.driver_version, properties.pipeline_cache_uuid, v1_1.driver_uuid);
        let compute_units = match properties.device_type {
            vk::PhysicalDeviceType::CPU => {
                std::thread::available_parallelism().map_or(1, Into::into)
            }
            _ => nvidia.shader_sm_count.max(amd.active_compute_unit_count).max(1) as usize,
        };
        let largest_buffer = if limits_buffers { buffers.max_buffer_size } else { u64::MAX };
        Ok(Self {
            instance,
            physical,
            identity: format!("{name} {model:x?} {driver} {build:x?}"),
            name,
            kind: properties.device_type,
            model,
            driver,
            options,
            target: Target {
                push_words,
                single,
                double,
                hide_zeros,
                vary_addresses,
                estimates_roots,
            },
            group_items,
            group_size: limits.max_compute_work_group_size,
            group_count: limits.max_compute_work_group_count,
            shared_bytes: limits.max_compute_shared_memory_size,
            compute_units,
            memory,
            largest_allocation: v1_1.max_memory_allocation_size.min(largest_buffer),
            most_allocations: limits.max_memory_allocation_count,
            family,
            tick: limits.timestamp_period.into(),
            pointer_tag: 0,
            version,
            driver_id: v1_2.driver_id,
        })
    }

    pub fn version_text(&self) -> String {
        version_text(self.version)
    }

    pub fn is_software(&self) -> bool {
        self.kind == vk::PhysicalDeviceType::CPU
    }

    /// Otherwise all its memory is taken from the host's.
    pub fn has_own_memory(&self) -> bool {
        !self.is_software() && self.kind != vk::PhysicalDeviceType::INTEGRATED_GPU
    }

    /// The size of the heap that the class prefers.
    pub fn heap_bytes(&self, class: Class) -> u64 {
        let best = class.types(&self.memory, u32::MAX).first().copied();
        let heap = |ty: u32| self.memory.memory_types[ty as usize].heap_index as usize;
        best.map_or(0, |ty| self.memory.memory_heaps[heap(ty)].size)
    }

    /// `fused` is what a probe found, for `f32` and `f64`.
    pub fn features(&self, fused: [bool; 2], exact_rounding: [bool; 2]) -> Features {
        let options = &self.options;
        let is_nvidia = self.is_nvidia();
        let is_exact = has_exact_arithmetic(self.driver_id);
        let float = |which: usize, atomic_add| FloatFeatures {
            fused: fused[which],
            exact_rounding: exact_rounding[which],
            exact_division: is_exact,
            exact_root: is_exact,
            atomic_add,
        };
        // An atomic sum may flush subnormals whatever else does. NVIDIA's of `f64` does not.
        let single =
            if options.atomic_add[0] { Support::FlushesSubnormals } else { Support::Missing };
        let double =
            if options.atomic_add[1] && is_nvidia { Support::Exact } else { Support::Missing };
        Features {
            narrow_memory: options.narrow_memory,
            wide_atomics: options.wide_atomics,
            sub_groups: options.sub_groups,
            multiply_in_halves: is_nvidia,
            hide_patterns: is_nvidia,
            single: float(0, single),
            double: options.doubles.then(|| float(1, double)),
        }
    }
}

impl Family {
    /// One without graphics does not hold up the display, and is given longer before a reset.
    fn best(families: &[vk::QueueFamilyProperties]) -> Option<Self> {
        let able =
            (0..).zip(families).filter(|it| it.1.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let (index, family) = able.min_by_key(|(_, family)| {
            (
                family.timestamp_valid_bits == 0,
                family.queue_flags.contains(vk::QueueFlags::GRAPHICS),
            )
        })?;
        Some(Self {
            index,
            queues: family.queue_count,
            timestamp_bits: family.timestamp_valid_bits,
        })
    }
}

/// Vulkan allows a few units of error, and no probe can rule that out. lavapipe uses the processor's
/// own division and root.
fn has_exact_arithmetic(driver: vk::DriverId) -> bool {
    driver == vk::DriverId::MESA_LLVMPIPE
}

fn version_text(version: u32) -> String {
    format!("{}.{}", vk::api_version_major(version), vk::api_version_minor(version))
}

fn suits_sub_groups(
    v1_1: &vk::PhysicalDeviceVulkan11Properties<'_>,
    sizes: &vk::PhysicalDeviceSubgroupSizeControlProperties<'_>,
    group_items: u32,
) -> bool {
    use vk::SubgroupFeatureFlags as Has;
    let stages = v1_1.subgroup_supported_stages & sizes.required_subgroup_size_stages;
    stages.contains(vk::ShaderStageFlags::COMPUTE)
        && v1_1.subgroup_supported_operations.contains(Has::BASIC | Has::BALLOT | Has::SHUFFLE)
        && (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&SUB_GROUP_SIZE)
        && sizes.max_compute_workgroup_subgroups >= group_items / SUB_GROUP_SIZE
}

fn reads_its_clock(instance: &Instance, physical: vk::PhysicalDevice) -> bool {
    let api = ext::calibrated_timestamps::Instance::new(&instance.entry, &instance.api);
    // SAFETY: the device lists the extension.
    let clocks = unsafe { api.get_physical_device_calibrateable_time_domains(physical) };
    clocks.is_ok_and(|clocks| clocks.contains(&vk::TimeDomainEXT::DEVICE))
}

fn float_modes(has: &vk::PhysicalDeviceVulkan12Properties<'_>, doubles: bool) -> [FloatModes; 2] {
    // A device that cannot set a mode for each width gets it for both or for neither.
    let pair = |independence, single, double| {
        let (single, double) = (single != vk::FALSE, double != vk::FALSE);
        let is_tied = doubles && independence == vk::ShaderFloatControlsIndependence::NONE;
        if is_tied { [single && double; 2] } else { [single, double] }
    };
    let specials = pair(
        vk::ShaderFloatControlsIndependence::ALL,
        has.shader_signed_zero_inf_nan_preserve_float32,
        has.shader_signed_zero_inf_nan_preserve_float64,
    );
    let subnormals = pair(
        has.denorm_behavior_independence,
        has.shader_denorm_preserve_float32,
        has.shader_denorm_preserve_float64,
    );
    let even = pair(
        has.rounding_mode_independence,
        has.shader_rounding_mode_rte_float32,
        has.shader_rounding_mode_rte_float64,
    );
    [0, 1].map(|width| FloatModes {
        keep_specials: specials[width],
        keep_subnormals: subnormals[width],
        round_to_even: even[width],
    })
}
