//! A module's description, for people.

use std::collections::BTreeMap;

use isokern_findings::text::counted;
use serde_json::Value;

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(_) => format!("[{}]", joined(value, ", ", plain)),
        other => other.to_string(),
    }
}

fn joined(list: &Value, between: &str, show: impl Fn(&Value) -> String) -> String {
    Vec::from_iter(items(list).map(show)).join(between)
}

fn bytes(count: &Value) -> String {
    counted(count.as_u64().unwrap_or_default(), "byte")
}

fn typed(it: &Value) -> String {
    format!("{}: {}", plain(&it["name"]), plain(&it["type"]))
}

fn signature(it: &Value) -> String {
    format!("{}({})", plain(&it["name"]), joined(&it["parameters"], ", ", typed))
}

/// They hold the file's own text, and have yet to be made printable.
pub fn lines(module: &Value) -> Vec<String> {
    let mut lines = vec![format!("format {}, {}", module["format"], bytes(&module["bytes"]))];
    let entries = items(&module["kernels"]).map(kernel);
    let entries = entries.chain(items(&module["graphs"]).map(graph));
    let entries = entries.chain(items(&module["layouts"]).map(layout));
    let entries = entries.chain(items(&module["globals"]).map(global));
    for (heading, details) in entries.chain(ready(&module["ready"])) {
        lines.extend([String::new(), heading]);
        lines.extend(details.iter().map(|detail| format!("  {detail}")));
    }
    lines
}

/// A heading, and the lines below it.
type Entry = (String, Vec<String>);

fn kernel(kernel: &Value) -> Entry {
    let needs = &kernel["needs"];
    let row = |label: &str, value: &Value, show: fn(&Value) -> String| {
        (!value.is_null()).then(|| format!("{label:<14} {}", show(value)))
    };
    let rows = [
        row("language", &kernel["language"], plain),
        row("symbol", &kernel["symbol"], plain).filter(|_| kernel["symbol"] != kernel["name"]),
        row("capabilities", &needs["capabilities"], |all| joined(all, " ", plain))
            .filter(|_| items(&needs["capabilities"]).next().is_some()),
        row("group size", &needs["group_size"], plain),
        row("group items", &needs["most_group_items"], |most| format!("at most {most}")),
        row("shared memory", &needs["shared_bytes"], bytes),
        row("error", &kernel["error"], plain),
    ];
    (format!("kernel {}", signature(kernel)), rows.into_iter().flatten().collect())
}

fn graph(graph: &Value) -> Entry {
    let step = |step: &Value| {
        let part = |name| plain(&step[name]);
        match &*part("step") {
            "launch" => {
                let arguments = joined(&step["arguments"], ", ", plain);
                format!("launch {}({arguments}) over {}", part("kernel"), part("grid"))
            }
            "copy" => format!("copy {} to {}", part("from"), part("to")),
            "fill" => format!("fill {} with {}", part("to"), part("value")),
            other => format!("{other} {}", part("to")),
        }
    };
    (format!("graph {}", signature(graph)), items(&graph["steps"]).map(step).collect())
}

fn layout(layout: &Value) -> Entry {
    let level = |(index, level): (usize, &Value)| {
        let name = level["name"].as_str().map_or(String::new(), |name| format!(" {name}"));
        let parent =
            level["parent"].as_u64().map_or(String::new(), |at| format!(", in level {at}"));
        format!("level {index}{name}: {} {}{parent}", plain(&level["kind"]), plain(&level["shape"]))
    };
    let field = |field| format!("field {}, in level {}", typed(field), field["level"]);
    let levels = items(&layout["levels"]).enumerate().map(level);
    let heading = format!("layout {}, {}D", plain(&layout["name"]), layout["axes"]);
    (heading, levels.chain(items(&layout["fields"]).map(field)).collect())
}

fn global(global: &Value) -> Entry {
    let qualities = ["constant", "managed"].into_iter().filter(|&it| global[it] == true);
    let qualities = String::from_iter(qualities.flat_map(|quality| [", ", quality]));
    (
        format!("global {}, {}{qualities}", plain(&global["name"]), bytes(&global["bytes"])),
        Vec::new(),
    )
}

fn ready(images: &Value) -> Vec<Entry> {
    let mut by_target = BTreeMap::<String, Vec<String>>::new();
    for image in items(images) {
        let verdict = match image["usable"] == true {
            true => "which this build can use",
            false => "which is from another build and will not be used",
        };
        let heading = format!("ready code for {}, {verdict}", plain(&image["target"]));
        let [kernel, size] = ["kernel", "group_size"].map(|part| plain(&image[part]));
        let line = format!("{kernel}, for groups of {size}: {}", bytes(&image["bytes"]));
        by_target.entry(heading).or_default().push(line);
    }
    by_target.into_iter().collect()
}
