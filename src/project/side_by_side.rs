//! Does the same work for each of a project's requests, on every core.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{panic, thread};

use crate::platform::Cache;
use crate::workspace::Progress;

/// In the order of `jobs`. Only the calling thread uses `cache` and reports its progress. Each
/// other parses the shared baseline for itself, which takes `least_per_thread` jobs to repay.
pub fn side_by_side<J: Sync, T: Send>(
    jobs: &[J],
    least_per_thread: usize,
    (cache, progress): (&mut Cache, Progress<'_>),
    work: impl Fn(&J, &mut Cache, Progress<'_>) -> T + Sync,
) -> Vec<T> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let next = AtomicUsize::new(0);
    let do_some = |cache: &mut Cache, progress: Progress<'_>| {
        let mut done = Vec::new();
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(position) else { return done };
            done.push((position, work(job, cache, progress)));
        }
    };
    let mut done = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let helpers: Vec<_> = (1..cores.min(jobs.len() / least_per_thread))
            .filter_map(|_| {
                thread::Builder::new()
                    .spawn_scoped(scope, || do_some(&mut Cache::default(), &mut |_, _| {}))
                    .ok()
            })
            .collect();
        let mut done = do_some(cache, progress);
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        done
    });
    done.sort_by_key(|(position, _)| *position);
    done.into_iter().map(|(_, result)| result).collect()
}
