//! The cache's files, whatever else is in their folder.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use super::*;

const BLOCK: u64 = 4096;

/// A cache of sixteen blocks, whose folder is removed at the end.
struct Scratch(Cache);

impl Scratch {
    fn new(name: &str) -> Self {
        let name = format!("isokern-cache-{}-{name}", std::process::id());
        let scratch = Self(Cache { folder: std::env::temp_dir().join(name), limit: 16 * BLOCK });
        _ = fs::remove_dir_all(&scratch.0.folder);
        scratch
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0.folder);
    }
}

fn key(number: u32) -> Key {
    Key::new(&number).with_toolchain("LLVM 22")
}

fn path(cache: &Cache, number: u32) -> PathBuf {
    cache.folder.join(key(number).file_name())
}

fn age(path: &Path, seconds: u64) -> io::Result<()> {
    let file = File::options().append(true).open(path)?;
    file.set_modified(SystemTime::now() - Duration::from_secs(seconds))
}

#[test]
fn numbers_that_run_together_have_different_digests() {
    let lists: [&[u64]; 7] = [&[], &[0], &[0, 0], &[128], &[0, 1], &[1, 0], &[u64::MAX]];
    let pairs = lists.iter().flat_map(|a| lists.map(|b| (a.iter().map(Some), b.iter().map(Some))));
    let digests = pairs.map(|(a, b)| digest(&(Vec::from_iter(a), Vec::from_iter(b))));
    assert_eq!(std::collections::HashSet::<_>::from_iter(digests).len(), 49);
}

#[test]
fn the_fingerprint_covers_each_back_end_that_compiles() {
    for backend in crate::Backend::ALL.iter().filter(|&&it| it != crate::Backend::Check) {
        let folder = format!("\"src/{backend}\"");
        assert!(include_str!("../../build.rs").contains(&folder), "build.rs omits {folder}");
    }
}

#[test]
fn only_the_same_toolchain_is_served_unless_there_is_none() -> io::Result<()> {
    let Scratch(cache) = &Scratch::new("toolchains");
    cache.put(&key(1), b"code")?;
    let newer = key(1).with_toolchain("LLVM 23");
    assert_eq!(cache.get(&key(1))?, b"code");
    assert_eq!(cache.get_from_any_toolchain(&newer)?, b"code");
    assert!(cache.get(&newer).is_err() && cache.get_from_any_toolchain(&key(2)).is_err());
    fs::copy(path(cache, 1), cache.folder.join(newer.file_name()))?;
    assert!(cache.get(&newer).is_err());
    Ok(())
}

#[test]
fn no_change_to_an_entry_goes_unnoticed() -> io::Result<()> {
    let Scratch(cache) = &Scratch::new("changes");
    cache.put(&key(1), b"some machine code")?;
    let good = fs::read(path(cache, 1))?;
    let flip = |at: usize| [&good[..at], &[good[at] ^ 0x10], &good[at + 1..]].concat();
    let damaged = (0..good.len()).flat_map(|at| [good[..at].to_vec(), flip(at)]);
    for bytes in damaged.chain([[&good[..], b"\n"].concat()]) {
        fs::write(path(cache, 1), &bytes)?;
        assert!(cache.get(&key(1)).is_err(), "{bytes:?}");
    }
    fs::write(path(cache, 1), good)?;
    cache.get(&key(1)).map(drop)
}

#[test]
#[cfg(unix)]
fn nothing_but_a_private_file_is_read() -> io::Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let Scratch(cache) = &Scratch::new("kinds");
    (0..6).try_for_each(|number| cache.put(&key(number), b"code"))?;
    let mode = |path: &Path| fs::metadata(path).map(|found| found.permissions().mode() & 0o777);
    assert_eq!((mode(&cache.folder)?, mode(&path(cache, 0))?), (0o700, 0o600));

    let [linked, pipe, huge, open, folder, others] = [0, 1, 2, 3, 4, 5].map(|n| path(cache, n));
    let elsewhere = cache.folder.join("elsewhere");
    fs::rename(&linked, &elsewhere).and_then(|()| symlink(&elsewhere, &linked))?;
    fs::remove_file(&pipe)?;
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status()?.success());
    File::options().append(true).open(&huge)?.set_len(1 << 36)?;
    fs::set_permissions(&open, fs::Permissions::from_mode(0o660))?;
    fs::remove_file(&folder).and_then(|()| fs::create_dir(&folder))?;
    // Only root can give a file away.
    if std::os::unix::fs::chown(&others, Some(54321), None).is_ok() {
        assert!(cache.get(&key(5)).is_err());
    }
    for number in 0..5 {
        assert!(cache.get(&key(number)).is_err(), "{number}");
        let replaced = cache.put(&key(number), b"new").and_then(|()| cache.get(&key(number)));
        assert_eq!(replaced.ok(), (number != 4).then(|| b"new".to_vec()), "{number}");
    }
    assert!(folder.is_dir() && fs::read(elsewhere)?.ends_with(b"code"));
    Ok(())
}

