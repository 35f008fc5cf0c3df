//! From a folder of operations to the tables and the page of a study.

mod case;
mod follow;
mod groups;
mod identities;
mod journal;
mod report;
mod tables;

use std::path::Path;

use self::case::Case;
use crate::eval::report::Table;
use crate::geometry::{SourceFrame, Units};
use crate::llm::Image;
use crate::media::{Input, atomic, list};
use crate::monitor::Monitor;
use crate::perceive::{Context, Resources};
use crate::reconstruct::Options;
use crate::reconstruct::batch::{Found, attempt};
use crate::scene::Scene;
use crate::{Error, Result};

const TABLES: [&str; 3] = ["motion.csv", "pairs.csv", "flags.csv"];
const PAGE: &str = "report.html";

pub(crate) struct Study<'a> {
    /// Those of every shard.
    pub cases: &'a [Found],
    pub output: &'a Path,
    pub options: &'a Options,
    pub groups: Option<&'a Path>,
    /// Whether the page shows a frame of each case.
    pub shows_frames: bool,
    /// For what concerns all cases.
    pub monitor: Monitor,
}

/// The cases that failed, by name.
pub(crate) type Failures = Vec<(String, Error)>;

impl Study<'_> {
    /// Measures these cases. One that fails does not stop the rest.
    pub(crate) fn measure(&self, chosen: &[Found]) -> Result<Failures> {
        self.options.read.check()?;
        self.options.depth.validate()?;
        // A wrong table should not be found out after the work.
        self.groups()?;
        let output = self.output;
        std::fs::create_dir_all(output).map_err(|error| Error::writing(output, error))?;
        let (resources, mut failures) = (Resources::default(), Vec::new());
        for (number, found) in (1..).zip(chosen) {
            log::info!("[{number}/{}] {}", chosen.len(), found.name);
            // An hour's features would push all else out of the cache, and never be read again.
            let context = Context {
                resources: resources.clone(),
                ..Context::new(&Monitor::default(), false)
            };
            let made = attempt(found, || {
                Case::make(found, &output.join(&found.name), self.options, &context)
            })?;
            failures.extend(made.err().map(|error| (found.name.clone(), error)));
        }
        Ok(failures)
    }

    fn groups(&self) -> Result<Vec<groups::Column>> {
        let names: Vec<&str> = self.cases.iter().map(|it| it.name.as_str()).collect();
        self.groups.map_or(Ok(Vec::new()), |path| groups::read(path, &names, &self.monitor))
    }

    /// Writes the tables and the page for all cases that are done, whichever shard did them.
    /// Returns the table of instruments.
    pub(crate) fn write(&self, failures: &Failures) -> Result<Table> {
        let (monitor, mut cases, mut frames, mut lacking) =
            (&self.monitor, Vec::new(), Vec::new(), Vec::new());
        for found in self.cases {
            let has_failed = failures.iter().any(|it| it.0 == found.name);
            match Case::read(&self.output.join(&found.name), self.options).filter(|_| !has_failed) {
                Some(case) => {
                    let frame =
                        case.frame.filter(|_| self.shows_frames).map(|it| self.frame(found, it));
                    frames.push(frame.and_then(|it| {
                        it.inspect_err(|error| monitor.warn(error.to_string())).ok()?
                    }));
                    cases.push((found.name.as_str(), case));
                }
                None => lacking.push(&found.name),
            }
        }
        if !lacking.is_empty() {
            monitor.warn(format!(
                "{} of {} cases failed or are not done with these settings, and are left out: {}",
                lacking.len(),
                self.cases.len(),
                list(&lacking)
            ));
        }
        let relative =
            list(cases.iter().filter(|it| it.1.motion.units == Units::Relative).map(|it| it.0));
        if !relative.is_empty() && self.cases.len() > 1 {
            monitor.warn(format!(
                "lengths are relative in {relative}, so do not compare lengths, speeds or \
                 volumes between cases; give --shaft-diameter"
            ));
        }
        let (tables, groups) = (tables::of(&cases)?, self.groups()?);
        tables
            .iter()
            .zip(TABLES)
            .try_for_each(|(table, name)| table.write_csv(&self.output.join(name)))?;
        let page = report::page(&cases, &frames, &tables[..2], &groups, &monitor.warnings())?;
        atomic::write(&self.output.join(PAGE), page.as_bytes())?;
        let [instruments, ..] = tables;
        Ok(instruments)
    }

    fn frame(&self, found: &Found, frame: usize) -> Result<Option<String>> {
        let image = if Scene::is_at(&found.input) {
            let scene = Scene::open(&found.input)?;
            scene.image(frame.saturating_sub(scene.manifest().first_frame.0))?
        } else {
            let input = Input::open(&found.input, &self.options.read, &Monitor::default())?;
            let shown = Some(input.frame(SourceFrame(frame))?).filter(|it| !input.withholds(it));
            if shown.is_none() {
                self.monitor.warn(
                    "the report leaves out frames that look out of body; --keep-out-of-body \
                     shows them",
                );
            }
            shown
        };
        image.map(|it| Ok(Image::new(&it)?.data_url().to_owned())).transpose()
    }
}
