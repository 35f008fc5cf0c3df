//! A question's form: what it asks, about which objects, doing what, and when.

use super::tokens::{Noun, Sense, Token};
use super::vocabulary::{Action, Ask, Aspect, Glue, Meaning, Side};
use crate::scene::Kind;

/// A noun with the words that narrow it down.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Mention {
    pub text: String,
    pub noun: Noun,
    pub sides: Vec<Side>,
    /// "The other grasper".
    pub other: bool,
}

/// A time that the words give, in their own unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Time {
    pub unit: Glue,
    pub first: f64,
    pub last: Option<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Sentence {
    pub ask: Ask,
    pub actions: Vec<Action>,
    pub aspects: Vec<Aspect>,
    pub mentions: Vec<Mention>,
    /// The way that something is said to move.
    pub headings: Vec<Side>,
    /// Whether the first object comes after "relative to".
    pub reference_first: bool,
    pub time: Option<Time>,
    /// Words that were skipped.
    pub unknown: Vec<String>,
}

impl Sentence {
    pub(super) fn does(&self, actions: &[Action]) -> bool {
        self.actions.iter().any(|action| actions.contains(action))
    }

    pub(super) fn has(&self, aspect: Aspect) -> bool {
        self.aspects.contains(&aspect)
    }
}

/// Takes "at timestep 4", "from frame 8 to 40" or "between 1 and 2 seconds" out of the tokens.
fn take_time(tokens: &mut Vec<Token>) -> Result<Option<Time>, String> {
    let number = |token: &Token| if let Sense::Number(n) = token.sense { Some(n) } else { None };
    let mut times = Vec::new();
    for (k, value) in tokens.iter().enumerate().filter_map(|(k, token)| Some((k, number(token)?))) {
        let before = k.checked_sub(1).map(|k| &tokens[k]);
        let counted =
            [Glue::Timestep, Glue::Frame].into_iter().find(|&u| before.is_some_and(|t| t.is(u)));
        let timed = tokens.get(k + 1).is_some_and(|token| {
            token.is(Glue::Seconds) || ["s", "second"].contains(&token.text.as_str())
        });
        times.push((value, counted.or(timed.then_some(Glue::Seconds))));
    }
    let has = |word: &str| tokens.iter().any(|token| token.text == word);
    let time = match times[..] {
        [] => None,
        [(first, Some(unit))] if has("at") || has("in") || has("on") => {
            Some(Time { unit, first, last: None })
        }
        [(first, a), (last, b)] if a.zip(b).is_none_or(|(a, b)| a == b) && a.or(b).is_some() => {
            a.or(b).map(|unit| Time { unit, first, last: Some(last) })
        }
        [(first, _), ..] => return Err(format!("it is not clear what {first} counts")),
    };
    tokens.retain(|token| number(token).is_none());
    Ok(time)
}

