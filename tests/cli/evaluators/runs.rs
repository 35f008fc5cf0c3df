//! What all evaluators share: resuming, failures, secrets, stored runs and the docs' commands.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, mpsc};

use serde_json::Value;

use super::chat_server::{ChatServer, Scripted};
use super::{Lab, assert_scores, copy_folder, repository};
use crate::support;

const PLAIN: &str = "eval surgraw --data surgraw/questions.csv --method plain";

fn scores(mut metrics: Value) -> Value {
    metrics.as_object_mut().unwrap().remove("run");
    metrics
}

#[test]
fn a_killed_run_resumes_to_the_same_result_and_asks_nothing_twice() {
    let ((reached, stalled), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let (released, is_first) = (Mutex::new(released), AtomicBool::new(true));
    // The middle of an item: its first stage is answered, and its second is not.
    let lab = Lab::new(move |prompt| {
        if prompt.contains("Question: When do the jaws") && is_first.swap(false, SeqCst) {
            reached.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
        }
        "Answer: A".to_owned()
    });
    let line = "eval surgcot --data surgcot/items.json --videos . --frames 1 ASK";
    let mut child = lab.command(&format!("{line} -o run")).spawn().unwrap();
    stalled.recv_timeout(std::time::Duration::from_secs(300)).unwrap();
    lab.with_arguments(&format!("{line} -o run"), |folder, arguments| {
        support::refused(folder, arguments, &["another lap4d"]);
    });
    child.kill().unwrap();
    child.wait().unwrap();
    drop(release);
    assert!(!lab.path("run/metrics.json").exists());

    let resumed = lab.score(line, "run");
    let mut asked = lab.prompts();
    assert_eq!(scores(resumed), scores(lab.score(line, "whole")));
    let unbroken = lab.prompts().split_off(asked.len());
    asked.remove(2);
    assert_eq!(asked, unbroken);
}

#[test]
fn wrong_unparsable_and_failed_are_counted_apart_and_only_failures_are_retried() {
    let replies = ["(a)", "(a)", "A tool, I think.", "", "(a)", "(c)"];
    let reply = |text: &str| {
        if text.is_empty() { Scripted::error(500, "oh") } else { Scripted::text(text) }
    };
    let lab = Lab::with(ChatServer::replying(replies.map(reply)));
    let output = lab.command(&format!("{PLAIN} ASK --retries 0 -o run")).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(support::stderr(&output).contains("1 of 5 items"), "{output:?}");
    let metrics = support::read_json(&lab.path("run/metrics.json"));
    assert_scores(
        &metrics,
        &[("/pooled", 40.0), ("/wrong", 1.0), ("/unparsable", 1.0), ("/failed", 1.0)],
    );

    let metrics = lab.score(&format!("{PLAIN} ASK"), "run");
    let totals = [("/run/totals/prompt_tokens", 50.0), ("/run/totals/completion_tokens", 25.0)];
    assert_scores(&metrics, &[&[("/pooled", 60.0), ("/failed", 0.0)][..], &totals].concat());
    assert_eq!(lab.prompts()[5..], lab.prompts()[3..4]);

    // A corrected label is scored with no server, but other settings are refused.
    lab.edit("surgraw/questions.csv", ",(b) Dissecting the cystic duct\n", ",a\n");
    assert_scores(&lab.score(&format!("{PLAIN} --score-only"), "run"), &[("/pooled", 80.0)]);
    lab.with_arguments(&format!("{PLAIN} ASK --temperature 0 -o run"), |folder, arguments| {
        support::refused(folder, arguments, &["temperature was 0.8 and is now 0"]);
    });
    assert_eq!(lab.prompts().len(), 6);
}

#[test]
fn the_key_goes_to_the_server_and_into_no_file_or_message() {
    const KEY: &str = "sk-invented-0123456789";
    let lab = Lab::with(ChatServer::start(|request| match request.text().contains("complaint") {
        true => Scripted::error(400, &request.head),
        false => Scripted::text(&request.head),
    }));
    lab.refuses(PLAIN, &["no default server"]);
    let mut command = lab.command(&format!("{PLAIN} --model tiny -o run"));
    command.env("OPENAI_BASE_URL", lab.server.url()).env("OPENAI_API_KEY", KEY);
    let mut written = format!("{:?}", command.env("LAP4D_LOG", "trace").output().unwrap());
    for file in ["run.json", "journal.jsonl", "metrics.json", "items.csv", "report.html"] {
        written += &lab.read(&format!("run/{file}"));
    }
    assert!(lab.server.requests()[0].head.contains(KEY));
    assert!(written.contains("[hidden]") && !written.contains(KEY));
}

#[test]
fn a_refused_key_stops_the_run_at_once() {
    let lab = Lab::with(ChatServer::start(|_| Scripted::error(401, "no")));
    lab.with_arguments(&format!("{PLAIN} ASK -o run"), |folder, arguments| {
        support::refused(folder, arguments, &["401", "OPENAI_API_KEY"]);
    });
    assert_eq!(lab.prompts().len(), 1);
}

#[test]
fn the_first_command_on_each_page_runs() {
    let lab = Lab::saying("Answer: no");
    copy_folder(&repository("examples/evaluators"), &lab.path("examples/evaluators"));
    for page in ["surgcot", "surgraw", "m3cot", "errors", "detect"] {
        let text =
            std::fs::read_to_string(repository(&format!("docs/evaluators/{page}.md"))).unwrap();
        let block = text.split("```sh\nlap4d ").nth(1).unwrap().split("```").next().unwrap();
        let line = block.replace("\\\n", "").replace("http://127.0.0.1:8000/v1", "URL");
        assert!(support::succeeds(&mut lab.command(&line)).contains("report.html"), "{page}");
    }
}

/// Never change these files: they are what users have on their disks.
#[test]
fn runs_of_format_1_still_give_their_scores() {
    let lab = Lab::saying("");
    copy_folder(&repository("tests/fixtures/runs-1"), &lab.path("stored"));
    copy_folder(&repository("tests/fixtures/scene-format-1"), &lab.path("stored/scenes/phantom"));
    for (run, data) in [
        ("grounding", "--annotations stored/annotations --scenes stored/scenes"),
        ("surgcot", "--data stored/items.json"),
        ("surgraw", "--data stored/questions.csv"),
        ("m3cot", "--data stored/sheet.csv"),
        ("errors", "--labels stored/labels.csv"),
    ] {
        let then = support::read_json(&lab.path(&format!("stored/{run}/metrics.json")));
        let now = lab.score(&format!("eval {run} {data} --score-only"), &format!("stored/{run}"));
        assert_holds(&now, &then);
    }
}

/// A later version may add keys.
fn assert_holds(now: &Value, then: &Value) {
    match then.as_object() {
        Some(fields) => fields.iter().for_each(|(key, field)| assert_holds(&now[key], field)),
        None => assert_eq!(now, then),
    }
}
