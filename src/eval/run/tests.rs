use std::fs;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use super::*;
use crate::llm::chat_server::{ChatServer, Scripted};
use crate::llm::{Part, Settings};

impl Item for (usize, &str) {
    fn id(&self) -> String {
        self.0.to_string()
    }

    fn asked(&self) -> Value {
        self.1.into()
    }
}

fn options(folder: &Path) -> RunOptions {
    RunOptions { output: folder.into(), limit: None, runs: 1, concurrency: 1, score_only: false }
}

fn phase(model: Option<&Client>) -> Phase<'_> {
    Phase { name: "answers", settings: json!({"frames": 2}), model, repeated: true }
}

/// Asks each item's words one by one, and joins the replies.
fn ask_words(
    options: &RunOptions,
    server: &ChatServer,
    model: &str,
    items: &[(usize, &str)],
) -> Result<(Vec<Vec<Outcome<String>>>, Finished)> {
    let client = Client::new(Settings::new(server.url(), model))?;
    let mut run = Run::open(options, "words")?;
    let outcomes = run.answer(&phase(Some(&client)), items, |item, calls| {
        let ask = |word: &str| Ok(calls.ask(vec![Part::Text(word.into())])?.text);
        item.1.split(' ').map(ask).collect::<Result<String>>()
    })?;
    Ok((outcomes, run.finish(json!({}), &Report::default())?))
}

fn shouting() -> ChatServer {
    ChatServer::start(|request| Scripted::text(&request.text().to_uppercase()))
}

fn refusal<T>(result: Result<T>) -> String {
    match result {
        Err(Error::BadInput(message)) => message,
        _ => panic!("it was not refused"),
    }
}

#[test]
fn resuming_asks_only_the_requests_that_failed_also_within_an_item() {
    let folder = tempfile::tempdir().unwrap();
    let options = options(folder.path());
    let items = [(0, "a"), (1, "b b c d"), (2, "e")];
    let (count, broke) = (AtomicUsize::new(0), AtomicBool::new(false));
    let server = ChatServer::start(move |request| match request.text() {
        word if word == "c" && !broke.swap(true, SeqCst) => Scripted::error(400, "no"),
        word => Scripted::text(&format!("{word}{}", count.fetch_add(1, SeqCst))),
    });
    let (outcomes, finished) = ask_words(&options, &server, "tiny", &items).unwrap();
    assert!(outcomes[0][1].as_ref().unwrap_err().contains("status 400"));
    assert_eq!(finished.status.unwrap_err().exit_code(), 1);

    let (outcomes, finished) = ask_words(&options, &server, "tiny", &items).unwrap();
    assert_eq!(outcomes, [["a0", "b1b2c4d5", "e3"].map(|answer| Ok(answer.to_owned()))]);
    assert!(finished.status.is_ok());
    assert!(finished.summary.contains("6 replies (2 new"), "{}", finished.summary);
    assert!(finished.summary.contains("60 prompt tokens and 30 completion tokens"));
    let asked: String = server.requests().iter().map(|request| request.text()).collect();
    assert_eq!(asked, "abbcecd");
}

