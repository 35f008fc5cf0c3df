//! Connected components of a label map.

use petgraph::unionfind::UnionFind;

use super::Grid;

/// A stretch of one row: columns `start..end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Run {
    pub y: usize,
    pub start: usize,
    pub end: usize,
}

/// Pixels of one label that hang together, diagonal neighbours included.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Component<T> {
    pub label: T,
    /// In reading order.
    pub runs: Vec<Run>,
}

impl<T> Component<T> {
    pub(crate) fn area(&self) -> usize {
        self.runs.iter().map(|run| run.end - run.start).sum()
    }

    pub(crate) fn pixels(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.runs.iter().flat_map(|run| (run.start..run.end).map(|x| (x, run.y)))
    }
}

/// Most runs are long, so whole blocks are compared first, which vectorises.
fn count_leading<T: Copy + PartialEq>(values: &[T], wanted: T) -> usize {
    let is_even = |block: &&[T; 32]| block.iter().fold(true, |all, &it| all & (it == wanted));
    let skipped = 32 * values.as_chunks().0.iter().take_while(is_even).count();
    skipped + values[skipped..].iter().take_while(|&&it| it == wanted).count()
}

impl<T: Copy + PartialEq> Grid<T> {
    /// The components of every accepted label, in the reading order of their first pixels.
    pub(crate) fn components(&self, accept: impl Fn(T) -> bool) -> Vec<Component<T>> {
        let mut runs: Vec<(Run, T)> = Vec::new();
        let mut sets = UnionFind::<usize>::new_empty();
        let mut above = 0..0;
        for y in 0..self.size().height {
            let (row_start, mut end) = (runs.len(), 0);
            while let Some(&label) = self.row(y).get(end) {
                let start = end;
                end += count_leading(&self.row(y)[start..], label);
                if !accept(label) {
                    continue;
                }
                let this = sets.new_set();
                while !above.is_empty() && runs[above.start].0.end < start {
                    above.start += 1;
                }
                for other in above.clone().take_while(|&other| runs[other].0.start <= end) {
                    if runs[other].1 == label {
                        sets.union(this, other);
                    }
                }
                runs.push((Run { y, start, end }, label));
            }
            above = row_start..runs.len();
        }

        let mut components: Vec<Component<T>> = Vec::new();
        let mut component_of_root = vec![None; runs.len()];
        for (index, (run, label)) in runs.into_iter().enumerate() {
            let component = *component_of_root[sets.find_mut(index)].get_or_insert_with(|| {
                components.push(Component { label, runs: Vec::new() });
                components.len() - 1
            });
            components[component].runs.push(run);
        }
        components
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    #[test]
    fn diagonals_join_but_other_labels_do_not() {
        let rows = ["a.a.b", "a.ab.", ".a..a", "....."];
        let grid = Grid::new(Size::new(5, 4), rows.concat().into_bytes());
        let found: Vec<_> = grid
            .components(|label| label != b'.')
            .iter()
            .map(|component| (component.label, component.area()))
            .collect();
        assert_eq!(found, [(b'a', 5), (b'b', 2), (b'a', 1)]);
    }
}
