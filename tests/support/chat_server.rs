//! A chat server on loopback that plays a script and keeps what it was sent.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

/// A request as the server saw it.
#[derive(Debug, Clone)]
pub struct Received {
    /// The request line and the headers.
    pub head: String,
    /// The JSON that was posted.
    pub body: Value,
}

impl Received {
    fn parts(&self) -> impl Iterator<Item = &Value> {
        let contents = self.body["messages"].as_array().unwrap().iter().map(|m| &m["content"]);
        contents.flat_map(|c| c.as_array().map_or(std::slice::from_ref(c), Vec::as_slice))
    }

    /// The text of all its messages.
    pub fn text(&self) -> String {
        let texts = self.parts().filter_map(|part| part.as_str().or(part["text"].as_str()));
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The data URLs of all its pictures.
    pub fn images(&self) -> Vec<&str> {
        self.parts().filter_map(|part| part["image_url"]["url"].as_str()).collect()
    }
}

/// One response. Each completion reports 10 prompt tokens and 5 completion tokens.
#[derive(Debug, Clone)]
pub struct Scripted {
    /// 0 closes the connection without a response.
    pub status: u16,
    /// Besides the length.
    pub headers: Vec<(&'static str, String)>,
    /// Sent as it is.
    pub body: String,
}

impl Scripted {
    /// A whole reply in plain words.
    pub fn text(content: &str) -> Self {
        Self::message(json!({"content": content}), "stop")
    }

    /// A completion with the assistant's `message`.
    pub fn message(mut message: Value, finish_reason: &str) -> Self {
        message["role"] = "assistant".into();
        let body = json!({
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5},
        });
        Self { status: 200, headers: Vec::new(), body: body.to_string() }
    }

    /// A complaint in OpenAI's form.
    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({"error": {"message": message}}).to_string();
        Self { status, headers: Vec::new(), body }
    }
}

type Script = dyn Fn(&Received) -> Scripted + Send + Sync;

/// Stops listening when dropped.
pub struct ChatServer {
    address: SocketAddr,
    received: Arc<Mutex<Vec<Received>>>,
    stopped: Arc<AtomicBool>,
}

impl ChatServer {
    /// Each request gets a thread of its own, so `script` may block.
    pub fn start(script: impl Fn(&Received) -> Scripted + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let server = Self { address, received: Arc::default(), stopped: Arc::default() };
        let (received, stopped) = (server.received.clone(), server.stopped.clone());
        let script: Arc<Script> = Arc::new(script);
        thread::spawn(move || {
            let running = |_: &TcpStream| !stopped.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(running) {
                let (script, received) = (script.clone(), received.clone());
                // An error here is a client that hung up, which some tests intend.
                thread::spawn(move || serve(stream, &*script, &received).ok());
            }
        });
        server
    }

    /// Plays `replies` in order, and answers any further request with status 400.
    pub fn replying(replies: impl IntoIterator<Item = Scripted>) -> Self {
        let replies = Mutex::new(replies.into_iter().collect::<Vec<_>>().into_iter());
        let ended = || Scripted::error(400, "the script has ended");
        Self::start(move |_| replies.lock().unwrap().next().unwrap_or_else(ended))
    }

    /// The base URL, as `--endpoint` takes it.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// All so far, in the order of their arrival.
    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

impl Drop for ChatServer {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(self.address));
    }
}

fn serve(mut stream: TcpStream, script: &Script, log: &Mutex<Vec<Received>>) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let lower = head.to_lowercase();
    let length = lower.lines().find_map(|line| line.strip_prefix("content-length:"));
    let mut body = vec![0; length.map_or(0, |length| length.trim().parse().unwrap())];
    reader.read_exact(&mut body)?;
    let request = Received { head, body: serde_json::from_slice(&body)? };
    log.lock().unwrap().push(request.clone());

    let Scripted { status, headers, body } = script(&request);
    if status == 0 {
        return Ok(());
    }
    let mut response = format!("HTTP/1.1 {status} Scripted\r\nConnection: close\r\n");
    for (name, value) in headers.into_iter().chain([("Content-Length", body.len().to_string())]) {
        response += &format!("{name}: {value}\r\n");
    }
    stream.write_all((response + "\r\n" + &body).as_bytes())
}
