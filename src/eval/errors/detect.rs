//! `detect`: the detector on a video without labels, its verdicts merged into events.

use std::path::Path;

use serde_json::{Value, json};

use super::agents::Opinion;
use super::class::Class;
use super::detector::{self, Clip, Detections, Detector, DetectorOptions, Video};
use super::{CLIP_S, merged, whole_clips};
use crate::Result;
use crate::eval::cases::MOST_CARDS;
use crate::eval::evidence::{self, Evidence};
use crate::eval::pictures::{FRAMES_PER_CARD, Still, THUMBNAIL_SIDE};
use crate::eval::report::{Bar, Card, Report, Table, Timeline, Tone, counted};
use crate::eval::run::{ANSWERS, Finished, Run, RunOptions};
use crate::media::{Input, ReadOptions, atomic};
use crate::monitor::Monitor;

/// The version of `events.json`.
const FORMAT: u32 = 1;

const CAUTION: &str = "These are a model's opinions, and their accuracy on your video is unknown. An event spans \
     every clip that fired, so it is wider than the error itself.";

/// A checked video, cut into clips.
pub(crate) struct Detection<'a> {
    detector: Detector<'a>,
    video: Video,
    input: Input,
    monitor: Monitor,
    clips: Vec<Clip>,
    run: &'a RunOptions,
}

struct Event {
    class: Class,
    window: [f64; 2],
    clips: Vec<usize>,
    /// The run and the clip in which most agents agreed.
    clearest: (usize, usize),
}

impl<'a> Detection<'a> {
    /// A clip starts every `stride_s` seconds, and the last one ends in the video's last second.
    pub(crate) fn prepare(
        path: &Path,
        mut reading: ReadOptions,
        stride_s: usize,
        options: &'a DetectorOptions,
        run: &'a RunOptions,
    ) -> Result<Self> {
        let (detector, monitor) = (Detector::new(options, run)?, Monitor::default());
        let input = Input::open(path, &reading, &monitor)?;
        let scene = options
            .scene
            .as_ref()
            .map(|scenes| evidence::locate(scenes, &evidence::name_of(path), 1));
        let scene = scene.transpose()?;
        scene.as_ref().map(|scene| Evidence::open(scene, &input)).transpose()?;

        let time_s =
            |frame: usize| input.times_s().get(frame).copied().unwrap_or(input.duration_s());
        let (start, end) = (time_s(input.selection().start), time_s(input.selection().end));
        let last = whole_clips(end - start).saturating_sub(1);
        let clip = |second: usize| Clip {
            id: second.to_string(),
            video: 0,
            window: [start + second as f64, end.min(start + (second + CLIP_S) as f64)],
        };
        let clips = run.limited((0..last).step_by(stride_s).chain([last]).map(clip).collect());
        if !shows_a_body(&input, [start, end])? {
            // The user chose this video, and it may be of a training bench.
            log::warn!(
                "no part of the video looks like the inside of a body, so no frame is withheld; \
                 check that it shows no faces"
            );
            reading.keep_out_of_body = true;
        }
        let video = Video { path: path.to_owned(), options: reading, scene, is_private: true };
        Ok(Self { detector, video, input, monitor, clips, run })
    }

    /// How many requests it takes.
    pub(crate) fn plan(&self) -> String {
        self.detector.plan(self.clips.len(), self.run.runs)
    }

    pub(crate) fn run(self) -> Result<Finished> {
        let mut run = Run::open(self.run, "detect")?;
        let identity = json!({
            "video": self.input.fingerprint(),
            "keep_out_of_body": self.video.options.keep_out_of_body,
        });
        let found = self.detector.run(
            &mut run,
            std::slice::from_ref(&self.video),
            &self.clips,
            identity,
        )?;
        let mut events = Vec::new();
        for &class in &found.classes {
            let fired = self.windows(|clip| verdict(&found, clip, class) == Some(true));
            let event = |(clips, window): (Vec<usize>, _)| Event {
                class,
                window,
                clearest: clearest(&found, class, &clips),
                clips,
            };
            events.extend(fired.into_iter().map(event));
        }
        events.sort_by(|a, b| a.window[0].total_cmp(&b.window[0]));
        let unanswered = self.windows(|clip| {
            found.classes.iter().any(|&class| verdict(&found, clip, class).is_none())
        });
        let unanswered: Vec<[f64; 2]> = unanswered.into_iter().map(|(_, window)| window).collect();

        let event = |event: &Event| {
            let agents = opinions(&found, event)
                .map(|o| json!({"agent": o.agent, "vote": o.vote, "reason": o.reason}));
            let [start, end] = event.window;
            json!({
                "class": event.class, "start": start, "end": end, "clips": event.clips.len(),
                "agents": agents.collect::<Value>(),
            })
        };
        let result = json!({
            "format": FORMAT, "method": found.method, "clips": self.clips.len(),
            "events": events.iter().map(event).collect::<Value>(), "unanswered": unanswered,
        });
        atomic::write_json(&run.folder().join("events.json"), &result)?;
        let report = self.report(&run, &found, &events, &unanswered)?;
        run.finish(
            json!({"method": found.method, "clips": self.clips.len(), "events": events.len()}),
            &report,
        )
    }

