//! Finds where in a free-text reply the model commits itself, as opposed to thinking aloud.

use std::sync::LazyLock;

use regex::Regex;

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($($part:literal)+) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(concat!($($part),+)).expect("the pattern is valid")
        });
        &*PATTERN
    }};
}
pub(super) use pattern;

/// Words by which a passage rejects what it names.
pub(super) static NEGATION: LazyLock<&Regex> = LazyLock::new(|| {
    pattern!(r"(?i)\b(not|neither|nor|cannot|unlikely|less|least|incorrect|wrong|rules? out|"
        r"ruled out|eliminat\w+|exclud\w+|reject\w*|but|if|whether)\b|n['’]t\b")
});

/// How a passage came to be taken for the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// It follows words such as "the answer is".
    Announced,
    /// It begins the reply.
    Opening,
    /// It is the last line, so it counts only if it holds an answer and nothing else.
    Closing,
}

/// What `read` makes of the reply's answer. It gets a passage and all that follows it.
///
/// The last answer marker decides alone. Without one, the closing line is tried, then the last
/// conclusion ("the most likely cause is .."), then the opening.
pub(super) fn answer<T>(reply: &str, read: impl Fn(&str, Place) -> Option<T>) -> Option<T> {
    let reply = without_markup(reply);
    let reply = reply.trim();
    if let Some(announced) = after_last_marker(reply) {
        return read(announced, Place::Announced);
    }
    let second_thoughts = pattern!(r"(?i)\b(wait|actually|instead|on second|unsure|not sure|"
        r"(cannot|can['’]t|unable to) (tell|say|decide|determine|answer))\b");
    let stands = |passage: &&str| !second_thoughts.is_match(passage);
    let conclusion = pattern!(r"(?i)\b(therefore|thus|hence|so|best|final|the likely|"
        r"most (likely|probable|appropriate|suitable|relevant|accurate))\b"
        r"[^.\n:]*?\b(is|are|be)\b( most likely)?\s*:?\s*");
    let concluded = |found: regex::Match| {
        let before = reply[..found.end()].trim_end().rsplit(['.', '\n']).next()?;
        let passage = Some(&reply[found.end()..]).filter(stands)?;
        let sentence = first_sentence(passage);
        let is_doubted = NEGATION.is_match(before) || pattern!(r"(?i)\bbut\b").is_match(sentence);
        if is_doubted { None } else { read(passage, Place::Announced) }
    };
    let opens_the_reply = |found: &regex::Match| found.start() < first_sentence(reply).len();
    closing_line(reply)
        .and_then(|line| read(line, Place::Closing))
        .or_else(|| conclusion.find_iter(reply).last().and_then(concluded))
        .or_else(|| conclusion.find(reply).filter(opens_the_reply).and_then(concluded))
        .or_else(|| read(Some(reply).filter(stands)?, Place::Opening))
}

/// What `read` makes of the reply's last line.
pub(super) fn closing<T>(reply: &str, read: impl Fn(&str, Place) -> Option<T>) -> Option<T> {
    read(closing_line(&without_markup(reply))?, Place::Closing)
}

/// The first standalone number from 1 to `most`, without its decimals. One after an answer marker
/// comes before any other.
pub(super) fn number_up_to(most: usize, reply: &str) -> Option<usize> {
    let first_in = |text: &str| {
        let numbers = pattern!(r"\b(\d+)(\.\d+)?\b").captures_iter(text);
        numbers.filter_map(|number| number[1].parse().ok()).find(|n| (1..=most).contains(n))
    };
    let reply = without_markup(reply);
    after_last_marker(&reply).and_then(first_in).or_else(|| first_in(&reply))
}

/// The JSON objects and lists in a reply, last first, whatever prose or code fence surrounds them.
pub(super) fn json_values(reply: &str) -> Vec<serde_json::Value> {
    let (mut found, mut rest) = (Vec::new(), reply);
    while let Some(start) = rest.find(['{', '[']) {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter();
        let parsed = values.next().and_then(Result::ok);
        rest = &rest[start + if parsed.is_some() { values.byte_offset() } else { 1 }..];
        found.extend(parsed);
    }
    found.reverse();
    found
}

/// Lower-case words, for comparing without regard to case and punctuation.
pub(super) fn words(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// Up to the first line break or full stop, other than the one in "B. Clip" or "0.5".
pub(super) fn first_sentence(text: &str) -> &str {
    let end = pattern!(r"\n|(\w\w|\W)[.!?](\s|$)").find(text).map_or(text.len(), |end| end.end());
    text[..end].trim_end()
}

fn without_markup(reply: &str) -> String {
    let plain = reply.replace(['*', '`', '$', '\r'], "").replace("__", "").replace('：', ":");
    let plain = pattern!(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}").replace_all(&plain, "$1");
    let set_apart = pattern!(r"(?is)\\boxed\{([^{}]*)\}|<answer>(.*?)</answer>");
    set_apart.replace_all(&plain, "\nAnswer: $1$2\n").into_owned()
}

fn after_last_marker(reply: &str) -> Option<&str> {
    let marker = pattern!(r"(?im)(?P<other>\b(incorrect|wrong|other|possible|tempting) )?"
        r"(\b(answers?|verdict|(correct|best|final|chosen|selected) (option|choice|statement)s?)"
        r#"( here| to (this|the) question)?["']?[ \t]*"#
        r"((is|are|would be|should be|must be)\b[ \t]*[:=-]?|[:=])"
        r"|^[# \t]*(final )?answer[ \t]*$|\bI (choose|select|pick)\b:?)");
    // "This answer is based on .." comments on an answer and gives none.
    let comment =
        pattern!(r"(?i)^(based|supported|consistent|derived|justified|correct|because)\b");
    let markers = marker.captures_iter(reply).filter(|found| found.name("other").is_none());
    let passages = markers.filter_map(|found| Some(reply[found.get(0)?.end()..].trim_start()));
    passages.filter(|passage| !comment.is_match(passage)).last()
}

/// The last line, unless it ends a list or follows words that reject it.
fn closing_line(reply: &str) -> Option<&str> {
    let mut lines = reply.lines().map(str::trim).filter(|line| !line.is_empty()).rev();
    let last = lines.next()?;
    let is_disowned = lines.next().is_some_and(|before| {
        pattern!(r"^\W*[A-Za-z][.):](\s|$)").is_match(before)
            || before.ends_with(':') && NEGATION.is_match(before)
    });
    (!is_disowned).then_some(last)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rating_is_the_first_standalone_digit_in_range() {
        let ratings = [
            "4",
            "Rating: **2**/5",
            "10 points, Q3, so 5.",
            "3.5",
            "0.5, good",
            "1. Hm.\nAnswer: 4",
            "5. The answer is sound.",
        ];
        let expected = [Some(4), Some(2), Some(5), Some(3), None, Some(4), Some(5)];
        assert_eq!(ratings.map(|reply| number_up_to(5, reply)), expected);
    }

    #[test]
    fn json_is_found_in_prose_and_fences() {
        let objects = json_values("{oops} ```json\n{\"a\": {\"b\": 1}}\n``` then {\"c\": \"}\"} {");
        assert_eq!(objects, [serde_json::json!({"c": "}"}), serde_json::json!({"a": {"b": 1}})]);
    }
}
