//! Two names of one spelling are refused where a kernel could take one for the other.

use isokern::prelude::*;

macro_rules! with_own_label {
    ($outer:tt) => {
        #[func]
        fn two_labels(x: u32) -> u32 {
            $outer: {
                'again: {
                    if x > 1 {
                        break $outer 1; //~ undeclared label
                    }
                    if x > 0 {
                        break 'again;
                    }
                }
                2
            }
        }
    };
}

with_own_label!('again);

macro_rules! with_own_x {
    ($x:ident) => {
        #[func]
        fn two_variables($x: u32) -> u32 {
            let x = 1;
            x + $x
        }
    };
}

with_own_x!(x); //~ cannot find value

macro_rules! in_one_pattern {
    ($x:ident) => {
        #[func]
        fn two_bindings(pair: (u32, u32)) -> u32 {
            let ($x, x) = pair;
            x + $x
        }
    };
}

in_one_pattern!(x); //~ cannot find value

macro_rules! beside_an_item {
    ($item:expr) => {
        #[func]
        fn item_or_closure(x: u32) -> u32 {
            let twice = |x: u32| x + 2;
            twice(x) + $item
        }
    };
}

#[func]
fn twice(x: u32) -> u32 {
    x * 2
}

beside_an_item!(twice(5)); //~ cannot find function

mod cmp {
    #[isokern::func]
    pub fn max<T: Ord>(a: T, b: T) -> T {
        a.min(b)
    }
}

#[func]
fn beside_std(x: u32) -> u32 {
    let right = self::cmp::max(x, 1) + std::cmp::max(x, 1);
    right + cmp::max(x, 1) //~ takes this for the function of `std`
}

#[allow(non_upper_case_globals)]
const three: u32 = 3;

#[func]
#[allow(non_upper_case_globals)]
fn matches_constant(x: u32) -> u32 {
    match x {
        three => 1, //~ cannot shadow constants
        _ => 2,
    }
}

fn main() {}