    fn windows(&self, holds: impl Fn(usize) -> bool) -> Vec<(Vec<usize>, [f64; 2])> {
        merged(
            self.clips.iter().map(|clip| clip.window).enumerate().filter(|(clip, _)| holds(*clip)),
        )
    }

    fn report(
        &self,
        run: &Run,
        found: &Detections,
        events: &[Event],
        unanswered: &[[f64; 2]],
    ) -> Result<Report> {
        let errors = counted(events.len(), "possible error", "possible errors");
        let caption = format!("{errors} found by {}", found.method);
        let mut table = Table::new(&caption, ["class", "start", "end", "clips"]);
        for Event { class, window, clips, .. } in events {
            table.push([
                class.name().into(),
                window[0].into(),
                window[1].into(),
                clips.len().into(),
            ]);
        }
        let bar = |[start_s, end_s]: [f64; 2], tone, card| Bar { start_s, end_s, tone, card };
        let lane = |&class: &Class| {
            let own = events.iter().enumerate().filter(|(_, event)| event.class == class);
            let bars = own
                .map(|(at, event)| bar(event.window, Tone::Bad, (at < MOST_CARDS).then_some(at)));
            (class.name(), bars.collect())
        };
        let mut lanes: Vec<(String, Vec<Bar>)> = found.classes.iter().map(lane).collect();
        let covered =
            self.windows(|_| true).into_iter().map(|(_, window)| bar(window, Tone::Plain, None));
        lanes.push(("looked at".to_owned(), covered.collect()));
        let mut notes = [vec![CAUTION.to_owned()], found.notes.clone()].concat();
        if !unanswered.is_empty() {
            lanes.push((
                "no answer".to_owned(),
                unanswered.iter().map(|&w| bar(w, Tone::Doubtful, None)).collect(),
            ));
            notes.push(format!(
                "Some class has no answer in {} (unreadable replies, failed requests, or frames \
                 outside the body), which is not the same as no error.",
                counted(unanswered.len(), "stretch", "stretches")
            ));
        }

        let mut footage = self.video.footage(THUMBNAIL_SIDE, &self.monitor)?;
        let mut cards = Vec::new();
        for event in events.iter().take(MOST_CARDS) {
            let (clip, [start, end]) = (&self.clips[event.clearest.1], event.window);
            let stills = footage.spread(clip.window, FRAMES_PER_CARD)?;
            let shown = (
                "clearest clip".to_owned(),
                format!("{:.1} to {:.1} s", clip.window[0], clip.window[1]),
            );
            cards.push(Card {
                title: format!("{start:.1} to {end:.1} s"),
                verdict: event.class.name(),
                tone: Tone::Bad,
                facts: [shown]
                    .into_iter()
                    .chain(opinions(found, event).map(detector::described))
                    .collect(),
                pictures: stills.iter().map(Still::picture).collect(),
                transcript: run.transcript(ANSWERS, &clip.id, event.clearest.0)?,
            });
        }
        Ok(Report {
            title: "Possible surgical errors".to_owned(),
            tables: vec![table],
            notes,
            timelines: vec![Timeline {
                caption: "Timeline".to_owned(),
                end_s: self.input.duration_s(),
                lanes,
            }],
            cards_heading: match events.len() {
                ..=MOST_CARDS => "Events, with each agent's reasons".to_owned(),
                _ => format!("The first {MOST_CARDS} events; events.json has them all"),
            },
            cards,
            items: None,
        })
    }
}

/// Whether any frame, of one a second, would be sent.
fn shows_a_body(input: &Input, [start, end]: [f64; 2]) -> Result<bool> {
    for second in 0..=(end - start) as usize {
        if !input.withholds(&input.frame(input.frame_at(start + second as f64))?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a class fires in more than half of the runs; `None` if that hangs on missing answers.
fn verdict(found: &Detections, clip: usize, class: Class) -> Option<bool> {
    let runs = found.opinions.len();
    let count = |said| {
        (0..runs).filter(|&run| found.prediction(run, clip).says(Some(class)) == said).count()
    };
    let (fired, unknown) = (count(Some(true)), count(None));
    (2 * fired > runs || 2 * (fired + unknown) <= runs).then_some(2 * fired > runs)
}

fn clearest(found: &Detections, class: Class, clips: &[usize]) -> (usize, usize) {
    let middle = clips.get(clips.len() / 2).copied().unwrap_or_default();
    let candidates =
        (0..found.opinions.len()).flat_map(|run| clips.iter().map(move |&clip| (run, clip)));
    let clarity = |&(run, clip): &(usize, usize)| {
        let opinions = found.opinions[run][clip].iter().flatten();
        let votes =
            opinions.filter(|opinion| opinion.class == class && opinion.vote == Some(true)).count();
        // The error lies in every clip that saw it, so most surely in the middle one.
        (
            found.prediction(run, clip).says(Some(class)),
            votes,
            std::cmp::Reverse(clip.abs_diff(middle)),
        )
    };
    candidates.max_by_key(clarity).unwrap_or_default()
}

fn opinions<'f>(found: &'f Detections, event: &'f Event) -> impl Iterator<Item = &'f Opinion> {
    let (run, clip) = event.clearest;
    found.opinions[run][clip].iter().flatten().filter(|opinion| opinion.class == event.class)
}
