//! The changes that the page makes to a prompts file.

use serde::Deserialize;

use crate::perceive::segment::{Entry, Prompt, PromptsFile};
use crate::scene::Kind;
use crate::{Error, Result};

const LONGEST_NAME: usize = 80;

/// Objects go by name, since another tab may have changed their order. A click or box with no
/// object starts a new one. Pixels and frames are the whole input's.
#[derive(Debug, Deserialize)]
#[serde(tag = "edit", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Edit {
    Click { object: Option<String>, frame: usize, point: [f32; 2], exclude: bool },
    Box { object: Option<String>, frame: usize, corners: [f32; 4] },
    Unclick { object: String, frame: usize, point: [f32; 2] },
    Clear { object: String, frame: usize },
    Rename { object: String, name: String },
    Class { object: String, class: String },
    Kind { object: String, kind: Kind },
    Diameter { object: String, mm: Option<f32> },
    Merge { object: String, into: String },
    Delete { object: String },
}

fn index_of(file: &PromptsFile, name: &str) -> Result<usize> {
    let index = file.objects.iter().position(|it| it.name == name);
    index
        .ok_or_else(|| Error::bad_input(name, "there is no such object any more", "Choose another"))
}

/// `stem` with the first number that makes it no object's name.
pub(super) fn free_name(file: &PromptsFile, stem: &str) -> String {
    let mut names = (1..).map(|number: usize| format!("{stem} {number}"));
    names
        .find(|name| file.objects.iter().all(|it| it.name.to_lowercase() != *name))
        .unwrap_or_default()
}

fn checked(text: &str) -> Result<String> {
    if text.chars().count() > LONGEST_NAME || text.contains(char::is_control) {
        return Err(Error::bad_input(
            "The name",
            "it is not one short line",
            format!("Use up to {LONGEST_NAME} characters"),
        ));
    }
    Ok(text.trim().into())
}

pub(super) fn kind_of(entry: &Entry) -> Kind {
    entry.kind.unwrap_or_else(|| Kind::from_name(entry.class.as_ref().unwrap_or(&entry.name)))
}

impl Edit {
    /// Applies it, and returns the object that it leaves selected. `keeping(index)` gives the
    /// clicks that hold an object's mask, for its first click in a frame.
    pub(super) fn apply(
        self,
        file: &mut PromptsFile,
        keeping: impl FnOnce(usize) -> Result<Vec<[f32; 2]>>,
    ) -> Result<Option<String>> {
        let index = match &self {
            Self::Click { object: None, .. } | Self::Box { object: None, .. } => {
                file.objects.push(Entry { name: free_name(file, "object"), ..Entry::default() });
                file.objects.len() - 1
            }
            Self::Click { object: Some(object), .. }
            | Self::Box { object: Some(object), .. }
            | Self::Unclick { object, .. }
            | Self::Clear { object, .. }
            | Self::Rename { object, .. }
            | Self::Class { object, .. }
            | Self::Kind { object, .. }
            | Self::Diameter { object, .. }
            | Self::Merge { object, .. }
            | Self::Delete { object } => index_of(file, object)?,
        };
        if let Self::Rename { name, .. } = &self {
            let is_taken = |(at, other): (usize, &Entry)| {
                at != index && other.name.to_lowercase() == name.trim().to_lowercase()
            };
            if name.trim().is_empty() || file.objects.iter().enumerate().any(is_taken) {
                let remedy = "Give it a name of its own, or use Merge into if the two are one";
                return Err(Error::bad_input(
                    "The name",
                    "it is empty, or another object has it",
                    remedy,
                ));
            }
        }
        let entry = &mut file.objects[index];
        let mut selected = entry.name.clone();
        match self {
            Self::Click { frame, point, exclude, .. } => {
                let prompt = entry.prompt_in(frame);
                if is_blank(prompt) {
                    prompt.points = keeping(index)?;
                }
                if exclude && is_blank(prompt) {
                    let cause = "it has no mask in this frame to leave a part out of";
                    return Err(Error::bad_input(selected, cause, "Click on the object first"));
                }
                remove(prompt, point);
                if exclude { &mut prompt.exclude } else { &mut prompt.points }.push(point);
            }
            Self::Box { frame, corners, .. } => entry.prompt_in(frame).bounds = Some(corners),
            Self::Unclick { frame, point, .. } => remove(entry.prompt_in(frame), point),
            Self::Clear { frame, .. } => entry.prompts.retain(|it| it.frame != Some(frame)),
            Self::Rename { name, .. } => {
                // The class of a found `tissue 2` says no more than its old name did.
                let stem = entry.name.trim_end_matches(|it: char| it.is_ascii_digit() || it == ' ');
                entry
                    .class
                    .take_if(|class| ["instrument", "tissue"].contains(&stem) && class == stem);
                entry.name = checked(&name)?;
                selected.clone_from(&entry.name);
            }
            Self::Class { class, .. } => {
                entry.class = Some(checked(&class)?).filter(|it| !it.is_empty())
            }
            Self::Kind { kind, .. } => entry.kind = Some(kind),
            Self::Diameter { mm, .. } => {
                (entry.diameter_mm, entry.kind) = (mm, Some(kind_of(entry)))
            }
            Self::Merge { into, .. } => {
                let (prompts, other) = (std::mem::take(&mut entry.prompts), index_of(file, &into)?);
                prompts.into_iter().for_each(|prompt| merge(&mut file.objects[other], prompt));
                selected = into;
            }
            Self::Delete { .. } => entry.prompts.clear(),
        }
        for entry in &mut file.objects {
            entry.prompts.retain(|prompt| !is_blank(prompt));
            entry.diameter_mm = entry.diameter_mm.filter(|_| kind_of(entry) == Kind::Instrument);
        }
        file.objects.retain(|entry| !entry.prompts.is_empty());
        Ok(index_of(file, &selected).is_ok().then_some(selected))
    }
}

