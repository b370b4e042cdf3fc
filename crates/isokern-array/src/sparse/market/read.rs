//! Reads a Matrix Market file. Nothing is allocated for an entry until it has been read.

use std::fmt::Display;
use std::io::Read;

use isokern_lang::{Float, Number};
use rustc_hash::FxHashSet;

use super::lines::{LONGEST, Lines};
use super::{MtxField, Symmetry};
use crate::problem::{Problem, quoted};
use crate::sparse::Scalar;
use crate::sparse::csr::Triplet;

/// The rows or the elements that a file may declare, and how many more for each of its entries.
const FREELY_DECLARED: u128 = 1 << 24;
const DECLARED_BY_AN_ENTRY: u128 = 64;

pub(super) struct Contents<T> {
    pub shape: [usize; 2],
    /// With those that the symmetry implies. An array has each of its elements.
    pub triplets: Vec<Triplet<T>>,
    pub is_array: bool,
}

struct Reader<'a>(Lines<'a>);

impl Reader<'_> {
    fn fail<T>(&self, why: impl Display) -> Result<T, Problem> {
        Err(Problem::Invalid(format!("line {}: {why}", self.0.number.max(1))))
    }

    /// Goes to the next line that is neither blank nor a comment, if there is one.
    fn advance(&mut self) -> Result<bool, Problem> {
        while self.0.advance()? {
            if self.0.text.len() > LONGEST && !self.0.is_comment() {
                return self.fail(format_args!("it is longer than {LONGEST} bytes"));
            }
            if !self.0.is_comment() && self.words().next().is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn words(&self) -> impl Iterator<Item = &[u8]> {
        self.0.text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
    }

    /// The line's words, which are `count`, and then empty ones.
    fn exactly(&self, count: usize, what: &str) -> Result<[&[u8]; 4], Problem> {
        let mut rest = self.words();
        let words = std::array::from_fn(|_| rest.next().unwrap_or_default());
        match words.iter().filter(|word| !word.is_empty()).count() + rest.count() {
            found if found == count => Ok(words),
            found => self.fail(format_args!("{what} takes {count} numbers here, not {found}")),
        }
    }

    fn whole_number(&self, word: &[u8]) -> Result<usize, Problem> {
        let number = str::from_utf8(word).ok().and_then(|text| text.parse().ok());
        number.map_or_else(
            || self.fail(format_args!("{} is not a whole number below 2^64", quoted(word))),
            Ok,
        )
    }

    fn index(&self, word: &[u8], what: &str, count: usize) -> Result<usize, Problem> {
        match self.whole_number(word)? {
            index if (1..=count).contains(&index) => Ok(index - 1),
            index => self.fail(format_args!("the {what} {index} is not from 1 to {count}")),
        }
    }

    fn real<T: Scalar>(&self, word: &[u8]) -> Result<T::Real, Problem> {
        let text = str::from_utf8(word).unwrap_or_default();
        match T::__parse(text).or_else(|| T::__parse(&without_fortran(text))) {
            Some(value) if value.is_infinite() && word.iter().any(u8::is_ascii_digit) => {
                self.fail(format_args!(
                    "{} is too large for an `{}`",
                    quoted(word),
                    std::any::type_name::<T::Real>()
                ))
            }
            Some(value) => Ok(value),
            None => self.fail(format_args!("{} is not a number", quoted(word))),
        }
    }

    fn value<T: Scalar>(&self, field: MtxField, words: &[&[u8]]) -> Result<T, Problem> {
        Ok(T::__from_parts(match field {
            MtxField::Pattern => [T::Real::ONE, T::Real::ZERO],
            MtxField::Complex => [self.real::<T>(words[0])?, self.real::<T>(words[1])?],
            _ => [self.real::<T>(words[0])?, T::Real::ZERO],
        }))
    }

    /// Whether it is an array, its field and its symmetry.
    fn banner(&mut self) -> Result<(bool, MtxField, Symmetry), Problem> {
        while self.0.advance()? && self.words().next().is_none() && self.0.text.len() <= LONGEST {}
        let line = String::from_utf8_lossy(&self.0.text).to_ascii_lowercase();
        let words = Vec::from_iter(line.split_ascii_whitespace());
        let ["%%matrixmarket" | "%matrixmarket", object, format, field, symmetry] = words[..]
        else {
            return self.fail(
                "it is not a banner such as `%%MatrixMarket matrix coordinate real general`; unpack an archive first",
            );
        };
        self.choice(object, &[("matrix", ())])?;
        let is_array = self.choice(format, &[("coordinate", false), ("array", true)])?;
        let field = self.choice(
            match field {
                "double" => "real",
                "unsigned-integer" => "integer",
                other => other,
            },
            &MtxField::NAMED,
        )?;
        match self.choice(symmetry, &Symmetry::NAMED)? {
            _ if is_array && field == MtxField::Pattern => {
                self.fail("an array cannot be a pattern")
            }
            symmetry => Ok((is_array, field, symmetry)),
        }
    }

    fn choice<T: Copy>(&self, word: &str, known: &[(&str, T)]) -> Result<T, Problem> {
        let names = || Vec::from_iter(known.iter().map(|it| it.0)).join(", ");
        match known.iter().find(|it| it.0 == word) {
            Some(&(_, found)) => Ok(found),
            None => self.fail(format_args!("{} is none of: {}", quoted(word.as_bytes()), names())),
        }
    }
}

/// Fortran writes `1.5D+03`, and `1.5-100` where the exponent has three digits.
fn without_fortran(text: &str) -> String {
    let mut text = text.replace(['d', 'D'], "e");
    let is_after_a_digit =
        |&at: &usize| text[..at].ends_with(|it: char| it.is_ascii_digit() || it == '.');
    if let Some(at) =
        text.rfind(['+', '-']).filter(is_after_a_digit).filter(|at| text.len() - at == 4)
    {
        text.insert(at, 'e');
    }
    text
}

/// `is_dense` says that the caller will allocate each element, and not only each row.
pub(super) fn read<T: Scalar>(source: impl Read, is_dense: bool) -> Result<Contents<T>, Problem> {
    let mut reader = Reader(Lines::new(source)?);
    let (is_array, field, symmetry) = reader.banner()?;
    if field == MtxField::Complex && !T::__IS_COMPLEX {
        return reader.fail("the matrix is complex; load it with `Complex` elements");
    }
    if !reader.advance()? {
        return reader.fail("the file ends before its sizes");
    }
    let sizes = reader.exactly(if is_array { 2 } else { 3 }, "the size")?;
    let shape @ [rows, columns] = [reader.whole_number(sizes[0])?, reader.whole_number(sizes[1])?];
    if symmetry != Symmetry::General && rows != columns {
        return reader
            .fail(format_args!("the shape {shape:?} is not square, so it has no symmetry"));
    }
    let elements = rows as u128 * columns as u128;
    let declared = match symmetry {
        _ if !is_array => reader.whole_number(sizes[2])? as u128,
        Symmetry::General => elements,
        Symmetry::Skew => (elements - rows as u128) / 2,
        _ => (elements - rows as u128) / 2 + rows as u128,
    };
    let (needed, what) = if is_dense { (elements, "elements") } else { (rows as u128, "rows") };
    let most = FREELY_DECLARED.saturating_add(DECLARED_BY_AN_ENTRY.saturating_mul(declared));
    if needed > most {
        return reader.fail(format_args!(
            "it declares {needed} {what}, and {declared} entries allow {most} at most"
        ));
    }

    let (mut triplets, mut next) = (Vec::new(), (symmetry.first_row(0), 0));
    let numbers = field.numbers() + if is_array { 0 } else { 2 };
    while reader.advance()? {
        if triplets.len() as u128 == declared {
            return reader.fail(format_args!(
                "there are more entries than the {declared} that were declared"
            ));
        }
        let words = reader.exactly(numbers, "an entry")?;
        let (row, column) = match is_array {
            true => next,
            false => {
                (reader.index(words[0], "row", rows)?, reader.index(words[1], "column", columns)?)
            }
        };
        next = if row + 1 < rows {
            (row + 1, column)
        } else {
            (symmetry.first_row(column + 1), column + 1)
        };
        let value = reader.value::<T>(field, &words[numbers - field.numbers()..])?;
        let is_own_mirror = symmetry.mirror(value) == value || value.__magnitude().is_nan();
        if row == column && !is_own_mirror {
            return reader.fail("the symmetry does not allow this value on the diagonal");
        }
        triplets.try_reserve(1).map_err(no_room)?;
        triplets.push((row, column, value));
    }
    if (triplets.len() as u128) < declared {
        return reader.fail(format_args!(
            "the file ends after {} of its {declared} entries",
            triplets.len()
        ));
    }
    if symmetry != Symmetry::General {
        add_mirrors(&mut triplets, symmetry)?;
    }
    Ok(Contents { shape, triplets, is_array })
}

fn no_room(_: std::collections::TryReserveError) -> std::io::Error {
    std::io::ErrorKind::OutOfMemory.into()
}

/// The entries may be on either side of the diagonal, but not on both at one place.
fn add_mirrors<T: Scalar>(
    triplets: &mut Vec<Triplet<T>>,
    symmetry: Symmetry,
) -> Result<(), Problem> {
    let mirrored = triplets.iter().filter(|it| it.0 < it.1).map(|it| (it.1, it.0));
    let mut above = FxHashSet::default();
    above.try_reserve(mirrored.clone().count()).map_err(no_room)?;
    above.extend(mirrored);
    if let Some(at) = triplets.iter().position(|it| above.contains(&(it.0, it.1))) {
        let (row, column) = (triplets[at].0 + 1, triplets[at].1 + 1);
        let why = "is given on both sides of the diagonal, though the symmetry implies one";
        return Err(Problem::Invalid(format!("entry {}, at ({row}, {column}), {why}", at + 1)));
    }
    let mirrors = triplets.iter().filter(|it| it.0 != it.1).count();
    triplets.try_reserve_exact(mirrors).map_err(no_room)?;
    for at in 0..triplets.len() {
        let (row, column, value) = triplets[at];
        triplets.extend((row != column).then(|| (column, row, symmetry.mirror(value))));
    }
    Ok(())
}