/// Reads the noun at `at` with what belongs to it, and returns where its phrase ends.
fn read_mention(tokens: &[Token], at: usize, noun: &Noun, sentence: &mut Sentence) -> usize {
    let is_modifier = |token: &Token| {
        token.side().is_some()
            || [Glue::Both, Glue::Other, Glue::And].iter().any(|&glue| token.is(glue))
    };
    let modifiers = tokens[..at].iter().rev().take_while(|token| is_modifier(token)).count();
    let mut before = &tokens[at - modifiers..at];
    while before.first().is_some_and(|token| token.is(Glue::And)) {
        before = &before[1..];
    }
    let mut mention = Mention {
        text: tokens[at].text.clone(),
        noun: noun.clone(),
        sides: Vec::new(),
        other: before.iter().any(|token| token.is(Glue::Other)),
    };
    mention.noun.plural |= before.iter().any(|token| token.is(Glue::Both));

    let mut end = at + 1;
    loop {
        let is_small =
            |token: &&Token| token.is(Glue::Article) || token.text == "that" || token.text == "is";
        let skip = |from: usize| from + tokens.iter().skip(from).take_while(is_small).count();
        let (link, after_link) = (tokens.get(skip(end)), skip(skip(end) + 1));
        let linked = tokens.get(after_link);
        // "The gallbladder fundus" is one thing.
        if let Some(next) = tokens.get(end).and_then(Token::noun)
            && next.objects.iter().any(|id| mention.noun.objects.contains(id))
        {
            mention.noun.objects.retain(|id| next.objects.contains(id));
            end += 1;
        // "The connective tissue of the gallbladder" is the first, if the scene has it.
        } else if let Some(whole) =
            linked.filter(|_| link.is_some_and(|l| l.is(Glue::Of))).and_then(Token::noun)
        {
            let is_vague = mention.noun.objects.is_empty() || mention.text == "tissue";
            if is_vague && whole.kind == Kind::Tissue {
                mention.noun = whole.clone();
            }
            end = after_link + 1;
        // "The grasper in the back"; but "pull the liver to the left" is a heading.
        } else if let Some(side) = linked.and_then(Token::side)
            && link.is_some_and(|link| {
                link.is(Glue::Place) && (link.text != "to" || noun.kind == Kind::Instrument)
            })
        {
            mention.sides.push(side);
            end = after_link + 1;
        } else {
            break;
        }
    }

    // "The left and right grasper" are two.
    let groups: Vec<&[Token]> = before.split(|token| token.is(Glue::And)).collect();
    for group in &groups {
        let mut one = mention.clone();
        one.sides.extend(group.iter().filter_map(Token::side));
        one.noun.plural &= groups.len() == 1;
        sentence.mentions.push(one);
    }
    let attached = before.iter().filter_map(Token::side).count();
    sentence.headings.truncate(sentence.headings.len().saturating_sub(attached));
    end
}

/// "The front and back grasper", where only the second is a name that was matched whole, and
/// "the left one", get the noun that they leave out.
fn restore_nouns(tokens: &mut Vec<Token>, general: impl Fn(&Noun) -> Noun) {
    let mut k = 0;
    while k + 1 < tokens.len() {
        let is_named = |token: &&Token| token.noun().is_some_and(|noun| noun.named.is_some());
        let is_qualifier = tokens[k].side().is_some() || tokens[k].is(Glue::Other);
        let following = tokens[k + 2..].iter().find(|token| !token.is(Glue::Article));
        let omitted = if is_qualifier && tokens[k + 1].is(Glue::And) {
            following
                .filter(|token| is_named(token) && token.text.contains(' '))
                .and_then(Token::noun)
        } else if is_qualifier && tokens[k + 1].text == "one" {
            tokens[..k].iter().filter_map(Token::noun).find(|noun| noun.kind == Kind::Instrument)
        } else {
            None
        };
        if let Some(noun) = omitted {
            let token = Token { text: "instrument".into(), sense: Sense::Noun(general(noun)) };
            let replaced = usize::from(tokens[k + 1].text == "one");
            tokens.splice(k + 1..k + 1 + replaced, [token]);
        }
        k += 1;
    }
}

/// What is asked for. Other question words may stand in a question without asking anything.
fn main_ask(tokens: &[Token]) -> Result<Ask, String> {
    let mut asks: Vec<Ask> = tokens.iter().filter_map(Token::ask).collect();
    // "What is the direction", "the grasper which is left", "the moment where the gap is least".
    if asks.iter().any(|&ask| ask != Ask::What) {
        asks.retain(|&ask| ask != Ask::What);
    }
    let is_time = |ask: &Ask| matches!(ask, Ask::When | Ask::Moment | Ask::During | Ask::Point);
    asks.dedup_by(|later, ask| {
        later == ask || (is_time(ask) && (is_time(later) || matches!(later, Ask::Where | Ask::Far)))
    });
    let named = tokens.iter().find_map(|token| {
        let nouns = [(Glue::Location, Ask::Where), (Glue::Heading, Ask::Way)];
        nouns.into_iter().find(|(noun, _)| token.is(*noun)).map(|(_, ask)| ask)
    });
    match (&asks[..], named) {
        ([], _) if tokens.first().is_some_and(|token| token.is(Glue::Auxiliary)) => {
            Ok(Ask::Whether)
        }
        ([] | [Ask::What], Some(ask)) | (&[ask], _) => Ok(ask),
        ([], None) => Err("it does not ask where, when, which way, how often or how far".into()),
        _ => Err("it asks more than one thing".into()),
    }
}

