//! Lists the headers that the command carries.

use std::error::Error;
use std::path::Path;
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    let mut headers = Vec::new();
    for name in ["DEP_ISOKERN_HIP_INCLUDE", "DEP_ISOKERN_C_INCLUDE"] {
        let folder = env::var(name)?;
        println!("cargo::rerun-if-changed={folder}");
        println!("cargo::rustc-env={name}={folder}");
        list(Path::new(&folder), "", &mut headers)?;
    }
    println!("cargo::rustc-env=DEP_ISOKERN_C_SONAME={}", env::var("DEP_ISOKERN_C_SONAME")?);
    headers.sort();
    let out = env::var("OUT_DIR")?;
    Ok(fs::write(Path::new(&out).join("headers.rs"), format!("&[{}]", headers.join(",\n")))?)
}

fn list(folder: &Path, prefix: &str, headers: &mut Vec<String>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let entry = entry?;
        let (path, name) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
        // An editor's lock may be a link that leads nowhere.
        if path.is_file() {
            headers.push(format!("({name:?}, include_bytes!({path:?}))"));
        } else if path.is_dir() {
            list(&path, &format!("{name}/"), headers)?;
        }
    }
    Ok(())
}
