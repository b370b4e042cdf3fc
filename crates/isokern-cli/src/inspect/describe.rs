//! A module's contents as JSON.

use isokern_ir::field::{Kind, Node, Placed};
use isokern_ir::signature::Element;
use isokern_module::format::{
    self, Contents, SavedLayout, SavedOperand, SavedStep, Span, Stored, Variable,
};
use isokern_module::{Graph, Kernel, Module, Parameter};
use isokern_runtime::library::ready::{self, Image};
use isokern_runtime::{Capability, Result, library};
use serde_json::{Value, json};

pub fn module(bytes: &[u8]) -> Result<Value> {
    let mut contents = Contents::from_bytes(bytes)?;
    let (images, is_usable) = (std::mem::take(&mut contents.images), contents.abi == ready::abi());
    // SAFETY: its machine code has been taken out, and no kernel is launched.
    let module = unsafe { Module::__from_contents(contents.clone()) }?;
    let graphs = module.graphs().iter().zip(&contents.graphs);
    let graphs = graphs.map(|(it, saved)| graph(it, &saved.steps, module.kernels()));
    Ok(json!({
        "format": u64::read(&mut &bytes[format::MAGIC.len()..]).ok(),
        "bytes": bytes.len(),
        "kernels": Vec::from_iter(module.kernels().iter().map(kernel)),
        "graphs": Vec::from_iter(graphs),
        "layouts": Vec::from_iter(contents.layouts.iter().map(layout)),
        "globals": Vec::from_iter(contents.variables.iter().map(global)),
        "ready": Vec::from_iter(images.iter().map(|it| image(it, is_usable))),
    }))
}

fn parameters<'a>(all: impl Iterator<Item = Parameter<'a>>) -> Value {
    all.map(|it| json!({ "name": it.name(), "type": it.type_name() })).collect()
}

fn kernel(kernel: &Kernel) -> Value {
    let (signature, needs) = (kernel.__signature(), needs(kernel));
    json!({
        "name": signature.name,
        "symbol": signature.symbol,
        "language": if signature.is_cxx { "C++" } else { "Rust" },
        "parameters": parameters(kernel.parameters()),
        "needs": needs.as_ref().ok(),
        "error": needs.as_ref().err().map(ToString::to_string),
    })
}

fn needs(kernel: &Kernel) -> Result<Value> {
    let (signature, code) = (kernel.__signature(), kernel.__code(None)?);
    // A C++ kernel is adapted to a device that lacks these.
    let is_optional = |it: &Capability| {
        signature.is_cxx && matches!(it, Capability::OrderSeqCst | Capability::ScopeSystem)
    };
    let capabilities = code.capabilities()?.into_iter().filter(|it| !is_optional(it));
    Ok(json!({
        "capabilities": Vec::from_iter(capabilities.map(Capability::name)),
        "group_size": code.module().kernels[0].group_size,
        "most_group_items": Some(signature.most_items).filter(|&most| most != u64::MAX),
        "shared_bytes": code.shared_bytes(),
    }))
}

fn graph(graph: &Graph, steps: &[SavedStep], kernels: &[Kernel]) -> Value {
    let step = |step: &SavedStep| match step {
        SavedStep::Launch { kernel, grid, operands } => json!({
            "step": "launch",
            "kernel": kernels[*kernel as usize].name(),
            "grid": span(grid),
            "arguments": Vec::from_iter(operands.iter().map(operand)),
        }),
        SavedStep::Copy { from, to } => json!({ "step": "copy", "from": from, "to": to }),
        SavedStep::Fill { to, element, pattern } => {
            json!({ "step": "fill", "to": to, "value": constant(element, pattern) })
        }
        SavedStep::DeactivateAll(to) => json!({ "step": "deactivate_all", "to": to }),
        SavedStep::Clear(to) => json!({ "step": "clear", "to": to }),
    };
    json!({
        "name": graph.name(),
        "parameters": parameters(graph.parameters()),
        "steps": Vec::from_iter(steps.iter().map(step)),
    })
}

fn span(span: &Span) -> String {
    let grid = match span {
        Span::Fixed(grid) => *grid,
        Span::Items(name) => return format!("items({name})"),
        Span::Covering(name) => return format!("covering({name})"),
    };
    let [kind, a, b, c, x, y, z, shared] = library::grid_to_words(grid);
    let shape = match kind {
        0 => format!("groups({:?}, {:?})", [a, b, c], [x, y, z]),
        1 => format!("items({:?})", [a, b, c]),
        2 => format!("covering({:?})", [a, b, c]),
        _ => "active()".into(),
    };
    if shared == 0 { shape } else { format!("{shape}.shared_bytes({shared})") }
}

fn operand(operand: &SavedOperand) -> String {
    match operand {
        SavedOperand::Named(name) => name.clone(),
        SavedOperand::Value(element, bytes) => constant(element, bytes),
    }
}

/// Its bytes as one little-endian number, and its type.
fn constant(element: &Element, bytes: &[u8]) -> String {
    let digits = String::from_iter(bytes.iter().rev().map(|byte| format!("{byte:02x}")));
    format!("0x{digits} as {element}")
}

fn layout(SavedLayout { name, description }: &SavedLayout) -> Value {
    let level = |node: &Node| {
        let kind = match node.kind {
            Kind::Dense => "dense",
            Kind::Bitmasked => "bitmasked",
            Kind::Pointer => "pointer",
            Kind::Hash => "hash",
            Kind::Dynamic { .. } => "dynamic",
        };
        let shape = &node.shape[..description.axes];
        json!({ "name": node.name, "kind": kind, "shape": shape, "parent": node.parent })
    };
    let field = |Placed { name, node, numbers, .. }: &Placed| {
        let ty = Element::packed(numbers.iter().copied()).to_string();
        json!({ "name": name, "type": ty, "level": node })
    };
    json!({
        "name": name,
        "axes": description.axes,
        "levels": Vec::from_iter(description.nodes.iter().map(level)),
        "fields": Vec::from_iter(description.fields.iter().map(field)),
    })
}

fn global(Variable { symbol, bytes, is_managed, is_constant, .. }: &Variable) -> Value {
    json!({ "name": symbol, "bytes": bytes, "constant": is_constant, "managed": is_managed })
}

fn image(image: &Image, is_usable: bool) -> Value {
    json!({
        "target": image.target,
        "kernel": image.kernel,
        "group_size": image.specialization.group_size,
        "bytes": image.bytes.len(),
        "usable": is_usable,
    })
}
