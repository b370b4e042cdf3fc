//! `--genco`: saves the device code of some sources as one module.

use std::path::Path;

use isokern_module::{ModuleBuilder, Target};

use super::compile::Source;
use super::dependencies::DeviceRule;
use super::options::{Input, Language, Options};
use super::toolchain::Toolchain;
use crate::Result;

const MOST_THREADS: usize = 1024;

/// What a module is to have ready code for.
#[derive(Default)]
pub struct Ready {
    targets: Vec<Target>,
    blocks: Vec<[usize; 3]>,
}

impl Ready {
    pub fn add_targets(&mut self, list: &str) -> Result<()> {
        for name in list.split(',') {
            self.targets.extend(match name {
                "cpu" => Target::CPU,
                "avx512" => &[Target::Avx512],
                "avx2" => &[Target::Avx2],
                "baseline" => &[Target::Baseline],
                "neon" => &[Target::Neon],
                "cuda" => &[Target::Cuda],
                _ => Err(format!(
                    "`--ready` takes cpu, avx512, avx2, baseline, neon or cuda, and not {name:?}"
                ))?,
            });
        }
        Ok(())
    }

    pub fn add_blocks(&mut self, list: &str) -> Result<()> {
        for text in list.split(',') {
            self.blocks.push(block(text).ok_or(format!(
                "`--ready-block` takes sizes such as 64 or 16x16, of at most {MOST_THREADS} threads, \
                 and not {text:?}"
            ))?);
        }
        Ok(())
    }

    pub fn check(&self, is_for_module: bool) -> Result<()> {
        match (self.targets.is_empty(), self.blocks.is_empty()) {
            (true, false) => Err("`--ready-block` needs `--ready`".into()),
            (false, _) if !is_for_module => Err("`--ready` needs `--genco`".into()),
            _ => Ok(()),
        }
    }
}

fn block(text: &str) -> Option<[usize; 3]> {
    let (mut size, fits) = ([1; 3], |threads: &usize| (1..=MOST_THREADS).contains(threads));
    for (axis, number) in text.split('x').enumerate() {
        *size.get_mut(axis)? = number.parse().ok().filter(fits)?;
    }
    fits(&size.iter().product()).then_some(size)
}

pub fn save(toolchain: &Toolchain, options: &Options, scratch: &Path) -> Result<()> {
    let (mut sources, mut output) = (Vec::new(), options.output.clone());
    for input in &options.inputs {
        let (path, language) = match input {
            Input::Source(path, Language::Cuda) => (path, Language::Cuda),
            Input::Source(path, Language::Hip | Language::Either) => (path, Language::Hip),
            Input::Source(path, _) | Input::File(path) => {
                Err(format!("a module is made from HIP and CUDA sources, and {path:?} is neither"))?
            }
            Input::Flag(_) => continue,
        };
        let name = Path::new(path.file_name().unwrap_or_default()).with_extension("ikm");
        let output = output.get_or_insert(options.output_folder.join(name));
        let scratch = &scratch.join("source");
        sources.push(Source { toolchain, options, path, scratch }.device_source(language)?);
        if let Some(rule) = DeviceRule::new(options, scratch) {
            rule.save(output, sources.len() == 1)?;
        }
    }
    let contents = super::run_importer(|| isokern_hip::import_module(&sources))?;
    let mut shapes = Vec::new();
    for signature in contents.kernels.iter().map(|kernel| &kernel.signature) {
        let fits =
            |size: &&[usize; 3]| size.iter().product::<usize>() as u64 <= signature.most_items;
        let blocks = options.ready.blocks.iter().filter(fits);
        shapes.extend(blocks.map(|&size| (signature.name.clone(), size)));
    }
    let builder = ModuleBuilder::__from_contents(contents).ready_for(&options.ready.targets);
    let builder = shapes.iter().fold(builder, |it, (kernel, size)| it.group_size(kernel, *size));
    Ok(builder.save(output.ok_or("no file was given")?)?)
}
