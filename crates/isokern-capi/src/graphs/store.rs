//! All graphs and their nodes. A handle that is stale or of another kind is an invalid value.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard};

use super::operation::{Operation, Shown};
use crate::handles::{Handle, new_handle};
use crate::lock;
use crate::status::{Result, Status, valid};

/// How deep graphs may lie within graphs.
const MOST_NESTING: usize = 64;

pub struct Store {
    graphs: BTreeMap<Handle, Graph>,
    nodes: BTreeMap<Handle, Node>,
}

/// Who alone may destroy a graph.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Program,
    Capture,
    Node,
}

pub struct Graph {
    pub owner: Owner,
    /// Handles rise, so these are in the order of their making.
    pub nodes: BTreeSet<Handle>,
}

pub struct Node {
    pub graph: Handle,
    pub operation: Operation,
    pub after: Vec<Handle>,
    /// What it is a clone of.
    pub original: Option<Handle>,
    pub shown: Option<Shown>,
}

pub fn store() -> MutexGuard<'static, Store> {
    static STORE: Mutex<Store> =
        Mutex::new(Store { graphs: BTreeMap::new(), nodes: BTreeMap::new() });
    lock(&STORE)
}

impl Store {
    pub fn graph(&self, graph: Handle) -> Result<&Graph> {
        self.graphs.get(&graph).ok_or(Status::INVALID_VALUE)
    }

    pub fn graph_mut(&mut self, graph: Handle) -> Result<&mut Graph> {
        self.graphs.get_mut(&graph).ok_or(Status::INVALID_VALUE)
    }

    pub fn node(&self, node: Handle) -> Result<&Node> {
        self.nodes.get(&node).ok_or(Status::INVALID_VALUE)
    }

    pub fn node_mut(&mut self, node: Handle) -> Result<&mut Node> {
        self.nodes.get_mut(&node).ok_or(Status::INVALID_VALUE)
    }

    pub fn nodes_of(&self, graph: Handle) -> Result<impl Iterator<Item = (Handle, &Node)>> {
        Ok(self.graph(graph)?.nodes.iter().map(|handle| (*handle, &self.nodes[handle])))
    }

    pub fn create(&mut self, owner: Owner) -> Handle {
        let handle = new_handle();
        self.graphs.insert(handle, Graph { owner, nodes: BTreeSet::new() });
        handle
    }

    /// Refuses a list that repeats a node, or has one that is not the graph's.
    pub fn check_members(&self, graph: Handle, nodes: &[Handle]) -> Result {
        let (members, mut seen) = (&self.graph(graph)?.nodes, BTreeSet::new());
        valid(nodes.iter().all(|node| members.contains(node) && seen.insert(node)))
    }

    pub fn add(&mut self, graph: Handle, after: &[Handle], operation: Operation) -> Result<Handle> {
        self.check_members(graph, after)?;
        let (operation, handle) = (self.adopt(operation, 0)?, new_handle());
        let node = Node { graph, operation, after: after.into(), original: None, shown: None };
        self.insert(handle, node).map(|()| handle)
    }

    fn insert(&mut self, handle: Handle, node: Node) -> Result {
        self.graph_mut(node.graph)?.nodes.insert(handle);
        self.nodes.insert(handle, node);
        Ok(())
    }

    /// Gives a node its own clone of a child.
    fn adopt(&mut self, operation: Operation, depth: usize) -> Result<Operation> {
        match operation {
            Operation::Child(_) if depth == MOST_NESTING => Err(too_deep()),
            Operation::Child(child) => {
                self.clone_at(child, Owner::Node, depth + 1).map(Operation::Child)
            }
            other => Ok(other),
        }
    }

    pub fn clone_graph(&mut self, graph: Handle) -> Result<Handle> {
        self.clone_at(graph, Owner::Program, 0)
    }

    fn clone_at(&mut self, original: Handle, owner: Owner, depth: usize) -> Result<Handle> {
        let twins = BTreeMap::from_iter(self.nodes_of(original)?.map(|it| (it.0, new_handle())));
        let graph = self.create(owner);
        let cloned = twins.iter().try_for_each(|(&original, &twin)| {
            let Node { operation, after, .. } = self.node(original)?;
            let after = after.iter().map(|node| twins[node]).collect();
            let (operation, original) = (self.adopt(operation.clone(), depth)?, Some(original));
            self.insert(twin, Node { graph, operation, after, original, shown: None })
        });
        cloned.map(|()| graph).inspect_err(|_| self.destroy(graph))
    }

    pub fn destroy(&mut self, graph: Handle) {
        let mut pending = vec![graph];
        while let Some(graph) = pending.pop() {
            for node in self.graphs.remove(&graph).into_iter().flat_map(|graph| graph.nodes) {
                pending.extend(self.nodes.remove(&node).and_then(|node| node.child()));
            }
        }
    }

    pub fn destroy_node(&mut self, handle: Handle) -> Result {
        let node = self.nodes.remove(&handle).ok_or(Status::INVALID_VALUE)?;
        node.child().into_iter().for_each(|child| self.destroy(child));
        let others = &mut self.graph_mut(node.graph)?.nodes;
        others.remove(&handle);
        for other in others.clone() {
            self.node_mut(other)?.after.retain(|&earlier| earlier != handle);
        }
        Ok(())
    }

    /// These nodes, and all that they come after.
    pub fn ancestors(&self, nodes: &[Handle]) -> BTreeSet<Handle> {
        let (mut found, mut pending) = (BTreeSet::new(), nodes.to_vec());
        while let Some(node) = pending.pop() {
            if found.insert(node) {
                pending.extend(&self.nodes[&node].after);
            }
        }
        found
    }

    /// Each node after all that it depends on, and otherwise the oldest first. A cycle is refused.
    pub fn in_order(&self, graph: Handle, depth: usize) -> Result<Vec<Handle>> {
        if depth > MOST_NESTING {
            return Err(too_deep());
        }
        let (mut unmet, mut later) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for (handle, node) in self.nodes_of(graph)? {
            unmet.insert(handle, node.after.len());
            node.after.iter().for_each(|earlier| later.entry(*earlier).or_default().push(handle));
        }
        let mut ready = BTreeSet::from_iter(unmet.iter().filter(|it| *it.1 == 0).map(|it| *it.0));
        let mut order = Vec::new();
        while let Some(node) = ready.pop_first() {
            order.push(node);
            for next in later.remove(&node).unwrap_or_default() {
                let count = unmet.entry(next).or_default();
                *count -= 1;
                ready.extend((*count == 0).then_some(next));
            }
        }
        valid(order.len() == unmet.len()).map(|()| order)
    }
}

impl Node {
    pub fn child(&self) -> Option<Handle> {
        if let Operation::Child(child) = self.operation { Some(child) } else { None }
    }
}

fn too_deep() -> Status {
    Status::NOT_SUPPORTED.because(format!("graphs may lie at most {MOST_NESTING} deep in graphs"))
}

/// A list that the program gives.
///
/// # Safety
///
/// It is null, or has this many.
pub unsafe fn handles<'a>(start: *const Handle, count: usize) -> Result<&'a [Handle]> {
    valid(count == 0 || !start.is_null())?;
    // SAFETY: the caller's promise.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } })
}
