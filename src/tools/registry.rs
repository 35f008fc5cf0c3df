//! The tools by name, with their JSON schemas.

use image::RgbImage;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::*;
use crate::Error;
use crate::geometry::Span;

/// What a model or a person needs to know to call one tool.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spec {
    /// The name to call it by.
    pub name: &'static str,
    /// What it measures and how to read its result.
    pub description: &'static str,
    /// The JSON schema of its arguments, with no references.
    pub schema: Value,
    #[serde(skip)]
    pub(crate) gives_picture: bool,
}

/// What a call by name gives back.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// The result, a JSON object.
    pub value: Value,
    /// The picture, from a tool that gives one.
    pub image: Option<RgbImage>,
}

impl Output {
    /// A result, which must serialise to a JSON object.
    pub fn of(result: impl Serialize) -> Result<Self> {
        match to_json(&result)? {
            value @ Value::Object(_) => Ok(Self { value, image: None }),
            _ => Err(Error::failed(
                "a tool's result",
                "it is not a JSON object",
                "Give a struct or a map",
            )),
        }
    }
}

/// Goes through text, so that the `f32` 0.1 stays 0.1 and not 0.10000000149.
pub(crate) fn to_json(value: &impl Serialize) -> Result<Value> {
    serde_json::to_string(value)
        .and_then(|text| serde_json::from_str(&text))
        .map_err(|error| Error::failed("a tool's result", error, "Please report this"))
}

/// A tool is the struct of its arguments, whose doc comments a model reads. [`Toolbox::with_tool`]
/// adds one; `examples/own_tool.rs` shows how. A tool without arguments is `struct Name {}`.
///
/// Some names of arguments have a fixed meaning. `pixel`, `pixels` and `near` are places in the
/// picture, and are converted for a model that counts in thousandths. `scene` and `zoom` are
/// reserved. A model reads the result as [`Toolbox::call_for_model`] shortens it.
pub trait Tool: DeserializeOwned + JsonSchema {
    /// The name to call it by.
    const NAME: &'static str;
    /// What it measures and how to read its result.
    const DESCRIPTION: &'static str;
    /// Whether it sets [`Output::image`]. The agent offers it only to a model that may see frames.
    const GIVES_PICTURE: bool = false;

    /// Measures. A model reads an [`Error::BadInput`] and may call again; other errors end the question.
    fn run(self, toolbox: &Toolbox) -> Result<Output>;
}

/// The optional `range` argument that every series takes.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Range(
    /// [first, last] timestep; default: all
    #[schemars(with = "[usize; 2]")]
    pub Option<Span>,
);

/// The arguments of every tool that measures two objects over time.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Pair {
    pub a: ObjectRef,
    pub b: ObjectRef,
    #[serde(default)]
    pub range: Range,
}

/// A tool without its type.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    name: &'static str,
    spec: fn() -> Spec,
    call: fn(&Toolbox, Value) -> Result<Output>,
}

pub(super) const fn entry<T: Tool>() -> Entry {
    Entry {
        name: T::NAME,
        spec: || Spec {
            name: T::NAME,
            description: T::DESCRIPTION,
            schema: schema::<T>(),
            gives_picture: T::GIVES_PICTURE,
        },
        call: |toolbox, arguments| {
            let output = parse::<T>(arguments)?.run(toolbox)?;
            if output.image.is_some() && !T::GIVES_PICTURE {
                return Err(Error::failed(
                    T::NAME,
                    "it gave a picture without saying that it would",
                    "Set its GIVES_PICTURE",
                ));
            }
            Ok(output)
        },
    }
}

/// The paper has this many of the tools.
pub(crate) const PAPERS_TOOLS: usize = 8;

/// Every built-in tool, the paper's eight first.
pub fn specs() -> Vec<Spec> {
    BUILT_IN.iter().map(|tool| (tool.spec)()).collect()
}

fn schema<A: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<A>().to_value();
    strip(&mut schema);
    schema
}

