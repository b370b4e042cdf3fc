//! The attributes of isokern's own library mean nothing in a user's crate.

#[isokern::func]
#[host(x + 1)] //~ cannot find attribute `host`
fn differs(x: u32) -> u32 {
    x
}

fn main() {}
