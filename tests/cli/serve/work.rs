use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Served, with_phantom};
use crate::evaluators::chat_server::{ChatServer, Scripted};
use crate::support::{command, read_json, run};

fn edit(served: &Served, edit: Value) -> Value {
    served.post("edit?clip=a.mp4", edit)["state"].take()
}

fn finished(served: &Served) -> Value {
    loop {
        let state = served.get("state?clip=a.mp4");
        if state["job"]["status"] != "running" {
            return state;
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn job(served: &Served, task: &str) -> Value {
    served.post("job?clip=a.mp4", task.into());
    finished(served)
}

#[test]
fn edits_are_saved_at_once_and_no_earlier_file_is_lost() {
    let folder = with_phantom(&["--size", "128x96"]);
    let at = |name: &str| folder.path().join("videos").join(name);
    let theirs = r#"{"comment": "mine", "objects": [{"Name": "Hook ", "prompts": [{"seconds": 0.2, "points": [[60, 40]]}]}]}"#;
    fs::write(at("a.json"), theirs).unwrap();
    let served = Served::start(folder.path(), "serve videos");
    let rename =
        |object: &str, name: &str| json!({"edit": "rename", "object": object, "name": name});
    edit(&served, rename("Hook", "left"));
    edit(&served, json!({"edit": "box", "object": null, "frame": 3, "corners": [9, 9, 50, 50]}));
    assert!(
        served
            .call("edit?clip=a.mp4", Some(rename("object 1", "LEFT")))
            .unwrap_err()
            .contains("another object has it")
    );
    let left = json!({"name": "left", "prompts": [{"frame": 5, "points": [[60.0, 40.0]]}]});
    assert_eq!(read_json(&at("a.json"))["objects"][0], left);
    assert_eq!(
        (fs::read_to_string(at("a.1.json")).unwrap().as_str(), at("a.2.json").exists()),
        (theirs, false)
    );

    served.post("undo?clip=a.mp4", Value::Null);
    assert_eq!(read_json(&at("a.json")), json!({"objects": [left]}));
    served.post("redo?clip=a.mp4", Value::Null);
    let before = served.post("stretch?clip=a.mp4", json!([4, 20]))["state"].take();
    let after = Served::start(folder.path(), "serve videos").get("state?clip=a.mp4");
    assert_eq!((&after["objects"], &after["stretch"]), (&before["objects"], &json!([4, 20])));
    assert_eq!(after["objects"][1]["name"], "object 1");

    fs::write(at("a.json"), "{half").unwrap();
    assert!(served.get("state?clip=a.mp4")["fault"].as_str().unwrap().contains("not valid JSON"));
    assert!(served.call("edit?clip=a.mp4", Some(rename("left", "right"))).is_err());
    assert_eq!(fs::read_to_string(at("a.json")).unwrap(), "{half");
}

#[test]
fn a_job_gives_what_the_command_line_gives_and_redoes_only_what_changed() {
    let folder = with_phantom(&[]);
    let here = folder.path();
    let mut prompts = read_json(&here.join("phantom/prompts.json"));
    prompts["objects"]
        .as_array_mut()
        .unwrap()
        .retain(|it| it["name"] == "gallbladder" || it["name"] == "grasper");
    for object in prompts["objects"].as_array_mut().unwrap() {
        object.as_object_mut().unwrap().remove("class");
    }
    fs::write(here.join("videos/a.prompts.json"), prompts.to_string()).unwrap();
    let served = Served::start(here, "serve videos --no-cache");
    served.post("job?clip=a.mp4", "follow".into());
    served.post("cancel?clip=a.mp4", Value::Null);
    let state = finished(&served);
    assert_eq!((&state["job"]["status"], &state["followed"]), (&json!("cancelled"), &Value::Null));

    let served = Served::start(here, "serve videos");
    let state = job(&served, "follow");
    assert_eq!(state["objects"][0]["present"], json!([[0, 32]]));
    run(here, &["segment", "videos/a.mp4", "--prompts", "videos/a.prompts.json", "-o", "masks"]);
    let mask = |folder: &str| fs::read(here.join(folder).join("000010.png")).unwrap();
    assert!(mask("masks") == mask("videos/a.mp4.lap4d/masks"));

    assert_eq!(served.post("labels?clip=a.mp4", Value::Null)["result"]["total"], 1);
    let state = edit(&served, json!({"edit": "rename", "object": "gallbladder", "name": "sac"}));
    assert_eq!(state["followed"]["is_current"], true);
    served.post("labels?clip=a.mp4", Value::Null);
    assert_eq!(
        read_json(&here.join("videos/labels.lap4d/masks/classes.json")),
        json!({"2": "grasper", "3": "sac"})
    );
    served.post("stretch?clip=a.mp4", json!([0, 8]));
    job(&served, "follow");
    assert_eq!(
        served.post("labels?clip=a.mp4", Value::Null)["result"]["total"],
        1,
        "another stretch's labels stay"
    );
    served.post("stretch?clip=a.mp4", json!([0, 32]));
    job(&served, "follow");
    assert_eq!(served.get("list")["clips"].as_array().unwrap().len(), 1);

    let area = |label: u64| -> u64 {
        let masks = served.get("masks?clip=a.mp4&frame=10");
        masks["runs"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|run| run[0] == label)
            .map(|run| run[1].as_u64().unwrap())
            .sum()
    };
    let grasper = area(2);
    edit(&served, json!({"edit": "delete", "object": "sac"}));
    assert!(grasper > 1000 && (area(1), area(2)) == (grasper, 0));
    assert!(served.call("labels?clip=a.mp4", Some(Value::Null)).unwrap_err().contains("Follow"));
    // The grasper's click is read again without its rival. Following it would take a run for each of 9 timesteps.
    assert!(job(&served, "follow")["job"]["network_runs"].as_u64().unwrap() <= 2);

    let failing = Served::start(here, "serve videos --depth missing.onnx");
    assert!(
        job(&failing, "reconstruct")["job"]["error"].as_str().unwrap().contains("missing.onnx")
    );
}

#[test]
fn a_scene_alone_is_shown_exported_and_asked_through_the_endpoint() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &["demo", "-o", "scene"]);
    let chat = ChatServer::replying([Scripted::text("There is no smoke.")]);
    let mut start = command(
        folder.path(),
        &["serve", "scene", "--no-open", "--model", "m", "--endpoint", &chat.url()],
    );
    start.env("LAP4D_RERUN", "no-such-viewer");
    let served = Served::of(start);
    let summary = served.get("scene?clip=scene");
    assert_eq!(summary["examples"][0], "When is the grasper touching the gallbladder?");
    assert_eq!(summary["touches"][0]["name"], "grasper touches gallbladder");
    assert!(served.call("scene/cloud?clip=scene&frame=9", None).unwrap().len() > 16 * 10_000);

    run(folder.path(), &["export", "scene", "--tips", "-o", "tips.csv"]);
    assert!(
        served.call("scene/export/tips.csv?clip=scene", None).unwrap()
            == fs::read(folder.path().join("tips.csv")).unwrap()
    );
    assert!(
        served
            .call("scene/export/..%2Fx.csv?clip=scene", None)
            .unwrap_err()
            .contains("no such export")
    );
    assert!(
        served.call("rerun?clip=scene", Some(Value::Null)).unwrap_err().contains("pip install")
    );

    served.post("ask?clip=scene", json!({"question": "Is there smoke?", "by_model": true}));
    served.post(
        "ask?clip=scene",
        json!({"question": "Where is the grasper's tip?", "frame": 41, "by_model": false}),
    );
    let answers = served.get("scene/answers?clip=scene");
    assert_eq!((&answers[0]["words"], chat.requests().len()), (&json!("There is no smoke."), 1));
    assert!(
        answers[1]["marks"]["timestep"] == 10 && answers[1]["marks"]["point"].is_array(),
        "{answers}"
    );
}
