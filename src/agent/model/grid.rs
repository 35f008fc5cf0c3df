//! Translation for models that count places from 0 to 1000.
//!
//! Both directions are translated, so that such a model sees one convention only. Otherwise a
//! pixel that it copies from a result could not be told from one that it read off a picture.

use serde_json::{Value, json};

use crate::geometry::Size;
use crate::llm::Coordinates;

#[derive(Debug, Clone, Copy)]
pub(super) struct Places {
    pub coordinates: Coordinates,
    pub size: Size,
}

impl Places {
    pub(super) fn pixel(self, place: [f64; 2]) -> [f64; 2] {
        self.coordinates.to_pixel(place, self.size)
    }

    /// A model's arguments, with their places in pixels.
    pub(super) fn for_tool(self, mut arguments: Value) -> Value {
        if self.coordinates == Coordinates::Pixels {
            return arguments;
        }
        for key in ["pixel", "near", "pixels"] {
            let Some(value) = arguments.get_mut(key) else { continue };
            // The tools accept a list that is written as text, so that must be translated too.
            let listed = value.as_str().and_then(|text| serde_json::from_str(text).ok());
            let given = listed.as_ref().unwrap_or(value);
            let one = |place: &Value| Some(json!(self.pixel(pair(place)?)));
            if let Some(pixels) = one(given).or_else(|| given.as_array()?.iter().map(one).collect())
            {
                *value = pixels;
            }
        }
        if arguments.get("zoom").is_some() {
            arguments["in_thousandths"] = json!(true);
        }
        arguments
    }

    /// A tool's result, with its pixels as the model counts them.
    pub(super) fn for_model(self, mut result: Value) -> Value {
        if self.coordinates != Coordinates::Pixels {
            self.to_grid(&mut result, false);
        }
        result
    }

    fn to_grid(self, value: &mut Value, holds_pixels: bool) {
        if let Some([x, y]) = pair(value).filter(|_| holds_pixels) {
            let along =
                |at: f64, pixels: usize| ((at + 0.5) * 1000.0 / pixels as f64).round() as i64;
            *value = json!([along(x, self.size.width), along(y, self.size.height)]);
            return;
        }
        match value {
            Value::Array(items) => {
                items.iter_mut().for_each(|item| self.to_grid(item, holds_pixels))
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.to_grid(field, holds_pixels || key == "pixel" || key == "pixels");
                }
            }
            _ => {}
        }
    }
}

fn pair(value: &Value) -> Option<[f64; 2]> {
    super::reading::numbers(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRID: Places = Places { coordinates: Coordinates::Grid1000, size: Size::new(500, 250) };

    #[test]
    fn only_pixels_are_translated() {
        let result = json!({
            "range": [2, 3], "pixels": [[99.5, 49.5], null], "in": {"pixel": [-0.5, 249.5]},
        });
        let expected =
            json!({"range": [2, 3], "pixels": [[200, 200], null], "in": {"pixel": [0, 1000]}});
        assert_eq!(GRID.for_model(result), expected);
        let arguments = json!({"range": [2, 3], "pixel": "[200, 200]", "near": "hook"});
        let expected = json!({"range": [2, 3], "pixel": [99.5, 49.5], "near": "hook"});
        assert_eq!(GRID.for_tool(arguments), expected);
    }
}
