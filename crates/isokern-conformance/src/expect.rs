//! Assertions about errors, and comparisons that say where a long result first went wrong.

use std::fmt::Debug;

use isokern_runtime::{Fault, Result};

#[track_caller]
pub fn assert_same<T: PartialEq + Debug>(found: &[T], expected: impl IntoIterator<Item = T>) {
    compare(found, expected, T::eq);
}

/// The same bits, but that any NaN is as good as another.
#[track_caller]
pub fn assert_same_floats<T: Copy + Debug + Into<f64>>(
    found: &[T],
    expected: impl IntoIterator<Item = T>,
) {
    compare(found, expected, |&found, &expected| {
        let (found, expected): (f64, f64) = (found.into(), expected.into());
        found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan()
    });
}

#[track_caller]
fn compare<T: Debug>(
    found: &[T],
    expected: impl IntoIterator<Item = T>,
    same: impl Fn(&T, &T) -> bool,
) {
    let expected: Vec<T> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len(), "the lengths differ");
    let mut wrong = found.iter().zip(&expected).enumerate().filter(|(_, (a, b))| !same(a, b));
    if let Some((index, (value, wanted))) = wrong.next() {
        let (count, len) = (wrong.count() + 1, found.len());
        panic!("element {index} is {value:?}, not {wanted:?} ({count} of {len} are wrong)");
    }
}

/// The fault that a download or a wait gave.
#[track_caller]
pub fn fault_of<T>(result: Result<T>) -> Fault {
    let Err(error) = result else { panic!("expected a fault, but there was no error") };
    let Some(fault) = error.fault() else { panic!("expected a fault, but found: {error}") };
    fault.clone()
}

/// The call gave an error that is no fault, and has this phrase.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, phrase: &str) {
    let error = result.err().unwrap_or_else(|| panic!("there was no error to say {phrase:?}"));
    assert!(error.fault().is_none() && error.to_string().contains(phrase), "{error}");
}
