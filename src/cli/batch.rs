//! `lap4d batch`.

use std::path::PathBuf;

use super::console;
use super::reconstruct::PipelineArgs;
use crate::media::atomic::{self, AtomicFile};
use crate::media::list;
use crate::reconstruct::batch::{self, Entry, Found, Outcome, Shard, Summary};
use crate::{Error, Result};

const EXAMPLES: &str = "\
--prompts, --masks, --geometry and --tracks may name a folder that holds NAME.json, NAME/ or
NAME.npz for each clip. Without them, files beside a clip are used: NAME.json, NAME.masks/,
NAME.geometry.npz and NAME.tracks.npz.

Examples:
  lap4d batch clips --prompts prompts -o scenes
  lap4d batch CholecSeg8k --shard 0/4 -o scenes";

/// The flags that share clips out among machines.
#[derive(Debug, clap::Args)]
pub(super) struct ShareArgs {
    /// Take only clips I, I + N, I + 2N and so on, counted from 0
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Take only this clip, and write no summary; for a scheduler's jobs
    #[arg(long, value_name = "NAME", conflicts_with = "shard")]
    pub only: Option<String>,
    /// Print each clip's name and path, parted by a tab, and stop
    #[arg(long)]
    list: bool,
}

/// Reconstruct every clip in a folder
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// Videos and folders of frames, nested to any depth
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Gets one scene per clip, and a summary. Clips that have their scene are skipped
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    share: ShareArgs,
    /// Also write the summary here; it has each clip's time per stage
    #[arg(long, value_name = "R.json")]
    report: Option<PathBuf>,
    #[command(flatten)]
    pipeline: PipelineArgs,
}

pub(crate) fn run(args: Args) -> Result<()> {
    console::stop_gently_on_ctrl_c();
    let options = args.pipeline.options();
    let Some(clips) =
        args.share.chosen(batch::find_clips(&args.folder, &args.output, &options)?)?
    else {
        return Ok(());
    };
    // A report that cannot be written should not be found out after the work.
    args.report.as_deref().map(AtomicFile::create).transpose()?;
    let summary = batch::run(&Default::default(), &clips, &args.output, &options)?;
    console::print(describe(&summary))?;
    if args.share.only.is_none() {
        let part = args.share.shard.map(|Shard { index, count }| format!("-{index}-of-{count}"));
        let name = format!("summary{}.json", part.unwrap_or_default());
        atomic::write_json(&args.output.join(name), &summary)?;
    }
    if let Some(path) = &args.report {
        atomic::write_json(path, &summary)?;
    }
    verdict(&summary, &args)
}

impl ShareArgs {
    /// `None` if they were only to be listed.
    pub(super) fn chosen(&self, mut clips: Vec<Found>) -> Result<Option<Vec<Found>>> {
        if let Some(name) = &self.only {
            let Some(at) = clips.iter().position(|clip| clip.name == *name) else {
                let remedy = format!("Choose among {}", list(clips.iter().map(|clip| &clip.name)));
                return Err(Error::bad_input(
                    "--only",
                    format!("no clip is called {name}"),
                    remedy,
                ));
            };
            clips = vec![clips.swap_remove(at)];
        }
        let Shard { index, count } = self.shard.unwrap_or(Shard { index: 0, count: 1 });
        let clips: Vec<Found> = clips.into_iter().skip(index).step_by(count).collect();
        for clip in clips.iter().filter(|_| self.list) {
            console::print(format!("{}\t{}", clip.name, clip.input.display()))?;
        }
        Ok((!self.list).then_some(clips))
    }
}

fn describe(summary: &Summary) -> String {
    let line = |Entry { name, outcome }: &Entry| match outcome {
        Outcome::Done { warnings, report } => {
            let (seconds, warnings) = (report.seconds.total, warnings.len());
            format!("done     {name}: {seconds:.1} s, {warnings} warning(s)\n")
        }
        Outcome::Skipped => format!("skipped  {name}: its scene is there\n"),
        Outcome::Failed { error, .. } => format!("failed   {name}: {error}\n"),
    };
    let Summary { done, skipped, failed, clips, .. } = summary;
    let lines: String = clips.iter().map(line).collect();
    format!("{lines}{done} done, {skipped} skipped, {failed} failed")
}

/// An error if any clip failed; one of bad input if that was the only cause.
fn verdict(summary: &Summary, args: &Args) -> Result<()> {
    let failures = summary.clips.iter().filter_map(|entry| match entry.outcome {
        Outcome::Failed { bad_input, .. } => Some((&entry.name, bad_input)),
        _ => None,
    });
    let names = list(failures.clone().map(|(name, _)| name));
    let cause = format!("{} of {} clips failed ({names})", summary.failed, summary.clips.len());
    let remedy = "Mend what their errors name and run again; finished clips are skipped";
    match failures.map(|(_, bad_input)| bad_input).min() {
        None => Ok(()),
        Some(true) => Err(Error::bad_file(&args.folder, cause, remedy)),
        Some(false) => Err(Error::failed(args.folder.display(), cause, remedy)),
    }
}
