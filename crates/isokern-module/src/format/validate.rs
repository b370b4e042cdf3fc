//! What must hold of a module's contents, beyond their form. A kernel's code is verified when it is used.

use isokern_ir::signature::{Element, Parameter, Source, Takes};
use rustc_hash::FxHashSet;

use super::stored::Read;
use super::{Contents, SavedOperand, SavedStep, Signature, Variable};

const MOST_NAME_BYTES: usize = 64 << 10;
/// Of each of kernels, variables, layouts and graphs, and of a graph's steps.
const MOST_MEMBERS: usize = 1 << 16;
const MOST_PARAMETERS: usize = 480;
const MOST_VALUE_BYTES: u64 = 32 << 10;
const MOST_VARIABLE_BYTES: u64 = 1 << 40;

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Read<()> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

pub fn check_name(name: &str) -> Read<()> {
    require(name.len() <= MOST_NAME_BYTES, || format!("a name has over {MOST_NAME_BYTES} bytes"))?;
    require(!name.is_empty() && !name.contains(char::is_control), || {
        format!("the name {name:?} is empty or has a control character")
    })
}

fn check_names<'a>(nouns: &str, names: impl ExactSizeIterator<Item = &'a String>) -> Read<()> {
    require(names.len() <= MOST_MEMBERS, || format!("it has over {MOST_MEMBERS} {nouns}"))?;
    let mut seen = FxHashSet::default();
    names.into_iter().try_for_each(|name| {
        check_name(name)?;
        require(seen.insert(name), || format!("it has two {nouns} named `{name}`"))
    })
}

impl Contents {
    pub fn validate(&self) -> Read<()> {
        check_names("kernels", self.kernels.iter().map(|it| &it.signature.name))?;
        check_names("kernels", self.kernels.iter().map(|it| &it.signature.symbol))?;
        check_names("globals", self.variables.iter().map(|it| &it.symbol))?;
        check_names("layouts", self.layouts.iter().map(|it| &it.name))?;
        check_names("graphs", self.graphs.iter().map(|it| &it.name))?;
        for signature in self.kernels.iter().map(|kernel| &kernel.signature) {
            let checked = check_signature(signature, self.variables.len());
            checked.map_err(|why| format!("in kernel `{}`, {why}", signature.name))?;
        }
        for variable in &self.variables {
            let is_sound = variable.is_sound(self.variables.len());
            require(is_sound, || {
                format!("the global `{}` is malformed or too large", variable.symbol)
            })?;
        }
        for layout in &self.layouts {
            let tree = isokern_ir::field::Tree::new(layout.description.clone());
            tree.map_err(|why| format!("the layout `{}` is invalid: {why}", layout.name))?;
        }
        for graph in &self.graphs {
            require(graph.steps.len() <= MOST_MEMBERS, || {
                format!("a graph has over {MOST_MEMBERS} steps")
            })?;
            graph.steps.iter().try_for_each(check_step)?;
        }
        self.images.iter().try_for_each(|it| check_name(&it.kernel).and(check_name(&it.target)))
    }
}

impl Variable {
    /// Among so many.
    pub fn is_sound(&self, count: usize) -> bool {
        let initial = self.initial.len() as u64;
        let fits =
            |it: &super::Pointer| it.at.saturating_add(8) <= initial && it.variable < count as u64;
        (initial..=MOST_VARIABLE_BYTES).contains(&self.bytes) && self.pointers.iter().all(fits)
    }
}

fn check_step(step: &SavedStep) -> Read<()> {
    match step {
        SavedStep::Launch { operands, .. } => {
            operands.iter().try_for_each(|operand| match operand {
                SavedOperand::Named(_) => Ok(()),
                SavedOperand::Value(element, _) => check_element(element),
            })
        }
        SavedStep::Fill { element, .. } => check_element(element),
        _ => Ok(()),
    }
}

fn check_element(element: &Element) -> Read<()> {
    let Element { over_aligned, spelling, .. } = element;
    let is_aligned =
        *over_aligned == 0 || over_aligned.is_power_of_two() && *over_aligned <= MOST_VALUE_BYTES;
    require(is_aligned, || format!("a type is aligned to {over_aligned}"))?;
    if !spelling.is_empty() {
        check_name(spelling)?;
    }
    let starts = element.runs.iter().skip(1).map(|run| run.offset).chain([element.bytes]);
    let is_ordered =
        element.runs.iter().zip(starts).all(|(run, next)| run.count > 0 && run.end() <= next);
    require(is_ordered && element.bytes <= MOST_VARIABLE_BYTES, || {
        "a type's numbers overlap or lie outside it".into()
    })
}

fn check_signature(
    Signature { parameters, sources, .. }: &Signature,
    variables: usize,
) -> Read<()> {
    require(parameters.len().max(sources.len()) <= MOST_PARAMETERS, || {
        format!("there are over {MOST_PARAMETERS} parameters")
    })?;
    check_names("parameters", parameters.iter().map(|it| &it.name))?;
    for Parameter { name, takes, .. } in parameters {
        let (element, is_sound) = match takes {
            Takes::Value(element) => (Some(element), element.bytes <= MOST_VALUE_BYTES),
            Takes::Buffer { element, axes } => (element.as_ref(), element.is_some() && *axes <= 4),
            Takes::Pointer => (None, true),
            Takes::Field { element, axes } => (Some(element), (1..=4).contains(axes)),
            Takes::Level { axes } => (None, (1..=4).contains(axes)),
        };
        require(is_sound, || format!("`{name}` is too large, or has too many axes or none"))?;
        element.map_or(Ok(()), check_element)?;
    }
    let takes = |index: u64| {
        usize::try_from(index).ok().and_then(|at| parameters.get(at)).map(|it| &it.takes)
    };
    let is_there = |&source: &Source| match source {
        Source::Bytes { index, offset } => {
            matches!(takes(index), Some(Takes::Value(it)) if offset < it.bytes)
        }
        Source::Start(index) => matches!(takes(index), Some(Takes::Buffer { .. } | Takes::Pointer)),
        Source::Length(index) => matches!(takes(index), Some(Takes::Buffer { .. })),
        Source::Extent { index, axis } => {
            matches!(takes(index), Some(&Takes::Buffer { axes, .. }) if axis < axes.into())
        }
        Source::Handle(index) => {
            matches!(takes(index), Some(Takes::Field { .. } | Takes::Level { .. }))
        }
        Source::Variable(index) => index < variables as u64,
        Source::Clock | Source::GridBarrier => true,
    };
    require(sources.iter().all(is_there), || {
        "an argument comes from something that is not there".into()
    })
}
