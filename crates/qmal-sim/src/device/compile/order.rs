//! Which two-qubit gates must come before which.

use std::mem::take;

use super::gates::Simple;

/// The gates of each wire in blocks, within which they commute.
pub(super) struct Order {
    pub(super) nodes: Vec<Node>,
    pub(super) blocks: Vec<Vec<Block>>,
    /// The one-qubit gates after each wire's last block.
    pub(super) endings: Vec<Vec<Simple>>,
}

/// A two-qubit gate.
pub(super) struct Node {
    pub(super) gate: Simple,
    pub(super) ends: [End; 2],
}

/// Where a gate stands on one of its wires.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub(super) wire: usize,
    pub(super) block: usize,
    pub(super) slot: usize,
}

pub(super) struct Block {
    /// The one-qubit gates that come first.
    before: Vec<Simple>,
    /// At most 64, so that a mask can say which are done.
    pub(super) nodes: Vec<usize>,
    /// Otherwise the wire is the target of them all.
    is_diagonal: bool,
}

impl Order {
    pub(super) fn new(wire_count: usize, gates: Vec<Simple>) -> Self {
        let blocks = (0..wire_count).map(|_| Vec::new()).collect();
        let mut order = Self { nodes: Vec::new(), blocks, endings: vec![Vec::new(); wire_count] };
        for gate in gates {
            let wires = gate.qubits();
            let mut end = |wire: usize| order.join(wire, gate.is_diagonal_on(wire));
            if let [first, second] = wires[..] {
                let ends = [end(first), end(second)];
                order.nodes.push(Node { gate, ends });
            } else {
                match order.open_block(wires[0], true).filter(|_| gate.is_diagonal_on(wires[0])) {
                    Some(block) => block.before.push(gate),
                    None => order.endings[wires[0]].push(gate),
                }
            }
        }
        order
    }

    /// The wire's last block, if a gate of this kind commutes with it.
    fn open_block(&mut self, wire: usize, is_diagonal: bool) -> Option<&mut Block> {
        let last = self.blocks[wire].last_mut().filter(|_| self.endings[wire].is_empty());
        last.filter(|block| block.is_diagonal == is_diagonal && block.nodes.len() < 64)
    }

    /// Puts the next node on a wire.
    fn join(&mut self, wire: usize, is_diagonal: bool) -> End {
        if self.open_block(wire, is_diagonal).is_none() {
            let before = take(&mut self.endings[wire]);
            self.blocks[wire].push(Block { before, nodes: Vec::new(), is_diagonal });
        }
        let block = self.blocks[wire].len() - 1;
        let nodes = &mut self.blocks[wire][block].nodes;
        nodes.push(self.nodes.len());
        End { wire, block, slot: nodes.len() - 1 }
    }

    /// The one-qubit gates that must precede a node, unless they were taken before.
    pub(super) fn take_before(&mut self, node: usize) -> Vec<Simple> {
        let ends = self.nodes[node].ends;
        ends.map(|end| take(&mut self.blocks[end.wire][end.block].before)).concat()
    }
}
