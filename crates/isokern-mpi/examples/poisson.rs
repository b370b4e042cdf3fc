//! The potential of two charges in an earthed cube, by conjugate gradients on any number of ranks.
//!
//!     cargo build --release -p isokern-mpi --example poisson
//!     mpirun -n 4 target/release/examples/poisson
//!
//! The last line is the same however many they are.

mod cube;

use isokern::prelude::*;
use isokern::sparse::Solver;
use isokern_mpi::mpi::traits::Communicator;
use isokern_mpi::mpi::{self, Threading};

const SIDE: usize = 64;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (universe, _) =
        mpi::initialize_with_threading(Threading::Funneled).ok_or("MPI was running already")?;
    let (world, unknowns) = (universe.world(), SIDE.pow(3));
    let (context, rank) = (isokern_mpi::context(&world)?, world.rank() as usize);
    if rank == 0 {
        println!(
            "{unknowns} unknowns on {} ranks; the first has {}",
            world.size(),
            context.device()
        );
    }

    let a = cube::laplacian(&context, SIDE, context.partition(unknowns)?[rank].clone())?;
    let mut potential = Array::zeros(&context, unknowns)?;
    let solution =
        Solver::new().tolerance(1e-10).cg(&a, cube::charges(&context, SIDE)?, &mut potential)?;
    if !solution.converged() {
        return Err(format!("the solver {solution}").into());
    }

    // Any bit of any element changes it, and so does its place.
    let odd = potential.positions().cast::<u64>() * 2 + 1;
    let checksum = (potential.reinterpret::<u64>() * odd).sum()?;
    if rank == 0 {
        println!(
            "iterations {}, residual {:e}, checksum {checksum:016x}",
            solution.iterations, solution.residual
        );
    }
    Ok(())
}
