//! Where a recording's messages go. Rerun's own file sink hangs when the disk is full.

use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use re_sdk::external::re_log_encoding::rrd::{EncodeError, Encoder, EncodingOptions};
use re_sdk::log::LogMsg;
use re_sdk::sink::{LogSink, SinkFlushError};

use crate::monitor::lock;

struct State {
    encoder: Option<Encoder<BufWriter<File>>>,
    error: Option<io::Error>,
}

/// Clones share the file. After an error it drops what it is sent.
#[derive(Clone)]
pub(super) struct FileSink(Arc<Mutex<State>>);

fn unwrapped(error: EncodeError) -> io::Error {
    match error {
        EncodeError::Write(error) => error,
        other => io::Error::other(other),
    }
}

impl FileSink {
    pub(super) fn new(file: File) -> io::Result<Self> {
        let encoder = Encoder::new_eager(
            re_sdk::build_info().version,
            EncodingOptions::PROTOBUF_COMPRESSED,
            BufWriter::new(file),
        );
        Ok(Self(Arc::new(Mutex::new(State {
            encoder: Some(encoder.map_err(unwrapped)?),
            error: None,
        }))))
    }

    pub(super) fn check(&self) -> io::Result<()> {
        lock(&self.0).error.take().map_or(Ok(()), Err)
    }

    /// Writes the file's index.
    pub(super) fn finish(&self) -> io::Result<()> {
        self.check()?;
        let Some(mut encoder) = lock(&self.0).encoder.take() else { return Ok(()) };
        encoder.finish().and_then(|()| encoder.flush_blocking()).map_err(unwrapped)
    }
}

impl LogSink for FileSink {
    fn send(&self, message: LogMsg) {
        let mut state = lock(&self.0);
        if let Some(Err(error)) = state.encoder.as_mut().map(|encoder| encoder.append(&message)) {
            *state = State { encoder: None, error: Some(unwrapped(error)) };
        }
    }

    fn flush_blocking(&self, _: Duration) -> Result<(), SinkFlushError> {
        Ok(())
    }
}
