//! Scored items as the report lists them: all in `items.csv`, and the worst on the page.

use super::report::{Card, Cell, Report, Table};
use super::scores::Verdict;
use crate::Result;

/// More would make the page too heavy to open.
pub(super) const MOST_CARDS: usize = 100;
/// Each may have to open a long video, so only the first cards get frames of one.
pub(super) const CARDS_WITH_FRAMES: usize = 20;

/// One item in one run.
pub(super) struct Case {
    pub id: String,
    /// From 0.
    pub run: usize,
    /// Where the item is in the evaluator's own list.
    pub index: usize,
    /// `None` if there is nothing to score it against.
    pub verdict: Option<Verdict>,
    /// Every case of an evaluator has the same names, which become the CSV's columns.
    pub facts: Vec<(&'static str, String)>,
}

/// Fills the report's items and cards. `illustrate` adds pictures and a transcript to a card.
pub(super) fn list(
    report: &mut Report,
    mut cases: Vec<&Case>,
    mut illustrate: impl FnMut(&Case, &mut Card) -> Result<()>,
) -> Result<()> {
    let name = |case: &Case| case.verdict.map_or("not scored", Verdict::name);
    let facts = cases.first().into_iter().flat_map(|case| &case.facts).map(|fact| fact.0);
    let mut items = Table::new("", ["id", "run", "verdict", "correct"].into_iter().chain(facts));
    for case in &cases {
        let correct = case.verdict.map(|verdict| f64::from(verdict == Verdict::Correct));
        let own: [Cell; 4] =
            [case.id.clone().into(), (case.run + 1).into(), name(case).into(), correct.into()];
        items.push(own.into_iter().chain(case.facts.iter().map(|fact| fact.1.clone().into())));
    }
    report.items = Some(items);

    report.cards_heading = match cases.len() {
        ..=MOST_CARDS => "Every item, worst first".to_owned(),
        all => format!("The worst {MOST_CARDS} of {all} items; items.csv has them all"),
    };
    let is_repeated = cases.iter().any(|case| case.run > 0);
    cases.sort_by_key(|case| (case.verdict.is_none(), case.verdict));
    for case in cases.into_iter().take(MOST_CARDS) {
        let facts = case.facts.iter().filter(|fact| !fact.1.is_empty());
        let run = if is_repeated { format!(", run {}", case.run + 1) } else { String::new() };
        let mut card = Card {
            title: format!("{}{run}", case.id),
            verdict: name(case).to_owned(),
            tone: case.verdict.map(Verdict::tone).unwrap_or_default(),
            facts: facts.map(|(name, value)| ((*name).to_owned(), value.clone())).collect(),
            ..Card::default()
        };
        illustrate(case, &mut card)?;
        report.cards.push(card);
    }
    Ok(())
}
