use std::io::Write;

use isokern_lang::Complex;

use super::read::{Contents, read};
use super::write::{write, write_to};
use super::{MtxField, Scalar};
use crate::problem::Problem;

const CLEAN: &str =
    "%%MatrixMarket matrix coordinate real general\n% A note\n2 3 2\n1 3 1.5e2\n2 1 -0.25\n";

/// Row by row, or what is wrong.
fn elements<T: Scalar>(file: &[u8]) -> Result<Vec<T>, String> {
    let Contents { shape, triplets, .. } =
        read::<T>(file, true).map_err(|problem| match problem {
            Problem::Invalid(why) => why,
            Problem::Io(why) => why.to_string(),
        })?;
    let mut all = vec![T::default(); shape[0] * shape[1]];
    triplets.iter().for_each(|&(row, column, value)| {
        all[row * shape[1] + column] = all[row * shape[1] + column] + value
    });
    Ok(all)
}

fn file(kind: &str, body: &str) -> Vec<u8> {
    format!("%%MatrixMarket matrix {kind}\n{}\n", body.replace("; ", "\n")).into()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let wide = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}% é😀").encode_utf16().flat_map(to_bytes).collect()
    };
    let texts = [
        CLEAN.into(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}{CLEAN}"),
        format!("\n{}", CLEAN.replace('\n', " \n\t\n")),
        CLEAN.replace(' ', "\t "),
        CLEAN.to_uppercase(),
        CLEAN.replace("real", "double"),
        CLEAN.to_lowercase().trim_end().into(),
        CLEAN.replace("1.5e2", "+.15D+03").replace("-0.25", "-2.5-001"),
        CLEAN.replace("A note", &"long ".repeat(9000)),
        CLEAN.replace("2 1 -", "% Between\n2 1 -"),
    ];
    let others = [
        wide(u16::to_le_bytes),
        wide(u16::to_be_bytes),
        [gzipped(&CLEAN.as_bytes()[..1]), gzipped(&CLEAN.as_bytes()[1..])].concat(),
    ];
    for file in
        texts.into_iter().flat_map(|text| [gzipped(text.as_bytes()), text.into()]).chain(others)
    {
        assert_eq!(
            elements::<f64>(&file),
            Ok(vec![0.0, 0.0, 150.0, -0.25, 0.0, 0.0]),
            "{}",
            file.escape_ascii()
        );
    }
}

#[test]
fn each_kind_reads_and_is_written_the_same() {
    let z = Complex::<f32>::new;
    for (kind, body, expected) in [
        ("array real general", "2 2; 1.0; 2.0; 3.0; 0.1", [1.0, 3.0, 2.0, 0.1].map(Complex::from)),
        ("array integer symmetric", "2 2; 1; -2; 3", [1.0, -2.0, -2.0, 3.0].map(Complex::from)),
        ("array real skew-symmetric", "2 2; 1e-30", [0.0, -1e-30, 1e-30, 0.0].map(Complex::from)),
        (
            "array complex hermitian",
            "2 2; 1.0 0.0; 2.0 3.0; 4.0 0.0",
            [z(1.0, 0.0), z(2.0, -3.0), z(2.0, 3.0), z(4.0, 0.0)],
        ),
        (
            "coordinate pattern symmetric",
            "2 2 2; 2 1; 2 2",
            [0.0, 1.0, 1.0, 1.0].map(Complex::from),
        ),
        (
            "coordinate integer skew-symmetric",
            "2 2 1; 2 1 7",
            [0.0, -7.0, 7.0, 0.0].map(Complex::from),
        ),
        (
            "coordinate complex symmetric",
            "2 2 1; 2 1 1.0 -inf",
            [Complex::ZERO, z(1.0, -f32::INFINITY), z(1.0, -f32::INFINITY), Complex::ZERO],
        ),
        ("coordinate real general", "1 4 1; 1 2 0.0", [Complex::ZERO; 4]),
    ] {
        let text = file(kind, body);
        assert_eq!(elements(&text), Ok(expected.to_vec()), "{kind}");
        let (mut contents, mut written) =
            (read::<Complex<f32>>(&text[..], false).unwrap(), Vec::new());
        contents.triplets.sort_by_key(|it| (it.1, it.0));
        let field = MtxField::NAMED.iter().find(|it| kind.contains(it.0)).unwrap().1;
        write_to(&mut written, &contents, field).unwrap();
        assert_eq!(String::from_utf8(written), String::from_utf8(text));
    }
    assert_eq!(elements(&file("array unsigned-integer general", "1 1; 7")), Ok(vec![7f32]));
    // Rounding by way of an `f64` would give 1.
    assert_eq!(
        elements(&file("array real general", "1 1; 1.00000005960464477539063")),
        Ok(vec![1f32.next_up()])
    );
}