#[test]
fn the_least_recently_used_make_room() -> io::Result<()> {
    let Scratch(cache) = &Scratch::new("eviction");
    for number in 0..16 {
        cache.put(&key(number), b"code")?;
        age(&path(cache, number), 100 - u64::from(number))?;
    }
    assert_eq!(cache.usage()?, Usage { entries: 16, bytes: 16 * BLOCK });
    cache.get(&key(0))?;
    cache.put(&key(16), b"code")?;
    cache.put(&key(17), &[0; 16 * BLOCK as usize])?;
    let gone: Vec<_> = (0..18).filter(|&number| !path(cache, number).exists()).collect();
    assert_eq!(gone, [1, 2, 3, 17]);
    Ok(())
}

#[test]
fn the_limit_holds_whatever_becomes_of_the_tally() -> io::Result<()> {
    let spoilers: [fn(&Path) -> io::Result<()>; 4] = [
        |tally| fs::remove_file(tally),
        |tally| fs::write(tally, ""),
        |tally| File::create(tally)?.set_len(1 << 36),
        |tally| fs::remove_file(tally).and_then(|()| fs::create_dir(tally)),
    ];
    for spoil in spoilers {
        let Scratch(cache) = &Scratch::new("tally");
        for number in 0..40 {
            if number == 15 {
                spoil(&cache.folder.join(trim::TALLY))?;
            }
            cache.put(&key(number), b"code")?;
            assert!((u64::from(number).min(14)..=16).contains(&cache.usage()?.entries));
        }
    }
    Ok(())
}

#[test]
fn trimming_and_clearing_leave_what_is_not_ours() -> io::Result<()> {
    let Scratch(cache) = &Scratch::new("strangers");
    fs::create_dir_all(path(cache, 99))?;
    let (name, writing) = (key(0).file_name(), "0123456789abcdef.isokern-draft");
    let kept = ["thesis.tex", "notes.isokern", &format!("{name}.bak"), &format!("+{}", &name[1..])];
    let kept = kept.map(|name| cache.folder.join(name));
    let kept = [&kept[..], &[path(cache, 99).join(&name)]].concat();
    let abandoned = cache.folder.join("fedcba9876543210.isokern-draft");
    for path in kept.iter().chain([&abandoned]) {
        fs::write(path, [0; 20 * BLOCK as usize]).and_then(|()| age(path, 86_400))?;
    }
    fs::write(cache.folder.join(writing), "")?;
    (0..17).try_for_each(|number| cache.put(&key(number), b"code"))?;
    assert_eq!(cache.clear()?, Usage { entries: 14, bytes: 14 * BLOCK });
    assert!(kept.iter().all(|path| path.exists()) && cache.folder.join(writing).exists());
    assert_eq!((cache.folder.read_dir()?.count(), abandoned.exists()), (6, false));
    Ok(())
}

#[test]
fn a_reader_sees_a_whole_entry_or_none_while_others_write_and_clear() -> io::Result<()> {
    let Scratch(cache) = &Scratch::new("sharing");
    let image = |number: u32| vec![number as u8; 1000 * number as usize];
    let work = |first: u32| {
        for number in (first..first + 200).map(|step| step % 12) {
            match cache.get(&key(number)) {
                Ok(found) => assert_eq!(found, image(number)),
                Err(error) => assert_eq!(error.kind(), io::ErrorKind::NotFound),
            }
            cache.put(&key(number), &image(number)).unwrap();
            if number == 0 && first == 0 {
                cache.clear().unwrap();
            }
        }
    };
    std::thread::scope(|scope| (0..4).for_each(|first| _ = scope.spawn(move || work(first))));
    cache.put(&key(1), &image(1))?;
    assert!(cache.usage()?.bytes <= cache.limit);
    Ok(())
}
