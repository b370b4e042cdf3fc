//! What the generator does not write.

use isokern::prelude::*;

#[test]
fn ranges_are_shown_as_on_the_host() {
    #[kernel]
    fn fail(n: u32) {
        panic!("{:?} {:?} {:?} {:?} {:?} {:?}", 1..n, 1..=n, n.., ..n, ..=n, ..);
    }

    let queue = Device::check(0).queue().unwrap();
    fail::launch(&queue, Grid::items(1), 7).unwrap();
    let error = queue.wait().unwrap_err();
    assert_eq!(error.fault().unwrap().message(), "1..7 1..=7 7.. ..7 ..=7 ..");
}
