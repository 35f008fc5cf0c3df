//! The options of a multiple-choice question, and which of them a reply picks.

use std::collections::BTreeSet;

use super::statement::{self, NEGATION, Place, first_sentence, pattern, words};

/// Option texts in order: the first is A. Letters are upper case everywhere but in prompts.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Choices(pub Vec<String>);

pub(super) type Letters = BTreeSet<char>;

impl Choices {
    /// Options written into a question as `(a) text`, `A. text` or `A) text`, inline or on lines
    /// of their own. Empty if there are not at least two.
    pub(super) fn in_question(question: &str) -> Self {
        let styles = [
            pattern!(r"(?m)^[ \t]*\(?([A-Za-z])[.):]"),
            pattern!(r"(?:^|\W)\(([A-Za-z])\)"),
            pattern!(r"(?:^|\s)([A-Za-z])[.):]\s"),
        ];
        let mut best = Vec::new();
        for style in styles {
            // Where each label starts and ends. Only a, b, c in turn are labels.
            let mut labels: Vec<(usize, usize)> = Vec::new();
            for found in style.captures_iter(question) {
                let (Some(label), Some(letter)) = (found.get(0), found.get(1)) else { continue };
                let index = letter.as_str().chars().next().and_then(index_of);
                if index == Some(0) && labels.len() == 1 {
                    labels.clear();
                }
                if index == Some(labels.len()) {
                    labels.push((letter.start(), label.end()));
                }
            }
            let ends = labels.iter().skip(1).map(|label| label.0).chain([question.len()]);
            let text = |(label, end): (&(usize, usize), usize)| {
                let line = question[label.1..end].trim_start().lines().next().unwrap_or("");
                line.trim_end_matches(['(', ',', ';', ' ', '\t']).to_owned()
            };
            if labels.len() > best.len().max(1) {
                best = labels.iter().zip(ends).map(text).collect();
            }
        }
        Self(best)
    }

    pub(super) fn lettered(&self) -> impl Iterator<Item = (char, &str)> {
        ('A'..='Z').zip(self.0.iter().map(String::as_str))
    }

    pub(super) fn text(&self, letter: char) -> Option<&str> {
        self.0.get(index_of(letter)?).map(String::as_str)
    }

    /// Such as "B. Suturing".
    pub(super) fn describe(&self, letter: char) -> String {
        self.text(letter).map_or(letter.into(), |text| format!("{letter}. {text}"))
    }

    /// A gold answer: a letter, an option's text, or both if they agree.
    pub(super) fn gold(&self, gold: &str) -> Option<char> {
        let gold = gold.trim();
        let Some((letter, rest)) = self.letter_at(gold) else { return self.named_exactly(gold) };
        let is_contradicted =
            self.named_exactly(rest).is_some() && self.own_text(letter, rest).is_none();
        if is_contradicted { self.named_exactly(gold) } else { self.one(gold) }
    }

    /// The single option that a reply picks. One that picks several has picked none.
    pub(super) fn one(&self, reply: &str) -> Option<char> {
        let picked = statement::answer(reply, |passage, place| self.read(passage, place, false))?;
        picked.first().copied().filter(|_| picked.len() == 1)
    }

    /// The single option that a reply names, where it was offered no letters.
    pub(super) fn by_name(&self, reply: &str) -> Option<char> {
        let named = statement::answer(reply, |passage, place| match place {
            Place::Closing => Some([self.named_exactly(passage)?].into()),
            _ => self.named_in(first_sentence(passage), Place::Announced),
        })?;
        named.first().copied().filter(|_| named.len() == 1)
    }

    /// The options that a reply to "select all that apply" picks.
    pub(super) fn several(&self, reply: &str) -> Option<Letters> {
        statement::answer(reply, |passage, place| self.read(passage, place, true))
    }

