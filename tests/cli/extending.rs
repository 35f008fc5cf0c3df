//! The examples of how another crate extends lap4d, run on the phantom.

#[path = "../../examples/own_benchmark.rs"]
#[expect(dead_code, reason = "its main is not called")]
mod own_benchmark;
#[path = "../../examples/own_sources.rs"]
#[expect(dead_code, reason = "its main is not called")]
mod own_sources;
#[path = "../../examples/own_tool.rs"]
#[expect(dead_code, reason = "its main is not called")]
mod own_tool;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use lap4d::agent::{AgentOptions, Question, ask_model};
use lap4d::eval::{Benchmark, Case, RunOptions, evaluate};
use lap4d::geometry::{Grid, Size, Timestep};
use lap4d::llm::{Client, Settings};
use lap4d::reconstruct::{Clip, DepthSource, Outcome};
use lap4d::scene::Scene;
use lap4d::tools::Toolbox;
use serde_json::json;
use tempfile::TempDir;

use crate::evaluators::chat_server::{ChatServer, Scripted};
use crate::support::{run, run_json, words};

fn phantom_scene() -> (TempDir, Scene) {
    let folder = TempDir::new().unwrap();
    run(folder.path(), &words("phantom -o p --size 160x120 --frames 21"));
    let imports = "--masks p/masks --geometry p/geometry.npz --tracks p/tracks.npz --backend cpu";
    run(folder.path(), &words(&format!("reconstruct p/frames {imports} -o scene")));
    let scene = Scene::open(folder.path().join("scene")).unwrap();
    (folder, scene)
}

fn client(server: &ChatServer) -> Client {
    Client::new(Settings::new(server.url(), "m")).unwrap()
}