#[test]
fn a_mistake_names_its_line() {
    let (general, symmetric) = ("coordinate real general", "coordinate real symmetric");
    for (kind, body, phrase) in [
        ("coordinate real", "", "line 1: it is not a banner"),
        ("coordinate quaternion general", "", "line 1: \"quaternion\" is none of: real,"),
        ("array pattern general", "", "line 1: an array cannot"),
        ("array complex general", "", "line 1: the matrix is complex"),
        (general, "%", "line 2: the file ends before its sizes"),
        (general, "2 2", "line 2: the size takes 3 numbers here, not 2"),
        (general, "2 -2 0", "line 2: \"-2\" is not a whole number"),
        (general, "2 2 1; 0 1 1", "line 3: the row 0 is not from 1 to 2"),
        (general, "2 2 1; ; 1 3 1", "line 4: the column 3 is not"),
        (general, "2 2 1; 1 1 1 0", "line 3: an entry takes 3 numbers here, not 4"),
        (general, "2 2 1; 1 1 1,5\x1b", "line 3: \"1,5\\x1b\" is not a number"),
        (general, "2 2 1; 1 1 1e39", "line 3: \"1e39\" is too large for an `f32`"),
        (general, "2 2 1; 1 1 1; 2 2 1", "line 4: there are more entries than the 1"),
        (general, "2 2 18446744073709551615; 1 1 1", "line 3: the file ends after 1 of its"),
        (general, "4000000000 1 1; 1 1 1", "line 2: it declares 4000000000 elements"),
        ("array real general", "4000000000 4000000000; 1", "line 3: the file ends after 1 of"),
        (symmetric, "2 3 0", "line 2: the shape [2, 3] is not square"),
        (symmetric, "2 2 2; 1 2 1; 2 1 1", "entry 2, at (2, 1), is given on both sides"),
        ("coordinate real skew-symmetric", "2 2 1; 1 1 1", "line 3: the symmetry does not allow"),
    ] {
        let error = elements::<f32>(&file(kind, body)).expect_err(phrase);
        assert!(error.starts_with(phrase), "{error}");
    }
    let cut = gzipped(CLEAN.as_bytes());
    assert!(elements::<f32>(&cut[..cut.len() - 3]).is_err());
    // An endless line is refused, and not read to its end.
    assert!(read::<f32>(std::io::repeat(0), false).is_err());
    assert!(
        read::<f32>(std::io::Read::chain(CLEAN.as_bytes(), std::io::repeat(b'1')), false).is_err()
    );
}

#[test]
fn a_refused_save_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, contents) =
        (folder.path().join("a.mtx.gz"), read::<f64>(CLEAN.as_bytes(), false).unwrap());
    write(&path, &contents, MtxField::Real).unwrap();
    assert!(write(&path, &contents, MtxField::Integer).is_err());
    let saved = std::fs::read(&path).unwrap();
    assert!(
        saved.starts_with(&[0x1f, 0x8b]) && elements::<f64>(&saved) == elements(CLEAN.as_bytes())
    );
}

/// `ISOKERN_TEST_SOAK` multiplies the rounds.
#[test]
fn no_mutation_panics_or_leaves_the_shape() {
    let seeds = [
        CLEAN.into(),
        file("array complex hermitian", "2 2; 1 0; 2 3; 4 0"),
        file("coordinate pattern skew-symmetric", "3 3 2; 2 1; 3 1"),
        file("array real skew-symmetric", "3 3; 1; 2; 3"),
    ];
    let pieces = [
        "0",
        "1",
        "9",
        "-",
        " ",
        "\n",
        "\r",
        "%",
        "e",
        "D",
        "é",
        "nan",
        "18446744073709551615",
        "4294967296",
    ];
    let rounds = std::env::var("ISOKERN_TEST_SOAK").map_or(1, |it| it.parse().unwrap()) * 20_000;
    let (mut state, mut accepted) = (1u64, 0);
    let mut below = |end: usize| {
        state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (state >> 33) as usize % end
    };
    for round in 0..rounds {
        let mut bytes: Vec<u8> = seeds[round % seeds.len()].clone();
        for _ in 0..=below(3) {
            let at = bytes.len() - below(if round % 5 == 0 { bytes.len() } else { 22 });
            let piece = if below(8) == 0 {
                vec![below(256) as u8]
            } else {
                pieces[below(pieces.len())].into()
            };
            bytes.splice(at..bytes.len().min(at + below(3)), piece);
        }
        if round % 50 == 0 {
            bytes = gzipped(&bytes);
            let at = below(bytes.len());
            bytes[at] ^= below(2) as u8;
        }
        if let Ok(Contents { shape, triplets, .. }) =
            read::<Complex<f32>>(&bytes[..], round % 2 == 0)
        {
            assert!(shape[0] < 1 << 25 || shape[1] == 0 && round % 2 == 0, "{shape:?}");
            assert!(
                triplets.iter().all(|it| it.0 < shape[0] && it.1 < shape[1]),
                "{}",
                bytes.escape_ascii()
            );
            accepted += 1;
        }
    }
    assert!(accepted > rounds / 50, "only {accepted} were accepted");
}
