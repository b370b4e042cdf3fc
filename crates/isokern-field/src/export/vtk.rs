//! The active cells as VTK's XML unstructured grid, with its arrays appended as raw bytes.

use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use isokern_ir::{Shown, Type};
use isokern_lang::__private::Described;
use isokern_lang::{Element, f16};
use isokern_runtime::Result;
use rustc_hash::FxHashMap;

use crate::{TreeField, invalid};

/// VTK's line, pixel and voxel. Each orders its corners with x changing fastest.
const CELL_TYPES: [u8; 3] = [3, 8, 11];

struct DataArray {
    name: String,
    ty: String,
    components: usize,
    bytes: Vec<u8>,
}

impl DataArray {
    fn new<T: Element>(name: &str, ty: &str, components: usize, values: &[T]) -> Self {
        Self {
            name: name.into(),
            ty: ty.into(),
            components,
            bytes: bytemuck::cast_slice(values).into(),
        }
    }
}

impl<T: Element, const D: usize> TreeField<T, D> {
    /// Waits for the active cells, and saves them for ParaView, which wants the name to end in `.vtu`.
    ///
    /// Each is a line, square or cube of size 1 from its coordinates, with the last axis as x. An element
    /// whose numbers have several types gives an array for each number. Four axes are an error.
    ///
    /// ```
    /// # use isokern::prelude::*;
    /// # let queue = Device::from_env()?.queue()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("example");
    /// use isokern::field::{Layout, Tree};
    ///
    /// let heat =
    ///     Tree::new(&queue, &Layout::new().dense([3]).field::<f32>("heat"))?.field::<f32>("heat")?;
    /// heat.save_vtk(&path)?;
    /// assert!(
    ///     String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("NumberOfCells=\"3\"")
    /// );
    /// # Ok::<(), isokern::Error>(())
    /// ```
    #[track_caller]
    pub fn save_vtk(&self, path: impl AsRef<Path>) -> Result<()> {
        let Some(&cell_type) = CELL_TYPES.get(D - 1) else {
            return Err(invalid(format!("VTK has three axes, but `{}` has {D}", self.name())));
        };
        let (cells, values) = (self.level().coordinates()?.to_vec()?, self.values()?.to_vec()?);
        let (points, corners) = mesh(&cells);
        let ends = Vec::from_iter((1..=cells.len() as i64).map(|cell| cell << D));
        let topology = vec![
            DataArray::new("connectivity", "Int64", 1, &corners),
            DataArray::new("offsets", "Int64", 1, &ends),
            DataArray::new("types", "UInt8", 1, &vec![cell_type; cells.len()]),
        ];
        let numbers = Described::of::<T>().numbers();
        let sections = [
            ("Points", vec![DataArray::new("Points", "Float64", 3, &points)]),
            ("Cells", topology),
            ("CellData", cell_data(self.name(), &numbers, bytemuck::cast_slice(&values))),
        ];
        isokern_array::replace_file(path.as_ref(), |file| {
            write(BufWriter::new(file), [points.len(), cells.len()], &sections)
        })
    }
}

/// The points, which neighbours share so that filters see one body, and each cell's corners.
fn mesh<const D: usize>(cells: &[[i32; D]]) -> (Vec<[f64; 3]>, Vec<i64>) {
    let (mut points, mut numbers, mut corners) = (Vec::new(), FxHashMap::default(), Vec::new());
    for cell in cells {
        for corner in 0..1 << D {
            let along =
                |axis: usize| if axis < D { cell[D - 1 - axis] + (corner >> axis & 1) } else { 0 };
            let point = [0, 1, 2].map(along);
            corners.push(*numbers.entry(point).or_insert_with(|| {
                points.push(point.map(f64::from));
                points.len() as i64 - 1
            }));
        }
    }
    (points, corners)
}

fn cell_data(name: &str, numbers: &[Shown], bytes: &[u8]) -> Vec<DataArray> {
    if numbers.iter().all(|&number| number == numbers[0]) {
        return vec![numbers_of(name, numbers[0], numbers.len(), bytes)];
    }
    let size = |number: &Shown| number.ty().bytes() as usize;
    let column = |(index, number): (usize, &Shown)| {
        let start = numbers[..index].iter().map(size).sum();
        let elements = bytes.chunks(numbers.iter().map(size).sum());
        let bytes =
            Vec::from_iter(elements.flat_map(|it| &it[start..start + size(number)]).copied());
        numbers_of(&format!("{name}.{index}"), *number, 1, &bytes)
    };
    numbers.iter().enumerate().map(column).collect()
}

fn numbers_of(name: &str, number: Shown, components: usize, bytes: &[u8]) -> DataArray {
    let kind = match number {
        // VTK has no halves.
        Shown::Float(Type::I16) => {
            let widen = |half: &[u8]| bytemuck::pod_read_unaligned::<f16>(half).to_f32();
            return DataArray::new(
                name,
                "Float32",
                components,
                &Vec::from_iter(bytes.chunks(2).map(widen)),
            );
        }
        Shown::Float(_) => "Float",
        Shown::Signed(_) => "Int",
        _ => "UInt",
    };
    DataArray::new(name, &format!("{kind}{}", number.ty().bits()), components, bytes)
}

fn write(
    mut file: impl Write,
    [points, cells]: [usize; 2],
    sections: &[(&str, Vec<DataArray>)],
) -> io::Result<()> {
    let order = if cfg!(target_endian = "big") { "BigEndian" } else { "LittleEndian" };
    writeln!(file, r#"<?xml version="1.0"?>"#)?;
    writeln!(
        file,
        r#"<VTKFile type="UnstructuredGrid" version="1.0" byte_order="{order}" header_type="UInt64">"#
    )?;
    writeln!(
        file,
        r#"<UnstructuredGrid><Piece NumberOfPoints="{points}" NumberOfCells="{cells}">"#
    )?;
    let mut offset = 0;
    for (section, arrays) in sections {
        writeln!(file, "<{section}>")?;
        for DataArray { name, ty, components, bytes } in arrays {
            let name = escaped(name);
            write!(
                file,
                r#"<DataArray type="{ty}" Name="{name}" NumberOfComponents="{components}" "#
            )?;
            writeln!(file, r#"format="appended" offset="{offset}"/>"#)?;
            offset += size_of::<u64>() + bytes.len();
        }
        writeln!(file, "</{section}>")?;
    }
    write!(file, "</Piece></UnstructuredGrid>\n<AppendedData encoding=\"raw\">\n_")?;
    for array in sections.iter().flat_map(|section| &section.1) {
        file.write_all(&(array.bytes.len() as u64).to_ne_bytes())?;
        file.write_all(&array.bytes)?;
    }
    writeln!(file, "\n</AppendedData>\n</VTKFile>")?;
    file.flush()
}

fn escaped(name: &str) -> String {
    name.chars().fold(String::new(), |mut text, c| {
        match c {
            '&' | '<' | '>' | '"' => _ = write!(text, "&#{};", u32::from(c)),
            // XML has no way to write these two.
            '\u{fffe}' | '\u{ffff}' => text.push(char::REPLACEMENT_CHARACTER),
            _ => text.push(c),
        }
        text
    })
}
