//! Records an animated PNG, which a web browser plays.

use std::error::Error;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const FRAMES_A_SECOND: u16 = 25;

pub struct Animation {
    /// The file to write, unless the command line names another.
    pub name: &'static str,
    /// The width and the height.
    pub size: [usize; 2],
    pub frames: u32,
    /// Two or more, spread evenly from shade 0 to shade 255.
    pub colours: &'static [[u8; 3]],
}

impl Animation {
    /// `draw` takes a frame's number, and gives a shade for each pixel, row by row.
    pub fn record(
        &self,
        mut draw: impl FnMut(u32) -> isokern::Result<Vec<u8>>,
    ) -> Result<(), Box<dyn Error>> {
        let path = PathBuf::from(std::env::args_os().nth(1).unwrap_or(self.name.into()));
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.size[0] as u32, self.size[1] as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(Vec::from_iter((0..=255).flat_map(|shade| self.colour(shade))));
        // Differences between neighbours mean little in a palette.
        encoder.set_filter(png::Filter::NoFilter);
        encoder.set_animated(self.frames, 0)?;
        encoder.set_frame_delay(1, FRAMES_A_SECOND)?;
        let mut writer = encoder.write_header()?;

        // It hides itself when the standard error is not a terminal.
        let progress = ProgressBar::new(self.frames.into())
            .with_style(ProgressStyle::with_template("{bar:40} frame {pos} of {len}, {eta} left")?)
            .with_finish(ProgressFinish::AndClear);
        for frame in progress.wrap_iter(0..self.frames) {
            writer.write_image_data(&draw(frame)?)?;
        }
        writer.finish()?;

        std::fs::write(&path, file)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        println!("Wrote {}", path.display());
        Ok(())
    }

    fn colour(&self, shade: u8) -> [u8; 3] {
        let place = f32::from(shade) / 255.0 * (self.colours.len() - 1) as f32;
        let [from, to] = [place.floor(), place.ceil()].map(|at| self.colours[at as usize]);
        std::array::from_fn(|channel| {
            let (from, to) = (f32::from(from[channel]), f32::from(to[channel]));
            (from + (to - from) * place.fract()).round() as u8
        })
    }
}
