//! One run's scores, from its replies and whatever judges there are.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::data::Question;
use super::measures::{self, sentences};
use super::{MODES, Replies};
use crate::Result;
use crate::eval::cases::Case;
use crate::eval::judge::Rulings;
use crate::eval::run::Outcome;
use crate::eval::scores::{Tally, Verdict, mean, percent};
use crate::eval::texts::Texts;

/// What a judge is asked about one item. An empty or missing reply needs no judge.
#[derive(Default)]
pub(super) struct Prompts {
    /// By mode.
    pub accuracy: [Option<String>; 2],
    recall: Option<String>,
    precision: Option<String>,
    pub path: Option<String>,
}

impl Prompts {
    pub(super) fn new(question: &Question, replies: [&str; 2], texts: &Texts) -> Result<Self> {
        let prompt = |name: &str, reply: &str| {
            let context = json!({
                "question": question.text, "reference": question.answer, "kind": question.kind,
                "steps": question.steps, "reply": reply,
            });
            (!reply.is_empty()).then(|| texts.render(name, context)).transpose()
        };
        let [cot, direct] = replies;
        Ok(Self {
            accuracy: [prompt("judge-accuracy.txt", cot)?, prompt("judge-accuracy.txt", direct)?],
            recall: prompt("judge-recall.txt", cot)?.filter(|_| !question.steps.is_empty()),
            precision: prompt("judge-precision.txt", cot)?,
            path: prompt("judge-path.txt", cot)?.filter(|_| question.task.is_some()),
        })
    }

    pub(super) fn of_mode(&self, mode: usize) -> impl Iterator<Item = &String> {
        let on_steps =
            [&self.recall, &self.precision, &self.path].into_iter().filter(move |_| mode == 0);
        [&self.accuracy[mode]].into_iter().chain(on_steps).flatten()
    }
}

pub(super) struct Scorer<'a> {
    pub questions: &'a [Question],
    pub judge: Option<Rulings>,
    pub second_judge: Option<Rulings>,
    /// Paths that were judged elsewhere, by index; one map per judge.
    pub saved_paths: Vec<HashMap<usize, String>>,
    /// Whether the times are those of these very items, and not of more.
    pub times_fit: bool,
}

