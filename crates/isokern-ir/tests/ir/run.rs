//! Runs a kernel before and after the passes on the interpreter, which defines what is right.

use isokern_check::{Argument, Program};
use isokern_ir::passes::{Prepared, Tuning, prepare};
use isokern_ir::{Constant, Geometry, Module, Report, Specialization, Type, parse, verify};

/// The size of every buffer, in 32-bit words. Word `i` starts as a number below 64.
const WORDS: u32 = 2048;

#[track_caller]
pub fn module(text: &str) -> Module {
    let module = parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    verify(&module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    module
}

/// A module whose kernel takes the buffers `%out` and `%in` and then these parameters. Message 0
/// is a fault that shows an index, and message 1 one that shows nothing.
#[track_caller]
pub fn kernel(params: &str, body: &str) -> Module {
    let names = ", \"scalar\"".repeat(params.matches('%').count());
    let comma = if params.is_empty() { "" } else { ", " };
    module(&format!(
        "message #0 out_of_bounds \"index \" {{u64}}
        message #1 assertion \"failed\"
        kernel \"k\" @k (\"out\", read_only \"in\"{names})
        func @k \"k\" (%out: ptr, %in: ptr{comma}{params}) {{\n{body}\nreturn\n}}"
    ))
}

pub fn line(group: u32, items: u64) -> Geometry {
    Geometry { group_size: [group, 1, 1], items: [items, 1, 1], shared_bytes: 0 }
}

pub fn specialization(geometry: &Geometry) -> Specialization {
    Specialization { group_size: geometry.group_size, ragged: geometry.ragged(), disjoint: true }
}

#[derive(Debug, PartialEq)]
pub struct Effects {
    pub fault: Option<Report>,
    printed: Vec<Report>,
    buffers: Vec<Vec<u32>>,
}

/// A kernel and what the passes make of it.
pub struct Pair {
    original: Module,
    pub prepared: Prepared,
    programs: [Program; 2],
    geometry: Geometry,
}

impl Pair {
    pub fn new(original: &Module, geometry: Geometry, tuning: &Tuning) -> Self {
        Self::of(original, prepare(original, 0, &specialization(&geometry), tuning), geometry)
    }

    pub fn of(original: &Module, prepared: Prepared, geometry: Geometry) -> Self {
        verify(prepared.module()).unwrap();
        let programs = [original, prepared.module()].map(|module| Program::new(module, 0).unwrap());
        Self { original: original.clone(), prepared, programs, geometry }
    }

    /// Runs both with these bits as the scalar arguments, and gives their common effects.
    #[track_caller]
    pub fn assert_same(&self, scalars: &[u64]) -> Effects {
        let [expected, found] = self.programs.each_ref().map(|program| self.run(program, scalars));
        assert!(
            expected == found,
            "with {scalars:?} the effects differ, and the faults are {:?} and {:?}\n{}\n{}",
            expected.fault,
            found.fault,
            self.original,
            self.prepared.function()
        );
        expected
    }

    fn run(&self, program: &Program, scalars: &[u64]) -> Effects {
        let function = self.prepared.function();
        let types = || function.body.params.iter().map(|&param| function.ty(param));
        let start: Vec<u32> = (0..WORDS).map(|i| i.wrapping_mul(0x9e37_79b9) >> 26).collect();
        let mut buffers = vec![start; types().filter(|&ty| ty == Type::Ptr).count()];
        let (mut unused, mut scalars) = (buffers.iter_mut(), scalars.iter());
        let args = types().map(|ty| match ty {
            Type::Ptr => Argument::buffer(unused.next().unwrap()),
            _ => Argument::Scalar(Constant::new(ty, *scalars.next().unwrap())),
        });
        let outcome = program.run(&self.geometry, &args.collect::<Vec<_>>());
        let outcome =
            outcome.unwrap_or_else(|error| panic!("{error}\n{}\n{function}", self.original));
        Effects { fault: outcome.fault, printed: outcome.printed, buffers }
    }
}
