//! Which objects a clause means: by name, else by where they are, else by what they do.

use super::inquiry::{Found, Inquiry, count, decline, optional};
use super::query::{Clause, Number, Phrase};
use super::vocabulary::in_name;
use super::words::{Mark, Side, Verb};
use crate::geometry::stats::median;
use crate::scene::{Kind, Object};
use crate::tools::{ANY_TISSUE, CAMERA};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Actor<'a> {
    Object(&'a Object),
    /// Any tissue, labelled or not.
    Tissue,
    /// An instrument outside the picture.
    Unseen,
    Camera,
}

impl<'a> Actor<'a> {
    pub(super) fn name(self) -> &'a str {
        match self {
            Self::Object(object) => &object.name,
            Self::Tissue => ANY_TISSUE,
            Self::Unseen => "an instrument out of view",
            Self::Camera => CAMERA,
        }
    }

    pub(super) fn is(self, kind: Kind) -> bool {
        match self {
            Self::Object(object) => object.kind == kind,
            Self::Tissue => kind == Kind::Tissue,
            Self::Unseen => kind == Kind::Instrument,
            Self::Camera => false,
        }
    }
}

/// For each role, the actors of which any may play it.
pub(super) type Referents<'a> = Vec<Vec<Actor<'a>>>;

pub(super) fn names(actors: &[Actor], joint: &str) -> String {
    actors.iter().map(|actor| actor.name()).collect::<Vec<_>>().join(joint)
}

/// The instruments and the tissues.
pub(super) fn by_kind<'a>(actors: &[Actor<'a>]) -> [Vec<Actor<'a>>; 2] {
    [Kind::Instrument, Kind::Tissue]
        .map(|kind| actors.iter().copied().filter(|it| it.is(kind)).collect())
}

pub(super) fn wrong_referents<T>(actors: &[Actor], wanted: &str) -> Found<T> {
    let named = if actors.is_empty() { "none".into() } else { names(actors, ", ") };
    decline(format!("such a question takes {wanted}, and this one names {named}"))
}

/// These take an instrument and a tissue, even if the words leave one out.
pub(super) const CONTACTS: [Verb; 4] = [Verb::Touch, Verb::Drive, Verb::Force, Verb::Energy];

