//! Finds out with a kernel what no flag of Vulkan's tells.

use isokern_ir::passes::{Tuning, prepare};
use isokern_ir::{Constant, Geometry, Specialization, Type};

use super::code::VulkanCode;
use super::context::Context;
use super::lane::Lease;
use super::launch::{Reports, launch};
use super::memory::{Class, VulkanMemory};
use crate::Result;
use crate::compile::{exit, on_a_deep_stack};
use crate::driver::{Arg, Memory, Span};

/// Old versions of lavapipe end a kernel's loops after 65,535 trips in all.
const TRIPS: u32 = 70_000;
const FACTOR: u32 = 1_664_525;
const FMA: &str = "fma %a, %b, %c";

/// The arrays are for `f32` and `f64`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Behaviour {
    pub finishes_loops: bool,
    /// Floats round to the nearest, and have infinities, NaNs and signed zeros. Vulkan promises
    /// none of that on a device that lacks the execution modes for it.
    pub has_standard_floats: bool,
    pub fused: [bool; 2],
    pub keeps_subnormals: [bool; 2],
    pub exact_rounding: [bool; 2],
    /// Kernels and the host know each byte by one address.
    pub shares_addresses: bool,
}

impl Behaviour {
    pub fn of(context: &'static Context) -> Result<Self> {
        on_a_deep_stack(&|| exit::keep_out(|| Self::find(context)))
    }

    fn find(context: &'static Context) -> Result<Self> {
        let floats = &[Type::F32, Type::F64][..1 + usize::from(context.hardware.options.doubles)];
        let trials: Vec<_> = floats.iter().flat_map(|&ty| Trial::all(ty)).collect();
        let mut words = vec![TRIPS.into()];
        words.extend(trials.iter().flat_map(|trial| trial.operands));
        let memory = VulkanMemory::holding(context, Class::Host, bytemuck::cast_slice(&words))?;
        // SAFETY: the kernel touches only these words, and is over when they are read.
        let words = unsafe {
            run(
                context,
                &text(&trials),
                Span { memory: &memory, offset: 0, bytes: 8 * words.len() as u64 },
            )?;
            std::slice::from_raw_parts(memory.mapped().cast::<u64>(), words.len())
        };

        let results = trials.iter().zip(words[1..].iter().step_by(3));
        let passes = |ty, about| {
            let mut results = results.clone().filter(|it| (it.0.ty, it.0.about) == (ty, about));
            floats.contains(&ty) && results.all(|(trial, &found)| found == trial.expected)
        };
        let hash = (0..TRIPS).fold(1u32, |hash, trip| hash.wrapping_mul(FACTOR) ^ trip);
        let is_mapped_in_place = memory.address() == memory.mapped().addr() as u64;
        Ok(Self {
            finishes_loops: words[0] == u64::from(hash),
            has_standard_floats: floats.iter().all(|&ty| passes(ty, About::Standard)),
            fused: [Type::F32, Type::F64].map(|ty| passes(ty, About::Fusing)),
            keeps_subnormals: [Type::F32, Type::F64].map(|ty| passes(ty, About::Subnormals)),
            exact_rounding: [Type::F32, Type::F64].map(|ty| passes(ty, About::Rounding)),
            // On a GPU, one block would prove nothing about the next.
            shares_addresses: context.hardware.is_software() && is_mapped_in_place,
        })
    }

    pub fn to_bytes(self) -> [u8; 9] {
        let Self { fused: [a, b], keeps_subnormals: [c, d], exact_rounding: [e, f], .. } = self;
        [self.finishes_loops, self.has_standard_floats, a, b, c, d, e, f, self.shares_addresses]
            .map(u8::from)
    }

    pub fn from_bytes(bytes: [u8; 9]) -> Self {
        let [finishes_loops, has_standard_floats, a, b, c, d, e, f, shares_addresses] =
            bytes.map(|byte| byte != 0);
        let (fused, keeps_subnormals, exact_rounding) = ([a, b], [c, d], [e, f]);
        Self {
            finishes_loops,
            has_standard_floats,
            fused,
            keeps_subnormals,
            exact_rounding,
            shares_addresses,
        }
    }

    /// Why no kernel may run there, as the rest of a sentence about the device.
    pub fn refusal(self) -> Option<&'static str> {
        if !self.finishes_loops {
            Some(
                "silently ends long loops early, which would give wrong results; install a newer \
                 driver (lavapipe is right from Mesa 25 on)",
            )
        } else if !self.has_standard_floats {
            Some(
                "does not round floats to the nearest, or loses infinities, NaNs or the sign of \
                 zero, which would give wrong results; try a newer driver, or `opencl`",
            )
        } else {
            None
        }
    }
}