/// Reads the tokens, or says what stands in the way. `general` widens a noun to its class.
pub(super) fn read(
    mut tokens: Vec<Token>,
    general: impl Fn(&Noun) -> Noun,
) -> Result<Sentence, String> {
    let beyond = [Glue::Beyond, Glue::While, Glue::Before, Glue::After];
    if let Some(token) = tokens.iter().find(|token| beyond.iter().any(|&glue| token.is(glue))) {
        return Err(format!("the rules cannot judge \"{}\"", token.text));
    }
    let time = take_time(&mut tokens)?;
    restore_nouns(&mut tokens, general);
    let ask = main_ask(&tokens)?;

    let mut sentence = Sentence {
        ask,
        actions: Vec::new(),
        aspects: Vec::new(),
        mentions: Vec::new(),
        headings: Vec::new(),
        reference_first: false,
        time,
        unknown: Vec::new(),
    };
    let mut next = 0;
    while let Some(token) = tokens.get(next) {
        let follows = |glue| tokens.get(next + 1).is_some_and(|token| token.is(glue));
        match &token.sense {
            Sense::Noun(noun) => next = read_mention(&tokens, next, noun, &mut sentence) - 1,
            Sense::Known(Meaning::Action(action)) => sentence.actions.push(*action),
            // "The end of the hook" is a place, not a moment.
            Sense::Known(Meaning::Aspect(Aspect::Stop))
                if ask == Ask::Where && follows(Glue::Of) => {}
            Sense::Known(Meaning::Aspect(aspect)) => {
                sentence.reference_first |=
                    *aspect == Aspect::Relative && sentence.mentions.is_empty();
                sentence.aspects.push(*aspect);
            }
            // "The top of the liver" and "the lower jaw" are parts, not ways.
            Sense::Known(Meaning::Side(side)) if !follows(Glue::Of) && !follows(Glue::Tip) => {
                sentence.headings.push(*side);
            }
            Sense::Known(Meaning::Glue(Glue::Past)) if ask != Ask::Where && ask != Ask::Way => {
                let object = tokens[next + 1..].iter().find(|token| !token.is(Glue::Article));
                if sentence.does(&[Action::Move]) && object.is_some_and(|t| t.noun().is_some()) {
                    return Err(format!(
                        "the rules cannot judge moving \"{}\" an object",
                        token.text
                    ));
                }
            }
            Sense::Unknown => {
                // After "the", and with no noun to describe, it is a thing that the scene lacks.
                let mut onward = tokens[next..].iter().skip_while(|t| t.sense == Sense::Unknown);
                let describes = onward
                    .next()
                    .is_some_and(|t| t.noun().is_some() || t.is(Glue::Of) || t.side().is_some());
                if next > 0 && tokens[next - 1].is(Glue::Article) && !describes {
                    return Err(format!("the scene has no \"{}\"", token.text));
                }
                // Between a noun and an article it is the verb: "the grasper loosens its grip".
                if next > 0 && tokens[next - 1].noun().is_some() && follows(Glue::Article) {
                    return Err(format!("the rules do not know \"{}\"", token.text));
                }
                sentence.unknown.push(token.text.clone());
            }
            _ => {}
        }
        next += 1;
    }
    // A distance at its least or its most is two things at their closest or farthest.
    if sentence.actions.is_empty() && tokens.iter().any(|token| token.ask() == Some(Ask::Far)) {
        let extremes = [(Aspect::Least, Action::Closest), (Aspect::Most, Action::Farthest)];
        let said = extremes.into_iter().find(|(aspect, _)| sentence.has(*aspect));
        sentence.actions.extend(said.map(|(_, action)| action));
    } else if sentence.has(Aspect::Least) {
        return Err("of the least, the rules only find distances".into());
    }
    Ok(sentence)
}
