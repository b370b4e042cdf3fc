//! Files for looking at a field.

mod picture;
mod vtk;
