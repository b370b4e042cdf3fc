//! A C program that is linked with the flags of pkg-config.

use super::{Installation, PREFIX, VERSION, has_tools, project};
use crate::command::assert_has;

#[test]
fn links_with_either_library() {
    if !has_tools(&["pkg-config", "cc", "readelf"]) {
        return;
    }
    let here = Installation::new();
    let ask = |arguments: &[&str]| {
        let mut command = here.command("pkg-config");
        command.env("PKG_CONFIG_PATH", here.path(PREFIX).join("lib/pkgconfig"));
        here.succeed(command.args(arguments))
    };
    assert_eq!(ask(&["--modversion", "isokern"]).trim(), VERSION);
    assert_has(&ask(&["--static", "--libs", "isokern"]), &["-lisokern_c", "-lpthread", "-ldl"]);

    for (package, is_shared) in [("isokern", true), ("isokern-static", false)] {
        let flags = shlex::split(&ask(&["--cflags", "--libs", package])).unwrap();
        // Copying the archive's debugging information would take most of the test's time.
        let mut cc = here.command("cc");
        cc.args(["-std=c99", "-s", "-o", package]).arg(project("smallest/plain.c"));
        here.succeed(cc.args(flags));
        assert_eq!(here.printed_by(package), format!("{VERSION} 42\n"));
        assert_eq!(here.dynamic_section(package).contains("[libisokern_c.so.0]"), is_shared);
    }
}
