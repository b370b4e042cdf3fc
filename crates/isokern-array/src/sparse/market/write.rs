//! Writes a Matrix Market file, with any symmetry that the matrix has exactly.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use isokern_lang::{Float, Number};

use super::read::Contents;
use super::{MtxField, Symmetry};
use crate::problem::Problem;
use crate::replace;
use crate::sparse::Scalar;
use crate::sparse::csr::Triplet;

/// The triplets are in the order of the columns and then of the rows, with no place twice.
fn symmetry_of<T: Scalar>(
    Contents { shape, triplets, is_array }: &Contents<T>,
    field: MtxField,
) -> Symmetry {
    let holds = |&symmetry: &Symmetry| {
        let has_mirror = |&(row, column, value): &Triplet<T>| {
            let found = triplets.binary_search_by_key(&(row, column), |it| (it.1, it.0));
            // A file has no room for the zeros on a skew diagonal, and they would be missed.
            let is_kept = *is_array || row >= symmetry.first_row(column) || row < column;
            is_kept
                && found.is_ok_and(|at| {
                    field == MtxField::Pattern || triplets[at].2 == symmetry.mirror(value)
                })
        };
        shape[0] == shape[1] && triplets.iter().all(has_mirror)
    };
    let all = [Symmetry::Symmetric, Symmetry::Skew, Symmetry::Hermitian];
    all.into_iter().find(holds).unwrap_or(Symmetry::General)
}

/// The shortest text that reads back as the same number.
fn number(value: impl Float, field: MtxField) -> String {
    match field {
        MtxField::Integer => value.cast::<i64>().to_string(),
        _ => format!("{value:?}"),
    }
}

pub(super) fn write_to<T: Scalar>(
    out: impl Write,
    contents: &Contents<T>,
    field: MtxField,
) -> io::Result<()> {
    let (mut out, symmetry) = (BufWriter::new(out), symmetry_of(contents, field));
    let kept = || contents.triplets.iter().filter(|it| it.0 >= symmetry.first_row(it.1));
    let (format, [rows, columns]) =
        (if contents.is_array { "array" } else { "coordinate" }, contents.shape);
    let (field_name, symmetry_name) =
        (name_in(&MtxField::NAMED, field), name_in(&Symmetry::NAMED, symmetry));
    writeln!(out, "%%MatrixMarket matrix {format} {field_name} {symmetry_name}")?;
    match contents.is_array {
        true => writeln!(out, "{rows} {columns}"),
        false => writeln!(out, "{rows} {columns} {}", kept().count()),
    }?;
    for &(row, column, value) in kept() {
        let place = [row + 1, column + 1]
            .into_iter()
            .filter(|_| !contents.is_array)
            .map(|it| it.to_string());
        let parts =
            value.__parts().into_iter().take(field.numbers()).map(|part| number(part, field));
        writeln!(out, "{}", Vec::from_iter(place.chain(parts)).join(" "))?;
    }
    out.flush()
}

fn name_in<T: PartialEq>(named: &[(&'static str, T)], wanted: T) -> &'static str {
    named.iter().find(|it| it.1 == wanted).expect("each has a name").0
}

pub(super) fn write<T: Scalar>(
    path: &Path,
    contents: &Contents<T>,
    field: MtxField,
) -> Result<(), Problem> {
    if contents.is_array && field == MtxField::Pattern {
        return Err(Problem::Invalid("an array cannot be a pattern".into()));
    }
    let fits = |value: T| match (field, value.__parts()) {
        (MtxField::Complex | MtxField::Pattern, _) => true,
        (_, [_, im]) if im != T::Real::ZERO => false,
        (MtxField::Integer, [re, _]) => re == re.trunc() && re.abs().cast::<f64>() < 2f64.powi(63),
        _ => true,
    };
    if let Some((row, column, _)) = contents.triplets.iter().find(|it| !fits(it.2)) {
        let name = name_in(&MtxField::NAMED, field);
        return Err(Problem::Invalid(format!(
            "the value at ({row}, {column}) does not fit the field `{name}`"
        )));
    }
    Ok(replace::write(path, |file| {
        match path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz")) {
            true => {
                let mut encoder = GzEncoder::new(file, Compression::default());
                write_to(&mut encoder, contents, field)?;
                encoder.finish().map(drop)
            }
            false => write_to(file, contents, field),
        }
    })?)
}
