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

#[test]
fn a_struct_may_be_called_view_and_a_method_expect() {
    #[derive(Clone, Copy, Value)]
    struct View {
        zoom: u32,
    }

    #[func]
    impl View {
        fn expect(self, size: u32) -> u32 {
            self.zoom * size
        }
    }

    #[kernel]
    fn measure(out: &mut [u32], view: View) {
        out[0] = view.expect(3);
    }

    let queue = Device::check(0).queue().unwrap();
    let mut out = queue.zeros(1).unwrap();
    measure::launch(&queue, Grid::items(1), &mut out, View { zoom: 2 }).unwrap();
    assert_eq!(queue.download(&out).unwrap(), [6]);
}