/// Whether it says nothing of where the object is.
fn is_blank(prompt: &Prompt) -> bool {
    prompt.points.is_empty() && prompt.bounds.is_none()
}

fn remove(prompt: &mut Prompt, point: [f32; 2]) {
    prompt.points.retain(|it| *it != point);
    prompt.exclude.retain(|it| *it != point);
}

fn merge(entry: &mut Entry, other: Prompt) {
    let own = entry.prompt_in(other.frame.unwrap_or_default());
    let is_shared = !is_blank(own);
    own.points.extend(other.points);
    own.exclude.extend(other.exclude);
    own.bounds = match (own.bounds, other.bounds) {
        (Some(a), Some(b)) => {
            Some([a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
        }
        (a, b) => a.or(b),
    };
    if is_shared {
        // Each part's exclusions may lie on the other, and its box must take in the other's clicks.
        own.exclude.clear();
        let widened =
            |[a, b, c, d]: [f32; 4], &[x, y]: &[f32; 2]| [a.min(x), b.min(y), c.max(x), d.max(y)];
        own.bounds = own.bounds.map(|bounds| own.points.iter().fold(bounds, widened));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn edited(objects: Value, edit: Value) -> Result<Value> {
        let mut file: PromptsFile = serde_json::from_value(json!({"objects": objects})).unwrap();
        let keeping = |index| Ok(if index == 0 { vec![[7.0, 7.0]] } else { Vec::new() });
        serde_json::from_value::<Edit>(edit).unwrap().apply(&mut file, keeping)?;
        Ok(json!(file.objects))
    }

    fn two() -> Value {
        json!([
            {"name": "hook", "diameter_mm": 5.0, "prompts": [{"frame": 4, "exclude": [[40.0, 9.0]], "box": [0.0, 0.0, 9.0, 9.0]}]},
            {"name": "tissue 1", "class": "tissue", "prompts": [{"frame": 4, "points": [[40.0, 9.0]]}]},
        ])
    }

    #[test]
    fn a_correction_needs_a_mask_and_keeps_the_rest_of_it() {
        let click = |object| {
            json!({
                "edit": "click", "object": object, "frame": 2, "point": [1, 2], "exclude": true,
            })
        };
        let prompt = &edited(two(), click("hook")).unwrap()[0]["prompts"][0];
        assert_eq!(*prompt, json!({"frame": 2, "points": [[7.0, 7.0]], "exclude": [[1.0, 2.0]]}));
        assert!(edited(two(), click("tissue 1")).unwrap_err().to_string().contains("no mask"));
    }

    #[test]
    fn merged_prompts_do_not_contradict_each_other() {
        let merged =
            edited(two(), json!({"edit": "merge", "object": "tissue 1", "into": "hook"})).unwrap();
        let prompts = json!([{"frame": 4, "points": [[40.0, 9.0]], "box": [0.0, 0.0, 40.0, 9.0]}]);
        assert_eq!(merged, json!([{"name": "hook", "diameter_mm": 5.0, "prompts": prompts}]));
    }

    #[test]
    fn no_edit_leaves_what_the_command_line_would_refuse() {
        let unclick =
            json!({"edit": "unclick", "object": "tissue 1", "frame": 4, "point": [40, 9]});
        assert_eq!(edited(two(), unclick).unwrap(), json!([two()[0]]));
        let tissue =
            edited(two(), json!({"edit": "kind", "object": "hook", "kind": "tissue"})).unwrap();
        assert_eq!(tissue[0].get("diameter_mm"), None);
        let named = edited(two(), json!({"edit": "rename", "object": "tissue 1", "name": " fat "}))
            .unwrap();
        assert_eq!((&named[1]["name"], named[1].get("class")), (&json!("fat"), None));
    }
}
