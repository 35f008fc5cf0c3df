//! Finds what is still to be asked, and hands it to a bounded number of threads.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use serde_json::Value;

use super::journal::{Event, Key};
use super::{Calls, Item, Phase, Run, digest};
use crate::media::content;
use crate::{Error, Result, monitor};

/// So many new failures in a row mean that the server is down, and waiting out the retries of
/// thousands more items helps nobody.
pub(super) const FAILURES_IN_A_ROW: usize = 20;

pub(super) struct Pending<'a, I> {
    item: &'a I,
    asked: String,
    files: Option<String>,
    /// One for each run that lacks an answer.
    keys: Vec<Key>,
}

impl Run {
    /// Names the pictures, videos or scenes behind each item of the next phase. A run is not
    /// resumed if one has changed, but it can be scored without them.
    pub(crate) fn depends_on<I: Item>(
        &mut self,
        items: &[I],
        files: impl Fn(&I) -> Vec<PathBuf>,
    ) -> Result<()> {
        let mut known: HashMap<PathBuf, String> = HashMap::new();
        for item in items.iter().filter(|_| !self.options.score_only) {
            let mut all = String::new();
            for path in files(item) {
                let checksum = known.get(&path).cloned().map_or_else(|| content::of(&path), Ok)?;
                all += known.entry(path).or_insert(checksum);
            }
            self.checksums.insert(item.id(), digest(all));
        }
        Ok(())
    }

    pub(super) fn pending<'a, I: Item>(
        &self,
        phase: &str,
        items: &'a [I],
        runs: usize,
    ) -> Result<Vec<Pending<'a, I>>> {
        let (mut pending, mut ids) = (Vec::new(), HashSet::new());
        for item in items {
            let (id, asked) = (item.id(), digest(item.asked().to_string()));
            if !ids.insert(id.clone()) {
                let remedy = "Give each item an id of its own";
                return Err(Error::bad_input(format!("item {id}"), "it occurs twice", remedy));
            }
            let (mut keys, files) = (Vec::new(), self.checksums.get(&id).cloned());
            let are_alike =
                |saved: &Option<String>| saved.is_none() || files.is_none() || *saved == files;
            for key in (0..runs).map(|run| Key::new(phase, id.clone(), run)) {
                match self.journal.entry(&key).answer {
                    None => keys.push(key),
                    Some(saved) if saved.asked == asked && are_alike(&saved.files) => {}
                    Some(_) => {
                        let cause = format!("the data differ from this run's (item {id} changed)");
                        let remedy = "Resume with the same data, or choose another folder with -o";
                        return Err(Error::bad_file(self.folder(), cause, remedy));
                    }
                }
            }
            if !keys.is_empty() {
                pending.push(Pending { item, asked, files, keys });
            }
        }
        Ok(pending)
    }

    pub(super) fn work_through<I: Item, P: Send + Sync>(
        &self,
        phase: &Phase,
        pending: Vec<Pending<I>>,
        mut prepare: impl FnMut(&I) -> Result<P>,
        work: impl Fn(&I, &P, &Calls) -> Result<Value> + Sync,
    ) -> Result<()> {
        let jobs = pending.iter().map(|pending| pending.keys.len()).sum();
        let bar = monitor::progress(phase.name, jobs);
        let (fatal, streak) = (OnceLock::new(), AtomicUsize::new(0));
        let stopped = || fatal.get().is_some() || streak.load(Relaxed) >= FAILURES_IN_A_ROW;

        let attempt = |pending: &Pending<I>, key: &Key, prepared: &P| -> Result<()> {
            let calls = Calls::new(&self.journal, key, phase.model);
            let event = match work(pending.item, prepared, &calls) {
                Ok(answer) => {
                    streak.store(0, Relaxed);
                    Event::Answer {
                        asked: pending.asked.clone(),
                        files: pending.files.clone(),
                        answer,
                    }
                }
                Err(Error::Failed(error)) => {
                    // Items that always fail must not keep a resumed run from reaching the rest.
                    let is_new = self.journal.entry(key).failure.is_none();
                    streak.fetch_add(usize::from(is_new), Relaxed);
                    Event::Failure { error }
                }
                Err(error) => return Err(error),
            };
            bar.inc(1);
            self.journal.append(key, event)
        };

        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel::<(&Pending<I>, &Key, Arc<P>)>(0);
            let receiver = Arc::new(Mutex::new(receiver));
            for _ in 0..self.options.concurrency.min(jobs) {
                let (receiver, attempt, stopped, fatal) =
                    (Arc::clone(&receiver), &attempt, &stopped, &fatal);
                scope.spawn(move || {
                    let next = || receiver.lock().ok()?.recv().ok();
                    while let Some((pending, key, prepared)) = next() {
                        if !stopped()
                            && let Err(error) = attempt(pending, key, &prepared)
                        {
                            fatal.get_or_init(|| error);
                        }
                    }
                });
            }
            drop(receiver);
            for pending in pending.iter().take_while(|_| !stopped()) {
                let prepared = match monitor::check_interrupt().and_then(|()| prepare(pending.item))
                {
                    Ok(prepared) => Arc::new(prepared),
                    Err(error) => return fatal.set(error).unwrap_or(()),
                };
                // Sending fails only if every thread has panicked, which the scope then reports.
                if pending
                    .keys
                    .iter()
                    .any(|key| sender.send((pending, key, prepared.clone())).is_err())
                {
                    return;
                }
            }
        });
        if fatal.get().is_none() && stopped() {
            log::warn!("{FAILURES_IN_A_ROW} items in a row failed, so no more were asked");
        }
        fatal.into_inner().map_or(Ok(()), Err)
    }
}
