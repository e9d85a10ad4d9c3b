//! Minimum cuts, by Dinic's algorithm. That of `petgraph` spends the graph's size on each path it finds.

const UNREACHED: usize = usize::MAX;

pub struct Network {
    /// The arcs that leave each node. An arc and its opposite differ in the lowest bit.
    leaving: Vec<Vec<usize>>,
    targets: Vec<usize>,
    /// How much more each arc can carry.
    room: Vec<u64>,
}

impl Network {
    pub fn new(nodes: usize) -> Self {
        Self { leaving: vec![Vec::new(); nodes], targets: Vec::new(), room: Vec::new() }
    }

    pub fn add_edge(&mut self, from: usize, to: usize, capacity: u64) {
        for (from, to, room) in [(from, to, capacity), (to, from, 0)] {
            self.leaving[from].push(self.targets.len());
            self.targets.push(to);
            self.room.push(room);
        }
    }

    /// The capacity of a minimum cut, and for each node whether it is on the sink's side of every such cut.
    pub fn cut(mut self, source: usize, sink: usize) -> (u64, Vec<bool>) {
        let mut total = 0;
        loop {
            let distances = self.distances_to(sink);
            if distances[source] == UNREACHED {
                return (total, distances.iter().map(|&distance| distance != UNREACHED).collect());
            }
            total += self.fill_shortest_paths(source, sink, &distances);
        }
    }

    /// Counts arcs that have room.
    fn distances_to(&self, sink: usize) -> Vec<usize> {
        let (mut distances, mut found, mut done) = (vec![UNREACHED; self.leaving.len()], vec![sink], 0);
        distances[sink] = 0;
        while let Some(&node) = found.get(done) {
            done += 1;
            for &arc in &self.leaving[node] {
                let neighbour = self.targets[arc];
                if self.room[arc ^ 1] > 0 && distances[neighbour] == UNREACHED {
                    distances[neighbour] = distances[node] + 1;
                    found.push(neighbour);
                }
            }
        }
        distances
    }

    /// Gives how much more flows. An arc that has led nowhere is not tried again.
    fn fill_shortest_paths(&mut self, source: usize, sink: usize, distances: &[usize]) -> u64 {
        let (mut tried, mut path, mut total) = (vec![0; self.leaving.len()], Vec::<usize>::new(), 0);
        loop {
            let node = path.last().map_or(source, |&arc| self.targets[arc]);
            if node == sink {
                let flow = path.iter().map(|&arc| self.room[arc]).min().expect("the source is not the sink");
                for arc in path.drain(..) {
                    self.room[arc] -= flow;
                    self.room[arc ^ 1] += flow;
                }
                total += flow;
            } else if let Some(&arc) = self.leaving[node].get(tried[node]) {
                if self.room[arc] > 0 && distances[self.targets[arc]] == distances[node] - 1 {
                    path.push(arc);
                } else {
                    tried[node] += 1;
                }
            } else if let Some(arc) = path.pop() {
                tried[self.targets[arc ^ 1]] += 1;
            } else {
                return total;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_cut_is_cheaper_or_has_a_smaller_sink_side() {
        const NODES: usize = 8;
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..200 {
            let mut network = Network::new(NODES);
            let edges = [(); 24].map(|()| (random.usize(..NODES), random.usize(..NODES), random.u64(..6)));
            edges.iter().for_each(|&(from, to, capacity)| network.add_edge(from, to, capacity));
            let cost = |side: u32| -> u64 {
                let crossing = edges.iter().filter(|edge| side >> edge.0 & 1 < side >> edge.1 & 1);
                crossing.map(|edge| edge.2).sum()
            };
            let sides = (0..1 << NODES).filter(|side| side & 0b11 == 0b10);
            let best = sides.min_by_key(|&side| (cost(side), side.count_ones())).unwrap();
            assert_eq!(
                network.cut(0, 1),
                (cost(best), (0..NODES).map(|node| best >> node & 1 == 1).collect())
            );
        }
    }
}