/// Drops what only costs a model tokens, and what strict servers refuse.
fn strip(schema: &mut Value) {
    match schema {
        Value::Object(keys) => {
            keys.retain(|key, _| !["title", "format", "default"].contains(&key.as_str()));
            for (key, value) in keys.iter_mut() {
                match value {
                    // These keys are the names of arguments.
                    Value::Object(named) if key == "properties" => {
                        named.values_mut().for_each(strip)
                    }
                    _ => strip(value),
                }
            }
            // Vertex takes nothing beside `anyOf`, so each choice gets the other keys.
            if let Some(Value::Array(choices)) = keys.remove("anyOf") {
                let flat = choices.iter().flat_map(|it| {
                    it["anyOf"].as_array().map_or(std::slice::from_ref(it), Vec::as_slice)
                });
                let joined = |choice: &Value| {
                    choice
                        .as_object()
                        .into_iter()
                        .flatten()
                        .chain(&*keys)
                        .map(|(k, v)| (k.clone(), v.clone()))
                        .collect::<Value>()
                };
                let choices = flat.map(joined).collect();
                *keys = Map::from_iter([("anyOf".to_owned(), choices)]);
            }
        }
        Value::Array(items) => items.iter_mut().for_each(strip),
        _ => {}
    }
}

/// Reads what a model plainly meant: `"4"` and `4.0` for 4, `"[1, 2]"` for a list.
fn coerced(value: Value) -> Value {
    match value {
        Value::String(text) => match serde_json::from_str(&text) {
            Ok(Value::String(_)) | Err(_) => Value::String(text),
            Ok(inner) => coerced(inner),
        },
        Value::Number(number) => match number.as_f64() {
            Some(real) if real.fract() == 0.0 && real.abs() < 1e15 => (real as i64).into(),
            _ => Value::Number(number),
        },
        Value::Array(items) => items.into_iter().map(coerced).collect(),
        other => other,
    }
}

/// Whether an argument may be any value of a JSON type.
fn takes(argument: &Value, kind: &str) -> bool {
    let listed = |key: &str| argument[key].as_array().into_iter().flatten();
    let is_typed = argument["type"] == kind || listed("type").any(|it| it == kind);
    is_typed && argument["enum"].is_null() || listed("anyOf").any(|choice| takes(choice, kind))
}

fn parse<A: Tool>(arguments: Value) -> Result<A> {
    let schema = schema::<A>();
    let refuse = |cause: String| {
        let remedy = format!("Call it as {}", signature(A::NAME, &schema));
        Error::bad_input(A::NAME, cause, remedy)
    };
    let given = match arguments {
        Value::Null => Map::new(),
        Value::Object(given) => given,
        _ => return Err(refuse("the arguments are not a JSON object".into())),
    };
    let read = |(key, value): (String, Value)| {
        let takes = |kind| takes(&schema["properties"][&key], kind);
        // An object may be named "1" or "true", so text stays as it is wherever text is wanted.
        let is_text = |text: &str| takes("string") && !(text.starts_with('[') && takes("array"));
        let value = if value.as_str().is_some_and(is_text) { value } else { coerced(value) };
        (key, value)
    };
    let given: Map<_, _> = given.into_iter().map(read).filter(|(_, v)| !v.is_null()).collect();
    serde_path_to_error::deserialize(Value::Object(given)).map_err(|error| {
        let (path, cause) = (error.path().to_string(), error.into_inner().to_string());
        let names_itself = path == "." || cause.starts_with("unknown field") && !path.contains('.');
        refuse(if names_itself { cause } else { format!("`{path}`: {cause}") })
    })
}

/// `name(required, [optional])`.
pub(crate) fn signature(name: &str, schema: &Value) -> String {
    let is_required = |key: &str| {
        schema["required"].as_array().is_some_and(|keys| keys.iter().any(|other| other == key))
    };
    let keys = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    let shown = keys.map(|key| if is_required(key) { key.clone() } else { format!("[{key}]") });
    format!("{name}({})", shown.collect::<Vec<_>>().join(", "))
}

impl Toolbox {
    /// Adds a tool, which a model and MCP are then offered. It replaces one of the same name.
    pub fn with_tool<T: Tool>(mut self) -> Self {
        match self.tools.iter_mut().find(|tool| tool.name.eq_ignore_ascii_case(T::NAME)) {
            Some(tool) => *tool = entry::<T>(),
            None => self.tools.push(entry::<T>()),
        }
        self
    }

    /// The built-in tools, and then those that were added.
    pub fn specs(&self) -> Vec<Spec> {
        self.tools.iter().map(|tool| (tool.spec)()).collect()
    }

