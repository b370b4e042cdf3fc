//! Stable sorts of a million keys on two devices, against the host's.

use std::cmp::Ordering;
use std::fmt::Debug;

use isokern::algorithms::{Ascending, sort, sort_by_key};

use super::operations::scrambled;
use crate::prelude::*;

const LEN: usize = 1_000_000;

/// The second is a GPU if there is one.
fn two_devices() -> Result<Context> {
    Ok(Context::new([super::cpu()?, Device::select("gpu,cpu")?])?)
}

fn compare<K: Storable + PartialEq + Debug, V: Storable + PartialEq + Debug>(
    pair: impl Fn(usize) -> (K, V),
    order: impl Function<(K, K), Output = bool>,
    on_the_host: impl Fn(&K, &K) -> Ordering,
) -> Result {
    let (context, mut pairs) = (two_devices()?, Vec::from_iter((0..LEN).map(pair)));
    let (mut keys, mut values) = Array::from_slice(&context, &pairs)?.unzip();
    sort_by_key(&context, &mut keys, &mut values, order)?;
    pairs.sort_by(|a, b| on_the_host(&a.0, &b.0));
    let found = zip::<(K, V)>((keys, values)).to_vec()?;
    assert_eq!(found.len(), LEN);
    assert_eq!(found.iter().zip(&pairs).position(|(a, b)| a != b), None);
    Ok(())
}

fn key(at: usize) -> i32 {
    (scrambled(at, 1) % 101) as i32
}

fn few_keys_with_floats() -> Result {
    compare(|at| (key(at), at as f32), Ascending, i32::cmp)
}

fn evens_first() -> Result {
    let order =
        function!(|a: i32, b: i32| -> bool { if a % 2 == b % 2 { a < b } else { a % 2 == 0 } });
    compare(|at| (key(at), at as f32), order, |a, b| (a % 2, a).cmp(&(b % 2, b)))
}

fn keys_of_two_parts() -> Result {
    let pair = |at| ((key(at), (scrambled(at, 2) % 9) as f32 - 4.5), at as f32);
    compare(pair, Ascending, |a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
}

fn values_of_two_parts() -> Result {
    compare(|at| (key(at), (at as i64, at as i16)), Ascending, i32::cmp)
}

fn an_order_that_contradicts_itself_loses_no_key() -> Result {
    let context = Context::new(vec![super::cpu()?; 4])?;
    let mut keys = Expr::arange(&context, 30_000).cast::<i32>().eval()?;
    sort(&context, &mut keys, function!(|a: i32, b: i32| -> bool { (a * 31 + b) % 3 == 0 }))?;
    let mut found = keys.to_vec()?;
    found.sort_unstable();
    assert!(found.into_iter().eq(0..30_000));
    Ok(())
}

suite! {
    Once: few_keys_with_floats, evens_first, keys_of_two_parts, values_of_two_parts,
        an_order_that_contradicts_itself_loses_no_key;
}