    fn read(&self, passage: &str, place: Place, several: bool) -> Option<Letters> {
        let hedge =
            pattern!(r"(?i)^([\s:•-]|(therefore|most likely|likely|probably|clearly)\b,?)*");
        let passage = &passage[hedge.find(passage).map_or(0, |hedge| hedge.end())..];
        let (line, later) = passage.split_once('\n').unwrap_or((passage, ""));
        if let Some(letters) = self.run_together(line).filter(|_| several) {
            return Some(letters);
        }

        // Before letters, since an option may be "E. coli" or "B cells".
        if let Some(letter) = self.named_exactly(line) {
            let heads_a_text = place == Place::Opening && self.mentions_a_label(later);
            return (!heads_a_text).then(|| [letter].into());
        }
        let Some((mut letters, rest)) = self.letters_at(line) else {
            let sentence = first_sentence(passage);
            return match place {
                Place::Announced => self
                    .named_in(sentence, place)
                    .or_else(|| self.after_a_verb(passage, several))
                    .or_else(|| self.cited_in(sentence)),
                Place::Opening if sentence.len() == passage.trim_end().len() => {
                    self.named_in(sentence, place)
                }
                _ => None,
            };
        };
        let is_alone = !rest.contains(char::is_alphanumeric);
        let is_disowned = !is_alone && NEGATION.is_match(first_sentence(rest));
        let stands = match place {
            Place::Announced => {
                !pattern!(r"(?i)^\W*(or\b|/|is (not|wrong|incorrect))").is_match(rest)
            }
            Place::Closing => is_alone,
            // A reply that goes through the options also opens with one.
            Place::Opening if several => !is_disowned && !self.goes_through_options(later),
            Place::Opening => {
                !is_disowned && !self.mentions_a_label(rest) && !self.mentions_a_label(later)
            }
        };
        // Lines that go on listing add to the answer, which for a single choice voids it.
        if several && letters.len() == 1 {
            letters.extend(self.listed_with(rest, later)?);
        } else if !several {
            let listed = later.lines().map_while(|line| self.listed_in(line));
            letters
                .extend(listed.filter(|(_, rest)| !NEGATION.is_match(rest)).map(|found| found.0));
        }
        (stands && !rest.trim_start().starts_with('/')).then_some(letters)
    }

    /// The options listed after a first one, in its `line` or on `later` ones. `None` if the list
    /// also holds options that it rejects.
    fn listed_with(&self, line: &str, later: &str) -> Option<Letters> {
        let label = pattern!(r"(?:[,;]|\band)\s+(\(?[A-Z][.)]|\([a-z]\))\s");
        let sentence = first_sentence(line);
        let labels = label.captures_iter(sentence).filter_map(|found| found.get(1));
        let inline = labels.filter_map(|label| self.letter_at(&sentence[label.start()..]));
        let lines = later.lines().filter(|line| !line.trim().is_empty());
        let rejection = pattern!(r"(?i)\b(not|unlikely|less|incorrect|wrong|false)\b|n['’]t\b");
        let kept = |(letter, rest): (char, &str)| {
            let comment = self.own_text(letter, rest).unwrap_or(rest);
            (!rejection.is_match(comment)).then_some(letter)
        };
        inline.chain(lines.map_while(|line| self.listed_in(line))).map(kept).collect()
    }

