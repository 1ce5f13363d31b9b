//! Strongly connected components, for `after` and for recursive types.

/// Groups the nodes `0..edges.len()` that can all reach each other.
///
/// A group comes after every group that it has an edge to, and otherwise in the nodes' order.
pub(super) fn components(edges: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut search = Search {
        edges,
        marks: vec![Mark::New; edges.len()],
        stack: Vec::new(),
        groups: Vec::new(),
    };
    for node in 0..edges.len() {
        search.visit(node);
    }
    search.groups
}

/// Whether a group from [`components`] is a cycle rather than one plain node.
pub(super) fn is_cycle(group: &[usize], edges: &[Vec<usize>]) -> bool {
    group.len() > 1 || group.iter().any(|&node| edges[node].contains(&node))
}

#[derive(Clone, Copy)]
enum Mark {
    New,
    /// On the stack, at this height.
    Open(usize),
    Grouped,
}

struct Search<'a> {
    edges: &'a [Vec<usize>],
    marks: Vec<Mark>,
    stack: Vec<usize>,
    groups: Vec<Vec<usize>>,
}

impl Search<'_> {
    /// Tarjan's search: gives the lowest place on the stack that `node` reaches.
    fn visit(&mut self, node: usize) -> usize {
        match self.marks[node] {
            Mark::New => {}
            Mark::Open(height) => return height,
            Mark::Grouped => return usize::MAX,
        }
        let height = self.stack.len();
        self.marks[node] = Mark::Open(height);
        self.stack.push(node);
        let lowest = crate::with_more_stack(|| {
            self.edges[node].iter().fold(height, |low, &next| low.min(self.visit(next)))
        });
        if lowest < height {
            return lowest;
        }
        let group = self.stack.split_off(height);
        group.iter().for_each(|&member| self.marks[member] = Mark::Grouped);
        self.groups.push(group);
        usize::MAX
    }
}
