//! Ordinary mistakes get rustc's ordinary errors.

use isokern::prelude::*;

#[kernel]
fn mistyped(out: &mut [u32]) {
    let half: f32 = 0.5;
    out[0] = half; //~ mismatched types
    out[1] = missing; //~ cannot find value `missing`
}

#[kernel]
fn writes_input(input: &[u32]) {
    input[0] = 1; //~ cannot assign
}

#[kernel]
fn copies_handle() {
    let mut first = shared::<u32, 4>();
    let mut second = first;
    second[0] = 1;
    first[0] = 2; //~ moved value
}

#[kernel]
fn shares_references() {
    shared::<&[u32], 4>(); //~ shared memory cannot hold a `&[u32]`
}

#[kernel]
fn copy(to: &mut [u32], from: &[u32], count: &[Atomic<u32>]) {
    to[0] = from[0] + count[0].load(Ordering::Relaxed, Scope::Device);
}

#[kernel]
unsafe fn unchecked(out: &mut [u32]) {
    unsafe { *out.get_unchecked_mut(9) = 1 }
}

fn wrong_types(queue: &Queue, a: &mut Buffer<u32>, b: &mut Buffer<u32>, floats: &Buffer<f32>) {
    let _ = copy::launch(queue, Grid::items(1), a, floats, b); //~ mismatched types
    let _ = copy::launch(queue, Grid::items(1), a, b, &*b); //~ mismatched types
    copy(&mut [], &[], &[]); //~ found struct `copy`
}

fn aliased(queue: &Queue, a: &mut Buffer<u32>, b: &mut Buffer<u32>) {
    let _ = copy::launch(queue, Grid::items(1), a, a, b); //~ cannot borrow
}

fn unsafely(queue: &Queue, a: &mut Buffer<u32>) {
    let _ = unchecked::launch(queue, Grid::items(1), a); //~ call to unsafe function
}

fn main() {}