/// One operation on numbers that the driver cannot see. Its result replaces the first operand.
struct Trial {
    ty: Type,
    about: About,
    /// What follows `=`, with the operands as `%a`, `%b` and `%c`. `%nan` says whether `%a` is one.
    op: &'static str,
    operands: [u64; 3],
    expected: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum About {
    Standard,
    Fusing,
    Subnormals,
    Rounding,
}

impl Trial {
    fn all(ty: Type) -> [Self; 15] {
        let is_single = ty == Type::F32;
        let bits = |x: f64| if is_single { Constant::from(x as f32) } else { x.into() }.bits();
        let unit = if is_single { f32::EPSILON.into() } else { f64::EPSILON };
        let trial = |about, op, operands, expected| Self { ty, about, op, operands, expected };
        let standard = |op, operands: [f64; 3], expected| {
            trial(About::Standard, op, operands.map(bits), bits(expected))
        };
        let rounding =
            |op, x: f64, expected| trial(About::Rounding, op, [bits(x), 0, 0], bits(expected));
        let last_half = 1.0 / unit - 0.5;
        let most = if is_single { f32::MAX.into() } else { f64::MAX };
        let least_normal = if is_single { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        let least_normal = bits(least_normal);
        [
            // One tie goes down and the others up, which no other way of rounding does.
            standard("fadd %a, %b", [1.0, unit / 2.0, 0.0], 1.0),
            standard("fadd %a, %b", [1.0 + unit, unit / 2.0, 0.0], 1.0 + 2.0 * unit),
            standard("fmul %a, %b", [1.0 + unit, 1.5, 0.0], 1.5 + 2.0 * unit),
            standard("fmul %a, %b", [most, 2.0, 0.0], f64::INFINITY),
            standard("fmul %a, %b", [-1.0, 0.0, 0.0], -0.0),
            standard("select %nan, %b, %c", [f64::NAN, 1.0, 2.0], 1.0),
            // A product that is rounded first is 1, and leaves nothing.
            trial(About::Fusing, FMA, [1.0 + unit, 1.0 - unit, -1.0].map(bits), bits(-unit * unit)),
            trial(About::Subnormals, "fadd %a, %b", [3, 4, 0], 7),
            trial(About::Subnormals, "fmul %a, %b", [least_normal, bits(0.5), 0], least_normal / 2),
            trial(About::Subnormals, FMA, [3, bits(2.0), 1], 7),
            rounding("floor %a", last_half, last_half - 0.5),
            rounding("ceil %a", last_half, last_half + 0.5),
            rounding("trunc %a", -last_half, 0.5 - last_half),
            rounding("round_even %a", last_half - 1.0, last_half - 1.5),
            rounding("ceil %a", -0.25, -0.0),
        ]
    }
}

fn text(trials: &[Trial]) -> String {
    let mut text = format!(
        "kernel \"probe\" @probe (\"words\")
        func @probe \"probe\" (%words: ptr) {{
          %trips: i32 = load %words
          %last: i32 = loop 'each (%trip: i32 = 0i32, %hash: i32 = 1i32) {{
            %done: bool = eq %trip, %trips
            if %done {{
              break 'each %hash
            }}
            %spread: i32 = mul %hash, {FACTOR}i32
            %mixed: i32 = xor %spread, %trip
            %next: i32 = add %trip, 1i32
            continue 'each %next, %mixed
          }}
          store %words, %last\n"
    );
    for (index, Trial { ty, op, .. }) in trials.iter().enumerate() {
        let (ty, mut lines) = (format!("f{}", ty.bits()), String::new());
        for (word, name) in (1 + 3 * index..).zip(["a", "b", "c"]) {
            lines += &format!("%at_{name}: ptr = offset WORDS, {}i64\n", 8 * word);
            lines += &format!("%{name}: {ty} = load %at_{name}\n");
        }
        lines += &format!("%nan: bool = fne %a, %a\n%r: {ty} = {op}\nstore %at_a, %r\n");
        text += &lines.replace('%', &format!("%t{index}_")).replace("WORDS", "%words");
    }
    text + "return\n}\n"
}

/// Runs one item, and waits for it.
unsafe fn run(context: &'static Context, text: &str, words: Span<'_>) -> Result<()> {
    let module = isokern_ir::parse(text).expect("the probe is well formed");
    let shape = Specialization { group_size: [1; 3], ragged: [false; 3], disjoint: true };
    // An unrolled loop would take fewer trips.
    let prepared = prepare(&module, 0, &shape, &Tuning::unoptimized());
    let features = context.hardware.features([true; 2], [true; 2]);
    let (spirv, interface) = super::compiler::emit(context, &prepared, &features, None)?;
    let geometry = Geometry { group_size: [1; 3], items: [1; 3], shared_bytes: 0 };
    let lease = Lease::new(context)?;
    // SAFETY: the module has just been emitted, it reports nothing, and it outlives the wait.
    unsafe {
        let code = VulkanCode::load(context, spirv, interface, &[])?;
        let end = launch(lease.0, &code, &geometry, &[Arg::Pointer(words)], Reports::default())?;
        lease.0.wait(end)
    }
}
