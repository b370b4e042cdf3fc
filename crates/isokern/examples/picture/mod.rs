//! Draws a field of numbers.

use std::error::Error;
use std::path::PathBuf;

use isokern::prelude::*;

/// Blue below zero and red above, to the file that the command line names, or else to `name`.
pub fn save(field: &Array<f32>, name: &str) -> Result<(), Box<dyn Error>> {
    let (path, largest) =
        (PathBuf::from(std::env::args_os().nth(1).unwrap_or(name.into())), field.norm_max()?);
    let colour = function!([largest: f32] |value: f32| -> [u8; 3] {
        let depth = (value / largest).abs().sqrt();
        let (weak, strong) = ((255.0 - 235.0 * depth) as u8, (255.0 - 90.0 * depth * depth) as u8);
        if value < 0.0 { [weak, weak.midpoint(strong), strong] } else { [strong, weak, weak] }
    });
    let mut file = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut file, field.shape()[1] as u32, field.shape()[0] as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(field.map(colour).to_vec()?.as_flattened())?;
    std::fs::write(&path, file)
        .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("Wrote {}", path.display());
    Ok(())
}
