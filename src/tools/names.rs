//! How a caller names an object or a place.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::Toolbox;
use crate::geometry::Timestep;
use crate::scene::{Object, ObjectId};
use crate::{Error, Result};

/// An object by id, by name, or by class where that is unambiguous, in any letter case.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(untagged, expecting = "expected an object's name or id")]
#[non_exhaustive]
pub enum ObjectRef {
    /// Its id.
    Id(ObjectId),
    /// Its name or class, or its id written out.
    Name(String),
}

impl From<ObjectId> for ObjectRef {
    fn from(id: ObjectId) -> Self {
        Self::Id(id)
    }
}

impl From<&str> for ObjectRef {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl JsonSchema for ObjectRef {
    fn schema_name() -> Cow<'static, str> {
        "ObjectRef".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "string"}, {"type": "integer"}]})
    }
}

/// A place that narrows a measurement to part of an object.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected an object's name or id, or a pixel [x, y]")]
#[non_exhaustive]
pub enum Near {
    /// Where another object, or an instrument's tip, comes closest.
    Object(ObjectRef),
    /// A pixel at the first timestep.
    Pixel([f32; 2]),
}

/// Lower case, with any run of spaces, hyphens and underscores as one space.
fn plain(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| c.is_whitespace() || c == '_' || c == '-');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn listed<'a>(objects: impl IntoIterator<Item = &'a Object>) -> String {
    let each = objects.into_iter().map(|object| format!("{} (id {})", object.name, object.id));
    each.collect::<Vec<_>>().join(", ")
}

fn find<'a>(objects: &'a [Object], wanted: &ObjectRef) -> Result<&'a Object> {
    let (text, found) = match wanted {
        ObjectRef::Id(id) => (id.to_string(), objects.get(*id)),
        ObjectRef::Name(name) => {
            let exact = objects.iter().find(|object| object.name == *name);
            let loose = || objects.iter().find(|object| plain(&object.name) == plain(name));
            let numbered = || objects.get(name.trim().parse::<usize>().ok()?);
            (name.clone(), exact.or_else(loose).or_else(numbered))
        }
    };
    let of_class: Vec<&Object> =
        objects.iter().filter(|object| plain(&object.class) == plain(&text)).collect();
    let (cause, remedy) = match (found, of_class.as_slice()) {
        (Some(object), _) | (None, &[object]) => return Ok(object),
        _ if objects.is_empty() => (
            "this scene has no objects",
            "Reconstruct it again with --prompts or --masks".to_owned(),
        ),
        (None, []) => ("no such object", format!("Use one of: {}", listed(objects))),
        (None, _) => ("several objects have this class", format!("Name one: {}", listed(of_class))),
    };
    Err(Error::bad_input(format!("{text:?}"), cause, remedy))
}

impl Toolbox {
    /// The object that a name, class or id stands for. The error lists the right names.
    pub fn find(&self, object: impl Into<ObjectRef>) -> Result<&Object> {
        find(self.scene.objects(), &object.into())
    }

    pub(super) fn find_pair(&self, a: ObjectRef, b: ObjectRef) -> Result<[&Object; 2]> {
        let [a, b] = [self.find(a)?, self.find(b)?];
        if a.id == b.id {
            let cause = format!("both are {}", a.name);
            return Err(Error::bad_input("a and b", cause, "Name two different objects"));
        }
        Ok([a, b])
    }

    /// The same, unless it lies on the scope's border, which a scene stores as black with no depth.
    pub(super) fn checked_off_border(
        &self,
        argument: &str,
        pixel: [f32; 2],
        timestep: Timestep,
    ) -> Result<[f32; 2]> {
        /// JPEG leaves this much of the picture in the black beside it.
        const BLACK: u8 = 24;
        let (scene, at) =
            (&self.scene, self.scene.scaling().to_working(self.checked_pixel(argument, pixel)?));
        if scene.maps(timestep)?.is_some_and(|maps| maps.depth.nearest(at) == Some(0.0))
            && let Some(image) = scene.working_image(timestep.0 * scene.stride())?
            && let Some((x, y)) = scene.scaling().working.pixel_at(at)
            && image[(x as u32, y as u32)].0.iter().all(|&level| level < BLACK)
        {
            let cause = format!("{pixel:?} is on the scope's black border");
            return Err(Error::bad_input(argument, cause, "Give a pixel inside the picture"));
        }
        Ok(pixel)
    }

    pub(super) fn checked_pixel(&self, argument: &str, pixel: [f32; 2]) -> Result<[f32; 2]> {
        let size = self.scene.size();
        size.pixel_at(pixel).map(|_| pixel).ok_or_else(|| {
            let remedy =
                format!("Use x from 0 to {} and y from 0 to {}", size.width - 1, size.height - 1);
            Error::bad_input(argument, format!("{pixel:?} is outside the {size} picture"), remedy)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::Kind;

    fn objects() -> Vec<Object> {
        let rows =
            [("front grasper", "Grasper"), ("back grasper", "Grasper"), ("GB", "Gallbladder")];
        let object = |(id, (name, class)): (usize, (&str, &str))| Object {
            id,
            name: name.into(),
            class: class.into(),
            kind: Kind::from_name(class),
        };
        rows.into_iter().enumerate().map(object).collect()
    }

    #[test]
    fn objects_are_found_by_id_name_or_class_in_any_case() {
        let objects = objects();
        for (wanted, id) in [("Back_Grasper", 1), ("gb", 2), ("GALLBLADDER", 2), ("0", 0)] {
            assert_eq!(find(&objects, &wanted.into()).unwrap().id, id, "{wanted}");
        }
        assert_eq!(find(&objects, &1.into()).unwrap().name, "back grasper");
    }

    #[test]
    fn a_wrong_or_ambiguous_name_gets_the_right_ones() {
        let message = |wanted: ObjectRef| find(&objects(), &wanted).unwrap_err().to_string();
        assert!(message("spleen".into()).contains("back grasper (id 1), GB (id 2)"));
        assert!(message(3.into()).contains("no such object"));
        let ambiguous = message("grasper".into());
        assert!(ambiguous.contains("front grasper") && !ambiguous.contains("GB"), "{ambiguous}");
    }
}