#[test]
fn a_journal_cut_at_any_byte_resumes_to_the_same_answers() {
    let folder = tempfile::tempdir().unwrap();
    let (options, server, items) = (options(folder.path()), shouting(), [(0, "a b"), (1, "c")]);
    let (whole, _) = ask_words(&options, &server, "tiny", &items).unwrap();
    let path = folder.path().join(journal::FILE);
    let bytes = fs::read(&path).unwrap();
    let ends =
        (0..bytes.len()).filter(|&at| bytes[at] == b'\n').flat_map(|at| [at - 9, at, at + 1]);
    for cut in ends {
        fs::write(&path, &bytes[..cut]).unwrap();
        let lines = bytes[..cut].split_inclusive(|&byte| byte == b'\n');
        let is_reply = |line: &[u8]| String::from_utf8_lossy(line).contains(r#""kind":"reply""#);
        let kept = lines.filter(|line| line.ends_with(b"\n") && is_reply(line)).count();
        let before = server.requests().len();
        assert_eq!(ask_words(&options, &server, "tiny", &items).unwrap().0, whole);
        assert_eq!(server.requests().len() - before, 3 - kept);
        assert!(Journal::open(folder.path()).is_ok());
    }
}

#[test]
fn more_items_and_runs_extend_a_run_but_other_settings_or_data_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (mut options, server) = (options(folder.path()), shouting());
    let no_such_model = ChatServer::replying([Scripted::error(404, "model not found")]);
    refusal(ask_words(&options, &no_such_model, "tyni", &[(0, "a"), (1, "b")]));
    assert_eq!(no_such_model.requests().len(), 1);

    assert!(ask_words(&options, &server, "tiny", &[(0, "a")]).is_ok());
    options.runs = 2;
    let (outcomes, _) = ask_words(&options, &server, "tiny", &[(0, "a"), (1, "b")]).unwrap();
    assert_eq!((outcomes.len(), server.requests().len()), (2, 4));

    let other_model = refusal(ask_words(&options, &server, "huge", &[(0, "a")]));
    assert!(other_model.contains(r#"answers.model.name was "tiny" and is now "huge""#));
    assert!(refusal(ask_words(&options, &server, "tiny", &[(0, "z")])).contains("item 0 changed"));
    assert!(refusal(Run::open(&options, "other")).contains("a run of words"));

    options.score_only = true;
    let (outcomes, finished) = ask_words(&options, &server, "any", &[(1, "b"), (2, "c")]).unwrap();
    assert_eq!(outcomes[1], [Ok("B".to_owned()), Err("not asked yet".to_owned())]);
    assert!(finished.status.is_err());
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_run_in_use_damaged_newer_or_foreign_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let options = options(folder.path());
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let open = Run::open(&options, "words").unwrap();
    assert!(refusal(Run::open(&options, "words")).contains("another lap4d"));
    drop(open);
    write(journal::FILE, "{}\n");
    assert!(refusal(Run::open(&options, "words")).contains("line 1 is damaged"));
    write("run.json", r#"{"format": 2}"#);
    assert!(refusal(Run::open(&options, "words")).contains("newer"));
    fs::remove_file(folder.path().join("run.json")).unwrap();
    assert!(refusal(Run::open(&options, "words")).contains("no run.json"));
}

#[test]
fn exactly_as_many_items_as_allowed_are_under_way() {
    let folder = tempfile::tempdir().unwrap();
    let options = RunOptions { concurrency: 3, ..options(folder.path()) };
    let items: Vec<_> = (0..12).map(|id| (id, "")).collect();
    let (busy, together) = (AtomicUsize::new(0), Barrier::new(3));
    let outcomes = Run::open(&options, "words").unwrap().answer(&phase(None), &items, |_, _| {
        let at_once = busy.fetch_add(1, SeqCst) + 1;
        together.wait();
        busy.fetch_sub(1, SeqCst);
        Ok(at_once)
    });
    assert_eq!(outcomes.unwrap()[0].iter().flatten().max(), Some(&3));
}

#[test]
fn a_dead_server_ends_the_asking_and_resuming_gets_past_items_that_always_fail() {
    let folder = tempfile::tempdir().unwrap();
    let options = options(folder.path());
    let word = |id| if id < schedule::FAILURES_IN_A_ROW + 5 { "bad" } else { "good" };
    let items: Vec<_> = (0..40).map(|id| (id, word(id))).collect();
    let server = ChatServer::start(|request| match &*request.text() {
        "bad" => Scripted::error(400, "no"),
        _ => Scripted::text("fine"),
    });
    let answered = || {
        let (outcomes, _) = ask_words(&options, &server, "tiny", &items).unwrap();
        outcomes[0].iter().flatten().count()
    };
    assert_eq!((answered(), server.requests().len()), (0, schedule::FAILURES_IN_A_ROW));
    assert_eq!(answered(), 15);
}
