//! Writes tracks as `--tracks` reads them.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::geometry::Scaling;
use crate::media::Clip;
use crate::media::atomic::folder_of;
use crate::media::npz::NpzWriter;
use crate::scene::Tracks;
use crate::{Error, Result};

/// Windows with fresh points take turns in this many blocks of columns. With three, a column is
/// NaN for more than a window between two points, so no reader takes them for one.
const BLOCKS: usize = 3;

/// A point in one frame as it waits on disk: x, y, and 1 if it is visible.
type Sample = [f32; 3];
const ABSENT: Sample = [f32::NAN, f32::NAN, 0.0];

struct Spooled {
    frames: usize,
    points: usize,
    continues: bool,
}

/// Writes `tracks` and `visibility` in input pixels. The windows wait on disk, since the number
/// of columns is known only after the last.
pub(crate) struct TrackWriter {
    path: PathBuf,
    archive: NpzWriter,
    scaling: Scaling,
    spool: BufWriter<File>,
    windows: Vec<Spooled>,
}

impl TrackWriter {
    pub(crate) fn create(path: &Path, scaling: Scaling) -> Result<Self> {
        let archive = NpzWriter::create(path)?;
        let spool = tempfile::tempfile_in(folder_of(path)).map_err(|e| Error::writing(path, e))?;
        let (path, spool) = (path.to_owned(), BufWriter::new(spool));
        Ok(Self { path, archive, scaling, spool, windows: Vec::new() })
    }

    pub(crate) fn append(&mut self, clip: &Clip, tracks: &Tracks) -> Result<()> {
        let (frames, points, continues) = (clip.frames(), tracks.points, clip.continues);
        self.windows.push(Spooled { frames, points, continues });
        let pairs = tracks.positions.iter().zip(&tracks.visible);
        let sample = |(&at, &visible): (&[f32; 2], &bool)| {
            let [x, y] = self.scaling.to_input(at);
            [x, y, f32::from(visible)]
        };
        let samples: Vec<Sample> = pairs.map(sample).collect();
        let written = self.spool.write_all(bytemuck::cast_slice(&samples));
        written.map_err(|error| Error::writing(&self.path, error))
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        let failed = |error: io::Error| Error::writing(&self.path, error);
        let mut spool = self.spool.into_inner().map_err(|error| failed(error.into_error()))?;
        spool.rewind().map_err(failed)?;
        let mut spool = BufReader::new(spool);
        let block = self.windows.iter().map(|window| window.points).max().unwrap_or(0);
        let mut row = vec![ABSENT; block * BLOCKS.min(self.windows.len())];
        for (index, window) in self.windows.iter().enumerate() {
            let shares_last = self.windows.get(index + 1).is_some_and(|next| next.continues);
            for frame in 0..window.frames {
                let columns = &mut row[index % BLOCKS * block..][..window.points];
                spool.read_exact(bytemuck::cast_slice_mut(columns)).map_err(failed)?;
                if shares_last && frame + 1 == window.frames {
                    continue;
                }
                let positions: Vec<f32> = row.iter().flat_map(|&[x, y, _]| [x, y]).collect();
                let visible: Vec<bool> = row.iter().map(|sample| sample[2] > 0.0).collect();
                self.archive.append("tracks", &[row.len(), 2], &positions)?;
                self.archive.append("visibility", &[row.len()], &visible)?;
                row.fill(ABSENT);
            }
        }
        self.archive.finish()
    }
}
