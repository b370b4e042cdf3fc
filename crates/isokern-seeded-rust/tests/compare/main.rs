//! Runs generated `#[func]`s on every device, and compares them with their originals on the host:
//! the results, the order in which operands were evaluated, and any panic's line and message.
//!
//! The build script writes them. For other seeds than the usual few:
//!
//! ```sh
//! ISOKERN_RUST_SEEDS=100..200 cargo test -p isokern-seeded-rust
//! ```

mod corners;
mod references;
mod support;

#[allow(warnings, clippy::all, reason = "it is odd on purpose")]
#[allow(arithmetic_overflow, overflowing_literals, unconditional_panic)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/seeds.rs"));
}

use std::cell::Cell;
use std::panic;
use std::sync::Once;

use isokern::prelude::*;
use support::Seeded;

/// More than a few vectors on any device, and not a whole number of them.
const ITEMS: usize = 75;

/// PoCL's usual groups leave an item too little room for some seeds' arrays.
#[kernel(group = 64)]
fn apply<S: Seeded>(inputs: &[u64], outputs: &mut [u64]) {
    let i = global_id().x;
    let mut trace = 0;
    let result = S::run(inputs[3 * i], inputs[3 * i + 1], inputs[3 * i + 2], &mut trace);
    outputs[2 * i] = result;
    outputs[2 * i + 1] = trace;
}

fn inputs() -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(0);
    let word = |_| match random.u32(..6) {
        0 => random.u64(..),
        1 => random.u64(..4).wrapping_neg(),
        2 => (1 << (random.choice([8, 16, 32, 64]).unwrap() - 1)) - random.u64(..2),
        3 => random.u64(..300),
        _ => random.u64(..8),
    };
    (0..3 * ITEMS).map(word).collect()
}

/// A panic's line and message.
type Panic = (u32, String);

thread_local! {
    static EXPECTING_PANIC: Cell<bool> = const { Cell::new(false) };
    static LAST_PANIC: Cell<Option<Panic>> = const { Cell::new(None) };
}

fn on_host<S: Seeded>(words: &[u64]) -> Result<[u64; 2], Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| match info.location() {
            Some(location) if EXPECTING_PANIC.get() => {
                let message = info.payload_as_str().unwrap_or_default().into();
                LAST_PANIC.set(Some((location.line(), message)));
            }
            _ => usual(info),
        }));
    });
    EXPECTING_PANIC.set(true);
    let result = panic::catch_unwind(|| {
        let mut trace = 0;
        [S::run(words[0], words[1], words[2], &mut trace), trace]
    });
    EXPECTING_PANIC.set(false);
    result.map_err(|_| LAST_PANIC.take().unwrap())
}

fn compare<S: Seeded>(file: &str) {
    let inputs = inputs();
    let expected: Vec<_> = inputs.chunks(3).map(on_host::<S>).collect();
    let first_panic = (0..ITEMS).find_map(|item| Some((item, expected[item].clone().err()?)));
    for device in isokern_runtime::testing::devices() {
        let queue = device.queue().unwrap();
        let (words, mut outputs) =
            (queue.upload(&inputs).unwrap(), queue.zeros(2 * ITEMS).unwrap());
        apply::launch::<S>(&queue, Grid::items(ITEMS), &words, &mut outputs).unwrap();
        let fault = queue.wait().err().map(|error| {
            let fault = error.fault().unwrap_or_else(|| panic!("{error}"));
            (fault.item()[0], (fault.line(), fault.message().to_owned()))
        });
        assert_eq!(fault, first_panic, "the first fault on {device}, in {file}");
        outputs.clear_fault().unwrap();
        for (item, found) in queue.download(&outputs).unwrap().chunks(2).enumerate() {
            let (expected, words) =
                (expected[item].clone().unwrap_or([0, 0]), &inputs[3 * item..][..3]);
            assert_eq!(found, expected, "the result and trace of {words:?} on {device}, in {file}");
        }
    }
}
