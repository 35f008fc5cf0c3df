//! Joins stages so that each works on its own window at the same time.
//!
//! A stage holds one window until the next stage takes it, so memory is bounded.

use std::sync::mpsc::sync_channel;
use std::thread::Scope;

use crate::Result;
use crate::monitor::Monitor;

/// From this many threads on, every stage has one of its own.
const MANY_CORES: usize = 8;

pub(crate) type Stream<'a, T> = Box<dyn Iterator<Item = Result<T>> + Send + 'a>;

#[derive(Clone, Copy)]
pub(crate) struct Stages<'a, 'env> {
    pub scope: &'a Scope<'a, 'env>,
    pub monitor: &'a Monitor,
}

impl<'a> Stages<'a, '_> {
    /// Draws `items` in a thread of their own, up to the first error. With one core there is none.
    pub(crate) fn ahead<T: Send + 'a>(
        self,
        name: &'static str,
        items: Stream<'a, T>,
    ) -> Stream<'a, T> {
        if rayon::current_num_threads() == 1 {
            return items;
        }
        let (sender, receiver) = sync_channel(0);
        self.scope.spawn(move || {
            for item in items {
                let has_failed = item.is_err();
                if self.monitor.wait(name, || sender.send(item)).is_err() || has_failed {
                    break;
                }
            }
        });
        Box::new(receiver.into_iter())
    }

    /// `items`, with the time until each arrives counted as the stage's waiting.
    pub(crate) fn awaited<T: 'a>(
        self,
        name: &'static str,
        mut items: Stream<'a, T>,
    ) -> Stream<'a, T> {
        Box::new(std::iter::from_fn(move || self.monitor.wait(name, || items.next())))
    }

    /// As [`Self::then`] on many cores. On a few, one more window in memory would buy no time.
    pub(super) fn then_threaded_if_many_cores<T: 'a, U: Send + 'a>(
        self,
        name: &'static str,
        items: Stream<'a, T>,
        work: impl FnMut(T) -> Result<U> + Send + 'a,
    ) -> Stream<'a, U> {
        if rayon::current_num_threads() < MANY_CORES {
            self.timed(name, items, work)
        } else {
            self.then(name, items, work)
        }
    }

    pub(crate) fn then<T: 'a, U: Send + 'a>(
        self,
        name: &'static str,
        items: Stream<'a, T>,
        work: impl FnMut(T) -> Result<U> + Send + 'a,
    ) -> Stream<'a, U> {
        self.ahead(name, self.timed(name, items, work))
    }

    fn timed<T: 'a, U: Send + 'a>(
        self,
        name: &'static str,
        items: Stream<'a, T>,
        mut work: impl FnMut(T) -> Result<U> + Send + 'a,
    ) -> Stream<'a, U> {
        let timed = move |item: Result<T>| {
            self.monitor.time(name, || work(item?)).and_then(|it| self.monitor.check().map(|()| it))
        };
        Box::new(self.awaited(name, items).map(timed))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;
    use crate::Error;

    #[test]
    fn windows_stay_in_order_and_few_are_drawn_past_an_error() {
        let (drawn, monitor) = (AtomicUsize::new(0), &Monitor::default());
        let results: Vec<_> = std::thread::scope(|scope| {
            let stages = Stages { scope, monitor };
            let numbers = (0..100).inspect(|_| _ = drawn.fetch_add(1, Relaxed)).map(Ok);
            let numbers = stages.ahead("count", Box::new(numbers));
            let doubled = stages.then("double", numbers, |number| Ok(2 * number));
            let check = |number| if number < 6 { Ok(number) } else { Err(Error::Interrupted) };
            stages.then("check", doubled, check).take(4).map(Result::ok).collect()
        });
        assert_eq!(results, [Some(0), Some(2), Some(4), None]);
        assert!(drawn.into_inner() <= 6);
    }
}
