//! The calls that build a graph node by node, and ask about it.

use std::ffi::c_int;

use super::operation::{Description, Operation};
use super::store::{Owner, Store, handles, store};
use crate::handles::Handle;
use crate::status::{Out, Result, Status, call, valid};

#[unsafe(no_mangle)]
extern "C" fn isokernRtGraphCreate(graph: Out<Handle>) -> c_int {
    call(|| graph.set(|| Ok(store().create(Owner::Program))))
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtGraphClone(clone: Out<Handle>, graph: Handle) -> c_int {
    call(|| clone.set(|| store().clone_graph(graph)))
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtGraphDestroy(graph: Handle) -> c_int {
    call(|| {
        let mut store = store();
        match store.graph(graph)?.owner {
            Owner::Program => store.destroy(graph),
            Owner::Capture => return Err(Status::ILLEGAL_STATE),
            Owner::Node => return Err(Status::INVALID_VALUE),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtGraphAdd(
    node: Out<Handle>,
    graph: Handle,
    after: *const Handle,
    count: usize,
    description: Option<&Description>,
) -> c_int {
    call(|| {
        // SAFETY: the program answers for both.
        let (after, operation) = unsafe { (handles(after, count)?, Operation::read(description)?) };
        node.set(|| store().add(graph, after, operation))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtGraphConnect(
    graph: Handle,
    from: *const Handle,
    to: *const Handle,
    count: usize,
    is_wanted: c_int,
) -> c_int {
    call(|| {
        // SAFETY: the program answers for both.
        let (from, to) = unsafe { (handles(from, count)?, handles(to, count)?) };
        let (mut store, mut seen) = (store(), std::collections::BTreeSet::new());
        store.graph(graph)?;
        for (&from, &to) in from.iter().zip(to) {
            store.check_members(graph, &[from, to])?;
            let is_there = store.node(to)?.after.contains(&from);
            valid(is_there == (is_wanted == 0) && seen.insert((from, to)))?;
        }
        for (&from, &to) in from.iter().zip(to) {
            let after = &mut store.node_mut(to)?.after;
            if is_wanted == 0 { after.retain(|&it| it != from) } else { after.push(from) }
        }
        Ok(())
    })
}

/// `which` is an `isokernRtList`.
fn list(store: &Store, owner: Handle, which: c_int) -> Result<Vec<Handle>> {
    let nodes = || store.nodes_of(owner);
    Ok(match which {
        0 => nodes()?.map(|(handle, _)| handle).collect(),
        1 => nodes()?.filter(|(_, node)| node.after.is_empty()).map(|it| it.0).collect(),
        2 => nodes()?.flat_map(|(_, node)| node.after.iter().copied()).collect(),
        3 => nodes()?.flat_map(|(handle, node)| node.after.iter().map(move |_| handle)).collect(),
        4 => store.node(owner)?.after.clone(),
        5 => {
            let others = store.nodes_of(store.node(owner)?.graph)?;
            others.filter(|(_, other)| other.after.contains(&owner)).map(|it| it.0).collect()
        }
        _ => return Err(Status::INVALID_VALUE),
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtGraphList(
    owner: Handle,
    which: c_int,
    nodes: *mut Handle,
    count: Option<&mut usize>,
) -> c_int {
    call(|| {
        let (all, count) = (list(&store(), owner, which)?, count.ok_or(Status::INVALID_VALUE)?);
        if nodes.is_null() {
            *count = all.len();
            return Ok(());
        }
        for index in 0..*count {
            // SAFETY: the program has room for that many.
            unsafe { nodes.add(index).write(all.get(index).copied().unwrap_or(0)) };
        }
        *count = all.len().min(*count);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtNodeGet(node: Handle, description: Out<Description>) -> c_int {
    call(|| {
        let mut store = store();
        let node = store.node_mut(node)?;
        description.set(|| Ok(node.operation.describe(&mut node.shown)))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn isokernRtNodeSet(node: Handle, description: Option<&Description>) -> c_int {
    call(|| {
        // SAFETY: the program answers for it.
        let (operation, mut store) = (unsafe { Operation::read(description) }?, store());
        let node = store.node_mut(node)?;
        valid(node.operation.kind() == operation.kind() && node.child().is_none())?;
        node.operation = operation;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtNodeDestroy(node: Handle) -> c_int {
    call(|| {
        let mut store = store();
        match store.graph(store.node(node)?.graph)?.owner {
            Owner::Capture => Err(Status::ILLEGAL_STATE),
            Owner::Program | Owner::Node => store.destroy_node(node),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn isokernRtNodeFindClone(found: Out<Handle>, original: Handle, clone: Handle) -> c_int {
    call(|| {
        let store = store();
        store.node(original)?;
        let twin = store.nodes_of(clone)?.find(|(_, node)| node.original == Some(original));
        found.set(|| twin.map(|(handle, _)| handle).ok_or(Status::INVALID_VALUE))
    })
}
