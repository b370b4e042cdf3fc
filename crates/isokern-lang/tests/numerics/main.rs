//! The numbers and maths on the host, against independent references.

mod accuracy;
mod complex;
mod format;
mod half;
mod inputs;
mod mpfr;
