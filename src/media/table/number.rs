//! Numbers with a decimal point or a decimal comma.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Dot,
    Comma,
}

impl DecimalMark {
    /// What `text` means where this is the decimal mark and the other may group thousands.
    pub(super) fn parse(self, text: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Dot { ('.', ',') } else { (',', '.') };
        // Spreadsheets keep a number as text behind an apostrophe, and typeset the minus.
        let text = text.trim_start_matches('\'').replace('\u{2212}', "-");
        let (whole, decimals) = text.split_once(mark).unwrap_or((&text, ""));
        let groups: Vec<&str> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
        {
            let first = first.trim_start_matches(['-', '+']);
            let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
            let three_digits = |group: &&str| group.len() == 3 && group.parse::<u16>().is_ok();
            if !leads || !rest.iter().all(three_digits) {
                return None;
            }
        }
        let point = if decimals.is_empty() { "" } else { "." };
        let number: f64 = format!("{}{point}{decimals}", groups.concat()).parse().ok()?;
        number.is_finite().then_some(number)
    }
}

/// The mark that the cells which can be read only one way agree on.
pub(super) fn mark_of_column<'a>(cells: impl Iterator<Item = &'a str>) -> Option<DecimalMark> {
    let mut marks = cells.filter_map(|cell| {
        match (DecimalMark::Dot.parse(cell), DecimalMark::Comma.parse(cell)) {
            (Some(_), None) => Some(DecimalMark::Dot),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    });
    let first = marks.next()?;
    marks.all(|mark| mark == first).then_some(first)
}