#[test]
fn a_scene_gives_its_masks_depth_and_instruments_to_a_tool_that_a_model_can_call() {
    let (folder, scene) = phantom_scene();
    let toolbox = Toolbox::new(Arc::new(scene)).with_tool::<own_tool::Coverage>();
    let call = json!({
        "id": "1", "type": "function",
        "function": {"name": "coverage", "arguments": r#"{"object": "liver", "timestep": 2}"#},
    });
    let server = ChatServer::replying([
        Scripted::message(json!({"tool_calls": [call]}), "tool_calls"),
        Scripted::text("Answer: a lot"),
    ]);
    let answer = ask_model(
        &toolbox,
        &Question::new("How much liver is there?"),
        &client(&server),
        &AgentOptions::default(),
    )
    .unwrap();
    let truth = image::open(folder.path().join("p/masks/000008.png")).unwrap().into_luma8();
    let share = truth.iter().filter(|&&it| it == 21).count() as f64 / truth.len() as f64;
    let result = &answer.calls[0].result;
    assert!(
        (result["share"].as_f64().unwrap() - share).abs() < 0.01
            && result["nearest"].as_f64() > Some(0.0),
        "{result}, not {share}"
    );

    let grasper = toolbox.find("grasper").unwrap().id;
    let poses = toolbox.scene().instrument_poses(0).unwrap();
    let pose = poses.iter().find(|it| (it.object, it.frame) == (grasper, 12)).unwrap();
    assert_eq!(Some(pose.pixel), toolbox.tip(grasper, None).unwrap().pixels[3]);
    assert!(toolbox.scene().masks(Timestep(99)).unwrap().is_none());
}

#[test]
fn own_sources_make_the_scene_and_a_changed_one_is_not_skipped() {
    struct Lacking(Vec<Grid<f32>>);
    impl DepthSource for Lacking {
        fn name(&self) -> String {
            "lacking".into()
        }

        fn depth(&self, _: &Clip) -> lap4d::Result<Vec<Grid<f32>>> {
            Ok(self.0.clone())
        }
    }
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o p --size 160x120 --frames 12"));
    std::fs::create_dir(here.join("clips")).unwrap();
    std::fs::rename(here.join("p/frames"), here.join("clips/a")).unwrap();
    let batch = |pipeline: &lap4d::reconstruct::Pipeline| {
        pipeline.batch(here.join("clips"), here.join("out")).unwrap().remove(0).1
    };
    let pipeline = own_sources::pipeline();
    assert!(matches!(
        [batch(&pipeline), batch(&pipeline)],
        [Outcome::Done { .. }, Outcome::Skipped]
    ));
    let sources = &run_json(here, &words("info out/a --json"))["sources"];
    assert_eq!(
        ["segment", "track", "depth"].map(|it| &sources[it]),
        ["by colour", "still", "by brightness"]
    );
    let scene = Scene::open(here.join("out/a")).unwrap();
    let (depth, frame) = (
        scene.depth(Timestep(0)).unwrap().unwrap(),
        image::open(here.join("clips/a/000000.png")).unwrap().into_rgb8(),
    );
    let light = frame[(80, 60)].0.map(f32::from).iter().sum::<f32>() + 30.0;
    assert!((depth[(80, 60)] * light.sqrt() - 1.0).abs() < 0.01);

    let without = lap4d::reconstruct::Pipeline::new(Default::default());
    assert!(
        matches!(batch(&without), Outcome::Failed { error, .. } if error.contains("own masks"))
    );
    let pipeline = pipeline.with_depth(Lacking(Vec::new()));
    assert!(
        matches!(batch(&pipeline), Outcome::Failed { error, .. } if error.contains("own depth"))
    );
    let error = pipeline.reconstruct(here.join("clips/a"), here.join("other")).unwrap_err();
    assert!(error.to_string().contains("lacking: it gave 0 maps for 12 frames"), "{error}");
    let turned = Lacking(vec![Grid::from_fn(Size::new(30, 40), |_, _| 1.0); 12]);
    let error = pipeline.with_depth(turned).reconstruct(here.join("clips/a"), here.join("third"));
    assert!(error.unwrap_err().to_string().contains("30x40 for a frame of 160x120"));
}

#[test]
fn an_own_benchmark_resumes_and_is_compared_like_any_other() {
    let (folder, scene) = phantom_scene();
    let (here, benchmark) = (folder.path(), own_benchmark::Counting(scene));
    let server = ChatServer::start(|_| Scripted::text("7"));
    let control = evaluate(&benchmark, None, &RunOptions::new(here.join("control"))).unwrap();
    for _ in 0..2 {
        let asked =
            evaluate(&benchmark, Some(&client(&server)), &RunOptions::new(here.join("model")))
                .unwrap();
        assert_eq!(
            (asked.score, asked.cases, asked.failed, server.requests().len()),
            (0.0, 6, 0, 6)
        );
    }
    assert!(control.score > 0.0 && server.requests()[0].images().len() == 1);
    let compared = run_json(here, &words("eval compare model control --json"));
    assert_eq!(compared["runs"]["control"]["score"], control.score);
    assert!(compared["differences"]["control - model"]["accuracy"].is_object(), "{compared}");
}

#[test]
fn a_hash_map_as_a_question_and_nan_as_an_answer_leave_a_run_that_resumes() {
    struct Awkward;
    impl Benchmark for Awkward {
        type Question = HashMap<u8, f64>;
        type Label = ();
        type Answer = f64;

        fn name(&self) -> String {
            "awkward".into()
        }

        fn cases(&self) -> lap4d::Result<Vec<Case<Self::Question, ()>>> {
            let question = |value| (0..20).map(|key| (key, value)).collect();
            Ok([1.0, -1.0].map(|value| Case::new(value.to_string(), question(value), ())).into())
        }

        fn answer(&self, question: &Self::Question, _: Option<&Client>) -> lap4d::Result<f64> {
            Ok(question[&0].sqrt())
        }

        fn score(&self, answer: &f64, (): &()) -> f64 {
            *answer
        }
    }
    let folder = TempDir::new().unwrap();
    for _ in 0..2 {
        let scored = evaluate(&Awkward, None, &RunOptions::new(folder.path())).unwrap();
        assert_eq!((scored.score, scored.failed), (50.0, 1));
    }
}

#[test]
fn commands_run_inside_another_program() {
    let (folder, _) = phantom_scene();
    let [scene, study] = ["scene", "study"].map(|it| folder.path().join(it));
    lap4d::run_command([Path::new("motion"), &scene, Path::new("-o"), &study]).unwrap();
    assert!(std::fs::read_to_string(study.join("motion.csv")).unwrap().contains("grasper"));
    for refused in ["motion", "bench"] {
        assert!(matches!(lap4d::run_command([refused]), Err(lap4d::Error::BadInput(_))));
    }
}