impl Scorer<'_> {
    pub(super) fn score(
        &self,
        replies: &Replies,
        prompts: &[Prompts],
        run: usize,
    ) -> (Value, Vec<Case>) {
        let (mut scores, mut cases) = (json!({"n": self.questions.len()}), Vec::new());
        let mut accuracies = [None; 2];
        for (mode, name) in MODES.into_iter().enumerate() {
            let first = cases.len();
            let items =
                self.questions.iter().zip(prompts).zip(replies.by_mode[mode].iter().flatten());
            for (index, ((question, prompts), reply)) in items.enumerate() {
                let verdict = self.verdict(question, reply, prompts.accuracy[mode].as_deref());
                let answer = reply.as_ref().ok().and_then(|reply| question.shown_answer(reply));
                let facts = vec![
                    ("setting", name.to_owned()),
                    ("task", question.task.clone().unwrap_or_default()),
                    ("question", question.text.clone()),
                    ("gold", question.answer.clone()),
                    ("answer by rule", answer.unwrap_or_default()),
                    ("reply", reply.clone().unwrap_or_default()),
                    ("failure", reply.clone().err().unwrap_or_default()),
                ];
                let index = index * MODES.len() + mode;
                cases.push(Case { id: question.index.to_string(), run, index, verdict, facts });
            }
            let tally: Tally = cases[first..].iter().filter_map(|case| case.verdict).collect();
            accuracies[mode] = tally.accuracy();
            scores[format!("accuracy_{name}")] = tally.accuracy().into();
            tally.write_into(&mut scores[name]);
            scores[name]["unscored"] = (cases.len() - first - tally.n).into();
        }
        scores["impact"] =
            accuracies[0].zip(accuracies[1]).map(|(cot, direct)| cot - direct).into();
        self.score_steps(replies, prompts, &mut scores);
        self.score_paths(replies, prompts, &mut scores);
        (scores, cases)
    }

    /// `None` if it needs a judge and has no verdict from one.
    fn verdict(
        &self,
        question: &Question,
        reply: &Outcome<String>,
        prompt: Option<&str>,
    ) -> Option<Verdict> {
        match (&self.judge, reply, prompt) {
            (None, ..) if !question.is_closed() => None,
            (_, Err(_), _) => Some(Verdict::Failed),
            (Some(judge), _, Some(prompt)) => {
                judge.is_right(prompt).map(|right| Verdict::of(Some(right), true))
            }
            (_, Ok(reply), _) => Some(Verdict::of(question.by_rule(reply), true)),
        }
    }

    fn score_steps(&self, replies: &Replies, prompts: &[Prompts], scores: &mut Value) {
        let (mut precisions, mut recalls, mut all_matched) = (Vec::new(), Vec::new(), 0);
        if let (Some(judge), Some(_)) = (&self.judge, &replies.by_mode[0]) {
            for (question, prompts) in self.questions.iter().zip(prompts) {
                let precision = |prompt: &String| measures::precision(judge.on(prompt)?);
                precisions.push(prompts.precision.as_ref().map_or(Some(0.0), precision));
                let steps = question.steps.len();
                if steps > 0 {
                    let matched = |prompt: &String| measures::matched(judge.on(prompt)?, steps);
                    let matched = prompts.recall.as_ref().map_or(Some(0), matched);
                    all_matched += matched.unwrap_or(0);
                    recalls.push(matched.and_then(|matched| percent(matched, steps)));
                }
            }
        }
        let unread = precisions.iter().chain(&recalls).filter(|score| score.is_none()).count();
        let (precision, recall) = (mean(precisions), mean(recalls));
        scores["precision"] = precision.into();
        scores["recall"] = recall.into();
        scores["f1"] = measures::f1(precision, recall).into();
        scores["step_judge_failures"] = unread.into();
        let matched = (recall.is_some() && self.times_fit).then_some(all_matched);
        let [efficiency, latency] = speed(matched, replies.seconds);
        scores["efficiency"] = efficiency.into();
        scores["latency"] = latency.into();
    }

    fn score_paths(&self, replies: &Replies, prompts: &[Prompts], scores: &mut Value) {
        let tasks: Option<Vec<&str>> = self.questions.iter().map(|q| q.task.as_deref()).collect();
        let judged = |judge: &Rulings| -> Vec<String> {
            let path = |prompts: &Prompts| measures::judged_path(judge.on(prompts.path.as_ref()?)?);
            prompts.iter().map(|prompts| path(prompts).unwrap_or_default()).collect()
        };
        let saved = |paths: &HashMap<usize, String>| -> Vec<String> {
            self.questions
                .iter()
                .map(|q| paths.get(&q.index).cloned().unwrap_or_default())
                .collect()
        };
        let judges = [&self.judge, &self.second_judge].into_iter().flatten();
        let judges = judges.filter(|_| replies.by_mode[0].is_some() && tasks.is_some());
        let scorings: Vec<_> =
            judges.map(judged).chain(self.saved_paths.iter().map(saved)).collect();
        let consistency = |paths: &Vec<String>| {
            measures::consistency(
                tasks.as_ref()?.iter().copied().zip(paths.iter().map(String::as_str)),
            )
        };
        let empty = |paths: &Vec<String>| {
            percent(paths.iter().filter(|p| p.is_empty()).count(), paths.len())
        };
        scores["consistency"] = mean(scorings.iter().map(consistency)).into();
        scores["empty_paths"] = mean(scorings.iter().map(empty)).into();
    }

    /// The judge-free recipe on one run. Its consistency compares that run with the others.
    pub(super) fn set_recipe(&self, runs: &[Replies], run: usize) -> Value {
        let steps = |run: usize, at: usize| sentences(runs[run].texts(at)[0]);
        let (mut overlaps, mut likenesses) = (Vec::new(), Vec::new());
        for (at, question) in
            self.questions.iter().enumerate().filter(|_| runs[run].by_mode[0].is_some())
        {
            let (own, gold) =
                (steps(run, at), question.steps.iter().flat_map(|step| sentences(&step.text)));
            overlaps.push(measures::set_overlap(&own, &gold.collect::<Vec<_>>()));
            let others = (0..runs.len()).filter(|&other| other != run);
            likenesses
                .extend(others.map(|other| Some(measures::similarity(&own, &steps(other, at)))));
        }
        let [precision, recall] =
            [0, 1].map(|side| mean(overlaps.iter().map(|both| Some(both[side]))));
        let f1 = measures::f1(precision, recall);
        json!({"precision": precision, "recall": recall, "f1": f1, "consistency": mean(likenesses)})
    }
}

/// Efficiency and latency, from the matched gold steps and each mode's seconds.
fn speed(matched: Option<usize>, seconds: [Option<f64>; 2]) -> [Option<f64>; 2] {
    let [cot, direct] = seconds.map(|seconds| seconds.filter(|&seconds| seconds > 0.0));
    let ratio = |above: Option<f64>, below: Option<f64>| Some(above? / below?);
    [ratio(matched.map(|matched| matched as f64), cot), ratio(cot, direct)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn efficiency_and_latency_need_their_times() {
        let [efficiency, latency] = speed(Some(2100), [Some(13_598.991_7), Some(5_051.896_6)]);
        assert_eq!(format!("{:.4} {:.2}", efficiency.unwrap(), latency.unwrap()), "0.1544 2.69");
        assert_eq!(speed(Some(3), [Some(0.0), Some(1.0)]), [None, None]);
        assert_eq!(speed(Some(3), [Some(2.0), None]), [Some(1.5), None]);
    }
}
