//! Which objects a question means: by name, else by where they are, else by what they touch.

use super::inquiry::{Found, Inquiry, decline};
use super::sentence::Mention;
use super::vocabulary::{Action, Ask, Meaning, Side, meanings_in};
use crate::geometry::stats::median;
use crate::scene::{Kind, Object};
use crate::tools::ANY_TISSUE;

/// The objects of a question, in the order of its words.
#[derive(Debug, Default)]
pub(super) struct Cast<'a> {
    pub all: Vec<&'a Object>,
    pub instruments: Vec<&'a Object>,
    pub tissues: Vec<&'a Object>,
    /// Whether it asks when an instrument touches tissue of any kind, labelled or not.
    pub any_tissue: bool,
}

fn names(objects: &[&Object]) -> String {
    objects.iter().map(|object| object.name.as_str()).collect::<Vec<_>>().join(", ")
}

fn sides_in_name(object: &Object) -> Vec<Side> {
    let side = |meaning| if let Meaning::Side(side) = meaning { Some(side) } else { None };
    meanings_in(&object.name).into_iter().filter_map(side).collect()
}

impl<'a> Inquiry<'a> {
    pub(super) fn cast(&mut self) -> Found<Cast<'a>> {
        let mut mentions = self.sentence.mentions.clone();
        let is_any =
            |it: &Mention| it.text == ANY_TISSUE && it.noun.named.is_none() && it.sides.is_empty();
        let any_tissue = self.sentence.actions == [Action::Touch]
            && !matches!(
                self.sentence.ask,
                Ask::Where | Ask::Point | Ask::Way | Ask::How | Ask::Far
            )
            && mentions.iter().any(is_any)
            && mentions.iter().any(|it| it.noun.kind == Kind::Instrument);
        mentions.retain(|mention| !(any_tissue && is_any(mention)));
        let mut choices = Vec::new();
        for mention in &mentions {
            choices.push(self.candidates(mention)?);
        }
        // "What does it touch?" and "Which instruments move?" are about every candidate.
        let keeps_all = |mention: &Mention| mention.noun.plural || self.sentence.ask == Ask::What;
        let mut open: Vec<usize> =
            (0..mentions.len()).filter(|&k| !keeps_all(&mentions[k])).collect();
        open.sort_by_key(|&k| (choices[k].len(), mentions[k].other));
        for k in open {
            let others = choices.iter().enumerate().filter(|(other, _)| *other != k);
            let settled: Vec<&Object> = others
                .filter(|(_, choice)| choice.len() == 1)
                .map(|(_, choice)| choice[0])
                .collect();
            if choices[k].len() > 1 {
                choices[k].retain(|object| !settled.contains(object));
            }
            if choices[k].len() > 1 || mentions[k].noun.guessed {
                let chosen = self.choose(&mentions[k], &choices[k], &settled)?;
                self.note(format!("\"{}\" was taken to be {}.", mentions[k].text, chosen.name));
                choices[k] = vec![chosen];
            }
        }
        let mut cast = Cast { any_tissue, ..Cast::default() };
        for object in choices.into_iter().flatten() {
            if !cast.all.contains(&object) {
                cast.all.push(object);
                let is_instrument = object.kind == Kind::Instrument;
                if is_instrument { &mut cast.instruments } else { &mut cast.tissues }.push(object);
            }
        }
        Ok(cast)
    }

    /// The objects that fit a mention's noun and sides.
    fn candidates(&mut self, mention: &Mention) -> Found<Vec<&'a Object>> {
        let objects = self.toolbox.scene().objects();
        let mut fitting: Vec<&Object> =
            mention.noun.objects.iter().map(|&id| &objects[id]).collect();
        let opposes = |a: Side, b: &Side| a.axis().0 == b.axis().0 && a != *b;
        let is_opposite = |side| mention.sides.iter().any(|wanted| opposes(side, wanted));
        fitting.retain(|object| !sides_in_name(object).into_iter().any(is_opposite));
        if fitting.is_empty() {
            let sides = mention.sides.iter().map(|side| format!("{side:?} ").to_lowercase());
            let known = if objects.is_empty() {
                "none".into()
            } else {
                names(&objects.iter().collect::<Vec<_>>())
            };
            let wanted = sides.collect::<String>() + &mention.text;
            return decline(format!("the scene has no \"{wanted}\" (its objects: {known})"));
        }
        if mention.noun.plural
            && fitting.len() == 1
            && mention.noun.kind == Kind::Instrument
            && self.sentence.ask != Ask::What
        {
            return decline(format!(
                "it is about several \"{}\", and the scene has only {}",
                mention.text, fitting[0].name
            ));
        }
        let agreeing = |object: &Object| {
            sides_in_name(object).iter().filter(|s| mention.sides.contains(s)).count()
        };
        let most = fitting.iter().map(|object| agreeing(object)).max().unwrap_or(0);
        fitting.retain(|object| agreeing(object) == most);
        if fitting.len() > 1 && !mention.sides.is_empty() {
            let chosen = self.outermost(&fitting, &mention.sides)?;
            let sides: Vec<String> =
                mention.sides.iter().map(|side| format!("{side:?}").to_lowercase()).collect();
            self.note(format!("By its position, the {} one is {}.", sides.join(" "), chosen.name));
            return Ok(vec![chosen]);
        }
        let named = mention
            .noun
            .named
            .filter(|_| !mention.noun.plural && !mention.other && mention.sides.is_empty());
        Ok(named.map_or(fitting, |id| vec![&objects[id]]))
    }

    /// The object that lies farthest towards the given sides during the question's time.
    fn outermost(&self, objects: &[&'a Object], sides: &[Side]) -> Found<&'a Object> {
        let scene = self.toolbox.scene();
        for range in [Some(self.span()), None] {
            let mut scored = Vec::new();
            for &object in objects {
                let path = self.toolbox.trajectory(object.id, range)?;
                let mut scores = Vec::new();
                for (timestep, position) in path.scope.known(&path.positions) {
                    let Some(window) = scene.window_at(timestep)? else { continue };
                    let Some(camera) = window.camera(timestep) else { continue };
                    let [x, y, z] = camera.camera_from_world.apply(position);
                    // Angles and the logarithm of depth are alike in size and free of scale.
                    let place = [x / z, y / z, (z / window.scene_depth).ln()];
                    scores
                        .push(sides.iter().map(|side| place[side.axis().0] * side.axis().1).sum());
                }
                scored.extend(median(scores).map(|score| (score, object)));
            }
            if let Some((_, object)) = scored.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
                return Ok(object);
            }
        }
        decline(format!("none of {} is ever in view", names(objects)))
    }

    /// One of several that the words do not tell apart: the only one in view, or the only one that
    /// touches the question's other objects. Pieces of one tissue are stood for by the largest.
    fn choose(
        &self,
        mention: &Mention,
        objects: &[&'a Object],
        settled: &[&Object],
    ) -> Found<&'a Object> {
        let listed = self.toolbox.objects(Some(self.span()))?.objects;
        let mut left = objects.to_vec();
        if left.iter().any(|object| !listed[object.id].present.is_empty()) {
            left.retain(|object| !listed[object.id].present.is_empty());
        }
        let mut touching = Vec::new();
        for &object in left.iter().filter(|_| left.len() > 1) {
            for other in settled.iter().filter(|other| other.kind != object.kind).take(1) {
                let touches = self.toolbox.contacts(object.id, other.id, Some(self.span()))?.ranges;
                touching.extend((!touches.is_empty()).then_some(object));
            }
        }
        let left = if touching.is_empty() { left } else { touching };
        let is_one_tissue = mention.noun.kind == Kind::Tissue
            && !mention.noun.guessed
            && left.windows(2).all(|pair| pair[0].class == pair[1].class);
        match left.iter().max_by_key(|object| listed[object.id].points) {
            Some(object) if left.len() == 1 || is_one_tissue => Ok(object),
            _ => decline(format!(
                "\"{}\" could be any of {}; name one",
                mention.text,
                names(objects)
            )),
        }
    }

    /// The tissue that an instrument touches longest, or the instrument for a tissue.
    pub(super) fn partner(&mut self, one: &Object) -> Found<Option<&'a Object>> {
        let mut best = (0, None);
        for other in self.toolbox.scene().objects().iter().filter(|other| other.kind != one.kind) {
            let touches = self.toolbox.contacts(one.id, other.id, Some(self.span()))?.ranges;
            let length = touches.iter().map(|touch| touch.count()).sum();
            best = if length > best.0 { (length, Some(other)) } else { best };
        }
        if let Some(other) = best.1 {
            self.note(format!("The other object was taken to be {}.", other.name));
        }
        Ok(best.1)
    }

    /// The two objects that meet, the instrument first. One alone is paired with its partner.
    pub(super) fn pair(&mut self, cast: &Cast<'a>) -> Found<[&'a Object; 2]> {
        match cast.all[..] {
            [a, b] if b.kind == Kind::Instrument && a.kind != b.kind => Ok([b, a]),
            [a, b] => Ok([a, b]),
            [one] => {
                let Some(other) = self.partner(one)? else {
                    return decline(format!(
                        "nothing is seen to touch {}; name the other object",
                        one.name
                    ));
                };
                Ok(if one.kind == Kind::Instrument { [one, other] } else { [other, one] })
            }
            _ => self.wrong_cast(cast, "two objects"),
        }
    }

    pub(super) fn wrong_cast<T>(&self, cast: &Cast, wanted: &str) -> Found<T> {
        if cast.all.is_empty() {
            let known: Vec<&Object> = self.toolbox.scene().objects().iter().collect();
            return decline(format!("it names none of the scene's objects ({})", names(&known)));
        }
        decline(format!("such a question takes {wanted}, and this one names {}", names(&cast.all)))
    }
}