impl<'a> Inquiry<'a> {
    pub(super) fn every(&self, kind: Kind) -> Vec<Actor<'a>> {
        self.scene.objects().iter().filter(|it| it.kind == kind).map(Actor::Object).collect()
    }

    /// With `is_single`, each role gets one actor, as a place or a length needs.
    pub(super) fn referents(&mut self, clause: &Clause, is_single: bool) -> Found<Referents<'a>> {
        let (mut referents, mut open): (Referents, Vec<_>) = Default::default();
        for phrase in &clause.roles {
            let is_vague = ["tissue", "anything", "something"].contains(&phrase.text.as_str())
                && phrase.picker.is_none()
                && phrase.sides.is_empty();
            let has_instrument = clause.roles.iter().any(|it| it.kind() == Some(Kind::Instrument));
            let is_any = is_vague
                && has_instrument
                && clause.does(&[Verb::Touch])
                && !is_single
                && !phrase.is_asked
                && self.toolbox.find(ANY_TISSUE).is_err();
            let mut actors = if is_any && phrase.kind().is_some() {
                Vec::new()
            } else {
                self.candidates(phrase, clause)?
            };
            if is_any {
                actors.retain(|it| it.is(Kind::Instrument) && !referents.contains(&vec![*it]));
                actors.insert(0, Actor::Tissue);
            }
            // Organs always touch each other, and nobody means that by "anything".
            if phrase.noun.as_ref().is_some_and(|it| it.kind.is_none())
                && clause.does(&CONTACTS)
                && clause.roles.iter().any(|it| it.kind() == Some(Kind::Tissue))
            {
                actors.retain(|it| it.is(Kind::Instrument));
            }
            if phrase.number == Number::All
                && !phrase.is_asked
                && phrase.noun.as_ref().is_some_and(|it| it.kind.is_some())
            {
                referents.extend(actors.into_iter().map(|actor| vec![actor]));
                continue;
            }
            let is_one = phrase.number == Number::One
                && !phrase.is_asked
                && !actors.contains(&Actor::Tissue);
            open.extend(
                (is_one || is_single && !phrase.is_asked)
                    .then_some((referents.len(), Some(phrase))),
            );
            referents.push(actors);
        }
        if referents.is_empty() && clause.verb.is_some() {
            open.extend(is_single.then_some((0, None)));
            referents.push(self.every(if clause.does(&[Verb::Stretch]) {
                Kind::Tissue
            } else {
                Kind::Instrument
            }));
        }
        if let ([role], true) = (
            &referents[..],
            clause.does(&CONTACTS)
                && !clause.roles.iter().any(|it| it.number == Number::All && !it.is_asked),
        ) {
            let has_instrument = role.iter().any(|it| it.is(Kind::Instrument));
            let is_any = has_instrument
                && clause.does(&[Verb::Touch])
                && !is_single
                && self.toolbox.find(ANY_TISSUE).is_err();
            open.extend(is_single.then_some((1, None)));
            referents.push(if is_any {
                vec![Actor::Tissue]
            } else {
                self.every(if has_instrument { Kind::Tissue } else { Kind::Instrument })
            });
        }
        if referents.iter().any(Vec::is_empty) {
            return decline("the scene has no object that could do that");
        }
        open.sort_by_key(|&(role, phrase)| {
            (referents[role].len(), phrase.is_some_and(|it| it.is_other))
        });
        for (role, phrase) in open {
            let settled: Vec<Actor> = (0..referents.len())
                .filter(|&it| it != role && referents[it].len() == 1)
                .map(|it| referents[it][0])
                .collect();
            if referents[role].iter().any(|it| !settled.contains(it)) {
                referents[role].retain(|it| !settled.contains(it));
            }
            if referents[role].len() > 1
                || phrase.and_then(|it| it.noun.as_ref()).is_some_and(|it| it.guessed)
                || phrase.is_none()
            {
                referents[role] = vec![self.choose(clause, phrase, &referents[role], &settled)?];
            }
        }
        Ok(referents)
    }

    /// The actors that fit a phrase's words. There is at least one.
    pub(super) fn candidates(&mut self, phrase: &Phrase, clause: &Clause) -> Found<Vec<Actor<'a>>> {
        let is_unseen = |it: &Clause| it.does(&[Verb::Show]) && it.is_negated();
        if clause.does(&CONTACTS)
            && phrase.kind() != Some(Kind::Tissue)
            && phrase.picker.as_deref().is_some_and(is_unseen)
        {
            return Ok(vec![Actor::Unseen]);
        }
        let mut fitting = self.named(phrase)?;
        let skipped = &phrase.skipped;
        match (&phrase.picker, &fitting[..]) {
            (Some(picker), [one]) if optional(self.picked(picker, &fitting, false))?.is_none() => {
                self.doubt(format!(
                    "\"{}\" is not seen to fit {}, and was left out.",
                    picker.said,
                    one.name()
                ));
            }
            (Some(_), [_]) => {}
            (Some(picker), _) => {
                fitting = self.picked(picker, &fitting, phrase.number == Number::One)?
            }
            _ => {}
        }
        if let Some(word) = skipped.first().filter(|_| fitting.len() > 1) {
            return decline(format!(
                "the rules do not know \"{word}\", and it could be any of {}",
                names(&fitting, ", ")
            ));
        } else if !skipped.is_empty() {
            self.note(format!("Not understood, and left out: \"{}\".", skipped.join("\", \"")));
        }
        for other in &phrase.others {
            fitting.extend(self.candidates(other, clause)?);
        }
        Ok(fitting)
    }

    /// The objects that fit a phrase's noun and sides.
    fn named(&mut self, phrase: &Phrase) -> Found<Vec<Actor<'a>>> {
        let Some(noun) = &phrase.noun else { return Ok(vec![Actor::Camera]) };
        let objects = self.scene.objects();
        let mut fitting: Vec<Actor> =
            noun.objects.iter().map(|&id| Actor::Object(&objects[id])).collect();
        let sides_of = |actor: &Actor| in_name(actor.name()).1;
        let is_opposite = |side: &Side| {
            phrase.sides.iter().any(|wanted| side.axis().0 == wanted.axis().0 && side != wanted)
        };
        fitting.retain(|actor| !sides_of(actor).iter().any(is_opposite));
        let sides: String =
            phrase.sides.iter().map(|side| format!("{side:?} ").to_lowercase()).collect();
        if fitting.is_empty() {
            let known = names(&objects.iter().map(Actor::Object).collect::<Vec<_>>(), ", ");
            return decline(format!(
                "the scene has no \"{sides}{}\" (its objects: {known})",
                phrase.text
            ));
        }
        if (phrase.number == Number::All || phrase.is_other && phrase.text != "tissue")
            && fitting.len() == 1
            && noun.objects.len() == 1
            && noun.kind == Some(Kind::Instrument)
            && !phrase.is_asked
            && phrase.text != "instruments"
        {
            return decline(format!(
                "it is about several \"{}\", and the scene has only {}",
                phrase.text,
                fitting[0].name()
            ));
        }
        let agreeing =
            |actor: &Actor| sides_of(actor).iter().filter(|it| phrase.sides.contains(it)).count();
        let most = fitting.iter().map(agreeing).max().unwrap_or(0);
        fitting.retain(|actor| agreeing(actor) == most);
        if fitting.len() > 1 && !phrase.sides.is_empty() {
            let chosen = self.outermost(&fitting, &phrase.sides)?;
            self.note(format!("By its position, the {sides}one is {}.", chosen.name()));
            return Ok(vec![chosen]);
        }
        let named = noun.named.filter(|_| {
            phrase.number != Number::All
                && !phrase.is_other
                && phrase.sides.is_empty()
                && phrase.picker.is_none()
        });
        Ok(named.map_or(fitting, |id| vec![Actor::Object(&objects[id])]))
    }

    /// The actor that lies farthest towards the given sides during the question's time, or else ever.
    fn outermost(&self, actors: &[Actor<'a>], sides: &[Side]) -> Found<Actor<'a>> {
        for times in [self.times.clone(), vec![self.whole()]] {
            let (mut aside, mut scored) = (Self { times, ..self.aside() }, Vec::new());
            for &actor in actors {
                scored.extend(
                    median(aside.towards(actor, sides, false)?.into_iter().flatten())
                        .map(|score| (score, actor)),
                );
            }
            if let Some((_, actor)) = scored.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
                return Ok(actor);
            }
        }
        decline(format!("none of {} is ever in view", names(actors, ", ")))
    }

    /// Those of whom `picker` holds: of a place at the question's time, and else at any. "The one next to" is the nearest.
    fn picked(
        &mut self,
        picker: &Clause,
        actors: &[Actor<'a>],
        is_one: bool,
    ) -> Found<Vec<Actor<'a>>> {
        let is_placed = picker.does(&[Verb::Near, Verb::Lie]);
        let mut aside = Self {
            times: if is_placed { self.times.clone() } else { vec![self.whole()] },
            ..self.aside()
        };
        let mut referents = aside.referents(
            &Clause { roles: picker.roles[1..].to_vec(), verb: None, ..Clause::default() },
            false,
        )?;
        referents.insert(0, actors.to_vec());
        if referents.len() == 1 && picker.does(&CONTACTS) {
            referents.push(self.every(if actors[0].is(Kind::Tissue) {
                Kind::Instrument
            } else {
                Kind::Tissue
            }));
        }
        let found = aside.select(picker, &referents, 0, is_one && picker.does(&[Verb::Near]))?;
        let found: Vec<Actor> = found.into_iter().map(|it| it.0).collect();
        if let Some(word) = picker.unused() {
            return super::parse::refuse(word);
        }
        if found.is_empty() {
            return decline(format!("\"{}\" fits none of {}", picker.said, names(actors, ", ")));
        }
        self.has_leant |= aside.has_leant;
        self.answer.doubtful |= aside.answer.doubtful;
        self.note(format!("\"{}\" picks out {}.", picker.said, names(&found, ", ")));
        Ok(found)
    }

    /// One of several that the words do not tell apart: the only one in view, or the only one that
    /// touches the clause's other object. Pieces of one tissue are stood for by the largest.
    fn choose(
        &mut self,
        clause: &Clause,
        phrase: Option<&Phrase>,
        actors: &[Actor<'a>],
        settled: &[Actor],
    ) -> Found<Actor<'a>> {
        let listed = self.toolbox.objects(Some(self.span()))?.objects;
        let summary = |actor: &Actor| listed.iter().find(|it| it.object.name == actor.name());
        let mut left = actors.to_vec();
        let mut prefer = |is_better: &dyn Fn(&Actor) -> bool| {
            if left.iter().any(is_better) {
                left.retain(is_better);
            }
        };
        prefer(&|it| summary(it).is_some_and(|it| !it.present.is_empty()));
        let mut aside = Self { times: vec![self.around(self.span())], ..self.aside() };
        let mut scored = Vec::new();
        for &actor in actors {
            let has_jaws = clause.does(&[Verb::Open])
                && actor.is(Kind::Instrument)
                && aside.tip(actor.name())?.jaw_openings.iter().any(Option::is_some);
            scored.extend(has_jaws.then_some((actor, 1, 0.0)));
            for other in settled
                .iter()
                .filter(|it| {
                    actor.is(Kind::Instrument) != it.is(Kind::Instrument)
                        && matches!(it, Actor::Object(_))
                })
                .take(1)
            {
                let found = aside.contacts(actor.name(), other.name())?;
                let known = || found.probabilities.iter().flatten();
                // Who lets go is the one whose touch fades.
                let fading =
                    known().next().zip(known().next_back()).filter(|_| clause.has(Mark::Stop));
                let likelihood = fading.map_or(known().sum(), |(before, after)| before - after);
                let landmark = clause.roles.iter().find_map(|it| it.picker.as_ref()?.roles.get(1));
                let landmark = optional(landmark.map_or(decline(""), |it| aside.named(it)))?
                    .map(|it| it[0])
                    .filter(|it| actor.is(Kind::Instrument) && *it != actor);
                let gaps =
                    landmark.map(|it| aside.contacts(actor.name(), it.name())).transpose()?;
                scored.push((
                    actor,
                    count(&found.ranges),
                    gaps.and_then(|it| median(it.gaps.into_iter().flatten()))
                        .map_or(likelihood, |gap| -gap),
                ));
            }
        }
        prefer(&|actor| scored.iter().any(|it| it.0 == *actor && it.1 > 0));
        let is_one_tissue = phrase.and_then(|it| it.noun.as_ref()).is_some_and(|it| !it.guessed)
            && left.windows(2).all(|pair| {
                pair[0].is(Kind::Tissue)
                    && summary(&pair[0]).map(|it| &it.object.class)
                        == summary(&pair[1]).map(|it| &it.object.class)
            });
        let likeliest = scored
            .iter()
            .filter(|it| left.contains(&it.0))
            .max_by(|a, b| a.2.total_cmp(&b.2))
            .map(|it| it.0);
        let is_timed = self.question.timestep.is_some()
            || self.question.range.is_some()
            || self.question.expects.is_some();
        let subject = phrase.map_or("The other object".into(), |it| format!("\"{}\"", it.text));
        let chosen = match (left.iter().max_by_key(|it| summary(it).map(|it| it.points)), likeliest)
        {
            (Some(&actor), _) if left.len() == 1 || is_one_tissue => actor,
            (_, Some(actor))
                if is_timed && clause.does(&CONTACTS)
                    || phrase.is_none_or(|it| it.number == Number::Any) =>
            {
                self.doubt(format!("{subject} could be any of {}.", names(&left, ", ")));
                actor
            }
            _ => {
                return decline(format!(
                    "{subject} could be any of {}; name one",
                    names(actors, ", ")
                ));
            }
        };
        self.note(format!("{subject} was taken to be {}.", chosen.name()));
        Ok(chosen)
    }
}