    /// The label that starts a line of a list, and what follows.
    fn listed_in<'t>(&self, line: &'t str) -> Option<(char, &'t str)> {
        let line = line.trim_start_matches([' ', '\t', '•', '-']);
        self.letter_at(line).filter(|_| pattern!(r"^\(?[A-Za-z]([.):]|\s*$)").is_match(line))
    }

    /// "The common treatments are A and B."
    fn after_a_verb(&self, passage: &str, several: bool) -> Option<Letters> {
        let verb = pattern!(r"^[^.,\n]*?\b(is|are|includes?)\b\s*:?\s*").find(passage)?;
        let rest = &passage[verb.end()..];
        let is_listing = !NEGATION.is_match(verb.as_str()) && self.letter_at(rest).is_some();
        is_listing.then(|| self.read(rest, Place::Announced, several))?
    }

    /// "Sewing (B) and clipping (C)", unless the sentence rejects any.
    fn cited_in(&self, sentence: &str) -> Option<Letters> {
        let labels = pattern!(r"\s\(((?i:option) )?[A-Za-z]\)").find_iter(sentence);
        let letters: Letters = labels
            .filter_map(|label| self.letter_at(label.as_str().trim_start().trim_start_matches('(')))
            .map(|found| found.0)
            .collect();
        (!letters.is_empty() && !denies(sentence)).then_some(letters)
    }

    /// A list such as "A, C and D" or "(a) Clip, (b) Cut" at the start of `text`, and what follows.
    fn letters_at<'t>(&self, text: &'t str) -> Option<(Letters, &'t str)> {
        let separator = pattern!(r"(?i)^\s*([,;&+]\s*(and\b)?|and\b)?\s*");
        let (mut letters, mut rest) = (Letters::new(), text);
        let mut next = self.letter_at(text);
        while let Some((letter, after)) = next {
            letters.insert(letter);
            let aside =
                pattern!(r"^\s*\([^()]{2,}\)").find(after).map(|aside| &after[aside.end()..]);
            rest = self.own_text(letter, after).or(aside).unwrap_or(after);
            next = self.letter_at(&rest[separator.find(rest).map_or(0, |found| found.end())..]);
        }
        (!letters.is_empty()).then_some((letters, rest))
    }

    /// An option's label at the start of `text`, and what follows. The article in "a clip", the
    /// "C" of "C-arm" and the "e" of "e.g." are not labels.
    fn letter_at<'t>(&self, text: &'t str) -> Option<(char, &'t str)> {
        let label = pattern!(r#"(?i)^((?:option|choice|letter)s?\b[\s:]*)?[(\["']*([a-z])\b"#
            r#"(\s*[)\]]+|["']+\B)?"#);
        let found = label.captures(text)?;
        let written = found.get(2)?.as_str().chars().next()?;
        let (letter, rest) = (written.to_ascii_uppercase(), &text[found.get(0)?.end()..]);
        let ends_here = pattern!(r"^(\s*$|\s*[,;:&/!+}]|\.(\s|$)|\s+[-–—(]|\s+[A-Z]\s*($|[A-Z]\b)"
            r"|\s+(and|or|because|since|as|is|which)\b)");
        let is_article =
            written == 'a' && rest.starts_with(" (") && self.own_text(letter, rest).is_none();
        let is_label = found.get(1).or(found.get(3)).is_some()
            || ends_here.is_match(rest) && !is_article
            || written == letter && rest.starts_with(' ') && self.own_text(letter, rest).is_some();
        // Where the options could not be found, any letter may be one.
        let exists = index_of(letter).is_some_and(|at| self.0.is_empty() || at < self.0.len());
        (is_label && exists).then_some((letter, rest))
    }

    /// What follows this option's text, if `text` starts with it.
    fn own_text<'t>(&self, letter: char, text: &'t str) -> Option<&'t str> {
        let expected = words(self.text(letter)?);
        let mut found = pattern!(r"[\p{Alphabetic}\p{N}]+").find_iter(text);
        let mut end = None;
        for word in expected {
            end = Some(found.next().filter(|found| found.as_str().to_lowercase() == word)?.end());
        }
        Some(text[end?..].trim_start_matches(')'))
    }

    /// "ABD".
    fn run_together(&self, line: &str) -> Option<Letters> {
        let line = line.trim().trim_end_matches('.');
        let is_label = |c: char| c.is_ascii_uppercase() && self.text(c).is_some();
        let is_run = line.chars().all(is_label) && line.as_bytes().is_sorted_by(|a, b| a < b);
        (is_run && line.len() > 1 && self.named_exactly(line).is_none())
            .then(|| line.chars().collect())
    }

    /// Options with their words, but for those whose text is itself a letter, as labels in a
    /// picture are: a reply of "B" means option B.
    fn wordy(&self) -> impl Iterator<Item = (char, Vec<String>)> {
        let is_letter = |text: &str| pattern!(r"^\W*[A-Za-z]?\W*$").is_match(text);
        self.lettered()
            .filter(move |(_, text)| !is_letter(text))
            .map(|(at, text)| (at, words(text)))
    }

    fn named_exactly(&self, text: &str) -> Option<char> {
        let said = words(text);
        let mut same: Vec<char> = self.wordy().filter(|o| o.1 == said).map(|o| o.0).collect();
        if same.len() > 1 {
            // Such as "< 5 mm" and "> 5 mm".
            same.retain(|&letter| self.text(letter) == Some(text.trim()));
        }
        same.first().copied().filter(|_| same.len() == 1)
    }

    /// The options whose texts a sentence holds, unless it rejects any.
    fn named_in(&self, sentence: &str, place: Place) -> Option<Letters> {
        let reason = pattern!(r"(?i)\b(because|since|given)\b|, (as|which|not)\b");
        let claim = reason.split(sentence).next()?;
        // A sentence that merely breaks off has not come to its point.
        if place == Place::Opening && !sentence.ends_with('.') && words(sentence).len() > 6 {
            return None;
        }
        let mut said = format!(" {} ", words(&claim.replace("n't", " not")).join(" "));
        let mut options: Vec<_> = self.wordy().collect();
        options.sort_by_key(|option| std::cmp::Reverse(option.1.len()));
        let mut letters = Letters::new();
        for (letter, option) in options {
            let option = format!(" {} ", option.join(" "));
            if said.contains(&option) {
                said = said.replace(&option, " | ");
                letters.insert(letter);
            }
        }
        (!letters.is_empty() && !denies(&said)).then_some(letters)
    }

    fn mentions_a_label(&self, text: &str) -> bool {
        let labels = pattern!(
            r"(?m)\(([A-Za-z])\)|^\W*([A-Za-z])[.):]|\b([B-H])\b|(?i:option) ([A-Za-z])\b"
        );
        labels.captures_iter(text).any(|found| {
            let letter =
                found.iter().skip(1).flatten().find_map(|group| group.as_str().chars().next());
            self.0.is_empty() || letter.is_some_and(|letter| self.text(letter).is_some())
        })
    }

    fn goes_through_options(&self, text: &str) -> bool {
        text.lines()
            .any(|line| self.letter_at(line.trim_start()).is_some() && NEGATION.is_match(line))
    }
}

fn denies(text: &str) -> bool {
    NEGATION.is_match(text) || pattern!(r" (no|non|or|without|unlike|than|except) ").is_match(text)
}

fn index_of(letter: char) -> Option<usize> {
    letter.is_ascii_alphabetic().then(|| letter.to_ascii_uppercase() as usize - 'A' as usize)
}