    /// Calls a tool by name. A wrong name or argument is [`Error::BadInput`], and says what is right.
    pub fn call(&self, name: &str, arguments: Value) -> Result<Output> {
        let Some(tool) = self.tools.iter().find(|tool| tool.name.eq_ignore_ascii_case(name)) else {
            let remedy = format!(
                "Use one of: {}",
                self.tools.iter().map(|tool| tool.name).collect::<Vec<_>>().join(", ")
            );
            return Err(Error::bad_input(format!("{name:?}"), "no such tool", remedy));
        };
        (tool.call)(self, arguments)
    }

    /// [`Toolbox::call`], with numbers rounded and long series summarised for a language model.
    pub fn call_for_model(&self, name: &str, arguments: Value) -> Result<Output> {
        let output = self.call(name, arguments)?;
        Ok(Output { value: summary::for_model(output.value), ..output })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn schemas_stand_alone_and_name_the_contracts_arguments() {
        let signatures: Vec<String> =
            specs().iter().map(|spec| signature(spec.name, &spec.schema)).collect();
        let expected = "objects([range]) distance(a, b, [range]) overlap(a, b, [range]) contact_point(a, b, \
             timestep) trajectory(object, [range]) displacement(object, start, end, [near]) \
             relative_motion(a, b, [range]) frame(timestep, [marks], [pixel], [pixels], [zoom]) \
             contacts(a, b, [range]) tip(object, [range]) moving(object, [range], [direction]) \
             deformation(object, [near], [range]) events(a, b, [range]) follow(pixel, timestep, \
             [range]) graph([range]) motion([range]) tip_distance(a, b, [range]) sheet(timesteps, \
             [marks], [pixel], [pixels], [zoom])";
        // Tools are only ever added, at the end.
        assert!(signatures.join(" ").starts_with(expected), "{signatures:?}");
        assert!(!serde_json::to_string(&specs()).unwrap().contains("$ref"));
        for spec in specs() {
            for property in spec.schema["properties"].as_object().unwrap().values() {
                let choices = property["anyOf"].as_array();
                let is_plain = |choices: &Vec<Value>| {
                    choices.iter().all(|it| it["type"].is_string())
                        && property.as_object().unwrap().len() == 1
                };
                assert!(choices.map_or(property["type"].is_string(), is_plain), "{property}");
            }
        }
    }

    #[test]
    fn numbers_and_lists_may_arrive_as_text() {
        let loose = json!({"object": "7", "start": "2", "end": 8.0, "near": "[10.5, 20]"});
        let request: displacement::Request = parse(loose).unwrap();
        assert_eq!((request.start.0, request.end.0), (2, 8));
        assert_eq!((request.object, request.near), ("7".into(), Some(Near::Pixel([10.5, 20.0]))));
    }

    #[test]
    fn text_arguments_of_any_name_stay_text() {
        #[derive(Deserialize, JsonSchema)]
        struct Note {
            title: String,
            format: Option<String>,
            target: ObjectRef,
        }
        impl Tool for Note {
            const NAME: &'static str = "note";
            const DESCRIPTION: &'static str = "";

            fn run(self, _: &Toolbox) -> Result<Output> {
                Output::of(json!({}))
            }
        }
        assert_eq!(signature("note", &schema::<Note>()), "note(title, [format], target)");
        let note: Note = parse(json!({"title": "3", "format": "[1]", "target": "1"})).unwrap();
        assert_eq!((&*note.title, note.format.as_deref()), ("3", Some("[1]")));
        assert_eq!(note.target, "1".into());
    }

    #[test]
    fn broken_arguments_are_named_beside_the_signature() {
        for (arguments, word) in [
            (json!({"a": 0, "b": 1}), "missing field `timestep`"),
            (json!({"a": 0, "b": 1, "timestep": -1}), "`timestep`"),
            (json!({"a": 0, "b": 1, "timestep": 2.5}), "`timestep`"),
            (json!({"a": [], "b": 1, "timestep": 1}), "name or id"),
            (json!({"a": 0, "b": 1, "time": 1}), "unknown field `time`"),
            (json!([0, 1, 2]), "not a JSON object"),
        ] {
            let message = parse::<contact_point::Request>(arguments).unwrap_err().to_string();
            assert!(message.contains(word) && message.contains("(a, b, timestep)"), "{message}");
        }
    }
}
