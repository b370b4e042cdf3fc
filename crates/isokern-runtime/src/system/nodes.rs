//! Whether the machine has a GPU at all, found without loading a driver.

/// What the names in `/dev` start with through which Linux's GPU drivers are reached.
const NODES: [&str; 6] = ["dri", "nvidia", "kfd", "dxg", "mali", "kgsl"];

/// False only where there is certainly none.
pub fn may_have_gpu() -> bool {
    let is_gpu = |entry: std::fs::DirEntry| {
        let name = entry.file_name();
        NODES.iter().any(|node| name.as_encoded_bytes().starts_with(node.as_bytes()))
    };
    !cfg!(target_os = "linux")
        || std::fs::read_dir("/dev").map_or(true, |entries| entries.flatten().any(is_gpu))
}
