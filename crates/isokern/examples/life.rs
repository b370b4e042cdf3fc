//! Conway's Game of Life on a board of 2³⁸ cells, which stores only the blocks that have life in them.
//!
//!     cargo run --release --example life [FILE.png]

mod animation;

use animation::Animation;
use isokern::Result;
use isokern::field::{Field, FieldMut, Layout, LevelMut, Tree, TreeField, TreeLevel};
use isokern::prelude::*;

const BLOCK: i32 = 16;
const BLOCKS_ACROSS: i32 = 1 << 15;
const PIXELS_A_CELL: usize = 2;
/// Charles Corderman's acorn, as `[y, x]`. It takes 5,206 generations to settle at 633 cells.
const ACORN: [[i32; 2]; 7] = [[-1, -2], [0, 0], [1, -3], [1, -2], [1, 1], [1, 2], [1, 3]];

/// Only active cells evolve, so each cell that might be born must be made one first.
#[kernel]
fn make_room(cells: LevelMut<2>, alive: Field<u8, 2>) {
    let [y, x] = alive.cell();
    if alive[[y, x]] != 0 {
        // The other neighbours share a block with one of these.
        for corner in [[y - 1, x - 1], [y - 1, x + 1], [y + 1, x - 1], [y + 1, x + 1]] {
            cells.activate(corner);
        }
    }
}

#[kernel]
fn evolve(mut next: FieldMut<u8, 2>, alive: Field<u8, 2>) {
    let [y, x] = alive.cell();
    let row = |y: i32| alive[[y, x - 1]] + alive[[y, x]] + alive[[y, x + 1]];
    let neighbours = row(y - 1) + row(y) + row(y + 1) - alive[[y, x]];
    next[[y, x]] = u8::from(neighbours == 3 || neighbours == 2 && alive[[y, x]] != 0);
}

/// One item for each active block.
#[kernel]
fn free_empty_blocks(mut blocks: LevelMut<2>, alive: Field<u8, 2>) {
    let block = blocks.cell();
    let [top, left] = blocks.rescale(block, alive.level());
    for y in top..top + BLOCK {
        for x in left..left + BLOCK {
            if alive[[y, x]] != 0 {
                return;
            }
        }
    }
    blocks.deactivate(block);
}

/// The middle of the board, with its active blocks faint.
#[kernel]
fn paint(mut pixels: ViewMut<u8, 2>, alive: Field<u8, 2>) {
    let (id, size) = (global_id(), global_size());
    let along =
        |at: usize, size: usize| (at / PIXELS_A_CELL) as i32 - (size / PIXELS_A_CELL / 2) as i32;
    let cell = [along(id.y, size.y), along(id.x, size.x)];
    pixels[[id.y, id.x]] = 127 * (u8::from(alive.is_active(cell)) + alive[cell]);
}

struct Board {
    tree: Tree<2>,
    blocks: TreeLevel<2>,
    alive: TreeField<u8, 2>,
    next: TreeField<u8, 2>,
}

impl Board {
    fn new(queue: &Queue, pattern: &[[i32; 2]]) -> Result<Self> {
        let layout = Layout::new().origin([-BLOCKS_ACROSS * BLOCK / 2; 2]);
        // The pool starts small, and doubles as the pattern grows.
        let layout = layout.hash([BLOCKS_ACROSS as usize; 2]).named("blocks").capacity(32);
        let layout = layout.dense([BLOCK as usize; 2]).field::<u8>("even").field::<u8>("odd");
        let tree = Tree::new(queue, &layout)?;
        let mut alive = tree.field("even")?;
        alive.scatter(&queue.upload(pattern)?, &queue.upload(&vec![1; pattern.len()])?)?;
        Ok(Self { blocks: tree.level("blocks")?, alive, next: tree.field("odd")?, tree })
    }

    fn run(&mut self, generations: u32) -> Result<()> {
        let Self { tree, blocks, alive, next } = self;
        for _ in 0..generations {
            make_room::launch(tree.queue(), Grid::active(), &mut alive.level(), alive)?;
            evolve::launch(tree.queue(), Grid::active(), next, alive)?;
            std::mem::swap(alive, next);
            free_empty_blocks::launch(tree.queue(), Grid::active(), blocks, alive)?;
        }
        Ok(())
    }

    fn draw(&self, size @ [width, height]: [usize; 2]) -> Result<Vec<u8>> {
        let queue = self.tree.queue();
        let mut pixels = queue.zeros(width * height)?;
        paint::launch(queue, Grid::items(size), pixels.view_mut([height, width])?, &self.alive)?;
        queue.download(&pixels)
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let (mut board, size) = (Board::new(&Device::from_env()?.queue()?, &ACORN)?, [640, 512]);
    let colours = &[[8, 14, 12], [24, 50, 40], [200, 255, 150]];
    Animation { name: "life.png", size, frames: 220, colours }.record(|_| {
        board.run(24)?;
        board.draw(size)
    })?;
    let population = board.alive.values()?.cast::<u32>().sum()?;
    let (blocks, kibibytes) = (board.blocks.count()?, board.tree.bytes() / 1024);
    println!(
        "{population} cells are alive in {blocks} blocks, and the board takes {kibibytes} KiB"
    );
    Ok(())
}

#[test]
fn the_board_evolves_as_a_set_does_and_keeps_no_empty_block() -> Result<()> {
    use std::collections::BTreeSet;

    let around = |&[y, x]: &[i32; 2]| (0..9).map(move |at| [y + at / 3 - 1, x + at % 3 - 1]);
    let checker = Device::check(0);
    for (device, generations) in [(&Device::from_env()?, 400), (&checker, 16)] {
        let mut expected = BTreeSet::from(ACORN);
        for _ in 0..generations {
            let lives = |cell: &[i32; 2]| {
                let count = around(cell).filter(|near| expected.contains(near)).count();
                count == 3 || count == 4 && expected.contains(cell)
            };
            expected = expected.iter().flat_map(around).filter(lives).collect();
        }

        let mut board = Board::new(&device.queue()?, &ACORN)?;
        board.run(generations)?;
        let cells = board.alive.level().coordinates()?.to_vec()?.into_iter();
        let alive = cells.zip(board.alive.values()?.to_vec()?).filter(|it| it.1 != 0);
        assert_eq!(BTreeSet::from_iter(alive.map(|it| it.0)), expected);
        let blocks = expected.iter().map(|cell| cell.map(|along| along.div_euclid(BLOCK)));
        let active = board.blocks.coordinates()?.to_vec()?;
        assert_eq!(BTreeSet::from_iter(active), BTreeSet::from_iter(blocks));
        assert!(board.tree.bytes() < 1 << 20);

        let in_view = expected.iter().filter(|cell| cell.iter().all(|it| (-8..8).contains(it)));
        let lit = board.draw([16 * PIXELS_A_CELL; 2])?.into_iter().filter(|&shade| shade > 127);
        assert_eq!(lit.count(), in_view.count() * PIXELS_A_CELL.pow(2));
    }
    assert_eq!(checker.report()?.findings, []);
    Ok(())
}
