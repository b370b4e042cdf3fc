//! Slices as PNG.

use std::path::Path;

use isokern_lang::Element;
use isokern_runtime::Result;

use crate::{TreeField, invalid};

impl<T: Element, const D: usize> TreeField<T, D> {
    /// Waits for a slice of the field, and saves it as a PNG with a pixel for each cell.
    ///
    /// The slice is a box, as for [`read_region`](Self::read_region), that is longer than 1 on two axes
    /// at most. The earlier runs down the picture. `colour` gives a value's red, green and blue.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("example");
    /// use isokern::field::{Layout, Tree};
    ///
    /// let heat =
    ///     Tree::new(&queue, &Layout::new().dense([4, 4]).field::<u8>("heat"))?.field::<u8>("heat")?;
    /// heat.save_png(&path, [0, 0], [4, 4], |heat| [heat, 0, 255 - heat])?;
    /// assert!(std::fs::read(&path).unwrap().starts_with(b"\x89PNG"));
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn save_png(
        &self,
        path: impl AsRef<Path>,
        corner: [i32; D],
        shape: [usize; D],
        colour: impl FnMut(T) -> [u8; 3],
    ) -> Result<()> {
        let long = Vec::from_iter(shape.into_iter().filter(|&size| size != 1));
        let [height, width] = match long[..] {
            _ if long.len() > 2 || long.contains(&0) => {
                return Err(invalid(format!(
                    "a picture needs a shape with no 0, and 1 on all but two axes, not {shape:?}"
                )));
            }
            [height, width] => [height, width],
            _ => [long.iter().product::<usize>() / shape[D - 1], shape[D - 1]],
        };
        let pixels =
            Vec::from_iter(self.read_region(corner, shape)?.to_vec()?.into_iter().map(colour));
        isokern_array::replace_file(path.as_ref(), |file| {
            let mut encoder = png::Encoder::new(file, width as u32, height as u32);
            encoder.set_color(png::ColorType::Rgb);
            let mut writer = encoder.write_header()?;
            writer.write_image_data(pixels.as_flattened())?;
            Ok(writer.finish()?)
        })
    }
}
