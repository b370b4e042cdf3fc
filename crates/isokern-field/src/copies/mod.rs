//! Moving values between fields and arrays.

mod active;
mod dense;
mod listed;
