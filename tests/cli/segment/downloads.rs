//! `lap4d models pull` against a hub on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Bench, fails};
use crate::support::{read_json, succeeds};

const PULL: &str = "models pull remote.json";
const STORED: &str = "hub/models--tests--scores/snapshots/r1/scores.onnx";

/// How the server treats one request.
#[derive(Clone, Copy)]
pub(super) enum Turn {
    Whole,
    /// It hangs up after this many bytes.
    Breaks(usize),
    Altered,
    Missing,
    Refuses(u16),
}

/// Serves one file under any name, and keeps the head of each request.
pub(super) struct Server {
    address: SocketAddr,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// After its `turns` it sends the file whole.
    pub(super) fn start(content: Vec<u8>, turns: &[Turn]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap(), heads: Arc::default() };
        let (heads, turns) = (server.heads.clone(), turns.to_vec());
        std::thread::spawn(move || {
            let turns = turns.into_iter().chain(std::iter::repeat(Turn::Whole));
            for (mut stream, turn) in listener.incoming().flatten().zip(turns) {
                let (mut reader, mut head) = (BufReader::new(&stream), String::new());
                while reader.read_line(&mut head).unwrap() > "\r\n".len() {}
                if head.is_empty() {
                    return;
                }
                let response = respond(&content, &head.to_lowercase(), turn);
                heads.lock().unwrap().push(head.to_lowercase());
                stream.write_all(&response).unwrap();
            }
        });
        server
    }

    pub(super) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub(super) fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        drop(TcpStream::connect(self.address));
    }
}

fn respond(content: &[u8], head: &str, turn: Turn) -> Vec<u8> {
    let range = head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.strip_suffix('-'));
    let mut body = content[range.map_or(0, |start| start.parse().unwrap())..].to_vec();
    let (mut status, length) = (if range.is_some() { 206 } else { 200 }, body.len());
    match turn {
        Turn::Whole => {}
        Turn::Breaks(count) => body.truncate(count),
        Turn::Altered => body[0] ^= 1,
        Turn::Missing => status = 404,
        Turn::Refuses(code) => status = code,
    }
    let head = format!(
        "HTTP/1.1 {status} -\r\nConnection: close\r\nRetry-After: 0\r\nContent-Length: {length}\r\n\r\n"
    );
    [head.into_bytes(), body].concat()
}

/// Writes `remote.json`, a class segmenter whose graph is on the returned hub.
fn publish(bench: &Bench, turns: &[Turn]) -> Server {
    let content = fs::read(bench.path().join("scores.onnx")).unwrap();
    let hash: String = Sha256::digest(&content).iter().map(|byte| format!("{byte:02x}")).collect();
    let mut manifest = read_json(&bench.path().join("scores.json"));
    manifest["name"] = "remote".into();
    manifest["source"] = json!({"repository": "tests/scores", "revision": "r1"});
    manifest["files"] = json!({"scores.onnx": {"sha256": hash}});
    bench.write("remote.json", &manifest);
    Server::start(content, turns)
}

fn on_hub(bench: &Bench, hub: &Server, line: &str) -> Command {
    let mut command = bench.command(line);
    for name in ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN_PATH"] {
        command.env_remove(name);
    }
    command.env("HF_ENDPOINT", hub.url()).env("HF_HOME", bench.path().join("home"));
    command.env("HF_TOKEN", "made-up");
    command
}

fn is_stored(bench: &Bench) -> bool {
    let stored = fs::read(bench.path().join("home").join(STORED));
    stored.is_ok_and(|bytes| bytes == fs::read(bench.path().join("scores.onnx")).unwrap())
}

#[test]
fn a_broken_download_is_resumed_in_this_run_and_the_next() {
    let Some(bench) = Bench::new() else { return };
    let hub = publish(&bench, &[Turn::Breaks(20), Turn::Breaks(10), Turn::Breaks(0)]);
    fails(
        &mut on_hub(&bench, &hub, PULL),
        1,
        &["scores.onnx of tests/scores", "broke off", "resume"],
    );
    assert!(!is_stored(&bench));
    succeeds(&mut on_hub(&bench, &hub, PULL));
    assert!(is_stored(&bench));
    let heads = hub.heads();
    assert!(heads[0].starts_with("get /tests/scores/resolve/r1/scores.onnx "), "{heads:?}");
    assert!(heads[0].contains("authorization: bearer made-up"));
    assert!(heads[1].contains("bytes=20-") && heads[3].contains("bytes=30-"), "{heads:?}");
}

#[test]
fn a_damaged_download_is_thrown_away_and_a_damaged_file_replaced() {
    let Some(bench) = Bench::new() else { return };
    let hub = publish(&bench, &[Turn::Missing, Turn::Altered]);
    let stored = bench.path().join("home").join(STORED);
    fails(&mut on_hub(&bench, &hub, PULL), 2, &["404", "models pull --to"]);
    fails(&mut on_hub(&bench, &hub, PULL), 1, &["scores.onnx", "damaged", "SHA-256"]);
    assert!(!stored.exists());
    succeeds(&mut on_hub(&bench, &hub, PULL));

    fs::write(&stored, "cut short").unwrap();
    fails(on_hub(&bench, &hub, PULL).env("HF_HUB_OFFLINE", "1"), 2, &["damaged", "HF_HUB_OFFLINE"]);
    succeeds(&mut on_hub(&bench, &hub, PULL));
    assert!(is_stored(&bench));
}

#[test]
fn a_busy_hub_is_asked_again() {
    let Some(bench) = Bench::new() else { return };
    let hub = publish(&bench, &[Turn::Refuses(429), Turn::Refuses(503)]);
    succeeds(&mut on_hub(&bench, &hub, PULL));
    assert!(is_stored(&bench) && hub.heads().len() == 3);
}

#[test]
fn pulls_that_run_at_once_download_once() {
    let Some(bench) = Bench::new() else { return };
    let hub = publish(&bench, &[]);
    let start = |_| on_hub(&bench, &hub, PULL).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    for pull in [0; 4].map(start) {
        assert!(pull.unwrap().wait().unwrap().success());
    }
    assert!(is_stored(&bench));
    assert_eq!(hub.heads().len(), 1);
}

#[test]
fn a_stocked_folder_serves_a_machine_with_no_network() {
    let Some(bench) = Bench::new() else { return };
    bench.film(5, &[]);
    let hub = publish(&bench, &[]);
    succeeds(&mut on_hub(&bench, &hub, "models pull remote.json --to stock"));
    fs::rename(bench.path().join("stock"), bench.path().join("cache")).unwrap();
    fs::create_dir(bench.path().join("cache/models")).unwrap();
    fs::rename(bench.path().join("remote.json"), bench.path().join("cache/models/r.json")).unwrap();

    let offline = |line: &str| {
        let mut command = on_hub(&bench, &hub, line);
        succeeds(command.env_remove("ORT_DYLIB_PATH").env("PATH", "").env("HF_HUB_OFFLINE", "1"))
    };
    assert!(offline("segment frames --segmenter remote --sam toy.json -o masks").contains("Liver"));
    assert_eq!(hub.heads().len(), 1);
    let listed: Value = serde_json::from_str(&offline("models list --json")).unwrap();
    let installed = |name: &str| {
        let mut models = listed["models"].as_array().unwrap().iter();
        models.find(|model| model["name"] == name).unwrap()["installed"].as_bool().unwrap()
    };
    assert_eq!((installed("remote"), installed("sam2.1-tiny")), (true, false));
}
