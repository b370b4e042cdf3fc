//! Which rows of a tree each part can compute from what it holds. A wrong answer costs only time.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::tree::{Along, Kind, Tree};

/// For each part, a range of the first axis. It is `None` if no rows are better than others.
pub(crate) type Rows = Option<Rc<[Range<usize>]>>;

#[derive(Default)]
pub(crate) struct Interiors(FxHashMap<usize, Rows>);

impl Interiors {
    pub fn of(&mut self, tree: &Tree) -> Rows {
        if let Some(known) = self.0.get(&tree.address()) {
            return known.clone();
        }
        let rows = if tree.shape.is_empty() || tree.len() == 0 { None } else { self.find(tree) };
        self.0.insert(tree.address(), rows.clone());
        rows
    }

    fn find(&mut self, tree: &Tree) -> Rows {
        let row = tree.len() / tree.shape[0];
        let whole_rows =
            |positions: Range<usize>| positions.start.div_ceil(row)..positions.end / row;
        match &tree.kind {
            Kind::Spread(_, column) => {
                Some(column.bounds.as_ref()?.ranges().map(whole_rows).collect())
            }
            Kind::Spanning(operation) => operation.interiors(self),
            Kind::Reshape(source) => {
                let (rows, inner) = (self.of(source)?, source.len() / source.shape[0]);
                Some(rows.iter().map(|it| whole_rows(it.start * inner..it.end * inner)).collect())
            }
            Kind::Reindex(source, walks) => {
                let &Along::Line { start, step: step @ 1.., axis: 0 } = walks.first()? else {
                    return None;
                };
                let own = |index: usize| index.saturating_sub(start).div_ceil(step as usize);
                Some(self.of(source)?.iter().map(|it| own(it.start)..own(it.end)).collect())
            }
            kind => kind.children().into_iter().filter_map(|child| self.of(child)).reduce(
                |all, next| {
                    all.iter()
                        .zip(&*next)
                        .map(|(a, b)| a.start.max(b.start)..a.end.min(b.end))
                        .collect()
                },
            ),
        }
    }
}
