//! Asks a multimodal model what the objects that were found might be.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::discover::{PICTURE_FILE, PROMPTS_FILE};
use super::prompts::{Entry, PromptsFile};
use crate::llm::{Client, Image, Part, Request};
use crate::media::{atomic, images, json};
use crate::{Error, Result};

const QUESTION: &str = include_str!("../../../assets/propose_names.txt");
/// A longer answer is a description, not a name.
const LONGEST_NAME: usize = 40;

/// Writes a copy of the prompts found in `folder` with the model's names, and returns its path.
///
/// The masks keep their neutral names: a proposal is for the user to check.
pub(crate) fn propose_names(folder: &Path, client: &Client) -> Result<PathBuf> {
    let mut file: PromptsFile = json::read(&folder.join(PROMPTS_FILE))?;
    let picture = Image::new(&images::read_rgb(&folder.join(PICTURE_FILE))?)?;
    let listed: Vec<&str> = file.objects.iter().map(|entry| entry.name.as_str()).collect();
    let question = Part::Text(QUESTION.replace("{objects}", &listed.join("\n")));
    let reply = client.chat(&Request::from_parts(vec![Part::Image(picture), question]))?;
    if rename(&mut file.objects, &reply.text) == 0 {
        let remedy = format!("Name them yourself in {}", folder.join(PROMPTS_FILE).display());
        return Err(Error::failed(client.model(), "its reply names none of the objects", remedy));
    }
    let path = folder.join("prompts.proposed.json");
    atomic::write_json(&path, &file)?;
    Ok(path)
}

/// Applies the JSON object in a reply, and returns how many objects it named.
fn rename(objects: &mut [Entry], reply: &str) -> usize {
    let object_at =
        |(start, _)| serde_json::Deserializer::from_str(&reply[start..]).into_iter().next()?.ok();
    let proposed: Map<String, Value> =
        reply.match_indices('{').find_map(object_at).unwrap_or_default();
    let mut renamed = 0;
    for id in 0..objects.len() {
        let value = proposed.get(&objects[id].name);
        let Some(class) = value.and_then(Value::as_str).map(str::trim) else { continue };
        if !(1..=LONGEST_NAME).contains(&class.chars().count()) {
            continue;
        }
        let stem = class.to_lowercase();
        let mut names = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem} {n}")));
        if let Some(name) = names.find(|name| objects.iter().all(|other| other.name != *name)) {
            (objects[id].name, objects[id].class) = (name, Some(class.to_owned()));
            renamed += 1;
        }
    }
    renamed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn proposals_are_found_in_prose_and_kept_distinct() {
        let entry = |name| serde_json::json!({"name": name, "prompts": []});
        let entries = ["instrument 1", "instrument 2", "tissue 1"].map(entry);
        let mut objects: Vec<Entry> = serde_json::from_value(entries.to_vec().into()).unwrap();
        assert_eq!(rename(&mut objects, "I cannot tell {sorry}."), 0);
        let reply = r#"Sure {ok}: {"instrument 1": "Grasper", "instrument 2": "Grasper", "tissue 1": null}."#;
        assert_eq!(rename(&mut objects, reply), 2);
        let names: Vec<&str> = objects.iter().map(|entry| entry.name.as_str()).collect();
        assert_eq!(names, ["grasper", "grasper 2", "tissue 1"]);
    }
}
