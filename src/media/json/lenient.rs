//! A deserializer that accepts the other spellings of a value where they can mean only one thing.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::{Error, Map, Number, Value};

use crate::media::spelling::{plain, suggest};

pub(super) struct Lenient(pub Value);

impl Lenient {
    fn unquoted(self) -> Value {
        let number = self.0.as_str().and_then(|text| text.trim().parse::<Number>().ok());
        number.map_or(self.0, Value::Number)
    }

    fn whole(self) -> Value {
        /// Floats hold every whole number up to here.
        const EXACT: f64 = (1u64 << 53) as f64;
        let value = self.unquoted();
        match value.as_f64() {
            Some(number) if number.fract() == 0.0 && number.abs() < EXACT => (number as i64).into(),
            _ => value,
        }
    }
}

/// Gives keys their field's spelling. A stray key that resembles an absent field is an error, even
/// where other keys are ignored and that field is optional.
fn respell(
    object: Map<String, Value>,
    fields: &'static [&'static str],
) -> Result<Map<String, Value>, Error> {
    let is_field = |key: &String| fields.contains(&key.as_str());
    if object.keys().all(is_field) {
        return Ok(object);
    }
    let mut absent: Vec<&str> =
        fields.iter().copied().filter(|field| !object.contains_key(*field)).collect();
    let respelt = |(key, value): (String, Value)| {
        let meant = absent.iter().position(|field| plain(field) == plain(&key));
        (meant.map_or(key, |at| absent.remove(at).to_owned()), value)
    };
    let object: Map<String, Value> = object.into_iter().map(respelt).collect();
    let is_slip = |key: &&String| !is_field(key) && suggest(key, absent.iter().copied()).is_some();
    match object.keys().find(is_slip) {
        Some(key) => Err(Error::unknown_field(key, fields)),
        None => Ok(object),
    }
}

macro_rules! numbers {
    ($convert:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.$convert().$method(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Lenient {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Array(items) => {
                SeqDeserializer::new(items.into_iter().map(Self)).deserialize_any(visitor)
            }
            Value::Object(object) => {
                let entries =
                    object.into_iter().map(|(key, value)| (Self(key.into()), Self(value)));
                MapDeserializer::new(entries).deserialize_any(visitor)
            }
            scalar => scalar.deserialize_any(visitor),
        }
    }

    numbers!(whole: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    numbers!(whole: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    numbers!(unquoted: deserialize_f32 deserialize_f64);

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0 {
            Value::Number(number) => visitor.visit_string(number.to_string()),
            other => other.deserialize_string(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let Value::Object(object) = self.0 else {
            // serde would fill the fields from a list by position, and name a Rust type otherwise.
            let keys = fields.join("`, `");
            return Err(Error::custom(format!("expected an object with the keys `{keys}`")));
        };
        Self(respell(object, fields)?.into()).deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let typed = self.0.as_str().filter(|word| !variants.contains(word)).map(plain);
        let meant = variants.iter().find(|variant| typed == Some(plain(variant)));
        meant.map_or(self.0, |&variant| variant.into()).deserialize_enum(name, variants, visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i128 u128 char str bytes byte_buf unit unit_struct seq tuple tuple_struct map
        identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Lenient {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
