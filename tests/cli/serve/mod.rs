//! `lap4d serve`, each test against a server of its own.

mod browser;
mod guards;
mod work;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{command, ffmpeg, run};

struct Served {
    process: Child,
    address: String,
}

impl Served {
    fn start(folder: &Path, line: &str) -> Self {
        Self::of(command(folder, &line.split(' ').chain(["--no-open"]).collect::<Vec<_>>()))
    }

    fn of(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let address =
            BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address }
    }

    fn host(&self) -> &str {
        self.address.split('/').nth(2).unwrap()
    }

    fn token(&self) -> &str {
        self.address.split('/').nth(3).unwrap()
    }

    /// Sends a request as it is written, and returns the status, the headers and the body.
    fn raw(&self, start: &str, headers: &str, body: &str) -> (u16, String, Vec<u8>) {
        let (mut stream, mut reply) = (TcpStream::connect(self.host()).unwrap(), Vec::new());
        let request =
            format!("{start} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        // A server that refuses a request may hang up before it has read all of it.
        stream.read_to_end(&mut reply).ok();
        let end = reply.windows(4).position(|it| it == b"\r\n\r\n").unwrap();
        let head = String::from_utf8(reply[..end].into()).unwrap();
        (head[9..12].parse().unwrap(), head, reply[end + 4..].into())
    }

    /// A GET, or with a body a POST. A refusal is its message.
    fn call(&self, route: &str, body: Option<Value>) -> Result<Vec<u8>, String> {
        let start = format!(
            "{} /{}/api/{route}",
            if body.is_some() { "POST" } else { "GET" },
            self.token()
        );
        let headers = format!("Host: {}\r\nContent-Type: application/json\r\n", self.host());
        let (status, _, reply) =
            self.raw(&start, &headers, &body.map(|it| it.to_string()).unwrap_or_default());
        if status == 200 { Ok(reply) } else { Err(String::from_utf8(reply).unwrap()) }
    }

    fn get(&self, route: &str) -> Value {
        serde_json::from_slice(&self.call(route, None).unwrap()).unwrap()
    }

    fn post(&self, route: &str, body: Value) -> Value {
        serde_json::from_slice(&self.call(route, Some(body)).unwrap()).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// A folder with the phantom in `phantom`, and as `videos/a.mp4`.
fn with_phantom(flags: &[&str]) -> TempDir {
    let folder = TempDir::new().unwrap();
    run(folder.path(), &[&["phantom", "-o", "phantom", "--frames", "33"], flags].concat());
    std::fs::create_dir(folder.path().join("videos")).unwrap();
    ffmpeg(
        folder.path(),
        "-pattern_type glob -i phantom/frames/*.png -crf 12 -pix_fmt yuv420p videos/a.mp4",
    );
    folder
}
